// SDK v1 was one package with many modules. v2 is several packages with few.
import { loadsOf, type Load } from '../../src/analysis/loads.js';
import { moduleGraphOf } from '../../src/mcp/module-graph.js';
import { isV1 } from '../../src/mcp/sdk/routes.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { namedImportsOf } from '../../src/engine/syntax/imports.js';
import { contains, inTypeScript } from '../../src/engine/syntax/nodes.js';
import type { Observation } from '../../src/engine/transform.js';
import type { Migration } from '../../src/mcp/settings.js';
import { typeArgumentRemovals } from './imports-generics.js';
import { moveDocumentedImport, moveNamedExports, moveNamedImports, moveStarExport } from './imports-lists.js';
import { moveNamespace } from './imports-namespaces.js';
import { MESSAGES } from './imports-messages.js';

function move(project: Project, load: Load): Observation[] {
  const { node } = load;
  const named = namedImportsOf(node.getSourceFile()).find(({ statement }) => contains(statement, node));
  const isPlainList =
    named &&
    (ts.isNamedImports(named.braces) ||
      (!inTypeScript(node) &&
        named.braces.elements.every(
          ({ name, initializer, dotDotDotToken }) => ts.isIdentifier(name) && !initializer && !dotDotDotToken,
        )));
  if (isPlainList && !(node.flags & ts.NodeFlags.JSDoc) && named.braces.elements.length > 0)
    return moveNamedImports(project, load, named);
  const braces = ts.isJSDocImportTag(node) ? node.importClause?.namedBindings : undefined;
  if (braces && ts.isNamedImports(braces)) return moveDocumentedImport(project, load, braces);
  if (ts.isExportDeclaration(node) && !node.exportClause) return moveStarExport(project, load);
  if (ts.isExportDeclaration(node) && ts.isNamedExports(node.exportClause!) && node.exportClause.elements.length > 0)
    return moveNamedExports(project, load, node.exportClause);
  return moveNamespace(project, load);
}

export const imports: Migration = {
  id: 'imports',
  after: ['frameworks', 'telemetry', 'genai'],
  role: 'needed',
  messages: MESSAGES,
  run: (project) => [
    ...typeArgumentRemovals(project),
    ...moduleGraphOf(project)
      .sources.flatMap(loadsOf)
      .filter(({ kind, module }) => kind === 'load' && isV1(module))
      .flatMap((load) => move(project, load)),
  ],
};
