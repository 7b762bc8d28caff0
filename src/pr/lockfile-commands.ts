// How each package manager brings its lockfile up to date, with no install script.
import { lastLinesOf, runWithin } from '../engine/processes.js';

export const LOCKFILES_BY_MANAGER: Readonly<Record<string, readonly string[]>> = {
  npm: ['npm-shrinkwrap.json', 'package-lock.json'],
  pnpm: ['pnpm-lock.yaml'],
  yarn: ['yarn.lock'],
  bun: ['bun.lock', 'bun.lockb'],
};

export const ALL_LOCKFILES = [...Object.values(LOCKFILES_BY_MANAGER).flat(), 'deno.lock'];

export interface RefreshFailure {
  /** Only this goes into the pull request, because `output` can name a private registry and its login. */
  why: string;
  output: string;
}

const ENV = {
  // Git dependencies are prepared by a second package manager, which gets no flags.
  npm_config_ignore_scripts: 'true',
  YARN_ENABLE_SCRIPTS: 'false',
  YARN_ENABLE_IMMUTABLE_INSTALLS: 'false',
  // With `NODE_ENV=production` the lockfile could lose its development dependencies.
  NODE_ENV: undefined,
};

/** The version of the format, which another release of the same package manager would change. */
export const lockfileVersionOf = (lockfile: string): string | undefined =>
  /^(?:# yarn lockfile v|__metadata:\s+version: |\s*"?lockfileVersion"?: *['"]?)([\d.]+)/m.exec(lockfile)?.[1];

const isYarnClassic = (lockfile: string): boolean => !/^__metadata:/m.test(lockfile);

function argumentsFor(manager: string, lockfile: string): string[] {
  if (manager === 'npm') {
    const format = ['--lockfile-version', lockfileVersionOf(lockfile) ?? '3'];
    return ['--package-lock-only', '--package-lock', '--ignore-scripts', '--no-audit', '--no-fund', ...format];
  }
  if (manager === 'pnpm') return ['--lockfile-only', '--ignore-scripts', '--no-frozen-lockfile'];
  if (manager === 'bun') return ['--lockfile-only', '--ignore-scripts'];
  // Yarn 1 has no way to leave `node_modules` out.
  return isYarnClassic(lockfile)
    ? ['--ignore-scripts', '--ignore-engines', '--non-interactive']
    : ['--mode=update-lockfile'];
}

export async function runRefresh(
  manager: string,
  cwd: string,
  lockfile: string,
  timeoutMs: number,
): Promise<RefreshFailure | undefined> {
  if (manager === 'yarn') {
    // Yarn 1 would pass over the flag of a later Yarn, and run the scripts.
    const { isSuccess, output } = await runWithin(timeoutMs, { program: manager, args: ['--version'], cwd, env: ENV });
    if (isSuccess && /^1\./m.test(output) !== isYarnClassic(lockfile))
      return { why: 'it was written by a different major version of Yarn than the installed one', output };
  }
  const args = ['install', ...argumentsFor(manager, lockfile)];
  const { isSuccess, ending, output } = await runWithin(timeoutMs, { program: manager, args, cwd, env: ENV });
  return isSuccess ? undefined : { why: `\`${manager} install\` ${ending}`, output: lastLinesOf(output) };
}
