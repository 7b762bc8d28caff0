// Where servers are built, and where they meet a transport.
import { ts } from 'ts-morph';
import { memoize, unique } from '../../engine/collections.js';
import { descendants, type Invocation } from '../../engine/syntax/nodes.js';
import type { Value } from '../flow/cells.js';
import type { Program, SdkCall } from '../program.js';
import { hasRole, outerServerOf } from './roles.js';

/** The servers that an expression can be, leaving out those that only a type or a test accounts for. */
export function serversIn(program: Program, source: Parameters<Program['withRole']>[0]): Value[] {
  return unique(program.withRole(source, 'mcp-server', 'server').map(outerServerOf)).filter(
    ({ node }) => node && !program.inTest(node),
  );
}

/** The calls that pass a server its options: `new`, or `super` in a subclass. */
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

export const serversOf = memoize((program: Program): Value[] =>
  unique(
    program.nodes.flatMap((node) =>
      ts.isNewExpression(node) && !program.inTest(node) ? serversIn(program, node) : [],
    ),
  ),
);

export const isStdioTransport = (value: Value): boolean =>
  hasRole(value, 'transport') && value.path[0] === 'StdioServerTransport';

export const isHttpTransport = (value: Value): boolean =>
  hasRole(value, 'transport') && /(HTTP|SSE)ServerTransport$/.test(value.path[0]!);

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
    const transports = program.flow.lineageOf(transport).filter(({ kind }) => kind !== 'primitive' && kind !== 'shape');
    return [{ ...found, transport, servers: serversIn(program, found.receiver), transports }];
  }),
);

/** A call that serves both eras. */
export interface Entry {
  call: ts.CallExpression;
  /** A factory for `serveStdio`, and an instance for `serveInstance`. */
  served: ts.Expression;
  isFactory: boolean;
  servers: Value[];
}

export const entriesOf = memoize((program: Program): Entry[] =>
  ['serveStdio', 'serveInstance'].flatMap((name) =>
    program.callsOfFunction(name).flatMap((call) => {
      const [served] = call.arguments;
      if (!served || program.inTest(call)) return [];
      const isFactory = name === 'serveStdio';
      const cells = isFactory
        ? program.flow.functionsOf(served).map((factory) => program.flow.slot('returns', factory))
        : [served];
      return [{ call, served, isFactory, servers: unique(cells.flatMap((cell) => serversIn(program, cell))) }];
    }),
  ),
);
