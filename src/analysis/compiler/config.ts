// A tsconfig.json, as the compiler's own reader understands it.
import semver from 'semver';
import { getOrCreate, memoize } from '../../engine/collections.js';
import { basename, dirname } from '../../engine/paths.js';
import { ts } from '../../engine/syntax/compiler.js';
import { versionOrRangeOf } from '../versions.js';
import type { CompilerFiles, Listing } from './files.js';
import { publishedBaseAt } from './published-bases.js';

export interface CompilerConfig {
  file: string;
  /** With the defaults of the project's release of TypeScript. */
  options: ts.CompilerOptions;
  /** What `files` and `include` name. */
  files: readonly string[];
  references: readonly string[];
  /** False if it, or a config that it extends, could not be read. */
  isComplete: boolean;
}

/** The compiler's matcher of `include` and `exclude`, which its public types leave out. */
interface WithMatcher {
  matchFiles(
    dir: string,
    extensions: readonly string[],
    excludes: readonly string[] | undefined,
    includes: readonly string[],
    useCaseSensitiveFileNames: boolean,
    currentDirectory: string,
    depth: number | undefined,
    list: (dir: string) => Listing,
    realpath: (dir: string) => string,
  ): string[];
}

/** "Cannot read file", and "File not found". */
const MISSING_BASE = [5083, 6053];

/** A project that declares no version of TypeScript is taken to use the newest. */
const usesTypeScript6 = ({ project }: CompilerFiles, file: string): boolean =>
  semver.intersects(versionOrRangeOf(project, project.packageOf(file), 'typescript') ?? '*', '>=6');

/** The compiler that we carry is TypeScript 6, which changed these. */
function defaultsOfTypeScript5({ target, module: given }: ts.CompilerOptions): ts.CompilerOptions {
  const { CommonJS, ES2015, Node16, NodeNext, Preserve } = ts.ModuleKind;
  const module = given ?? ((target ?? 0) >= ts.ScriptTarget.ES2015 ? ES2015 : CommonJS);
  const isOfNode = module >= Node16 && module <= NodeNext;
  return {
    strict: false,
    types: ['*'],
    module,
    esModuleInterop: isOfNode || module === Preserve,
    noUncheckedSideEffectImports: false,
    ...(!isOfNode && { target: ts.ScriptTarget.ES5 }),
    ...(!isOfNode && module !== Preserve && { moduleResolution: ts.ModuleResolutionKind.Node10 }),
  };
}

/** What is most common, for the options that a base which is not installed may set. */
function guessesFor({ module, moduleResolution }: ts.CompilerOptions): ts.CompilerOptions {
  const hasModules = module !== undefined || moduleResolution !== undefined;
  return {
    strict: true,
    esModuleInterop: true,
    target: ts.ScriptTarget.ESNext,
    ...(!hasModules && { module: ts.ModuleKind.Preserve }),
  };
}

function read(files: CompilerFiles, file: string): CompilerConfig {
  const readFile = (name: string): string | undefined => files.readFile(name) ?? publishedBaseAt(name);
  const parsed = ts.getParsedCommandLineOfConfigFile(file, undefined, {
    useCaseSensitiveFileNames: true,
    getCurrentDirectory: () => dirname(file),
    fileExists: (name) => files.fileExists(name) || publishedBaseAt(name) !== undefined,
    realpath: files.realpath,
    readFile,
    readDirectory: (dir, extensions, excludes, includes, depth) =>
      (ts as unknown as WithMatcher).matchFiles(
        dir,
        extensions,
        excludes,
        includes,
        true,
        dir,
        depth,
        files.list,
        String,
      ),
    onUnRecoverableConfigFileDiagnostic: () => undefined,
  });
  const isComplete = parsed !== undefined && !parsed.errors.some(({ code }) => MISSING_BASE.includes(code));
  const given = Object.fromEntries(Object.entries(parsed?.options ?? {}).filter(([, value]) => value !== undefined));
  const options = { ...(!isComplete && guessesFor(given)), ...given };
  return {
    file,
    options: { ...(usesTypeScript6(files, file) ? { strict: true } : defaultsOfTypeScript5(options)), ...options },
    files: parsed?.fileNames ?? [],
    references: parsed?.projectReferences?.map((reference) => ts.resolveProjectReferencePath(reference)) ?? [],
    isComplete,
  };
}

const readBefore = memoize<CompilerFiles, Map<string, CompilerConfig>>(() => new Map());

export const configAt = (files: CompilerFiles, file: string): CompilerConfig =>
  getOrCreate(readBefore(files), file, () => read(files, file));

export const isCompilerConfig = (file: string): boolean => /^[jt]sconfig.*\.json$/i.test(basename(file));
