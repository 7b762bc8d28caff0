// The files that the compiler may read: the project's texts, and behind them the project's folder on disk.
import fs from 'node:fs';
import { getOrCreate, memoize } from '../../engine/collections.js';
import { packageNameOf } from '../../engine/manifest.js';
import { ancestorsOf, basename, dirname, isWithin, join, toPosix } from '../../engine/paths.js';
import type { Project } from '../../engine/project.js';
import { withoutByteOrderMark } from '../../engine/read.js';
import type { ts } from '../../engine/syntax/compiler.js';

export interface Listing {
  files: string[];
  directories: string[];
}

export const isInstalled = (file: string): boolean => /\/node_modules(\/|$)/.test(file);

const listingsOf = memoize((texts: ReadonlyMap<string, string>) => {
  const listings = new Map<string, Listing>();
  for (const file of texts.keys()) {
    for (const [depth, entry] of ancestorsOf(file).slice(0, -1).entries()) {
      const isListed = listings.has(dirname(entry));
      const listing = getOrCreate(listings, dirname(entry), () => ({ files: [], directories: [] }));
      listing[depth === 0 ? 'files' : 'directories'].push(basename(entry));
      if (isListed) break;
    }
  }
  return listings;
});

export class CompilerFiles implements ts.ModuleResolutionHost {
  private readonly entries = new Map<string, { real?: string; isFile?: boolean }>();

  /** Only findings may depend on node_modules, so whatever decides an edit leaves `readsInstalled` off. */
  constructor(
    readonly project: Project,
    readonly texts: ReadonlyMap<string, string>,
    readonly readsInstalled: boolean,
  ) {}

  fileExists = (file: string): boolean => this.texts.has(this.linked(file)) || this.onDisk(file).isFile === true;

  readFile = (file: string): string | undefined =>
    this.texts.get(this.linked(file)) ??
    (this.onDisk(file).isFile ? withoutByteOrderMark(fs.readFileSync(this.onDisk(file).real!, 'utf8')) : undefined);

  realpath = (file: string): string =>
    this.texts.has(this.linked(file)) ? this.linked(file) : (this.onDisk(file).real ?? file);

  /** The compiler asks only for folders in node_modules, to find `@types`. */
  getDirectories = (dir: string): string[] =>
    this.onDisk(dir).isFile === false ? fs.readdirSync(this.onDisk(dir).real!) : [];

  /** What the project's texts have in a folder. */
  list = (dir: string): Listing => listingsOf(this.texts).get(dir) ?? { files: [], directories: [] };

  /** A package manager links each member of a workspace into node_modules. */
  private linked(file: string): string {
    const [, above, inner] = /^(.*)\/node_modules\/(.+)$/.exec(file) ?? [];
    if (inner === undefined) return file;
    const name = packageNameOf(inner);
    const member = this.project.packages.find(
      ({ manifest, installRoot }) => manifest.name === name && installRoot === above,
    );
    return member ? join(member.dir, inner.slice(name.length)) : file;
  }

  /** Nothing outside the project is read but packages, as a finding may quote what it holds. */
  private onDisk(file: string): { real?: string; isFile?: boolean } {
    return getOrCreate(this.entries, file, () => {
      const path = this.linked(file);
      if ((isInstalled(path) && !this.readsInstalled) || !fs.existsSync(path)) return {};
      const real = toPosix(fs.realpathSync.native(path));
      const isAllowed = isInstalled(real)
        ? this.readsInstalled
        : this.project.packages.some(({ dir }) => isWithin(real, dir));
      const stats = fs.statSync(real);
      return isAllowed && (stats.isFile() || stats.isDirectory()) ? { real, isFile: stats.isFile() } : {};
    });
  }
}

/** The project as it is now, with nothing installed. */
export const ownFilesOf = memoize((project: Project) => new CompilerFiles(project, project.texts, false));
