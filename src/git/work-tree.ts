import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { groupBy } from '../engine/collections.js';
import { MigrationError } from '../engine/errors.js';
import { dirname, join } from '../engine/paths.js';

/** A repository's own config can name a program for git to run on `status`. Planning runs nothing of the project. */
function git(cwd: string, args: readonly string[]): { output: string; problem: string | undefined } {
  const { status, stdout, stderr, error } = spawnSync(
    'git',
    ['-c', 'core.fsmonitor=false', '--no-optional-locks', '--literal-pathspecs', ...args],
    {
      cwd,
      encoding: 'utf8',
      maxBuffer: Infinity,
      env: { ...process.env, LC_ALL: 'C' },
    },
  );
  return { output: stdout, problem: status === 0 ? undefined : (error?.message ?? stderr.trim()) };
}

/** The top of the work tree around a folder. Undefined outside one, and where git is not installed. */
export function workTreeOf(dir: string): string | undefined {
  const { output, problem } = git(dir, ['rev-parse', '--show-toplevel']);
  if (problem === undefined) return output.replace(/\n$/, '');
  if (/not a git repository|ENOENT/.test(problem)) return undefined;
  throw new MigrationError(
    `git cannot read the repository (${problem.split('\n')[0]}). Fix that, or pass --allow-dirty.`,
  );
}

/** A key that all names of one file share: its inode, or its real path where the file system has no inodes. */
function identityOf(file: string): string {
  try {
    const { dev, ino } = fs.statSync(file, { bigint: true });
    return ino === 0n ? fs.realpathSync.native(file) : `${dev}:${ino}`;
  } catch {
    return file;
  }
}

/** macOS and Windows open a file by a name in any letter case, and macOS in either Unicode form. git reports only one. */
function keysIn(root: string): (file: string) => string[] {
  const ignoresCase = git(root, ['config', '--type=bool', 'core.ignoreCase']).output.trim() === 'true';
  return (file) => [identityOf(file), ignoresCase ? file.normalize().toLowerCase() : file];
}

/** The files, of those given, that git could not bring back: changed since the last commit, or never added. */
export function uncommittedAmong(files: readonly string[]): string[] {
  const byTree = groupBy(groupBy(files, dirname), ([dir]) => workTreeOf(dir));
  return [...byTree].flatMap(([root, folders]) => {
    if (root === undefined) return [];
    const { output, problem } = git(root, ['status', '--porcelain', '-z', '--no-renames', '--untracked-files=all']);
    if (problem !== undefined)
      throw new MigrationError(
        `git cannot tell whether there are uncommitted changes (${problem.split('\n')[0]}). Fix that, or pass --allow-dirty.`,
      );
    const keysOf = keysIn(root);
    const entries = output.split('\0').filter(Boolean);
    const changed = new Set(entries.flatMap((entry) => keysOf(join(root, entry.slice('XY '.length)))));
    return folders.flatMap(([, members]) => members).filter((file) => keysOf(file).some((key) => changed.has(key)));
  });
}

/** Every file that git tracks in the work tree around a folder. */
export function trackedFilesAround(dir: string): string[] {
  const root = workTreeOf(dir);
  const names = root === undefined ? [] : git(root, ['ls-files', '-z']).output.split('\0').filter(Boolean);
  return names.map((name) => join(root!, name));
}
