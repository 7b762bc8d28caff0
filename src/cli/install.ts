import { x } from 'tinyexec';
import { MigrationError, messageOf } from '../engine/errors.js';
import type { Install } from '../engine/package-manager.js';
import { join } from '../engine/paths.js';

export async function runInstall(cwd: string, { dir, command }: Install): Promise<void> {
  const [program, ...args] = command.split(' ') as [string, ...string[]];
  try {
    // Its output goes to stderr, so that stdout holds the report alone.
    await x(program, args, {
      throwOnError: true,
      nodePath: false,
      nodeOptions: { cwd: join(cwd, dir), stdio: ['ignore', 2, 2] },
    });
  } catch (error) {
    throw new MigrationError(
      `The migration is written, but \`${command}\` failed in ${dir} (${messageOf(error).split('\n')[0]}). Run it again yourself.`,
    );
  }
}
