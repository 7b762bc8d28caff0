// How a handler takes the place of a transport that a route makes for one request.
import { areVisibleAt } from '../../../../src/analysis/visibility.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { contains, ownerOf, unwrap } from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import type { Endpoint, Host } from '../../facts/endpoints.js';
import { startsIntervals } from '../../facts/repetition.js';
import { closeHooksOf, codeOf, declaredBuildOf, type ServerCode } from './builds.js';
import { openingsOf, servingStepOf, stepAround, turningPointOf, type Opening } from './openings.js';
import { closingAt, replaceableOf, withEmptied, type Replaceable } from './replaceable.js';
import { named, timingOf, type Timing } from './timing.js';
import { needsTransport, optionNeedsOf } from './transport-options.js';

interface Serving extends Omit<Timing, 'isLazy'> {
  server: ServerCode;
  /** What builds the server where `connect` was. */
  lines: string[];
  /** The statement that built it, if the handler does that now. */
  build?: ts.Statement | undefined;
}

export interface Replacement extends Opening, Serving {
  transport: Replaceable;
  hasCloseHook: boolean;
  /** Whether nothing but the transport's code comes between `connect` and `handleRequest`. */
  isDirect: boolean;
  /** What the handler repeats of the transport's code. */
  options: ts.Node[];
}

/** Whether only the transport's code, and the start of a `try`, come between a server's build and a step. */
function followsAtOnce(host: Host, step: ts.Statement, build: { statement: ts.Statement; value: ts.Node }): boolean {
  const point = turningPointOf(host, step, [build.value], build.statement);
  const { statements, parent } = point.parent as ts.Block;
  return (
    point.pos <= build.statement.pos ||
    (statements[0] === point && ts.isTryStatement(parent) && followsAtOnce(host, parent, build))
  );
}

/** Undefined if the transport has to stay. */
export function replacementOf(host: Host, endpoint: Endpoint): Replacement | undefined {
  const { program } = host;
  const mustStay = needsTransport(program, endpoint) || startsIntervals(endpoint.setUp);
  const found = mustStay ? undefined : replaceableOf(host, endpoint);
  const [opening, ...others] = (found && openingsOf(host, endpoint)) ?? [];
  if (!found || !opening || opening.opener || others.length > 0 || endpoint.requests.length > 1) return undefined;
  const {
    connection: { receiver },
    call,
    step,
    requests,
  } = opening;
  const options = [...optionNeedsOf(program, endpoint), ...(found.onerror ? [found.onerror] : [])];
  const site = stepAround(requests[0]!.call);

  // The handler closes the server.
  const uses = bindingOf(unwrap(receiver))?.references.filter((use) => contains(ownerOf(call), use)) ?? [];
  const all = [...found.closings, ...uses.flatMap((use) => closingAt(host, use) ?? [])];
  const closings = withEmptied(all) ? all : found.closings;
  const hasCloseHook = closeHooksOf(host, endpoint).onServer;
  const isDirect = !hasCloseHook && servingStepOf(host, opening) !== undefined;
  const lazily = (expression: ts.Node, build?: ts.Statement): Serving | undefined => {
    const server = codeOf(expression);
    const { isLazy, place, onerror } = timingOf(program, endpoint, build ?? step, server, options, true);
    return isDirect && isLazy && (place ?? areVisibleAt([expression], site))
      ? { server, place, onerror, lines: [], build }
      : undefined;
  };
  const declared = declaredBuildOf(program, receiver);
  const isOnlyServed =
    declared &&
    uses.every((use) => [receiver, ...closings].some((code) => contains(code, use))) &&
    followsAtOnce(host, step, declared);
  const serving = (isOnlyServed ? lazily(declared.value, declared.statement) : undefined) ??
    lazily(receiver) ?? { ...named(codeOf(receiver), step), place: undefined, onerror: undefined };
  const isInReach = serving.lines.length > 0 ? contains(step.parent, site) : areVisibleAt(serving.server.needs, site);
  return (serving.place ?? (isInReach && areVisibleAt(options, site)))
    ? { ...opening, ...serving, transport: { ...found, closings }, hasCloseHook, isDirect, options }
    : undefined;
}
