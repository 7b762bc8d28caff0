// Projects in real git repositories, and a command line that is cut off from the user's own settings.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fixture } from './fixtures.js';
import { ROOT, createProject, git, readFiles, start, writeFiles } from './projects.js';

export const BRANCH = 'mcp-migrate/2026-07-28';

export const READY = readFiles(path.join(ROOT, 'examples/pantry'));
export const MANUAL = fixture('session-state/handles').input;
export const NO_SERVER = { 'package.json': '{ "name": "site" }\n', 'index.js': 'console.log(1);\n' };

export const ISOLATED = {
  GIT_CONFIG_GLOBAL: os.devNull,
  GIT_CONFIG_NOSYSTEM: '1',
  GITHUB_TOKEN: undefined,
  GITHUB_API_URL: undefined,
  GITLAB_TOKEN: undefined,
  GITLAB_URL: undefined,
  GITLAB_API_URL: undefined,
  GITLAB_HOST: undefined,
  CI_SERVER_URL: undefined,
  CI_JOB_TOKEN: undefined,
  no_proxy: '*',
};

/** Each `pr` and each worker of a `batch` would load the compiler's types anew. */
const withoutTypeCheck = ([name, ...rest]: string[]) =>
  /^(pr|batch)$/.test(name) ? [name, '--no-type-check', ...rest] : [name, ...rest];

export const command = (cwd: string, args: string[], env = {}, program?: string) =>
  start(cwd, withoutTypeCheck(args), { ...ISOLATED, ...env }, program);

export function commit(dir: string, files, message = 'Change') {
  writeFiles(dir, files);
  git(dir, ['add', '-A']);
  git(dir, ['commit', '-q', '--allow-empty', '-m', message]);
  return git(dir, ['rev-parse', 'HEAD']).trim();
}

export function repository(files) {
  const dir = createProject({});
  git(dir, ['init', '-q', '--template=', '-b', 'main']);
  commit(dir, files, 'Start');
  return dir;
}

export function bareRemote(files) {
  const dir = path.join(createProject({}), 'remote.git');
  git(repository(files), ['clone', '-q', '--bare', '--template=', '.', dir]);
  return dir;
}

/** `url` is what it then calls its origin. */
export function cloneOf(bare: string, url = bare) {
  const dir = createProject({});
  git(dir, ['clone', '-q', '--template=', bare, '.']);
  git(dir, ['remote', 'set-url', 'origin', url]);
  return dir;
}

/** As somebody else would, from a clone of their own. */
export function pushTo(bare: string, branch: string, change: (dir: string) => unknown) {
  const dir = cloneOf(bare);
  git(dir, ['switch', '-q', branch]);
  change(dir);
  git(dir, ['push', '-qf', 'origin', branch]);
  return git(dir, ['rev-parse', 'HEAD']).trim();
}

export const subjectsOf = (dir: string, range = `main..${BRANCH}`) =>
  git(dir, ['log', '--reverse', '--format=%s', range]).split('\n').filter(Boolean);

/** Puts shell scripts in front of the PATH. */
export function withPrograms(scripts: Record<string, string>) {
  const dir = createProject({});
  for (const [name, text] of Object.entries(scripts))
    fs.writeFileSync(path.join(dir, name), `#!/bin/sh\n${text}\n`, { mode: 0o755 });
  return { PATH: `${dir}${path.delimiter}${process.env.PATH}` };
}
