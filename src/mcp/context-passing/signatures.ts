// Which functions can take the request's context, with every use of them in sight.
import { ITERATING_METHODS } from '../../analysis/flow/builtins.js';
import { groupBy, memoize, unique } from '../../engine/collections.js';
import { ts } from '../../engine/syntax/compiler.js';
import {
  descendants,
  hasModifier,
  isInlineFunction,
  isWritten,
  keyOf,
  methodCall,
  ownerOf,
  parametersOf,
} from '../../engine/syntax/nodes.js';
import { bindingOf, usesArguments } from '../../engine/syntax/scopes.js';
import { callersOf, mentionsOf } from '../call-graph.js';
import type { Program } from '../program.js';
import { hasRole } from '../sdk/roles.js';
import { sitesByHandlerOf } from '../ways.js';
import { exportsIt, isNamedInTests, isPublished } from './other-users.js';

export interface Signature {
  fn: ts.FunctionLikeDeclaration;
  /** The parameter that has the context already. */
  context: ts.ParameterDeclaration | undefined;
  /** Where a new parameter for it goes. */
  position: number;
  /** Empty for a handler, which only the SDK calls. */
  calls: ts.CallExpression[];
}

/** The function whose context a node can read. The callback of `list.map` and its kin reads that of the function around it. */
export function contextOwnerOf(node: ts.Node): ts.Node {
  const fn = ownerOf(node);
  const runsInPlace = isInlineFunction(fn) && ITERATING_METHODS.has(methodCall(fn.parent)?.name ?? '');
  return runsInPlace ? contextOwnerOf(fn.parent) : fn;
}

