// Log lines that printed the request which opens a session. With no session they would print each call's arguments.
import { startsOf } from '../../../../src/analysis/sources.js';
import { unique } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  contains,
  descendants,
  isAccess,
  isArgument,
  isInvocation,
  keyOf,
  outermost,
  unwrap,
  type Invocation,
} from '../../../../src/engine/syntax/nodes.js';
import { isUseOfBinding } from '../../../../src/engine/syntax/scopes.js';
import { isLogCall } from '../../../../src/mcp/logging.js';
import { Region } from '../../../../src/mcp/region.js';
import { isHandedIn } from '../../facts/bookkeeping.js';
import type { Host } from '../../facts/endpoints.js';
import { inSessionReachabilityOf, isLogical, sessionlessReachabilityOf } from '../../facts/reachability.js';
import { openingCodeOf } from './opening-code.js';
import { holdsMessage } from './opening-request.js';

/** Whether an expression gives a whole message, or the part of one that holds a call's arguments. */
function isMessage(host: Host, written: ts.Node): boolean {
  const node = unwrap(written);
  if (holdsMessage(host.program, node)) return true;
  if (ts.isIdentifier(node)) {
    const starts = isUseOfBinding(node) ? startsOf(host.program, node, isAccess).filter(isAccess) : [];
    return starts.some((start) => /^(body|params)$/.test(keyOf(start) ?? '') && isMessage(host, start));
  }
  if (!isAccess(node)) return false;
  const key = keyOf(node) ?? '';
  return key === 'body' ? isHandedIn(host, node) : /^(params|arguments)$/.test(key) && isMessage(host, node.expression);
}

function isPrinted(node: ts.Node): boolean {
  const { parent } = outermost(node);
  if (isArgument(node))
    return isLogCall(parent) || /(stringify|inspect|format)$/.test((parent as Invocation).expression.getText());
  return ts.isObjectLiteralElement(parent) || ts.isTemplateSpan(parent) || (isLogical(parent) && isPrinted(parent));
}

/** The argument or the field that prints a message, if the line has more to say. Otherwise the line. */
function partToDrop(log: ts.CallExpression, message: ts.Node): ts.Node {
  const part = ts.findAncestor(message, (outer) => outer.parent === log || ts.isObjectLiteralElement(outer))!;
  const saysMore = log.arguments
    .flatMap((argument) => descendants(argument))
    .some((node) => isUseOfBinding(node) && !contains(part, node));
  return saysMore ? part : log.parent;
}

/** What has to go from such lines. */
export function messageLogsOf(host: Host): ts.Node[] {
  const [sessionless, inSession] = [sessionlessReachabilityOf(host), inSessionReachabilityOf(host)];
  const logs = [...new Region(host.program, openingCodeOf(host).certain).nodes]
    .filter(isLogCall)
    .filter((log) => ts.isExpressionStatement(log.parent) && inSession.isDead(log) && !sessionless.isDead(log));
  const parts = logs.flatMap((log) =>
    log.arguments
      .flatMap((argument) => descendants(argument, true))
      .filter((node) => (isAccess(node) || isUseOfBinding(node)) && isPrinted(node) && isMessage(host, node))
      .map((message) => partToDrop(log, message)),
  );
  return unique(parts);
}

/** Whether only logs and declarations lie between a log line and the new transport. A new client's branch then comes first. */
export function isBesideTransport(host: Host, part: ts.Node): boolean {
  const line = ts.findAncestor(part, ts.isStatement)!;
  const steps = ts.isBlock(line.parent) ? line.parent.statements : [];
  const opening = steps.find(
    (step) => !ts.isIfStatement(step) && host.endpoints.some(({ made }) => contains(step, made)),
  );
  const isPlain = (step: ts.Node): boolean =>
    ts.isExpressionStatement(step)
      ? isLogCall(step.expression)
      : ts.isVariableStatement(step) && !descendants(step).some(isInvocation);
  return opening !== undefined && steps.filter(({ pos }) => pos >= line.end && pos < opening.pos).every(isPlain);
}

/** The code that is left with nothing to do once a statement goes: its block, and an `if` that only chose it. */
export function withEmptiedCode(statement: ts.Node, isIdle: (test: ts.Node) => boolean): ts.Node {
  const { parent } = statement;
  const isEmptied = ts.isBlock(parent)
    ? parent.statements.length === 1 && ts.isIfStatement(parent.parent)
    : ts.isIfStatement(parent) && !parent.elseStatement && isIdle(parent.expression);
  return isEmptied ? withEmptiedCode(parent, isIdle) : statement;
}
