// Finds the host that a git remote is on, and loads that host's client when it is first needed.
import { getOrCreate } from '../engine/collections.js';
import { MigrationError } from '../engine/errors.js';
import { parseAddress, realHostOf, type Address } from '../git/address.js';
import { ForgeError } from './errors.js';
import type { Forge } from './forge.js';
import { fullNameIn, fullNameOn, type Host, type Hosts } from './hosts.js';

export interface Location {
  host: Host;
  fullName: string;
  /** The URL that it was recognised by. */
  url: string;
}

/** Fails before any work is done, if the token could not open a pull request there. */
export function assertCanPropose({ host, fullName }: Omit<Location, 'url'>): void {
  if (host.tokenProblem !== undefined)
    throw new MigrationError(`A ${host.noun} in ${fullName} needs ${host.tokenVariable}. ${host.tokenProblem}`);
}

export class Forges {
  /** A host with a token comes first, in case GitHub and GitLab have the same host name. */
  readonly logins: readonly Host[];
  private readonly clients = new Map<Host, Promise<Forge>>();

  constructor(
    readonly hosts: Hosts,
    private readonly onWait: (notice: string) => void,
  ) {
    const { github, gitlab } = hosts;
    this.logins = github.token === undefined ? [gitlab, github] : [github, gitlab];
  }

  clientOf(host: Host): Promise<Forge> {
    return getOrCreate(this.clients, host, async () => {
      const Client =
        host.name === 'GitHub' ? (await import('./github.js')).GitHub : (await import('./gitlab.js')).GitLab;
      return new Client(host, this.onWait);
    });
  }

  /** Finds the repository by the first of a remote's URLs that is on one of the hosts. */
  async locate(urls: readonly string[]): Promise<Location | undefined> {
    const hosts = this.logins.filter(({ isSetUp }) => isSetUp);
    const byName = async (host: Host, address: Address): Promise<string | undefined> =>
      fullNameOn(host, address) ?? fullNameOn(host, { ...address, hostname: await realHostOf(address) });
    for (const find of [byName, this.claimedBy.bind(this)])
      for (const url of urls) {
        const address = parseAddress(url);
        for (const host of hosts) {
          const fullName = address && (await find(host, address));
          if (fullName !== undefined) return { host, fullName, url };
        }
      }
    return undefined;
  }

  /** A company may serve git and the API under different names. Then the API says which addresses are its own. */
  private async claimedBy(host: Host, address: Address): Promise<string | undefined> {
    const fullName = fullNameIn(host, address);
    if (host.isPublic || host.token === undefined || fullName === undefined) return undefined;
    const found = await (await this.clientOf(host)).repository(fullName).catch((error: unknown) => {
      if (error instanceof ForgeError && error.status === 404) return undefined;
      throw error;
    });
    const own = [found?.cloneUrl, found?.sshUrl].flatMap((url) => (url && parseAddress(url)) || []);
    const isOwn = ({ hostname, port }: Address): boolean =>
      hostname === address.hostname && (address.scheme === 'ssh' || port === address.port);
    return own.some(isOwn) ? fullName : undefined;
  }
}
