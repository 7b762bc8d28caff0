// Which package managers install a project, told from its own files.
import semver from 'semver';
import { parse } from 'yaml';
import { getOrCreate, memoize, unique } from '../engine/collections.js';
import { valueAt } from '../engine/manifest.js';
import { basename, join } from '../engine/paths.js';
import type { Project } from '../engine/project.js';

/** `Yarn` is Yarn 2 and later. */
export type Manager = 'npm' | 'pnpm' | 'Yarn 1' | 'Yarn' | 'Bun';

const LOCKFILE_MANAGERS: Readonly<Record<string, Manager>> = {
  'npm-shrinkwrap.json': 'npm',
  'package-lock.json': 'npm',
  'pnpm-lock.yaml': 'pnpm',
  'yarn.lock': 'Yarn 1',
  'bun.lock': 'Bun',
  'bun.lockb': 'Bun',
};

const CONFIG_MANAGERS: Readonly<Record<string, Manager>> = {
  'pnpm-workspace.yaml': 'pnpm',
  '.yarnrc.yml': 'Yarn',
  '.yarnrc': 'Yarn 1',
  'bunfig.toml': 'Bun',
};

const yamlCacheOf = memoize<Project['original'], Map<string, unknown>>(() => new Map());

/** A package.json or a YAML file, as it was read. Every scalar of YAML is a string, so that `3.20` stays a version. */
export function dataIn(project: Project, file: string): unknown {
  if (basename(file) === 'package.json') return project.packageOf(file).manifest;
  return getOrCreate(yamlCacheOf(project.original), file, (): unknown => {
    try {
      return parse(project.original.get(file) ?? '', { schema: 'failsafe', merge: true, logLevel: 'error' });
    } catch {
      return null;
    }
  });
}

function declaredManagerOf(project: Project, root: string): Manager | undefined {
  const manifest = dataIn(project, join(root, 'package.json'));
  const engine = (key: string): string => String(valueAt(manifest, 'devEngines', 'packageManager', key));
  const field = valueAt(manifest, 'packageManager');
  const [name = '', version] = typeof field === 'string' ? field.split('@') : [engine('name'), engine('version')];
  const major = semver.coerce(version)?.major;
  if (name === 'yarn') return major === undefined ? undefined : major < 2 ? 'Yarn 1' : 'Yarn';
  return (['npm', 'pnpm', 'Bun'] as const).find((manager) => manager.toLowerCase() === name);
}

function signsIn(project: Project, root: string, table: typeof CONFIG_MANAGERS): { manager: Manager; text: string }[] {
  return Object.entries(table).flatMap(([name, manager]) => {
    const text = project.original.get(join(root, name));
    if (text === undefined) return [];
    const isLaterYarn =
      /^__metadata:/m.test(text) || (text.trim() === '' && project.original.has(join(root, '.yarnrc.yml')));
    return { manager: manager === 'Yarn 1' && isLaterYarn ? 'Yarn' : manager, text };
  });
}

/** The one that the manifest names, or else each that has a lockfile, or else each that has a config. */
export function managersOf(project: Project, root: string): Manager[] {
  const declared = declaredManagerOf(project, root);
  if (declared) return [declared];
  const locked = signsIn(project, root, LOCKFILE_MANAGERS);
  return unique((locked.length > 0 ? locked : signsIn(project, root, CONFIG_MANAGERS)).map(({ manager }) => manager));
}

/** The text of the lockfile. If there are several, it is that of the manager which the manifest names. */
export function lockfileIn(project: Project, root: string): string | undefined {
  const locked = signsIn(project, root, LOCKFILE_MANAGERS).filter(({ text }) => text !== '');
  return (locked.find(({ manager }) => manager === declaredManagerOf(project, root)) ?? locked[0])?.text;
}

/** Whether pnpm is told to refuse a package whose `engines` the running Node does not meet. */
export const isEngineStrict = (project: Project, root: string): boolean =>
  /=\s*["']?true/i.test(project.original.get(join(root, '.npmrc')) ?? '') ||
  valueAt(dataIn(project, join(root, 'pnpm-workspace.yaml')), 'engineStrict') === 'true';
