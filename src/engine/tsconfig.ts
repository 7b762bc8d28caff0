import { isRecord, parseJsonObject } from './manifest.js';
import { dirname, join } from './paths.js';

/** The compiler options that say where files are, as absolute paths. */
export interface CompilerPaths {
  outDir?: string;
  rootDir?: string;
  baseUrl?: string;
  aliases?: { base: string; patterns: Record<string, unknown> };
}

/** The options that one file sets. Undefined for a file that is not in the project, or that the compiler rejects too. */
interface Layer {
  dir: string;
  options: Record<string, unknown> | undefined;
}

/** A config, after those that it extends. */
function layersOf(texts: ReadonlyMap<string, string>, file: string, heirs: readonly string[] = []): Layer[] {
  const unknown = [{ dir: dirname(file), options: undefined }];
  if (!texts.has(file) || heirs.includes(file)) return unknown;
  let config: Record<string, unknown>;
  try {
    config = parseJsonObject(texts.get(file)!, file);
  } catch {
    return unknown;
  }
  const inherited = [config['extends'] ?? []]
    .flat()
    .map(String)
    .flatMap((parent) =>
      parent.startsWith('.')
        ? layersOf(texts, join(dirname(file), parent.endsWith('.json') ? parent : `${parent}.json`), [...heirs, file])
        : unknown,
    );
  return [
    ...inherited,
    { dir: dirname(file), options: isRecord(config['compilerOptions']) ? config['compilerOptions'] : {} },
  ];
}

export function compilerPaths(texts: ReadonlyMap<string, string>, packageDir: string): CompilerPaths {
  const file = ['tsconfig.json', 'jsconfig.json'].map((name) => join(packageDir, name)).find((name) => texts.has(name));
  const found: CompilerPaths = {};
  for (const { dir, options = {} } of file ? layersOf(texts, file) : []) {
    for (const option of ['outDir', 'rootDir', 'baseUrl'] as const)
      if (typeof options[option] === 'string') found[option] = join(dir, options[option], '.');
    if (isRecord(options['paths'])) found.aliases = { base: dir, patterns: options['paths'] };
  }
  return found;
}

/** With those that it inherits. Undefined unless all are known. */
export function compilerOptionsOf(texts: ReadonlyMap<string, string>, file: string): Layer['options'] {
  const layers = layersOf(texts, file).map(({ options }) => options);
  return layers.every(Boolean) ? Object.assign({}, ...layers) : undefined;
}

/** Whether a package's own config turns on an option of the compiler. */
export const hasCompilerFlag = (texts: ReadonlyMap<string, string>, dir: string, flag: string): boolean =>
  ['tsconfig.json', 'jsconfig.json'].some((name) =>
    new RegExp(`^[^/\\n]*"${flag}"\\s*:\\s*true`, 'm').test(texts.get(join(dir, name)) ?? ''),
  );
