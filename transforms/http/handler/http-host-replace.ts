// `createMcpHandler` takes the place of a transport that has no sessions.
import { removeLeftovers } from '../../../src/analysis/leftover-edits.js';
import { Leftovers } from '../../../src/analysis/leftovers.js';
import { areVisibleAt } from '../../../src/analysis/visibility.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { contains } from '../../../src/engine/syntax/nodes.js';
import { removeAll } from '../../../src/engine/syntax/removal.js';
import { editedText, removeRange, replace } from '../../../src/engine/syntax/rewrite.js';
import { indentOf, styleAt } from '../../../src/engine/syntax/style.js';
import type { Fix } from '../../../src/engine/transform.js';
import type { SdkCall } from '../../../src/mcp/program.js';
import type { Endpoint, Host } from '../facts/endpoints.js';
import { argumentFor, needsRequestCast } from './era-test.js';
import { stepAround } from './facts/openings.js';
import { withEmptied, type Replaceable } from './facts/replaceable.js';
import type { Replacement } from './facts/replacement.js';
import {
  callOf,
  declareHandler,
  movedText,
  rangeOf,
  writeHandler,
  type Handler,
  type Namer,
  type Rewrite,
} from './handler-code.js';

/** Has a request go to a handler in the transport's place. */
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
  const leftovers = new Leftovers(program, () => false);
  for (const step of found.steps) leftovers.drop(step);
  for (const node of spared) leftovers.spare(node);
  leftovers.sweep();
  // The comments above a step are about the route, and stay.
  const removals = [...found.steps, ...steps].map((step) => removeRange(step, step.getStart(), step.end));
  return removeLeftovers(leftovers, [...removals, ...removeAll(withEmptied(found.closings)!)], [made]);
}

export function replaceInRoute(host: Host, replacement: Replacement, nameFor: Namer): Rewrite {
  const { program } = host;
  const { endpoint, connection, call, step, requests, transport, server, lines, build, place, options, isDirect } =
    replacement;
  const { access } = requests[0]!;
  const site = stepAround(access);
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
  const removed = [...transport.steps, step, ...(build ? [build] : [])];
  const isEmptied = (step.parent as ts.Block).statements.every((statement) => removed.includes(statement));
  const called = [replace(access, callOf(endpoint, name)), ...castRequest(host, endpoint, requests[0]!)];
  // A block that would be left empty takes the call that it led to.
  const moved =
    isEmptied && isDirect && place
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
  const gone = [build, moved && site, isDeclaredAtStep || inPlaceOfStep ? undefined : step].flatMap(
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
