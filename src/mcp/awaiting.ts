// What becomes of a promise in the function that makes it.
import { ts } from '../engine/syntax/compiler.js';
import {
  bodyOf,
  contains,
  descendants,
  isArgument,
  isAssignment,
  methodCall,
  outermost,
  ownerOf,
  squeezed,
} from '../engine/syntax/nodes.js';
import { bindingOf } from '../engine/syntax/scopes.js';

/** The `new Promise` that the function around a step resolves. Whoever calls that function, the promise stands for it. */
export const promiseResolvedAround = (step: ts.Node): ts.Node | undefined =>
  ts.findAncestor(step, (outer) => {
    if (!ts.isNewExpression(outer) || outer.expression.getText() !== 'Promise') return false;
    const resolve = (outer.arguments?.[0] as ts.ArrowFunction | undefined)?.parameters?.[0];
    const uses = (resolve && bindingOf(resolve.name)?.references) ?? [];
    return contains(outer, ownerOf(step)) && uses.some((use) => contains(ownerOf(step), use));
  });

/** Whether the function around a promise waits for it, or hands it back to its own caller. */
export function isAwaitedOrReturned(promise: ts.Node, seen: Set<ts.Node> = new Set()): boolean {
  const outer = outermost(promise);
  const { parent } = outer;
  if (seen.has(outer)) return false;
  seen.add(outer);
  if (ts.isAwaitExpression(parent) || ts.isYieldExpression(parent) || ts.isReturnStatement(parent)) return true;
  if (bodyOf(parent) === outer) return true;
  const method = methodCall(parent);
  const holder = ts.isVariableDeclaration(parent)
    ? parent.name
    : isAssignment(parent) && parent.right === outer
      ? parent.left
      : method?.name === 'push' && isArgument(outer)
        ? method.receiver
        : undefined;
  if (holder) {
    const mentions = descendants(ownerOf(outer)).filter(
      (node) => node.kind === holder.kind && node !== holder && squeezed(node) === squeezed(holder),
    );
    return [...mentions, ...(isAssignment(parent) ? [parent] : [])].some((mention) =>
      isAwaitedOrReturned(mention, seen),
    );
  }
  if (ts.isVoidExpression(parent) || ts.isStatement(parent) || ts.isSourceFile(parent) || ts.isFunctionLike(parent))
    return ts.isForOfStatement(parent);
  return isAwaitedOrReturned(parent, seen);
}
