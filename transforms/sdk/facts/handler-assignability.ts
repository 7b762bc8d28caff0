// Whether the user's compiler will accept a handler.
import { ts } from '../../../src/engine/syntax/compiler.js';
import { invocationOf, isInlineFunction, isInvocation, returnedBy } from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import type { Slot } from './result-sources.js';
import type { TypeCheck } from './type-check.js';
import {
  alternativesOf,
  awaited,
  isAny,
  isAssignable,
  isDeclaredTop,
  isUncertain,
  isUnresolved,
} from './assignability.js';
import type { TypedHandler } from './typed-results.js';

export const slotOf = (check: TypeCheck, { module, results }: TypedHandler): Slot => ({
  types: results.map((name) => check.sdkType(module, name)),
  written: { name: results[0] },
});

/** The parts of an expression that get their expected type from it. */
function contextualPartsOf(node: ts.Node): readonly ts.Node[] {
  if (ts.isParenthesizedExpression(node) || ts.isAwaitExpression(node) || ts.isSpreadElement(node))
    return [node.expression];
  if (ts.isObjectLiteralExpression(node))
    return node.properties.filter(ts.isPropertyAssignment).map(({ initializer }) => initializer);
  if (ts.isArrayLiteralExpression(node)) return node.elements;
  if (isInlineFunction(node)) return node.type ? [] : returnedBy(node);
  return alternativesOf(node) ?? [];
}

/** Whether all that a callback passes to a function that it is given, such as `resolve`, is proven to fit. */
function callsBackSafely(check: TypeCheck, callback: ts.ArrowFunction | ts.FunctionExpression): boolean {
  const fits = (value: ts.Expression): boolean => {
    const [type, wanted] = [check.typeOf(value), check.checker.getContextualType(value)];
    return !wanted || (check.checker.isTypeAssignableTo(type, wanted) && !isUncertain(check, type, [wanted], value));
  };
  const [resolve] = callback.parameters;
  if (!resolve || resolve.type || check.typeOf(resolve).getCallSignatures().length === 0) return true;
  return bindingOf(resolve.name)?.references.every((use) => invocationOf(use)?.arguments?.every(fits)) ?? true;
}

/** A generic call takes the type that is expected of it where its arguments give none, and so only seems to fit. */
function onlySeemsToFit(check: TypeCheck, node: ts.Node): boolean {
  if (!isInvocation(node)) return contextualPartsOf(node).some((part) => onlySeemsToFit(check, part));
  const callee = check.checker.getResolvedSignature(node)?.getDeclaration();
  const isGeneric = callee && (ts.isConstructorDeclaration(callee) ? callee.parent : callee).typeParameters;
  if (!isGeneric || node.typeArguments) return false;
  return (node.arguments ?? ([] as ts.Expression[])).some((value) => {
    const [type, wanted] = [check.typeOf(value), check.checker.getContextualType(value)];
    // What is passed for a plain `string` or `any` has no part in the inference.
    if (isAny(type))
      return Boolean(wanted && wanted.flags & ts.TypeFlags.StructuredType) && !isDeclaredTop(check, value);
    return (isInlineFunction(value) && !callsBackSafely(check, value)) || onlySeemsToFit(check, value);
  });
}

/** Of a value that the handler returns or, with `isFunction`, of all that a function returns. */
export function verdictOn(
  check: TypeCheck,
  handler: TypedHandler,
  value: ts.Node,
  isFunction: boolean,
): 'fits' | 'misfit' | 'uncertain' {
  const type = check.typeOf(value);
  const signature = isFunction ? type.getCallSignatures().at(-1) : undefined;
  const returned = awaited(check, signature?.getReturnType() ?? type);
  const { types } = slotOf(check, handler);
  const origin = signature?.getDeclaration() ?? value;
  if (!handler.wasOnV2 && (isUncertain(check, returned, types, origin) || onlySeemsToFit(check, value)))
    return 'uncertain';
  return isAssignable(check, returned, types) ? 'fits' : 'misfit';
}

/** False where the handler declares a type for the request that is not the one of SDK v2. */
export function takesRequest(check: TypeCheck, { handler, module, request }: TypedHandler): boolean {
  const [signature] = check.typeOf(handler).getCallSignatures();
  const parameter = signature?.getDeclaration()?.parameters[0];
  if (!signature || !parameter?.type || parameter.dotDotDotToken) return true;
  return isAssignable(check, check.sdkType(module, request), [signature.getTypeParameterAtPosition(0)]);
}

export function isAccepted(check: TypeCheck, handler: TypedHandler): boolean {
  const callee = check.typeOf(handler.access);
  const isUntyped = isAny(callee) && !isUnresolved(check, callee) && isDeclaredTop(check, handler.access);
  return isUntyped || (takesRequest(check, handler) && verdictOn(check, handler, handler.handler, true) === 'fits');
}
