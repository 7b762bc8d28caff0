// What changes when a server that a framework kept between requests is built anew for each one.
import type { Value } from '../../../src/analysis/flow/cells.js';
import { writeAt } from '../../../src/analysis/writes.js';
import { unique } from '../../../src/engine/collections.js';
import type { Message } from '../../../src/engine/messages.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  descendants,
  isAssignment,
  isWritten,
  methodCall,
  rootOf,
  squeezed,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { calleesOf, isAwaited, isMadeForEffect, taskCallsOf } from '../../../src/mcp/call-graph.js';
import { lateChangesOf } from '../../../src/mcp/catalogue.js';
import { clientReadsOf, hooksOf, serverHandlersOf } from '../../../src/mcp/hooks.js';
import { isLogCall } from '../../../src/mcp/logging.js';
import { serverSendsOf } from '../../../src/mcp/notifications/sends.js';
import { conditionsOf } from '../../../src/mcp/origins.js';
import type { Program } from '../../../src/mcp/program.js';
import { onlyComputes } from '../../../src/mcp/purity.js';
import { askingPlacesOf } from '../../../src/mcp/question-sites.js';
import type { Region } from '../../../src/mcp/region.js';
import { methodHandlersOf } from '../../../src/mcp/sdk/registrations.js';
import { hasRole } from '../../../src/mcp/sdk/roles.js';
import { serversIn } from '../../../src/mcp/serving.js';
import { isTelemetryCall } from '../../../src/mcp/telemetry-calls.js';
import { outcomeOfCall } from '../../http/sessions/facts/call-outcome.js';
import { isHarmlessCall } from '../../http/sessions/facts/harmless-calls.js';
import { heldStateOf } from '../../http/sessions/facts/held-state.js';
import { handlerNodesOf, keyedStateOf } from '../../http/sessions/facts/session-state.js';
import { oldProtocolNeedsOf } from '../../lifecycle/facts/blockers.js';
import { recordedHandshakeOf } from '../../lifecycle/facts/recorded-handshake.js';
import { MESSAGES, type SessionFeature } from '../frameworks-messages.js';

/** Something that keeps a server on SDK v1. */
export interface Blocker {
  node: ts.Node;
  message: Message;
}

export const stateBlocker = (node: ts.Node): Blocker => ({
  node,
  message: MESSAGES.state(node),
});

/** `setUser`, `setTag` and their kin send nothing, and come to the same each time. */
const setsTelemetryLabel = (program: Program, node: ts.Node): boolean =>
  /^set(User|Tags?|Context|Extras?)$/.test(methodCall(node)?.name ?? '') && isTelemetryCall(program, node);

/** The calls that a set-up makes into other packages, apart from those that only compute or log. */
const foreignCallsIn = (program: Program, setUp: Region): ts.CallExpression[] =>
  [...setUp.nodes]
    .filter((node) => !isLogCall(node) && !setsTelemetryLabel(program, node))
    .filter(ts.isCallExpression)
    .filter(
      (call) =>
        call.expression.kind !== ts.SyntaxKind.SuperKeyword &&
        calleesOf(program, [call]).length === 0 &&
        program.withRole(call.expression, 'member').length === 0 &&
        program.flow
          .valuesOf(call.expression)
          .some((callee) => (callee.kind === 'external' || callee.kind === 'opaque') && !onlyComputes(callee)),
    );

/** The answers that a set-up waits for. */
const awaitedCallsIn = (program: Program, setUp: Region): ts.CallExpression[] =>
  foreignCallsIn(program, setUp).filter(
    (call) => (isAwaited(call) || /Sync$/.test(call.expression.getText())) && !isMadeForEffect(call),
  );

function mayHaveSideEffect(program: Program, call: ts.CallExpression): boolean {
  const outcome = outcomeOfCall(program, call);
  return outcome === 'lasts' || (outcome === 'unknown' && !isHarmlessCall(program, call));
}

export const repeatedReadsOf = (program: Program, setUp: Region): ts.Node[] =>
  awaitedCallsIn(program, setUp).filter((call) => !mayHaveSideEffect(program, call));

const isOutside = (target: ts.Node, setUp: Region): boolean =>
  bindingOf(rootOf(target))?.declarations.every((found) => !setUp.nodes.has(found) && !ts.isParameter(found)) ?? false;

/** Whether a set-up leaves a server where the next one can find it. */
export const storesServerOutside = (program: Program, setUp: Region): boolean =>
  [...setUp.nodes]
    .filter(isAssignment)
    .some(({ left, right }) => isOutside(left, setUp) && serversIn(program, right).length > 0);

