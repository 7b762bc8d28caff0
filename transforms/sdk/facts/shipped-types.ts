// The declaration files that come with mcp-migrate: the compiler's library, SDK v2, the SDK's zod, and Node's.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import vm from 'node:vm';
import { getOrCreate } from '../../../src/engine/collections.js';
import { shippedFile } from '../../../src/engine/own-package.js';
import { basename, dirname, isWithin, join, toPosix } from '../../../src/engine/paths.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { CLIENT, SERVER } from '../../../src/mcp/sdk/routes.js';
import { withExpandedTypes } from './expanded-types.js';

/** No such folder exists: ts-morph keeps the library's files as strings. */
const LIBRARY_DIR = '/mcp-migrate-library';

export const NODE_TYPES = '@types/node';
export const SDK_PACKAGES = [SERVER, CLIENT];

const BASE_OPTIONS: ts.CompilerOptions = {
  module: ts.ModuleKind.Preserve,
  moduleResolution: ts.ModuleResolutionKind.Bundler,
  target: ts.ScriptTarget.ESNext,
  lib: ['lib.esnext.d.ts'],
  types: [],
  noEmit: true,
};

/** Loaded in the usual way, ts-morph's module would load a second compiler. */
function readLibrary(): Map<string, string> {
  const filename = createRequire(createRequire(import.meta.url).resolve('ts-morph')).resolve('@ts-morph/common');
  const fromCommon = createRequire(filename);
  const exported = {} as { getLibFiles(): { fileName: string; text: string }[] };
  const load = vm.compileFunction(fs.readFileSync(filename, 'utf8'), ['exports', 'require'], { filename });
  load(exported, (id: string): unknown => (id === './typescript' ? ts : fromCommon(id)));
  return new Map(exported.getLibFiles().map(({ fileName, text }) => [join(LIBRARY_DIR, fileName), text]));
}

const DISK: ts.ModuleResolutionHost = {
  fileExists: (file) => fs.statSync(file, { throwIfNoEntry: false })?.isFile() ?? false,
  readFile: (file) => fs.readFileSync(file, 'utf8'),
  realpath: (file) => toPosix(fs.realpathSync(file)),
};

const resolutions = new Map<string, ts.ResolvedModuleWithFailedLookupLocations>();

/** What a specifier means in a shipped file, or by default in mcp-migrate's own code. */
export const resolveShipped = (
  specifier: string,
  from = toPosix(shippedFile('package.json')),
): ts.ResolvedModuleFull | undefined =>
  getOrCreate(resolutions, `${dirname(from)}\0${specifier}`, () =>
    ts.resolveModuleName(specifier, from, BASE_OPTIONS, DISK),
  ).resolvedModule;

export const entryOf = (module: string): string => resolveShipped(module)!.resolvedFileName;

/** The SDK's zod has the types of both majors. */
export const resolveZod = (specifier: string): ts.ResolvedModuleFull | undefined =>
  resolveShipped(specifier, entryOf(SERVER));

let library: Map<string, string> | undefined;

function parse(file: string, text?: string): ts.SourceFile {
  const options = { languageVersion: ts.ScriptTarget.Latest, jsDocParsingMode: ts.JSDocParsingMode.ParseNone };
  library ??= readLibrary();
  return ts.createSourceFile(file, text ?? library.get(file) ?? fs.readFileSync(file, 'utf8'), options, true);
}

/** A program that reads no file and resolves no name but through these two functions. */
export const createProgram = (
  files: readonly string[],
  options: ts.CompilerOptions,
  getSourceFile: (file: string) => ts.SourceFile | undefined,
  resolve: (specifier: string, from: string) => ts.ResolvedModuleFull | undefined,
): ts.Program =>
  ts.createProgram(
    files,
    { ...options, ...BASE_OPTIONS },
    {
      getSourceFile: (file) => (isWithin(file, LIBRARY_DIR) ? shippedSource(file) : getSourceFile(file)),
      resolveModuleNameLiterals: (literals, from) =>
        literals.map(({ text }) => ({ resolvedModule: resolve(text, from) })),
      getDefaultLibFileName: () => join(LIBRARY_DIR, 'lib.esnext.d.ts'),
      getCurrentDirectory: () => '/',
      getCanonicalFileName: (file) => file,
      useCaseSensitiveFileNames: () => true,
      getNewLine: () => '\n',
      fileExists: () => false,
      readFile: () => undefined,
      writeFile: () => undefined,
    },
  );

/** By file name, the texts that replace those of an SDK package. */
type Expansion = Record<string, string | undefined>;

function expand(module: string): Expansion {
  const options = { strict: true, exactOptionalPropertyTypes: true };
  const program = createProgram([entryOf(module)], options, (file) => parse(file), resolveShipped);
  const own = program.getSourceFiles().filter(({ fileName }) => dirname(fileName) === dirname(entryOf(module)));
  return Object.fromEntries(
    own.map((file) => [basename(file.fileName), withExpandedTypes(program.getTypeChecker(), file)]),
  );
}

/** The build writes it. It serves only one release of the package. */
const expansionCache = (module: string): string =>
  shippedFile(`dist/types-${basename(module)}-${resolveShipped(module)!.packageId?.version}.json`);

export function saveExpandedTypes(): void {
  for (const module of SDK_PACKAGES) fs.writeFileSync(expansionCache(module), JSON.stringify(expand(module)));
}

const expansions = new Map<string, Expansion>();

function expandedText(file: string): string | undefined {
  const module = SDK_PACKAGES.find((name) => dirname(entryOf(name)) === dirname(file));
  if (!module) return undefined;
  const cache = expansionCache(module);
  return getOrCreate(expansions, module, () =>
    fs.existsSync(cache) ? (JSON.parse(fs.readFileSync(cache, 'utf8')) as Expansion) : expand(module),
  )[basename(file)];
}

const sources = new Map<string, ts.SourceFile>();

/** A file of the library, or one that `resolveShipped` gave. It is parsed once in a process. */
export const shippedSource = (file: string): ts.SourceFile =>
  getOrCreate(sources, file, () => parse(file, expandedText(file)));

export const isShipped = (source: ts.SourceFile): boolean => sources.get(source.fileName) === source;
