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
  if (typeof text !== 'string') throw new MigrationError(`The config ${label} ${text.detail}.`);
  return parseConfig(withoutByteOrderMark(text), label);
}

/** Undefined if the folder has none. A link may not leave `top`, or an error would quote a file from elsewhere. */
export function configFileIn(dir: string, top: string = dir): string | undefined {
  const file = join(dir, CONFIG_FILE);
  if (!fs.lstatSync(file, { throwIfNoEntry: false })) return undefined;
  if (fs.existsSync(file) && isWithin(toPosix(fs.realpathSync(file)), toPosix(fs.realpathSync(top)))) return file;
  throw new MigrationError(`${CONFIG_FILE} is a link that leads to no file in the project. Put the file in its place.`);
}

/** The search ends at the top of the git repository or, outside one, of the package or monorepo. */
function nearestConfigFile(target: string): string | undefined {
  const folders = ancestorsOf(fs.statSync(target).isDirectory() ? target : dirname(target));
  const top = folders.find((dir) => fs.existsSync(join(dir, '.git'))) ?? rootOf(target);
  for (const dir of folders.filter((folder) => isWithin(folder, top))) {
    const file = configFileIn(dir, top);
    if (file) return file;
  }
  return undefined;
}

/** The file that applies to these paths, relative to `cwd`. One run has one set of options, so they have to agree. */
export function findConfigFile(cwd: string, paths: readonly string[]): string | undefined {
  const here = resolveTarget(cwd, '.');
  // `pr` may be given a path that only its base branch has.
  const existingPartOf = (given: string): string =>
    resolveTarget(cwd, ancestorsOf(toPosix(path.resolve(cwd, given))).find(fs.existsSync) ?? '.');
  const files = unique((paths.length > 0 ? paths : ['.']).map((given) => nearestConfigFile(existingPartOf(given))));
  const names = files.map((file) => file && relative(here, file));
  if (names.length > 1)
    throw new MigrationError(
      `These paths have different configs (${names.map((name) => name ?? 'none').join(', ')}). Migrate them one at a time, or choose with --config or --no-config.`,
    );
  return names[0];
}
