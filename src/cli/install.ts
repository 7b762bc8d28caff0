import { x } from 'tinyexec';
import { MigrationError, messageOf } from '../engine/errors.js';
import { installCommandOf, packageManagerOf } from '../engine/package-manager.js';
import { join } from '../engine/paths.js';
import type { Plan } from '../engine/plan.js';

export interface Install {
  dir: string;
  command: string;
}

export const installsFor = ({ cwd, installIn }: Plan): Promise<Install[]> =>
  Promise.all(
    installIn.map(async (dir) => ({ dir, command: installCommandOf(await packageManagerOf(join(cwd, dir))) })),
  );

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
