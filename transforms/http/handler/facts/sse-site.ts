// Where a route for new clients can go, beside those of HTTP+SSE.
import { areVisibleAt } from '../../../../src/analysis/visibility.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  contains,
  excerpt,
  isInvocation,
  literalText,
  ownerOf,
  rootOf,
  squeezed,
  unwrap,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import type { SdkCall } from '../../../../src/mcp/program.js';
import type { Endpoint, Host } from '../../facts/endpoints.js';
import { routesOf } from '../../facts/routes.js';
import { unmatchedGuard } from './sse-guards.js';
import { mountsOn } from './sse-middleware.js';
import { areAlike, sseRoutesAround, parametersAt, type SseRoute } from './sse-routes.js';

/** The middleware of both routes, and what `use` mounts on their paths alone. */
export const middlewareOf = (host: Host, sseRoutes: readonly SseRoute[], path: string): ts.Node[] => [
  ...mountsOn(host, sseRoutes, path).flatMap(({ call }) => call.arguments.slice(1)),
  ...sseRoutes.flatMap(({ route }) => route!.call.arguments.slice(1, -1)),
];

/** The first `if` of a chain of `else if`. */
const chainOf = (branch: ts.Node): ts.Node =>
  ts.isIfStatement(branch.parent) && branch.parent.elseStatement === branch ? chainOf(branch.parent) : branch;

function pathMountOf({ program }: Host, [stream]: readonly SseRoute[]): ts.Node | undefined {
  const prefix = stream!.isPrefixed
    ? squeezed(stream!.route!.call.arguments[0]!).slice(0, -stream!.path.length - 1)
    : undefined;
  const isPath = (given: ts.Node): boolean =>
    !isInvocation(unwrap(given)) &&
    program.flow.valuesOf(given).every(({ kind }) => kind !== 'function' && kind !== 'external');
  const isWholePrefix = (given: ts.Node): boolean =>
    ['`${' + squeezed(given) + '}', squeezed(given).slice(0, -1)].includes(prefix!);
  return routesOf(program)
    .filter(
      ({ method, app, call }) =>
        method === 'use' && call.arguments.length > 1 && app.getText() === stream!.route?.app.getText(),
    )
    .find(
      ({
        call: {
          arguments: [given],
        },
      }) => isPath(given!) && !isWholePrefix(given!),
    )?.call;
}

/** Where the new route goes. */
export interface Site {
  /** The stream's route, which the new one is modelled on. */
  stream: SseRoute;
  sseRoutes: SseRoute[];
  path: string;
  /** The route that takes the messages of old clients on the same path. */
  sharedWith: SseRoute | undefined;
  /** What leads from the framework's request and response to Node's, such as `.raw`. */
  suffix: string;
}

const besidePath = ({ path }: SseRoute): string => path.replace(/[^/]*\/?$/, 'mcp');

/** The site, or why there is none. */
export function siteFor(host: Host, endpoint: Endpoint): Site | string {
  const { made, connections } = endpoint;
  const streams = sseRoutesAround(host, made);
  // Each arm of an `if` may have a pair of routes, with one variable for the transport.
  const isInSameArm = ({ call }: SdkCall): boolean =>
    sseRoutesAround(host, call)[0]?.statement.parent === streams[0]?.statement.parent;
  const requests = endpoint.requests.length > 1 ? endpoint.requests.filter(isInSameArm) : endpoint.requests;
  const posts = requests.length === 1 ? sseRoutesAround(host, requests[0]!.call) : [];
  const [stream, messages] = [
    streams.find((sseRoute) => sseRoute.path === besidePath(sseRoute)) ?? streams[0],
    posts[0],
  ];
  const [request, response] = stream ? parametersAt(stream) : [];
  const given = made.arguments?.[1];
  const isBeside =
    stream &&
    messages &&
    (stream.route
      ? stream.statement.parent === messages.statement.parent &&
        stream.route.app.getText() === messages.route?.app.getText()
      : stream.pathTest && !messages.route && chainOf(messages.statement).parent === chainOf(stream.statement).parent);
  // The copy of a shared function has to see the names that the function sees.
  const isInScope =
    !stream || contains(stream.statement, made) || areVisibleAt([ownerOf(made)], stream.statement, true);
  if (
    !isBeside ||
    !isInScope ||
    !given ||
    !response ||
    bindingOf(rootOf(given))?.declarations[0] !== response ||
    !ts.isIdentifier(request!.name) ||
    connections.length !== 1 ||
    !contains(stream.body, connections[0]!.call)
  )
    return 'the two old routes are not declared side by side';
  if (!areAlike(host, endpoint, streams) || !areAlike(host, endpoint, posts))
    return 'the routes that share this code differ in more than their paths';

  const [path, sseRoutes] = [besidePath(stream), [...streams, ...posts]];
  // A setting can put the old routes under any mount, and the new one would not follow.
  const mount = sseRoutes.some(({ isConfigured }) => isConfigured) ? pathMountOf(host, sseRoutes) : undefined;
  if (mount) return `${excerpt(mount)} may guard the old paths, which come from settings`;
  const guard = unmatchedGuard(host, endpoint, streams, posts, requests[0]!.call, path);
  if (guard) return guard;
  const hidden = mountsOn(host, sseRoutes, path).find(
    ({ call }) =>
      call.getSourceFile() !== made.getSourceFile() || !areVisibleAt(call.arguments.slice(1), messages.statement),
  );
  if (hidden) return `the middleware of ${excerpt(hidden.call)} is not in scope beside the old routes`;
  const suffix = given.getText().slice(rootOf(given).getWidth());
  // An old client's message passes through the new route first, and must not meet any middleware twice.
  const canShare =
    stream.route &&
    suffix === '' &&
    requests[0]!.call.arguments.length > 2 &&
    middlewareOf(host, sseRoutes, path).length === 0;
  const sharedWith = canShare ? posts.find((sseRoute) => sseRoute.path === path) : undefined;
  const skipped = routesOf(host.program).find(
    ({ call, method }) =>
      method === 'use' &&
      sharedWith &&
      contains(sharedWith.statement.parent, call) &&
      sharedWith.statement.end <= call.pos &&
      sseRoutes.some(({ statement }) => call.end <= statement.pos),
  );
  if (skipped) return `${excerpt(skipped.call)} comes after the route that has ${path}`;
  const samePaths = host.nodes.filter(
    (node) =>
      literalText(node) === path &&
      (ts.isBinaryExpression(node.parent) ||
        routesOf(host.program).some(({ call, method }) => call.arguments[0] === node && method !== 'use')),
  );
  const isOwn = (samePath: ts.Node): boolean =>
    [stream, sharedWith].some((sseRoute) => sseRoute && contains(sseRoute.statement, samePath));
  if (!samePaths.every(isOwn) || (path === stream.path && !stream.route)) return `another route already uses ${path}`;
  return { stream, sseRoutes, path, sharedWith, suffix };
}
