// `--add-test`: the written tests are really run, and each runner's test lands where its script finds it.
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { planMigration, writePlan } from '../dist/src/index.js';
import { fixture } from './support/fixtures.js';
import { installed } from './support/install.js';
import { ROOT, createProject, migrate, readFiles, resultOf, type Files } from './support/projects.js';

const STDIO = fixture('add-test/vitest-stdio').input;
const HTTP = fixture('add-test/no-runner-http').input;
const { 'src/shop.js': SHOP, 'src/index.js': INDEX } = fixture('add-test/declines-narrow-script').input;
const SCRIPT = { 'package.json': '{ "name": "shop", "type": "module" }', 'src/shop.js': SHOP, 'src/index.js': INDEX };
const { 'test/shop.spec.ts': SPEC, ...TYPED } = STDIO;

const withManifest = (files: Files, fields: object): Files => ({
  ...files,
  'package.json': JSON.stringify({ ...JSON.parse(files['package.json']), ...fields }, null, 2),
});
const withScript = (files: Files, script: string, fields = {}) =>
  withManifest(files, { scripts: { build: 'tsc', test: script }, ...fields });

async function added(files: Files, options = {}) {
  const { plan, changed, after } = await migrate(files, { addTest: true, ...options });
  const file = Object.keys(changed).find((name) => name.includes('protocol-eras'))!;
  const findings = plan.findings.filter(({ transform }) => transform === 'add-test');
  return { file, text: changed[file], after, findings, manifest: JSON.parse(after['package.json']) };
}

/** As `npm test` would run it. */
function runTests(files: Files) {
  const PATH = [path.join(ROOT, 'node_modules/.bin'), process.env.PATH].join(path.delimiter);
  const { scripts } = JSON.parse(files['package.json']);
  return resultOf(spawn(scripts.test, { shell: true, cwd: installed(files), env: { PATH, NO_COLOR: '1' } }));
}

// `behaviour.test.ts` runs the fixture for Vitest on stdio.
describe.concurrent('the written test passes', () => {
  test.for([
    ['node:test, HTTP behind a token', HTTP],
    ['node:test, stdio with no SDK', withManifest(fixture('no-sdk/stdio-class').input, { bin: 'src/index.js' })],
    ['Vitest, HTTP', withScript(HTTP, 'vitest run', { devDependencies: { vitest: '^4.0.0' } })],
  ] as const)('with %s, also after --legacy drop', async ([, files], { expect }) => {
    const { after, file } = await added(files);
    const dropped = await migrate(after, { legacy: 'drop' });
    expect(dropped.plan.findings.filter(({ transform }) => transform === 'add-test')).toMatchObject([
      { reason: 'updated', file },
    ]);
    for (const { status, stdout, stderr } of await Promise.all([after, dropped.after].map(runTests))) {
      expect(status, stdout + stderr).toBe(0);
      expect(stdout).toMatch(/pass 1|Tests +1 passed/);
    }
  });

  test('until the server goes back to the old protocol', async ({ expect }) => {
    const { after } = await added(SCRIPT);
    const legacy = after['src/index.js'].replace(
      /serveStdio\(.*\)/,
      'createServer().connect(new StdioServerTransport())',
    );
    const reverted = { ...after, 'src/index.js': legacy.replace('serveStdio', 'StdioServerTransport') };
    const [passed, failed] = await Promise.all([runTests(after), runTests(reverted)]);
    expect([passed.status, failed.status, failed.stdout]).toEqual([0, 1, expect.stringContaining('2026-07-28')]);
  });
});

test('after --legacy drop, a test that does more with the legacy client is left to its owner', async () => {
  const { after, file } = await added(SCRIPT);
  const edited = after[file].replace('assert.deepEqual(', 'assert.ok(legacy.tools);\nassert.deepEqual(');
  const { plan, changed } = await migrate({ ...after, [file]: edited }, { legacy: 'drop' });
  expect([changed[file], plan.findings[0].reason]).toEqual([undefined, 'outdated']);
});

const ANY_TEST = "it('adds', () => {});\n";

