// What would silently go wrong if a host served requests with no session. Such a host stays on the old protocol.
import { basename } from 'node:path';
import { constantTextOf } from '../../../src/analysis/sources.js';
import { groupBy, memoize } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  bodyOf,
  contains,
  excerpt,
  fileOf,
  invocationOf,
  isAccess,
  isAssignment,
  ownerOf,
  rootOf,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { commentFor } from '../../../src/mcp/decisions.js';
import { hookFunctionsOf } from '../../../src/mcp/hooks.js';
import { loadsTwoCopies } from '../../../src/mcp/lifting.js';
import { isOnlyLogged } from '../../../src/mcp/logging.js';
import { serverSendsOf } from '../../../src/mcp/notifications/sends.js';
import { processWideClientWriteNear } from '../../../src/mcp/process-state.js';
import type { Program } from '../../../src/mcp/program.js';
import type { Settings } from '../../../src/mcp/settings.js';
import { oldProtocolNeedsOf } from '../../lifecycle/facts/blockers.js';
import { sharedConnectionsOf } from '../factory/facts/freshness.js';
import { idUseBefore } from '../handler/facts/before-branch.js';
import { branchesOf, isRefusal, type Problem, type Refusal } from '../handler/facts/branches.js';
import { replacementOf } from '../handler/facts/replacement.js';
import { handlerPlaceOf } from '../handler/facts/start-up-transport.js';
import { transportOptionsOf } from '../handler/facts/transport-options.js';
import { listGuardingSession } from '../host/facts/list-effect.js';
import { handlePlanOf } from '../sessions/facts/handles.js';
import { untracedHeaderTestsOf } from '../sessions/facts/header-mentions.js';
import { callbacksSkippingMiddlewareOf } from '../sessions/facts/package-callbacks.js';
import { sessionDemandsOf } from '../sessions/facts/session-demands.js';
import { sessionStateOf } from '../sessions/facts/session-needs.js';
import { sessionOnlyCode, untracedHandshakes } from '../sessions/facts/session-only.js';
import { nameOfState, usersOf } from '../sessions/facts/session-state.js';
import { endpointsToMigrateOf, hostsOf, type Endpoint, type Host } from './endpoints.js';
import { hookRunsNear, setUpWithHooks } from './hook-runs.js';
import { sessionlessReachabilityOf } from './reachability.js';
import { lastingEffectOfClosing, leakOf } from './repetition.js';
import { headerReadBy, insertionAt, sessionSignsOf } from './session-signs.js';
import { bypassedListenerOf } from './message-listeners.js';

/** The kinds of change that a host may need. `old-protocol` is for one that other findings describe. */
export type BlockerReason =
  | 'old-protocol'
  | 'session-check'
  | 'session-required'
  | 'reads-initialize'
  | 'version-list'
  | 'close-hook'
  | 'repeated-set-up'
  | 'kept-for-all'
  | 'early-message'
  | 'shared-transport'
  | 'transport-code'
  | 'inseparable-build'
  | 'untraced-route'
  | 'two-copies';

export interface HostBlocker {
  reason: BlockerReason;
  node: ts.Node;
  /** Finishes the sentence "This server stays on the old protocol over HTTP, because", then says what to change. */
  because: string;
}

type Wording = (code: string) => string;

const blocker = (reason: BlockerReason, node: ts.Node | undefined, because: Wording): HostBlocker | undefined =>
  node && { reason, node, because: because(excerpt(node)) };

const chainAround = (read: ts.Node): ts.Node => (accessOn(read) ? chainAround(accessOn(read)!) : read);

/** A read of `params` that gives undefined for a request that has other params, or none. */
const cannotThrow = (read: ts.Node): boolean =>
  isAccess(read) &&
  read.questionDotToken !== undefined &&
  (!accessOn(read) || accessOn(read)!.questionDotToken !== undefined);

