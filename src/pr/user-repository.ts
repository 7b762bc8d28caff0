// The repository that `pr` is run in: where it is, what to start from, and where to push.
import fs from 'node:fs';
import path from 'node:path';
import { MigrationError } from '../engine/errors.js';
import { isWithin, join, relative, toPosix } from '../engine/paths.js';
import type { Git } from '../git/git.js';
import { DETACHED, Remote, baseAmong, type Branch } from '../git/remote.js';
import { workTreeOf } from '../git/work-tree.js';
import type { GitHub } from '../github/api.js';
import { forgeAt } from '../github/locate.js';
import { BRANCH } from '../report/proposal.js';
import type { Destination } from './propose.js';

export interface Place {
  top: string;
  /** From `top`. */
  cwd: string;
  /** From `cwd`, so that they mean the same in another checkout. */
  paths: string[];
}

export interface Start {
  base: Branch;
  destination: Destination | undefined;
}

export function placeOf(given: readonly string[]): Place {
  // What is missing here may be on the base.
  const real = (name: string): string =>
    fs.existsSync(name) ? toPosix(fs.realpathSync(name)) : join(real(path.dirname(name)), path.basename(name));
  const targets = (given.length > 0 ? given : ['.']).map((name) => real(path.resolve(name)));
  let dir = targets[0]!;
  while (!fs.statSync(dir, { throwIfNoEntry: false })?.isDirectory()) dir = path.dirname(dir);
  const top = workTreeOf(dir);
  if (top === undefined) throw new MigrationError(`${dir} is in no git repository, and a pull request needs one.`);
  const stray = targets.find((target) => !isWithin(target, top));
  if (stray !== undefined) throw new MigrationError(`${stray} is outside the repository ${top}. Run once for each.`);
  const cwd = isWithin(real(process.cwd()), top) ? real(process.cwd()) : top;
  return { top, cwd: relative(top, cwd), paths: targets.map((target) => relative(cwd, target) || '.') };
}

function checked(base: Branch): Branch {
  if (base.name === BRANCH) throw new MigrationError(`\`${BRANCH}\` cannot be its own base. Name another with --base.`);
  return base;
}

export async function localStart(git: Git, wanted: string | undefined): Promise<Start> {
  const name = wanted ?? ((await git.run(['branch', '--show-current'])) || DETACHED);
  const commit =
    (await git.commitAt(`refs/heads/${name}`)) ??
    (await git.commitAt(name)) ??
    (await git.commitAt(`refs/remotes/origin/${name}`));
  if (commit === undefined)
    throw new MigrationError(wanted ? `There is no branch called "${wanted}".` : 'The repository has no commit yet.');
  return { base: checked({ name, commit }), destination: undefined };
}

async function remoteNameOf(git: Git): Promise<string> {
  const names = (await git.run(['remote'])).split('\n').filter(Boolean);
  if (names.includes('origin')) return 'origin';
  if (names.length === 1) return names[0]!;
  const lack = names.length === 0 ? 'no remote' : 'several remotes, and none is called origin';
  throw new MigrationError(`The repository has ${lack}. Add origin, or pass --no-push.`);
}

/** The base is the remote's, so that no commit that was not pushed goes into the pull request. */
export async function remoteStart(
  git: Git,
  github: GitHub,
  { base: wanted, dryRun }: { base?: string; dryRun?: boolean },
): Promise<Start> {
  const name = await remoteNameOf(git);
  // As it is written, and after `insteadOf`.
  const urls = [await git.run(['config', `remote.${name}.url`]), await git.run(['remote', 'get-url', '--', name])];
  const forge = dryRun ? undefined : await forgeAt(github, urls);
  const remote = new Remote(git, name, github.host);
  const heads = await remote.heads();
  const isQualified = wanted?.startsWith(`${name}/`) && !heads.branches.has(wanted);
  const base = checked(baseAmong(heads, isQualified ? wanted!.slice(name.length + 1) : wanted));
  await remote.fetch(base);
  return { base, destination: { remote, tip: heads.branches.get(BRANCH), forge } };
}
