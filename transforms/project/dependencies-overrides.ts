// Keeps a project's overrides in step with its manifests, and off the zod of SDK v2.
import semver from 'semver';
import { overridesFor, overridesOf, type Override } from '../../src/analysis/overrides.js';
import { isEngineStrict, lockfileIn, managersOf, type Manager } from '../../src/analysis/package-managers.js';
import {
  withCurrentManifests,
  lockedVersionOf,
  plainSpecifier,
  specifierIn,
  versionOrRangeOf,
} from '../../src/analysis/versions.js';
import { groupBy } from '../../src/engine/collections.js';
import { DataFiles, type DataFile } from '../../src/engine/data-edits.js';
import { valueAt } from '../../src/engine/manifest.js';
import { join } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { fixed, manual, type Observation } from '../../src/engine/transform.js';
import type { Package } from '../../src/engine/workspace.js';
import { packageUsesOf, packagesLoadedBy } from '../../src/mcp/package-uses.js';
import { othersNeedV1 } from '../../src/mcp/sdk/framework-releases.js';
import { CLIENT, SCOPE, SERVER, V1, isV2 } from '../../src/mcp/sdk/routes.js';
import type { Migration } from '../../src/mcp/settings.js';
import { FIRST_NATIVE_ZOD, raisedRange } from '../../src/mcp/zod.js';
import { MESSAGES } from './dependencies-messages.js';

/** What the packages of SDK v2 ask for. */
const SDK_ZOD = `^${FIRST_NATIVE_ZOD}`;

/** The specifier that an override stands for, if it refers to a manifest or to a catalog. */
function resolved(project: Project, root: Package, { name, specifier }: Override): string {
  const referred = specifier.startsWith('$') ? specifier.slice(1) : undefined;
  return plainSpecifier(project, root, referred ?? name, (referred && specifierIn(root, referred)) ?? specifier);
}

interface ManifestChanges {
  /** What the root's manifest no longer declares. */
  removed: readonly string[];
  isV1Gone: boolean;
  isZodRaised: boolean;
}

export function updateOverrides(project: Project, files: DataFiles, root: Package, changes: ManifestChanges): void {
  const { removed, isV1Gone, isZodRaised } = changes;
  const isV1Uninstalled = isV1Gone && !othersNeedV1(lockfileIn(project, root.dir));
  for (const override of overridesOf(project, root.dir)) {
    const { file, path, key, name, scope, specifier } = override;
    const isDangling = specifier.startsWith('$')
      ? removed.includes(specifier.slice(1))
      : isV1Gone && name === V1 && specifier.startsWith('catalog:');
    const isUnused = isV1Uninstalled && ((name === V1 && scope === '') || scope.includes(V1));
    if (isUnused) files.get(file).remove(path, key);
    else if (isDangling) files.get(file).set(path, key, resolved(project, root, override));
  }
  for (const override of isZodRaised ? overridesFor(project, root.dir, 'zod', SDK_ZOD) : []) {
    const { file, path, key, specifier } = override;
    if (!/^(\$|catalog:)/.test(specifier))
      files.get(file).set(path, key, raisedRange(resolved(project, root, override)));
  }
}

/**
 * Where each package manager takes an exception for one package's zod. Each refuses or ignores the others' forms, and
 * Bun has none. Both Yarns take the first key that matches, and the alphabet puts these before `zod`.
 */
const EXCEPTIONS: Partial<Record<Manager, (table: string[], parent: string) => [path: string[], key: string]>> = {
  npm: (table, parent) => [[...table, parent], 'zod'],
  pnpm: (table, parent) => [table, `${parent}>zod`],
  'Yarn 1': (table, parent) => [table, `**/${parent}/zod`],
  Yarn: (table, parent) => [table, `${parent}/zod`],
};

function forcesOldZod(project: Project, root: Package, override: Override): boolean {
  const range = semver.validRange(resolved(project, root, override));
  if (!range || semver.subset(range, `>=${FIRST_NATIVE_ZOD}`)) return false;
  const installed = versionOrRangeOf(project, root, 'zod') ?? range;
  return !semver.intersects(range, SDK_ZOD) || !semver.intersects(installed, SDK_ZOD);
}

const hasException = (file: DataFile, { table }: Override, manager: Manager, parent: string): boolean => {
  const [path, key] = EXCEPTIONS[manager]?.(table, parent) ?? [];
  return path !== undefined && file.keys(path).includes(key!);
};

