import { isRecord, parseJsonObject, valueAt } from './manifest.js';
import { dirname, join } from './paths.js';

/** The compiler options that say where files are, as absolute paths. */
export interface CompilerPaths {
  outDir?: string;
  rootDir?: string;
  baseUrl?: string;
  aliases?: { base: string; patterns: Record<string, unknown> };
}

function read(texts: ReadonlyMap<string, string>, file: string, seen: readonly string[]): CompilerPaths {
  let config: Record<string, unknown>;
  try {
    config = parseJsonObject(texts.get(file) ?? '{}', file);
  } catch {
    // The project's own compiler rejects this file too, so it places nothing.
    return {};
  }
  const found: CompilerPaths = {};
  for (const parent of [config['extends']].flat()) {
    if (typeof parent !== 'string' || !parent.startsWith('.')) continue;
    const parentFile = join(dirname(file), parent.endsWith('.json') ? parent : `${parent}.json`);
    if (!seen.includes(parentFile)) Object.assign(found, read(texts, parentFile, [...seen, file]));
  }
  for (const option of ['outDir', 'rootDir', 'baseUrl'] as const) {
    const value = valueAt(config, 'compilerOptions', option);
    if (typeof value === 'string') found[option] = join(dirname(file), value, '.');
  }
  const patterns = valueAt(config, 'compilerOptions', 'paths');
  if (isRecord(patterns)) found.aliases = { base: dirname(file), patterns };
  return found;
}

export function compilerPaths(texts: ReadonlyMap<string, string>, dir: string): CompilerPaths {
  const file = [join(dir, 'tsconfig.json'), join(dir, 'jsconfig.json')].find((name) => texts.has(name));
  return file ? read(texts, file, []) : {};
}

/** Whether a package's own config turns on an option of the compiler. */
export const hasCompilerFlag = (texts: ReadonlyMap<string, string>, dir: string, flag: string): boolean =>
  ['tsconfig.json', 'jsconfig.json'].some((name) =>
    new RegExp(`^[^/\\n]*"${flag}"\\s*:\\s*true`, 'm').test(texts.get(join(dir, name)) ?? ''),
  );
