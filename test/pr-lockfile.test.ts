import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'vitest';
import { createProject, git, readFiles } from './support/projects.js';
import { BRANCH, READY, command, repository, withPrograms } from './support/repositories.js';

const NPM_LOCK = '{\n  "lockfileVersion": 2\n}\n';

/** The tests have no registry. This package manager notes its arguments, and then runs the script. */
async function refresh(files, manager: string, script: string, args: string[] = []) {
  const [dir, log] = [repository({ ...READY, ...files }), path.join(createProject({ log: '' }), 'log')];
  const env = withPrograms({ [manager]: `echo "$*" >> ${log}\n${script}` });
  const { status, stdout, stderr } = await command(dir, ['pr', '--no-push', '--format=json', ...args], env);
  const report = JSON.parse(stdout);
  return {
    ...{ dir, status, stderr, report },
    calls: fs.readFileSync(log, 'utf8').split('\n').filter(Boolean),
    reasons: report.findings.filter(({ transform }) => transform === 'lockfile').map(({ reason }) => reason),
    changedBy: (revision: string) => git(dir, ['show', '--name-only', '--format=', revision]).trim().split('\n'),
  };
}

describe.concurrent('the lockfile of a pull request', () => {
  test.for([
    ['npm', 'package-lock.json', NPM_LOCK, '', /--package-lock-only .*--ignore-scripts .*--lockfile-version 2/],
    ['pnpm', 'pnpm-lock.yaml', "lockfileVersion: '9.0'\n", '', /--lockfile-only --ignore-scripts/],
    ['yarn', 'yarn.lock', '# yarn lockfile v1\n', '1.22.22', /^install --ignore-scripts/],
    ['yarn', 'yarn.lock', '__metadata:\n  version: 8\n', '4.9.0', /^install --mode=update-lockfile$/],
  ])('is refreshed by %s, with no script (%$)', async ([manager, name, text, version, flags], { expect }) => {
    const script = `[ "$1" = --version ] && echo ${version} && exit\ncat package.json >> ${name}; echo >> tsconfig.json; touch litter`;
    const { dir, status, calls, reasons, changedBy } = await refresh({ [name]: text }, manager, script);
    expect([status, reasons]).toEqual([0, ['refreshed']]);
    expect(calls.filter((call) => call !== '--version')).toEqual([expect.stringMatching(flags)]);
    expect(changedBy(`${BRANCH}~`)).toEqual([name, 'package.json', 'src/index.ts'].sort());
    expect(git(dir, ['show', `${BRANCH}:${name}`])).toBe(text + git(dir, ['show', `${BRANCH}:package.json`]));
  });

  test('is manual work if that fails, and what the package manager said stays out of the report', async ({
    expect,
  }) => {
    const script = 'echo half > package-lock.json; echo "401 from the private registry" >&2; exit 1';
    const { status, stderr, report, reasons, changedBy } = await refresh(
      { 'package-lock.json': NPM_LOCK },
      'npm',
      script,
    );
    expect([status, reasons, changedBy(`${BRANCH}~`)]).toEqual([
      1,
      ['not-refreshed'],
      ['package.json', 'src/index.ts'],
    ]);
    expect(stderr).toContain('  | 401 from the private registry');
    expect(JSON.stringify(report)).not.toContain('private registry');
  });

  test('is not handed to Yarn 1 if a later Yarn wrote it, as that would run the scripts', async ({ expect }) => {
    const { status, calls, reasons } = await refresh(
      { 'yarn.lock': '__metadata:\n  version: 8\n' },
      'yarn',
      'echo 1.22.22',
    );
    expect([status, calls, reasons]).toEqual([1, ['--version'], ['not-refreshed']]);
  });

  test('keeps its format', async ({ expect }) => {
    const script = `echo "lockfileVersion: '9.0'" > pnpm-lock.yaml`;
    const { status, reasons } = await refresh({ 'pnpm-lock.yaml': "lockfileVersion: '6.0'\n" }, 'pnpm', script);
    expect([status, reasons]).toEqual([1, ['not-refreshed']]);
  });

  test('is not made where the project has none', async ({ expect }) => {
    const { dir, status, calls, reasons } = await refresh({}, 'npm', 'touch package-lock.json');
    expect([status, calls, reasons, readFiles(dir)]).toEqual([0, [], [], READY]);
  });
});
