import fs from 'node:fs';
import path from 'node:path';
import { Ajv } from 'ajv';
import { describe, expect, test, vi } from 'vitest';
import { readWorkspace } from '../dist/src/engine/workspace.js';
import { judgeRun } from '../dist/src/verify/trial-judge.js';
import { startsFor, tasksFor } from '../dist/src/verify/trial-steps.js';
import { fixture } from './support/fixtures.js';
import { ROOT, commitAll, createProject, readFiles, start } from './support/projects.js';
import { callsFile } from './support/verify.js';

// The tests have no network. This package manager links what package.json declares, and leaves scripts to npm.
const TOOLS = createProject({
  yarn: `#!/bin/sh\n[ "$1" = run ] && exec npm --silent "$@"\nexec node "$(dirname "$0")/install.cjs"\n`,
  'install.cjs': `const fs = require('node:fs');
    for (const name of Object.keys(require(process.cwd() + '/package.json').dependencies)) {
      if (name === process.env.UNPUBLISHED) throw new Error('404 ' + name);
      fs.mkdirSync(require('node:path').dirname('node_modules/' + name), { recursive: true });
      fs.symlinkSync(${JSON.stringify(`${ROOT}/node_modules/`)} + name, 'node_modules/' + name);
    }`,
});
fs.chmodSync(path.join(TOOLS, 'yarn'), 0o755);

const isValid = new Ajv().compile(JSON.parse(fs.readFileSync(path.join(ROOT, 'schemas/report.schema.json'), 'utf8')));

const SERVER = `import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';

if (process.env.NO_KEY) throw new Error('Set SHOP_KEY');
const server = new McpServer({ name: 'shop', version: '1.0.0' });
server.tool('greet', () => ({ content: [{ type: 'text', text: 'Hello' }] }));
await server.connect(new StdioServerTransport());
`;

/** It passes only while the server is registered in the old way. */
const BRITTLE_TEST = `import assert from 'node:assert';
import fs from 'node:fs';
import test from 'node:test';
test('is spelled as ever', () => assert.match(fs.readFileSync('src/index.js', 'utf8'), /server\\.tool/));
`;
const FAILING_TEST = "import test from 'node:test';\ntest('never worked', () => { throw new Error('No'); });\n";

const shop = (more = {}, manifest = {}) => ({
  'package.json': JSON.stringify({
    name: 'shop',
    type: 'module',
    bin: 'dist/index.js',
    scripts: { build: 'cp -r src dist', test: 'node --test' },
    dependencies: { '@modelcontextprotocol/sdk': '^1.32.3' },
    ...manifest,
  }),
  'yarn.lock': '',
  'src/index.js': SERVER,
  ...more,
});

async function tryOn(files, args: string[] = [], env = {}) {
  const [dir, TMPDIR] = [createProject(files), createProject({})];
  const PATH = `${TOOLS}${path.delimiter}${process.env.PATH}`;
  const result = await start(dir, ['--verify', '--format', 'json', ...args], { PATH, TMPDIR, ...env });
  expect(fs.readdirSync(TMPDIR).filter((name) => name.startsWith('mcp-migrate'))).toEqual([]);
  expect(fs.readdirSync(dir).filter((name) => ['dist', 'node_modules'].includes(name))).toEqual([]);
  const report = result.status === 2 ? undefined : JSON.parse(result.stdout);
  if (report) expect([isValid(report), isValid.errors]).toEqual([true, null]);
  return {
    ...result,
    isWritten: JSON.stringify(readFiles(dir)) !== JSON.stringify(readFiles(createProject(files))),
    steps: report?.verification.steps.map(({ name, before, after }) => `${name} ${before} ${after}`),
    findings: report?.findings
      .filter(({ transform }) => transform === 'verify')
      .map(({ reason, message }) => `${reason}: ${message}`),
  };
}

const sabotage = (from: string, to: string) => [
  '--transform',
  path.join(
    createProject({ 'a.cjs': `module.exports = ({ source }) => source.replace('${from}', '${to}');` }),
    'a.cjs',
  ),
];

