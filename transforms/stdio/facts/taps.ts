// Code that sees a transport's raw messages, and looks for the handshake among them.
import { isAsync } from '../../../src/analysis/downlevel.js';
import { feedersAndWholeOf } from '../../../src/analysis/sources.js';
import { writeAt } from '../../../src/analysis/writes.js';
import { closure } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { isAssignment, isWritten, methodCall, outermost, ownerOf } from '../../../src/engine/syntax/nodes.js';
import { deepReachOf, eagerNodesOf } from '../../../src/mcp/call-graph.js';
import { HANDSHAKE } from '../../../src/mcp/hooks.js';
import { isLogCall } from '../../../src/mcp/logging.js';
import type { Program } from '../../../src/mcp/program.js';
import { hasRole } from '../../../src/mcp/sdk/roles.js';
import { isStdioTransport, type Connection } from '../../../src/mcp/serving.js';

/** Whether a listener leaves each message as it is, sends none, and is done when it returns. */
function onlyWatches(program: Program, listener: ts.FunctionLikeDeclaration): boolean {
  const { flow } = program;
  const [message] = listener.parameters;
  const isOfMessage = (target: ts.Node): boolean =>
    [...closure([flow.cell(target)], (cell) => feedersAndWholeOf(program, cell))].some(
      ({ node }) => node && node === message,
    );
  const nodes = [...deepReachOf(program, [listener])].flatMap(eagerNodesOf);
  const isDelayed = (node: ts.Node): boolean =>
    !isLogCall(node) && ([...(flow.callees.get(node) ?? [])].some(isAsync) || methodCall(node)?.name === 'then');
  return (
    !isAsync(listener) &&
    nodes.every((node) => {
      const write = writeAt(program, node);
      const passesOn = /^(send|onmessage|close)$/.test(methodCall(node)?.name ?? '');
      return !passesOn && !isDelayed(node) && !(write && isOfMessage(write.target));
    })
  );
}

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

/** The listeners that have to be shown a handshake. Undefined if other code than such a listener may look for one. */
export function handshakeListenersOf(program: Program, { call, transports }: Connection): ts.Expression[] | undefined {
  const isNear = (node: ts.Node): boolean => program.inGroupOf(call, node) && !program.inTest(node);
  // One `connect` can be given transports of other kinds too. They carry no message of stdio.
  const others = transports.filter(
    (value) => !program.flow.lineageOf(program.flow.holding(value)).some(isStdioTransport),
  );
  const taps = program.readsOf('onmessage').filter(({ node, receiver }) => {
    const held = program.flow.valuesOf(receiver);
    if (held.length > 0 && held.every((value) => others.includes(value))) return false;
    const owners = program.flow.lineageOf(receiver).filter((value) => hasRole(value, 'transport') && value.node);
    return isNear(node) && (owners.length === 0 || owners.some((owner) => transports.includes(owner)));
  });
  const isOwnClass = transports.some((value) => value.kind === 'instance' && !others.includes(value));
  const namesHandshake = (node: ts.Node): boolean =>
    ts.isStringLiteralLike(node)
      ? HANDSHAKE.includes(node.text)
      : ts.isIdentifier(node) && /^is.*Initialize/.test(program.sdkNameOf(node) ?? '');
  if ((taps.length === 0 && !isOwnClass) || !program.nodes.some((node) => namesHandshake(node) && isNear(node)))
    return [];
  const listeners = taps.flatMap(({ node }) => listenerAt(program, node, call) ?? []);
  return !isOwnClass && listeners.length === taps.length ? listeners : undefined;
}
