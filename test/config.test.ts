// mcp-migrate.config.json: what it may hold, where it is found, and what wins.
import fs from 'node:fs';
import path from 'node:path';
import { Ajv } from 'ajv';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { findConfigFile, readConfig } from '../dist/src/config/files.js';
import { KEYS } from '../dist/src/config/keys.js';
import { overlay } from '../dist/src/config/merge.js';
import { parseConfig } from '../dist/src/config/parse.js';
import { unusedConfigFile } from '../dist/src/config/unused.js';
import { transformIds } from '../dist/src/index.js';
import { openMigration } from '../dist/src/migration.js';
import { batchOf, summaryIn } from './support/batches.js';
import { ROOT, createProject, git, readFiles, run, runQuickly, writeFiles } from './support/projects.js';
import { bareRemote, cloneOf, command, commit, pushTo, repository, subjectsOf } from './support/repositories.js';

const NAME = 'mcp-migrate.config.json';
const PANTRY = readFiles(path.join(ROOT, 'examples/pantry'));
const SCHEMA = JSON.parse(fs.readFileSync(path.join(ROOT, 'schemas/config.schema.json'), 'utf8'));

describe('the file', () => {
  test('may have comments, trailing commas, CRLF and a byte-order mark', () => {
    const text = '\uFEFF// Ours\r\n{\r\n\t"$schema": "x", /* why */ "legacy": "Drop",\r\n\t"skip": ["CORS",],\r\n}\r\n';
    expect(readConfig(path.join(createProject({ [NAME]: text }), NAME))).toEqual({ legacy: 'drop', skip: ['cors'] });
  });

  test.each([
    ['{\n  "ttl-ms": 5\n}', ':2:3: Unknown key "ttl-ms". Did you mean "ttlMs"?'],
    ['{ "reveiwer": [] }', ':1:3: Unknown key "reveiwer". Did you mean "reviewers"?'],
    ['{ "__proto__": {} }', 'Unknown key "__proto__". The keys are only, skip,'],
    ['{ "ttlMs": "5" }', ':1:12: "ttlMs" must be a whole number, 0 or more, but it is "5".'],
    ['{ "version": 2 }', '"version" must be 1 for this release of mcp-migrate, but it is 2.'],
    ['{ "legacy": true }', '"legacy" must be "keep" or "drop", but it is true.'],
    ['{ "labels": "mcp" }', '"labels" must be a list in square brackets, but it is "mcp".'],
    ['{ "skip": ["cors", "cache-hint"] }', ':1:20: Each item of "skip" must be the id of a transform, but it is'],
    ['{ "skip": ["cache-hint"] }', 'Did you mean "cache-hints"?'],
    ['{ "branch": "a b" }', `${NAME}:1:13: "branch" is "a b", which git does not allow`],
    ['{ "title": "a\\nb" }', ':1:12: "title" must be one line'],
    ['{ "commitMessage": "\\u0000" }', ':1:20: "commitMessage" must be text'],
    ['{ "reviewers": ["@ada", "A B"] }', ':1:25: Each item of "reviewers" must name a user'],
    ['{ "only": [] }', '"only" is empty'],
    ['{ "title": "a", "title": "b" }', ':1:17: "title" is set twice.'],
    ['{ "title": "a"\r\n "branch": "b" }', ':2:2: This is not valid JSON (comma expected).'],
    ["{ 'title': 1 }", `:1:3: This is not valid JSON: 'title' is not allowed here. Use straight double quotes`],
    ['{ “title”: 1 }', '“title” is not allowed here. Use straight double quotes'],
    ['{ title: "a" }', 'title is not allowed here. Put keys and strings in double quotes.'],
    ['# Ours\n{}', '# is not allowed here. Start a comment with //.'],
    ['{ "addTest": True }', 'True is not allowed here. Write it in lower case.'],
    ['{\u00A0"addTest": true }', ':1:2: This is not valid JSON: it has a no-break space (U+00A0).'],
    ['', 'must hold one JSON object'],
    ['[]', 'must hold one JSON object'],
    ['['.repeat(100_000), 'is nested too deeply'],
  ])('is refused with the place of its fault (%#)', (text, message) => {
    expect(() => parseConfig(text, NAME)).toThrow(message);
  });

  test.each(['install', 'verify', 'start', 'transform', 'transforms', 'url', 'remote', 'output', 'allowDirty', 'pr'])(
    'cannot set %s',
    (key) =>
      expect(() => parseConfig(`{ "${key}": true }`, NAME)).toThrow(/cannot set .* Pass --[\w-]+ on the command/),
  );

  test.each(['\uFEFF{}', '{}'])('has to be saved as UTF-8 (%j)', (text) => {
    const file = path.join(createProject({}), NAME);
    fs.writeFileSync(file, text, 'utf16le');
    expect(() => readConfig(file)).toThrow('Save it as UTF-8.');
  });

  test('is found in any letter case, and a near name is an error unless it is a report', () => {
    const find = (files: Record<string, string>) => findConfigFile(createProject(files), []);
    expect(find({ 'MCP-Migrate.config.json': '{}' })).toBe('MCP-Migrate.config.json');
    for (const name of [`${NAME}c`, `.${NAME}`, '.mcp-migraterc', 'mcp-migrate.config.ts', 'mcp-migrate.json'])
      expect(() => find({ [name]: '{ "ttlMs": 1 }' })).toThrow(`${name} looks like a config, but only ${NAME} is read`);
    expect(find({ [NAME]: '{}', [`${NAME}c`]: '{}' })).toBe(NAME);
    expect(find({ 'mcp-migrate.json': '{ "schemaVersion": 1 }', [`${NAME}.bak`]: '{}' })).toBeUndefined();
  });

  test('is refused if it is large, or a link out of the project', () => {
    const big = createProject({ [NAME]: ' '.repeat(2 ** 20 + 1) });
    expect(() => readConfig(path.join(big, NAME))).toThrow('is larger than 1 MiB');
    const linked = createProject({ 'package.json': '{ "name": "a" }' });
    fs.symlinkSync(path.join(big, NAME), path.join(linked, NAME));
    expect(() => findConfigFile(linked, [])).toThrow('is a link that leads to no file in the project');
  });
});