const PROBLEMS: Readonly<Record<Problem, { reason: BlockerReason; because: Wording }>> = {
  unfollowed: {
    reason: 'untraced-route',
    because: (code) =>
      `\`mcp-migrate\` cannot trace the transport from ${code} to \`handleRequest\`. Call both in the route's function`,
  },
  'inseparable-build': {
    reason: 'inseparable-build',
    because: (code) =>
      `${code} both builds the server and opens the session, and the new handler needs only the first. Build and connect the server in the route, and keep the rest in that function`,
  },
  'unnamed-request': {
    reason: 'untraced-route',
    because: (code) =>
      `${code} takes a request or a body that is not in scope where the server is connected. Put both in variables before \`connect\``,
  },
  'hidden-options': {
    reason: 'untraced-route',
    because: (code) =>
      `\`mcp-migrate\` cannot carry the transport's options in ${code} over to the new handler. Write them out as an object literal`,
  },
  'unchecked-id': {
    reason: 'session-check',
    because: (code) =>
      `${code} may skip a check for any request that has a session id, and a 2026-07-28 client could make one up. Run that check on every request`,
  },
  'hidden-watcher': {
    reason: 'transport-code',
    because: (code) =>
      `${code} listens to the transport's messages, and is not in scope in the route, so it would miss those of 2026-07-28 clients. Set the listener beside \`connect\`, or move its work into a \`server.use()\` middleware`,
  },
  'close-hook': {
    reason: 'close-hook',
    because: (code) =>
      `${code} has to run after each request, and its transport is not in scope in the route. Move that work to the server's \`onclose\``,
  },
};

/** What keeps the route of a traced endpoint from being rewritten. */
function refusalsOf(host: Host, endpoint: Endpoint): Refusal[] {
  const { hidden } = transportOptionsOf(host.program, endpoint);
  if (hidden) return [{ problem: 'hidden-options', node: hidden }];
  // A shared server's code is about to change, or else `shared-server` reports it.
  if (endpoint.kind === 'sse' || sharesServer(host)) return [];
  const idUse = !endpoint.setUp && endpoint.hasSessions ? idUseBefore(host, []) : undefined;
  if (idUse) return [{ problem: 'unchecked-id', node: idUse }];
  if (!endpoint.setUp)
    return handlerPlaceOf(host, endpoint) ? [] : [{ problem: 'unfollowed', node: endpoint.connections[0]!.call }];
  return replacementOf(host, endpoint) ? [] : branchesOf(host, endpoint).filter(isRefusal);
}

