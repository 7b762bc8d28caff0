// The GET and DELETE routes that served only sessions, and what they answer without one.
import { acceptedStartsOf } from '../../../../src/analysis/sources.js';
import { closure } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  descendants,
  isAssignment,
  isInvocation,
  keyOf,
  methodCall,
} from '../../../../src/engine/syntax/nodes.js';
import { calleesOf, deepReachOf, eagerNodesOf } from '../../../../src/mcp/call-graph.js';
import { isInLogCall } from '../../../../src/mcp/logging.js';
import type { Program } from '../../../../src/mcp/program.js';
import { isHandedIn } from '../../facts/bookkeeping.js';
import type { Host } from '../../facts/endpoints.js';
import { endsChain } from '../../facts/member-chains.js';
import { sessionlessReachabilityOf } from '../../facts/reachability.js';
import type { Route } from '../../facts/routes.js';
import { sessionUpkeepOf } from './session-upkeep.js';

const ANSWERS = /^(send|sendStatus|sendFile|json|end|text|html|body|render|redirect)$/;

/** Whether an expression is this kind of HTTP status: a number, or a constant for one. */
export function isStatus(program: Program, node: ts.Node, numbers: RegExp): boolean {
  if (!ts.isNumericLiteral(node) && !endsChain(node)) return false;
  const numberOf = (start: ts.Node): string =>
    ts.isNumericLiteral(start) ? start.text : ({ BAD_REQUEST: '400', NOT_FOUND: '404' }[keyOf(start) ?? ''] ?? '');
  return Boolean(acceptedStartsOf(program, node, (start) => numbers.test(numberOf(start)))?.length);
}

/** The functions that a request to the route can run. */
export const codeOfRoute = (program: Program, { call, handlers }: Route): Set<ts.Node> =>
  deepReachOf(program, [...handlers, ...descendants(call.arguments.at(-1)!, true).filter(bodyOf)]);

/** Something that a route does for a request with no session, other than to refuse it. A 405 would take its place. */
export function otherAnswerOf(host: Host, route: Route): ts.Node | undefined {
  const { program } = host;
  const reachability = sessionlessReachabilityOf(host);
  const isLive = (node: ts.Node): boolean => !reachability.isDead(node) && !ts.findAncestor(node, ts.isCatchClause);
  const functions = closure<ts.Node>(route.handlers, (fn) => calleesOf(program, eagerNodesOf(fn).filter(isLive)));
  const isRefusal = (answer: ts.Node): boolean =>
    descendants(ts.findAncestor(answer, (outer) => ts.isBlock(outer) || ts.isFunctionLike(outer))!).some(
      (node) => isLive(node) && isStatus(program, node, /^[45]\d\d$/),
    );
  // A DELETE that only ends the session says no more than that it has.
  const onlyEndsSession = (handler: ts.Node): boolean =>
    eagerNodesOf(handler).some((node) => isInvocation(node) && sessionUpkeepOf(host).isUpkeepStatement(node)) &&
    eagerNodesOf(handler).every(
      (node) =>
        !(isInvocation(node) || isAssignment(node)) ||
        !isLive(node) ||
        isInLogCall(node) ||
        (methodCall(node) && isHandedIn(host, node)) ||
        sessionUpkeepOf(host).isIdle(node),
    );
  if (route.method === 'delete' && route.handlers.every(onlyEndsSession)) return undefined;
  return [...functions]
    .flatMap(eagerNodesOf)
    .find(
      (node) =>
        isLive(node) && ANSWERS.test(methodCall(node)?.name ?? '') && isHandedIn(host, node) && !isRefusal(node),
    );
}
