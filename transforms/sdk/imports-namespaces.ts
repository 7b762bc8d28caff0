// Loads that give the whole module: `import * as`, `require()`, `import()` and import types.
import type { Read } from '../../src/analysis/flow/flow.js';
import { namespaceOf } from '../../src/analysis/flow/modules.js';
import type { Load } from '../../src/analysis/loads.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { destinationOf, mainDestinationOf, type Destination } from './facts/destinations.js';
import { isV1, routesOf } from '../../src/mcp/sdk/routes.js';
import { getOrCreate, groupBy, memoize, unique } from '../../src/engine/collections.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { requestImport } from '../../src/engine/syntax/imports.js';
import { fileOf, isAccess, keyOf } from '../../src/engine/syntax/nodes.js';
import { removeMembers, renameKey, replace, replaceString } from '../../src/engine/syntax/rewrite.js';
import { scopesOf } from '../../src/engine/syntax/scopes.js';
import { fixed, manual, type Fix, type Observation } from '../../src/engine/transform.js';
import { removedExport } from './imports-removed.js';
import { MESSAGES } from './imports-messages.js';

const readsByLoad = memoize(({ flow }: Program): Map<ts.Node, Read[]> => {
  const found = new Map<ts.Node, Read[]>();
  for (const read of flow.reads)
    for (const { kind, node, module } of read.receiver.values)
      if (kind === 'external' && node && isV1(module)) getOrCreate(found, node, () => []).push(read);
  return found;
});

const isTakenAtTop = (name: ts.Node): boolean =>
  scopesOf(name.getSourceFile()).bindings.some(
    (binding) =>
      binding.name === name.getText() &&
      !binding.declarations.some((declaration) => ts.isBindingElement(declaration)) &&
      !ts.findAncestor(binding.declarations[0], ts.isBlock),
  );

/** A name that went elsewhere than the rest of its module gets an import of its own. */
function importApart({ node }: Read, to: Destination): Fix | undefined {
  if (isAccess(node) || ts.isQualifiedName(node)) {
    const request = requestImport(node, to.module, to.name, to.isType);
    return [request, replace(node, request.local)];
  }
  const isSimple = ts.isBindingElement(node) && ts.isIdentifier(node.name) && !isTakenAtTop(node.name);
  return isSimple
    ? [{ file: fileOf(node), module: to.module, name: to.name, local: node.name.getText(), typeOnly: false }]
    : undefined;
}

function renameInPlace({ node, key }: Read, to: Destination): Fix | undefined {
  if (to.name === key) return [];
  if (ts.isImportTypeNode(node))
    return [replace(node.qualifier!, to.name + node.qualifier!.getText().slice(key.length))];
  return ts.isImportSpecifier(node) || ts.isExportSpecifier(node) ? undefined : [renameKey(node, to.name)];
}

/** The edits for what a mock's factory reads from the real module. Undefined if some of that is no longer in `home`. */
export function renamesFor(project: Project, { node, module = '' }: Load, home: string): Fix | undefined {
  const fixes = (readsByLoad(programOf(project)).get(node) ?? []).map((read) => {
    const to = destinationOf(project, read.node, module, read.key);
    return to?.module === home ? renameInPlace(read, to) : undefined;
  });
  return fixes.includes(undefined) ? undefined : fixes.flatMap((fix) => fix!);
}

export function moveNamespace(project: Project, load: Load): Observation[] {
  const { node, specifier, module = '' } = load;
  const program = programOf(project);
  const uses = (readsByLoad(program).get(node) ?? [])
    .filter(({ key }) => key !== 'then')
    .map((read) => ({ read, to: destinationOf(project, read.node, module, read.key)! }));
  const lost = uses.find(({ to }) => !to);
  const home =
    uses.find(({ to, read }) => to && (!to.module.startsWith('.') || read.node === node))?.to.module ??
    mainDestinationOf(project, node, module);
  if (lost || !home) return [removedExport(lost?.read.node ?? node, module, lost?.read.key)];

  const namespace = namespaceOf(program.flow, load);
  const isSplit = unique([...routesOf(module).values()].map((route) => route.home)).length > 1;
  const computed = isSplit
    ? program.nodes.find(
        (access) =>
          ts.isElementAccessExpression(access) &&
          keyOf(access) === undefined &&
          program.flow.cell(access.expression).values.has(namespace),
      )
    : undefined;
  const fixes = uses.map(({ read, to }) => (to.module === home ? renameInPlace(read, to) : importApart(read, to)));
  const stuck = computed ?? uses[fixes.indexOf(undefined)]?.read.node;
  if (stuck) return [manual(stuck, MESSAGES['split-module'](stuck, module))];

  // `require(…) as typeof import(…)` is two loads with the same uses. The one that runs edits them.
  const isSecond =
    ts.isImportTypeNode(node) &&
    uses.some(({ read }) =>
      [...read.receiver.values].some(
        (value) => value !== namespace && value.node && !ts.isImportTypeNode(value.node) && isV1(value.module),
      ),
    );
  const leaving = groupBy(
    uses.flatMap(({ read, to }) => (to.module !== home && ts.isBindingElement(read.node) ? [read.node] : [])),
    ({ parent }) => parent,
  );
  const edits = isSecond
    ? []
    : [
        ...fixes.flatMap((fix) => fix!),
        ...[...leaving].flatMap(([pattern, members]) => removeMembers(pattern.elements, members)),
      ];
  return [
    fixed(specifier, MESSAGES.namespace(module, unique([home, ...uses.map(({ to }) => to.module)])), [
      replaceString(specifier, home),
      ...edits,
    ]),
  ];
}
