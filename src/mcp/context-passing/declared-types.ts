// The types that describe a function, and so have to change with it: interface members, function types, overridden methods.
import type { Value } from '../../analysis/flow/cells.js';
import { annotationOf } from '../../analysis/flow/types.js';
import { closure, getOrCreate, groupBy, memoize } from '../../engine/collections.js';
import { ts } from '../../engine/syntax/compiler.js';
import { bodyOf, descendants, hasModifier, inTypeScript, isInlineFunction, keyOf } from '../../engine/syntax/nodes.js';
import { bindingOf } from '../../engine/syntax/scopes.js';
import { callersOf } from '../call-graph.js';
import type { Program } from '../program.js';
import { sitesByHandlerOf } from '../call-paths.js';
import { holdersOf } from './holders.js';

/** What gives a function or a function type its name, or else the function itself. */
export function declarationOf(fn: ts.Node): ts.NamedDeclaration {
  const isNamedByParent =
    (isInlineFunction(fn) || ts.isFunctionTypeNode(fn)) &&
    !ts.isExpression(fn.parent) &&
    keyOf(fn.parent) !== undefined;
  return (isNamedByParent ? fn.parent : fn) as ts.NamedDeclaration;
}

/** For each function, the function types that an annotation or an `implements` holds it to. */
const conformedTypesOf = memoize((program: Program): Map<ts.Node, ts.Node[]> => {
  const { flow } = program;
  const found = new Map<ts.Node, ts.Node[]>();
  for (const type of program.nodes.filter((node) => ts.isFunctionLike(node) && !bodyOf(node) && !program.inTest(node)))
    for (const value of flow.valuesOf(type))
      for (const { node } of flow.conformed.get(value) ?? []) if (node) getOrCreate(found, node, () => []).push(type);
  return found;
});

function overriddenBy({ flow }: Program, member: ts.Node): ts.Node[] {
  if (!ts.isClassElement(member) || !ts.isClassLike(member.parent)) return [];
  return flow
    .lineageOf(member.parent)
    .flatMap(({ kind, node }) =>
      kind === 'class' && node !== member.parent ? (node as ts.ClassLikeDeclaration).members : [],
    )
    .filter((other) => keyOf(other) === keyOf(member))
    .flatMap((other) => flow.valuesOf(other).flatMap(({ kind, node }) => (kind === 'function' ? node! : [])));
}

export function declaredTypesOf(program: Program, fn: ts.Node): ts.SignatureDeclaration[] {
  const { flow } = program;
  const typesAt = (use: Parameters<typeof flow.valuesOf>[0]): ts.Node[] =>
    flow
      .valuesOf(use)
      .flatMap(({ kind, node }) => (kind === 'function' && !bodyOf(node!) && !program.inTest(node!) ? node! : []));
  const related = closure([fn], (member) => [
    ...(conformedTypesOf(program).get(member) ?? []),
    ...overriddenBy(program, declarationOf(member)),
    ...callersOf(program, member).flatMap((call) => typesAt((call as ts.CallExpression).expression)),
    ...(sitesByHandlerOf(program).get(member) ?? []).flatMap(({ handler }) => typesAt(handler)),
  ]);
  return [...related].slice(1) as ts.SignatureDeclaration[];
}

/** By name: the members of types and classes, and the types that are taken from a value or a member. */
const typeMentionsOf = memoize((program: Program) =>
  groupBy(
    program.nodes.filter(
      (node) =>
        ts.isMethodSignature(node) ||
        (ts.isPropertySignature(node) && !ts.isToken(node.type ?? node)) ||
        (ts.isClassElement(node) && ts.isClassLike(node.parent)) ||
        ts.isTypeQueryNode(node) ||
        ts.isIndexedAccessTypeNode(node),
    ),
    (node) =>
      ts.isTypeQueryNode(node) || ts.isIndexedAccessTypeNode(node)
        ? /(\w+)\W*$/.exec(node.getText())?.[1]
        : keyOf(node),
  ),
);

/** Whether something other than `types` may have to agree with the signature: a type, an overload, a decorator or a foreign class. */
export function isConstrained(program: Program, fn: ts.Node, types: readonly ts.Node[]): boolean {
  const { flow } = program;
  const declaration = declarationOf(fn);
  const { parent } = declaration;
  const isMember = ts.isClassLike(parent) || ts.isObjectLiteralExpression(parent);
  const isAmongTypes = (member: ts.Node): boolean =>
    flow
      .valuesOf(ts.isPropertySignature(member) ? member.type! : member)
      .some(({ node }) => node && types.includes(node));
  const agrees = (other: ts.Node): boolean =>
    ts.isTypeNode(other) || (isMember && (ts.isClassElement(other) ? other.parent === parent : !isAmongTypes(other)));
  const hasForeignBase =
    ts.isClassLike(parent) &&
    !hasModifier(declaration, ts.SyntaxKind.PrivateKeyword) &&
    (parent.heritageClauses ?? [])
      .flatMap((clause) => clause.types.flatMap(({ expression }) => flow.lineageOf(expression)))
      .some(({ kind }) => kind === 'external' || kind === 'opaque');
  const name = keyOf(declaration);
  return (
    hasForeignBase ||
    (!inTypeScript(fn) && !bodyOf(fn)) ||
    descendants(declaration).some(ts.isDecorator) ||
    ((declaration.name && bindingOf(declaration.name)?.declarations.length) ?? 1) > 1 ||
    (name !== undefined &&
      (typeMentionsOf(program).get(name) ?? []).some((other) => other !== declaration && agrees(other)))
  );
}

const mayHoldFunction = ({ kind }: Value): boolean => ['function', 'object', 'list', 'map', 'instance'].includes(kind);

/** Whether the flow analysis sees into each type that a function passes through on its way to an expression. */
export function hasOnlyKnownTypes(program: Program, use: ts.Node): boolean {
  const isKnown = (type: ts.TypeNode): boolean =>
    /^(any|unknown|Function)$/.test(type.getText()) || program.flow.valuesOf(type).length > 0;
  return holdersOf(program, use).every((holder) => {
    if (ts.findAncestor(holder, (outer) => (ts.isStatement(outer) ? 'quit' : ts.isSatisfiesExpression(outer))))
      return false;
    const isDeclaration =
      ts.isVariableDeclaration(holder) || ts.isParameter(holder) || ts.isPropertyDeclaration(holder);
    const type =
      isDeclaration && program.flow.valuesOf(holder).some(mayHoldFunction) ? annotationOf(holder) : undefined;
    return !type || isKnown(type);
  });
}
