import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { BLOCKER_WORDS, wordsFor } from '../dist/src/batch/fleet-blockers.js';
import { detailOf, headlineOfLanguages, headlineOfProposals } from '../dist/src/batch/fleet-text.js';
import { otherServersIn } from '../dist/src/batch/other-languages.js';
import { assess, fleetOf } from '../dist/src/batch/results.js';
import { listEntries } from '../dist/src/report/manual.js';
import { STAGES } from '../dist/transforms/index.js';
import { FIXTURES, fixture } from './support/fixtures.js';
import { ROOT, createProject, migrate, readFiles } from './support/projects.js';

test('each manual reason has words, and all words belong to a reason', () => {
  const manual = FIXTURES.flatMap(({ dir }) => JSON.parse(fs.readFileSync(path.join(dir, 'findings.json'), 'utf8')))
    .map((finding) => /^\S+ manual (\S+) (\S+): /.exec(finding))
    .flatMap((match) => (match ? { transform: match[1], reason: match[2] } : []));
  expect(manual.filter((kind) => wordsFor(kind).includes(`${kind.transform}/`))).toEqual([]);
  const known = [
    ...listEntries().map(({ id }) => id),
    ...STAGES.flat().flatMap(({ id, messages }) => Object.keys(messages).map((reason) => `${id}/${reason}`)),
  ];
  expect(Object.keys(BLOCKER_WORDS).filter((key) => !known.includes(key))).toEqual([]);
});

test('a repository is described by its blockers, with their places, and by what follows them', async () => {
  const { plan } = await fixture('shared-server/timer-in-the-build').migration();
  expect(detailOf({ repo: 'acme/shop', outputs: {}, ...assess(plan, []) })).toMatch(
    /Blocked: all its clients share one server instance \(src\/index\.ts:7\)\. After that: its notifications would not reach new clients \(src\/server\.ts:38\)\.$/,
  );
});

test('a repository where only one tool refuses new clients is not called blocked', async () => {
  const { plan } = await migrate(readFiles(path.join(ROOT, 'examples/orders')), { typeCheck: false });
  expect(detailOf({ repo: 'acme/orders', outputs: {}, ...assess(plan, []) })).toMatch(
    /^(?!.*Blocked).* Manual work: a handler refuses new clients, because it sends a ping/,
  );
});

test('blockers of release 0.1 have no place, and those of a later one go by their ids', () => {
  const blockers = ['tasks', 'constructor', 'cors', 'imports', 'engines'].map((transform) => ({
    transform,
    reason: 'x',
  }));
  expect(detailOf({ repo: 'acme/shop', status: 'manual', blockers, outputs: {} })).toBe(
    'Manual work: it uses the tasks of SDK v1; it has the finding `constructor/x`; its CORS list lacks the new headers; and 2 more.',
  );
});

test.each([
  ['pyproject.toml', '[project]\ndependencies = [\n  "httpx[http2]", # calls\n  "mcp",\n]', 'Python'],
  ['pyproject.toml', 'dependencies = ["mcp[cli]>=1.9"]', 'Python'],
  ['api/pyproject.toml', '[tool.poetry.dependencies]\nfastmcp = "^2.3"', 'Python'],
  ['Requirements-dev.txt', '\uFEFFMCP\r\nhttpx\r\n', 'Python'],
  ['setup.py', "setup(install_requires=['mcp==1.2'])", 'Python'],
  ['pyproject.toml', 'name = "mcp"\nkeywords = ["mcp"]\ndependencies = ["mcproto"]\n[project.scripts]\nmcp = "a:b"'],
  ['requirements.txt', '# mcp\nmcp-lint==1\n'],
  ['go.mod', 'require (\n\tgithub.com/mark3labs/mcp-go v0.32.0\n)', 'Go'],
  ['go.mod', 'require github.com/modelcontextprotocol/go-sdk v1.0.0 // indirect'],
  ['vendor/x/go.mod', 'require github.com/modelcontextprotocol/go-sdk v1.0.0'],
  ['pom.xml', '<groupId>io.modelcontextprotocol.sdk</groupId>', 'Java or Kotlin'],
  ['pom.xml', '<!--\n<groupId>io.modelcontextprotocol.sdk</groupId>\n-->'],
  ['build.gradle.kts', 'implementation("io.modelcontextprotocol:kotlin-sdk:0.5.0")', 'Java or Kotlin'],
  ['src/Shop.csproj', '<PackageReference Include="ModelContextProtocol.AspNetCore" />', 'C#'],
  ['Cargo.toml', '[dependencies]\nrmcp = { version = "0.8" }', 'Rust'],
  ['Cargo.toml', 'keywords = ["rmcp"]\n# rmcp = "0.8"'],
  ['Gemfile', "gem 'fast-mcp', '~> 1.5'", 'Ruby'],
  ['composer.json', '{ "require": { "mcp/sdk": "^0.4" } }', 'PHP'],
  ['Package.swift', '.package(url: "https://github.com/modelcontextprotocol/swift-sdk.git", from: "0.9.0")', 'Swift'],
])('%s with %j is a server in %s', (file, text, language?) => {
  expect(otherServersIn(createProject({ [file]: text }))).toEqual(language ? [{ language, file }] : []);
});

test('the overview counts servers in other languages apart from repositories with none', () => {
  const repos = [
    { repo: 'acme/site', status: 'no-server', outputs: {} },
    { repo: 'acme/api', status: 'no-server', otherServers: [{ language: 'Go', file: 'go.mod' }], outputs: {} },
  ];
  expect(repos.map((result) => detailOf(result))).toEqual(['', 'It has a server in Go (go.mod).']);
  expect([headlineOfLanguages(fleetOf(repos.slice(0, 1))), headlineOfLanguages(fleetOf(repos))]).toEqual([
    undefined,
    '1 repository has a server in another language, which mcp-migrate cannot migrate: 1 in Go.',
  ]);
});

const [PULL, MERGE] = ['https://github.com/acme/a/pull/1', 'https://gitlab.com/acme/b/-/merge_requests/1'];

test.each([
  [[PULL, PULL], 'Pull requests: 2 opened.'],
  [[MERGE, MERGE], 'Merge requests: 2 opened.'],
  [[PULL, MERGE], 'Pull and merge requests: 2 opened.'],
])('the overview calls requests what their hosts do: %j', (urls, headline) => {
  expect(headlineOfProposals({ repos: urls.map((url) => ({ pullRequest: { state: 'opened', url } })) })).toBe(headline);
});
