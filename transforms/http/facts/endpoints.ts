// Each HTTP transport: where it is made, which servers it gets, and where it handles a request.
import type { Cell, Value } from '../../../src/analysis/flow/cells.js';
import { feedersOf } from '../../../src/analysis/sources.js';
import { closure, groupBy, memoize, unique } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { bodyOf, fileOf, isAccess, isInlineFunction, ownerOf, unwrap } from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { callersOf } from '../../../src/mcp/call-graph.js';
import { inlinedHelpersOf } from '../../../src/mcp/helper-inlined.js';
import { HELPERS } from '../../../src/mcp/helper-module.js';
import { hookFunctionsOf } from '../../../src/mcp/hooks.js';
import type { Program, SdkCall } from '../../../src/mcp/program.js';
import { Region } from '../../../src/mcp/region.js';
import { isV1 } from '../../../src/mcp/sdk/routes.js';
import {
  HANDLER_MAKERS,
  connectionsOf,
  constructionsOf,
  entriesOf,
  isHttpTransport,
  standInsIn,
  type Connection,
  type Entry,
} from '../../../src/mcp/serving.js';

export interface Endpoint {
  made: ts.NewExpression;
  transport: Value;
  kind: 'node' | 'web' | 'sse';
  /** Whether new clients are served beside it, or by it, as by the transports that release 0.1 wrote. */
  isMigrated: boolean;
  /** The objects that its options can be made of. */
  options: Value[];
  hasSessions: boolean;
  connections: Connection[];
  /** What serves its new clients, once it is migrated. */
  entries: Entry[];
  /** Its calls of `handleRequest`, or of `handlePostMessage`. */
  requests: SdkCall[];
  /** The functions that are given the HTTP request. */
  receivers: Set<ts.Node>;
  /** What runs when a request makes a new transport, with the hooks of the handshake. Undefined for a transport that is made at start. */
  setUp: Region | undefined;
}

/** The functions through whose parameters a request came to these expressions. */
function requestReceiversOf(program: Program, expressions: readonly ts.Node[]): Set<ts.Node> {
  const { flow } = program;
  const partsOf = (node: ts.Node | undefined): ts.Node[] => {
    if (node && isAccess(node)) return [node.expression];
    if (node && ts.isBindingElement(node)) return [node.parent];
    const isAdapted = node && (ts.isCallExpression(node) || ts.isNewExpression(node)) && !flow.callees.has(node);
    return isAdapted ? [node.expression, ...(node.arguments ?? [])] : [];
  };
  const cells = closure<Cell>(
    expressions.map((node) => flow.cell(node)),
    (cell) => [...feedersOf(program, cell), ...partsOf(cell.node).map((part) => flow.cell(part))],
  );
  return new Set(
    [...cells].flatMap(({ node }) => (node && ts.isParameter(node) && bodyOf(node.parent) ? [node.parent] : [])),
  );
}

/** The functions that are under way, for one request, when these nodes run. */
function functionsAround(program: Program, nodes: readonly ts.Node[], receivers: ReadonlySet<ts.Node>): ts.Node[] {
  const outward = (fn: ts.Node): ts.Node[] => {
    const callers = callersOf(program, fn).map(ownerOf);
    return callers.length === 0 && isInlineFunction(fn) && !receivers.has(fn) ? [ownerOf(fn)] : callers;
  };
  return [...closure(nodes.map(ownerOf), outward)].filter((fn) =>
    [...closure([fn], outward)].some((outer) => receivers.has(outer)),
  );
}

export const mayBeSet = (program: Program, options: readonly Value[], key: string): boolean =>
  options.some(({ kind, members }) => {
    const given = members.get(key);
    const isUndefined = ({ node, values }: Cell): boolean =>
      !node && values.has(program.flow.primitive) && values.size === 1;
    return kind === 'opaque' || kind === 'external' || (given && !feedersOf(program, given).every(isUndefined));
  });

/** The functions that tell the eras apart, each with the era for which it is true. Release 0.1 wrote the last one. */
const ERA_TESTS = new Map<string | undefined, 'legacy' | 'modern'>([
  ['isLegacyRequest', 'legacy'],
  ['isLegacyNodeRequest', 'legacy'],
  ['isModernMessage', 'modern'],
  ['isNewEraRequest', 'modern'],
]);

/** The era for which a call is true, if it tells them apart. */
export function eraTestedBy(program: Program, node: ts.Node): 'legacy' | 'modern' | undefined {
  if (!ts.isCallExpression(node)) return undefined;
  const inlined = [...inlinedHelpersOf(node.getSourceFile())].find(
    ([, name]) => bindingOf(name) === bindingOf(node.expression),
  );
  return ERA_TESTS.get(inlined?.[0] ?? program.sdkNameOf(node.expression));
}

export const eraTestsOf = memoize((program: Program): ts.Node[] =>
  program.invocations.filter((call) => eraTestedBy(program, call) && !program.inTest(call)),
);