describe.concurrent('--verify', () => {
  test('writes a migration that builds, passes and answers as before', async () => {
    expect(await tryOn(shop(), ['--calls', callsFile([{ tool: 'greet' }])])).toMatchObject({
      status: 0,
      isWritten: true,
      steps: ['install', 'build', 'test', 'server'].map((name) => `${name} passed passed`),
      findings: [],
    });
  });

  test('refuses one that breaks a test, and shows its output', async () => {
    expect(await tryOn(shop({ 'test/a.js': BRITTLE_TEST }), ['--start', 'exit 1'])).toMatchObject({
      status: 1,
      isWritten: false,
      steps: expect.arrayContaining(['test passed failed']),
      stderr: expect.stringMatching(/`yarn run test` passed before[^]*\| .*fail 1[^]*Refused\./),
    });
  });

  test('refuses one that changes what a call answers', async () => {
    expect(
      await tryOn(shop(), ['--calls', callsFile([{ tool: 'greet' }]), ...sabotage('Hello', 'Go away')]),
    ).toMatchObject({
      status: 1,
      isWritten: false,
      findings: [expect.stringMatching(/^got-worse: .*calling `greet`.*"Hello".*"Go away"/)],
    });
  });

  test('refuses one after which the server does not start', async () => {
    expect(await tryOn(shop(), sabotage('process.env.NO_KEY', 'true'))).toMatchObject({
      status: 1,
      isWritten: false,
      stderr: expect.stringMatching(/does not after it[^]*Set SHOP_KEY/),
    });
  });

  test('refuses one that cannot be installed', async () => {
    expect(await tryOn(shop(), ['--start', 'exit 1'], { UNPUBLISHED: '@modelcontextprotocol/server' })).toMatchObject({
      status: 1,
      isWritten: false,
      steps: ['install passed failed', 'build passed skipped', 'test passed skipped'],
    });
  });

  test('does not blame it for a test or a server that failed before, and says what is unproven', async () => {
    expect(await tryOn(shop({ 'test/b.js': FAILING_TEST }), [], { NO_KEY: '1' })).toMatchObject({
      status: 0,
      isWritten: true,
      findings: [expect.stringMatching(/^failed-before: /), expect.stringMatching(/^not-compared: /)],
    });
  });

  test('blames it for one more failing test', async () => {
    const files = shop({ 'test/a.js': BRITTLE_TEST, 'test/b.js': FAILING_TEST });
    expect(await tryOn(files, ['--start', 'exit 1'])).toMatchObject({
      status: 1,
      isWritten: false,
      findings: expect.arrayContaining([expect.stringContaining('2 against 1')]),
    });
  });

  test('does not pass a server that stays on the old protocol', async () => {
    expect(await tryOn(shop(), ['--skip', 'serve-stdio'])).toMatchObject({
      status: 1,
      isWritten: true,
      findings: [expect.stringMatching(/^old-protocol: /)],
    });
  });

  test('finds a server on HTTP by the port that it is given, and with --dry-run only tries', async () => {
    const { input } = fixture('http-sessions/node-by-method');
    const files = { ...input, 'yarn.lock': '' };
    expect(await tryOn(files, ['--dry-run', '--start', 'node src/index.js'])).toMatchObject({
      status: 0,
      isWritten: false,
      steps: ['install passed passed', 'server passed passed'],
    });
  });

  test.each([
    [shop({}, { bin: undefined }), {}, /--start/],
    [shop(), { UNPUBLISHED: '@modelcontextprotocol/sdk' }, /fails before the migration[^]*404/],
  ])('exits 2 where it can prove nothing: %#', async (files, env, message) => {
    expect(await tryOn(files, [], env)).toMatchObject({
      status: 2,
      isWritten: false,
      stderr: expect.stringMatching(message),
    });
  });

  test('copies tracked files around the package, leads no link back, and leaves no copy when it is interrupted', async () => {
    const [TMPDIR, signal] = [createProject({}), path.join(createProject({}), 'seen')];
    const build = `echo built > link/out && cp ../shared.txt ${signal} && sleep 60`;
    const files = Object.entries(shop({}, { scripts: { build } })).map(([name, text]) => [`app/${name}`, text]);
    const dir = commitAll(createProject({ ...Object.fromEntries(files), 'shared.txt': 'shared' }));
    fs.symlinkSync(path.join(dir, 'app/src'), path.join(dir, 'app/link'));
    const before = readFiles(dir);
    const run = start(dir, ['app', '--verify'], { PATH: `${TOOLS}${path.delimiter}${process.env.PATH}`, TMPDIR });
    await vi.waitFor(() => expect(fs.readFileSync(signal, 'utf8')).toBe('shared'), 90_000);
    run.child.kill('SIGINT');
    await run;
    expect([readFiles(dir), fs.readdirSync(TMPDIR).filter((name) => name.startsWith('mcp-migrate'))]).toEqual([
      before,
      [],
    ]);
  });
});

