// Code that sees a transport's raw messages, and looks for the handshake among them.
import { startsOf } from '../../../src/analysis/sources.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  comparedWith,
  invocationOf,
  isAccess,
  isAssignment,
  isEquality,
  isWritten,
  keyOf,
  outermost,
  ownerOf,
  unwrap,
} from '../../../src/engine/syntax/nodes.js';
import { HANDSHAKE } from '../../../src/mcp/hooks.js';
import { chainedListenerAt, onlyWatches, type ChainedListener } from '../../../src/mcp/message-listeners.js';
import type { Program } from '../../../src/mcp/program.js';
import { hasRole } from '../../../src/mcp/sdk/roles.js';
import { isStdioTransport, type Connection } from '../../../src/mcp/serving.js';
import { reachesOnlyTelemetry } from '../../../src/mcp/telemetry-flow.js';
import { statementOf } from './start-up.js';

export type Listener = ts.Expression | ChainedListener;

/** The value of a `transport.onmessage = …` that comes before `connect`. The SDK calls it, and then its own. */
function listenerAt(program: Program, access: ts.Node, connect: ts.Node): ts.Expression | undefined {
  const { parent } = outermost(access);
  if (!isWritten(access) || !isAssignment(parent)) return undefined;
  const functions = program.flow.functionsOf(parent.right);
  const comesFirst = ownerOf(parent) === ownerOf(connect) && parent.end <= connect.pos;
  return comesFirst && functions.length > 0 && functions.every((fn) => onlyWatches(program, fn))
    ? parent.right
    : undefined;
}

/** A listener that is put in front of the SDK's own `onmessage`, in the block that connects. */
function chainedListenerAfter(program: Program, access: ts.Node, connect: ts.Node): ChainedListener | undefined {
  const messageUse = chainedListenerAt(program, access);
  const statement = messageUse && statementOf(access);
  const isAfter =
    statement?.parent === statementOf(connect).parent &&
    outermost(access).parent.parent === statement &&
    messageUse!.saved.pos >= connect.end;
  return isAfter ? messageUse : undefined;
}

function testAt(mention: ts.Node): ts.Node | undefined {
  const { parent } = outermost(mention);
  return invocationOf(mention) ?? (isEquality(parent) ? parent : undefined);
}

/** Whether only logs and telemetry depend on a test for the handshake. */
function onlyPicksLogs(program: Program, mention: ts.Node): boolean {
  const test = testAt(mention);
  return test !== undefined && reachesOnlyTelemetry(program, test);
}

/** A test of `req.body`, or of its `method`, sees no message of stdio. */
function looksAtHttpBody(program: Program, mention: ts.Node): boolean {
  const tested = invocationOf(mention)?.arguments?.[0] ?? comparedWith(mention);
  const isBody = (node: ts.Node): boolean => isAccess(node) && keyOf(node) === 'body';
  const message = tested && isAccess(tested) && keyOf(tested) === 'method' ? tested.expression : tested;
  const starts = message ? startsOf(program, unwrap(message), isBody) : [];
  return starts.length > 0 && starts.every(isBody);
}

/**
 * The listeners that need a handshake message for new clients too. Undefined if other code may look for one as well.
 */
export function handshakeListenersOf(program: Program, { call, transports }: Connection): Listener[] | undefined {
  const isNear = (node: ts.Node): boolean => program.inGroupOf(call, node) && !program.inTest(node);
  // One `connect` can be given transports of other kinds too. They carry no message of stdio.
  const others = transports.filter(
    (value) => !program.flow.lineageOf(program.flow.holding(value)).some(isStdioTransport),
  );
  const messageUses = program.readsOf('onmessage').filter(({ node, receiver }) => {
    const held = program.flow.valuesOf(receiver);
    if (held.length > 0 && held.every((value) => others.includes(value))) return false;
    const owners = program.flow.lineageOf(receiver).filter((value) => hasRole(value, 'transport') && value.node);
    return isNear(node) && (owners.length === 0 || owners.some((owner) => transports.includes(owner)));
  });
  const isOwnClass = transports.some((value) => value.kind === 'instance' && !others.includes(value));
  const namesHandshake = (node: ts.Node): boolean =>
    ts.isStringLiteralLike(node)
      ? HANDSHAKE.includes(node.text)
      : ts.isIdentifier(node) &&
        !ts.isImportSpecifier(node.parent) &&
        /^is.*Initialize/.test(program.sdkNameOf(node) ?? '');
  if (messageUses.length === 0 && !isOwnClass) return [];
  const mentions = program.nodes.filter(
    (node) => namesHandshake(node) && isNear(node) && !looksAtHttpBody(program, node),
  );
  const listeners = messageUses.flatMap(
    ({ node }) => listenerAt(program, node, call) ?? chainedListenerAfter(program, node, call) ?? [],
  );
  const saves = messageUses.filter(({ node }) => chainedListenerAt(program, node));
  if (mentions.length > 0 && !isOwnClass && listeners.length + saves.length === messageUses.length) return listeners;
  return mentions.every((mention) => onlyPicksLogs(program, mention)) ? [] : undefined;
}
