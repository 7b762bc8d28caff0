// Why a host's old clients have to keep their sessions.
import { memoize, unique } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { fileOf, keyOf } from '../../../../src/engine/syntax/nodes.js';
import { taskCallsOf } from '../../../../src/mcp/call-graph.js';
import { lateChangesOf } from '../../../../src/mcp/catalogue.js';
import { SUBSCRIBING, serverHandlersOf } from '../../../../src/mcp/hooks.js';
import { isLogCall } from '../../../../src/mcp/logging.js';
import { serverSendsOf } from '../../../../src/mcp/notifications/sends.js';
import { askingPlacesOf } from '../../../../src/mcp/question-sites.js';
import { hasRole } from '../../../../src/mcp/sdk/roles.js';
import { handshakeUsesNear } from '../../../lifecycle/facts/handshake-uses.js';
import { endpointsToMigrateOf, serversAt, type Host } from '../../facts/endpoints.js';
import { isOnlyForLegacyMethods } from '../../facts/notification-state.js';
import { closingCodeOf } from '../../facts/repetition.js';
import { onlyRecords } from '../../facts/session-metrics.js';
import { SESSION_HEADER, sessionSignsOf } from '../../facts/session-signs.js';
import { keepAlivesOf, watcherOf } from '../../facts/message-listeners.js';
import { heldStateOf } from './held-state.js';
import { sessionUpkeepOf } from './session-upkeep.js';
import { effectWithinSessionOf } from './opening-code.js';
import { passedContextOf } from './passed-context.js';
import { cachesAmong } from './session-caches.js';
import { handlerNodesOf, isDeclaredStateless, keyedStateOf, type State } from './session-state.js';
import { snapshotsOf } from './snapshots.js';
import { storeDecisionOf } from './store-reads.js';
import { registrationsBySessionOf } from './varying-lists.js';

const possibleStateOf = memoize((host: Host): State[] => {
  const { program } = host;
  const states = endpointsToMigrateOf(host)
    .filter(({ hasSessions }) => hasSessions)
    .flatMap((endpoint) => [
      ...keyedStateOf(program, serversAt(endpoint)),
      ...(endpoint.setUp
        ? [
            ...snapshotsOf(program, serversAt(endpoint), endpoint.setUp),
            ...heldStateOf(program, serversAt(endpoint), endpoint.setUp),
          ].filter((state) => !isOnlyForLegacyMethods(host, state))
        : []),
    ])
    .filter(({ node }) => !program.inTest(node));
  const merged = new Map<ts.Node, State>();
  for (const state of states) {
    const { uses, needsRealSession } = merged.get(state.node) ?? state;
    merged.set(state.node, {
      ...state,
      uses: unique([...uses, ...state.uses]),
      needsRealSession: needsRealSession || state.needsRealSession,
    });
  }
  return [...merged.values()];
});

/** What sessions keep that a request with none can do without. */
export const sessionCachesOf = memoize((host: Host): State[] => {
  const states = possibleStateOf(host).filter(({ node }) => !isDeclaredStateless(node));
  const servers = unique(endpointsToMigrateOf(host).flatMap(serversAt));
  return states.length > 0 ? cachesAmong(host.program, handlerNodesOf(host.program, servers), states) : [];
});

export const sessionStateOf = memoize((host: Host): State[] =>
  possibleStateOf(host).filter((state) => !isDeclaredStateless(state.node) && !sessionCachesOf(host).includes(state)),
);

/** What would count as session state, if its owner had not said otherwise. */
export const declaredStatelessOf = (host: Host): State[] =>
  possibleStateOf(host).filter(({ node }) => isDeclaredStateless(node));

export interface SessionNeed {
  node: ts.Node;
  /** Finishes the sentence "Sessions stay, because". */
  because: string;
}

