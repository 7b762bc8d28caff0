import fs from 'node:fs';
import path from 'node:path';
import { check, format } from 'prettier';
import { describe, expect, test } from 'vitest';
import { withRewrittenFiles } from '../dist/src/engine/rewritten-plan.js';
import { readWorkspace } from '../dist/src/engine/workspace.js';
import { formatPlan } from '../dist/src/verify/formatters.js';
import { ROOT, commitAll, createProject, git, readFiles, start } from './support/projects.js';
import { PATH, SERVER, shop } from './support/trials.js';

const STYLE = { parser: 'babel', printWidth: 50, semi: false, useTabs: true };

const styled = async () =>
  shop(
    {
      'prettier.config.js': 'export default { printWidth: 50, semi: false, useTabs: true }\n',
      'src/index.js': await format(SERVER, STYLE),
    },
    { scripts: {}, dependencies: { '@modelcontextprotocol/sdk': '^1.32.3', prettier: '^3.0.0' } },
  );

describe.concurrent("the project's formatter", () => {
  test('runs after --install, and the report no longer says that its config was not read', async () => {
    const dir = createProject(await styled());
    const { status, stdout } = await start(dir, ['--install', '--format', 'json'], { PATH });
    const { 'src/index.js': code, 'package.json': manifest } = readFiles(dir);
    expect([status, JSON.parse(stdout).verdict]).toEqual([0, 'ready']);
    expect([code.includes('serveStdio'), await check(code, STYLE), manifest.includes('\n')]).toEqual([
      true,
      true,
      false,
    ]);
  });

  test('gives `pr --verify` the text of both its commits', async () => {
    const dir = commitAll(createProject(await styled()));
    const env = { PATH, GIT_CONFIG_GLOBAL: '/dev/null' };
    const { stdout } = await start(dir, ['pr', '--no-push', '--verify', '--start', 'exit 1', '--format', 'json'], env);
    const { pullRequest, verification } = JSON.parse(stdout);
    const texts = ['~1', ''].map((step) => git(dir, ['show', `${pullRequest.branch}${step}:src/index.js`]));
    expect(texts).toEqual([expect.stringMatching(/registerTool[^]*connect/), expect.stringContaining('serveStdio')]);
    expect(await Promise.all(texts.map((text) => check(text, STYLE)))).toEqual([true, true]);
    expect(verification.steps).toContainEqual(expect.objectContaining({ command: 'prettier', after: 'passed' }));
  });

  async function formatted(project: Record<string, string>, changes: Record<string, string>) {
    const dir = createProject(project);
    fs.symlinkSync(path.join(ROOT, 'node_modules'), path.join(dir, 'node_modules'));
    const workspace = readWorkspace(dir, ['.'], () => false);
    const files = Object.entries(changes).map(([name, after]) => ({ path: name, before: project[name], after }));
    const { plan, outcomes } = await formatPlan(
      { cwd: workspace.cwd, files, findings: [] },
      { workspace, pathOf: (file) => file, timeoutMs: 60_000, onProgress: () => {} },
    );
    return { texts: plan.files.map(({ after }) => after), failure: outcomes.get('prettier') };
  }

  const manifest = (more: object) => JSON.stringify({ name: 'shop', devDependencies: { prettier: '3' }, ...more });

  test("takes its script's options, formats a new file, and leaves one that is ignored or did not pass", async () => {
    const project = {
      'package.json': manifest({ scripts: { format: 'prettier --no-semi --end-of-line=crlf --write .' } }),
      '.prettierignore': 'ignored.js',
      'passed.js': 'a\r\n',
      'failed.js': 'a ;\r\n',
    };
    const changes = Object.fromEntries(['passed', 'new', 'failed', 'ignored'].map((name) => [`${name}.js`, 'b ;\r\n']));
    expect(await formatted(project, changes)).toEqual({ texts: ['b\r\n', 'b\r\n', 'b ;\r\n', 'b ;\r\n'] });
  });

  test.each([
    ['not declared', { 'package.json': '{ "name": "shop" }', '.prettierrc': '{}' }, undefined],
    ['not used', { 'package.json': manifest({}) }, undefined],
    ['without its plugin', { 'package.json': manifest({ prettier: { plugins: ['./gone.js'] } }) }, false],
  ])('changes nothing where it is %s', async (_, project, isNew) => {
    const { texts, failure } = await formatted({ ...project, 'a.js': 'a;\n' }, { 'a.js': 'b ;\n' });
    expect([texts, failure?.isNew]).toEqual([['b ;\n'], isNew]);
  });
});

test('a finding stays with its code when the text is formatted', () => {
  const plan = {
    files: [{ path: 'a.js', before: '', after: 'one(two, three);\nfour(five);\n' }],
    findings: [10, 1].map((column) => ({ file: 'a.js', migrated: { line: 1, column } })),
  };
  const { findings } = withRewrittenFiles(plan, new Map([['a.js', '\none(\n  two,\n  three,\n)\nfour(five)\n']]));
  expect(findings.map(({ migrated }) => migrated)).toEqual([
    { line: 4, column: 3 },
    { line: 1, column: 1 },
  ]);
});
