// One run of the compiler over a build, with the project's own options. It loads no plugin and emits nothing.
import type { CompilerFiles } from '../../../src/analysis/compiler/files.js';
import { getOrCreate } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { isV1 } from '../../../src/mcp/sdk/routes.js';
import { NODE_TYPES, compilerHost } from '../../../src/mcp/types/shipped.js';
import type { Build } from './builds.js';
import { Resolution } from './resolution.js';

/** They say where output goes, or need the output of other builds. */
const OUTPUT_OPTIONS = [
  'composite',
  'declarationDir',
  'declarationMap',
  'incremental',
  'inlineSourceMap',
  'libReplacement',
  'noCheck',
  'noEmit',
  'outDir',
  'outFile',
  'plugins',
  'rootDir',
  'sourceMap',
  'traceResolution',
  'tsBuildInfoFile',
];

export const optionsThatCheck = (options: ts.CompilerOptions): ts.CompilerOptions => ({
  ...Object.fromEntries(Object.entries(options).filter(([name]) => !OUTPUT_OPTIONS.includes(name))),
  declaration: options.declaration ?? options.composite ?? false,
});

/** The trees of one build, which its compilations before and after the migration share. */
export type Trees = Map<string, ts.SourceFile>;

function typesOf(files: CompilerFiles, { home, options }: Build): string[] {
  const host = { ...files, directoryExists: () => true, getCurrentDirectory: () => home.dir };
  const named = ts.getAutomaticTypeDirectiveNames(options, host);
  const hasNodeTypes = ts.resolveModuleName(NODE_TYPES, `${home.dir}/index.ts`, {}, files).resolvedModule;
  // Before an install, any package may be the one that brings them.
  return hasNodeTypes || named.includes('node') ? named : [...named, 'node'];
}

export interface Compilation {
  program: ts.Program;
  /** By file, those that name it in an import. */
  importers: ReadonlyMap<string, readonly string[]>;
  /** Whether it loads SDK v1, and has no types for it. */
  lacksV1: boolean;
}

export function compile(files: CompilerFiles, build: Build, trees: Trees, { takesAnyV1 = false } = {}): Compilation {
  let lacksV1 = false;
  const importers = new Map<string, string[]>();
  const options = { ...optionsThatCheck(build.options), types: typesOf(files, build) };
  const resolution = new Resolution(files, options, build.home, takesAnyV1);
  const sourceAt: ts.CompilerHost['getSourceFile'] = (file, parsing) => {
    const isChanged = files.texts.get(file) !== files.project.original.get(file);
    const parse = (): ts.SourceFile => ts.createSourceFile(file, files.readFile(file)!, parsing);
    if (!files.fileExists(file)) return undefined;
    return getOrCreate(trees, isChanged ? `${file}\0` : file, parse);
  };
  const host = compilerHost(sourceAt, {
    ...files,
    getCurrentDirectory: () => build.home.dir,
    jsDocParsingMode: ts.JSDocParsingMode.ParseForTypeErrors,
    resolveModuleNameLiterals: (literals, from, _reference, _options, source) =>
      literals.map((literal) => {
        const found = resolution.module(literal.text, from, ts.getModeForUsageLocation(source, literal, options));
        if (found) getOrCreate(importers, found.resolvedFileName, () => []).push(from);
        else lacksV1 ||= isV1(literal.text);
        return { resolvedModule: found };
      }),
    resolveTypeReferenceDirectiveReferences: (references, from) =>
      references.map((reference) => ({
        resolvedTypeReferenceDirective: resolution.typeReference(
          typeof reference === 'string' ? reference : reference.fileName,
          from,
        ),
      })),
  });
  const program = ts.createProgram(build.roots.filter(files.fileExists), options, host);
  return { program, importers, lacksV1 };
}
