// Values that cross files: every form of import and export.
import { basename } from '../../engine/paths.js';
import type { Project } from '../../engine/project.js';
import { ts } from '../../engine/syntax/compiler.js';
import { descendants, hasModifier, invocationOf } from '../../engine/syntax/nodes.js';
import { bindingOf, isGlobal } from '../../engine/syntax/scopes.js';
import { loadsOf, type Load } from '../loads.js';
import { Cell, Value } from './cells.js';
import type { Flow } from './flow.js';
import { read, readAt } from './members.js';
import { instantiate } from './types.js';

/** The namespace object of another package. Each load has its own, so that its uses can be told apart. */
export const namespaceOf = (flow: Flow, load: Load, module: string = load.module!): Value =>
  flow.intern(load.node, 'namespace', () => new Value('external', { module, node: load.node }));

function loaded(flow: Flow, project: Project, load: Load): Cell {
  const files = flow.model.targetsOf(load);
  const targets = files.map((file) => project.sources.get(file));
  const vendored = files.find((file) => project.unparsed.has(file));
  const cell = new Cell();
  const modelled = flow.model.modelledModuleOf(load);
  if (modelled) flow.add(cell, namespaceOf(flow, load, modelled));
  else if (vendored) flow.add(cell, namespaceOf(flow, load, basename(vendored)));
  else if (!targets.some(Boolean)) flow.add(cell, namespaceOf(flow, load, load.module ?? '(computed)'));
  else for (const source of targets) if (source) flow.link(flow.slot('exports', source), cell);
  return cell;
}

function addImportClause(flow: Flow, { name, namedBindings }: ts.ImportClause, module: Cell): void {
  if (name) {
    read(flow, module, 'default', flow.cell(name));
    // The default export of CommonJS is `module.exports`.
    flow.on(
      module,
      (value) => !(value.kind === 'module' && value.declared.has('default')) && flow.add(flow.cell(name), value),
    );
  }
  if (!namedBindings) return;
  if (ts.isNamespaceImport(namedBindings)) return flow.link(module, flow.cell(namedBindings.name));
  for (const specifier of namedBindings.elements)
    readAt(flow, specifier, module, (specifier.propertyName ?? specifier.name).text, flow.cell(specifier.name));
}

function exportAs(flow: Flow, source: ts.SourceFile, name: string): Cell {
  const module = flow.madeBy(source, 'module');
  module.declare(name);
  return flow.member(module, name);
}

function addLoad(flow: Flow, load: Load, module: Cell): void {
  const { node } = load;
  const source = node.getSourceFile();
  if (ts.isImportDeclaration(node) || ts.isJSDocImportTag(node)) {
    if (node.importClause) addImportClause(flow, node.importClause, module);
  } else if (ts.isExportDeclaration(node)) {
    const clause = node.exportClause;
    if (!clause) flow.link(module, flow.madeBy(source, 'module').bases);
    else if (ts.isNamespaceExport(clause)) flow.link(module, exportAs(flow, source, clause.name.text));
    else
      for (const specifier of clause.elements)
        readAt(
          flow,
          specifier,
          module,
          (specifier.propertyName ?? specifier.name).text,
          exportAs(flow, source, specifier.name.text),
        );
  } else if (ts.isImportTypeNode(node)) {
    const named = node.isTypeOf ? flow.cell(node) : new Cell();
    if (node.qualifier) readAt(flow, node, module, node.qualifier.getText().split('.')[0], named);
    else flow.link(module, named);
    if (!node.isTypeOf) instantiate(flow, named, node, flow.cell(node));
  } else flow.link(module, flow.cell(node));
}

function addExport(flow: Flow, source: ts.SourceFile, statement: ts.Statement): void {
  if (ts.isExportAssignment(statement))
    flow.link(
      flow.cell(statement.expression),
      statement.isExportEquals ? flow.slot('exports', source) : exportAs(flow, source, 'default'),
    );
  else if (ts.isImportEqualsDeclaration(statement))
    flow.link(flow.cell(statement.moduleReference), flow.cell(statement.name));
  else if (
    ts.isExportDeclaration(statement) &&
    !statement.moduleSpecifier &&
    statement.exportClause &&
    ts.isNamedExports(statement.exportClause)
  )
    for (const { name, propertyName = name } of statement.exportClause.elements)
      flow.link(flow.cell(propertyName), exportAs(flow, source, name.text));
  if (!hasModifier(statement, ts.SyntaxKind.ExportKeyword)) return;
  const { name } = statement as ts.DeclarationStatement;
  if (hasModifier(statement, ts.SyntaxKind.DefaultKeyword))
    return flow.link(flow.cell(name ?? statement), exportAs(flow, source, 'default'));
  const names = ts.isVariableStatement(statement)
    ? statement.declarationList.declarations.flatMap((declaration) => descendants(declaration.name))
    : [name];
  for (const declared of names)
    if (declared && bindingOf(declared)?.declarations.includes(declared.parent))
      flow.link(flow.cell(declared), exportAs(flow, source, declared.getText()));
}

/** The calls of the function that a test runner gives a mock's factory, to load the real module. */
function originalLoadsOf({ node }: Load): ts.Node[] {
  const factory = (node as ts.CallExpression).arguments[1];
  const loader = factory && ts.isFunctionLike(factory) ? factory.parameters[0] : undefined;
  return (loader && bindingOf(loader.name)?.references.flatMap((reference) => invocationOf(reference) ?? [])) ?? [];
}

/** `helper(require(…), exports)`, which is what compilers make of `export *` in CommonJS. */
function isCopiedToExports({ node }: Load): boolean {
  const [from, to] = ts.isCallExpression(node.parent) ? node.parent.arguments : [];
  return from === node && to !== undefined && isGlobal(to) && to.text === 'exports';
}

export function addModule(flow: Flow, project: Project, source: ts.SourceFile): void {
  flow.add(flow.slot('exports', source), flow.madeBy(source, 'module'));
  for (const statement of source.statements) addExport(flow, source, statement);
  for (const load of loadsOf(source)) {
    if (load.kind === 'mock') {
      for (const call of originalLoadsOf(load)) flow.link(loaded(flow, project, load), flow.cell(call));
      continue;
    }
    const module = loaded(flow, project, load);
    // Re-exports are linked before any import reads through them.
    if (isCopiedToExports(load)) flow.link(module, flow.madeBy(source, 'module').bases);
    if (ts.isExportDeclaration(load.node) && !load.node.exportClause) addLoad(flow, load, module);
    else if (ts.isExportDeclaration(load.node)) {
      const clause = load.node.exportClause!;
      for (const { name } of ts.isNamedExports(clause) ? clause.elements : [clause]) exportAs(flow, source, name.text);
    }
    if (!ts.isExportDeclaration(load.node) || load.node.exportClause) flow.later(() => addLoad(flow, load, module));
  }
}
