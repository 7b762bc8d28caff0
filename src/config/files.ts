// Finds and reads config files.
import fs from 'node:fs';
import path from 'node:path';
import { unique } from '../engine/collections.js';
import { MigrationError } from '../engine/errors.js';
import { ancestorsOf, dirname, isWithin, join, relative, toPosix } from '../engine/paths.js';
import { readText, withoutByteOrderMark } from '../engine/read.js';
import { resolveTarget, rootOf } from '../engine/roots.js';
import type { Config } from './keys.js';
import { parseConfig } from './parse.js';

export const CONFIG_FILE = 'mcp-migrate.config.json';

const MAX_BYTES = 1024 * 1024;

/** `label` names the file in errors. */
export function readConfig(file: string, label: string = file): Config {
  const stats = fs.statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile()) throw new MigrationError(`The config ${label} ${stats ? 'is not a file' : 'does not exist'}.`);
  const text = readText(file, MAX_BYTES);
  if (typeof text !== 'string' && text.defect !== 'not-utf8')
    throw new MigrationError(`The config ${label} ${text.detail}.`);
  // UTF-16 with no byte-order mark can pass for UTF-8.
  if (typeof text !== 'string' || text.includes('\0'))
    throw new MigrationError(`The config ${label} is not UTF-8. Save it as UTF-8.`);
  return parseConfig(withoutByteOrderMark(text), label);
}

export const isConfigName = (name: string): boolean => name.toLowerCase() === CONFIG_FILE;

const NEAR_NAME = /^\.?mcp[-_.]?migrate([-_.]?config|rc)(\.(json[c5]?|json\.(txt|json)|ya?ml|toml|[cm]?[jt]s))?$/i;

/** A report may have such a name too, so its content decides. */
const SHORT_NAME = /^\.?mcp[-_.]?migrate\.jsonc?$/i;

function holdsOptions(file: string): boolean {
  try {
    return Object.keys(readConfig(file)).length > 0;
  } catch {
    return false;
  }
}

function namesIn(dir: string): string[] {
  try {
    return fs.readdirSync(dir).sort();
  } catch {
    // A folder may be new, or may only be passed through.
    return fs.existsSync(join(dir, CONFIG_FILE)) ? [CONFIG_FILE] : [];
  }
}

/** Undefined if the folder has none. A link may not leave `top`, or an error would quote a file from elsewhere. */
export function configFileIn(dir: string, top: string = dir): string | undefined {
  const names = namesIn(dir);
  const labelOf = (name: string): string => relative(top, join(dir, name));
  const [name, second] = names.filter(isConfigName);
  if (second !== undefined)
    throw new MigrationError(`${labelOf(name!)} and ${labelOf(second)} are both config files. Keep one of the two.`);
  if (name === undefined) {
    const near = names.find(
      (other) => NEAR_NAME.test(other) || (SHORT_NAME.test(other) && holdsOptions(join(dir, other))),
    );
    if (near === undefined) return undefined;
    throw new MigrationError(
      `${labelOf(near)} looks like a config, but only ${CONFIG_FILE} is read. Rename it and write it as JSON, which may have comments, or pass --no-config.`,
    );
  }
  const file = join(dir, name);
  if (fs.existsSync(file) && isWithin(toPosix(fs.realpathSync(file)), toPosix(fs.realpathSync(top)))) return file;
  throw new MigrationError(
    `${labelOf(name)} is a link that leads to no file in the project. Put the file in its place.`,
  );
}

/** The top of the git repository, found without running git. */
export const repositoryAround = (target: string): string | undefined =>
  ancestorsOf(target).find((dir) => fs.existsSync(join(dir, '.git')));

/** The search ends at the top of the git repository or, outside one, of the package or monorepo. */
export function nearestConfigFile(given: string): string | undefined {
  // `pr` may be given a path that only its base branch has, and a plan may add a folder.
  const target = resolveTarget('.', ancestorsOf(given).find(fs.existsSync) ?? '.');
  const top = repositoryAround(target) ?? rootOf(target);
  const folders = ancestorsOf(fs.statSync(target).isDirectory() ? target : dirname(target));
  for (const dir of folders.filter((folder) => isWithin(folder, top))) {
    const file = configFileIn(dir, top);
    if (file) return file;
  }
  return undefined;
}

/** The file that applies to these paths, relative to `cwd`. One run has one set of options, so they have to agree. */
export function findConfigFile(cwd: string, paths: readonly string[]): string | undefined {
  const here = resolveTarget(cwd, '.');
  const targets = (paths.length > 0 ? paths : ['.']).map((given) => toPosix(path.resolve(cwd, given)));
  const files = unique(targets.map(nearestConfigFile));
  const names = files.map((file) => file && relative(here, file));
  if (names.length > 1)
    throw new MigrationError(
      `These paths have different configs (${names.map((name) => name ?? 'none').join(', ')}). Migrate them one at a time, or choose with --config or --no-config.`,
    );
  return names[0];
}
