// The proof that a request to the new route passes each check that the stream's GET and a message's POST passed together.
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { contains, excerpt, ownerOf } from '../../../../src/engine/syntax/nodes.js';
import type { Endpoint, Host } from '../../facts/endpoints.js';
import { MessageChecks, streamIdsAt } from './sse-messages.js';
import { MiddlewareChain, mountsOn } from './sse-middleware.js';
import { otherUseOfPaths, streamVariablesIn, type SseRoute } from './sse-routes.js';

/** What only a message meets where one function tells the paths apart: the code between the two branches. */
function codeBetween(stream: SseRoute, messages: SseRoute): ts.Node[] {
  const found: ts.Node[] = [];
  const visit = (node: ts.Node): void => {
    if (stream.body.end <= node.pos && node.end <= messages.statement.pos) found.push(node);
    else if (contains(node, stream.statement) || contains(node, messages.statement)) ts.forEachChild(node, visit);
  };
  if (!stream.route) visit(ownerOf(stream.statement));
  return found;
}

/** Returns the reason why the proof fails, or undefined if it holds. */
export function unmatchedGuard(
  host: Host,
  endpoint: Endpoint,
  streams: readonly SseRoute[],
  posts: readonly SseRoute[],
  delivery: ts.CallExpression,
  path: string,
): string | undefined {
  const [stream, messages, sseRoutes] = [streams[0]!, posts[0]!, [...streams, ...posts]];
  const isId = streamIdsAt(host, endpoint, messages);
  const mounts = mountsOn(host, sseRoutes, path);
  const requests = {
    // To middleware that is mounted on an old path, that path is `/`.
    paths: [...sseRoutes.map((sseRoute) => sseRoute.path), path, ...(mounts.length > 0 ? ['/'] : [])],
    newPath: path,
    isRelative: stream.route !== undefined,
    isOpen: sseRoutes.some((sseRoute) => sseRoute.isConfigured || sseRoute.path.includes(':')),
    isId,
  };
  const middlewareChain = new MiddlewareChain(host, endpoint, sseRoutes, requests, mounts);
  const checks = new MessageChecks(host, endpoint, stream, messages, delivery, isId);
  const between = codeBetween(stream, messages).filter((node) => !middlewareChain.isIrrelevant(node));
  const own =
    between.find((node) => ts.isIfStatement(node.parent) && node.parent.expression === node) ??
    [...between, messages.body]
      .map((code) => checks.unmatchedIn(code, (node) => middlewareChain.isIrrelevant(node)))
      .find(Boolean);
  if (own) return `${excerpt(own)} checks only the requests to the messages route`;
  const bound = messages.route?.call.arguments
    .slice(1, -1)
    .find((argument) =>
      host.program.flow.functionsOf(argument).some((fn) => streamVariablesIn(host, endpoint, fn)(fn)),
    );
  if (bound) return `${excerpt(bound)} needs a session`;
  const difference = middlewareChain.difference(messages);
  if (difference) return difference;
  const other = otherUseOfPaths(host, sseRoutes, [...middlewareChain.examined]);
  return other && `${excerpt(other.parent)} treats the old paths differently from others`;
}
