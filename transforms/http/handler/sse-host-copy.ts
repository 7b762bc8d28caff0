// The body of the new route: the checks and the server of the stream's route, without its stream.
import { Leftovers } from '../../../src/analysis/leftovers.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { contains, descendants, ownerOf, rootOf } from '../../../src/engine/syntax/nodes.js';
import { removeAll, tidied } from '../../../src/engine/syntax/removal.js';
import { editedText, replace, verbatimLines } from '../../../src/engine/syntax/rewrite.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { indentOf, quoted, styleAt } from '../../../src/engine/syntax/style.js';
import { isLogCall } from '../../../src/mcp/logging.js';
import { isExit, isJump } from '../../../src/mcp/origins.js';
import type { Endpoint, Host } from '../facts/endpoints.js';
import { isTimerStart } from '../sessions/facts/machinery.js';
import { closeHooksOf, codeOf, failureOf, keepsTypes, type ServerCode } from './facts/builds.js';
import { labelsAt, streamVariablesIn, type Gate } from './facts/sse-routes.js';
import { named } from './facts/timing.js';
import { optionNeedsOf } from './facts/transport-options.js';

/** The statements of a block, and of any `try` in it that holds the connection. */
const stepsOf = (block: ts.Block, connect: ts.Node): ts.Statement[] =>
  block.statements.flatMap((step) =>
    ts.isTryStatement(step) && contains(step.tryBlock, connect) ? stepsOf(step.tryBlock, connect) : step,
  );

interface Copying {
  /** The call of the handler. */
  serving: string;
  /** The path of the new route. */
  path: string;
  /** A statement that goes before all others. */
  opening: string | undefined;
  indent: string;
}

export function copyOfSetUp(
  host: Host,
  endpoint: Endpoint,
  stream: Gate,
  { serving, path, opening, indent }: Copying,
): { body: string; server: ServerCode } | undefined {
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
  const isLate = (step: ts.Statement): boolean => step.pos >= connecting.end && !(isJump(step) && !route);
  const dropped = steps.filter((step) => step !== connecting && (isLate(step) || isForStream(step)));
  // A check that looks at the stream cannot be copied, and may not be lost.
  const isCheck = (step: ts.Statement): boolean => step.end <= connecting.pos && descendants(step, true).some(isExit);
  if (!ts.isExpressionStatement(connecting) || mentionsStream(receiver) || dropped.some(isCheck)) return undefined;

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
  const isLazy = !closeHooksOf(host, endpoint).onServer && !failureOf(program, own) && keepsTypes(own);
  const { server, lines } = isLazy ? { server: own, lines: [] } : named(own, body);
  const { semicolon } = styleAt(body);
  const isAsync =
    route !== undefined ||
    descendants(ownerOf(body)).some(
      (node) => node.kind === ts.SyntaxKind.AsyncKeyword && node.parent === ownerOf(body),
    );
  const served = [...lines, `${isAsync ? 'await' : 'void'} ${serving}${semicolon}`];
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
  if (outer === indent) return { body: text, server };
  const hasVerbatimLines = [...verbatimLines(body.getSourceFile())].some((line) => body.pos < line && line < body.end);
  return hasVerbatimLines
    ? undefined
    : { body: text.replace(new RegExp(`\\n${outer}(?![\\r\\n])`, 'g'), `\n${indent}`), server };
}
