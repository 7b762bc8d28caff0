// `createMcpHandler` takes the place of a transport that has no sessions.
import { removeUnusedCode } from '../../../src/analysis/unused-code-edits.js';
import { UnusedCode } from '../../../src/analysis/unused-code.js';
import { areVisibleAt } from '../../../src/analysis/visibility.js';
import { unique } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { topOf } from '../../../src/engine/syntax/gather.js';
import { contains } from '../../../src/engine/syntax/nodes.js';
import { removeAll } from '../../../src/engine/syntax/removal.js';
import { editedText, rangeOf, removeRange, replace, replaceRange } from '../../../src/engine/syntax/rewrite.js';
import { indentOf, styleAt } from '../../../src/engine/syntax/style.js';
import type { Fix } from '../../../src/engine/transform.js';
import type { SdkCall } from '../../../src/mcp/program.js';
import { statementOf } from '../../stdio/facts/start-up.js';
import type { Endpoint, Host } from '../facts/endpoints.js';
import { argumentFor, needsRequestCast } from './era-test.js';
import { withEmptied, type Replaceable } from './facts/replaceable.js';
import type { Replacement } from './facts/replacement.js';
import {
  callOf,
  declareHandler,
  movedText,
  writeHandler,
  type Handler,
  type Namer,
  type Rewrite,
} from './handler-code.js';

/** Casts the request, if its type would not fit the handler that replaces the transport. */
export function castRequest({ program }: Host, endpoint: Endpoint, { call }: SdkCall): Fix {
  const [request] = call.arguments;
  if (!request || !needsRequestCast(program, endpoint, request)) return [];
  const { text, imports } = argumentFor(program, endpoint, request, 0);
  return [...imports, replace(request, text)];
}

/** Takes the transport out. `steps` go too, and `spared` is code of theirs that the handler repeats. */
export function withoutTransport(
  { program }: Host,
  { made }: Endpoint,
  found: Replaceable,
  steps: readonly ts.Node[],
  spared: readonly ts.Node[],
): Fix {
  const unusedCode = new UnusedCode(program, () => false);
  for (const step of found.steps) unusedCode.drop(step);
  for (const node of spared) unusedCode.spare(node);
  unusedCode.sweep();
  const gone = unique([...found.steps, ...steps, ...withEmptied(found.closings)!]);
  const removals = gone.flatMap((step) => {
    if (ts.isBlock(step)) return replaceRange(step, (step.parent as ts.TryStatement).catchClause!.end, step.end, '');
    // Other comments above a step are about the route, and stay.
    const isExplained = /transport|connect|clos/i.test(step.getSourceFile().text.slice(step.pos, step.getStart()));
    return isExplained && !ts.isSourceFile(step.parent) ? [] : removeRange(step, step.getStart(), step.end);
  });
  const explained = gone.filter(
    (step) => !removals.some(({ start, end }) => start < step.end && step.getStart() < end),
  );
  return removeUnusedCode(unusedCode, [...removals, ...removeAll(explained)], [made]);
}

export function replaceInRoute(host: Host, replacement: Replacement, nameFor: Namer): Rewrite {
  const { program } = host;
  const { endpoint, connection, call, step, requests, transport, server, lines, build, place, options, movesRequest } =
    replacement;
  const { continuation } = replacement;
  const { access } = requests[0]!;
  const site = statementOf(access);
  const handler: Handler = {
    endpoint,
    connection,
    call,
    server,
    isStrict: false,
    isShared: place !== undefined,
    onerror: transport.onerror ? movedText([transport.onerror], place ?? site) : replacement.onerror,
    closes: replacement.hasCloseHook ? [server.text] : [],
  };
  const name = nameFor(place ?? step, 'mcpHandler');
  const { semicolon } = styleAt(step);
  const built = build ? [build.declaration, build.statement] : [];
  if (continuation) {
    const own = (code: string): string =>
      [...lines, `const ${name} = ${code}${semicolon}`].map((line) => `${indentOf(step)}${line}\n`).join('');
    const top = { start: topOf(step), end: topOf(step) };
    const { fix, plans } = place
      ? declareHandler(program, handler, place, name)
      : writeHandler(program, handler, step, top, own);
    return {
      fix: [
        ...withoutTransport(host, endpoint, transport, built, options),
        ...fix,
        replaceRange(call, call.getStart(), access.end, callOf(endpoint, name)),
        ...castRequest(host, endpoint, requests[0]!),
        replaceRange(call, requests[0]!.call.end, continuation.end, ''),
      ],
      plans,
    };
  }

  const called = [replace(access, callOf(endpoint, name)), ...castRequest(host, endpoint, requests[0]!)];
  const moved = movesRequest
    ? editedText(
        site,
        called.filter((part) => 'start' in part),
      )
    : undefined;
  const isDeclaredAtStep = !place && contains(step.parent, site) && areVisibleAt(options, step);
  const { fix, plans } = place
    ? declareHandler(program, handler, place, name)
    : isDeclaredAtStep
      ? writeHandler(program, handler, step, rangeOf(step), (code) =>
          [...lines, `const ${name} = ${code}${semicolon}`].join(`\n${indentOf(step)}`),
        )
      : writeHandler(program, handler, site, rangeOf(access), (code) => callOf(endpoint, code));
  const inPlaceOfStep = isDeclaredAtStep ? undefined : (moved ?? lines[0]);
  const gone = [...built, moved && site, isDeclaredAtStep || inPlaceOfStep ? undefined : step].flatMap(
    (statement) => statement || [],
  );
  const calling = moved ? called.filter((part) => !('start' in part)) : called.slice(place || isDeclaredAtStep ? 0 : 1);
  return {
    fix: [
      ...withoutTransport(host, endpoint, transport, gone, options),
      ...fix,
      ...(inPlaceOfStep ? [replace(step, inPlaceOfStep)] : []),
      ...calling,
    ],
    plans,
  };
}
