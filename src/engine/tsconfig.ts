// Where a package's sources and output are. It is asked before the compiler is loaded, so it does not use the compiler's reader.
import { isRecord, parseJsonObject } from './manifest.js';
import { dirname, join } from './paths.js';

/** The compiler options that say where files are, as absolute paths. */
export interface CompilerPaths {
  outDir?: string;
  rootDir?: string;
  baseUrl?: string;
  aliases?: { base: string; patterns: Record<string, unknown> };
}

/** The options that one file sets. */
interface Layer {
  dir: string;
  options: Record<string, unknown>;
}

/** A config, after those that it extends. */
function layersOf(texts: ReadonlyMap<string, string>, file: string, extending: readonly string[] = []): Layer[] {
  if (!texts.has(file) || extending.includes(file)) return [];
  let config: Record<string, unknown>;
  try {
    config = parseJsonObject(texts.get(file)!, file);
  } catch {
    return [];
  }
  const inherited = [config['extends'] ?? []]
    .flat()
    .map(String)
    .filter((parent) => parent.startsWith('.'))
    .flatMap((parent) =>
      layersOf(texts, join(dirname(file), parent.endsWith('.json') ? parent : `${parent}.json`), [...extending, file]),
    );
  return [
    ...inherited,
    { dir: dirname(file), options: isRecord(config['compilerOptions']) ? config['compilerOptions'] : {} },
  ];
}

export function compilerPaths(texts: ReadonlyMap<string, string>, packageDir: string): CompilerPaths {
  const file = ['tsconfig.json', 'jsconfig.json'].map((name) => join(packageDir, name)).find((name) => texts.has(name));
  const found: CompilerPaths = {};
  for (const { dir, options } of file ? layersOf(texts, file) : []) {
    for (const option of ['outDir', 'rootDir', 'baseUrl'] as const)
      if (typeof options[option] === 'string') found[option] = join(dir, options[option], '.');
    if (isRecord(options['paths'])) found.aliases = { base: dir, patterns: options['paths'] };
  }
  return found;
}
