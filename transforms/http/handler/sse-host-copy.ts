// The body of the new route: the checks and the server of the stream's route, without its stream.
import { UnusedCode } from '../../../src/analysis/unused-code.js';
import { areVisibleAt } from '../../../src/analysis/visibility.js';
import type { Edit } from '../../../src/engine/edits.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { contains, descendants, ownerOf, unwrap } from '../../../src/engine/syntax/nodes.js';
import { removeAll, tidied } from '../../../src/engine/syntax/removal.js';
import { editedText, replace, verbatimLines } from '../../../src/engine/syntax/rewrite.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { indentOf, quoted, styleAt } from '../../../src/engine/syntax/style.js';
import type { Endpoint, Host } from '../facts/endpoints.js';
import { closeHooksOf, codeOf, declaredBuildOf, failureOf, keepsTypes, type ServerCode } from './facts/builds.js';
import { labelsAt, streamVariablesIn, type SseRoute } from './facts/sse-routes.js';
import { mayRefuse, partsOfSetUp } from './facts/sse-set-up.js';
import { inVariable, buildTimingOf, type BuildTiming } from './facts/build-timing.js';
import { optionNeedsOf } from './facts/transport-options.js';

interface Copying {
  /** The call of the handler, given where it is declared if all requests share it. */
  serving: (place: ts.Statement | undefined) => string;
  /** The path of the new route. */
  path: string;
  /** A statement that goes before all others. */
  opening: string | undefined;
  indent: string;
}

interface Copy extends Omit<BuildTiming, 'isLazy'> {
  body: string;
  server: ServerCode;
}

/** One handler for all requests, if the server needs nothing of them. `build` is a statement that it makes needless. */
function sharedHandlerOf(
  { program }: Host,
  endpoint: Endpoint,
  connecting: ts.Statement,
  unusedCode: UnusedCode,
): (Omit<Copy, 'body'> & { build: ts.Statement | undefined }) | undefined {
  const { receiver } = endpoint.connections[0]!;
  const isOnlyServed = bindingOf(receiver)?.references.every((use) => use === receiver || unusedCode.isGone(use));
  const declared = isOnlyServed ? declaredBuildOf(program, receiver) : undefined;
  const [server, options] = [codeOf(declared?.value ?? receiver), optionNeedsOf(program, endpoint)];
  const { place, isLazy, onerror } = buildTimingOf(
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

/** `const user = verify(token)` becomes `verify(token)`. */
function withoutVariable(declaration: ts.Node): Edit[] {
  if (!ts.isVariableDeclaration(declaration) || !declaration.initializer) return [];
  const { parent, initializer } = declaration;
  const isAlone =
    ts.isVariableDeclarationList(parent) && parent.declarations.length === 1 && ts.isVariableStatement(parent.parent);
  const value = unwrap(initializer);
  const isStatement = (ts.isCallExpression(value) || ts.isAwaitExpression(value)) && /^\w/.test(value.getText());
  return isAlone && isStatement ? [replace(parent, value.getText())] : [];
}

export function copyOfSetUp(
  host: Host,
  endpoint: Endpoint,
  stream: SseRoute,
  { serving, path, opening, indent }: Copying,
): Copy | undefined {
  const { body, route } = stream;
  if (!ts.isBlock(body)) return undefined;
  const { program } = host;
  const { call, receiver } = endpoint.connections[0]!;
  const mentionsStream = streamVariablesIn(host, endpoint, body);
  const parts = partsOfSetUp(host, endpoint, stream, body);
  if (!parts) return undefined;
  const { connecting, dropped } = parts;

  const unusedCode = new UnusedCode(program, (code) => !mayRefuse(host, code));
  for (const step of dropped) unusedCode.remove(step);
  unusedCode.drop(call.arguments[0]!);
  for (const option of optionNeedsOf(program, endpoint)) unusedCode.spare(option);
  unusedCode.sweep();
  const handlers = descendants(body)
    .filter(ts.isCatchClause)
    .filter((clause) => !unusedCode.isGone(clause));
  if (handlers.some(mentionsStream)) return undefined;

  const own = codeOf(receiver);
  const hasCloseHook = closeHooksOf(host, endpoint).onServer;
  const shared = hasCloseHook ? undefined : sharedHandlerOf(host, endpoint, connecting, unusedCode);
  if (shared?.build) unusedCode.remove(shared.build);
  const isLazy = !hasCloseHook && !failureOf(program, own) && keepsTypes(own);
  const { server, lines } = shared || isLazy ? { server: shared?.server ?? own, lines: [] } : inVariable(own, body);
  const timing = { server, place: shared?.place, onerror: shared?.onerror };
  const { semicolon } = styleAt(body);
  const isAsync =
    route !== undefined ||
    descendants(ownerOf(body)).some(
      (node) => node.kind === ts.SyntaxKind.AsyncKeyword && node.parent === ownerOf(body),
    );
  const served = [...lines, `${isAsync ? 'await' : 'void'} ${serving(shared?.place)}${semicolon}`];
  const labels = labelsAt(stream)
    .filter(({ parameter }) => bindingOf(parameter.name)!.references.some((use) => !unusedCode.isGone(use)))
    .map(
      ({ parameter, text }) =>
        `const ${parameter.name.getText()} = ${quoted(styleAt(body), text === stream.path ? path : text!)}${semicolon}`,
    );
  const first = [opening ?? [], labels].flat().map((step) => `\n${indentOf(body.statements[0]!)}${step}`);
  const edits = tidied(
    [body.getSourceFile()],
    [
      ...removeAll([...unusedCode.removed].filter((node) => contains(body, node) && !unusedCode.isGone(node.parent))),
      // A call whose result only the stream used may still be a check.
      ...unusedCode.unremovable.filter((node) => contains(body, node)).flatMap(withoutVariable),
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
