import { isRecord, parseJsonObject } from './manifest.js';
import { dirname, join } from './paths.js';

/** A config's compiler options, with those that it inherits. Undefined if one of the files is not in the project. */
export function compilerOptionsOf(
  texts: ReadonlyMap<string, string>,
  file: string,
  heirs: readonly string[] = [],
): Record<string, unknown> | undefined {
  if (!texts.has(file) || heirs.includes(file)) return undefined;
  let config: Record<string, unknown>;
  try {
    config = parseJsonObject(texts.get(file)!, file);
  } catch {
    // The project's own compiler rejects this file too.
    return undefined;
  }
  const options: Record<string, unknown> = {};
  for (const parent of [config['extends'] ?? []].flat().map(String)) {
    const parentFile = join(dirname(file), parent.endsWith('.json') ? parent : `${parent}.json`);
    const inherited = compilerOptionsOf(texts, parentFile, [...heirs, file]);
    if (!inherited) return undefined;
    Object.assign(options, inherited);
  }
  return isRecord(config['compilerOptions']) ? { ...options, ...config['compilerOptions'] } : options;
}
