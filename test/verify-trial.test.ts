import fs from 'node:fs';
import path from 'node:path';
import { Ajv } from 'ajv';
import { describe, expect, test, vi } from 'vitest';
import { readWorkspace } from '../dist/src/engine/workspace.js';
import { entryPointsOf } from '../dist/src/mcp/entry-points/entry-points.js';
import { judgeRun } from '../dist/src/verify/trial-judge.js';
import { launchesFor } from '../dist/src/verify/trial-starts.js';
import { tasksFor } from '../dist/src/verify/trial-steps.js';
import { fixture } from './support/fixtures.js';
import { ROOT, commitAll, createProject, readFiles, start } from './support/projects.js';
import { PATH, SERVER, shop } from './support/trials.js';
import { callsFile } from './support/verify.js';

const isValid = new Ajv().compile(JSON.parse(fs.readFileSync(path.join(ROOT, 'schemas/report.schema.json'), 'utf8')));

const [SERVER_IMPORTS, SERVER_BODY] = SERVER.split('\n\n');

/** It passes only while the server is registered in the old way. */
const BRITTLE_TEST = `import assert from 'node:assert';
import fs from 'node:fs';
import test from 'node:test';
test('is spelled as ever', () => assert.match(fs.readFileSync('src/index.js', 'utf8'), /server\\.tool/));
`;
const FAILING_TEST = "import test from 'node:test';\ntest('never worked', () => { throw new Error('No'); });\n";

async function tryOn(files, args: string[] = [], env = {}) {
  const [dir, TMPDIR] = [createProject(files), createProject({})];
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
      stderr: expect.stringMatching(
        /^Before the migration: `yarn install`\n[^]*\nAfter the migration: checking `node dist\/index.js` on stdio\n$/,
      ),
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

  test('runs the format check and the linter last, so that what they rewrite is neither tried nor written', async () => {
    const scripts = {
      lint: 'grep -q registerTool src/index.js; migrated=$?; echo > src/index.js; exit $migrated',
      'format:check': 'grep -q server.tool src/index.js',
      format: 'exit 1',
    };
    expect(await tryOn(shop({}, { scripts }), ['--start', 'exit 1'])).toMatchObject({
      status: 1,
      isWritten: false,
      steps: ['install passed passed', 'format passed failed', 'lint failed passed', 'server failed skipped'],
    });
  });

  test('asks on stdio and over HTTP, finds what breaks only there, and names what it could not ask', async () => {
    const index = `${SERVER_IMPORTS}
      import http from 'node:http';
      import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
      function createServer(description) {
        const server = new McpServer({ name: 'shop', version: '1.0.0' });
        server.tool('greet', description, () => ({ content: [] }));
        return server;
      }
      if (process.argv.includes('--http'))
        http.createServer(async (req, res) => {
          if (req.url === '/rpc') {
            const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
            await createServer('Remote').connect(transport);
            await transport.handleRequest(req, res);
          } else res.writeHead(404).end();
        }).listen(process.env.SHOP_PORT ?? 3000);
      else await createServer('Local').connect(new StdioServerTransport());`;
    const files = shop({ 'src/index.js': index, 'examples/tiny.js': SERVER }, { bin: 'src/index.js', scripts: {} });
    const { stdout, ...result } = await tryOn(files, sabotage('Remote', 'Broken'));
    expect(JSON.parse(stdout).verification.steps.slice(1)).toMatchObject([
      { command: 'node src/index.js', transport: 'stdio', after: 'passed' },
      { command: 'node src/index.js --http', transport: 'http', route: '/rpc', after: 'failed' },
      { file: 'examples/tiny.js', transport: 'stdio', unasked: 'No command of its package is known to start it.' },
    ]);
    expect(result).toMatchObject({
      status: 1,
      isWritten: false,
      findings: [
        expect.stringMatching(/^got-worse: .*--http` over HTTP at \/rpc.*"Remote".*"Broken"/),
        expect.stringMatching(/^not-asked: `examples\/tiny.js` on stdio/),
      ],
    });
  });

  test.each([
    [
      shop({ 'src/index.js': `export async function serve() {${SERVER_BODY}}\n${SERVER_IMPORTS}` }, { bin: undefined }),
      {},
      /--start/,
    ],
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
    const run = start(dir, ['app', '--verify'], { PATH, TMPDIR });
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
  const startsFor = (workspace, packages, given) =>
    launchesFor(workspace, entryPointsOf(workspace), packages, given).flatMap(({ starts }) => starts);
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
    ['/a.ts\n  1:1  error  No  no-var\n', '/b.ts\n  1:1  error  No  no-var\n  2:1  error  Why  @scope/rule\n'],
    ['[warn] a.ts\n', '[warn] a.ts\n[warn] b.ts\n'],
    ['a.ts:3:1 lint/style/useConst  FIXABLE  ━━\n', 'a.ts:4:1 lint/style/useConst  FIXABLE  ━━\na.ts format ━━\n'],
    ['Diagnostics not shown: 2.\nFound 22 errors.', 'Diagnostics not shown: 3.\nFound 23 errors.'],
    ['from /a.ts:\n', 'from /a.ts:\nfrom /b.ts:\n'],
  ])('counts the failures in %j', (few, many) => {
    const isWorse = (before: string, after: string) =>
      judgeRun('', { result: 'failed', output: before }, { result: 'failed', output: after }).isWorse;
    expect([isWorse(few, many), isWorse(few, few), isWorse(many, few)]).toEqual([true, false, false]);
  });

  test.each([
    ['an error that takes the place of another', '/a.ts\n  1:1  error  No  semi\n', true],
    ['an old error that has moved', '/b.ts\n  9:1  error  No  no-var\n', false],
    ['a warning', '/a.ts\n  1:1  error  No  no-var\n  2:1  warning  Hm  semi\n', false],
    ['a warning past the limit', '/a.ts\n  2:1  warning  Hm  semi\nESLint found too many warnings', true],
    ['an error in a built file', '/dist/a.js\n  1:1  error  No  semi\n[warn] dist/a.js\n', false],
  ])('judges %s', (_, output, isWorse) => {
    const before = { result: 'failed', output: '/a.ts\n  1:1  error  No  no-var\n' };
    expect(judgeRun('', before, { result: 'failed', output }).isWorse).toBe(isWorse);
  });

  test.each([
    [{ format: 'prettier --check .' }, ['format']],
    [{ format: 'prettier --write .', 'lint:fmt': 'dprint check' }, ['lint:fmt']],
    [{ format: 'biome format --write .', 'lint:fix': 'eslint --fix', 'type-check': 'tsc' }, ['type-check']],
  ])('of %j runs %j', async (scripts, expected) => {
    const workspace = workspaceOf({ '.': { name: 'shop', scripts } });
    expect((await tasksFor(workspace, workspace.packages)).slice(1).map(({ words }) => words[2])).toEqual(expected);
  });
});
