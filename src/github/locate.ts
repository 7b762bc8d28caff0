// Whether a git remote is a repository of our GitHub.
import { MigrationError } from '../engine/errors.js';
import { parseAddress, realHostOf, type Address } from '../git/address.js';
import { GitHubError, type GitHub } from './api.js';
import { PUBLIC_API_URL, isFullName, isHostname } from './host.js';

/** A repository, and the GitHub that has it. */
export interface Forge {
  github: GitHub;
  fullName: string;
}

/** An enterprise may serve git and the API under different names. Then the API says which addresses are its own. */
async function isClaimedBy(github: GitHub, { hostname, path }: Address): Promise<boolean> {
  if (github.host.apiUrl === PUBLIC_API_URL || github.host.token === undefined) return false;
  const found = await github.repository(path).catch((error: unknown) => {
    if (error instanceof GitHubError && error.status === 404) return undefined;
    throw error;
  });
  return [found?.clone_url, found?.ssh_url].some((url) => url && parseAddress(url)?.hostname === hostname);
}

/** From the first of a remote's URLs that has one. */
async function fullNameAt(github: GitHub, urls: readonly string[]): Promise<string | undefined> {
  const addresses = urls.flatMap((url) => parseAddress(url) ?? []).filter(({ path }) => isFullName(path));
  for (const address of addresses)
    if (isHostname(github.host, address.hostname) || isHostname(github.host, await realHostOf(address)))
      return address.path;
  for (const address of addresses) if (await isClaimedBy(github, address)) return address.path;
  return undefined;
}

/** Undefined where the remote is not on GitHub. */
export async function forgeAt(github: GitHub, urls: readonly string[], knownName?: string): Promise<Forge | undefined> {
  const fullName = knownName ?? (await fullNameAt(github, urls));
  if (fullName === undefined) return undefined;
  if (github.host.token === undefined)
    throw new MigrationError(
      `A pull request in ${fullName} needs GITHUB_TOKEN, with write access to contents and pull requests.`,
    );
  return { github, fullName };
}
