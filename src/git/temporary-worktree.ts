// A second checkout of the user's repository, so that theirs is not touched.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { onExit } from 'signal-exit';
import { toPosix } from '../engine/paths.js';
import { gitCommand, type Git } from './git.js';

/** The worktree is detached, so one that a killed run leaves behind locks no branch. `scratch` is removed with it. */
export async function inTemporaryWorktree<Result>(
  repository: Git,
  commit: string,
  work: (worktree: Git, scratch: string) => Promise<Result>,
): Promise<Result> {
  const home = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'mcp-migrate-')));
  const dir = toPosix(path.join(home, path.basename(repository.dir) || 'project'));
  const remove = (): void => {
    const { program, args, cwd, env } = gitCommand(repository.dir, ['worktree', 'remove', '--force', '--force', dir]);
    spawnSync(program, args, { cwd, env: { ...process.env, ...env } });
    fs.rmSync(home, { recursive: true, force: true, maxRetries: 3 });
  };
  const release = onExit(remove, { alwaysLast: true });
  try {
    await repository.run(['worktree', 'add', '--quiet', '--detach', dir, commit]);
    return await work(repository.in(dir), toPosix(home));
  } finally {
    release();
    remove();
  }
}
