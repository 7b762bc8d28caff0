// The statements of the stream's route that serve only the stream, and that a copy can do without.
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  contains,
  descendants,
  isInvocation,
  methodCall,
  ownerOf,
  rootOf,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import { isLogCall } from '../../../../src/mcp/logging.js';
import { isExit, isJump } from '../../../../src/mcp/origins.js';
import { isBookkeeping } from '../../facts/bookkeeping.js';
import type { Endpoint, Host } from '../../facts/endpoints.js';
import { isTimerStart } from '../../sessions/facts/session-upkeep.js';
import { isInert, isValidation, mayThrow } from './sse-inert.js';
import { holdsTransport, streamVariablesIn, type SseRoute } from './sse-routes.js';

/** The block of a `try` or an `if` that holds the connection. */
function blockAround(step: ts.Statement, connect: ts.Node): ts.Block | undefined {
  const parts = ts.isTryStatement(step)
    ? [step.tryBlock]
    : ts.isIfStatement(step)
      ? [step.thenStatement, step.elseStatement]
      : [];
  const part = parts.find((candidate) => candidate && contains(candidate, connect));
  return part && (ts.isBlock(part) ? part : blockAround(part, connect));
}

/** The statements up to the connection and after it, but not after an `if` around it: refused requests come there too. */
function stepsOf(block: ts.Block, connect: ts.Node): ts.Statement[] {
  const end = block.statements.findIndex((step) => ts.isIfStatement(step) && contains(step, connect));
  return block.statements.slice(0, end < 0 ? undefined : end + 1).flatMap((step) => {
    const inner = blockAround(step, connect);
    return inner ? stepsOf(inner, connect) : step;
  });
}

const isOpaqueCall = (host: Host, node: ts.Node): node is ts.CallExpression | ts.NewExpression =>
  isInvocation(node) && !host.program.flow.callees.has(node) && (isValidation(node) || !isBookkeeping(host, node));

/** Whether the value of a variable has to be worked out even if nothing reads it. */
export const mayRefuse = (host: Host, code: ts.Node): boolean =>
  descendants(code, true).some(
    (node) => ts.isAwaitExpression(node) || host.program.flow.callees.has(node) || isOpaqueCall(host, node),
  );

const hangsUp = (node: ts.Node): boolean => /^(close|end|destroy)$/.test(methodCall(node)?.name ?? '');

/** Undefined if a check looks at the stream: it cannot be copied, and may not be lost. */
export function partsOfSetUp(
  host: Host,
  endpoint: Endpoint,
  { route }: SseRoute,
  body: ts.Block,
): { connecting: ts.Statement; dropped: ts.Statement[] } | undefined {
  const { program } = host;
  const { made, connections } = endpoint;
  const { call, receiver } = connections[0]!;
  const mentionsStream = streamVariablesIn(host, endpoint, body);
  const steps = stepsOf(body, call);
  const connecting = steps.find((step) => contains(step, call))!;
  const response = bindingOf(rootOf(made.arguments![1]!));
  const isForStream = (step: ts.Statement): boolean => {
    if (mentionsStream(step) || descendants(step, true).some(isTimerStart)) return true;
    if (!ts.isExpressionStatement(step)) return false;
    const isOnSocket =
      bindingOf(rootOf(step.expression)) === response ||
      /^[\w.]+\.(on|once|setTimeout|setKeepAlive|setNoDelay)\(/.test(step.getText());
    return isLogCall(step.expression) || (isOnSocket && !/access-control/i.test(step.getText()));
  };
  const branch = descendants(body, true).find((node) => ts.isIfStatement(node) && contains(node, call));
  const isLate = (step: ts.Statement): boolean => step.pos >= connecting.end && !(isJump(step) && (!route || branch));
  const dropped = steps.filter((step) => step !== connecting && (isLate(step) || isForStream(step)));

  const isOfRequest = (node: ts.Node): boolean =>
    bindingOf(node) !== response &&
    (bindingOf(node)?.declarations.some((declaration) => contains(ownerOf(body), declaration)) ?? false) &&
    !mentionsStream(node);
  const asksPackage = (node: ts.Node): boolean =>
    node !== made &&
    isOpaqueCall(host, node) &&
    (node.arguments ?? []).some((given) => descendants(given, true).some(isOfRequest));
  const hangsUpOnSome = (node: ts.Node): boolean =>
    ts.isIfStatement(node) &&
    !holdsTransport(program, endpoint, node.expression) &&
    descendants(node, true).some(hangsUp);
  const isCheck = (step: ts.Statement): boolean =>
    descendants(step, true).some(
      (node) => hangsUpOnSome(node) || (step.end <= connecting.pos && (isExit(node) || asksPackage(node))),
    ) ||
    (!isInert(program, step) && mayThrow(program, step));
  const isAroundSteps = (node: ts.Node): boolean => !steps.some((step) => contains(step, node) || contains(node, step));
  const needsStream =
    mentionsStream(receiver) ||
    (branch && descendants(body).some((node) => isAroundSteps(node) && mentionsStream(node)));
  return ts.isExpressionStatement(connecting) && !needsStream && !dropped.some(isCheck)
    ? { connecting, dropped }
    : undefined;
}
