// Whether helpers go in a module, or in the file that uses them.
import type { Load } from '../../src/analysis/loads.js';
import { copierLeavingOut } from '../../src/analysis/shipping.js';
import type { Project } from '../../src/engine/project.js';
import { hasLinter, lintConfigNames } from '../../src/engine/style/linters.js';
import { fileOf } from '../../src/engine/syntax/nodes.js';
import { pastedRangeOf } from '../../src/engine/syntax/parse.js';
import { helpersFor, type Helper } from '../../src/mcp/helper-library.js';
import { isHelperModule } from '../../src/mcp/helper-module.js';
import { moduleGraphOf } from '../../src/mcp/module-graph.js';
import { mayBundleOneModule } from './dependencies-bundled.js';
import { wouldShadow } from './helpers-scoping.js';
import { areShort, requestOf, type Request } from './helpers-inline.js';

/** A module that some files load, and that may not exist yet. */
export interface WantedModule {
  file: string;
  loads: Load[];
}

/** Two copies of a class, or of a variable that holds an object, would not know of each other. */
export const isStateful = ({ code }: Helper): boolean =>
  /^export (abstract )?class |^export const \w+(: [^=]+)? =\s+(new |\{|\[')/.test(code) && !code.endsWith('as const;');

/** Whether a file loads no other code of the project, and only tests load it. */
function isWholeServer(project: Project, file: string): boolean {
  const graph = moduleGraphOf(project);
  const loadsIt = ({ fileName }: { fileName: string }): boolean =>
    fileName !== file && !graph.isTest(fileName) && graph.reach(fileName).has(file);
  return graph.reach(file).size === 1 && !graph.sources.some(loadsIt);
}

/** The Dockerfile or the script that would leave a module behind. */
export const copierOf = (project: Project, { file, loads }: WantedModule): string | undefined =>
  loads.map(({ node }) => copierLeavingOut(project, fileOf(node), file)).find(Boolean);

const usersOf = (helper: Helper, { loads }: WantedModule): number =>
  loads.filter((load) => helpersFor(requestOf(load)?.names ?? []).includes(helper)).length;

/** Whether its package has another module, or will have one that more files need. */
function isSecondModule(project: Project, module: WantedModule, all: readonly WantedModule[]): boolean {
  const isInPackage = (file: string): boolean => project.packageOf(file) === project.packageOf(module.file);
  const rank = ({ loads }: WantedModule): number =>
    loads.filter(({ node }) => !moduleGraphOf(project).isTest(fileOf(node))).length;
  const [first] = all.filter(({ file }) => isInPackage(file)).sort((a, b) => rank(b) - rank(a));
  return (
    first !== module ||
    [...project.sources.values()].some((source) => isHelperModule(source) && isInPackage(source.fileName))
  );
}

export function belongsInFile(
  project: Project,
  { statement, names }: Request,
  module: WantedModule,
  all: readonly WantedModule[],
): boolean {
  const source = statement.getSourceFile();
  const { fileName } = source;
  const helpers = helpersFor(names);
  if (pastedRangeOf(source)) return true;
  if (project.texts.has(module.file) || mayBundleOneModule(project, project.packageOf(fileName))) return false;

  if (copierOf(project, module)) return !helpers.filter(isStateful).some((helper) => usersOf(helper, module) > 1);
  if (module.loads.length > 1) return false;
  const shadows = wouldShadow(source, helpers);
  if (isWholeServer(project, fileName) || isSecondModule(project, module, all))
    return !shadows || !lintConfigNames(project, fileName, /no-?shadow|airbnb|\bxo\b/i);
  // A shared config may forbid shadowing too.
  return areShort(names) && !(shadows && hasLinter(project, fileName));
}
