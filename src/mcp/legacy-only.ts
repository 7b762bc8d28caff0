// Code that only a legacy client's request reaches: a 2026-07-28 request has an envelope.
import { ts } from '../engine/syntax/compiler.js';
import { contains, isAccess, keyOf, unwrap } from '../engine/syntax/nodes.js';
import { ancestorsInFunction } from './precursors.js';
import type { Program } from './program.js';

function testsEnvelope(program: Program, condition: ts.Node): boolean {
  const test = unwrap(condition);
  if (ts.isCallExpression(test)) return program.sdkNameOf(test.expression) === 'hasEnvelope';
  return isAccess(test) && keyOf(test) === 'envelope' && keyOf(test.expression) === 'mcpReq';
}

/** Whether a node is in the `else` of a test for the envelope, or in the second arm of one. */
export function isLegacyOnly(program: Program, node: ts.Node): boolean {
  const isOtherwise = (condition: ts.Node, otherwise: ts.Node | undefined): boolean =>
    otherwise !== undefined && contains(otherwise, node) && testsEnvelope(program, condition);
  return ancestorsInFunction(node).some((outer) =>
    ts.isIfStatement(outer)
      ? isOtherwise(outer.expression, outer.elseStatement)
      : ts.isConditionalExpression(outer) && isOtherwise(outer.condition, outer.whenFalse),
  );
}
