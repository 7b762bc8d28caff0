// Questions that are asked side by side, in a `Promise.all`.
import { memoize } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { descendants, isInlineFunction, methodCall, ownerOf } from '../../../src/engine/syntax/nodes.js';
import { bindingOf, isGlobal } from '../../../src/engine/syntax/scopes.js';
import { contextOwnerOf } from '../../../src/mcp/context-passing/signatures.js';
import type { Program } from '../../../src/mcp/program.js';
import { requestsOf } from '../../../src/mcp/question-sites.js';
import { callPathsOf } from '../../../src/mcp/call-paths.js';
import { annotationFor } from './contextual-types.js';
import { isReturned, isSoleConstant, waitAt, waitForCallee, type Wait } from './waits.js';

export function isPromiseAll(node: ts.Node): node is ts.CallExpression {
  const method = methodCall(node);
  return method?.access.getText() === 'Promise.all' && isGlobal(method.receiver) && !method.call.typeArguments;
}

/** The `Promise.all` that takes a list, on the spot or from a constant that only the next statement reads. */
function promiseAllOf({ parent }: ts.Node): ts.CallExpression | undefined {
  if (isPromiseAll(parent)) return parent;
  if (!ts.isVariableDeclaration(parent) || parent.type) return undefined;
  const [use, ...others] = bindingOf(parent.name)?.references ?? [];
  const isNext = use && ts.findAncestor(use, ts.isStatement)!.pos === parent.parent.parent.end;
  return isNext && others.length === 0 && ownerOf(use) === ownerOf(parent) && isPromiseAll(use.parent)
    ? use.parent
    : undefined;
}

/** The `Promise.all` that has a call in its list, or that waits for the `map` whose callback makes the call. */
export function promiseAllAround(call: ts.Node): ts.CallExpression | undefined {
  if (ts.isArrayLiteralExpression(call.parent)) return promiseAllOf(call.parent);
  const callback = ownerOf(call);
  const map = isInlineFunction(callback) && !callback.type ? methodCall(callback.parent) : undefined;
  return map?.name === 'map' && !map.call.typeArguments ? promiseAllOf(map.call) : undefined;
}

/** Where `const [a, b] = await Promise.all([…])` puts the answer to a question that is written in that list. */
export function elementFor(question: ts.Node): ts.BindingElement | undefined {
  const list = question.parent;
  if (!ts.isArrayLiteralExpression(list) || !isPromiseAll(list.parent) || list.elements.some(ts.isSpreadElement))
    return undefined;
  const { parent: awaited } = list.parent;
  const declaration = awaited.parent;
  if (!ts.isAwaitExpression(awaited) || !ts.isVariableDeclaration(declaration) || declaration.type) return undefined;
  if (!isSoleConstant(declaration)) return undefined;
  if (!ts.isArrayBindingPattern(declaration.name)) return undefined;
  const element = declaration.name.elements[list.elements.indexOf(question as ts.Expression)];
  return element && ts.isBindingElement(element) && !element.dotDotDotToken && !element.initializer
    ? element
    : undefined;
}

const askingStepsOf = memoize(
  (program: Program) => new Set(requestsOf(program).flatMap(({ node }) => [...callPathsOf(program)(node).steps])),
);

/** Where the result of a call on the way to a question has to be returned. Undefined if no `return` fits. */
export function waitsFor(program: Program, step: ts.CallExpression): Wait[] | undefined {
  const promiseAll = promiseAllAround(step);
  const isListed = promiseAll && ts.isArrayLiteralExpression(step.parent);
  const requests = requestsOf(program).map(({ node }) => node);
  if (isListed && requests.includes(step)) {
    // One check follows the list, and it is for questions that are written there.
    const isBesideHelper = requests.some(
      (other) =>
        other.parent !== step.parent &&
        [...callPathsOf(program)(other).steps].some((call) => call.parent === step.parent),
    );
    if (!elementFor(step) || isBesideHelper) return undefined;
  }
  const calls = [...(isListed ? [] : [step]), ...(promiseAll ? [promiseAll] : [])];
  const waits = calls.flatMap(
    (call) => (requests.includes(step) ? waitAt(program, call) : waitForCallee(program, call)) ?? [],
  );
  const outermost = calls.at(-1)!;
  // The new statements of two waits would go in the same place.
  const isSecond = ({ call, statement }: Wait): boolean =>
    descendants(statement, true).some(
      (other) => other.end < call.end && ts.isAwaitExpression(other.parent) && askingStepsOf(program).has(other),
    );
  const isPlaced = waits.length === calls.length && ownerOf(outermost) === contextOwnerOf(outermost);
  const losesType = ({ call, value, condition }: Wait): boolean => {
    const expected = isReturned(value) ? 'none' : annotationFor(program, value);
    // `allAnswered` does not hand an expected type on to its list.
    return expected === 'unwritten' || (expected !== 'none' && (call === promiseAll || condition !== undefined));
  };
  return isPlaced && !waits.some(isSecond) && !waits.some(losesType) ? waits : undefined;
}