function blockersAt(host: Host, endpoint: Endpoint): HostBlocker[] {
  const { program } = host;
  const { made, transport, kind, hasSessions, connections, requests, setUp } = endpoint;
  const reachability = sessionlessReachabilityOf(host);
  const holdsTransport = (node: ts.Node): boolean =>
    program.flow
      .lineageOf(node)
      .some((value) => value === transport || (value.kind === 'object' && value.contents.values.has(transport)));
  const messageUse = bypassedListenerOf(program, endpoint);
  const unusualConnection = connections.find(
    ({ call, receiver }) =>
      receiver.kind === ts.SyntaxKind.SuperKeyword || ts.isOptionalChain(call) || call.arguments.length > 1,
  );
  const sharedTransport =
    setUp && kind !== 'sse'
      ? [...setUp.nodes]
          .filter(isAssignment)
          .find(
            (site) =>
              !insertionAt(site) &&
              holdsTransport(site.right) &&
              !(bindingOf(rootOf(site.left))?.declarations ?? []).some((declaration) => setUp.nodes.has(declaration)) &&
              !program.flow
                .valuesOf(rootOf(site.left))
                .some((holder) => holder.kind !== 'modelled' && setUp.makes(holder)),
          )
      : undefined;
  const earlySend = serverSendsOf(program).find(({ call }) =>
    connections.some(
      (connection) =>
        ownerOf(connection.call) === ownerOf(call) &&
        contains(
          ts.findAncestor(connection.call, (outer) => ts.isBlock(outer) || ts.isSourceFile(outer))!,
          call,
        ) &&
        connection.call.end <= call.pos,
    ),
  );
  const params =
    hasSessions && setUp
      ? program.readsOf('clientInfo', 'capabilities', 'protocolVersion').find(
          ({ node }) =>
            setUp.nodes.has(node) &&
            // `onInitialize` gives its hook the params for a new client too.
            !hookFunctionsOf(program).has(ownerOf(node)) &&
            !(isOnlyLogged(program, chainAround(node)) && cannotThrow(node)) &&
            /\bparams\b/.test((isAccess(node) ? node : ts.findAncestor(node, ts.isStatement)!).getText()),
        )
      : undefined;
  const withHooks = setUpWithHooks(host, endpoint);
  const keptForAll = withHooks && processWideClientWriteNear(program, made, withHooks);
  const repeated = withHooks ?? (hasSessions ? setUp : undefined);
  const leak = repeated && leakOf(host, endpoint, repeated);
  const hookRuns = withHooks && !keptForAll && !leak ? hookRunsNear(program, made, withHooks) : undefined;
  const isReachable =
    !reachability.isDead(made) && (kind === 'sse' || requests.some(({ call }) => !reachability.isDead(call)));
  const isTraced = isReachable && connections.length > 0 && !unusualConnection;
  return [
    blocker(
      'transport-code',
      ts.isClassLike(transport.node!) ? made : undefined,
      () =>
        "its transport is a subclass, and 2026-07-28 clients would bypass that code. Use the SDK's transport, and move your code into the route or a `server.use()` middleware",
    ),
    blocker('transport-code', messageUse, (code) =>
      invocationOf(messageUse!)
        ? `${code} is called on the transport, which 2026-07-28 clients do not use. Send through the server, or with a handler's \`ctx.mcpReq.notify\``
        : `${code} intercepts the transport's messages, and 2026-07-28 clients would bypass it. Move its work into the route or a \`server.use()\` middleware`,
    ),
    blocker(
      'untraced-route',
      connections.length === 0 ? made : undefined,
      () =>
        '`mcp-migrate` cannot find the SDK server that is connected to this transport. Call `server.connect(transport)` where the transport is created',
    ),
    blocker(
      'untraced-route',
      kind !== 'sse' && requests.length === 0 ? made : undefined,
      () => '`mcp-migrate` cannot find a call of `handleRequest` on this transport. Call it directly in the route',
    ),
    blocker(
      'untraced-route',
      unusualConnection?.call,
      (code) =>
        `${code} is not a plain \`server.connect(transport)\`. Connect with that call, in a statement of its own`,
    ),
    ...(isTraced ? refusalsOf(host, endpoint) : []).map(({ problem, node }) =>
      blocker(PROBLEMS[problem].reason, node, PROBLEMS[problem].because),
    ),
    blocker(
      'two-copies',
      loadsTwoCopies(program, fileOf(made)) ? made : undefined,
      () =>
        'the project loads the SDK with both `require` and `import`, and objects of those two copies do not work together. Load it one way',
    ),
    blocker(
      'shared-transport',
      sharedTransport,
      (code) =>
        `${code} keeps one transport for all callers, and every request of a 2026-07-28 client would replace it. Keep the transports in a map, by session id`,
    ),
    blocker(
      'early-message',
      kind === 'sse' ? undefined : earlySend?.call,
      (code) =>
        `${code} sends a message outside any handler, where a 2026-07-28 client cannot receive it. Send it from a handler, with \`ctx.mcpReq.notify\``,
    ),
    blocker(
      'reads-initialize',
      params?.node,
      (code) =>
        `${code} reads the \`initialize\` request, which 2026-07-28 clients do not send. Call \`getClientVersion()\` or \`getClientCapabilities()\` in a handler instead`,
    ),
    blocker(
      'untraced-route',
      isReachable || requests.length === 0 ? undefined : made,
      () =>
        'a request with no session may never reach `handleRequest`, and 2026-07-28 clients have none. Create the transport and call `handleRequest` in the same route',
    ),
    blocker(
      'close-hook',
      hasSessions && setUp ? lastingEffectOfClosing(host, endpoint) : undefined,
      (code) =>
        `${code} runs when a session closes, and would run after every request of a 2026-07-28 client. Run it only if the transport has a \`sessionId\`, or move it to the code that shuts the process down`,
    ),
    blocker(
      'kept-for-all',
      keptForAll,
      (code) =>
        `${code} stores what one client declared for the whole process, and every request of a 2026-07-28 client would overwrite it. Keep it, and the hook that sets it, in the function that builds each server, also where stdio and HTTP share that function`,
    ),
    blocker(
      'repeated-set-up',
      hookRuns?.kind === 'needed-once' ? hookRuns.effect : undefined,
      (code) =>
        `its handlers depend on \`oninitialized\` or \`onInitialize\`, which would run ${code} for every request of a 2026-07-28 client. Move that call to start-up, or put ${commentFor('safe-to-repeat')} above the hook if it is harmless`,
    ),
    blocker(
      'repeated-set-up',
      leak,
      (code) =>
        `${code} runs for each new server and is never undone, so every request of a 2026-07-28 client would leak memory. Move it to start-up or to the transport's \`onsessioninitialized\` option, or stop a timer or a listener in the server's \`onclose\``,
    ),
  ].flatMap((found) => found ?? []);
}

