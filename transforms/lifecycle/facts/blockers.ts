// What a server does that no helper can do for a 2026-07-28 client. It keeps the server on the old protocol.
import { memoize, unique } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { fileOf, invocationOf, isRepeatable, ownerOf } from '../../../src/engine/syntax/nodes.js';
import { reachOfHooks } from '../../../src/mcp/call-graph.js';
import {
  HANDSHAKE,
  SUBSCRIBING,
  getterReadsOf,
  hasOwnImplementation,
  hookFunctionsOf,
  hooksOf,
  serverHandlersOf,
} from '../../../src/mcp/hooks.js';
import type { Program } from '../../../src/mcp/program.js';
import { requestsOf } from '../../../src/mcp/question-sites.js';
import { keptRootsNear } from '../../../src/mcp/roots.js';
import { methodHandlersOf } from '../../../src/mcp/sdk/registrations.js';
import { isServer } from '../../../src/mcp/sdk/roles.js';
import { callPathsOf } from '../../../src/mcp/call-paths.js';
import { allowsNewClients, problemsOf } from '../../questions/facts/problems.js';
import { isPresenceTest, readingCallAt } from './client-reads.js';
import { isPolledForHandlers } from './polled-reads.js';
import { recordedHandshakeOf } from './recorded-handshake.js';
import { handlerNeedingRootsOf, isKeptRootsCall, isPlainListRoots, registrationAfter, rootsByHandOf } from './roots.js';
import { runsBeforeAnyClient } from './start-up-uses.js';

export interface HandshakeBlocker {
  node: ts.Node;
  reason:
    | 'handshake-state'
    | 'roots-too-late'
    | 'roots-by-hand'
    | 'late-handler'
    | 'handshake-handler'
    | 'removed-method'
    | 'left-alone';
  /** The member or method, for a message. */
  name: string;
}

const blockerFor =
  (reason: HandshakeBlocker['reason'], name: string) =>
  (node: ts.Node): HandshakeBlocker => ({ node, reason, name });

/** Reads of what the client declared that no request leads to, or that cannot be followed. */
const readsOutsideRequestsOf = (program: Program): HandshakeBlocker[] =>
  getterReadsOf(program)
    .filter(({ node, key }) => {
      const call = readingCallAt(node);
      if (!call) return !isPresenceTest(node);
      if (hasOwnImplementation(program, node)) return true;
      if (call === invocationOf(node) && runsBeforeAnyClient(program, call)) return false;
      if (recordedHandshakeOf(program).includes(node)) return false;
      if (key !== 'getClientCapabilities') return isPolledForHandlers(program, call);
      return call !== invocationOf(node) || callPathsOf(program)(call).outside;
    })
    .map(({ node, key }) => blockerFor('handshake-state', key)(node));

function staleRootsOf(program: Program): HandshakeBlocker[] {
  const firstAsks = unique(hooksOf(program).flatMap(({ node }) => keptRootsNear(program, node)[0] ?? []));
  const groups = firstAsks.map((ask) => keptRootsNear(program, ask));
  const isIndirect = (ask: ts.Node): boolean => !isKeptRootsCall(program, ask) && !isPlainListRoots(ask);
  return [
    ...groups
      .flatMap((asks) => handlerNeedingRootsOf(program, asks) ?? registrationAfter(program, asks) ?? [])
      .map(blockerFor('roots-too-late', 'roots/list')),
    ...[...rootsByHandOf(program), ...groups.flat().filter(isIndirect)].map(blockerFor('roots-by-hand', 'roots/list')),
  ];
}

/** The SDK picks a request's handler before any middleware can run a hook. */
function lateHandlersOf(program: Program): HandshakeBlocker[] {
  const inHooks = reachOfHooks(program, hookFunctionsOf(program));
  return methodHandlersOf(program)
    .filter(
      ({ name, call, owners }) => name === 'setRequestHandler' && owners.some(isServer) && inHooks.has(ownerOf(call)),
    )
    .map(({ access, name }) => blockerFor('late-handler', name)(access));
}

/** What has to be rewritten, in a file that this run may not change. */
function unchangeableOf(program: Program): HandshakeBlocker[] {
  const { project } = program;
  const asks = requestsOf(program).filter(({ node }) => keptRootsNear(program, node).includes(node));
  return [...getterReadsOf(program).map(({ node, key }) => ({ node, name: key })), ...asks]
    .filter(({ node }) => project.isIgnored(fileOf(node)) || !project.packageOf(fileOf(node)).selected)
    .map(({ node, name }) => blockerFor('left-alone', name)(node));
}

export const handshakeBlockersOf = memoize((program: Program): HandshakeBlocker[] =>
  [
    ...readsOutsideRequestsOf(program),
    ...staleRootsOf(program),
    ...lateHandlersOf(program),
    ...unchangeableOf(program),
    ...serverHandlersOf(program, ...HANDSHAKE).map(({ key, method }) => blockerFor('handshake-handler', method!)(key)),
    ...serverHandlersOf(program, ...SUBSCRIBING)
      .filter(({ receiver }) => !isRepeatable(receiver))
      .map(({ key, method }) => blockerFor('removed-method', method!)(key)),
  ].filter(({ node }) => !program.inTest(node)),
);

/**
 * All that keeps a server on the old protocol: handshake blockers, and questions that cannot be avoided by refusing
 * single tools.
 */
export const oldProtocolNeedsOf = (program: Program): { node: ts.Node; name: string }[] => [
  ...problemsOf(program).filter((problem) => !allowsNewClients(problem) && !program.inTest(problem.node)),
  ...handshakeBlockersOf(program),
];
