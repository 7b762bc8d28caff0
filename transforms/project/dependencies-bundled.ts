// A package that ships the SDK in a bundle of one re-exporting module, and does not install it.
import { loadsOf } from '../../src/analysis/loads.js';
import { sectionsDeclaring } from '../../src/engine/manifest.js';
import { dirname, isWithin } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { fileOf } from '../../src/engine/syntax/nodes.js';
import { manual, type Observation } from '../../src/engine/transform.js';
import { shown, type Package } from '../../src/engine/workspace.js';
import { isHelperModule } from '../../src/mcp/helper-module.js';
import { moduleGraphOf } from '../../src/mcp/module-graph.js';
import { V1, isSdk } from '../../src/mcp/sdk/routes.js';
import { MESSAGES } from './dependencies-messages.js';

const isTypeImport = (node: ts.Node): boolean =>
  ts.isImportDeclaration(node) && node.importClause !== undefined && ts.isTypeOnlyImportDeclaration(node.importClause);

const shipsWithoutSdk = ({ manifest }: Package): boolean =>
  sectionsDeclaring(manifest, V1).join() === 'devDependencies' && Boolean(manifest['bin']);

/** Whether the package may get all that it bundles through one module. */
export const mayBundleOneModule = (project: Project, home: Package): boolean =>
  shipsWithoutSdk(home) &&
  moduleGraphOf(project)
    .sources.filter(({ fileName }) => project.packageOf(fileName) === home)
    .flatMap(loadsOf)
    .some(({ node, module }) => isSdk(module) && ts.isExportDeclaration(node));

export function unbundledHelpers(project: Project, home: Package): Observation[] {
  if (!shipsWithoutSdk(home)) return [];
  const graph = moduleGraphOf(project);
  return [...project.sources.values()]
    .filter((source) => isHelperModule(source) && project.packageOf(source.fileName) === home)
    .flatMap(({ fileName: helpers }) => {
      const loads = graph.sources
        .filter(({ fileName }) => isWithin(fileName, dirname(helpers)) && !graph.isTest(fileName))
        .flatMap(loadsOf)
        .filter(({ node, module }) => isSdk(module) && !isTypeImport(node))
        .map(({ node }) => node);
      const barrel = loads.find(ts.isExportDeclaration);
      // The protocol stages add imports of their own, so only the code as it was shows the convention.
      const wasDirect = (node: ts.Node): boolean =>
        new RegExp(`^import (?!type\\b)[^;]*?['"]${V1}`, 'm').test(project.original.get(fileOf(node)) ?? '');
      return barrel && !loads.some(wasDirect) ? manual(barrel, MESSAGES.unbundled(shown(project, helpers))) : [];
    });
}
