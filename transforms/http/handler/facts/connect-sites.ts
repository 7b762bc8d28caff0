// The path of a request from a new transport to its `handleRequest`, and where a new client's request can branch off.
import { areVisibleAt, freeNamesIn } from '../../../../src/analysis/visibility.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  contains,
  descendants,
  isAssignment,
  isRepeatable,
  isWritten,
  methodCall,
  outermost,
  ownerOf,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import { callersOf } from '../../../../src/mcp/call-graph.js';
import { isExit } from '../../../../src/mcp/origins.js';
import type { SdkCall } from '../../../../src/mcp/program.js';
import type { Connection } from '../../../../src/mcp/serving.js';
import { isInBlock, siblingsOf, statementOf } from '../../../stdio/facts/start-up.js';
import { isHandedIn } from '../../facts/bookkeeping.js';
import type { Endpoint, Host } from '../../facts/endpoints.js';
import { inSessionReachabilityOf, sessionlessReachabilityOf } from '../../facts/reachability.js';
import { isLogStatement, legacyStepsOf } from './legacy-steps.js';

/** The place where a route connects a server to a new transport, itself or through a function. */
export interface ConnectSite {
  endpoint: Endpoint;
  connection: Connection;
  /** In the function that handles the request: `connect`, or the call that leads to it. */
  call: ts.CallExpression;
  step: ts.Statement;
  /** The function that the call runs, if `connect` is in there. */
  connector: ts.FunctionLikeDeclaration | undefined;
  /** The calls of `handleRequest` that follow. */
  requests: SdkCall[];
}

const listOf = (node: ts.Node): readonly ts.Statement[] | undefined =>
  isInBlock(node) ? siblingsOf(node as ts.Statement) : undefined;

/** The statements that run after a step in its function, up to the first that leaves it. */
function stepsAfter(host: Host, step: ts.Statement): ts.Statement[] {
  const later = listOf(step)!.filter(({ pos }) => pos >= step.end);
  const exit = [step, ...later].findIndex((statement) => sessionlessReachabilityOf(host).exits(statement));
  if (exit >= 0) return later.slice(0, exit);
  const outer = statementOf(step.parent);
  return outer && ownerOf(outer) === ownerOf(step) ? [...later, ...stepsAfter(host, outer)] : later;
}

/** Whether a call is all that a statement does. */
export function isWholeStep(call: ts.Node): boolean {
  const { parent } = outermost(call);
  return ts.isAwaitExpression(parent) || ts.isVoidExpression(parent)
    ? isWholeStep(parent)
    : (ts.isExpressionStatement(parent) || ts.isReturnStatement(parent)) && listOf(parent) !== undefined;
}

/** Whether only requests other than POST reach a node. A new client sends only POST. */
export const isForOtherMethods = (host: Host, node: ts.Node): boolean =>
  inSessionReachabilityOf(host).servesNoPost(node);

/** Undefined where a transport is connected, and its request cannot be followed to `handleRequest`. */
export function connectSitesOf(host: Host, endpoint: Endpoint): ConnectSite[] | undefined {
  const { program } = host;
  const reachability = sessionlessReachabilityOf(host);
  const climb = (
    connection: Connection,
    call: ts.CallExpression,
    connector?: ts.FunctionLikeDeclaration,
  ): (ConnectSite | undefined)[] => {
    const [fn, step] = [ownerOf(call) as ts.FunctionLikeDeclaration, statementOf(call)];
    const later = contains(fn, step) ? stepsAfter(host, step) : [];
    const requests = endpoint.requests.filter(
      (request) =>
        !reachability.isDead(request.call) &&
        (later.some((next) => contains(next, request.call)) || continuationOf(connection, request)),
    );
    if (requests.length > 0) return [{ endpoint, connection, call, step, connector, requests }];
    const makesTransport = contains(fn, endpoint.made);
    const passesTransport = (caller: ts.CallExpression): boolean =>
      caller.arguments.some((given) => program.flow.valuesOf(given).includes(endpoint.transport));
    const callers = callersOf(program, fn)
      .filter(ts.isCallExpression)
      .filter((caller) => !reachability.isDead(caller) && (makesTransport || passesTransport(caller)));
    return callers.length === 0 || connector ? [undefined] : callers.flatMap((caller) => climb(connection, caller, fn));
  };
  const found = endpoint.connections
    .filter(({ call }) => !reachability.isDead(call))
    .flatMap((connection) => climb(connection, connection.call));
  return found.length > 0 && found.every((connectSite) => connectSite !== undefined) ? found : undefined;
}

