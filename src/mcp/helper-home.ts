// The folder of a package's helper module.
import { resolverOf } from '../analysis/resolve.js';
import { isShippedWith } from '../analysis/shipping.js';
import { closure, groupBy, memoize } from '../engine/collections.js';
import { dependencyNames } from '../engine/manifest.js';
import { ancestorsOf, dirname, extname, isWithin, join, relative } from '../engine/paths.js';
import { byCodeUnit } from '../engine/plan.js';
import type { Project } from '../engine/project.js';
import { isWranglerConfig } from '../engine/workspace.js';
import { HELPER_FILE } from './helper-module.js';
import { moduleGraphOf } from './module-graph.js';
import { isMcpHandler } from './sdk/frameworks.js';
import { isSdk } from './sdk/routes.js';

/** The extension of a helper module that this file can load: the same language, and the same module format. */
export const helperExtensionFor = (file: string): string => extname(file).toLowerCase().replace(/x$/, '');

const moduleIn = (dir: string, user: string): string => join(dir, HELPER_FILE + helperExtensionFor(user));

function topFolderOf(project: Project, file: string): string {
  const owner = project.packageOf(file);
  const { rootDir } = resolverOf(project).compilerPaths(owner);
  if (rootDir && rootDir !== owner.dir && isWithin(rootDir, owner.dir) && isWithin(file, rootDir)) return rootDir;
  const top = relative(owner.dir, dirname(file)).split('/')[0]!;
  // Vercel deploys each file in `api` as a function.
  return top === 'api' && dependencyNames(owner.manifest).some(isMcpHandler) ? owner.dir : join(owner.dir, top);
}

/** The highest folder of a file's source tree from which a module is built and shipped as the file is. */
function sourceRootOf(project: Project, file: string): string {
  const top = topFolderOf(project, file);
  const folders = ancestorsOf(dirname(file)).filter((dir) => isWithin(dir, top));
  const hasModule = (dir: string): boolean => project.texts.has(moduleIn(dir, file));
  return (
    folders.findLast(hasModule) ?? folders.findLast((dir) => isShippedWith(project, file, moduleIn(dir, file))) ?? top
  );
}

/** The project's own files that use the SDK, by the module that their folder would have. */
const sdkFilesByModule = memoize((project: Project): Map<string, string[]> => {
  const graph = moduleGraphOf(project);
  const files = graph.sources
    .map(({ fileName }) => fileName)
    .filter((file) => !graph.isTest(file) && graph.modulesNamedBy(file).some(isSdk));
  return groupBy(files, (file) => moduleIn(sourceRootOf(project, file), file));
});

/** Each entry of such a package may be for another platform, which has to be spared Node's modules. */
function buildsForEdge(project: Project, file: string): boolean {
  const { dir, manifest } = project.packageOf(file);
  return (
    dependencyNames(manifest).includes('next') ||
    [...project.texts.keys()].some((other) => isWranglerConfig(other) && isWithin(other, dir))
  );
}

/** A test, or a folder like `bin`, shares the module of the larger source tree that it loads. */
export function helperHomeOf(project: Project, file: string): string {
  const graph = moduleGraphOf(project);
  const own = moduleIn(sourceRootOf(project, file), file);
  const filesOf = (module: string): string[] => sdkFilesByModule(project).get(module) ?? [];
  const others = [...sdkFilesByModule(project).keys()].filter(
    (module) =>
      module !== own && extname(module) === extname(own) && project.packageOf(module) === project.packageOf(file),
  );
  if (others.length === 0 || (!graph.isTest(file) && buildsForEdge(project, file))) return dirname(own);
  const loadedFrom = (module: string): string[] => {
    const users = module !== own ? filesOf(module) : graph.isTest(file) ? [file] : [file, ...filesOf(own)];
    return others.filter((other) => users.some((user) => filesOf(other).some((used) => graph.reach(user).has(used))));
  };
  const exists = (module: string): number => Number(project.texts.has(module));
  const [best] = [...closure([own], loadedFrom)]
    .filter((module) => module === own || graph.isTest(file) || isShippedWith(project, filesOf(module)[0]!, module))
    .sort(
      (a, b) =>
        exists(b) - exists(a) ||
        filesOf(b).length - filesOf(a).length ||
        Number(a === own) - Number(b === own) ||
        byCodeUnit(a, b),
    );
  return dirname(best!);
}