/** `loaded` are the packages of SDK v2 that the code loads. */
function exceptionsIn(project: Project, root: Package, loaded: readonly string[]): Observation[] {
  if (loaded.length === 0) return [];
  const optional = [CLIENT, `${SCOPE}/server-legacy`].filter((name) => loaded.includes(name));
  const parents = [...optional, `${SCOPE}/core`, ...(loaded.every((name) => name === CLIENT) ? [] : [SERVER])].sort();
  return overridesFor(project, root.dir, 'zod', SDK_ZOD)
    .filter((override) => forcesOldZod(project, root, override))
    .flatMap((override) => {
      const { file: name, table, readers } = override;
      const files = new DataFiles(project.texts);
      const file = files.get(name);
      const missing = parents.filter(
        (parent) => !readers.some((reader) => hasException(file, override, reader, parent)),
      );
      if (missing.length === 0) return [];
      const at = { file: name, offset: file.offsetOf(override.path, override.key) };
      const placeFor = readers.length === 1 ? EXCEPTIONS[readers[0]!] : undefined;
      if (!placeFor) return manual(at, MESSAGES['forced-zod'](readers));
      for (const parent of missing) file.set(...placeFor(table, parent), SDK_ZOD);
      return fixed(at, MESSAGES['zod-exception'](missing), files.edits());
    });
}

const NODE_ADAPTER = `${SCOPE}/node`;
const HONO_SERVER = '@hono/node-server';

const HONO_SERVER_FOR_NODE_20 = '^1.19.9';

/** The adapter takes either major of this package. Yarn 1 and pnpm pick the newest, which needs Node 22.12. */
function mayGetNewestOnNode20(project: Project, root: Package, loaded: readonly string[]): boolean {
  const node = semver.validRange(String(valueAt(root.manifest, 'engines', 'node'))) ?? '*';
  return (
    loaded.includes(NODE_ADAPTER) &&
    semver.intersects(node, '<22') &&
    !overridesOf(project, root.dir).some(({ name, readers }) => name === HONO_SERVER && readers.length > 0)
  );
}

function pinHonoServerForYarn1(project: Project, root: Package, loaded: readonly string[]): Observation[] {
  const file = join(root.dir, 'package.json');
  const isAtRisk =
    managersOf(project, root.dir).join() === 'Yarn 1' &&
    mayGetNewestOnNode20(project, root, loaded) &&
    // A release that is locked has been installed, and Yarn keeps it.
    !lockfileIn(project, root.dir)?.includes(`"${NODE_ADAPTER}@`);
  if (!isAtRisk) return [];
  const files = new DataFiles(project.texts);
  files.get(file).set(['resolutions'], `**/${NODE_ADAPTER}/${HONO_SERVER}`, HONO_SERVER_FOR_NODE_20);
  return [fixed({ file, offset: 0 }, MESSAGES['held-back'](HONO_SERVER), files.edits())];
}

/** pnpm prefers a version that is locked or that the project declares, and every release of it reads a declaration. */
function pinHonoServerForPnpm(project: Project, root: Package, loaded: readonly string[]): Observation[] {
  const file = join(root.dir, 'package.json');
  const isAtRisk =
    managersOf(project, root.dir).join() === 'pnpm' &&
    isEngineStrict(project, root.dir) &&
    mayGetNewestOnNode20(project, root, loaded) &&
    !specifierIn(root, HONO_SERVER) &&
    !lockedVersionOf(project, root, HONO_SERVER);
  if (!isAtRisk) return [];
  const files = new DataFiles(project.texts);
  files.get(file).set(['dependencies'], HONO_SERVER, HONO_SERVER_FOR_NODE_20);
  return [fixed({ file, offset: 0 }, MESSAGES['declared-for-node-20'](HONO_SERVER), files.edits())];
}

export const sdkOverrides: Migration = {
  id: 'dependencies',
  step: 'overrides',
  after: ['dependencies'],
  role: 'needed',
  messages: MESSAGES,
  run(project) {
    const current = withCurrentManifests(project);
    const selected = project.packages.filter((member) => member.selected);
    return [...groupBy(selected, ({ installRoot }) => installRoot)].flatMap(([dir, members]) => {
      const loaded = members.flatMap((member) => [...packagesLoadedBy(packageUsesOf(project)(member)).keys()]);
      const root = current.packageOf(join(dir, 'package.json'));
      return [exceptionsIn, pinHonoServerForYarn1, pinHonoServerForPnpm].flatMap((find) =>
        find(current, root, loaded.filter(isV2)),
      );
    });
  },
};
