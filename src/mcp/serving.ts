// Where servers are built, and where they meet a transport.
import type { Value } from '../analysis/flow/cells.js';
import { lastAssignedTo, startsOf } from '../analysis/sources.js';
import { memoize, unique } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import { contains, descendants, type Invocation } from '../engine/syntax/nodes.js';
import type { Program, SdkCall } from './program.js';
import { MCP_HANDLER, hostNameOf, isMcpHandler } from './sdk/frameworks.js';
import { hasRole, outerServerOf } from './sdk/roles.js';
import { isV2 } from './sdk/routes.js';

/** The servers that an expression can be, leaving out those that only a type or a test accounts for. */
export function serversIn(program: Program, source: Parameters<Program['withRole']>[0]): Value[] {
  return unique(program.withRole(source, 'mcp-server', 'server').map(outerServerOf)).filter(
    ({ node }) => node && !program.inTest(node),
  );
}

/** The calls that pass a server its options: `new`, `super` in a subclass, or the call that has a framework build it. */
export function constructionsOf(program: Program, { node }: Value): Invocation[] {
  if (!node || !ts.isClassLike(node)) return node ? [node as ts.NewExpression] : [];
  const constructor = node.members.findLast(ts.isConstructorDeclaration);
  if (constructor)
    return descendants(constructor)
      .filter(ts.isCallExpression)
      .filter(({ expression }) => expression.kind === ts.SyntaxKind.SuperKeyword);
  return program.invocations.filter(
    (call) =>
      ts.isNewExpression(call) &&
      !program.inTest(call) &&
      program.flow.valuesOf(call.expression).some((made) => made.node === node),
  );
}

export const hostedServersOf = (program: Program): Value[] =>
  [...program.model.hostedServers].filter(({ node }) => !program.inTest(node!));

export const serversOf = memoize((program: Program): Value[] =>
  unique([
    ...program.nodes.flatMap((node) =>
      ts.isNewExpression(node) && !program.inTest(node) ? serversIn(program, node) : [],
    ),
    ...hostedServersOf(program),
  ]),
);

export const isStdioTransport = (value: Value): boolean =>
  hasRole(value, 'transport') && value.path[0] === 'StdioServerTransport';

export const isHttpTransport = (value: Value): boolean =>
  hasRole(value, 'transport') && /(HTTPServer|SSEServer|Stateless|DualEra)Transport$/.test(value.path[0]!);

export interface Connection extends SdkCall {
  transport: ts.Expression;
  servers: Value[];
  /** What the transport can be, in tests too. */
  transports: Value[];
}

/** Every `server.connect(transport)` outside tests. */
export const connectionsOf = memoize((program: Program): Connection[] =>
  program.callsOfMethod(['connect'], 'mcp-server', 'server').flatMap((found) => {
    const [transport] = found.call.arguments;
    if (!transport || program.inTest(found.call)) return [];
    const transports = program.flow
      .lineageOf(lastAssignedTo(transport) ?? transport)
      .filter(({ kind }) => kind !== 'primitive' && kind !== 'shape');
    return [{ ...found, transport, servers: serversIn(program, found.receiver), transports }];
  }),
);

/** A call that serves both eras. */
export interface Entry {
  call: ts.CallExpression;
  /** The name of the function that is called, or of the framework that it is from. */
  name: string;
  /** A factory, or an instance. For `mcp-handler`, the function that it hands each new server to. */
  served: ts.Expression;
  isFactory: boolean;
  isHttp: boolean;
  servers: Value[];
}

/** Release 0.1 wrote the last. */
const STDIO_ENTRIES = ['serveStdio', 'serveStdioWithSubscriptions', 'serveInstance', 'serveStdioWithListens'];
/** The functions that make an HTTP handler from a factory. Release 0.1 wrote the last two. */
export const HANDLER_MAKERS = [
  'createMcpHandler',
  'createJsonHandler',
  'createCallerHandler',
  'createListenHandler',
  'createListeningHandler',
  'createHttpHandler',
];

/** Release 0.1 wrote `connectHttp`. */
const HTTP_ENTRIES = [...HANDLER_MAKERS, 'connectHttp'];

function entryAt(program: Program, call: ts.CallExpression, name: string): Entry[] {
  const [served] = call.arguments;
  if (!served || program.inTest(call)) return [];
  const factories = program.flow.functionsOf(served);
  const isFactory = name === 'connectHttp' ? factories.length > 0 : name !== 'serveInstance';
  const cells = isFactory ? factories.map((factory) => program.flow.slot('returns', factory)) : [served];
  const servers = unique(cells.flatMap((cell) => serversIn(program, cell)));
  return [{ call, name, served, isFactory, isHttp: HTTP_ENTRIES.includes(name), servers }];
}

export const entriesOf = memoize((program: Program): Entry[] => [
  ...[...STDIO_ENTRIES, ...HTTP_ENTRIES].flatMap((name) =>
    program.callsOfFunction(name).flatMap((call) => entryAt(program, call, name)),
  ),
  ...hostedServersOf(program).flatMap((server) => {
    const call = server.node as ts.CallExpression;
    const [served] = call.arguments;
    return served && isV2(server.module)
      ? [{ call, name: MCP_HANDLER, served, isFactory: false, isHttp: true, servers: [server] }]
      : [];
  }),
]);

/** The calls of `createMcpHandler` of `agents`, under any of its names. */
export const agentsHandlersOf = memoize((program: Program): ts.CallExpression[] =>
  program.invocations
    .filter(ts.isCallExpression)
    .filter(({ expression }) =>
      program.flow
        .valuesOf(expression)
        .some((callee) => !isMcpHandler(callee.module) && /McpHandler$/.test(hostNameOf(callee) ?? '')),
    ),
);

/** Where `agents` serves both eras. It pins a release of the SDK that has no `use()`, so no helper can wrap these. */
export const pinnedEntriesOf = memoize((program: Program): Entry[] =>
  agentsHandlersOf(program)
    .flatMap((call) => entryAt(program, call, 'createMcpHandler'))
    .filter(({ served }) => program.flow.functionsOf(served).length > 0),
);

/** A call of release 0.1's helper `standInFor`. */
export const isStandIn = (program: Program, node: ts.Node): node is ts.CallExpression =>
  ts.isCallExpression(node) && program.sdkNameOf(node.expression) === 'standInFor';

/** The calls of `standInFor` that a served instance, or the result of a served factory, comes from. */
export function standInsIn(program: Program, served: ts.Node): ts.CallExpression[] {
  const isWanted = (node: ts.Node): node is ts.CallExpression => isStandIn(program, node);
  const results = program.flow.functionsOf(served).map((factory) => program.flow.slot('returns', factory));
  return [served, ...results].flatMap((source) => startsOf(program, source, isWanted)).filter(isWanted);
}

/** The calls of a helper that an entry's servers pass through: in the entry itself, or where they are built. */
export const helperCallsFor = (program: Program, { call, servers }: Entry, helper: string): ts.CallExpression[] =>
  program
    .callsOfFunction(helper)
    .filter(
      (found) =>
        contains(call, found) ||
        (servers.length > 0 &&
          servers.every((server) => serversIn(program, found).includes(server)) &&
          !entriesOf(program).some((entry) => contains(entry.call, found))),
    );
