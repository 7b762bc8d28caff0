import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { assertWritable } from '../dist/src/cli/output.js';
import { formatReport } from '../dist/src/index.js';
import { formatVerification, formatVerificationJson } from '../dist/src/report/verification.js';
import { formatBaseline } from '../dist/src/verify/baseline.js';
import { fixture } from './support/fixtures.js';
import { ROOT, commitAll, createProject, git, readFiles, run, runQuickly, writeFiles } from './support/projects.js';

const PANTRY = readFiles(path.join(ROOT, 'examples/pantry'));

describe('a dry run', () => {
  test('writes nothing, and shows the diff, then the findings with the worst first, then the verdict', () => {
    const { input } = fixture('session-state/in-variables');
    const dir = createProject(input);
    const { status, stdout, stderr } = run(dir, ['./src', '--dry-run']);
    expect([status, stderr]).toEqual([1, '']);
    expect(stdout).toMatch(
      /\n\+import [^]*:10:27 {2}manual {2}session-state[^]*review {2}http-sessions[^]*given paths.*package\.json[^]*Not done\..*\nNext: /,
    );
    expect(stdout).not.toContain('\x1b');
    expect(readFiles(dir)).toEqual(input);
  });

  test('is coloured on request, and never passes on an escape sequence from the code', () => {
    const dir = createProject({
      ...PANTRY,
      'src/index.ts': PANTRY['src/index.ts'].replace('Took', '\x1b]0;title\x07'),
    });
    const { stdout } = runQuickly(dir, ['--dry-run'], { FORCE_COLOR: '1' });
    expect(stdout).toContain('\x1b[32m+');
    expect(stdout).toContain('\\u001b]0;title\\u0007');
  });

  test('prints a patch that git applies from a folder inside the repository, whatever the names', () => {
    const files = Object.fromEntries(Object.entries(PANTRY).map(([name, text]) => [`my "apps"/größe/${name}`, text]));
    const [patched, written] = [commitAll(createProject(files)), commitAll(createProject(files))];
    const inner = (dir: string) => path.join(dir, 'my "apps"/größe');
    git(inner(patched), ['apply'], runQuickly(inner(patched), ['--dry-run', '--format', 'diff']).stdout);
    expect(runQuickly(inner(written), []).status).toBe(0);
    expect(readFiles(patched)).toEqual(readFiles(written));
    expect(readFiles(written)).not.toEqual(files);
  });
});

describe('a real run', () => {
  test('keeps file modes, names the install, and is up to date the second time', () => {
    const dir = createProject({ ...PANTRY, 'pnpm-lock.yaml': '' });
    fs.chmodSync(path.join(dir, 'src/index.ts'), 0o755);
    expect(run(dir, [])).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('Next: run `pnpm install'),
    });
    expect(fs.statSync(path.join(dir, 'src/index.ts')).mode & 0o777).toBe(0o755);
    expect(run(dir, [])).toMatchObject({ status: 0, stdout: 'Up to date: there is nothing to change.\n' });
  });

  test('stops at uncommitted changes in the files that it would rewrite, and only there', () => {
    const dir = commitAll(createProject(PANTRY));
    writeFiles(dir, { 'notes.txt': 'mine', 'src/index.ts': `${PANTRY['src/index.ts']}// mine\n` });
    const before = readFiles(dir);
    expect(runQuickly(dir, [])).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/in src\/index\.ts, .*--allow-dirty/),
    });
    expect(readFiles(dir)).toEqual(before);
    git(dir, ['commit', '-qam', 'Mine']);
    expect(runQuickly(dir, []).status).toBe(0);
    git(dir, ['checkout', '-q', '.']);
    writeFiles(dir, { 'src/index.ts': `${PANTRY['src/index.ts']}// more\n` });
    expect(runQuickly(dir, ['--allow-dirty']).status).toBe(0);
    expect(readFiles(dir)['src/index.ts']).toMatch(/serveStdio[^]*\/\/ more/);
  });

  test.each([
    [0, 0],
    [1, 2],
  ])("with --install runs the project's own package manager; if that exits %d, so does it %d", (exit, status) => {
    const tools = createProject({ yarn: `#!/bin/sh\necho "$@" > called\nexit ${exit}\n` });
    fs.chmodSync(path.join(tools, 'yarn'), 0o755);
    const dir = createProject({ ...PANTRY, 'yarn.lock': '' });
    expect(runQuickly(dir, ['--install'], { PATH: `${tools}${path.delimiter}${process.env.PATH}` }).status).toBe(
      status,
    );
    expect(readFiles(dir).called).toBe('install\n');
  });

  test('runs nothing of the project, and formats what Prettier had formatted', () => {
    const trap = "import fs from 'node:fs';\nfs.writeFileSync('ran', '');\nexport default {};\n";
    const dir = createProject({
      ...PANTRY,
      'src/prettier.config.js': trap,
      '.prettierrc': '{ "singleQuote": true, "printWidth": 105, "plugins": ["./src/prettier.config.js"] }',
    });
    expect(runQuickly(dir, []).status).toBe(0);
    const after = readFiles(dir);
    expect(after).not.toHaveProperty('ran');
    expect(Math.max(...after['src/index.ts'].split('\n').map(({ length }) => length))).toBeLessThanOrEqual(105);
  });
});

