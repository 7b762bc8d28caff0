// Which version of a dependency a package gets, from manifests, catalogs and lockfiles. node_modules has no say.
import semver from 'semver';
import { memoize } from '../engine/collections.js';
import { parseJsonObject, sectionsDeclaring, valueAt } from '../engine/manifest.js';
import { isWithin, join, relative } from '../engine/paths.js';
import type { Project } from '../engine/project.js';
import type { Package } from '../engine/workspace.js';
import { overridesFor } from './overrides.js';
import { dataIn, lockfileIn, managersOf } from './package-managers.js';

/** The project with its manifests as they are now. Otherwise they count as they were read. */
export const withCurrentManifests = memoize((project: Project): Project => {
  const packages = project.packages.map((owner): Package => {
    const file = join(owner.dir, 'package.json');
    const text = project.texts.get(file);
    return text && text !== project.original.get(file) ? { ...owner, manifest: parseJsonObject(text, file) } : owner;
  });
  const packageOf = (file: string): Package => packages[project.packages.indexOf(project.packageOf(file))]!;
  return { ...project, original: project.texts, packages, packageOf };
});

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

/** The catalog of pnpm, Yarn or Bun that a `catalog:` specifier names. */
export function catalogOf(project: Project, { installRoot }: Package, specifier: string): Catalog | undefined {
  if (!specifier.startsWith('catalog:')) return undefined;
  const name = specifier.slice('catalog:'.length).trim() || 'default';
  const paths = [...(name === 'default' ? [['catalog']] : []), ['catalogs', name]];
  const managers = managersOf(project, installRoot);
  const found = (
    [
      ['pnpm', 'pnpm-workspace.yaml', paths],
      ['Yarn', '.yarnrc.yml', paths],
      ['Bun', 'package.json', [...paths.map((path) => ['workspaces', ...path]), ...paths]],
    ] as const
  ).flatMap(([manager, fileName, places]) => {
    const file = join(installRoot, fileName);
    return places
      .map((path) => ({ manager, file, path, entries: valueAt(dataIn(project, file), ...path) }))
      .filter(({ entries }) => entries);
  });
  return found.find(({ manager }) => managers.includes(manager)) ?? found[0];
}

/** A specifier as the registry gets it: looked up in its catalog, and with no `npm:` before it. */
export function plainSpecifier(project: Project, owner: Package, name: string, specifier: string): string {
  const catalog = catalogOf(project, owner, specifier);
  return String(catalog ? valueAt(catalog.entries, name) : specifier).replace(new RegExp(`^npm:(${name}@)?`), '');
}

const declaredSpecifierOf = (project: Project, owner: Package, name: string): string | undefined =>
  providersOf(project, owner)
    .map((provider) => specifierIn(provider, name))
    .find((found) => found !== undefined);

export function rangeOf(project: Project, owner: Package, name: string): string | undefined {
  const specifier = declaredSpecifierOf(project, owner, name);
  return specifier && (semver.validRange(plainSpecifier(project, owner, name, specifier)) ?? '*');
}

/** The range that an override puts in place of the declared one, as it is written. */
export function forcedRangeOf(project: Project, owner: Package, name: string): string | undefined {
  const [override] = overridesFor(project, owner.installRoot, name, rangeOf(project, owner, name));
  const root = project.packageOf(join(owner.installRoot, 'package.json'));
  const specifier = override?.specifier.startsWith('$')
    ? specifierIn(root, override.specifier.slice(1))
    : override?.specifier;
  const plain = specifier && plainSpecifier(project, owner, name, specifier);
  return plain && semver.validRange(plain) ? plain : undefined;
}

export const installedRangeOf = (project: Project, owner: Package, name: string): string | undefined =>
  forcedRangeOf(project, owner, name) ?? rangeOf(project, owner, name);

const VERSION = String.raw`(\d+\.\d+\.\d+)`;

/** What a lockfile gives this very package. `name` is one of ours, and so is safe in a pattern. */
function ownVersionsIn(project: Project, text: string, owner: Package, name: string): (string | undefined)[] {
  const after = (heading: string, pattern: string): string | undefined => {
    const start = text.indexOf(heading);
    const rest = Object.assign(new RegExp(pattern, 'y'), { lastIndex: start + heading.length });
    return start < 0 ? undefined : rest.exec(text)?.[1];
  };
  const folders = providersOf(project, owner).map(({ dir }) => relative(owner.installRoot, dir));
  const npm = folders.map((folder) =>
    after(`"${join(folder, 'node_modules', name)}": {`, `[^}]{0,500}?"version": "([^"]+)"`),
  );
  const importer = String.raw`(?:\r?\n {4}.*)*?\r?\n {6}'?${name}'?:\r?\n {8}specifier: .*\r?\n {8}version: ${VERSION}`;
  const pnpm = folders.map((folder) => after(`\n  ${folder || '.'}:`, importer));
  const bun = [`${owner.manifest.name}/${name}`, name].map((key) => after(`"${key}": ["${name}@`, VERSION));
  const asked = plainSpecifier(project, owner, name, declaredSpecifierOf(project, owner, name) ?? '');
  const yarn = [...text.matchAll(new RegExp(String.raw`^("?${name}@.*):\r?\n\s+version:? "?${VERSION}`, 'gm'))].find(
    ([, requests]) =>
      requests!
        .replace(/"|npm:/g, '')
        .split(', ')
        .includes(`${name}@${asked}`),
  );
  return [...npm, ...pnpm, ...bun, yarn?.[2]];
}

/** For a package that is not declared, the newest in the lockfile. */
export function lockedVersionOf(project: Project, owner: Package, name: string): string | undefined {
  const text = lockfileIn(project, owner.installRoot) ?? '';
  const range = installedRangeOf(project, owner, name) ?? '*';
  const own = ownVersionsIn(project, text, owner, name).find((version) => version && semver.satisfies(version, range));
  if (own) return own;
  const pnpmOrBun = new RegExp(`(?:^|[\\s"'(])/?${name}@${VERSION}`, 'gm');
  const yarn = new RegExp(`^"?${name}@.*\\r?\\n\\s+version:? "?${VERSION}`, 'gm');
  return (
    semver.maxSatisfying(
      [...text.matchAll(pnpmOrBun), ...text.matchAll(yarn)].map((match) => match[1]!),
      range,
    ) ?? undefined
  );
}

/** The locked version, or else the range. */
export const versionOrRangeOf = (project: Project, owner: Package, name: string): string | undefined =>
  lockedVersionOf(project, owner, name) ?? installedRangeOf(project, owner, name);