test.each<[string, Files, string, RegExp]>([
  [
    "Jest's roots and testMatch, through another script",
    {
      ...withManifest(TYPED, { scripts: { test: 'npm run unit', unit: 'jest -c unit.cjs' } }),
      'unit.cjs': "module.exports = { roots: ['<rootDir>/src'], testMatch: ['**/*.spec.unit.ts'] };",
      'src/price.spec.unit.ts': ANY_TEST,
      'test/other.test.ts': ANY_TEST,
    },
    'src/protocol-eras.spec.unit.ts',
    /^it\(/m,
  ],
  [
    "Vitest's first project",
    {
      ...TYPED,
      'vitest.config.ts':
        "export default { test: { projects: [{ test: { include: ['tests/unit/**/*.test.ts'] } }] } };",
      'tests/e2e.test.ts': SPEC,
    },
    'tests/unit/protocol-eras.test.ts',
    /from 'vitest'/,
  ],
  [
    'a config whose values refer to each other',
    {
      ...TYPED,
      'vitest.config.ts':
        "const unit = ['checks/*.test.ts', ...all], all = [...unit];\nexport default { test: { include: unit } };",
    },
    'checks/protocol-eras.test.ts',
    /from 'vitest'/,
  ],
  [
    'a port in a variable whose name is no identifier',
    { ...HTTP, 'src/index.js': HTTP['src/index.js'].replace('process.env.SHOP_PORT', "process.env['MCP-PORT']") },
    'test/protocol-eras.test.js',
    /'MCP-PORT': String\(port\)/,
  ],
  [
    'Mocha in CommonJS',
    {
      ...withScript(SCRIPT, 'mocha --exit'),
      '.mocharc.json': '{ "spec": "spec/*.cjs", /* ours */ }',
      'spec/price.cjs': ANY_TEST,
    },
    'spec/protocol-eras.cjs',
    /require\('node:assert\/strict'\)[^]*\.timeout\(TIMEOUT_MS\)/,
  ],
  [
    'AVA',
    withScript(SCRIPT, 'c8 ava', { ava: { files: ['checks/**'] } }),
    'checks/protocol-eras.test.js',
    /t\.deepEqual/,
  ],
  [
    "Bun's root",
    { ...withScript(TYPED, 'bun test'), 'bunfig.toml': '[test]\nroot = "./src"\n' },
    'src/protocol-eras.test.ts',
    /'bun:test'[^]*ARGS = \['src\/index\.ts'\]/,
  ],
  [
    'tests that run from the build',
    withScript(TYPED, 'tsc && node --test dist'),
    'src/protocol-eras.test.ts',
    /ARGS = \['dist\/index\.js'\]/,
  ],
  [
    'a build that would move its output for a file outside src',
    { ...TYPED, 'tsconfig.json': '{ "compilerOptions": { "outDir": "dist" } }' },
    'src/protocol-eras.test.ts',
    /'tsx'/,
  ],
  [
    'a name that is taken',
    { ...SCRIPT, 'test/protocol-eras.test.js': '// Ours\n' },
    'test/mcp-protocol-eras.test.js',
    /'node:test'/,
  ],
  [
    'a linter that reads types',
    { ...TYPED, 'eslint.config.js': 'export default [{ parserOptions: { projectService: true } }];' },
    'src/protocol-eras.test.ts',
    /'tsx'/,
  ],
  ['a folder that git ignores', { ...SCRIPT, '.gitignore': 'test/\n' }, 'tests/protocol-eras.test.js', /'node:test'/],
  [
    'source that tsx cannot run',
    { ...TYPED, 'src/shop.ts': `${TYPED['src/shop.ts']}declare const __VERSION__: string;\n` },
    'test/protocol-eras.test.ts',
    /ARGS = \['dist\/index\.js'\][^]*execSync\('npm run build'\)/,
  ],
])('the test suits %s', async (_, files, file, text) => {
  expect(await added(files)).toMatchObject({ file, text: expect.stringMatching(text) });
});

test('a script that lists its files gets one more, and a runner of its own a script beside it', async () => {
  const listing = await added({ ...withScript(SCRIPT, 'node --test test/a.js && echo ok'), 'test/a.js': ANY_TEST });
  expect(listing.manifest.scripts.test).toBe('node --test test/a.js test/protocol-eras.js && echo ok');
  expect((await added(withScript(SCRIPT, 'node all.js'))).manifest.scripts).toMatchObject({
    test: 'node all.js',
    'test:protocol-eras': 'node --test test/protocol-eras.test.js',
  });
});

test("a folder's name stays one word of the script", async () => {
  const { manifest } = await added({ ...SCRIPT, 'unit tests; x/a.test.js': ANY_TEST });
  expect(manifest.scripts.test).toBe("node --test 'unit tests; x/protocol-eras.test.js'");
});

test('a member of a monorepo is tested from the top', async () => {
  const member = Object.entries(SCRIPT).map(([name, text]) => [`apps/shop/${name}`, text]);
  const top = '{ "workspaces": ["apps/*"], "scripts": { "test": "vitest" } }';
  expect(await added({ 'package.json': top, ...Object.fromEntries(member) })).toMatchObject({
    file: 'apps/shop/test/protocol-eras.test.js',
    text: expect.stringContaining("SERVER_DIR = fileURLToPath(new URL('..', import.meta.url))"),
  });
});

const startingWith = (code: string) => ({ ...SCRIPT, 'src/index.js': INDEX.replace('await ', `${code}\nawait `) });

test('only a variable that the start needs gets a placeholder', async () => {
  const { text } = await added(
    startingWith(`const { SHOP_URL } = process.env;
const level = process.env.LOG_LEVEL ?? 'info';
if (!SHOP_URL || !level) process.exit(1);
if (process.env.USE_YAML) { if (!process.env.CONFIG_YAML) throw new Error(); }
const options = parse({ shopKey: process.env.SHOP_KEY });
if (!options.shopKey) process.exit(1);
if (process.env.USE_OAUTH) { if (!process.env.CLIENT_ID) process.exit(1); }
if (!process.env.SENTRY_KEY) console.error('No reports');`),
  );
  expect(text).toContain("const SERVER_ENV = { SHOP_KEY: 'placeholder', SHOP_URL: 'https://example.invalid' };");
});

test('a variable is found behind a schema, or in an error', async () => {
  const { text } = await added(
    startingWith(`import { z } from 'zod';
const schema = z.object({ SHOP_URL: z.string(), SHOP_MOOD: z.string().optional() }).refine((all) => all.SHOP_API_TOKEN);
const env = schema.parse(process.env);
if (!env.SHOP_ID) throw new Error('Set SHOP_ID.');
if (!isSet(env)) throw new Error('SHOP_KEY or SHOP_SECRET is required.');`),
  );
  expect(text.match(/SHOP_\w+/g)).toEqual(['SHOP_API_TOKEN', 'SHOP_ID', 'SHOP_KEY', 'SHOP_URL']);
});

test('a service or a file that the start needs rules a test out, unless its failure is passed over', async () => {
  const reasonsWith = async (code: string) => (await added(startingWith(code))).findings.map(({ reason }) => reason);
  const pool = "import { pool } from 'pg';\n";
  expect(await reasonsWith(`${pool}await pool.connect();`)).toEqual(['cannot-start']);
  const inBackground = '(async () => { try { await pool.connect(); } catch { process.exit(1); } })();';
  expect(await reasonsWith(pool + inBackground)).toEqual(['cannot-start']);
  const home = "import fs from 'node:fs';\nimport { homedir } from 'node:os';\nconst file = `${homedir()}/.shop`;\n";
  expect(await reasonsWith(`${home}fs.readFileSync(file);`)).toEqual(['cannot-start']);
  expect(await reasonsWith(`${home}if (fs.existsSync(file)) fs.readFileSync(file);`)).toEqual(['added']);
  expect(await reasonsWith(`${pool}try { await pool.connect(); } catch {}`)).toEqual(['added']);
});

test('a migrated project gets the test and the client, in a new folder and never through a link', async () => {
  const { after } = await migrate(SCRIPT);
  const [dir, outside] = [createProject(after), createProject({})];
  fs.symlinkSync(outside, path.join(dir, 'test'));
  const plan = await planMigration({ cwd: dir, addTest: true, typeCheck: false });
  await writePlan(plan);
  expect(plan.files.map((file) => file.path)).toEqual(['package.json', 'tests/protocol-eras.test.js']);
  expect(JSON.parse(readFiles(dir)['package.json']).devDependencies).toHaveProperty(['@modelcontextprotocol/client']);
  expect(readFiles(outside)).toEqual({});
});
