// Code that only a legacy client's request reaches: a 2026-07-28 request has an envelope.
import { recurse } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import { contains, isAccess, keyOf, ownerOf, unwrap } from '../engine/syntax/nodes.js';
import { ancestorsInFunction } from './preceding-code.js';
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

/** Whether a node runs only once a transport has opened a session, in its `onsessioninitialized` or a timer that this starts. */
export const followsSessionOpening = (program: Program, node: ts.Node): boolean =>
  recurse<ts.Node, boolean>(ownerOf(node), false, (fn, follows) => {
    if (ts.isSourceFile(fn)) return false;
    if (keyOf(ts.isMethodDeclaration(fn) ? fn : fn.parent) === 'onsessioninitialized') return true;
    const isTimed = ts.isCallExpression(fn.parent) && /^set(Interval|Timeout)$/.test(fn.parent.expression.getText());
    const starts = isTimed
      ? [fn.parent]
      : program.flow.handedOut.has(fn)
        ? []
        : [...(program.flow.callers.get(fn) ?? [])];
    const real = starts.filter((start) => !program.inTest(start));
    return real.length > 0 && real.every((start) => follows(ownerOf(start)));
  });
