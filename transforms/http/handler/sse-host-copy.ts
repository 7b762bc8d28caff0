// The body of the new route: the checks and the server of the stream's route, without its stream.
import { Leftovers } from '../../../src/analysis/leftovers.js';
import { areVisibleAt } from '../../../src/analysis/visibility.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { contains, descendants, methodCall, ownerOf, rootOf } from '../../../src/engine/syntax/nodes.js';
import { removeAll, tidied } from '../../../src/engine/syntax/removal.js';
import { editedText, replace, verbatimLines } from '../../../src/engine/syntax/rewrite.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { indentOf, quoted, styleAt } from '../../../src/engine/syntax/style.js';
import { isLogCall } from '../../../src/mcp/logging.js';
import { isExit, isJump } from '../../../src/mcp/origins.js';
import type { Program } from '../../../src/mcp/program.js';
import type { Endpoint, Host } from '../facts/endpoints.js';
import { isTimerStart } from '../sessions/facts/machinery.js';
import { closeHooksOf, codeOf, declaredBuildOf, failureOf, keepsTypes, type ServerCode } from './facts/builds.js';
import { isInert, mayThrow } from './facts/sse-inert.js';
import { holdsTransport, labelsAt, streamVariablesIn, type Gate } from './facts/sse-routes.js';
import { named, timingOf, type Timing } from './facts/timing.js';
import { optionNeedsOf } from './facts/transport-options.js';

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

/** The statements on the way to the connection, and after it. What follows an `if` around it is also for the requests that it refuses. */
function stepsOf(block: ts.Block, connect: ts.Node): ts.Statement[] {
  const end = block.statements.findIndex((step) => ts.isIfStatement(step) && contains(step, connect));
  return block.statements.slice(0, end < 0 ? undefined : end + 1).flatMap((step) => {
    const inner = blockAround(step, connect);
    return inner ? stepsOf(inner, connect) : step;
  });
}

/** Whether a statement can refuse a client: by leaving before it is connected, by throwing, or by hanging up on some. */
function isCheck(
  program: Program,
  step: ts.Statement,
  connecting: ts.Node,
  isOfStream: (test: ts.Node) => boolean,
): boolean {
  const nodes = descendants(step, true);
  const isEarly = step.end <= connecting.pos;
  const hangsUp = (node: ts.Node): boolean => /^(close|end|destroy)$/.test(methodCall(node)?.name ?? '');
  const isAskedOutside = (node: ts.Node): boolean =>
    ts.isAwaitExpression(node) &&
    ts.isCallExpression(node.expression) &&
    !program.flow.callees.has(node.expression) &&
    !hangsUp(node.expression);
  return (
    (isEarly && nodes.some((node) => isExit(node) || isAskedOutside(node))) ||
    (!isInert(program, step) && mayThrow(program, step)) ||
    nodes.some(
      (node) => ts.isIfStatement(node) && !isOfStream(node.expression) && descendants(node, true).some(hangsUp),
    )
  );
}

interface Copying {
  /** The call of the handler, given whether all requests share it. */
  serving: (isShared: boolean) => string;
  /** The path of the new route. */
  path: string;
  /** A statement that goes before all others. */
  opening: string | undefined;
  indent: string;
}

interface Copy extends Omit<Timing, 'isLazy'> {
  body: string;
  server: ServerCode;
}

/** One handler for all requests, if the server needs nothing of them. `build` is a statement that it makes needless. */
function sharedServerOf(
  { program }: Host,
  endpoint: Endpoint,
  connecting: ts.Statement,
  leftovers: Leftovers,
): (Omit<Copy, 'body'> & { build: ts.Statement | undefined }) | undefined {
  const { receiver } = endpoint.connections[0]!;
  const isOnlyServed = bindingOf(receiver)?.references.every((use) => use === receiver || leftovers.isGone(use));
  const declared = isOnlyServed ? declaredBuildOf(program, receiver) : undefined;
  const [server, options] = [codeOf(declared?.value ?? receiver), optionNeedsOf(program, endpoint)];
  const { place, isLazy, onerror } = timingOf(
    program,
    endpoint,
    declared?.statement ?? connecting,
    server,
    options,
    false,
  );
  return place && isLazy && areVisibleAt(options, place)
    ? { server, place, onerror, build: declared?.statement }
    : undefined;
}