describe('the schema', () => {
  test('has the keys and the transforms of the code, and the manual has each key', () => {
    expect(Object.keys(SCHEMA.properties)).toEqual(Object.keys(KEYS));
    expect(SCHEMA.definitions.transform.enum).toEqual(transformIds.toSorted());
    const page = fs.readFileSync(path.join(ROOT, 'docs/config.md'), 'utf8');
    expect(Object.keys(KEYS).filter((key) => !page.includes(`\`${key}\``))).toEqual([]);
  });

  test('accepts what the code accepts', () => {
    const validate = new Ajv().compile(SCHEMA);
    const words = ['public', 'private', 'name', 'source', 'keep', 'drop', 'refuse', 'handle', 'cors', 'other', '', ' '];
    const scalar = fc.constantFrom<unknown>(...words, true, false, null, 0, 1, 7, -1, 1.5, 2 ** 53, {});
    const value = fc.oneof(scalar, fc.array(scalar, { maxLength: 2 }));
    fc.assert(
      fc.property(fc.constantFrom(...Object.keys(KEYS), 'verify'), value, (key, given) => {
        const parse = () => parseConfig(JSON.stringify({ [key]: given }), NAME);
        if (validate({ [key]: given }))
          expect(parse()).toEqual(['$schema', 'version'].includes(key) ? {} : { [key]: given });
        else expect(parse).toThrow(NAME);
      }),
      { seed: 1, numRuns: 1500 },
    );
  });
});

test('the nearest file counts, up to the top of the repository', () => {
  const dir = createProject({
    [NAME]: '{}',
    'plain/.git/HEAD': '',
    'repo/.git/HEAD': '',
    [`repo/${NAME}`]: '{}',
    'repo/a/package.json': '{ "name": "a" }',
    [`repo/b/${NAME}`]: '{}',
    'repo/b/src/index.ts': '',
    'loose/package.json': '{ "name": "loose" }',
  });
  expect(findConfigFile(path.join(dir, 'repo/a'), [])).toBe(`../${NAME}`);
  expect(findConfigFile(dir, ['repo/b/src/index.ts', 'repo/b/not/yet'])).toBe(`repo/b/${NAME}`);
  expect(findConfigFile(dir, ['plain', 'loose'])).toBeUndefined();
  expect(() => findConfigFile(dir, ['repo/a', 'repo/b'])).toThrow('These paths have different configs');
});

