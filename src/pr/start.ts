// Which commit `pr` starts from, where it pushes, and where the pull request goes.
import { MigrationError } from '../engine/errors.js';
import type { Route } from '../forge/forge.js';
import { assertCanPropose, type Forges, type Location } from '../forge/forges.js';
import { parseAddress } from '../git/address.js';
import type { Git } from '../git/git.js';
import { DETACHED, Remote, baseAmong, type Branch } from '../git/remote.js';
import { assertMayCommitTo } from './branch.js';
import type { Destination } from './propose.js';
import type { PullRequestTarget } from './pull-request.js';

export interface Start {
  base: Branch;
  /** Where the base came from, which the URLs of its submodules may be relative to. */
  baseUrl: string;
  destination: Destination | undefined;
}

export interface StartOptions {
  branch: string;
  base?: string | undefined;
  remote?: string | undefined;
  intoFork?: boolean | undefined;
  dryRun?: boolean | undefined;
}

export async function localStart(git: Git, { branch, base: wanted }: StartOptions): Promise<Start> {
  const name = wanted ?? ((await git.run(['branch', '--show-current'])) || DETACHED);
  const commit =
    (await git.commitAt(`refs/heads/${name}`)) ??
    (await git.commitAt(name)) ??
    (await git.commitAt(`refs/remotes/origin/${name}`));
  if (commit === undefined)
    throw new MigrationError(wanted ? `There is no branch called "${wanted}".` : 'The repository has no commit yet.');
  assertMayCommitTo(branch, { name, commit });
  const baseUrl = (await git.ask(['config', 'remote.origin.url'])) ?? git.dir;
  return { base: { name, commit }, baseUrl, destination: undefined };
}

async function pushRemoteAmong(git: Git, names: readonly string[], wanted: string | undefined): Promise<string> {
  if (wanted !== undefined && !names.includes(wanted))
    throw new MigrationError(`The repository has no remote called "${wanted}". \`git remote\` lists them.`);
  const preferred = [wanted, await git.ask(['config', 'remote.pushDefault']), 'origin'];
  const name = preferred.find((name) => name && names.includes(name)) ?? (names.length === 1 ? names[0] : undefined);
  if (name !== undefined) return name;
  throw new MigrationError(
    names.length === 0
      ? 'The repository has no remote to push to. Add one, or pass --no-push.'
      : 'The repository has several remotes, and none is called origin. Choose one with --remote.',
  );
}

/** A fork's pull request belongs in the repository that it was forked from, if that still takes any. */
async function targetAt(forges: Forges, location: Location, intoFork: boolean): Promise<PullRequestTarget> {
  assertCanPropose(location);
  const forge = await forges.clientOf(location.host);
  const source = await forge.repository(location.fullName);
  const upstream = source.upstream === undefined || intoFork ? undefined : await forge.repository(source.upstream);
  return { forge, route: { source, target: upstream && !upstream.readOnly ? upstream : source } };
}

/** The same host, protocol and SSH alias as the fork has, so that the same login works. */
function upstreamUrlOf({ url, fullName }: Location, { source, target }: Route): string | undefined {
  return source === target ? undefined : `${url.slice(0, url.lastIndexOf(fullName))}${target.fullName}.git`;
}

/** The base is the remote's, so that no commit that was not pushed goes into the pull request. */
export async function remoteStart(git: Git, forges: Forges, options: StartOptions): Promise<Start> {
  const { branch, base: wanted, intoFork = false, dryRun } = options;
  const names = (await git.run(['remote'])).split('\n').filter(Boolean);
  const name = await pushRemoteAmong(git, names, options.remote);
  const fetchUrl = await git.run(['config', `remote.${name}.url`]);
  const pushUrl = (await git.ask(['config', `remote.${name}.pushurl`])) ?? fetchUrl;
  // One remote can fetch from the upstream and push to a fork.
  const pushesElsewhere = ![undefined, parseAddress(fetchUrl)?.path].includes(parseAddress(pushUrl)?.path);
  const url = pushesElsewhere ? pushUrl : fetchUrl;
  // As it is written, and after `insteadOf`.
  const location = await forges.locate([url, await git.run(['ls-remote', '--get-url', '--', url])]);
  const isAsked = location && !(dryRun && location.host.tokenProblem !== undefined);
  const target = isAsked ? await targetAt(forges, location, intoFork) : undefined;

  const remote = new Remote(git, pushesElsewhere ? pushUrl : name, forges.logins);
  const heads = await remote.heads(branch);
  const upstreamUrl = target ? upstreamUrlOf(location!, target.route) : pushesElsewhere ? fetchUrl : undefined;
  const upstream = upstreamUrl === undefined ? remote : new Remote(git, upstreamUrl, forges.logins);
  const bases = upstream === remote ? heads : await upstream.heads(branch);
  const qualifier = names.find((name) => wanted?.startsWith(`${name}/`) && !bases.branches.has(wanted));
  const baseName = qualifier === undefined ? wanted : wanted!.slice(qualifier.length + 1);
  if (target && baseName !== undefined && !bases.branches.has(baseName) && heads.branches.has(baseName))
    throw new MigrationError(
      `\`${baseName}\` is only in the fork, and not in ${target.route.target.fullName}. Pass --into-fork to target it.`,
    );
  const base = baseAmong(bases, baseName);
  assertMayCommitTo(branch, base, heads.default);
  await upstream.fetch(base);
  return { base, baseUrl: upstreamUrl ?? url, destination: { remote, heads, target } };
}
