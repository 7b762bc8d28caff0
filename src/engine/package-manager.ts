import { detect } from 'package-manager-detector/detect';
import { join } from './paths.js';
import type { Plan } from './plan.js';

export interface PackageManager {
  name: string;
  agent: string;
}

/** In CI, pnpm and Yarn refuse to change a lockfile unless they are told to. */
const INSTALL_COMMANDS: Readonly<Record<string, string>> = {
  pnpm: 'pnpm install --no-frozen-lockfile',
  'yarn@berry': 'yarn install --no-immutable',
};

export const packageManagerOf = async (dir: string): Promise<PackageManager> =>
  (await detect({ cwd: dir })) ?? { name: 'npm', agent: 'npm' };

export const installCommandOf = ({ name, agent }: PackageManager): string =>
  INSTALL_COMMANDS[agent] ?? INSTALL_COMMANDS[name] ?? `${name} install`;

export interface Install {
  dir: string;
  command: string;
}

export const installsFor = ({ cwd, installIn }: Plan): Promise<Install[]> =>
  Promise.all(
    installIn.map(async (dir) => ({ dir, command: installCommandOf(await packageManagerOf(join(cwd, dir))) })),
  );
