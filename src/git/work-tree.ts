import { spawnSync } from 'node:child_process';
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
    `git cannot read the repository (${problem.split('\n')[0]}). Mend that, or pass --allow-dirty.`,
  );
}

/** The files, of those given, that git could not bring back: changed since the last commit, or never added. */
export function uncommittedAmong(files: readonly string[]): string[] {
  const byTree = groupBy(groupBy(files, dirname), ([dir]) => workTreeOf(dir));
  return [...byTree].flatMap(([root, folders]) => {
    if (root === undefined) return [];
    const { output, problem } = git(root, ['status', '--porcelain', '-z', '--no-renames', '--untracked-files=all']);
    if (problem !== undefined)
      throw new MigrationError(
        `git cannot tell whether there are uncommitted changes (${problem.split('\n')[0]}). Mend that, or pass --allow-dirty.`,
      );
    const changed = new Set(output.split('\0').map((entry) => join(root, entry.slice('XY '.length))));
    return folders.flatMap(([, members]) => members).filter((file) => changed.has(file));
  });
}

/** Every file that git tracks in the work tree around a folder. */
export function trackedFilesAround(dir: string): string[] {
  const root = workTreeOf(dir);
  const names = root === undefined ? [] : git(root, ['ls-files', '-z']).output.split('\0').filter(Boolean);
  return names.map((name) => join(root!, name));
}