/** What gives a function its name, unless that also gives it a type. */
function declarationOf(fn: ts.FunctionLikeDeclaration): ts.NamedDeclaration | undefined {
  const isUntyped = (holder: ts.Node): boolean =>
    (ts.isVariableDeclaration(holder) || ts.isPropertyDeclaration(holder)) && !holder.type;
  const declaration = isInlineFunction(fn) ? fn.parent : fn;
  if (ts.isObjectLiteralExpression(declaration.parent))
    return isUntyped(declaration.parent.parent) ? (declaration as ts.ObjectLiteralElement) : undefined;
  return isUntyped(declaration) || ts.isFunctionDeclaration(fn) || ts.isMethodDeclaration(fn)
    ? (declaration as ts.NamedDeclaration)
    : undefined;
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

/** Whether a type, an overload, a decorator or a related class has to agree with the signature. */
function isConstrained(program: Program, declaration: ts.NamedDeclaration): boolean {
  const { parent } = declaration;
  const isMember = ts.isClassLike(parent) || ts.isObjectLiteralExpression(parent);
  const inherits = (owner: ts.Node): boolean => ts.isClassLike(owner) && owner.heritageClauses !== undefined;
  const agrees = (other: ts.Node): boolean =>
    ts.isTypeNode(other) ||
    (isMember && (!ts.isClassElement(other) || other.parent === parent || inherits(other.parent) || inherits(parent)));
  const hasForeignBase =
    ts.isClassLike(parent) &&
    !hasModifier(declaration, ts.SyntaxKind.PrivateKeyword) &&
    (parent.heritageClauses ?? [])
      .flatMap(({ types }) => types.flatMap(({ expression }) => program.flow.lineageOf(expression)))
      .some(({ kind }) => kind === 'external' || kind === 'opaque');
  return (
    hasForeignBase ||
    descendants(declaration).some(ts.isDecorator) ||
    (bindingOf(declaration.name!)?.declarations.length ?? 1) > 1 ||
    (typeMentionsOf(program).get(keyOf(declaration)) ?? []).some((other) => other !== declaration && agrees(other))
  );
}

/** Whether a named function can change, if these are all its uses. */
function isOnlyUsedBy(program: Program, fn: ts.FunctionLikeDeclaration, isUse: (mention: ts.Node) => boolean): boolean {
  const declaration = declarationOf(fn);
  const name = declaration && keyOf(declaration);
  return (
    name !== undefined &&
    !isConstrained(program, declaration!) &&
    !isPublished(program, declaration!) &&
    !isNamedInTests(program, fn, name) &&
    callersOf(program, fn).length === (program.flow.callers.get(fn)?.size ?? 0) &&
    (mentionsOf(program).get(fn) ?? []).every((mention) => isUse(mention) || exportsIt(mention))
  );
}

/** A parameter that stands for the whole context, everywhere in its function. */
function isWholeContext({
  name,
  questionToken,
  dotDotDotToken,
  initializer,
  type,
  parent,
}: ts.ParameterDeclaration): boolean {
  const binding = bindingOf(name);
  const isHidden = (node: ts.Node): boolean => bindingOf(node)?.name === binding!.name && bindingOf(node) !== binding;
  return (
    binding !== undefined &&
    !(questionToken ?? dotDotDotToken ?? initializer) &&
    /^(ServerContext|)$/.test(type?.getText() ?? '') &&
    !binding.references.some(isWritten) &&
    !descendants(parent).some(isHidden)
  );
}

function asHandler(program: Program, fn: ts.FunctionLikeDeclaration): Signature | undefined {
  const sites = sitesByHandlerOf(program).get(fn)!;
  const [position, ...others] = unique(sites.flatMap(({ positions }) => positions));
  if (position === undefined || others.length > 0 || callersOf(program, fn).length > 0) return undefined;
  const parameters = parametersOf(fn);
  const context = parameters[position];
  if (
    context
      ? !isWholeContext(context)
      : parameters.some(({ dotDotDotToken, questionToken }) => dotDotDotToken ?? questionToken)
  )
    return undefined;
  const given = sites.flatMap(({ handler }) => {
    const bound = methodCall(handler);
    return bound?.name === 'bind' && bound.call.arguments.length === 1 ? [handler, bound.receiver] : handler;
  });
  const isRegistered = (mention: ts.Node): boolean => given.includes(mention);
  const isDirect =
    given.every((handler) => handler === fn) ||
    (given.every((handler) => program.flow.valuesOf(handler).every(({ node }) => node === fn)) &&
      isOnlyUsedBy(program, fn, isRegistered));
  const isOfServer = sites.every(
    ({ positions, owner }) => positions.length > 0 && !(owner && hasRole(owner, 'client')),
  );
  return isDirect && isOfServer ? { fn, context, position, calls: [] } : undefined;
}

function asHelper(program: Program, fn: ts.FunctionLikeDeclaration): Signature | undefined {
  const { flow } = program;
  const calls = callersOf(program, fn).filter(ts.isCallExpression);
  const isCalled = (mention: ts.Node): boolean => calls.some(({ expression }) => expression === mention);
  const callsOnlyIt = (call: ts.CallExpression): boolean =>
    (ts.isIdentifier(call.expression) || ts.isPropertyAccessExpression(call.expression)) &&
    !ts.isOptionalChain(call) &&
    !call.arguments.some(ts.isSpreadElement) &&
    flow.functionsOf(call.expression).length > 0 &&
    flow.valuesOf(call.expression).every(({ node }) => node === fn);
  if (calls.length === 0 || calls.length < callersOf(program, fn).length) return undefined;
  if (!calls.every(callsOnlyIt) || !isOnlyUsedBy(program, fn, isCalled)) return undefined;

  const parameters = parametersOf(fn);
  const optional = parameters.findIndex((each) => each.questionToken ?? each.dotDotDotToken ?? each.initializer);
  const position = Math.min(optional < 0 ? parameters.length : optional, ...calls.map((call) => call.arguments.length));
  const context = parameters.slice(0, position).find((parameter, index) => {
    const given = calls.map((call) => flow.valuesOf(call.arguments[index]!));
    return (
      given.every((values) => values.length > 0 && values.every((value) => hasRole(value, 'context'))) &&
      isWholeContext(parameter)
    );
  });
  return { fn, context, position, calls };
}

export const signatureOf = memoize((program: Program) =>
  memoize((owner: ts.Node): Signature | undefined => {
    const fn = owner as ts.FunctionLikeDeclaration;
    if (!ts.isFunctionLike(owner) || fn.asteriskToken || usesArguments(fn) || program.flow.handedOut.has(fn))
      return undefined;
    return sitesByHandlerOf(program).has(fn) ? asHandler(program, fn) : asHelper(program, fn);
  }),
);