function endpointAt(program: Program, made: ts.NewExpression, transport: Value): Endpoint {
  const name = transport.path[0]!;
  const kind = name.startsWith('SSE') ? 'sse' : name.startsWith('Web') ? 'web' : 'node';
  const given = made.arguments?.[kind === 'sse' ? 2 : 0];
  const options = given ? program.flow.lineageOf(given).filter((value) => value.kind !== 'shape') : [];
  const connections = connectionsOf(program).filter(({ transports }) => transports.includes(transport));
  const isBranch = ({ call, isHttp, servers }: Entry): boolean =>
    kind !== 'sse' &&
    isHttp &&
    program.inGroupOf(made, call) &&
    eraTestsOf(program).some((test) => program.inGroupOf(made, test)) &&
    (servers.length === 0 ||
      connections.some((connection) => connection.servers.some((server) => servers.includes(server))));
  const entries = entriesOf(program).filter((entry) =>
    entry.name === 'connectHttp'
      ? program.flow.valuesOf(entry.call.arguments.at(-1)!).includes(transport)
      : isBranch(entry),
  );
  const requests = program
    .callsOfMethod([kind === 'sse' ? 'handlePostMessage' : 'handleRequest'], 'transport')
    .filter(({ call, owners }) => owners.includes(transport) && !program.inTest(call));
  const receivers = requestReceiversOf(
    program,
    kind === 'sse' ? (made.arguments?.slice(1, 2) ?? []) : requests.flatMap(({ call }) => call.arguments.slice(0, 1)),
  );
  const links = [...connections, ...entries.filter(({ name }) => name === 'connectHttp')].map(({ call }) => call);
  const around =
    functionsAround(program, [made], receivers).length > 0 ? functionsAround(program, [made, ...links], receivers) : [];
  const hooks =
    around.length > 0 ? [...hookFunctionsOf(program)].filter((fn) => bodyOf(fn) && program.inGroupOf(made, fn)) : [];
  const factories = around.length > 0 ? entries.flatMap(({ served }) => program.flow.functionsOf(served)) : [];
  const code = [...around, ...hooks, ...factories].flatMap((fn) => [
    ...(fn as ts.SignatureDeclaration).parameters,
    bodyOf(fn)!,
  ]);
  const isUntraced = given !== undefined && options.length === 0 && unwrap(given).getText() !== 'undefined';
  return {
    made,
    transport,
    kind,
    isMigrated: transport.module === HELPERS || entries.some(isBranch),
    options,
    hasSessions: kind === 'sse' || isUntraced || mayBeSet(program, options, 'sessionIdGenerator'),
    connections,
    entries,
    requests,
    receivers,
    setUp: code.length > 0 ? new Region(program, code) : undefined,
  };
}

const endpointsOf = memoize((program: Program): Endpoint[] =>
  program.invocations.flatMap((made) => {
    const transport = ts.isNewExpression(made) ? program.withRole(made, 'transport').find(isHttpTransport) : undefined;
    return transport && !program.inTest(made) ? [endpointAt(program, made as ts.NewExpression, transport)] : [];
  }),
);

/** The endpoints of one program. They can share a store and middleware, so they are migrated together. */
export interface Host {
  program: Program;
  endpoints: Endpoint[];
  /** Its code, outside tests. */
  nodes: ts.Node[];
  has(node: ts.Node): boolean;
}

export const hostsOf = memoize((program: Program): Host[] =>
  [...groupBy(endpointsOf(program), ({ made }) => program.graph.groupOf(fileOf(made)))].map(([group, endpoints]) => {
    const files = new Set(group.filter((file) => !program.graph.isTest(file)));
    const has = (node: ts.Node): boolean => files.has(fileOf(node));
    return { program, endpoints, nodes: program.nodes.filter(has), has };
  }),
);

/** The endpoints that are to serve new clients: those of Streamable HTTP, or else those of HTTP+SSE. */
export function endpointsToMigrateOf({ program, endpoints }: Host): Endpoint[] {
  const streamable = endpoints.filter(({ kind }) => kind !== 'sse');
  if (endpoints.some(({ transport }) => isV1(transport.module!))) return [];
  const isNear = (node: ts.Node): boolean => program.inGroupOf(endpoints[0]!.made, node);
  if (!HANDLER_MAKERS.some((name) => program.callsOfFunction(name).some(isNear)))
    return streamable.length > 0 ? streamable : endpoints;
  const routesByEra = eraTestsOf(program).some(isNear);
  // A transport may still be there after a handler has taken over its requests.
  return streamable.filter(
    ({ isMigrated, connections, requests }) =>
      isMigrated || (!routesByEra && connections.length > 0 && requests.length > 0),
  );
}

export const serversAt = ({ connections, entries }: Endpoint): Value[] =>
  unique([...connections, ...entries].flatMap(({ servers }) => servers));

const endpointsAt = (program: Program, entry: Entry): Endpoint[] =>
  endpointsOf(program).filter(({ entries }) => entries.includes(entry));

/** What runs for each request that an entry serves. If it has no transport, that is the code that builds its server. */
export function setUpAt(program: Program, entry: Entry): Region {
  const { served, servers } = entry;
  const builders = standInsIn(program, served)[0] ? [] : servers.flatMap((server) => constructionsOf(program, server));
  const code = [...program.flow.functionsOf(served), ...builders.map(ownerOf)].flatMap((fn) => bodyOf(fn) ?? []);
  return endpointsAt(program, entry)[0]?.setUp ?? new Region(program, code);
}