/** Tests that use a session, or stand in for the transport. */
function sessionTestOf({ program, endpoints }: Host): ts.Node | undefined {
  const tests = new Set(program.graph.groupOf(fileOf(endpoints[0]!.made)).filter(program.graph.isTest));
  const others = program.graph.sources.filter(
    ({ fileName }) =>
      program.graph.isTest(fileName) &&
      (tests.has(fileName) ||
        program.project.packageOf(fileName) === program.project.packageOf(fileOf(endpoints[0]!.made))),
  );
  const search = (node: ts.Node): ts.Node | undefined =>
    (ts.isStringLiteralLike(node) && SESSION_HEADER.test(node.text)) ||
    (ts.isPropertyAccessExpression(node) && keyOf(node) === 'terminateSession')
      ? node
      : ts.forEachChild(node, search);
  return others.map(search).find(Boolean);
}

export function sessionNeedOf(host: Host): SessionNeed | undefined {
  const { program } = host;
  const signs = sessionSignsOf(host);
  const servers = unique(signs.endpoints.flatMap(serversAt));
  const inHandlers = new Set(handlerNodesOf(program, servers));
  const need = (node: ts.Node | undefined, because: string): SessionNeed | undefined => node && { node, because };
  const contextRead = (...keys: string[]): ts.Node | undefined =>
    program
      .readsOf(...keys)
      .find(
        ({ node, receiver }) =>
          inHandlers.has(node) &&
          program.flow
            .lineageOf(receiver)
            .some((owner) => hasRole(owner, 'flat-context') || /^(mcpReq|http)$/.test(owner.path[0] ?? '')),
      )?.node;
  const question = askingPlacesOf(program).find(host.has);
  const [send] = serverSendsOf(program).filter(({ call }) => host.has(call));
  const [handshakeUse] = handshakeUsesNear(program, signs.endpoints[0]!.made);
  const setting = serverHandlersOf(program, 'logging/setLevel', ...SUBSCRIBING).find(({ call }) => host.has(call));
  const serving = signs.endpoints.flatMap(({ connections, entries }) =>
    [...connections, ...entries].map(({ call }) => call),
  );
  const [change] = servers.flatMap((server) => lateChangesOf(program, server, serving));
  const busyHook = [...signs.hooks('onsessioninitialized'), ...signs.hooks('onsessionclosed')].find(
    (hook) => !sessionUpkeepOf(host).onlyLogs(hook),
  );
  const record = signs.endpoints
    .flatMap((endpoint) => closingCodeOf(host, endpoint))
    .find((node) => !isLogCall(node) && onlyRecords(host, node));
  const [ping] = signs.endpoints.flatMap((endpoint) => keepAlivesOf(program, endpoint));
  const [watcher] = signs.endpoints.flatMap((endpoint) => watcherOf(program, endpoint) ?? []);
  return (
    need(sessionStateOf(host)[0]?.node, 'handlers keep state for each session') ??
    need(
      registrationsBySessionOf(program).find(host.has),
      'what the server registers here depends on the session id',
    ) ??
    need(question, 'the server can ask an old client a question only within its session') ??
    need(send?.call.expression, `\`${send?.name}\` reaches an old client only through its session`) ??
    need(handshakeUse, "the server remembers an old client's handshake only within its session") ??
    need(setting?.key, `the server remembers an old client's \`${setting?.method}\` only within its session`) ??
    need(
      [...taskCallsOf(program), ...program.callsOfFunction('legacyTaskRequest')].find(host.has),
      "an old client's tasks belong to its session",
    ) ??
    need(change, 'an old client hears of this change to a list only through its session') ??
    need(contextRead('signal'), 'an old client can cancel a request, and so abort `signal`, only within its session') ??
    need(
      contextRead('closeSSE', 'closeStandaloneSSE', 'closeSSEStream', 'closeStandaloneSSEStream'),
      'a handler closes a stream that the client then resumes',
    ) ??
    need(
      passedContextOf(program, servers),
      'this code passes the whole context on, and an old client can abort its `signal` only within a session',
    ) ??
    need(storeDecisionOf(host), 'this code depends on which sessions are open') ??
    need(busyHook, 'this hook does more than keep track of sessions') ??
    need(record, 'this code records the end of a session') ??
    need(ping, 'this code keeps a session alive') ??
    need(watcher?.listener, "this listener watches each session's messages") ??
    need(effectWithinSessionOf(host), 'this code runs only within a session, and does more than keep track of it') ??
    need(sessionTestOf(host), 'this test uses a session')
  );
}
