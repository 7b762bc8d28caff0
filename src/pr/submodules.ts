// Our checkouts have no submodules. A package manager that misses one drops its packages from the lockfile.
import fs from 'node:fs';
import picomatch from 'picomatch';
import { ProgramError } from '../engine/errors.js';
import { basename, dirname, isWithin, join, relative } from '../engine/paths.js';
import { memberPatterns } from '../engine/roots.js';
import { fullNameOn, type Host } from '../forge/hosts.js';
import { parseAddress, withoutLogins } from '../git/address.js';
import type { Git } from '../git/git.js';
import { Remote } from '../git/remote.js';
import type { Submodule } from '../report/proposal.js';
import { ALL_LOCKFILES } from './lockfile-commands.js';

export interface Superproject {
  git: Git;
  /** What the URLs of its submodules may be relative to. */
  url: string;
  /** The user's own checkout, which may have them already. */
  localDir?: string | undefined;
}

interface Tree {
  /** Absolute paths, as they would be in the checkout. */
  lockfileDirs: string[];
  localDependencies: string[];
  submodules: { path: string; commit: string }[];
}

/** A dependency, an override or a patch that is given by its path. */
const LOCAL_PATH = /\b(?:file|link|portal):([^"'\n#]+)|: *["']?(?:workspace:)?(\.\.?\/[^"'\n]+)/g;

const isRegularMode = (mode: string): boolean => mode.startsWith('100');

/** `dir` is where the repository of `git` belongs in the checkout. */
async function readTree(git: Git, dir: string): Promise<Tree> {
  const listing = await git.run(['ls-files', '--stage', '-z']);
  const entries = Array.from(listing.matchAll(/(\d+) (\w+) \d\t([^\0]+)/g), ([, mode, commit, path]) => ({
    mode: mode!,
    commit: commit!,
    path: path!,
  }));
  const named = (names: readonly string[]): string[] =>
    entries.filter(({ mode, path }) => isRegularMode(mode) && names.includes(basename(path))).map(({ path }) => path);
  const submodules = entries.filter(({ mode }) => mode === '160000');
  const manifests = submodules.length > 0 ? named(['package.json', 'pnpm-workspace.yaml']) : [];
  return {
    lockfileDirs: named(ALL_LOCKFILES).map((path) => join(dir, dirname(path))),
    localDependencies: manifests.flatMap((path) =>
      Array.from(fs.readFileSync(join(git.dir, path), 'utf8').matchAll(LOCAL_PATH), ([, prefixed, bare]) =>
        join(dir, dirname(path), (prefixed ?? bare!).trim()),
      ),
    ),
    submodules,
  };
}

/** Whether the folder may be a member of the workspace at `root`, or may contain one. */
function mayHoldMember(root: string, dir: string): boolean {
  const [patterns, path] = [memberPatterns(root), relative(root, dir)];
  const leadsTo = (pattern: string): boolean =>
    pattern
      .split('/')
      .some((_, index, parts) => picomatch.isMatch(path, parts.slice(0, index + 1).join('/') || '.', { dot: true }));
  return isWithin(dir, root) && patterns.some((pattern) => !pattern.startsWith('!') && leadsTo(pattern));
}

/** As git does it: each `../` takes one part off the URL of the superproject. */
function resolveUrl(url: string, superUrl: string): string {
  if (!/^\.\.?\//.test(url)) return url;
  const [, start = '', path = ''] = /^([\w+]+:\/\/[^/]*|[^/:]{2,}:)?(.*)$/s.exec(withoutLogins(superUrl))!;
  return start + join(path, url);
}

async function urlOf({ git, url: superUrl }: Superproject, path: string): Promise<string | undefined> {
  const config = (await git.ask(['config', '--blob=HEAD:.gitmodules', '--null', '--list'])) ?? '';
  const values = new Map(config.split('\0').map((entry) => entry.split('\n') as [string, string]));
  const key = [...values].find(([name, value]) => name.endsWith('.path') && value === path)?.[0];
  const written = key && values.get(key.replace(/path$/, 'url'));
  const url = written && resolveUrl(written, superUrl);
  // A repository from another machine may not name a folder of this one, nor a helper program of git.
  return url && (parseAddress(url) || (!parseAddress(superUrl) && /^(\/|file:)/.test(url))) ? url : undefined;
}

/** CI has a token and no SSH key, so a URL on one of our hosts is first tried over HTTP. */
function withTokenUrls(url: string | undefined, hosts: readonly Host[]): string[] {
  const address = url === undefined ? undefined : parseAddress(url);
  const overHttp = hosts.flatMap((host) => {
    const fullName = address?.scheme === 'ssh' && host.token !== undefined ? fullNameOn(host, address) : undefined;
    return fullName === undefined ? [] : `${host.baseUrl}/${fullName}.git`;
  });
  return url === undefined ? [] : [...overHttp, url];
}

async function checkOut(copy: Git, commit: string, urls: readonly string[], hosts: readonly Host[]): Promise<boolean> {
  await copy.run(['init', '--quiet', '--template=']);
  for (const url of urls) {
    try {
      await new Remote(copy, url, hosts).fetchCommit(commit);
      await copy.run(['checkout', '--quiet', '--detach', commit]);
      return true;
    } catch (error) {
      if (!(error instanceof ProgramError)) throw error;
    }
  }
  return false;
}

/** Fetches into `scratch` each submodule that a lockfile depends on, at the commit that the checkout records. */
export async function fetchSubmodules(
  checkout: Superproject,
  hosts: readonly Host[],
  scratch: string,
): Promise<Submodule[]> {
  const [found, roots, dependencies]: [Submodule[], string[], string[]] = [[], [], []];
  async function visit(parent: Superproject, parentDir: string): Promise<void> {
    const tree = await readTree(parent.git, parentDir);
    if (parent === checkout) roots.push(...tree.lockfileDirs);
    dependencies.push(...tree.localDependencies);
    for (const { path, commit } of tree.submodules) {
      const dir = join(parentDir, path);
      const isDependency = dependencies.some((dependency) => isWithin(dependency, dir));
      const neededBy = roots.filter((root) => isDependency || mayHoldMember(root, dir));
      if (neededBy.length === 0) continue;
      const [url, localDir] = [await urlOf(parent, path), parent.localDir && join(parent.localDir, path)];
      const local = localDir && fs.existsSync(join(localDir, '.git')) ? [localDir] : [];
      const git = parent.git.in(fs.mkdtempSync(join(scratch, 'submodule-')));
      const isFetched = await checkOut(git, commit, [...local, ...withTokenUrls(url, hosts)], hosts);
      found.push({ dir, neededBy, copy: isFetched ? git.dir : undefined });
      if (isFetched) await visit({ git, url: url ?? parent.url, localDir }, dir);
    }
  }
  await visit(checkout, checkout.git.dir);
  return found;
}

/** Their files are in the checkout only while `work` runs, so that none is migrated or committed. */
export async function withSubmodules<Result>(
  submodules: readonly Submodule[],
  work: () => Promise<Result>,
): Promise<Result> {
  try {
    for (const { dir, copy } of submodules)
      if (copy !== undefined)
        fs.cpSync(copy, dir, { recursive: true, verbatimSymlinks: true, filter: (file) => basename(file) !== '.git' });
    return await work();
  } finally {
    for (const { dir } of submodules.toReversed()) {
      fs.rmSync(dir, { recursive: true, force: true });
      fs.mkdirSync(dir, { recursive: true });
    }
  }
}
