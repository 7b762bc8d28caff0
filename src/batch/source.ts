// Where an entry of the list is cloned from, and its pull request goes.
import fs from 'node:fs';
import path from 'node:path';
import { MigrationError } from '../engine/errors.js';
import { parseAddress, withoutLogins } from '../git/address.js';
import type { Git } from '../git/git.js';
import type { GitHub } from '../github/api.js';
import { forgeAt, type Forge } from '../github/locate.js';
import { isRepository, type Entry } from './list.js';

export interface Source {
  url: string;
  forge: Forge | undefined;
}

/** A clone's pull request belongs where it was cloned from. */
async function originOf(git: Git, dir: string): Promise<string> {
  const url = fs.existsSync(path.join(dir, '.git')) && (await git.in(dir).ask(['config', 'remote.origin.url']));
  if (!url) return dir;
  return parseAddress(url) || url.includes('://') ? withoutLogins(url) : path.resolve(dir, url);
}

export async function sourceOf(entry: Entry, git: Git, github: GitHub, isProposing: boolean): Promise<Source> {
  const { source, isLocal, fullName } = entry;
  if (isLocal && !isRepository(source))
    throw new MigrationError(
      fs.existsSync(source)
        ? 'This is not the top folder of a git repository.'
        : 'There is no such folder, and it is no `owner/name` or git URL.',
    );
  if (!isProposing) return { url: source, forge: undefined };
  const url = isLocal ? await originOf(git, source) : source;
  return { url, forge: await forgeAt(github, [url], fullName) };
}