describe('choosing what runs', () => {
  const migrated = (args: string[], files = PANTRY) => {
    const dir = createProject(files);
    return { ...runQuickly(dir, args), code: readFiles(dir)['src/index.ts'] };
  };

  test('--skip leaves a transform out', () => {
    expect(migrated(['--skip', 'serve-stdio,Cache-Hints'])).toMatchObject({
      status: 0,
      code: expect.stringMatching(/registerTool[^]*server\.connect/),
    });
  });

  test('--only says when what it leaves out was needed', () => {
    expect(migrated(['--only', 'imports'])).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('`registration` was left out'),
      code: expect.stringContaining('server.tool('),
    });
  });

  test('a comment turns one transform off for one statement', () => {
    const source = PANTRY['src/index.ts'].replace('await server', '// mcp-migrate-ignore serve-stdio\nawait server');
    expect(migrated([], { ...PANTRY, 'src/index.ts': source })).toMatchObject({
      status: 0,
      code: expect.stringMatching(/registerTool[^]*server\.connect/),
    });
  });

  test('--ttl-ms and --cache-scope reach the hints', () => {
    expect(migrated(['--ttl-ms', '60000', '--cache-scope', 'private']).code).toContain(
      "'tools/list': { ttlMs: 60000, cacheScope: 'private' }",
    );
  });
});

test.each([
  [['nowhere'], 'There is no file or folder at nowhere.'],
  [['explian', 'x'], 'Did you mean `mcp-migrate explain`?'],
  [['--dry-run', '--output', 'tsconfig.json'], 'tsconfig.json is a file of your project'],
  [['--skip', 'nothing'], 'There is no transform called "nothing"'],
  [['--ttl-ms', '1.5'], 'whole number'],
  [['--tool-order', 'size'], 'name, source'],
  [['--legacy', 'maybe'], 'keep, drop'],
  [['--install', '--dry-run'], 'cannot be used with'],
])('%j is refused with a sentence', (args, sentence) => {
  const dir = createProject(PANTRY);
  const { status, stdout, stderr } = run(dir, args);
  expect([status, stdout, stderr.trimEnd().includes('\n')]).toEqual([2, '', false]);
  expect(stderr).toContain(sentence);
  expect(readFiles(dir)).toEqual(PANTRY);
});

test('--legacy drop reaches the migration', () => {
  const patchWith = (flags) => runQuickly(createProject(PANTRY), ['--dry-run', '--format', 'diff', ...flags]).stdout;
  expect(patchWith(['--legacy', 'drop'])).toContain("serveStdio(createServer, { legacy: 'reject' })");
  expect(patchWith([])).not.toContain('legacy');
});

