// Code that only a legacy client's request reaches: a 2026-07-28 request has an envelope.
import { ts } from '../engine/syntax/compiler.js';
import { contains, isAccess, keyOf, unwrap } from '../engine/syntax/nodes.js';

function readsEnvelope(test: ts.Node): boolean {
  const read = unwrap(test);
  return isAccess(read) && keyOf(read) === 'envelope' && keyOf(read.expression) === 'mcpReq';
}

/** Whether a node is in the second arm of `ctx.mcpReq.envelope ? … : …`. */
export const isLegacyOnly = (node: ts.Node): boolean =>
  ts.findAncestor(node, (outer) =>
    ts.isFunctionLike(outer)
      ? 'quit'
      : ts.isConditionalExpression(outer) && readsEnvelope(outer.condition) && contains(outer.whenFalse, node),
  ) !== undefined;
