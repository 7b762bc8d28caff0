// Declared types as a source of values: a parameter of type `McpServer` holds a server even if nothing calls it.
import { ts } from '../../engine/syntax/compiler.js';
import { inTypeScript, keyOf, literalText, parametersOf } from '../../engine/syntax/nodes.js';
import { collectionKindOf } from './builtins.js';
import { GLOBAL, ANY_KEY, type Cell, type Value } from './cells.js';
import type { Flow } from './flow.js';
import { read, readAt } from './members.js';

const TRANSPARENT = new Set([
  'Promise',
  'PromiseLike',
  'Awaited',
  'Readonly',
  'Partial',
  'Required',
  'NonNullable',
  'Pick',
  'Omit',
]);

/** The type that a declaration is given, in TypeScript or in JSDoc. */
export const annotationOf = (declaration: ts.Node & { type?: ts.TypeNode }): ts.TypeNode | undefined =>
  declaration.type ??
  (inTypeScript(declaration)
    ? undefined
    : ts.isFunctionLike(declaration)
      ? ts.getJSDocReturnType(declaration)
      : ts.getJSDocType(declaration));

function instantiateGlobal(flow: Flow, name: string, node: ts.NodeWithTypeArguments, out: Cell): boolean {
  const given = node.typeArguments?.map((argument) => flow.cell(argument));
  const kind = name === 'Record' ? 'shape' : collectionKindOf(name);
  if (!given?.[0]) return false;
  if (TRANSPARENT.has(name)) flow.link(given[0], out);
  else if (name === 'InstanceType') instantiate(flow, given[0], node, out);
  else if (name === 'ReturnType')
    flow.on(given[0], (fn) => fn.kind === 'function' && flow.link(flow.slot('returns', fn.node!), out));
  else if (name === 'Parameters') {
    const tuple = flow.madeBy(node, 'list');
    flow.add(out, tuple);
    flow.on(
      given[0],
      (fn) =>
        fn.kind === 'function' &&
        parametersOf(fn.node!).forEach((parameter, i) =>
          flow.link(flow.cell(parameter), flow.member(tuple, String(i))),
        ),
    );
  } else if (kind) {
    flow.link(given.at(-1)!, flow.member(flow.madeBy(node, kind), ANY_KEY));
    flow.add(out, flow.madeBy(node, kind));
  } else return false;
  return true;
}

/** From what a type's name stands for to the values of that type. */
export function instantiate(flow: Flow, names: Cell, node: ts.NodeWithTypeArguments, out: Cell): void {
  flow.on(names, (name) => {
    if (name.kind === 'type-name') flow.link(name.bases, out);
    else if (name.kind === 'class') flow.add(out, flow.madeBy(name.node!, 'instance'));
    else if (
      name.kind === 'external' &&
      !(
        (name.module === GLOBAL || /async_hooks$/.test(name.module!)) &&
        instantiateGlobal(flow, name.path[0] ?? '', node, out)
      )
    ) {
      const value = flow.model.declared(flow, name, node);
      if (value) flow.add(out, value);
    }
  });
}

function declareName(flow: Flow, name: ts.Node | undefined, meaning: Cell): void {
  if (!name) return;
  const typeName = flow.madeBy(name, 'type-name');
  flow.link(meaning, typeName.bases);
  flow.add(flow.cell(name), typeName);
}

function addShape(flow: Flow, node: ts.Node, members: readonly ts.Node[]): Value {
  const shape = flow.madeBy(node, 'shape');
  for (const member of members) {
    const key = keyOf(member);
    const type = ts.isJSDocPropertyLikeTag(member)
      ? member.typeExpression
      : ts.isMethodSignature(member)
        ? member
        : (member as ts.PropertySignature).type;
    if (key !== undefined) shape.declare(key);
    if (type) flow.link(flow.cell(type), flow.member(shape, key ?? ANY_KEY));
  }
  flow.add(flow.cell(node), shape);
  return shape;
}

