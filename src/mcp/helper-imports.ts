// How a file of the project imports a helper.
import { loadsOf } from '../analysis/loads.js';
import { resolverOf } from '../analysis/resolve.js';
import { getOrCreate, memoize } from '../engine/collections.js';
import { dependencyNames } from '../engine/manifest.js';
import { dirname, isTypeScript, join, relative } from '../engine/paths.js';
import type { Project } from '../engine/project.js';
import { ts } from '../engine/syntax/compiler.js';
import { requestImport, type ImportRequest } from '../engine/syntax/imports.js';
import { scopesOf } from '../engine/syntax/scopes.js';
import { styleOf } from '../engine/syntax/style.js';
import type { Package } from '../engine/workspace.js';
import { suitsCopiesIn } from './helper-copies.js';
import { helperExtensionFor, helperHomeOf } from './helper-home.js';
import { HELPER_FILE, isHelperModule } from './helper-module.js';
import { moduleGraphOf } from './module-graph.js';

const relativeImportsByPackage = memoize((project: Project): Map<Package, string[]> => {
  const graph = moduleGraphOf(project);
  const found = new Map<Package, string[]>();
  for (const source of graph.sources)
    if (!graph.isTest(source.fileName))
      getOrCreate(found, project.packageOf(source.fileName), () => []).push(...examplesIn(project, source));
  return found;
});

const isCodeImport = (module: string): boolean => module.startsWith('.') && !/\.(json|css|html|md)$/.test(module);

/** The imports that show how to name a file. One of types alone may end in `.ts` where no other can. */
function examplesIn(project: Project, source: ts.SourceFile): string[] {
  const isOnlyForTypes = (module: string): boolean =>
    loadsOf(source)
      .filter((load) => load.module === module)
      .every(
        ({ node }) =>
          ts.isImportTypeNode(node) ||
          (ts.isImportDeclaration(node) && node.importClause?.isTypeOnly) ||
          (ts.isExportDeclaration(node) && node.isTypeOnly),
      );
  return moduleGraphOf(project)
    .modulesNamedBy(source.fileName)
    .filter((module) => isCodeImport(module) && !(/\.[cm]?tsx?$/.test(module) && isOnlyForTypes(module)));
}

function importExtension(project: Project, source: ts.SourceFile): string {
  const { fileName } = source;
  const extension = helperExtensionFor(fileName);
  const own = examplesIn(project, source);
  // A file that Node runs as TypeScript may also load built JavaScript.
  const example =
    own.find((module) => /\.[cm]?tsx?$/.test(module)) ??
    own[0] ??
    relativeImportsByPackage(project).get(project.packageOf(fileName))?.[0];
  const isNativeEsm = !isTypeScript(fileName) && styleOf(source).modules === 'esm';
  if (example && /\.[cm]?tsx?$/.test(example) && isTypeScript(fileName)) return extension;
  if (example && !/\.[cm]?jsx?$/.test(example) && /^\.[jt]s$/.test(extension) && !isNativeEsm) return '';
  // Next.js and Deno do not look for a TypeScript file behind `.js`.
  if (!example && isTypeScript(fileName) && scopesOf(source).names.has('Deno')) return extension;
  if (!example && extension === '.ts' && dependencyNames(project.packageOf(fileName).manifest).includes('next'))
    return '';
  return extension.replace('t', 'j');
}

/**
 * How a file names the module for a helper, which may not exist yet. Where a module has an earlier release's copy of
 * something that the helper needs, the helper goes in the next.
 */
export function helperSpecifierFor(project: Project, source: ts.SourceFile, name?: string): string {
  const home = helperHomeOf(project, source.fileName);
  const isTaken = (base: string): boolean => {
    const file = resolverOf(project).resolve(join(home, 'index'), `./${base}`);
    if (file === undefined) return false;
    const module = project.sources.get(file);
    return !module || !isHelperModule(module) || (name !== undefined && !suitsCopiesIn(module, name));
  };
  let base = HELPER_FILE;
  for (let suffix = 2; isTaken(base); suffix++) base = `${HELPER_FILE}-${suffix}`;
  const path = relative(dirname(source.fileName), join(home, base));
  return `${path.startsWith('../') ? '' : './'}${path}${importExtension(project, source)}`;
}

const specifiersOf = memoize((project: Project) =>
  memoize((source: ts.SourceFile) => {
    const known = new Map<string, string>();
    return (name: string): string => getOrCreate(known, name, () => helperSpecifierFor(project, source, name));
  }),
);

/** Asks for an export of `runtime/`. The `helpers` transform then copies it into the project, and decides where. */
export const requestHelper = (project: Project, near: ts.Node, name: string, typeOnly = false): ImportRequest =>
  requestImport(near, specifiersOf(project)(near.getSourceFile())(name), name, typeOnly);
