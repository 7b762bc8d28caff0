import fs from 'node:fs';
import path from 'node:path';
import picomatch from 'picomatch';
import { parse as parseYaml } from 'yaml';
import { MigrationError, messageOf } from './errors.js';
import { parseJsonObject, valueAt, type Manifest } from './manifest.js';
import { ancestorsOf, dirname, join, relative, toPosix } from './paths.js';
import { readText, withoutByteOrderMark } from './read.js';

export const LOCKFILES = ['package-lock.json', 'npm-shrinkwrap.json', 'pnpm-lock.yaml', 'yarn.lock', 'bun.lock'];

function readWhole(file: string): string | undefined {
  if (!fs.existsSync(file)) return undefined;
  const text = readText(file);
  if (typeof text !== 'string') throw new MigrationError(`${file} ${text.detail}.`);
  return withoutByteOrderMark(text);
}

function manifestIn(dir: string): Manifest | undefined {
  const file = join(dir, 'package.json');
  const text = readWhole(file);
  return text === undefined ? undefined : parseJsonObject(text, file);
}

export function memberPatterns(dir: string): string[] {
  const file = join(dir, 'pnpm-workspace.yaml');
  const yaml = readWhole(file);
  let patterns: unknown;
  try {
    patterns = yaml === undefined ? undefined : valueAt(parseYaml(yaml), 'packages');
  } catch (error) {
    throw new MigrationError(`${file} is not valid YAML: ${messageOf(error).split('\n')[0]}`);
  }
  const workspaces = patterns ?? manifestIn(dir)?.['workspaces'];
  const listed = valueAt(workspaces, 'packages') ?? workspaces;
  return Array.isArray(listed)
    ? listed
        .filter((pattern) => typeof pattern === 'string')
        .map((pattern) => pattern.replace(/\/+$/, ''))
        .filter(Boolean)
    : [];
}

function hasMember(dir: string, member: string): boolean {
  const patterns = memberPatterns(dir);
  const ignore = patterns.filter((pattern) => pattern.startsWith('!')).map((pattern) => pattern.slice(1));
  return picomatch(
    patterns.filter((pattern) => !pattern.startsWith('!')),
    { ignore },
  )(relative(dir, member));
}

/** The monorepo that lists a package as a member, or else the package itself. */
export const installRootOf = (packageDir: string): string =>
  ancestorsOf(packageDir)
    .slice(1)
    .find((dir) => hasMember(dir, packageDir)) ?? packageDir;

/** A build copies the manifest beside the code that imports it. Nothing is installed from that copy. */
function isCopy(dir: string, { name, version }: Manifest): boolean {
  const isOriginal = (outer: Manifest | undefined): boolean => outer?.name === name && outer?.['version'] === version;
  return (
    name !== undefined &&
    !['.git', ...LOCKFILES].some((sign) => fs.existsSync(join(dir, sign))) &&
    installRootOf(dir) === dir &&
    ancestorsOf(dir).slice(1).map(manifestIn).some(isOriginal)
  );
}

/** A package.json that only sets `type` marks a folder's module format, not a package. */
export const isPackage = (dir: string, manifest: Manifest): boolean =>
  Object.keys(manifest).join() !== 'type' && !isCopy(dir, manifest);

export function resolveTarget(cwd: string, given: string): string {
  const target = path.resolve(cwd, given);
  if (!fs.existsSync(target)) throw new MigrationError(`There is no file or folder at ${given}.`);
  return toPosix(fs.realpathSync.native(target));
}

/** The folder to read for a given path: its monorepo, its package or, with neither, the path's own folder. */
export function rootOf(target: string): string {
  const start = fs.statSync(target).isDirectory() ? target : dirname(target);
  for (const dir of ancestorsOf(start)) {
    const manifest = manifestIn(dir);
    if (manifest && isPackage(dir, manifest)) return installRootOf(dir);
    if (fs.existsSync(join(dir, '.git'))) break;
  }
  return start;
}
