// The shutdown code of a host that closes its port, and then waits for the open connections.
import { GLOBAL } from '../../../../src/analysis/flow/cells.js';
import { startsOf } from '../../../../src/analysis/sources.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { isAccess, isInvocation, keyOf, methodCall, valueOfMember } from '../../../../src/engine/syntax/nodes.js';
import { isInLogCall } from '../../../../src/mcp/logging.js';
import type { Program } from '../../../../src/mcp/program.js';
import type { HostCode } from './served-hosts.js';

const GIVES_NODE_SERVER = /^((node:)?http[s2]?|express|koa|@hono\/node-server|@modelcontextprotocol\/express)$/;

export const portOpeningsOf = ({ program, nodes }: HostCode): ts.CallExpression[] =>
  nodes
    .filter(ts.isCallExpression)
    .filter((call) => /(^|\.)(listen|serve)$/.test(call.expression.getText()) && !program.flow.callees.has(call));

/** A call that gives a server of Node, as opposed to a framework's app. */
export const givesNodeServer = ({ flow }: Program, node: ts.Node): boolean =>
  ts.isCallExpression(node) &&
  /(^|\.)(create\w*Server|listen|serve)$/.test(node.expression.getText()) &&
  flow.valuesOf(node.expression).some(({ module = '' }) => GIVES_NODE_SERVER.test(module));

/** The flow analysis loses a value that a promise is resolved with, or that comes from outside the project. */
function mayHoldListener(start: ts.Node): boolean {
  if (ts.isNewExpression(start) && start.expression.getText() === 'Promise')
    return /\b(listen|serve)\(/.test(start.getText());
  return /^(\w+\.)?(Https?)?Server(Type)?\b/.test((start as Partial<ts.ParameterDeclaration>).type?.getText() ?? '');
}

export interface Drain {
  /** The `close` of the listener, or a call that gives it to a package which may close it. */
  node: ts.Node;
  /** Where the listener, or the app that has it, may be made. Empty if the project opens no port. */
  made: ts.Node[];
}

export function drainsOf(host: HostCode): Drain[] {
  const { program, nodes } = host;
  const { flow } = program;
  const openings = portOpeningsOf(host);
  const apps = openings.flatMap((call) => (methodCall(call) ? startsOf(program, methodCall(call)!.receiver) : []));
  const listeners = new Set([...openings, ...apps].filter(isInvocation));
  const madeFor = (node: ts.Node): ts.Node[] =>
    startsOf(program, node).filter((start) => isInvocation(start) && listeners.has(start));
  return nodes.flatMap((node): Drain[] => {
    if (isAccess(node) && /^(close|stop|shutdown|enableShutdownHooks)$/.test(keyOf(node) ?? '')) {
      const made = madeFor(node.expression);
      if (made.length > 0) return [{ node, made }];
      const isUntraced = program.withRole(node.expression, 'server', 'mcp-server', 'transport', 'client').length === 0;
      return isUntraced && startsOf(program, node.expression).some(mayHoldListener) ? [{ node, made: openings }] : [];
    }
    if (!isInvocation(node) || flow.callees.has(node) || isInLogCall(node)) return [];
    const isOfPackage = flow
      .valuesOf(node.expression)
      .some(({ module = GLOBAL }) => module !== GLOBAL && !/^(node:)?events$/.test(module));
    const made = (isOfPackage ? (node.arguments ?? []) : [])
      .flatMap((argument) =>
        ts.isObjectLiteralExpression(argument) ? argument.properties.map(valueOfMember) : argument,
      )
      .flatMap(madeFor)
      .filter((start) => givesNodeServer(program, start));
    return made.length > 0 ? [{ node, made }] : [];
  });
}