test('a flag replaces a list, and --only wins over what the file skips', () => {
  const file = { ignore: ['a'], skip: ['cors', 'origin'], addTest: true, ttlMs: 5 };
  expect(overlay(file, { ignore: ['b'], only: ['cors'], addTest: false, ttlMs: undefined })).toEqual({
    ignore: ['b'],
    only: ['cors'],
    skip: ['origin'],
    addTest: false,
    ttlMs: 5,
  });
});

describe('the command', () => {
  const files = {
    ...PANTRY,
    [NAME]: '{ "ttlMs": 1234, "typeCheck": false }',
    'team.json': '{ "ttlMs": 77, "typeCheck": false }',
  };
  const ttlWith = (...flags: string[]) =>
    /ttlMs: ([\d_]+)/.exec(runQuickly(createProject(files), ['--dry-run', ...flags]).stdout)?.[1].replaceAll('_', '');

  test('takes a flag before the file, and --config in place of it', () => {
    expect([ttlWith(), ttlWith('--ttl-ms', '9'), ttlWith('--config', 'team.json')]).toEqual(['1234', '9', '77']);
    expect(ttlWith('--no-config', '--no-type-check')).toBe('3600000');
  });

  test('starts the globs of a file from its folder', () => {
    const inner = Object.fromEntries(Object.entries(PANTRY).map(([name, text]) => [`apps/pantry/${name}`, text]));
    const dir = createProject({ ...inner, '.git/HEAD': '', [NAME]: '{ "ignore": ["apps/pantry/src/*.ts"] }' });
    const { stdout, stderr } = runQuickly(path.join(dir, 'apps/pantry'), ['--dry-run', '--format', 'json']);
    expect([stderr, JSON.parse(stdout).files]).toEqual([`Using the options in ../../${NAME}.\n`, []]);
  });

  test('exits 2 for a faulty or missing file, and writes nothing', () => {
    const faulty = { ...PANTRY, [NAME]: '{ "install": true }' };
    const dir = createProject(faulty);
    expect(run(dir, [])).toMatchObject({ status: 2, stderr: expect.stringContaining(`${NAME}:1:3: A config file`) });
    expect(run(dir, ['--config', 'no.json'])).toMatchObject({
      status: 2,
      stderr: 'The config no.json does not exist.\n',
    });
    expect(readFiles(dir)).toEqual(faulty);
  });
});

const inFolder = (folder: string, files: Record<string, string>) =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text]));

const MONOREPO = {
  'package.json': '{ "workspaces": ["packages/*"] }',
  ...inFolder('packages/a', PANTRY),
  ...inFolder('packages/b', { ...PANTRY, [NAME]: '{ "ignore": ["src"] }' }),
};

describe("a package's own file", () => {
  const unusedWith = async (files: Record<string, string>, inUse: string | undefined, options = {}) =>
    unusedConfigFile(await openMigration({ cwd: createProject(files), typeCheck: false, ...options }), inUse);

  test('stops a run from the top, unless a flag chooses', () => {
    const dir = createProject(MONOREPO);
    expect(run(dir, ['--no-type-check'])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(`config packages/b/${NAME}, but it uses no config`),
    });
    expect(readFiles(dir)).toEqual(MONOREPO);
    expect(run(dir, ['--no-type-check', '--no-config']).status).toBe(0);
  });

  test('does not matter if the run leaves that package alone', async () => {
    expect(await unusedWith(MONOREPO, undefined, { ignore: ['/packages/b'] })).toBeUndefined();
  });

  test('does not lift what the file at the top excludes in a package that has to move with it', async () => {
    const manifest = JSON.parse(PANTRY['package.json']);
    const user = { ...manifest, name: 'b', dependencies: { ...manifest.dependencies, [manifest.name]: '*' } };
    const withTop = (config: string) =>
      unusedWith(
        { ...MONOREPO, 'packages/b/package.json': JSON.stringify(user), [NAME]: config },
        `packages/b/${NAME}`,
        { paths: ['packages/b'] },
      );
    expect([await withTop('{ "ignore": ["/packages/a"] }'), await withTop('{ "ttlMs": 1 }')]).toEqual([
      NAME,
      undefined,
    ]);
  });
});

