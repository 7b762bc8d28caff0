// Where an entry of the list is cloned from, and its pull request goes.
import fs from 'node:fs';
import path from 'node:path';
import { MigrationError } from '../engine/errors.js';
import { assertCanPropose, type Forges, type Location } from '../forge/forges.js';
import { parseAddress, withoutLogins } from '../git/address.js';
import type { Git } from '../git/git.js';
import { isRepository, type Entry } from './list.js';

export interface Source {
  url: string;
  /** Undefined in a dry run, and where the repository is on neither GitHub nor GitLab. */
  location: Location | undefined;
}

/** A clone's pull request belongs where it was cloned from. */
async function originOf(git: Git, dir: string): Promise<string> {
  const url = fs.existsSync(path.join(dir, '.git')) && (await git.in(dir).ask(['config', 'remote.origin.url']));
  if (!url) return dir;
  return parseAddress(url) || url.includes('://') ? withoutLogins(url) : path.resolve(dir, url);
}

export async function sourceOf(entry: Entry, git: Git, forges: Forges, isProposing: boolean): Promise<Source> {
  const { source, isLocal, location } = entry;
  if (isLocal && !isRepository(source))
    throw new MigrationError(
      fs.existsSync(source)
        ? 'This is not the top folder of a git repository.'
        : 'There is no such folder, and this is not a git URL, `owner/name` on GitHub or `host/group/name` on GitLab.',
    );
  if (!isProposing) return { url: source, location: undefined };
  const url = isLocal ? await originOf(git, source) : source;
  const found = location ?? (await forges.locate([url]));
  if (found) assertCanPropose(found);
  return { url, location: found };
}