/** Calls whose answer nobody wants or that may do more than read, and changes to what lies outside the set-up. */
function effectsIn(program: Program, setUp: Region): ts.Node[] {
  // A variable that is filled on first use is still filled once.
  const isLazy = (node: ts.Node): boolean =>
    (isAssignment(node.parent) && /^(\?\?|\|\|)=$/.test(node.parent.operatorToken.getText())) ||
    conditionsOf(node).some((condition) => descendants(condition).some((part) => squeezed(part) === squeezed(node)));
  const writes = [...setUp.nodes].filter((node) => {
    const target = ts.isIdentifier(node) && isWritten(node) ? node : writeAt(program, node)?.target;
    return target && isOutside(target, setUp) && !isLazy(node);
  });
  // Such as `url.searchParams.set(…)`, or setting up a client.
  const isOnOwnObject = (call: ts.Node): boolean =>
    bindingOf(rootOf(call))?.declarations.every(
      (found) =>
        setUp.nodes.has(found) &&
        ts.isVariableDeclaration(found) &&
        found.initializer &&
        ts.isNewExpression(found.initializer),
    ) ?? false;
  const calls = foreignCallsIn(program, setUp).filter(
    (call) => isMadeForEffect(call) && (isAwaited(call) || !isOnOwnObject(call)),
  );
  return unique([
    ...calls,
    ...awaitedCallsIn(program, setUp).filter((call) => mayHaveSideEffect(program, call)),
    ...writes,
  ]);
}

/** What a set-up that ran once leaves behind, or does. */
export function setUpBlockersOf(program: Program, servers: readonly Value[], setUp: Region): Blocker[] {
  return [
    ...heldStateOf(program, servers, setUp).map(({ node }) => stateBlocker(node)),
    ...effectsIn(program, setUp).map((node) => ({
      node,
      message: MESSAGES['repeated-set-up'](node),
    })),
  ];
}

/** What an old client has only while the server that answered its handshake is still there. */
export function sessionBlockersOf(program: Program, servers: readonly Value[], near: ts.Node): Blocker[] {
  const inHandlers = new Set(handlerNodesOf(program, servers));
  const isContext = (owner: Value): boolean => hasRole(owner, 'context', 'flat-context') || owner.path[0] === 'mcpReq';
  const blockers = (nodes: readonly (ts.Node | undefined)[], feature: SessionFeature): Blocker[] =>
    nodes
      .flatMap((node) => (node && program.inGroupOf(near, node) && !program.inTest(node) ? [node] : []))
      .map((node) => ({
        node,
        message: MESSAGES.session(node, feature),
      }));
  return [
    ...keyedStateOf(program, servers).map(({ node }) => stateBlocker(node)),
    ...blockers(askingPlacesOf(program), 'questions'),
    ...blockers(
      serverSendsOf(program).map(({ call }) => call.expression),
      'notifications',
    ),
    ...blockers(
      servers.map((server) => lateChangesOf(program, server, [])[0]),
      'list-changes',
    ),
    ...blockers(
      [
        ...[...clientReadsOf(program), ...hooksOf(program)]
          .map(({ node }) => node)
          .filter((node) => !recordedHandshakeOf(program).includes(node)),
        ...methodHandlersOf(program).flatMap(({ key, method = '' }) =>
          /^(notifications\/(?!initialized|roots)|logging\/|resources\/(un)?subscribe)/.test(method) ? [key] : [],
        ),
      ],
      'handshake',
    ),
    ...blockers(
      program
        .readsOf('signal')
        .filter(({ node, receiver }) => inHandlers.has(node) && program.flow.lineageOf(receiver).some(isContext))
        .map(({ node }) => node),
      'cancellation',
    ),
  ];
}

/** The helpers for these need a host whose requests they can follow, in one process. */
const unsupportedFeaturesOf = (program: Program): { node: ts.Node; name: string }[] => [
  ...hooksOf(program).filter(({ node }) => !recordedHandshakeOf(program).includes(node)),
  ...serverHandlersOf(program, 'resources/subscribe').map(({ key }) => ({ node: key, name: 'resources/subscribe' })),
  ...taskCallsOf(program).map((node) => ({ node, name: 'registerToolTask' })),
];

/** A framework's handler for SDK v2 always speaks both protocols, so what must stay off the new one stays on v1. */
export const protocolBlockersOf = (program: Program, near: ts.Node): Blocker[] =>
  [...oldProtocolNeedsOf(program), ...unsupportedFeaturesOf(program)]
    .filter(({ node }) => program.inGroupOf(near, node))
    .map(({ node, name }) => ({
      node,
      message: MESSAGES['old-protocol'](name),
    }));
