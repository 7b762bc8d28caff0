// The declaration files that come with mcp-migrate: the compiler's library, both SDKs, zod and Node's. build-types.js writes them.
import fs from 'node:fs';
import { getOrCreate } from '../../engine/collections.js';
import { packageNameOf } from '../../engine/manifest.js';
import { shippedFile } from '../../engine/own-package.js';
import { dirname, join } from '../../engine/paths.js';
import { ts } from '../../engine/syntax/compiler.js';
import { SCOPE, isV2 } from '../sdk/routes.js';

/** Where the compiler is told that they are: above every project, so that a declaration can name them as packages. */
const MOUNT = '/node_modules/';

const LIBRARY_DIR = join(MOUNT, 'typescript/lib');
export const NODE_TYPES = '@types/node';

export const isShippedModule = (specifier: string): boolean =>
  isV2(specifier) || ['zod', 'zod-to-json-schema'].includes(packageNameOf(specifier));

const folder = shippedFile('dist/types/');

const SHIPPED_FILES: ts.ModuleResolutionHost = {
  fileExists: (file) => file.startsWith(MOUNT) && fs.existsSync(folder + file.slice(MOUNT.length)),
  readFile: (file) => fs.readFileSync(folder + file.slice(MOUNT.length), 'utf8'),
};

const AS_BUNDLER: ts.CompilerOptions = {
  module: ts.ModuleKind.Preserve,
  moduleResolution: ts.ModuleResolutionKind.Bundler,
};

const resolutions = new Map<string, ts.ResolvedModuleWithFailedLookupLocations>();

/** What a specifier means in a shipped file. A package's name means the same anywhere. */
export const resolveShipped = (specifier: string, from = '/index.ts'): ts.ResolvedModuleFull | undefined =>
  getOrCreate(resolutions, `${dirname(from)}\0${specifier}`, () =>
    ts.resolveModuleName(specifier, from, AS_BUNDLER, SHIPPED_FILES),
  ).resolvedModule;

export const entryOf = (module: string): string => resolveShipped(module)!.resolvedFileName;

/** Of the comments, only the SDK's `@deprecated` counts. */
const parsingOf = (file: string): ts.CreateSourceFileOptions => ({
  languageVersion: ts.ScriptTarget.Latest,
  jsDocParsingMode: file.startsWith(MOUNT + SCOPE) ? ts.JSDocParsingMode.ParseAll : ts.JSDocParsingMode.ParseNone,
});

const sources = new Map<string, ts.SourceFile>();

/** It is parsed once in a process. */
const shippedSource = (file: string): ts.SourceFile | undefined =>
  sources.has(file) || SHIPPED_FILES.fileExists(file)
    ? getOrCreate(sources, file, () => ts.createSourceFile(file, SHIPPED_FILES.readFile(file)!, parsingOf(file), true))
    : undefined;

export const isShipped = (source: ts.SourceFile): boolean => sources.get(source.fileName) === source;

export const isShippedFile = (file: string): boolean => sources.has(file);

/** A host that has the library, and reads no other file and resolves no name but through what is given. */
export const compilerHost = (
  getSourceFile: ts.CompilerHost['getSourceFile'],
  members: Partial<ts.CompilerHost>,
): ts.CompilerHost => ({
  getSourceFile: (file, parsing) => shippedSource(file) ?? getSourceFile(file, parsing),
  getDefaultLibFileName: (options) => join(LIBRARY_DIR, ts.getDefaultLibFileName(options)),
  getCurrentDirectory: () => '/',
  getCanonicalFileName: (file) => file,
  useCaseSensitiveFileNames: () => true,
  getNewLine: () => '\n',
  fileExists: () => false,
  readFile: () => undefined,
  writeFile: () => undefined,
  ...members,
});