/** `reply.hijack()`, `ctx.respond = false` and their like, which tell a framework that the handler will answer. */
function preparesResponse(host: Host, step: ts.Statement): boolean {
  const done = ts.isExpressionStatement(step) ? step.expression : undefined;
  if (!done || !isHandedIn(host, isAssignment(done) ? done.left : done)) return false;
  return isAssignment(done) ? done.right.kind === ts.SyntaxKind.FalseKeyword : methodCall(done)?.name === 'hijack';
}

export interface RequestHandling {
  /** The statement that handles the request. */
  statement: ts.Statement;
  /** What has to be done to the response before that. */
  preparations: ts.Statement[];
}

/** Undefined unless all else between the step and `handleRequest` is for the old transport. */
export function requestHandlingOf(host: Host, { step, requests }: ConnectSite): RequestHandling | undefined {
  const steps = legacyStepsOf(host);
  const statement = statementOf(requests[0]!.call);
  const preparations: ts.Statement[] = [];
  const isPassed = (other: ts.Statement): boolean =>
    preparesResponse(host, other)
      ? preparations.push(other) > 0
      : steps.canSkip(other) || steps.asksForTransport(other);
  const reaches = (later: readonly ts.Statement[]): boolean => {
    const next = later.find((other) => contains(other, statement) || !isPassed(other));
    if (!next || next === statement) return next === statement;
    // The handler answers a failure itself, so it needs no `catch`.
    if (ts.isTryStatement(next))
      return (
        (next.finallyBlock?.statements ?? []).every((last) => steps.canSkip(last)) && reaches(next.tryBlock.statements)
      );
    if (!ts.isIfStatement(next) || !contains(next.thenStatement, statement)) return false;
    const isGiven = steps.onlyAsksForSession(next.expression) || steps.isTransport(next.expression);
    return isGiven && ts.isBlock(next.thenStatement) && reaches(next.thenStatement.statements);
  };
  return isWholeStep(requests[0]!.call) && reaches(stepsAfter(host, step)) ? { statement, preparations } : undefined;
}

/** Undefined unless a request may return as soon as it is handled. `result` is what its function then gives. */
export function returnAfter(host: Host, serving: ts.Statement): { result: ts.Expression | undefined } | undefined {
  const next = stepsAfter(host, serving).find((later) => !legacyStepsOf(host).canSkip(later));
  if (!next) return { result: undefined };
  const left =
    ts.isBreakStatement(next) &&
    !next.label &&
    ts.findAncestor(next, (outer) => ts.isSwitchStatement(outer) || ts.isIterationStatement(outer, false));
  if (left) return ts.isSwitchStatement(left) ? returnAfter(host, statementOf(left)) : undefined;
  const isPlain =
    ts.isReturnStatement(next) &&
    (!next.expression || isRepeatable(next.expression) || /^(true|false)$/.test(next.expression.getText()));
  return isPlain ? { result: next.expression } : undefined;
}

/** The `.then(…)` of `connect`, if all that its callback does is to handle the request. */
export function continuationOf({ call }: Connection, request: SdkCall): ts.CallExpression | undefined {
  const then = methodCall(call.parent.parent);
  const [callback, ...others] = then?.name === 'then' && then.receiver === call ? then.call.arguments : [];
  return callback && others.length === 0 && bodyOf(callback) === request.call ? then!.call : undefined;
}

/**
 * The statement before which a new client's request branches off: after every guard and all other work, and before the
 * code of the old transport. `needs` is what the branch reads, and `build` a statement that the branch replaces.
 * With `keepsTests`, the request also has to pass the tests for a session.
 */
export function branchPointOf(
  host: Host,
  step: ts.Statement,
  needs: readonly ts.Node[],
  build: ts.Statement | undefined,
  keepsTests = false,
): ts.Statement {
  const steps = legacyStepsOf(host);
  const bindings = new Set(needs.flatMap(freeNamesIn).flatMap((name) => bindingOf(name) ?? []));
  const changesNeed = (code: ts.Node): boolean =>
    descendants(code).some((node) => bindings.has(bindingOf(node)!) && isWritten(node));
  let point = step;
  for (let at: ts.Node = step; ;) {
    const earlier = listOf(at)?.findLast(({ end }) => end <= at.pos);
    if (earlier) {
      if (
        earlier !== build &&
        (!steps.canSkip(earlier) || changesNeed(earlier) || (keepsTests && descendants(earlier, true).some(isExit)))
      )
        return point;
      at = earlier;
    } else {
      // Out of a block, or out of an arm of an `if`.
      at = listOf(at) && ts.isBlock(at.parent) ? at.parent.parent : at.parent;
      if (keepsTests || !ts.isIfStatement(at) || !steps.onlyAsksForSession(at.expression)) return point;
    }
    if (!areVisibleAt(needs, at)) return point;
    if (listOf(at) && !isLogStatement(at) && (at === build || steps.concernsTransport(at))) point = at as ts.Statement;
  }
}
