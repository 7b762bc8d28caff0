// Where a value goes within a test file. The flow analysis does not follow what a mock records, so this goes by names.
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  comparedWith,
  inTypeScript,
  invocationOf,
  isAccess,
  isAssignment,
  isInlineFunction,
  isNothing,
  isWritten,
  keyOf,
  methodCall,
  outermost,
  ownerOf,
  returnedBy,
  unwrap,
  valueUnder,
  type Access,
  type MethodCall,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf, isUseOfBinding } from '../../../src/engine/syntax/scopes.js';
import { assertionOn } from './assertions.js';

export interface ValueUses {
  /** The expressions, with their casts, and the patterns that make use of the value. */
  ends: ts.Node[];
  /** The types that it is cast to or declared with on the way. */
  types: ts.TypeNode[];
  /** The variables and functions on the way that may also stand for something else. */
  shared: ts.Node[];
}

/** The function of this file that an expression is, or names. */
export function localFunction(expression: ts.Node | undefined): ts.FunctionLikeDeclaration | undefined {
  if (!expression) return undefined;
  const node = unwrap(expression);
  if (isInlineFunction(node)) return node;
  const [declaration, ...others] = bindingOf(node)?.declarations ?? [];
  if (!declaration || others.length > 0) return undefined;
  if (ts.isFunctionDeclaration(declaration)) return declaration;
  const value = ts.isVariableDeclaration(declaration) && declaration.initializer && unwrap(declaration.initializer);
  return value && isInlineFunction(value) ? value : undefined;
}

/** Every call of a named function, unless it is also handed on. */
function callsOf(fn: ts.Node): ts.CallExpression[] | undefined {
  const named = ts.isFunctionDeclaration(fn) ? fn : fn.parent;
  const name = named && (ts.isFunctionDeclaration(named) || ts.isVariableDeclaration(named)) ? named.name : undefined;
  const isExported = name && ts.getCombinedModifierFlags(named as ts.Declaration) & ts.ModifierFlags.Export;
  const calls = name && !isExported ? bindingOf(name)?.references.map(invocationOf) : undefined;
  return calls?.every((call) => call && ts.isCallExpression(call)) ? (calls as ts.CallExpression[]) : undefined;
}

/** One step on from an expression, with all the expressions that can take the same step. */
function stepFrom(outer: ts.Node): { to: ts.Node[]; from: ts.Node[] } | undefined {
  const { parent } = outer;
  if (ts.isVariableDeclaration(parent)) {
    const isExported = ts.getCombinedModifierFlags(parent) & ts.ModifierFlags.Export;
    return isExported ? undefined : { to: [parent.name], from: [] };
  }
  if (isAssignment(parent) && parent.right === outer) {
    const declaration = bindingOf(parent.left)?.declarations[0];
    return declaration && ts.isVariableDeclaration(declaration) ? { to: [declaration.name], from: [] } : undefined;
  }
  if (ts.isReturnStatement(parent) || (ts.isArrowFunction(parent) && parent.body === outer)) {
    const calls = callsOf(ownerOf(outer));
    return calls && { to: calls, from: returnedBy(ownerOf(outer)) };
  }
  if (!ts.isCallExpression(parent) || parent.expression === outer) return undefined;
  if (methodCall(parent)?.name === 'mocked') return { to: [parent], from: [] };
  const [fn, index] = [localFunction(parent.expression), parent.arguments.indexOf(outer as ts.Expression)];
  const [parameter, calls] = [fn?.parameters[index], fn && callsOf(fn)];
  return parameter && calls && !parameter.dotDotDotToken
    ? { to: [parameter.name], from: calls.flatMap((call) => call.arguments[index] ?? []) }
    : undefined;
}