describe('what --verify runs', () => {
  const workspaceOf = (manifests: Record<string, object>) => {
    const files = Object.entries(manifests).map(([dir, manifest]) => [`${dir}/package.json`, JSON.stringify(manifest)]);
    return readWorkspace(createProject(Object.fromEntries(files)), ['.'], () => false);
  };

  test.each([
    [{ name: '@a/shop', bin: { deploy: 'deploy.js', shop: 'shop.js' } }, 'shop.js'],
    [{ bin: { one: 'cli.js', other: 'cli.js' }, main: 'lib.js' }, 'cli.js'],
    [{ main: 'server.js', scripts: { start: 'tsx src' } }, 'server.js'],
    [{ main: 'index.js', scripts: { start: 'tsx src' } }, 'tsx src'],
  ])('starts %j as %s', (manifest, expected) => {
    const workspace = workspaceOf({ '.': manifest });
    const [{ file, line }] = startsFor(workspace, workspace.packages, undefined);
    expect(line ?? path.basename(file)).toBe(expected);
  });

  test('runs --start in the project, when it is given from outside', () => {
    const workspace = readWorkspace(createProject({ 'app/package.json': '{ "name": "app" }' }), ['app'], () => false);
    expect(startsFor(workspace, workspace.packages, 'node .')).toEqual([
      { dir: `${workspace.cwd}/app`, line: 'node .' },
    ]);
  });

  test('does not guess among several commands', () => {
    const workspace = workspaceOf({ '.': { name: 'shop', bin: { deploy: 'deploy.js', serve: 'serve.js' } } });
    expect(() => startsFor(workspace, workspace.packages, undefined)).toThrow('--start');
  });

  test("builds a monorepo's members after what they use, and starts no library", async () => {
    const scripts = { build: 'tsc', test: 'echo "Error: no test specified" && exit 1' };
    const workspace = workspaceOf({
      '.': { workspaces: ['*'] },
      app: { name: 'app', main: 'app.js', scripts, dependencies: { lib: '*' } },
      lib: { name: 'lib', main: 'lib.js', scripts },
    });
    const members = workspace.packages.filter(({ manifest }) => manifest.name);
    const tasks = await tasksFor(workspace, members);
    expect(tasks.map(({ dir, words }) => `${path.relative(workspace.cwd, dir)}: ${words.join(' ')}`)).toEqual([
      ': npm install',
      'lib: npm run build',
      'app: npm run build',
    ]);
    expect(startsFor(workspace, members, undefined).map(({ file }) => path.basename(file))).toEqual(['app.js']);
  });

  test.each([
    [' Tests  1 failed | 9 passed (10)', ' Tests  2 failed | 8 passed (10)'],
    ['Tests:       1 failed, 9 passed', 'Tests:       3 failed, 7 passed'],
    ['  1 failing', '  2 failing'],
    ['a.ts(1,1): error TS2322: x', 'a.ts(1,1): error TS2322: x\nb.ts(1,1): error TS2307: y'],
  ])('counts the failures in %j', (few, many) => {
    const isWorse = (before: string, after: string) =>
      judgeRun('', { result: 'failed', output: before }, { result: 'failed', output: after }).isWorse;
    expect([isWorse(few, many), isWorse(few, few), isWorse(many, few)]).toEqual([true, false, false]);
  });
});
