// Whether a host can send a response that stays open, or waits for its end.
import { derivationOf } from '../../../../src/analysis/derivation.js';
import { loadsOf } from '../../../../src/analysis/loads.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  isAccess,
  isInvocation,
  isWritten,
  keyOf,
  methodCall,
  outermost,
  ownerOf,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import { callersOf } from '../../../../src/mcp/call-graph.js';
import { conditionsOf } from '../../../../src/mcp/origins.js';
import type { Program } from '../../../../src/mcp/program.js';
import { portOpeningsOf } from './drains.js';
import { isOffMcpRoutes } from './route-scope.js';
import { dispatchesOf, type Dispatch, type ServedHost } from './served-hosts.js';

/** Adapters and middleware that gather a whole response. */
const BUFFERING_MODULE = /serverless-(http|express)$|^(@fastify\/aws-lambda|hono\/(aws-lambda|lambda-edge|etag))$/;
const READS_TO_END = /^(text|json|arrayBuffer|bytes|blob|buffer)$/;

/** The code that reads the SDK's response to its end before any of it is sent, or the load of a package that does. */
export function bufferOf(host: ServedHost): ts.Node | undefined {
  const { program, nodes } = host;
  const responses = new Set<ts.Node>(dispatchesOf(host).flatMap(({ call, response }) => (response ? [] : call)));
  const isResponse = (node: ts.Node): boolean =>
    derivationOf(program, node, (source) => responses.has(source)).some((source) => responses.has(source));
  const skipsStreams = (call: ts.Node): boolean =>
    conditionsOf(call)
      .filter((test) => !ts.isStatement(test))
      .some(
        (test) =>
          isResponse(test) && derivationOf(program, test).some((part) => /^.content-type.$/i.test(part.getText())),
      );
  const readsToEnd = (call: ts.CallExpression): boolean => {
    const method = methodCall(call);
    const read = method && call.arguments.length === 0 ? method.receiver : call.arguments[0];
    return (
      READS_TO_END.test(method?.name ?? call.expression.getText()) && !!read && isResponse(read) && !skipsStreams(call)
    );
  };
  const loads = nodes.filter(ts.isSourceFile).flatMap(loadsOf);
  return (
    nodes.filter(ts.isCallExpression).find(readsToEnd) ??
    loads.find(({ module = '' }) => BUFFERING_MODULE.test(module))?.node
  );
}

/** Whether a web `Response` is piped, or returned up to the framework that called the route. */
function isSentOn(program: Program, node: ts.Node, seen: readonly ts.Node[] = []): boolean {
  const outer = outermost(node);
  const { parent } = outer;
  if (ts.isAwaitExpression(parent) || ts.isConditionalExpression(parent)) return isSentOn(program, parent, seen);
  if (ts.isVariableDeclaration(parent))
    return bindingOf(parent.name)?.references.every((use) => isSentOn(program, use, seen)) ?? false;
  if (isAccess(parent) && keyOf(parent) === 'body')
    return /\.pipe(To)?\(|\bpipeline\(/.test(ts.findAncestor(parent, ts.isStatement)!.getText());
  if (isAccess(parent)) return /^(status|ok|headers)$/.test(keyOf(parent) ?? '');
  const owner = ownerOf(outer);
  if (!(ts.isReturnStatement(parent) || bodyOf(parent) === outer) || seen.includes(owner)) return false;
  return callersOf(program, owner).every((call) => isSentOn(program, call, [...seen, owner]));
}

/** Node's response has to be the one that the server gave the route, and no imitation that gathers what is written. */
const sendsAsItComes = (program: Program, { call, response }: Dispatch): boolean =>
  response
    ? !derivationOf(program, response).some((source) => isInvocation(source) || ts.isObjectLiteralExpression(source))
    : isSentOn(program, call);

/** Middleware that replaces how Node's response is written, or reads that of Hono. */
const interceptsResponse = (node: ts.Node): boolean =>
  isAccess(node) &&
  (isWritten(node)
    ? keyOf(node) === 'write'
    : isAccess(node.expression) &&
      keyOf(node.expression) === 'res' &&
      /^(clone|body|text|json|arrayBuffer)$/.test(keyOf(node) ?? ''));

/** Whether the code shows that each part of a response is sent as it comes. Where a platform opens the port, it does not. */
export const streamsResponses = (host: ServedHost): boolean =>
  portOpeningsOf(host).length > 0 &&
  !bufferOf(host) &&
  dispatchesOf(host).every((dispatch) => sendsAsItComes(host.program, dispatch)) &&
  !host.nodes.some((node) => interceptsResponse(node) && !isOffMcpRoutes(host, node));