/** `starts` are expressions, declared names or patterns. */
export function valueUsesOf(starts: readonly ts.Node[]): ValueUses {
  const [ends, types, sources]: [ts.Node[], ts.TypeNode[], ts.Node[]] = [[], [], []];
  const passed = new Set(starts);
  for (const node of passed) {
    if (ts.isObjectBindingPattern(node) || ts.isArrayBindingPattern(node)) {
      const { type } = node.parent as ts.VariableDeclaration;
      if (type) types.push(type);
      ends.push(node);
    } else if (bindingOf(node) && !isUseOfBinding(node)) {
      const { type, initializer } = node.parent as ts.VariableDeclaration;
      if (type) types.push(type);
      if (initializer && !passed.has(initializer)) sources.push(initializer);
      for (const reference of bindingOf(node)!.references) {
        if (!isWritten(reference)) passed.add(reference);
        else sources.push((outermost(reference).parent as ts.BinaryExpression).right ?? reference);
      }
    } else {
      const outer = outermost(node);
      for (let inner = node; inner !== outer; inner = inner.parent)
        if (ts.isAssertionExpression(inner.parent)) types.push(inner.parent.type);
      const step = stepFrom(outer);
      if (!step) ends.push(outer);
      for (const next of step?.to ?? []) passed.add(next);
      sources.push(...(step?.from ?? []));
    }
  }
  return { ends, types, shared: sources.filter((source) => !passed.has(unwrap(source)) && !isNothing(source)) };
}

/** The method that is called on an expression. */
export function methodOn(receiver: ts.Node): MethodCall | undefined {
  const access = accessOn(receiver);
  const call = access && invocationOf(access);
  return call && methodCall(call);
}

/** The `toBe(…)` of `expect(subject).not.toBe(…)`. */
export function matcherOn(subject: ts.Node): MethodCall | undefined {
  const { parent } = outermost(subject);
  if (!ts.isCallExpression(parent) || parent.expression.getText() !== 'expect') return undefined;
  const first = accessOn(parent);
  return methodOn(first && !invocationOf(first) ? first : parent);
}

/** Whether all that is asked of a value is whether there is one. */
export function isOnlyTested(end: ts.Node): boolean {
  const { parent } = end;
  const other = comparedWith(end);
  if (other) return isNothing(other);
  if (ts.isConditionalExpression(parent)) return parent.condition === end;
  if (ts.isBinaryExpression(parent)) return parent.operatorToken.getText() === '&&' && parent.left === end;
  return (
    ts.isIfStatement(parent) ||
    ts.isExpressionStatement(parent) ||
    (ts.isPrefixUnaryExpression(parent) && parent.operator === ts.SyntaxKind.ExclamationToken) ||
    /^(toBe(Defined|Undefined|Truthy|Falsy)|ok|truthy|falsy|exist|undefined|isDefined)$/.test(
      assertionOn(end)?.name ?? '',
    )
  );
}

/** `any`, or a mock of no particular function. */
const isLoose = (type: ts.Node): boolean =>
  /^(any(\[\])*|((jest|vi)\.)?(Mock|SpyInstance|MockInstance)|(sinon\.)?Sinon(Stub|Spy)|ReturnType<typeof \w+\.fn>)$/.test(
    type.getText(),
  );

/** What `fake.member` is, where `fake` is an object literal with no declared type. */
function memberOfPlainFake(access: Access): ts.Node | undefined {
  const declaration = bindingOf(access.expression)?.declarations[0];
  const isInferred = declaration && ts.isVariableDeclaration(declaration) && !declaration.type;
  const value = isInferred ? valueUnder(declaration.initializer, keyOf(access) ?? '') : undefined;
  return value && ts.isCallExpression(value) && value.end <= access.pos ? value : undefined;
}

/** Whether the compiler takes an expression for `any`, so that what is read from it can change with no new error. */
export function isUntyped(node: ts.Node): boolean {
  if (!inTypeScript(node)) return true;
  if (ts.isAssertionExpression(node)) return isLoose(node.type);
  const member = isAccess(node) && memberOfPlainFake(node);
  if (member) return isUntyped(member);
  if (ts.isParenthesizedExpression(node) || ts.isNonNullExpression(node) || isAccess(node))
    return isUntyped(node.expression);
  if (ts.isCallExpression(node))
    return /^(fn|stub|spy)$/.test(methodCall(node)?.name ?? '')
      ? node.arguments.length === 0 && !node.typeArguments
      : isUntyped(node.expression);
  const declaration = ts.findAncestor(
    bindingOf(node)?.declarations[0],
    (at) => !ts.isBindingElement(at) && !ts.isObjectBindingPattern(at) && !ts.isArrayBindingPattern(at),
  );
  if (!declaration || !(ts.isVariableDeclaration(declaration) || ts.isParameter(declaration))) return false;
  if (declaration.type) return isLoose(declaration.type);
  const source = ts.isParameter(declaration)
    ? methodCall(declaration.parent.parent)?.receiver
    : (declaration.initializer ?? (declaration.parent.parent as ts.ForOfStatement).expression);
  return source !== undefined && source.end <= node.pos && isUntyped(source);
}
