// The declaration files that come with mcp-migrate: the compiler's library, SDK v2, and the SDK's zod.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import vm from 'node:vm';
import { getOrCreate } from '../../../src/engine/collections.js';
import { shippedFile } from '../../../src/engine/own-package.js';
import { dirname, join, toPosix } from '../../../src/engine/paths.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { SERVER } from '../../../src/mcp/sdk/routes.js';

/** No such folder exists: ts-morph keeps the library's files as strings. */
export const LIBRARY_DIR = '/mcp-migrate-library';

export const MODULE_OPTIONS: ts.CompilerOptions = {
  module: ts.ModuleKind.Preserve,
  moduleResolution: ts.ModuleResolutionKind.Bundler,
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

let library: Map<string, string> | undefined;
const sources = new Map<string, ts.SourceFile>();

/** A file of the library, or one that `resolveShipped` gave. It is parsed once in a process. */
export const shippedSource = (file: string): ts.SourceFile =>
  getOrCreate(sources, file, () =>
    ts.createSourceFile(file, (library ??= readLibrary()).get(file) ?? fs.readFileSync(file, 'utf8'), {
      languageVersion: ts.ScriptTarget.Latest,
      jsDocParsingMode: ts.JSDocParsingMode.ParseNone,
    }),
  );

export const isShipped = (source: ts.SourceFile): boolean => sources.get(source.fileName) === source;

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
    ts.resolveModuleName(specifier, from, MODULE_OPTIONS, DISK),
  ).resolvedModule;

/** The SDK's zod has the types of both majors. */
export const resolveZod = (specifier: string): ts.ResolvedModuleFull | undefined =>
  resolveShipped(specifier, resolveShipped(SERVER)!.resolvedFileName);