test('a project with no server is told so', () => {
  expect(run(createProject({ 'index.js': 'console.log(1);\n' }), [])).toMatchObject({
    status: 0,
    stdout: 'No MCP server was found here, so there is nothing to migrate.\n',
  });
});

test.each(['pantry', 'orders'])('the README shows the diff of examples/%s as the command writes it', (example) => {
  const readme = fs.readFileSync(path.join(ROOT, 'README.md'), 'utf8');
  const shown = /```diff\n([^]*?)```/.exec(readme.slice(readme.indexOf(`(examples/${example}/`)))![1];
  const project = createProject(readFiles(path.join(ROOT, 'examples', example)));
  expect(run(project, ['.', '--dry-run', '--format', 'diff']).stdout.replace(/ +$/gm, '')).toContain(shown);
});

test.each([
  [['--ignore', 'gen/*', '--ignore', '!gen/keep.ts'], true],
  [['--ignore', '!gen'], true],
  [['--ignore', 'src/*', '--ignore', '!src/index.ts'], true],
  [['--ignore', '!src/index.ts', '--ignore', 'src/*'], false],
])('a pattern that starts with ! only takes back earlier ones: %j', (flags, isMigrated) => {
  expect(
    runQuickly(createProject(PANTRY), ['--dry-run', '--format', 'diff', ...flags]).stdout.includes('serveStdio'),
  ).toBe(isMigrated);
});

test('a run that ignores the whole server says so, and names a glob that covers nothing', () => {
  expect(run(createProject(PANTRY), ['--check', '--ignore', '/src', '--ignore', 'scr'])).toMatchObject({
    stdout: expect.stringContaining('Nothing to change, but 1 file with MCP code is ignored'),
    stderr: expect.stringMatching(/^The glob scr matches no file.*\n$/),
  });
});

test('`help` takes a command', () => {
  expect(run(ROOT, ['help', 'pr'])).toMatchObject({ status: 0, stdout: expect.stringContaining('mcp-migrate pr [') });
});

test('an output replaces our own report in any format, and no other file of the project', async () => {
  const { plan } = await fixture('session-state/in-variables').migration();
  const verification = { passed: true, checks: [], stderr: '' };
  const ours = [
    ...['text', 'diff', 'json', 'sarif', 'github', 'markdown', 'html', 'brief'].map((format) =>
      formatReport(plan, format),
    ),
    formatVerification(verification, { bold: String }),
    formatVerificationJson(verification),
    formatBaseline({ first: {}, second: {} }),
    'Done. 2 files changed, with 1 thing to review.\n',
    '',
  ];
  const theirs = {
    'README.md': '# Pantry\n',
    '.env': 'KEY=1\n',
    'patches/sdk.patch': 'diff --git a/x b/x\nindex 12ab..34cd 100644\n',
    'index.html': '<!doctype html><title>Pantry</title>',
  };
  const dir = createProject({ 'package.json': '{}', ...theirs, ...Object.fromEntries(ours.entries()) });
  const writing = (name: string | number) => () => assertWritable(path.join(dir, String(name)), [], [dir]);
  for (const index of ours.keys()) expect(writing(index)).not.toThrow();
  for (const name of Object.keys(theirs)) expect(writing(name)).toThrow('is a file of your project');
  expect(writing('mcp-migrate.config.json')).toThrow("is one of the run's own files");
});

test('a brief on stdout gives a CI log no command', () => {
  const source = PANTRY['src/index.ts'].replace('shelf.add(item);', 'await server.server.ping(); // ##[error]x');
  const { stdout } = runQuickly(createProject({ ...PANTRY, 'src/index.ts': source }), [
    '--dry-run',
    '--format',
    'brief',
  ]);
  expect(stdout).toContain('error]x');
  expect(stdout).not.toContain('##[');
});
