// Code that uses a transport's messages directly. Those of new clients do not pass through it.
import { stepsOfLocalWrite } from '../../../src/analysis/local-writes.js';
import { freeNamesIn } from '../../../src/analysis/visibility.js';
import { writeAt } from '../../../src/analysis/writes.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  contains,
  invocationOf,
  isAssignment,
  isInlineFunction,
  isWritten,
  keyOf,
  literalText,
  outermost,
  unwrap,
  valueUnder,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { deepReachOf, eagerNodesOf } from '../../../src/mcp/call-graph.js';
import { isInLogCall } from '../../../src/mcp/logging.js';
import { chainedListenerAt, onlyWatches } from '../../../src/mcp/message-listeners.js';
import { changesProcess } from '../../../src/mcp/process-state.js';
import type { Program } from '../../../src/mcp/program.js';
import type { Region } from '../../../src/mcp/region.js';
import { methodHandlersOf } from '../../../src/mcp/sdk/registrations.js';
import { serversIn } from '../../../src/mcp/serving.js';
import { onlyFeedsTelemetry } from '../../../src/mcp/telemetry-flow.js';
import { statementOf } from '../../stdio/facts/start-up.js';
import type { Endpoint } from './endpoints.js';

/** A function that is set as `onmessage`, and that a middleware can show each request to as well. */
export interface Watcher {
  /** The reads and the write of `onmessage` that belong to it. */
  accesses: ts.Node[];
  listener: ts.Node;
  /** The statement by which it passes a message on, which the middleware does in its place. */
  forwarding: ts.Statement | undefined;
  /** The names that it needs of the code around it. */
  needs: ts.Node[];
}

const messageUsesOf = (program: Program, { transport }: Endpoint): ts.Node[] =>
  program
    .readsOf('onmessage', 'send', 'start')
    .flatMap(({ node, receiver }) => (!program.inTest(node) && receiver.values.has(transport) ? node : []));

/** A new client sends no handshake, and the SDK shows a middleware no notification. */
const waitsForOldMessage = (program: Program, listener: ts.Node): boolean =>
  [...deepReachOf(program, [listener])]
    .flatMap(eagerNodesOf)
    .some(
      (node) =>
        !isInLogCall(node) &&
        (/^(initialize$|notifications\/|logging\/|resources\/(un)?subscribe)/.test(literalText(node) ?? '') ||
          /^(clientInfo|capabilities|protocolVersion|result)$/.test(keyOf(node) ?? '') ||
          (ts.isIdentifier(node) && /initialize|notification|response/i.test(program.sdkNameOf(node) ?? ''))),
    );

/** A limit on a session's requests, or a history of them, would start afresh with each request. */
function dependsOnSession(program: Program, listener: ts.Node, setUp: Region): boolean {
  const own = new Set([...deepReachOf(program, [listener])].flatMap(eagerNodesOf));
  const changesSession = (node: ts.Node): boolean => {
    const site = ts.isIdentifier(node) ? isWritten(node) && outermost(node).parent : writeAt(program, node)?.site;
    return Boolean(site) && !changesProcess(program, node, setUp, own) && !stepsOfLocalWrite(program, site as ts.Node);
  };
  return [...own].some((node) => ts.isThrowStatement(node) || changesSession(node));
}

const hasOwnMethods = (program: Program, near: ts.Node): boolean =>
  program.callsOfFunction('asTask').some((call) => program.inGroupOf(near, call)) ||
  methodHandlersOf(program).some(
    ({ call, name, method = '' }) =>
      name === 'setRequestHandler' &&
      program.inGroupOf(near, call) &&
      !program.inTest(call) &&
      !/^(tools|prompts|resources|completion|logging)\/|^(ping|initialize)$/.test(method),
  );

export function watcherOf(program: Program, endpoint: Endpoint): Watcher | undefined {
  const accesses = messageUsesOf(program, endpoint).filter((node) => keyOf(node) === 'onmessage');
  const [target, ...others] = accesses.filter(isWritten);
  const [connection, ...more] = endpoint.connections;
  const assignment = target && outermost(target).parent;
  if (!assignment || !isAssignment(assignment) || !connection || others.length + more.length > 0) return undefined;
  const listener = unwrap(assignment.right);
  const [fn, ...alternatives] = program.flow.functionsOf(listener);
  const chained = chainedListenerAt(program, target);
  // `connect` calls a listener that is set before it. One that is set later takes the server's place.
  const isInPlace = chained ? accesses.length === 2 : accesses.length === 1 && assignment.end <= connection.call.pos;
  const isSetForEach =
    endpoint.setUp !== undefined &&
    endpoint.kind !== 'sse' &&
    assignment.parent.parent === statementOf(connection.call).parent;
  if (!fn || alternatives.length > 0 || !isInPlace || !isSetForEach) return undefined;
  const forwarding = chained?.forwarding;
  const isInForwarding = (node: ts.Node): boolean => forwarding !== undefined && contains(forwarding, node);
  const needs = freeNamesIn(listener).filter((name) => !isInForwarding(name));
  const canMove =
    (isInlineFunction(listener) || ts.isIdentifier(listener)) &&
    fn.parameters.slice(1).every(({ name }) => chained && bindingOf(name)?.references.every(isInForwarding)) &&
    needs.every((name) => serversIn(program, name).length === 0);
  const watches =
    (chained !== undefined || onlyWatches(program, fn)) &&
    (!(waitsForOldMessage(program, fn) || dependsOnSession(program, fn, endpoint.setUp!)) ||
      onlyFeedsTelemetry(program, fn));
  return canMove && watches && !hasOwnMethods(program, assignment)
    ? { accesses, listener, forwarding, needs }
    : undefined;
}

/** The calls of `transport.send` that keep a session alive. They go nowhere on a transport that serves none. */
export const keepAlivesOf = (program: Program, endpoint: Endpoint): ts.Node[] =>
  endpoint.kind !== 'sse' && endpoint.hasSessions
    ? messageUsesOf(program, endpoint).filter(
        (node) => literalText(valueUnder(invocationOf(node)?.arguments?.[0], 'method')) === 'ping',
      )
    : [];

/** The first use of the transport's messages that new clients would bypass. */
export function bypassedListenerOf(program: Program, endpoint: Endpoint): ts.Node | undefined {
  const served = [...keepAlivesOf(program, endpoint), ...(watcherOf(program, endpoint)?.accesses ?? [])];
  return messageUsesOf(program, endpoint).find((node) => !served.includes(node));
}
