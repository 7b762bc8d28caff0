import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseList, shardOf } from '../dist/src/batch/list.js';
import { hostsOf } from '../dist/src/forge/hosts.js';
import { createProject } from './support/projects.js';

const HOSTS = hostsOf(
  { GITHUB_API_URL: 'https://ghe.example.invalid/api/v3', GITLAB_URL: 'https://lab.example.invalid:8443/code' },
  { github: 'a-token-of-ours', gitlab: 'another-token-of-ours' },
);
const SEEDED = { seed: 20260728, numRuns: 100 };

const sourcesIn = (text: string) => parseList(text, HOSTS).entries.map(({ source }) => source);
const names = fc.stringMatching(/^[a-z][a-z\d-]{0,8}\/[a-z][a-z\d_-]{0,8}$/).map((name) => `x${name}`);

test.each([
  ['acme/shop', 'https://ghe.example.invalid/acme/shop.git'],
  ['ghe.example.invalid/acme/shop/', 'https://ghe.example.invalid/acme/shop.git'],
  ['"acme/shop.git"', 'https://ghe.example.invalid/acme/shop.git'],
  ['lab.example.invalid:8443/code/a/b/c', 'https://lab.example.invalid:8443/code/a/b/c.git'],
  ['git@lab.example.invalid:a/b/c.git', 'git@lab.example.invalid:a/b/c.git'],
  ['git+HTTPS://other.invalid/a/b/c.git', 'https://other.invalid/a/b/c.git'],
  ['git@other.invalid:a/b.git', 'git@other.invalid:a/b.git'],
  ['https://ghe.example.invalid/tree/blob', 'https://ghe.example.invalid/tree/blob'],
  ['https://other.invalid/a/tree/b.git', 'https://other.invalid/a/tree/b.git'],
  ['./acme/shop', path.resolve('acme/shop')],
  ['/srv/c#/my shop # Ours', '/srv/c#/my shop'],
  ['--upload-pack=x', path.resolve('--upload-pack=x')],
])('%s is cloned from %s', (line, source) => expect(sourcesIn(line)).toEqual([source]));

test('line endings, blanks and comments change nothing', () => {
  const [pad, comment] = [fc.constantFrom('', ' ', '\t'), fc.constantFrom('', ' # a/b', '\t#')];
  const end = fc.constantFrom('\n', '\r\n', '\r', '\n\n', '\n# c/d\n');
  const lines = fc.uniqueArray(fc.tuple(pad, names, pad, comment, end), { minLength: 1, selector: ([, name]) => name });
  fc.assert(
    fc.property(lines, (all) => {
      expect(parseList(all.flat().join(''), HOSTS)).toEqual(parseList(all.map(([, name]) => name).join('\n'), HOSTS));
      expect(sourcesIn(all.flat().join(''))).toHaveLength(all.length);
    }),
    SEEDED,
  );
});

test('another spelling of a repository is left out, and named', () => {
  const dir = createProject({ 'real/HEAD': '' });
  fs.symlinkSync(path.join(dir, 'real'), path.join(dir, 'link'));
  const remote = ['acme/shop', 'ACME/Shop', 'git@ghe.example.invalid:acme/shop.git'];
  const { entries, notes } = parseList([...remote, `${dir}/real`, `file://${dir}/link/`].join('\n'), HOSTS);
  expect(entries.map(({ repo }) => repo)).toEqual(['acme/shop', `${dir}/real`]);
  expect(notes.map((note) => /^Line (\d) names/.exec(note)[1])).toEqual(['2', '3', '5']);
});

test('one name on two hosts is two repositories, and two spellings on GitLab are one', () => {
  const lines = ['a/b', 'lab.example.invalid:8443/code/a/b', 'ssh://git@lab.example.invalid:2222/A/b.git'];
  expect(parseList(lines.join('\n'), HOSTS).entries.map(({ repo }) => repo)).toEqual(lines.slice(0, 2));
});

test.each([
  ['a password', 'a/b\nhttps://me:hunter2@other.invalid/a/b', /^Line 2 .* a password(?!.*hunter2)/],
  ['our token', 'https://a-token-of-ours@other.invalid/a/b', /^Line 1 .* a token(?!.*of-ours)/],
  ['our GitLab token', 'https://another-token-of-ours@other.invalid/a/b', /^Line 1 .* a token(?!.*of-ours)/],
  ["another's GitLab token", 'https://glpat-x@other.invalid/a/b', /^Line 1 .* a token/],
  ['columns', 'a/b\tmain', /^Line 1 of the list has a tab\./],
  ['a control character', 'a/b\x1b', /has a control character/],
  ['a page on GitHub', 'https://ghe.example.invalid/a/b/tree/main', /Write https:\S+\/a\/b, .* --base/],
  ['a page on GitLab', 'lab.example.invalid:8443/code/a/b/c/-/tree/main/src', /Write lab\S+\/a\/b\/c, /],
  ['a page with no host', 'a/b/blob/main/README.md', /Write a\/b, /],
  ['a long line', 'a'.repeat(2001), /longer than 2000/],
  ['too many lines', 'a/b\n'.repeat(50_001), /more than 50000/],
  ['a broken file URL', 'file:///srv/100%', /not a valid URL/],
  ['only comments', '# a/b\n', /names no repository/],
])('a list with %s is refused', (_, text, words) => expect(() => parseList(text, HOSTS)).toThrow(words));

test('a repository is in one shard, in any letter case', () => {
  fc.assert(
    fc.property(names, fc.integer({ min: 1, max: 64 }), (name, count) => {
      expect(Array.from({ length: count }, (_, index) => index + 1)).toContain(shardOf(name, count));
      expect(shardOf(name.toUpperCase(), count)).toBe(shardOf(name, count));
    }),
    SEEDED,
  );
});

// Stored shards are merged by the same rule, so the exact sizes must not change.
test('shards are of about one size, and stay as they are', () => {
  const shards = Array.from({ length: 1000 }, (_, index) => shardOf(`acme/service-${index}`, 4));
  expect([1, 2, 3, 4].map((index) => shards.filter((shard) => shard === index).length)).toEqual([251, 256, 257, 236]);
});
