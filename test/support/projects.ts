import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { inject } from 'vitest';
import { planMigration } from '../../dist/src/index.js';

export const ROOT = path.resolve(import.meta.dirname, '../..');
export const BIN = path.join(ROOT, 'bin/mcp-migrate.js');

export type Files = Record<string, string>;

export function readFiles(dir: string): Files {
  if (!fs.existsSync(dir)) return {};
  const names = fs
    .readdirSync(dir, { recursive: true, encoding: 'utf8' })
    .filter((name) => !/(^|\/)(\.git|node_modules)(\/|$)/.test(name));
  return Object.fromEntries(
    names
      .sort()
      .filter((name) => fs.lstatSync(path.join(dir, name)).isFile())
      .map((name) => [name, fs.readFileSync(path.join(dir, name), 'utf8')]),
  );
}

export function writeFiles(dir: string, files: Record<string, string | Buffer>) {
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(dir, name)), { recursive: true });
    fs.writeFileSync(path.join(dir, name), text);
  }
}

/** A temporary folder, outside any repository. */
export function createProject(files: Record<string, string | Buffer>) {
  const dir = fs.mkdtempSync(path.join(inject('scratch'), 'project-'));
  writeFiles(dir, files);
  return dir;
}

export const changesIn = ({ files }): Files => Object.fromEntries(files.map(({ path: name, after }) => [name, after]));

const REGION = /(?<=^\/\/ #region Helpers.*\r?\n)[^]*?(?=^\/\/ #endregion)/m;

/** A migrated file with its region of helpers emptied. */
export const withoutHelpers = (text: string) => text.replace(REGION, '');

/** The helpers of a migrated project, from their module or their region. */
export const helpersIn = (files: Files) =>
  Object.entries(files)
    .map(([name, text]) => (name.includes('mcp-compat') ? text : (REGION.exec(text)?.[0] ?? '')))
    .join('');

/** The type check takes longer than all the rest, so a test that is about it asks for it. */
export async function migrate(files: Files, options = {}) {
  const plan = await planMigration({ cwd: createProject(files), typeCheck: false, ...options });
  const changed = changesIn(plan);
  const after = { ...files, ...changed };
  for (const { path: name, isDeleted } of plan.files) if (isDeleted) delete after[name];
  return { plan, changed, after };
}

export function git(cwd: string, args: string[], input?: string) {
  const run = spawnSync(
    'git',
    ['-c', 'user.name=Test', '-c', 'user.email=test@example.invalid', '-c', 'core.autocrlf=false', ...args],
    { cwd, input, encoding: 'utf8' },
  );
  if (run.status !== 0) throw new Error(run.stderr);
  return run.stdout;
}

export function commitAll(dir: string) {
  git(dir, ['init', '-q']);
  git(dir, ['add', '-A']);
  git(dir, ['commit', '-qm', 'Start']);
  return dir;
}

export const run = (cwd: string, args: string[], env = {}, nodeArgs: string[] = []) =>
  spawnSync(process.execPath, [...nodeArgs, BIN, ...args], {
    cwd,
    encoding: 'utf8',
    env: { ...process.env, FORCE_COLOR: '', NO_COLOR: '', ...env },
  });

/** The type check takes most of a small run's time, and has tests of its own. */
export const runQuickly = (cwd: string, args: string[], env = {}, nodeArgs: string[] = []) =>
  run(cwd, [...args, '--no-type-check'], env, nodeArgs);

export async function resultOf(child) {
  const [[status], stdout, stderr] = await Promise.all([once(child, 'close'), text(child.stdout), text(child.stderr)]);
  return { status, stdout, stderr };
}

/** As `run`, for tests that run side by side or serve meanwhile. */
export function start(cwd: string, args: string[], env = {}, program = BIN) {
  const child = spawn(process.execPath, [program, ...args], {
    cwd,
    env: { ...process.env, FORCE_COLOR: undefined, NO_COLOR: '', ...env },
  });
  return Object.assign(resultOf(child), { child });
}
