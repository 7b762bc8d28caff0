// The repositories of a batch, and which of them a shard takes.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { getOrCreate } from '../engine/collections.js';
import { MigrationError } from '../engine/errors.js';
import { parseAddress } from '../git/address.js';
import { concealToken } from '../git/token.js';
import type { GitHub } from '../github/api.js';
import { isFullName, isHostname, type Host } from '../github/host.js';

export interface Entry {
  /** As the list spells it. */
  repo: string;
  /** A URL, or an absolute path. */
  source: string;
  isLocal: boolean;
  /** `owner/name`, where GitHub itself has named it. */
  fullName?: string;
}

export interface Shard {
  /** From 1. */
  index: number;
  count: number;
}

export interface Listing {
  entries: Entry[];
  /** For the user: what was left out. */
  notes: string[];
}

const MAX_REPOSITORIES = 50_000;
const MAX_LINE_LENGTH = 2000;

export const isRepository = (dir: string): boolean =>
  ['.git', 'HEAD'].some((sign) => fs.existsSync(path.join(dir, sign)));

function entryOf(repo: string, host: Host): Entry {
  const remote = (source: string): Entry => ({ repo, source, isLocal: false });
  if (parseAddress(repo))
    return remote(repo.replace(/^(?:git\+)?([a-z]+:\/\/)/i, (_, scheme: string) => scheme.toLowerCase()));
  const isFileUrl = /^file:\/\/\/(?!.*%2f)/i.test(repo);
  const dir = path.resolve(isFileUrl ? fileURLToPath(repo) : repo.replace(/^~(?=\/|$)/, os.homedir()));
  if (!isRepository(dir)) {
    const [hostname = '', ...rest] = repo.split('/');
    const name = (isHostname(host, hostname.toLowerCase()) ? rest.join('/') : repo).replace(/(\.git)?\/?$/, '');
    if (isFullName(name) && !fs.existsSync(dir)) return remote(`${host.origin}/${name}.git`);
  }
  return { repo, source: dir, isLocal: true };
}

/** The same for each spelling of one repository. */
function identityOf({ source, isLocal }: Entry, host: Host): string {
  if (isLocal) return fs.existsSync(source) ? fs.realpathSync(source) : source;
  const address = parseAddress(source)!;
  const isOnGitHub = isHostname(host, address.hostname) && isFullName(address.path);
  return isOnGitHub ? address.path.toLowerCase() : source.replace(/(\.git)?\/?$/, '');
}

function assertSafe(line: string, number: number, { token }: Host): void {
  const fault =
    line.length > MAX_LINE_LENGTH || /\p{Cc}/u.test(line)
      ? 'is not one repository: it is too long, or has a tab or a control character within it'
      : /:\/\/(?:[^/]*:|gh[pousr]_|github_pat_)[^/]*@/.test(line) || concealToken(line, token) !== line
        ? 'has a password or a token, which would end up in reports. Use GITHUB_TOKEN or a credential helper'
        : undefined;
  if (fault) throw new MigrationError(`Line ${number} of the list ${fault}.`);
}

export function parseList(text: string, host: Host): Listing {
  const lines = text
    .split(/\r\n|[\r\n]/)
    .map((line, index) => ({
      number: index + 1,
      repo: line
        .split(/(?:^|\s)#/)[0]!
        .trim()
        .replace(/^"(.*)"$/, '$1'),
    }))
    .filter(({ repo }) => repo !== '');
  if (lines.length > MAX_REPOSITORIES)
    throw new MigrationError(`The list has more than ${MAX_REPOSITORIES} repositories. Split it.`);
  const first = new Map<string, Entry>();
  const notes: string[] = [];
  for (const { number, repo } of lines) {
    assertSafe(repo, number, host);
    const entry = entryOf(repo, host);
    const kept = getOrCreate(first, identityOf(entry, host), () => entry);
    if (kept !== entry) notes.push(`Line ${number} names ${kept.repo} again, and is left out.`);
  }
  if (first.size === 0) throw new MigrationError('The list names no repository.');
  return { entries: [...first.values()], notes };
}

export async function listOrganisation(org: string, github: GitHub): Promise<Listing> {
  const listed = await github.repositoriesOf(org);
  // One that is made meanwhile pushes another onto a second page.
  const all = [...new Map(listed.map((found) => [found.full_name, found])).values()];
  const entries = all
    .filter(({ archived }) => !archived)
    .map(({ full_name: fullName, clone_url: url }) => ({
      repo: fullName,
      fullName,
      source: url ?? `${github.host.origin}/${fullName}.git`,
      isLocal: false,
    }));
  if (entries.length === 0)
    throw new MigrationError(`${org} has no repository that GITHUB_TOKEN can see, but archived ones.`);
  const archived = all.length - entries.length;
  return { entries, notes: archived > 0 ? [`Archived repositories are left out: ${archived}.`] : [] };
}

/** By its name alone, so that it stays in its shard when the list changes. */
export const shardOf = (repo: string, count: number): number =>
  (createHash('sha256').update(repo.toLowerCase()).digest().readUInt32BE() % count) + 1;
