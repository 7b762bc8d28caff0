// What a server does that no helper can do for a 2026-07-28 client. It keeps the server on the old protocol.
import { memoize, unique } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { invocationOf, isRepeatable, ownerOf } from '../../../src/engine/syntax/nodes.js';
import { reachOfHooks } from '../../../src/mcp/call-graph.js';
import {
  HANDSHAKE,
  ROOTS_CHANGED,
  SUBSCRIBING,
  clientReadsOf,
  hookFunctionsOf,
  hooksOf,
  serverHandlersOf,
} from '../../../src/mcp/hooks.js';
import type { Program } from '../../../src/mcp/program.js';
import { capabilityChecksOf } from '../../../src/mcp/question-sites.js';
import { methodHandlersOf } from '../../../src/mcp/sdk/registrations.js';
import { isServer } from '../../../src/mcp/sdk/roles.js';
import { waysOf } from '../../../src/mcp/ways.js';
import { asksNear, checksWithinCallsOf, isContained, problemsOf, type Problem } from './problems.js';
import { earlyUserOf, keptRootsNear, rootsByHandOf } from './roots.js';

interface HandshakeObstacle {
  node: ts.Node;
  topic: 'handshake';
  reason:
    'handshake-state' | 'roots-too-late' | 'roots-by-hand' | 'late-handler' | 'handshake-handler' | 'removed-method';
  /** The member or method, for a message. */
  name: string;
}

export type Obstacle = HandshakeObstacle | (Problem & { topic: 'question' });

/** Reads of what the client declared that no request leads to, or that cannot be followed. */
function looseReadsOf(program: Program): Obstacle[] {
  const checks = capabilityChecksOf(program).map(({ node }) => node);
  const areChecksServed = (near: ts.Node): boolean =>
    asksNear(program, near) &&
    checks.every((check) => !program.inGroupOf(near, check) || checksWithinCallsOf(program).includes(check));
  return clientReadsOf(program)
    .filter(({ node, key }) => {
      const [call, isCheck] = [invocationOf(node), key === 'getClientCapabilities'];
      if (call) return isCheck && waysOf(program)(call).outside;
      return !ts.isTypeOfExpression(node.parent) && !(isCheck && areChecksServed(node));
    })
    .map(({ node, key }) => ({ node, topic: 'handshake', reason: 'handshake-state', name: key }));
}

function staleRootsOf(program: Program): Obstacle[] {
  const firstAsks = unique(hooksOf(program).flatMap(({ node }) => keptRootsNear(program, node)[0] ?? []));
  const users = firstAsks.flatMap((ask) => earlyUserOf(program, keptRootsNear(program, ask)) ?? []);
  const obstacle =
    (reason: HandshakeObstacle['reason']) =>
    (node: ts.Node): Obstacle => ({ node, topic: 'handshake', reason, name: 'roots/list' });
  return [...users.map(obstacle('roots-too-late')), ...rootsByHandOf(program).map(obstacle('roots-by-hand'))];
}

/** The SDK picks a request's handler before any helper can run a hook. */
function lateHandlersOf(program: Program): Obstacle[] {
  const inHooks = reachOfHooks(program, hookFunctionsOf(program));
  return methodHandlersOf(program)
    .filter(
      ({ name, call, owners }) => name === 'setRequestHandler' && owners.some(isServer) && inHooks.has(ownerOf(call)),
    )
    .map(({ access, name }) => ({ node: access, topic: 'handshake', reason: 'late-handler', name }));
}

export const obstaclesOf = memoize((program: Program): Obstacle[] => {
  const handlers = [
    ...serverHandlersOf(program, ...HANDSHAKE),
    ...serverHandlersOf(program, ROOTS_CHANGED, ...SUBSCRIBING).filter(({ receiver }) => !isRepeatable(receiver)),
  ].map(({ key, method = '' }): Obstacle => {
    const reason = HANDSHAKE.includes(method) ? 'handshake-handler' : 'removed-method';
    return { node: key, topic: 'handshake', reason, name: method };
  });
  const questions = problemsOf(program)
    .filter((problem) => !isContained(problem))
    .map((problem): Obstacle => ({ ...problem, topic: 'question' }));
  return [
    ...questions,
    ...looseReadsOf(program),
    ...staleRootsOf(program),
    ...lateHandlersOf(program),
    ...handlers,
  ].filter(({ node }) => !program.inTest(node));
});