export function addTypeNode(flow: Flow, node: ts.Node): void {
  const out = (): Cell => flow.cell(node);
  if (ts.isTypeReferenceNode(node)) instantiate(flow, flow.cell(node.typeName), node, out());
  else if (ts.isQualifiedName(node)) readAt(flow, node, flow.cell(node.left), node.right.text, out());
  else if (ts.isTypeQueryNode(node)) flow.link(flow.cell(node.exprName), out());
  else if (ts.isUnionTypeNode(node) || ts.isIntersectionTypeNode(node))
    for (const part of node.types) flow.link(flow.cell(part), out());
  else if (ts.isArrayTypeNode(node)) {
    flow.link(flow.cell(node.elementType), flow.member(flow.madeBy(node, 'list'), ANY_KEY));
    flow.add(out(), flow.madeBy(node, 'list'));
  } else if (ts.isIndexedAccessTypeNode(node))
    read(
      flow,
      flow.cell(node.objectType),
      ts.isLiteralTypeNode(node.indexType)
        ? (literalText(node.indexType.literal) ?? node.indexType.getText())
        : undefined,
      out(),
    );
  else if (ts.isTypeLiteralNode(node)) addShape(flow, node, node.members);
  else if (ts.isJSDocTypeLiteral(node)) addShape(flow, node, node.jsDocPropertyTags ?? []);
  else if (ts.isTypeAliasDeclaration(node)) declareName(flow, node.name, flow.cell(node.type));
  else if (ts.isJSDocTypedefTag(node) && node.typeExpression)
    declareName(flow, node.name, flow.cell(node.typeExpression));
  else if (ts.isTypeParameterDeclaration(node) && node.constraint)
    declareName(flow, node.name, flow.cell(node.constraint));
  else if (ts.isInterfaceDeclaration(node)) {
    const shape = addShape(flow, node, node.members);
    for (const base of node.heritageClauses?.flatMap(({ types }) => types) ?? [])
      instantiate(flow, flow.cell(base.expression), base, shape.bases);
    declareName(flow, node.name, out());
  } else if (node.kind === ts.SyntaxKind.StringKeyword || ts.isTemplateLiteralTypeNode(node))
    flow.add(out(), flow.string);
  else if (ts.isLiteralTypeNode(node)) flow.link(flow.cell(node.literal), out());
  else if (
    ts.isParenthesizedTypeNode(node) ||
    ts.isTypeOperatorNode(node) ||
    ts.isJSDocTypeExpression(node) ||
    ts.isJSDocNullableType(node) ||
    ts.isJSDocOptionalType(node)
  )
    flow.link(flow.cell(node.type), out());
}

/** Contextual typing: a function that is declared to be of some type gets that type's parameters. */
export function conform(flow: Flow, values: Cell, types: Cell): void {
  flow.on(values, (value) => {
    if (value.isPool || !['function', 'object', 'instance', 'list'].includes(value.kind)) return;
    flow.onInherited(types, (type) => {
      if (type.isPool || !['function', 'shape', 'list', 'modelled'].includes(type.kind))
        return !type.isPool && type.kind !== 'type-name';
      if (value !== type && !flow.conformed.get(type)?.has(value)) conformTo(flow, value, type);
      return true;
    });
  });
}

function conformTo(flow: Flow, value: Value, type: Value): void {
  flow.conformed.add(type, value);
  if (value.kind === 'function' && type.kind === 'modelled') flow.model.conform(flow, value, type);
  else if (value.kind === 'function' && type.kind === 'function') {
    const own = parametersOf(value.node!);
    parametersOf(type.node!).forEach(
      (parameter, i) => own[i] && !own[i].dotDotDotToken && flow.link(flow.cell(parameter), flow.cell(own[i])),
    );
  } else if (value.kind === 'list' && type.kind === 'list') conform(flow, value.contents, type.contents);
  else if ((value.kind === 'object' || value.kind === 'instance') && type.kind === 'shape')
    for (const key of value.declared)
      conform(flow, flow.member(value, key), flow.member(type, type.declared.has(key) ? key : ANY_KEY));
}
