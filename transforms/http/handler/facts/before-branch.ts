// The code for sessions that a new client's request still comes to, before its branch.
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  contains,
  fileOf,
  invocationOf,
  outermost,
  ownerOf,
  parametersOf,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf, isUseOfBinding } from '../../../../src/engine/syntax/scopes.js';
import { callersOf } from '../../../../src/mcp/call-graph.js';
import { isOnlyLogged } from '../../../../src/mcp/logging.js';
import type { Host } from '../../facts/endpoints.js';
import { inSessionReachabilityOf, sessionlessReachabilityOf } from '../../facts/reachability.js';
import { SESSION_HEADER, sessionSignsOf } from '../../facts/session-signs.js';

/** Whether a new client's request has returned before it comes to a node, on each way there. */
export function isSkippedFrom(host: Host, points: readonly ts.Statement[], node: ts.Node): boolean {
  const isBehind = (code: ts.Node): boolean =>
    points.some((point) => contains(point.parent, code) && code.pos >= point.pos);
  const seen = new Set<ts.Node>();
  const isSkipped = (code: ts.Node): boolean => {
    if (isBehind(code) || seen.has(code)) return true;
    seen.add(code);
    const fn = ownerOf(code);
    const callers = callersOf(host.program, fn);
    return callers.length > 0 && !host.program.flow.handedOut.has(fn) && callers.every(isSkipped);
  };
  return isSkipped(node);
}

/** The tests for `initialize` that a new client's request comes to, and has to pass as `initialize` does. */
export const testsBefore = (host: Host, points: readonly ts.Statement[]): ts.Node[] =>
  [...sessionSignsOf(host).handshakeTests].filter(
    (test) => !isOnlyLogged(host.program, test) && !isSkippedFrom(host, points, test),
  );

/** The first statements of the routes that serve open sessions, open none, and pass no request on. */
function routesWithinSessionsOf({ endpoints }: Host): ts.Statement[] {
  const passesOn = (fn: ts.Node): boolean =>
    parametersOf(fn).some(({ name }) => bindingOf(name)?.references.some((use) => invocationOf(use)));
  return endpoints
    .flatMap(({ requests, setUp }) => (setUp ? requests : []))
    .filter(({ call }) => !endpoints.some(({ setUp }) => setUp?.nodes.has(call)))
    .map(({ call }) => ownerOf(call))
    .flatMap((fn) => (bodyOf(fn) && !passesOn(fn) ? ((bodyOf(fn) as ts.Block).statements?.[0] ?? []) : []));
}

/**
 * A use of the session's header that may waive a check, as where only a request without it has to sign in. Anyone can
 * send that header, so a new client's request must then be held to the tests of the id too.
 */
export function idUseBefore(host: Host, points: readonly ts.Statement[]): ts.Node | undefined {
  const signs = sessionSignsOf(host);
  const isUse = (node: ts.Node): boolean => {
    if (!SESSION_HEADER.test(ts.isStringLiteralLike(node) ? node.text : ''))
      return (
        (signs.headerReads.has(node) && ts.isExpression(node)) ||
        (isUseOfBinding(node) && signs.files.has(fileOf(node)) && signs.isId(node))
      );
    const isKnownRead = ts.findAncestor(node, (outer) => signs.headerReads.has(outer)) !== undefined;
    return (
      !isKnownRead &&
      !ts.isArrayLiteralExpression(node.parent) &&
      !ts.isTypeNode(node.parent) &&
      !/expose/i.test(node.parent.getText())
    );
  };
  return host.nodes.find(
    (node) =>
      isUse(node) &&
      !ts.isVariableDeclaration(outermost(node).parent) &&
      !isOnlyLogged(host.program, node) &&
      !sessionlessReachabilityOf(host).isDead(node) &&
      !inSessionReachabilityOf(host).servesNoPost(node) &&
      !isSkippedFrom(host, [...points, ...routesWithinSessionsOf(host)], node),
  );
}
