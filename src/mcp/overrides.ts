// Versions that a project forces on its whole tree.
import semver from 'semver';
import { parse as parseYaml } from 'yaml';
import { CLIENT, SCOPE, SERVER, V1 } from './sdk/routes.js';
import { lockfileOf, rangeOf } from '../analysis/versions.js';
import { FIRST_NATIVE_ZOD, raisedRange } from './zod.js';
import type { DataFiles } from '../engine/data-edits.js';
import { valueAt } from '../engine/manifest.js';
import { join } from '../engine/paths.js';
import type { Project } from '../engine/project.js';

/** `separator` joins a package to its dependency in a key. npm nests objects instead. */
const TABLES = [
  { name: 'package.json', path: ['overrides'], separator: undefined },
  { name: 'package.json', path: ['resolutions'], separator: '/' },
  { name: 'package.json', path: ['pnpm', 'overrides'], separator: '>' },
  { name: 'pnpm-workspace.yaml', path: ['overrides'], separator: '>' },
];

const NEEDING_ZOD_4 = [CLIENT, SERVER, `${SCOPE}/server-legacy`, `${SCOPE}/core`];

/** Every lockfile lists the project's own packages before the installed ones, or not at all. */
function othersNeedV1(lockfile = ''): boolean {
  const installed = lockfile.slice(
    Math.max(0, lockfile.search(/"node_modules\/|^packages:|^ {2}"packages": \{\r?\n {4}"[^"]/m)),
  );
  return new RegExp(`\\s['"]${V1}['"]:? ['"]?[\\^~>\\d*n]`).test(installed);
}

function tableAt(project: Project, root: string, name: string, path: readonly string[]): unknown {
  const file = join(root, name);
  return valueAt(
    name.endsWith('.json') ? project.packageOf(file).manifest : parseYaml(project.original.get(file) ?? ''),
    ...path,
  );
}

/** The file that forces a version of a package. */
export function overrideOf(project: Project, root: string, wanted: string): string | undefined {
  const table = TABLES.find(({ name, path }) => valueAt(tableAt(project, root, name, path), wanted) !== undefined);
  return table && join(root, table.name);
}

export function settleOverrides(
  project: Project,
  files: DataFiles,
  root: string,
  { added, isV1Gone, isZodRaised }: { added: readonly string[]; isV1Gone: boolean; isZodRaised: boolean },
): void {
  const owner = project.packageOf(join(root, 'package.json'));
  for (const { name, path, separator } of TABLES) {
    if (!project.texts.has(join(root, name))) continue;
    const file = files.get(join(root, name));
    const table = tableAt(project, root, name, path);

    const zodKey = ['zod', '**/zod'].find((key) => valueAt(table, key) !== undefined) ?? 'zod';
    const forced = String(valueAt(table, zodKey));
    const followsManifest = /^(\$zod|catalog:)/.test(forced);
    const range = followsManifest ? rangeOf(project, owner, 'zod') : semver.validRange(forced);
    if (isZodRaised) {
      if (range && !followsManifest) file.set(path, zodKey, raisedRange(forced));
    } else if (
      range &&
      !semver.intersects(range, `>=${FIRST_NATIVE_ZOD}`) &&
      added.some((found) => NEEDING_ZOD_4.includes(found))
    ) {
      for (const dependent of NEEDING_ZOD_4.filter((found) => added.includes(found) || found.endsWith('/core'))) {
        if (separator)
          file.set(path, `${separator === '/' ? '**/' : ''}${dependent}${separator}zod`, `^${FIRST_NATIVE_ZOD}`);
        else file.set([...path, dependent], 'zod', `^${FIRST_NATIVE_ZOD}`);
      }
    }

    for (const key of isV1Gone ? file.keys(path).filter((found) => found.includes(V1)) : []) {
      const isReference = /^(\$|catalog:)/.test(String(valueAt(table, key)));
      if (!othersNeedV1(lockfileOf(project, owner))) file.remove(path, key);
      else if (isReference) file.set(path, key, rangeOf(project, owner, V1) ?? '^1');
    }
  }
}
