// Which version of a dependency a package gets, from manifests, catalogs and lockfiles. node_modules has no say.
import semver from 'semver';
import { parse as parseYaml } from 'yaml';
import { memoize } from '../engine/collections.js';
import { sectionsDeclaring, valueAt } from '../engine/manifest.js';
import { dirname, isWithin, join, relative } from '../engine/paths.js';
import type { Project } from '../engine/project.js';
import { isLockfile, type Package } from '../engine/workspace.js';

/** The package itself, then those around it in its monorepo, whose dependencies it can load too. */
export const providersOf = (project: Project, owner: Package): Package[] =>
  project.packages
    .filter(({ dir }) => isWithin(owner.dir, dir) && isWithin(dir, owner.installRoot))
    .sort((a, b) => b.dir.length - a.dir.length);

export function specifierIn({ manifest }: Package, name: string): string | undefined {
  const [section] = sectionsDeclaring(manifest, name);
  return section && manifest[section]![name];
}

export interface Catalog {
  file: string;
  path: string[];
  entries: unknown;
}

/** The pnpm or Bun catalog that a `catalog:` specifier names. */
export function catalogOf(project: Project, { installRoot }: Package, specifier: string): Catalog | undefined {
  if (!specifier.startsWith('catalog:')) return undefined;
  const name = specifier.slice('catalog:'.length) || 'default';
  const paths = [...(name === 'default' ? [['catalog']] : []), ['catalogs', name]];
  const [yaml, json] = [join(installRoot, 'pnpm-workspace.yaml'), join(installRoot, 'package.json')];
  const manifest = project.packageOf(json).manifest;
  const pnpm: unknown = parseYaml(project.original.get(yaml) ?? '');
  return [
    ...paths.map((path) => ({ file: yaml, path, entries: valueAt(pnpm, ...path) })),
    ...[...paths, ...paths.map((path) => ['workspaces', ...path])].map((path) => ({
      file: json,
      path,
      entries: valueAt(manifest, ...path),
    })),
  ].find(({ entries }) => entries);
}

export function rangeOf(project: Project, owner: Package, name: string): string | undefined {
  const specifier = providersOf(project, owner)
    .map((provider) => specifierIn(provider, name))
    .find((found) => found !== undefined);
  const catalog = specifier && catalogOf(project, owner, specifier);
  return specifier && (semver.validRange(String(catalog ? valueAt(catalog.entries, name) : specifier)) ?? '*');
}

const lockfilesOf = memoize((project: Project) => [...project.original].filter(([file]) => isLockfile(file)));

export const lockfileOf = (project: Project, owner: Package): string | undefined =>
  lockfilesOf(project).find(([file]) => dirname(file) === owner.installRoot)?.[1];

/** `name` is one of ours, and so is safe in a pattern. */
export function lockedVersionOf(project: Project, owner: Package, name: string): string | undefined {
  const text = lockfileOf(project, owner) ?? '';
  const range = rangeOf(project, owner, name) ?? '*';
  for (const folder of [join(relative(owner.installRoot, owner.dir), 'node_modules', name), `node_modules/${name}`]) {
    const entry = text.indexOf(`"${folder}": {`);
    const version = entry < 0 ? undefined : /"version": "([^"]+)"/.exec(text.slice(entry, entry + 500))?.[1];
    if (version && semver.satisfies(version, range)) return version;
  }
  const pnpmOrBun = new RegExp(`(?:^|[\\s"'(])/?${name}@(\\d+\\.\\d+\\.\\d+)`, 'gm');
  const yarn = new RegExp(`^"?${name}@.*\\r?\\n\\s+version:? "?(\\d+\\.\\d+\\.\\d+)`, 'gm');
  return (
    semver.maxSatisfying(
      [...text.matchAll(pnpmOrBun), ...text.matchAll(yarn)].map((match) => match[1]!),
      range,
    ) ?? undefined
  );
}

/** The locked version, or else the declared range. */
export const versionOrRangeOf = (project: Project, owner: Package, name: string): string | undefined =>
  lockedVersionOf(project, owner, name) ?? rangeOf(project, owner, name);
