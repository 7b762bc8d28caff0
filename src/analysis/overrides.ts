// The versions that a project forces on its tree: `overrides` and `resolutions`.
import semver from 'semver';
import { isRecord, valueAt } from '../engine/manifest.js';
import { join } from '../engine/paths.js';
import type { Project } from '../engine/project.js';
import { dataIn, managersOf, type Manager } from './package-managers.js';

/** Where overrides are declared. `makers` define the field, and `others` honour it too. By default, a maker is assumed. */
const TABLES: readonly { name: string; path: string[]; makers: Manager[]; others: Manager[] }[] = [
  { name: 'package.json', path: ['pnpm', 'overrides'], makers: ['pnpm'], others: [] },
  { name: 'package.json', path: ['overrides'], makers: ['npm'], others: ['Bun'] },
  { name: 'package.json', path: ['resolutions'], makers: ['Yarn 1', 'Yarn'], others: ['pnpm', 'Bun'] },
  { name: 'pnpm-workspace.yaml', path: ['overrides'], makers: ['pnpm'], others: [] },
];

export interface Override {
  file: string;
  /** The path in the file to the object that has `key`. */
  path: string[];
  key: string;
  /** Where the overrides of this file start. */
  table: string[];
  /** The package whose version it forces. */
  name: string;
  /** It applies only to requests that meet this range. */
  selector: string | undefined;
  /** The packages below which it applies, as they are written. Empty for the whole tree. */
  scope: string;
  specifier: string;
  /** Those of the project's package managers that honour it. */
  readers: Manager[];
}

/** `parent>name@range` for pnpm, and `parent/name@range` for Yarn. */
function parseKey(key: string): { parent: string; name: string | undefined; selector: string | undefined } {
  const [, parent = '', request = ''] =
    /^(.*[^ |@])>(.*)$/.exec(key) ?? /^(?:(.+?)\/)??((?:@[^/]+\/)?[^@/][^/]*)$/.exec(key) ?? [];
  const [, name, selector] = /^(.[^@]*)(?:@(?:npm:)?(.*))?$/.exec(request) ?? [];
  return { parent, name, selector };
}

function entriesOf(value: unknown, path: string[]): { path: string[]; key: string; specifier: string }[] {
  return Object.entries(isRecord(value) ? value : {}).flatMap(([key, inner]) =>
    typeof inner === 'string' ? { path, key, specifier: inner } : entriesOf(inner, [...path, key]),
  );
}

export function overridesOf(project: Project, root: string): Override[] {
  const managers = managersOf(project, root);
  return TABLES.flatMap(({ name: fileName, path: table, makers, others }) => {
    const file = join(root, fileName);
    const readers = managers.length > 0 ? managers.filter((found) => [...makers, ...others].includes(found)) : makers;
    return entriesOf(valueAt(dataIn(project, file), ...table), table).flatMap((entry) => {
      // npm nests objects, in which `.` stands for the parent itself.
      const keys = [...entry.path.slice(table.length), entry.key].filter((key) => key !== '.');
      const { parent, name, selector } = parseKey(keys.at(-1) ?? '');
      if (!name) return [];
      const scope = [...keys.slice(0, -1), parent].filter((part) => part !== '' && part !== '**').join('>');
      // Yarn 2 has dropped globs.
      const honouring = readers.filter((reader) => reader !== 'Yarn' || !parent.includes('**'));
      return { ...entry, file, table, name, selector, scope, readers: honouring };
    });
  });
}

/** The overrides that replace a request for a package, wherever in the tree it is made. */
export const overridesFor = (project: Project, root: string, wanted: string, range?: string): Override[] =>
  overridesOf(project, root).filter(
    ({ name, scope, selector, readers }) =>
      name === wanted &&
      scope === '' &&
      readers.length > 0 &&
      (!selector ||
        (range !== undefined && semver.validRange(selector) !== null && semver.intersects(selector, range))),
  );

/** The file that forces a version of a package. */
export const overrideOf = (project: Project, root: string, wanted: string): string | undefined =>
  overridesOf(project, root).find(({ name, scope }) => name === wanted && scope === '')?.file;
