// The repositories of a batch, and which of them a shard takes.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { getOrCreate, groupBy } from '../engine/collections.js';
import { MigrationError } from '../engine/errors.js';
import type { Forge, Repository } from '../forge/forge.js';
import type { Location } from '../forge/forges.js';
import { fullNameOn, isFullNameOn, type Host, type Hosts } from '../forge/hosts.js';
import { parseAddress, withoutLogins } from '../git/address.js';
import { concealTokens } from '../git/token.js';

export interface Entry {
  /** As the list spells it. */
  repo: string;
  /** A URL, or an absolute path. */
  source: string;
  isLocal: boolean;
  /** Set if the entry comes from the host's own listing, with --org or --group. */
  location?: Location;
}

export interface Shard {
  /** Counts from 1. */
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
const SHOWN_NAMES = 10;

export const isRepository = (dir: string): boolean =>
  ['.git', 'HEAD'].some((sign) => fs.existsSync(path.join(dir, sign)));

/** For a URL that lacks its scheme, such as `gitlab.example.com/group/name`. */
function completedUrlOf(repo: string, { github, gitlab }: Hosts): string | undefined {
  for (const host of [github, gitlab]) {
    const address = parseAddress(`${new URL(host.baseUrl).protocol}//${repo}`);
    const fullName = address && !repo.includes('@') ? fullNameOn(host, address) : undefined;
    if (fullName !== undefined) return `${host.baseUrl}/${fullName}.git`;
  }
  return undefined;
}

function pathOf(fileUrl: string): string {
  try {
    return fileURLToPath(fileUrl);
  } catch {
    throw new MigrationError(`${fileUrl} in the list is not a valid URL. Write a % in it as %25, or give the path.`);
  }
}

function entryOf(repo: string, hosts: Hosts): Entry {
  const remote = (source: string): Entry => ({ repo, source, isLocal: false });
  const isFileUrl = /^file:\/\/\/(?!.*%2f)/i.test(repo);
  const dir = path.resolve(isFileUrl ? pathOf(repo) : repo.replace(/^~(?=\/|$)/, os.homedir()));
  // First, because git would take `host:8443/group/name` for an SSH address.
  const completed = /^\w/.test(repo) && !fs.existsSync(dir) ? completedUrlOf(repo, hosts) : undefined;
  if (completed !== undefined) return remote(completed);
  if (parseAddress(repo))
    return remote(repo.replace(/^(?:git\+)?([a-z]+:\/\/)/i, (_, scheme: string) => scheme.toLowerCase()));
  const name = repo.replace(/(\.git)?\/?$/, '');
  if (isFullNameOn(hosts.github, name) && !fs.existsSync(dir)) return remote(`${hosts.github.baseUrl}/${name}.git`);
  return { repo, source: dir, isLocal: true };
}

/** A key that all spellings of one repository share. */
function identityOf({ source, isLocal }: Entry, { github, gitlab }: Hosts): string {
  if (isLocal) return fs.existsSync(source) ? fs.realpathSync.native(source) : source;
  for (const host of [github, gitlab]) {
    const fullName = fullNameOn(host, parseAddress(source)!);
    if (fullName !== undefined) return `${host.name} ${fullName.toLowerCase()}`;
  }
  return source.replace(/(\.git)?\/?$/, '');
}

/** For the address of a web page of a repository, such as a branch or a file, the part that names the repository. */
function repositoryOfPage(line: string): string | undefined {
  const isWebAddress = /^https?:\/\//i.test(line) || (/^\w[^/]*\//.test(line) && !fs.existsSync(line));
  return isWebAddress
    ? /^((?:\w+:\/\/)?[^/]+(?:\/[^/]+)+?)\/(?:-|tree|blob)\/.+(?<!\.git)$/.exec(line)?.[1]
    : undefined;
}

function faultOf(line: string, { github, gitlab }: Hosts): string | undefined {
  if (line.length > MAX_LINE_LENGTH)
    return `is longer than ${MAX_LINE_LENGTH} characters. Put one repository on each line`;
  if (line.includes('\t')) return 'has a tab. Put one repository on each line, with no other columns';
  if (/\p{Cc}/u.test(line)) return 'has a control character. Delete it';
  if (
    /:\/\/(?:[^/]*:|gh[pousr]_|github_pat_|gl(?:pat|cbt|dt|oas)-)[^/]*@/.test(line) ||
    concealTokens(line, [github.token, gitlab.token]) !== line
  )
    return 'has a password or a token, which would end up in reports. Use GITHUB_TOKEN, GITLAB_TOKEN or a credential helper';
  const repository = repositoryOfPage(line);
  return (
    repository && `names a page of a repository. Write ${withoutLogins(repository)}, and choose a branch with --base`
  );
}

export function parseList(text: string, hosts: Hosts): Listing {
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
    const fault = faultOf(repo, hosts);
    if (fault) throw new MigrationError(`Line ${number} of the list ${fault}.`);
    const entry = entryOf(repo, hosts);
    const kept = getOrCreate(first, identityOf(entry, hosts), () => entry);
    if (kept !== entry) notes.push(`Line ${number} names ${kept.repo} again, so it is skipped.`);
  }
  if (first.size === 0) throw new MigrationError('The list names no repository.');
  return { entries: [...first.values()], notes };
}

/** As a list would spell it. */
const spellingOf = ({ name, baseUrl }: Host, fullName: string): string =>
  name === 'GitHub' ? fullName : `${baseUrl.replace(/^\w+:\/\//, '')}/${fullName}`;

const LEFT_OUT = {
  archived: 'Archived repositories are left out',
  disabled: 'Repositories that are disabled or about to be deleted are left out',
  mirror: 'Mirrors are left out',
  fork: 'Forks are left out unless you pass --forks',
};

/** The repositories of a GitHub organization, or of a GitLab group and its subgroups. */
export async function listOwner(owner: string, forge: Forge, includesForks: boolean): Promise<Listing> {
  const { host } = forge;
  // A repository that is created during the listing shifts the pages, so another can appear twice.
  const all = new Map((await forge.repositoriesOf(owner)).map((found) => [found.fullName, found]));
  const byReason = groupBy(
    all.values(),
    ({ readOnly, isFork }: Repository): keyof typeof LEFT_OUT | undefined =>
      readOnly ?? (isFork && !includesForks ? 'fork' : undefined),
  );
  const entries = (byReason.get(undefined) ?? []).map(({ fullName, cloneUrl: url }) => ({
    repo: spellingOf(host, fullName),
    source: url,
    isLocal: false,
    location: { host, fullName, url },
  }));
  const notes = [...byReason].flatMap(([reason, alike]) => {
    const names = alike.slice(0, SHOWN_NAMES).map(({ fullName }) => fullName);
    const more = alike.length > SHOWN_NAMES ? ' and more' : '';
    return reason ? `${LEFT_OUT[reason]}: ${alike.length} (${names.join(', ')}${more}).` : [];
  });
  if (host.token === undefined) notes.push(`Without ${host.tokenVariable}, only public repositories are listed.`);
  if (entries.length === 0) throw new MigrationError([`${owner} has no repository to migrate.`, ...notes].join(' '));
  return { entries, notes };
}

/** Depends on the name alone, so that a repository stays in its shard when the list changes. */
export const shardOf = (repo: string, count: number): number =>
  (createHash('sha256').update(repo.toLowerCase()).digest().readUInt32BE() % count) + 1;