describe.concurrent('on a branch', () => {
  test('`pr` takes the branch, the message and the test from the checkout', async ({ expect }) => {
    const dir = repository(PANTRY);
    writeFiles(dir, { [NAME]: '{ "branch": "chore/mcp", "commitMessage": "chore: {step}", "addTest": true }' });
    expect((await command(dir, ['pr', '--no-push'])).status).toBe(0);
    expect(subjectsOf(dir, 'main..chore/mcp')).toEqual(['chore: move to MCP SDK v2', 'chore: serve MCP 2026-07-28']);
    expect(git(dir, ['show', '--name-only', 'chore/mcp'])).toContain('test/protocol-eras.test.ts');
  });

  test("`pr` takes the base's file if the checkout has none, and says if the two differ", async ({ expect }) => {
    const bare = bareRemote(PANTRY);
    const dir = cloneOf(bare);
    pushTo(bare, 'main', (other) => commit(other, { [NAME]: '{ "branch": "team", "ttlMs": 77, "title": "T" }' }));
    expect((await command(dir, ['pr', '--commit-message=Mine'])).stderr).toContain(`options in ${NAME} on \`main\``);
    expect(subjectsOf(bare, 'main..team')).toEqual(['Mine']);
    expect(git(bare, ['show', 'team'])).toContain('ttlMs: 77');

    writeFiles(dir, { [NAME]: '{ "ttlMs": 88 }' });
    const { stdout, stderr } = await command(dir, ['pr', '--dry-run']);
    expect([stdout, stderr]).toEqual([expect.stringContaining('ttlMs: 88'), expect.stringContaining('differs from')]);
  });

  test("`pr` stops at a package's own file, and takes an absolute glob", async ({ expect }) => {
    const dir = repository(MONOREPO);
    const flags = ['pr', '--no-push', '--no-type-check'];
    expect(await command(dir, flags)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(`packages/b/${NAME}`),
    });
    const ignored = path.join(fs.realpathSync(dir), 'packages/b');
    expect((await command(dir, [...flags, '--branch', 'only-a', '--ignore', ignored])).status).toBe(0);
    expect(git(dir, ['diff', '--name-only', 'main', 'only-a'])).toMatch(/^(packages\/a\/.*\n?)+$/);
  });

  test("`batch` lays a repository's file over the team's, and flags over both", async ({ expect }) => {
    const withConfig = (config: object) => bareRemote({ ...PANTRY, [NAME]: JSON.stringify(config) });
    const plain = bareRemote(PANTRY);
    const own = withConfig({ branch: 'own', commitMessage: 'Own', ttlMs: 1, addTest: true });
    const [onMain, onRelease] = [withConfig({ branch: 'main' }), withConfig({ branch: 'release' })];
    git(onRelease, ['branch', 'release']);
    const repos = [plain, own, onMain, onRelease, withConfig({ verify: true }), bareRemote(MONOREPO)];
    const batch = batchOf(repos.map((dir) => `file://${dir}`));
    writeFiles(batch.dir, { [NAME]: '{ "branch": "team", "commitMessage": "Team" }' });

    await batch.run(['--pr', '--ttl-ms=55']);
    expect([subjectsOf(plain, 'main..team'), subjectsOf(own, 'main..own')]).toEqual([['Team'], ['Own']]);
    expect(git(own, ['show', 'own'])).toContain('ttlMs: 55');
    expect(git(own, ['ls-tree', '-r', 'own'])).toContain('protocol-eras.test');
    expect(git(plain, ['ls-tree', '-r', 'team'])).not.toContain('protocol-eras.test');
    expect([subjectsOf(onMain, '--all'), subjectsOf(onRelease, '--all')]).toEqual([['Start'], ['Start']]);
    expect(summaryIn(batch.out).repos.slice(2)).toMatchObject([
      { status: 'failed', cause: expect.stringContaining('`main` is the base') },
      { pullRequest: { state: 'left-alone' } },
      { status: 'failed', cause: expect.stringContaining(`${NAME}:1:2: A config file cannot set "verify"`) },
      { status: 'failed', cause: expect.stringContaining(`the config packages/b/${NAME}`) },
    ]);
  });
});
