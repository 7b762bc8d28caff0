import { detect } from 'package-manager-detector/detect';
import { x } from 'tinyexec';
import { MigrationError, messageOf } from '../engine/errors.js';
import { join } from '../engine/paths.js';
import type { Plan } from '../engine/plan.js';

export interface Install {
  dir: string;
  command: string;
}

/** In CI, pnpm and Yarn refuse to change a lockfile unless they are told to. */
const COMMANDS: Readonly<Record<string, string>> = {
  pnpm: 'pnpm install --no-frozen-lockfile',
  'yarn@berry': 'yarn install --no-immutable',
};

export function installsFor({ cwd, installIn }: Plan): Promise<Install[]> {
  return Promise.all(
    installIn.map(async (dir) => {
      const { name = 'npm', agent = 'npm' } = (await detect({ cwd: join(cwd, dir) })) ?? {};
      return { dir, command: COMMANDS[agent] ?? COMMANDS[name] ?? `${name} install` };
    }),
  );
}

export async function runInstall(cwd: string, { dir, command }: Install): Promise<void> {
  const [program, ...args] = command.split(' ') as [string, ...string[]];
  try {
    // Its output goes to stderr, so that stdout holds the report alone.
    await x(program, args, { throwOnError: true, nodeOptions: { cwd: join(cwd, dir), stdio: ['ignore', 2, 2] } });
  } catch (error) {
    throw new MigrationError(
      `The migration is written, but \`${command}\` failed in ${dir} (${messageOf(error).split('\n')[0]}). Run it again yourself.`,
    );
  }
}
