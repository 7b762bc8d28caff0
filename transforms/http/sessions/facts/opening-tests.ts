// The tests that decide, besides the session, whether some of the opening code runs.
import { memoize } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  contains,
  descendants,
  isAccess,
  isArgument,
  isAssignment,
  keyOf,
  methodCall,
} from '../../../../src/engine/syntax/nodes.js';
import { callsLeadingTo } from '../../../../src/mcp/call-graph.js';
import { isInLogCall } from '../../../../src/mcp/logging.js';
import { isJump } from '../../../../src/mcp/origins.js';
import { isHandedIn } from '../../facts/bookkeeping.js';
import type { Host } from '../../facts/endpoints.js';
import { isLogical } from '../../facts/reachability.js';
import { isStatus } from './session-routes.js';

/** A `throw`, an error that is answered or passed on, or the status of one. */
export const isRefusing = (host: Host, node: ts.Node): boolean =>
  !isInLogCall(node) &&
  (ts.isThrowStatement(node) ||
    (ts.isPropertyAssignment(node) && keyOf(node) === 'error') ||
    (ts.isNewExpression(node) && /(Error|Exception)$/.test(node.expression.getText())) ||
    (isAccess(node) && /^(BAD_REQUEST|UNAUTHORIZED|FORBIDDEN|NOT_FOUND)$/.test(keyOf(node) ?? '')) ||
    ((isArgument(node) || ts.isPropertyAssignment(node.parent) || isAssignment(node.parent)) &&
      isStatus(host.program, node, /^(4\d\d|50[0-3])$/)));

const waysToTransportOf = memoize((host: Host): ts.Node[] => [
  ...callsLeadingTo(
    host.program,
    host.endpoints.map(({ made }) => made),
  ),
]);

/**
 * The tests around some code, and those before it that let a request go on without it. The tests that all of a route is
 * behind are not among them, and nor are earlier checks, which refuse or answer by themselves.
 */
export function ownTestsOf(host: Host, code: ts.Node): ts.Node[] {
  const tests: ts.Node[] = [];
  const letsPass = (step: ts.Node): step is ts.IfStatement =>
    ts.isIfStatement(step) &&
    descendants(step, true).some(isJump) &&
    !descendants(step.thenStatement, true).some(
      (node) => isRefusing(host, node) || (methodCall(node) && isHandedIn(host, node)),
    );
  const isOfRoute = (outer: ts.Node): boolean => waysToTransportOf(host).some((call) => contains(outer, call));
  for (let inner = code; inner.parent && !ts.isFunctionLike(inner.parent) && !isOfRoute(inner); inner = inner.parent) {
    const { parent } = inner;
    if (ts.isIfStatement(parent) || ts.isSwitchStatement(parent)) tests.push(parent.expression);
    else if (ts.isConditionalExpression(parent)) tests.push(parent.condition);
    else if (isLogical(parent)) tests.push(parent.left);
    else if (ts.isBlock(parent) && !isOfRoute(parent))
      tests.push(
        ...parent.statements
          .filter(({ end }) => end <= inner.pos)
          .filter(letsPass)
          .map(({ expression }) => expression),
      );
  }
  return tests.filter((test) => !contains(test, code));
}
