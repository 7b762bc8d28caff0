// How a handler takes the place of a transport that a route makes for one request.
import { areVisibleAt } from '../../../../src/analysis/visibility.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { contains, ownerOf, unwrap } from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import { statementOf } from '../../../stdio/facts/start-up.js';
import type { Endpoint, Host } from '../../facts/endpoints.js';
import { startsIntervals } from '../../facts/repetition.js';
import { closeHooksOf, codeOf, declaredBuildOf, type DeclaredBuild, type ServerCode } from './builds.js';
import { continuationOf, connectSitesOf, requestHandlingOf, branchPointOf, type ConnectSite } from './connect-sites.js';
import { closeStatementAt, wouldEmptyBlock, replaceableOf, withEmptied, type Replaceable } from './replaceable.js';
import { inVariable, buildTimingOf, type BuildTiming } from './build-timing.js';
import { needsTransport, optionNeedsOf } from './transport-options.js';

interface ServerSource extends Omit<BuildTiming, 'isLazy'> {
  server: ServerCode;
  /** What builds the server where `connect` was. */
  lines: string[];
  /** What built it, if the handler does that now. */
  build?: DeclaredBuild | undefined;
}

export interface Replacement extends ConnectSite, ServerSource {
  transport: Replaceable;
  /** The `.then(…)` of `connect`, if that handles the request. */
  continuation: ts.CallExpression | undefined;
  hasCloseHook: boolean;
  /** Whether the block of `connect` would be left empty, and so takes the statement that handles the request. */
  movesRequest: boolean;
  /** What the handler repeats of the transport's code. */
  options: ts.Node[];
}

/** Whether only the transport's code, and the start of a `try`, come between a server's build and a step. */
function followsAtOnce(host: Host, step: ts.Statement, build: DeclaredBuild): boolean {
  const point = branchPointOf(host, step, [build.value], build.statement);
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
  const [connectSite, ...others] = (found && connectSitesOf(host, endpoint)) ?? [];
  if (!found || !connectSite || connectSite.connector || others.length > 0 || endpoint.requests.length > 1)
    return undefined;
  const {
    connection: { receiver },
    call,
    step,
    requests,
  } = connectSite;
  const options = [...optionNeedsOf(program, endpoint), ...(found.onerror ? [found.onerror] : [])];
  const site = statementOf(requests[0]!.call);

  // The handler closes the server.
  const uses = bindingOf(unwrap(receiver))?.references.filter((use) => contains(ownerOf(call), use)) ?? [];
  const all = [...found.closings, ...uses.flatMap((use) => closeStatementAt(host, use) ?? [])];
  const closings = withEmptied(all) ? all : found.closings;
  const hasCloseHook = closeHooksOf(host, endpoint).onServer;
  const continuation = continuationOf(connectSite.connection, requests[0]!);
  const isDirect = !hasCloseHook && (continuation ?? requestHandlingOf(host, connectSite)) !== undefined;
  const lazily = (expression: ts.Node, build?: DeclaredBuild): ServerSource | undefined => {
    const server = codeOf(expression);
    const { isLazy, place, onerror } = buildTimingOf(
      program,
      endpoint,
      build?.statement ?? step,
      server,
      options,
      true,
    );
    return isDirect && isLazy && (place ?? areVisibleAt([expression], site))
      ? { server, place, onerror, lines: [], build }
      : undefined;
  };
  const declared = declaredBuildOf(program, receiver);
  const isOnlyServed =
    declared &&
    uses.every((use) => [receiver, declared.statement, ...closings].some((code) => contains(code, use))) &&
    followsAtOnce(host, step, declared);
  const serverSource = (isOnlyServed ? lazily(declared.value, declared) : undefined) ??
    lazily(receiver) ?? { ...inVariable(codeOf(receiver), step), place: undefined, onerror: undefined };
  const built = serverSource.build ? [serverSource.build.declaration, serverSource.build.statement] : [];
  const isKeptFilled = !serverSource.place && (serverSource.lines.length > 0 || contains(step.parent, site));
  const movesRequest = !continuation && !isKeptFilled && wouldEmptyBlock([...found.steps, step, ...built], step);
  if (movesRequest && !(serverSource.place && requestHandlingOf(host, connectSite)?.preparations.length === 0))
    return undefined;
  const isInReach =
    serverSource.lines.length > 0 ? contains(step.parent, site) : areVisibleAt(serverSource.server.needs, site);
  return (serverSource.place ?? (isInReach && areVisibleAt(options, site)))
    ? {
        ...connectSite,
        ...serverSource,
        transport: { ...found, closings },
        continuation,
        hasCloseHook,
        movesRequest,
        options,
      }
    : undefined;
}
