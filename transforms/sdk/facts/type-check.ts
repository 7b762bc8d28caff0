// The compiler's checker over some of the project's texts. It never reads the project's node_modules.
import semver from 'semver';
import { configsFor } from '../../../src/analysis/compiler/builds.js';
import { ownFilesOf } from '../../../src/analysis/compiler/files.js';
import { resolverOf } from '../../../src/analysis/resolve.js';
import { getOrCreate, memoize } from '../../../src/engine/collections.js';
import { packageNameOf } from '../../../src/engine/manifest.js';
import { isTypeScript } from '../../../src/engine/paths.js';
import type { Project } from '../../../src/engine/project.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { parseSource } from '../../../src/engine/syntax/parse.js';
import { isV2 } from '../../../src/mcp/sdk/routes.js';
import { compilerHost, entryOf, resolveShipped } from '../../../src/mcp/types/shipped.js';
import { zodOf } from '../../../src/mcp/zod.js';

const BASE_OPTIONS: ts.CompilerOptions = {
  module: ts.ModuleKind.Preserve,
  target: ts.ScriptTarget.ESNext,
  lib: ['lib.esnext.d.ts'],
  types: [],
  noEmit: true,
};

const STRICT_FLAGS = [
  'noImplicitAny',
  'strictNullChecks',
  'strictFunctionTypes',
  'strictBindCallApply',
  'useUnknownInCatchVariables',
];
const OTHER_FLAGS = [
  'exactOptionalPropertyTypes',
  'noUncheckedIndexedAccess',
  'noPropertyAccessFromIndexSignature',
  'noUnusedLocals',
];

/** A check is on if any config may turn it on. With no config, the code is taken to be `strict`. */
export function checkerOptionsFor(project: Project, file: string): ts.CompilerOptions {
  const configs = configsFor(ownFilesOf(project), file);
  const isOn = (flag: string): boolean => {
    const isStrictFlag = STRICT_FLAGS.includes(flag);
    if (configs.length === 0) return isStrictFlag;
    return configs.some(
      ({ options, isComplete }) => options[flag] ?? (!isComplete || (isStrictFlag && options.strict)),
    );
  };
  return {
    ...Object.fromEntries([...STRICT_FLAGS, ...OTHER_FLAGS].map((flag) => [flag, isOn(flag)])),
    jsx: ts.JsxEmit.Preserve,
    allowJs: true,
    checkJs: !isTypeScript(file),
  };
}

const parsedLater = memoize<Project, Map<string, ts.SourceFile | undefined>>(() => new Map());

function parsed(file: string, text: string | undefined): ts.SourceFile | undefined {
  const source = text === undefined ? undefined : parseSource(file, text);
  return source && 'defect' in source ? undefined : source;
}

/** The project's own tree where it has one, so that what the checker finds can be edited. */
const sourceOf = (project: Project, file: string): ts.SourceFile | undefined =>
  project.sources.get(file) ?? getOrCreate(parsedLater(project), file, () => parsed(file, project.texts.get(file)));

export class TypeCheck {
  readonly checker: ts.TypeChecker;
  private readonly program: ts.Program;

  /** It loads the `files`, which may name shipped packages too, and what they import. `edited` has the texts that replace the project's. */
  constructor(
    private readonly project: Project,
    private readonly options: ts.CompilerOptions,
    files: readonly string[],
    edited: ReadonlyMap<string, string> = new Map(),
  ) {
    const isOwn = (file: string): boolean => project.texts.has(file);
    const sourceAt = (file: string): ts.SourceFile | undefined =>
      edited.has(file) ? parsed(file, edited.get(file)) : sourceOf(project, file);
    const resolve = (specifier: string, from: string): ts.ResolvedModuleFull | undefined =>
      isOwn(from) ? this.resolveImport(specifier, from) : resolveInPackage(specifier, from);
    this.program = ts.createProgram(
      files.map((file) => (isOwn(file) ? file : entryOf(file))),
      { ...options, ...BASE_OPTIONS },
      compilerHost(sourceAt, {
        resolveModuleNameLiterals: (literals, from) =>
          literals.map(({ text }) => ({ resolvedModule: resolve(text, from) })),
      }),
    );
    this.checker = this.program.getTypeChecker();
  }

  source(file: string): ts.SourceFile | undefined {
    return this.program.getSourceFile(file);
  }

  errorsIn(file: string): readonly ts.Diagnostic[] {
    const source = this.source(file);
    return source ? this.program.getSemanticDiagnostics(source) : [];
  }

  /** A type that an SDK package exports. The package has to be among the `files`. */
  sdkType(module: string, name: string): ts.Type {
    const { checker } = this;
    const exports = checker.getSymbolAtLocation(this.source(entryOf(module))!)!;
    return checker.getDeclaredTypeOfSymbol(checker.tryGetMemberInModuleExports(name, exports)!);
  }

  /** As an unannotated function or constant would have it. */
  typeOf(node: ts.Node): ts.Type {
    return this.checker.getWidenedType(this.checker.getTypeAtLocation(node));
  }

  /** Where the name or the member that an expression reads is declared. */
  declarationOf(node: ts.Node): ts.Declaration | undefined {
    const { checker } = this;
    const symbol = ts.isShorthandPropertyAssignment(node.parent)
      ? checker.getShorthandAssignmentValueSymbol(node.parent)
      : checker.getSymbolAtLocation(node);
    return (symbol && symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol)
      ?.valueDeclaration;
  }

  private resolveImport(specifier: string, from: string): ts.ResolvedModuleFull | undefined {
    const { project } = this;
    const name = packageNameOf(specifier);
    if (isV2(name)) return resolveShipped(specifier);
    if (specifier === 'zod') {
      const { version, isAmbiguous } = zodOf(project, project.packageOf(from));
      return isAmbiguous ? undefined : resolveShipped(`zod/v${semver.major(version)}`);
    }
    if (name === 'zod') return resolveShipped(specifier);
    const file = resolverOf(project).resolve(from, specifier);
    if (file === undefined) return undefined;
    const typed = isTypeScript(file) ? file : file.replace(/\.([cm]?)jsx?$/, '.d.$1ts');
    if (project.texts.has(typed)) return { resolvedFileName: typed, extension: ts.Extension.Ts };
    // Whether TypeScript code gets the types of JavaScript depends on more than we know.
    return this.options.checkJs ? { resolvedFileName: file, extension: ts.Extension.Js } : undefined;
  }
}

/** With its types written out, the SDK needs no zod for requests and results. Nor does zod its locales. */
const resolveInPackage = (specifier: string, from: string): ts.ResolvedModuleFull | undefined =>
  /^(\.|undici-types$|@modelcontextprotocol\/core)/.test(specifier) && !specifier.includes('/locales/')
    ? resolveShipped(specifier, from)
    : undefined;
