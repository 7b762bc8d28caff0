// Where a batch clones. It is outside --out, where a project could be taken for a member of the user's workspace.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { onExit } from 'signal-exit';
import { MigrationError } from '../engine/errors.js';
import { toPosix } from '../engine/paths.js';

/** A temporary folder that cannot be removed is no reason to fail. */
export const removeQuietly = (dir: string): Promise<void> =>
  fs.promises.rm(dir, { recursive: true, force: true, maxRetries: 3 }).catch(() => {});

function isRunning(pid: number): boolean {
  try {
    return pid !== process.pid && process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** The folder's name tells the next run for the same `out` whether this one is still at work, or was killed. */
export async function inScratchFor<Result>(out: string, work: (dir: string) => Promise<Result>): Promise<Result> {
  const tmp = fs.realpathSync(os.tmpdir());
  const prefix = `mcp-migrate-${createHash('sha256').update(path.resolve(out)).digest('hex').slice(0, 12)}-`;
  const dir = fs.mkdtempSync(path.join(tmp, `${prefix}${process.pid}-`));
  const release = onExit(() => fs.rmSync(dir, { recursive: true, force: true, maxRetries: 3 }), { alwaysLast: true });
  try {
    for (const name of fs.readdirSync(tmp).filter((name) => name.startsWith(prefix) && name !== path.basename(dir))) {
      const pid = parseInt(name.slice(prefix.length));
      if (isRunning(pid))
        throw new MigrationError(
          `Process ${pid} is already running a batch into ${out}. Wait for it to end. If that process is no batch, delete ${path.join(tmp, name)}.`,
        );
      await removeQuietly(path.join(tmp, name));
    }
    return await work(toPosix(dir));
  } finally {
    await removeQuietly(dir);
    release();
  }
}
