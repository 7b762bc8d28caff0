import { getOrCreate, memoize } from '../collections.js';
import { ts } from './compiler.js';
import { descendants, sourceOf } from './nodes.js';
import { allNodesOf } from './parse.js';

/** A declared name. A value and a type of the same name in one scope share a binding. */
export interface Binding {
  name: string;
  declarations: ts.Node[];
  references: ts.Identifier[];
}

export interface Scopes {
  bindings: readonly Binding[];
  /** Every name that the file declares or refers to, globals included. */
  names: ReadonlySet<string>;
  byIdentifier: ReadonlyMap<ts.Node, Binding>;
}

const { SyntaxKind: Kind } = ts;

const BLOCKS = new Set([
  Kind.SourceFile,
  Kind.Block,
  Kind.ModuleBlock,
  Kind.CaseBlock,
  Kind.ForStatement,
  Kind.ForInStatement,
  Kind.ForOfStatement,
  Kind.CatchClause,
]);

const BLOCK_SCOPED = new Set([
  Kind.FunctionDeclaration,
  Kind.ClassDeclaration,
  Kind.EnumDeclaration,
  Kind.InterfaceDeclaration,
  Kind.TypeAliasDeclaration,
  Kind.ModuleDeclaration,
  Kind.ImportClause,
  Kind.ImportSpecifier,
  Kind.NamespaceImport,
  Kind.ImportEqualsDeclaration,
  Kind.JSDocTypedefTag,
  Kind.JSDocCallbackTag,
]);

const blockAround = (node: ts.Node): ts.Node => ts.findAncestor(node.parent, ({ kind }) => BLOCKS.has(kind))!;

/** The node within which a declaration's name is visible. Undefined for members, labels and the like. */
function scopeOf(declaration: ts.Node): ts.Node | undefined {
  if (BLOCK_SCOPED.has(declaration.kind)) return blockAround(declaration);
  if (ts.isFunctionExpression(declaration) || ts.isClassExpression(declaration)) return declaration;
  if (ts.isParameter(declaration) || ts.isTypeParameterDeclaration(declaration)) return declaration.parent;
  if (ts.isBindingElement(declaration)) return scopeOf(declaration.parent.parent);
  if (!ts.isVariableDeclaration(declaration)) return undefined;
  if (ts.isCatchClause(declaration.parent) || declaration.parent.flags & ts.NodeFlags.BlockScoped)
    return blockAround(declaration);
  return ts.findAncestor(
    declaration,
    (node) => ts.isFunctionLike(node) || ts.isSourceFile(node) || ts.isModuleBlock(node),
  );
}

function isReference(identifier: ts.Identifier): boolean {
  const parent = identifier.parent as ts.Node &
    Partial<Record<'name' | 'propertyName' | 'right' | 'label' | 'tagName' | 'qualifier', ts.Node>>;
  if (ts.isShorthandPropertyAssignment(parent)) return true;
  if (ts.isExportSpecifier(parent))
    return !parent.parent.parent.moduleSpecifier && (parent.propertyName ?? parent.name) === identifier;
  if (ts.isQualifiedName(parent))
    return (
      parent.left === identifier && !ts.isImportTypeNode(ts.findAncestor(parent, (node) => !ts.isQualifiedName(node))!)
    );
  if (parent.tagName === identifier) return !(parent.flags & ts.NodeFlags.JSDoc);
  return ![parent.name, parent.propertyName, parent.label, parent.qualifier].includes(identifier);
}

export const scopesOf = memoize((source: ts.SourceFile): Scopes => {
  const tables = new Map<ts.Node, Map<string, Binding>>();
  const byIdentifier = new Map<ts.Node, Binding>();
  const names = new Set<string>();
  const references: ts.Identifier[] = [];
  for (const node of allNodesOf(source)) {
    if (!ts.isIdentifier(node)) continue;
    const scope = (node.parent as ts.NamedDeclaration).name === node ? scopeOf(node.parent) : undefined;
    if (scope) {
      const binding = getOrCreate(
        getOrCreate(tables, scope, () => new Map<string, Binding>()),
        node.text,
        () => ({ name: node.text, declarations: [], references: [] }),
      );
      binding.declarations.push(node.parent);
      byIdentifier.set(node, binding);
    } else if (isReference(node)) references.push(node);
    else continue;
    names.add(node.text);
  }
  for (const reference of references) {
    for (let scope: ts.Node | undefined = reference.parent; scope; scope = scope.parent) {
      const binding = tables.get(scope)?.get(reference.text);
      if (!binding) continue;
      binding.references.push(reference);
      byIdentifier.set(reference, binding);
      break;
    }
  }
  return { bindings: [...tables.values()].flatMap((table) => [...table.values()]), names, byIdentifier };
});

/** What an identifier declares or refers to. Undefined for a global, and for any other node. */
export const bindingOf = (node: ts.Node): Binding | undefined =>
  ts.isIdentifier(node) ? scopesOf(sourceOf(node)).byIdentifier.get(node) : undefined;

export const isGlobal = (node: ts.Node): node is ts.Identifier =>
  ts.isIdentifier(node) && !bindingOf(node) && isReference(node);

/** A use of a name that the file declares, as opposed to the declaration. */
export const isUseOfBinding = (node: ts.Node): boolean =>
  ts.isIdentifier(node) && bindingOf(node) !== undefined && isReference(node);

export const usesArguments = memoize((code: ts.Node): boolean =>
  descendants(code).some((node) => isGlobal(node) && node.text === 'arguments'),
);

/** The first of `candidates` that is not taken, or else the last with a number. */
export function firstFreeName(candidates: readonly string[], isTaken: (name: string) => boolean): string {
  let name = candidates.find((candidate) => !isTaken(candidate));
  for (let suffix = 2; name === undefined || isTaken(name); suffix++) name = `${candidates.at(-1)}${suffix}`;
  return name;
}

/** A name that means nothing yet anywhere in the file. */
export const freeName = (source: ts.SourceFile, ...candidates: string[]): string =>
  firstFreeName(candidates, (name) => scopesOf(source).names.has(name));