/** A check of the protocol's version by hand, which knows only the old ones. */
function versionCheck({ program, nodes }: Host): ts.Node | undefined {
  const read = nodes.find(
    (node) => headerReadBy(program, node) === 'mcp-protocol-version' && !isOnlyLogged(program, node),
  );
  const knows = (pattern: RegExp): boolean =>
    nodes.some(
      (node) =>
        fileOf(node) === fileOf(read!) &&
        (ts.isIdentifier(node) || ts.isStringLiteralLike(node)) &&
        pattern.test(constantTextOf(program, node) ?? node.text),
    );
  return read && bodyOf(ownerOf(read)) && knows(/^202[45]-\d\d-\d\d$|^SUPPORTED_\w*VERSIONS$/) && !knows(/^2026-07-28$/)
    ? read
    : undefined;
}

/** On a host with sessions: how to find each kind of blocker, and what is said of its code. */
const SESSION_BLOCKERS: readonly [BlockerReason, (host: Host) => ts.Node[], string][] = [
  [
    'untraced-route',
    untracedHandshakes,
    "tests for `initialize` in a way that `mcp-migrate` cannot follow. Test the request's body with `isInitializeRequest`, in the route",
  ],
  [
    'untraced-route',
    untracedHeaderTestsOf,
    'tests the `Mcp-Session-Id` header in a way that `mcp-migrate` cannot follow. Read the header and look up the transport in the route',
  ],
  [
    'session-required',
    sessionDemandsOf,
    "rejects a request that has no session, and 2026-07-28 clients never have one. Check the caller's credentials instead",
  ],
  [
    'session-check',
    callbacksSkippingMiddlewareOf,
    'may turn middleware off for a request that has no session, and 2026-07-28 clients never have one. Run that middleware for every request',
  ],
  [
    'session-check',
    sessionOnlyCode,
    'runs only inside a session, so 2026-07-28 clients would skip it. Move it in front of the session lookup, so that it runs for every request',
  ],
];

