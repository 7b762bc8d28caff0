import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { planMigration, writePlan } from '../dist/src/index.js';
import { fixture } from './support/fixtures.js';
import { changesIn, createProject, readFiles, runQuickly, writeFiles } from './support/projects.js';

const { input } = fixture('context/members-and-patterns');

/** Runs the command with `action` in place of its second rename. */
function runWithFault(dir: string, action: string) {
  const hook = `const fs = require('node:fs'); const rename = fs.renameSync; let count = 0;
    fs.renameSync = (...args) => { if (++count === 2) { ${action} } return rename(...args); };`;
  return runQuickly(dir, [], {}, ['--require', path.join(createProject({ 'hook.cjs': hook }), 'hook.cjs')]);
}

describe('a write that does not finish', () => {
  test.each([
    ['fails', "throw new Error('ENOSPC: no space left on device');"],
    ['is interrupted', "process.kill(process.pid, 'SIGINT');"],
  ])('leaves the tree as it was when it %s', (_, action) => {
    const dir = createProject(input);
    expect(runWithFault(dir, action)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('Every file is as it was.'),
    });
    expect(readFiles(dir)).toEqual(input);
  });

  test('is undone by the next run when it was killed', () => {
    const [dir, clean] = [createProject(input), createProject(input)];
    expect(runWithFault(dir, "process.kill(process.pid, 'SIGKILL');").signal).toBe('SIGKILL');
    expect(runQuickly(dir, ['--dry-run'])).toMatchObject({ status: 2, stderr: expect.stringContaining('was killed') });
    expect(runQuickly(dir, [])).toMatchObject({ status: 0, stderr: expect.stringContaining('undone') });
    runQuickly(clean, []);
    expect(readFiles(dir)).toEqual(readFiles(clean));
  });

  test('is refused when a file changed after the plan was made', async () => {
    const dir = createProject(input);
    const plan = await planMigration({ cwd: dir });
    writeFiles(dir, { 'src/job.ts': '// mine\n' });
    await expect(writePlan(plan)).rejects.toThrow('src/job.ts is not as it was');
    expect(readFiles(dir)).toEqual({ ...input, 'src/job.ts': '// mine\n' });
  });
});

describe('a file that cannot be migrated', () => {
  const uses = "import { McpError } from '@modelcontextprotocol/sdk/types.js';\n";

  async function expectLeftAlone(dir: string, reason: string) {
    const plan = await planMigration({ cwd: dir });
    expect(plan.findings[0]).toMatchObject({ file: 'src/other.ts', level: 'manual', reason });
    const changed = changesIn(plan);
    expect(changed).toHaveProperty(['src/index.ts']);
    expect(changed).not.toHaveProperty(['src/other.ts']);
    expect(changed['package.json']).toContain('"@modelcontextprotocol/sdk"');
  }

  test.each([
    ['syntax-error', `${uses}const = ;`],
    ['not-utf8', Buffer.from(`${uses}// café`, 'latin1')],
    ['not-utf8', Buffer.from(`\uFEFF${uses}`, 'utf16le')],
    ['too-deep', `${uses}export const deep = ${'['.repeat(700)}${']'.repeat(700)};`],
    ['too-deep', `${uses}export const deep = ${'('.repeat(50_000)}1${')'.repeat(50_000)};`],
    ['too-big', uses + '// filler\n'.repeat(500_000)],
  ])('is left alone and named: %s', (reason, content) =>
    expectLeftAlone(createProject({ ...input, 'src/other.ts': content }), reason),
  );

  test('is left alone and named: a link that leaves the tree', async () => {
    const [dir, outside] = [createProject(input), createProject({ 'other.ts': uses })];
    fs.symlinkSync(path.join(outside, 'other.ts'), path.join(dir, 'src/other.ts'));
    await expectLeftAlone(dir, 'outside-link');
  });

  test('keeps its server on SDK v1: one that the system refuses to open', async () => {
    const index = `import './other.js';\n${input['src/index.ts']}`;
    const dir = createProject({ ...input, 'src/index.ts': index, 'src/other.ts': uses });
    // No file mode stops root, as whom CI often runs.
    const { readFileSync } = fs;
    const spy = vi.spyOn(fs, 'readFileSync').mockImplementation((file, options) => {
      if (String(file).endsWith('other.ts')) throw new Error('EACCES: permission denied');
      return readFileSync(file, options);
    });
    onTestFinished(() => spy.mockRestore());
    const plan = await planMigration({ cwd: dir });
    expect(plan.findings[0]).toMatchObject({ file: 'src/other.ts', level: 'manual', reason: 'cannot-read' });
    expect(plan.files).toEqual([]);
  });

  test('is still migrated just under the limit on nesting', async () => {
    const dir = createProject({
      ...input,
      'src/other.ts': `${uses}export const deep = [McpError, ${'['.repeat(590)}${']'.repeat(590)}, 'a'${" + 'a'".repeat(590)}];`,
    });
    expect((await planMigration({ cwd: dir })).verdict).toBe('ready');
  });
});

test('more code than the limit is refused', async () => {
  const filler = '// for MCP\n'.repeat(360_000);
  const dir = createProject({
    ...input,
    ...Object.fromEntries([1, 2, 3, 4, 5].map((number) => [`src/${number}.ts`, filler])),
  });
  await expect(planMigration({ cwd: dir })).rejects.toThrow('more than 16 MiB of code');
});

const TANGLE = `const same = (x) => [...x];\n${Array.from({ length: 2000 }, (_, index) => `same([(x) => x + ${index}])[0]([same]);\n`).join('')}`;

test('code in which every value reaches every place is named, and spoils only its own package', async () => {
  const within = (dir, files) => Object.entries(files).map(([name, text]) => [`${dir}/${name}`, text]);
  const tangled = { 'src/index.ts': `import './tangle.js';\n${input['src/index.ts']}`, 'src/tangle.js': TANGLE };
  const cwd = createProject(Object.fromEntries([...within('a', { ...input, ...tangled }), ...within('b', input)]));
  const { files, findings } = await planMigration({ cwd, paths: ['a', 'b'], typeCheck: false });
  expect(findings.filter(({ level }) => level === 'manual')).toMatchObject([
    { transform: 'left-alone', reason: 'too-complex', file: 'a/src/tangle.js' },
  ]);
  expect([...new Set(files.map(({ path }) => path.split('/')[0]))]).toEqual(['b']);
});

test('a server with no SDK in such code is left alone and named', async () => {
  const { input: files } = fixture('no-sdk/stdio-table-dropped');
  const plan = await planMigration({
    cwd: createProject({ ...files, 'src/index.js': files['src/index.js'] + TANGLE }),
  });
  expect(plan).toMatchObject({
    files: [],
    findings: [{ level: 'manual', transform: 'no-sdk', reason: 'not-analysed' }],
  });
});

test('a package.json that is not JSON stops the run, and names the line', async () => {
  await expect(
    planMigration({ cwd: createProject({ ...input, 'package.json': '{\n"name" "shop" }' }) }),
  ).rejects.toThrow(/package\.json is not valid JSON: .* on line 2\./);
});
