// How the test runs the server: from its source where that works, so that no stale build is tested.
import { configsFor } from '../../src/analysis/compiler/builds.js';
import { ownFilesOf } from '../../src/analysis/compiler/files.js';
import { loadsOf } from '../../src/analysis/loads.js';
import { lockfileIn, managersOf } from '../../src/analysis/package-managers.js';
import { resolverOf } from '../../src/analysis/resolve.js';
import { rangeOf } from '../../src/analysis/versions.js';
import { basename, dirname, isTypeScript, isWithin, join, relative } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { fileRunBy, mainStartOf, otherStartsOf } from '../../src/engine/scripts.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { nodesOfAll } from '../../src/engine/syntax/parse.js';
import type { Package } from '../../src/engine/workspace.js';
import { commandsOf, type Runner } from './runner.js';
import type { Server } from './server.js';

export interface Launch {
  /** What Node, or Bun, is given to run. */
  file: string;
  loadsTsx: boolean;
  /** Whether the test has to run the build script first. */
  builds: boolean;
}

const BUNDLER_IMPORT = /^virtual:|\?\w+$|\.(md|txt|html|css|ya?ml|graphql|sql)$/;
const BUNDLER_CONSTANT = /\bdeclare (const|var|let) __\w+__|\bimport\.meta\.(env|glob)\b/;
const EXPECTS_BUILT_NAME = /argv\[1\].*\.[cm]?js['"`]/;
const READS_BESIDE_ITSELF = /\b(__dirname|import\.meta)\b[^]*['"`]\.\.(\/|['"`])/;
/** A build that does one of these cannot run inside a test. */
const UNFIT_FOR_A_TEST = /\b(vitest|jest|mocha|ava|test|eslint|prettier|biome|watch)\b/;

/** tsx compiles each file alone, and so takes a re-exported type for a missing value. */
function reexportsType(sources: readonly ts.SourceFile[]): boolean {
  const nodes = nodesOfAll(sources);
  const namesOf = (isKind: (node: ts.Node) => boolean): Set<string | undefined> =>
    new Set(nodes.filter(isKind).map((node) => (node as ts.NamedDeclaration).name?.getText()));
  const types = namesOf((node) => ts.isInterfaceDeclaration(node) || ts.isTypeAliasDeclaration(node));
  const values = namesOf(
    (node) => ts.isVariableDeclaration(node) || ts.isFunctionDeclaration(node) || ts.isClassDeclaration(node),
  );
  return nodes
    .filter(ts.isExportSpecifier)
    .filter((specifier) => !ts.isTypeOnlyExportDeclaration(specifier))
    .some(({ name, propertyName = name }) => types.has(propertyName.text) && !values.has(propertyName.text));
}

function needsBuild(project: Project, owner: Package, { entry, sources }: Server): boolean {
  const declarations = [...project.texts].filter(([file]) => file.endsWith('.d.ts') && isWithin(file, owner.dir));
  const texts = [...sources.map(({ text }) => text), ...declarations.map(([, text]) => text)];
  return (
    texts.some((text) => BUNDLER_CONSTANT.test(text) || EXPECTS_BUILT_NAME.test(text)) ||
    sources.flatMap(loadsOf).some(({ module = '' }) => BUNDLER_IMPORT.test(module)) ||
    configsFor(ownFilesOf(project), entry).some(({ options }) => options.emitDecoratorMetadata) ||
    (owner.manifest['type'] === 'module' && reexportsType(sources))
  );
}

/** The file that the manifest starts, if the build makes it from the entry. */
function builtFileOf(project: Project, owner: Package, entry: string): string | undefined {
  const files = [mainStartOf(owner, false) ?? [], otherStartsOf(owner)]
    .flat()
    .flatMap((start) => fileRunBy(start) ?? [])
    .filter((file) => !isTypeScript(file));
  const sourceOf = (file: string): string | undefined => resolverOf(project).resolve(file, `./${basename(file)}`);
  const { outDir, rootDir = join(owner.dir, 'src') } = resolverOf(project).compilerPaths(owner);
  const isCompiled =
    outDir && isWithin(entry, rootDir) && commandsOf(owner, 'build').some(({ words }) => words[0] === 'tsc');
  return (
    files.find((file) => sourceOf(file) === entry) ??
    (isCompiled ? join(outDir, relative(rootDir, entry)).replace(/ts$/, 'js') : files.find((file) => !sourceOf(file)))
  );
}

/** Undefined if the source needs a build that a test cannot run. */
export function launchOf(project: Project, owner: Package, runner: Runner, server: Server): Launch | undefined {
  const { entry, sources } = server;
  if (!isTypeScript(entry) || runner.name === 'bun:test') return { file: entry, loadsTsx: false, builds: false };
  const built = builtFileOf(project, owner, entry);
  if (built && runner.followsBuild) return { file: built, loadsTsx: false, builds: false };
  const fromSource = needsBuild(project, owner, server) ? undefined : { file: entry, loadsTsx: true, builds: false };
  const build = commandsOf(owner, 'build');
  const canBuild = built && build.length > 0 && !build.some(({ line }) => UNFIT_FOR_A_TEST.test(line));
  const fromBuild = canBuild ? { file: built, loadsTsx: false, builds: true } : undefined;

  const depthOf = (file: string): number => dirname(file).split('/').length;
  const movesInBuild =
    built && depthOf(built) !== depthOf(entry) && sources.some(({ text }) => READS_BESIDE_ITSELF.test(text));
  // pnpm asks for approval of the install script of esbuild, which tsx brings.
  const needsApproval =
    managersOf(project, owner.installRoot).includes('pnpm') &&
    !lockfileIn(project, owner.installRoot)?.includes('esbuild');
  const prefersBuild = movesInBuild || (needsApproval && rangeOf(project, owner, 'tsx') === undefined);
  return prefersBuild ? (fromBuild ?? fromSource) : (fromSource ?? fromBuild);
}