export function copyOfSetUp(
  host: Host,
  endpoint: Endpoint,
  stream: Gate,
  { serving, path, opening, indent }: Copying,
): Copy | undefined {
  const { body, route } = stream;
  if (!ts.isBlock(body)) return undefined;
  const { program } = host;
  const { call, receiver } = endpoint.connections[0]!;
  const mentionsStream = streamVariablesIn(host, endpoint, body);
  const steps = stepsOf(body, call);
  const connecting = steps.find((step) => contains(step, call))!;
  const response = bindingOf(rootOf(endpoint.made.arguments![1]!));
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
  // A check that looks at the stream cannot be copied, and may not be lost.
  const isOfStream = (test: ts.Node): boolean => holdsTransport(program, endpoint, test);
  const isLost = dropped.some((step) => isCheck(program, step, connecting, isOfStream));
  const isAroundSteps = (node: ts.Node): boolean => !steps.some((step) => contains(step, node) || contains(node, step));
  const needsStream = branch && descendants(body).some((node) => isAroundSteps(node) && mentionsStream(node));
  if (!ts.isExpressionStatement(connecting) || mentionsStream(receiver) || isLost || needsStream) return undefined;

  const leftovers = new Leftovers(
    program,
    (code) =>
      !descendants(code, true).some(ts.isAwaitExpression) &&
      !descendants(code, true).some((node) => program.flow.callees.has(node)),
  );
  for (const step of dropped) leftovers.remove(step);
  leftovers.drop(call.arguments[0]!);
  for (const option of optionNeedsOf(program, endpoint)) leftovers.spare(option);
  leftovers.sweep();
  const handlers = descendants(body)
    .filter(ts.isCatchClause)
    .filter((clause) => !leftovers.isGone(clause));
  if (handlers.some(mentionsStream)) return undefined;

  const own = codeOf(receiver);
  const hasCloseHook = closeHooksOf(host, endpoint).onServer;
  const shared = hasCloseHook ? undefined : sharedServerOf(host, endpoint, connecting, leftovers);
  if (shared?.build) leftovers.remove(shared.build);
  const isLazy = !hasCloseHook && !failureOf(program, own) && keepsTypes(own);
  const { server, lines } = shared || isLazy ? { server: shared?.server ?? own, lines: [] } : named(own, body);
  const timing = { server, place: shared?.place, onerror: shared?.onerror };
  const { semicolon } = styleAt(body);
  const isAsync =
    route !== undefined ||
    descendants(ownerOf(body)).some(
      (node) => node.kind === ts.SyntaxKind.AsyncKeyword && node.parent === ownerOf(body),
    );
  const served = [...lines, `${isAsync ? 'await' : 'void'} ${serving(shared !== undefined)}${semicolon}`];
  const labels = labelsAt(stream)
    .filter(({ parameter }) => bindingOf(parameter.name)!.references.some((use) => !leftovers.isGone(use)))
    .map(
      ({ parameter, text }) =>
        `const ${parameter.name.getText()} = ${quoted(styleAt(body), text === stream.path ? path : text!)}${semicolon}`,
    );
  const first = [opening ?? [], labels].flat().map((step) => `\n${indentOf(body.statements[0]!)}${step}`);
  const edits = tidied(
    [body.getSourceFile()],
    [
      ...removeAll([...leftovers.removed].filter((node) => contains(body, node) && !leftovers.isGone(node.parent))),
      replace(connecting, served.join(`\n${indentOf(connecting)}`)),
    ],
  );
  const text = `{${first.join('')}${editedText(body, edits).slice(1)}`;
  const outer = indentOf(stream.forwarding ? ts.findAncestor(body.parent, ts.isStatement)! : body);
  if (outer === indent) return { body: text, ...timing };
  const hasVerbatimLines = [...verbatimLines(body.getSourceFile())].some((line) => body.pos < line && line < body.end);
  return hasVerbatimLines
    ? undefined
    : { body: text.replace(new RegExp(`\\n${outer}(?![\\r\\n])`, 'g'), `\n${indent}`), ...timing };
}