const blockersInCodeOf = memoize((host: Host): HostBlocker[] => {
  const { program } = host;
  const toMigrate = endpointsToMigrateOf(host);
  if (toMigrate.some(({ isMigrated }) => isMigrated)) return [];
  const needs = oldProtocolNeedsOf(program).filter(({ node }) => host.has(node));
  const names = [...new Set(needs.map(({ name }) => `\`${name}\``))].join(', ');
  const hasSessions = sessionSignsOf(host).endpoints.length > 0;
  const guarding = hasSessions ? listGuardingSession(host) : undefined;
  return [
    blocker(
      'old-protocol',
      needs.length > 0 ? toMigrate[0]?.made : undefined,
      () =>
        `it relies on ${names} in a way that does not work for 2026-07-28 clients. Finish its \`handshake\`, \`handshake-handlers\` and \`questions\` findings`,
    ),
    ...toMigrate.flatMap((endpoint) => blockersAt(host, endpoint)),
    blocker(
      'version-list',
      versionCheck(host),
      (code) =>
        `${code} is compared with a list of protocol versions that lacks 2026-07-28. Add that version, or leave the check to the SDK`,
    ),
    blocker(
      'session-check',
      guarding,
      (code) =>
        `the list with ${code} may check a caller only when its session opens, and 2026-07-28 clients open none. Run that check on every request`,
    ),
    ...(hasSessions ? SESSION_BLOCKERS : []).flatMap(([reason, find, what]) =>
      [
        ...groupBy(
          find(host).filter((node) => !guarding || !contains(guarding, node)),
          ownerOf,
        ).values(),
      ].map(([first, ...others]) =>
        blocker(
          reason,
          first,
          (code) => `${code}${others.length > 0 ? ` (like ${others.map(excerpt).join(', ')})` : ''} ${what}`,
        ),
      ),
    ),
  ].flatMap((found) => found ?? []);
});

/**
 * Blocks a host whose every tool needs a session: a client that speaks both eras would pick the new one, and have no
 * tool that works. `--session-state handle` lifts this.
 */
export const stateOfEveryTool = memoize((host: Host): HostBlocker | undefined => {
  const { program } = host;
  if (host.endpoints.some(({ isMigrated }) => isMigrated)) return undefined;
  const state = sessionStateOf(host).find((found) => usersOf(program, [found]).get('tools/call') === 'all');
  return state && sharedConnectionsOf(host).length === 0
    ? {
        reason: 'old-protocol',
        node: endpointsToMigrateOf(host)[0]!.made,
        because: `every tool may use session state, such as ${excerpt(nameOfState(state))} in ${basename(fileOf(state.node))}, so 2026-07-28 clients could call none of them. Finish the \`session-state\` findings`,
      }
    : undefined;
});

/** Everything that keeps a host on the old protocol, so that its owner can fix it all at once. */
export function hostBlockersOf(host: Host, sessionState: Settings['sessionState']): HostBlocker[] {
  const state = stateOfEveryTool(host);
  const takesHandles = state && sessionState === 'handle' && handlePlanOf(host, 'all').handled;
  const all = [...blockersInCodeOf(host), takesHandles ? undefined : state].flatMap((found) => found ?? []);
  return all.filter(
    (one, index) => all.findIndex(({ node, because }) => node === one.node && because === one.because) === index,
  );
}

/** Whether clients still share one server instance. `shared-server` reports that. */
export const sharesServer = (host: Host): boolean =>
  !host.endpoints.some(({ isMigrated }) => isMigrated) && sharedConnectionsOf(host).length > 0;

/** The hosts that could serve new clients, if each client had a server of its own. */
export const hostsWithoutCodeBlockersOf = (program: Program): Host[] =>
  hostsOf(program).filter((host) => endpointsToMigrateOf(host).length > 0 && blockersInCodeOf(host).length === 0);

/** The hosts that can serve new clients. */
export const migratableHostsOf = (program: Program, { sessionState }: Settings): Host[] =>
  hostsWithoutCodeBlockersOf(program).filter(
    (host) => !sharesServer(host) && hostBlockersOf(host, sessionState).length === 0,
  );
