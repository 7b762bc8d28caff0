// A server with only HTTP+SSE keeps its two routes, and gains `/mcp` behind the same guards.
import { clearHostsOf } from '../../src/analysis/http/barriers.js';
import { frontsOf, type Endpoint, type Host } from '../../src/analysis/http/endpoints.js';
import { routesOf } from '../../src/analysis/http/routes.js';
import { gateAround, unmatchedGuard, type Gate } from '../../src/analysis/http/sse-routes.js';
import { programOf } from '../../src/analysis/program.js';
import { unique } from '../../src/engine/collections.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { contains, literalText, ownerOf, rootOf } from '../../src/engine/syntax/nodes.js';
import { endWithComments, insertAt } from '../../src/engine/syntax/rewrite.js';
import { bindingOf } from '../../src/engine/syntax/scopes.js';
import { indentOf, quoted, styleAt } from '../../src/engine/syntax/style.js';
import { fixed, manual, type Observation } from '../../src/engine/transform.js';
import type { Migration } from '../settings.js';
import { handlerCode } from './http-serving.js';
import { copyOfSetUp } from './sse-host-copy.js';

const isUnder = (path: string, prefix: string): boolean => `${path}/`.startsWith(prefix.replace(/\/?\*?$/, '/'));

/** The middleware of both routes, and what `use` mounts on their paths alone. */
function middlewareOf({ program }: Host, gates: readonly Gate[], path: string): ts.Node[] {
  const mounted = routesOf(program).filter(
    (route) =>
      route.method === 'use' &&
      route.path !== undefined &&
      route.app.getText() === gates[0]!.route!.app.getText() &&
      !isUnder(path, route.path) &&
      gates.some((gate) => isUnder(gate.path, route.path!)),
  );
  return [
    ...mounted.flatMap(({ call }) => call.arguments.slice(1)),
    ...gates.flatMap(({ route }) => route!.call.arguments.slice(1, -1)),
  ];
}

/** The new route, or why there can be none. */
function newRoute(project: Project, host: Host, endpoint: Endpoint): Observation | string {
  const { made, connections, requests } = endpoint;
  const [stream, messages] = [
    gateAround(host, made),
    requests.length === 1 ? gateAround(host, requests[0]!.call) : undefined,
  ];
  const fn = ownerOf(made) as ts.FunctionLikeDeclaration;
  const [request, response] = fn.parameters ?? [];
  const [, given, options] = made.arguments ?? [];
  const suffix =
    given && bindingOf(rootOf(given))?.declarations[0] === response
      ? given.getText().slice(rootOf(given).getWidth())
      : undefined;
  const isBeside =
    stream &&
    messages &&
    (stream.route
      ? stream.statement.parent === messages.statement.parent
      : stream.pathTest && !messages.route && ownerOf(messages.statement) === fn);
  if (
    !isBeside ||
    suffix === undefined ||
    !ts.isIdentifier(request!.name) ||
    connections.length !== 1 ||
    !contains(stream.body, connections[0]!.call)
  )
    return 'its two routes are not written out side by side';
  const guard = unmatchedGuard(host, endpoint, stream, messages);
  if (guard) return guard;

  const path = stream.path.replace(/[^/]*\/?$/, 'mcp');
  const rivals = host.nodes.filter(
    (node) =>
      literalText(node) === path &&
      (ts.isBinaryExpression(node.parent) ||
        routesOf(host.program).some(({ call, method }) => call.arguments[0] === node && method !== 'use')),
  );
  if (rivals.some((rival) => !contains(stream.statement, rival)) || (path === stream.path && !stream.route))
    return `${path} is taken`;
  const style = styleAt(made);
  const isIdle = bindingOf(request!.name)!.references.length === 0 && stream.route;
  const req = isIdle && /^_+\w/.test(request!.name.text) ? request!.name.text.replace(/^_+/, '') : request!.name.text;
  const { open, close, imports } = handlerCode(project, made, true, options !== undefined);
  // A client that tries POST first has to go on falling back to its stream.
  const settings = [
    options?.getText(),
    path === stream.path ? `{ legacy: ${quoted(style, 'reject')} }` : undefined,
  ].filter(Boolean);
  const serve = (factory: string): string =>
    `${open}${[factory, ...settings].join(', ')}${close}(${req}${suffix}, ${given!.getText()}${stream.route ? `, ${req}.body` : ''})`;
  const anchor = stream.route
    ? [stream, messages].map(({ statement }) => statement).sort((a, b) => b.pos - a.pos)[0]!
    : stream.statement;
  const body = settings.length < 2 ? copyOfSetUp(host, endpoint, stream, serve, indentOf(anchor)) : undefined;
  if (!body) return 'the code that builds its server cannot be told from the code that keeps its stream';

  const message = `${path} serves new clients, behind the same guards as ${stream.path}, which stays for the old ones.`;
  if (!stream.route) {
    const test = stream.pathTest!.getText().replace(/(['"`])\/.*\1/, quoted(style, path).replaceAll('$', '$$$$'));
    return fixed(made, 'added', message, [
      ...imports,
      insertAt(anchor, anchor.getStart(), `if (${test}) ${body} else `),
    ]);
  }
  const middleware = unique(middlewareOf(host, [stream, messages], path).map((node) => node.getText()));
  if (suffix !== '' && middleware.length > 1) return 'its two routes have different options';
  const parameters = fn.parameters.map((parameter) =>
    parameter === request ? req + parameter.getText().slice(request.name.getWidth()) : parameter.getText(),
  );
  const route = `${stream.route.app.getText()}.${path === stream.path ? 'post' : 'all'}(${[quoted(style, path), ...middleware].join(', ')}, async (${parameters.join(', ')}) => ${body})`;
  return fixed(made, 'added', message, [
    ...imports,
    insertAt(anchor, endWithComments(anchor), `\n\n${indentOf(anchor)}${route}${style.semicolon}`),
  ]);
}

export const sseHost: Migration = {
  id: 'sse-host',
  run: (project) =>
    clearHostsOf(programOf(project)).flatMap((host) => {
      const streams = frontsOf(host).filter(({ kind }) => kind === 'sse');
      return streams.map((endpoint) => {
        const route = newRoute(project, host, endpoint);
        return typeof route === 'string'
          ? manual(
              endpoint.made,
              'no-route',
              `This server has only HTTP+SSE, which new clients do not speak, and ${route}. Add a route that calls \`createMcpHandler\`, behind the same guards.`,
            )
          : route;
      });
    }),
};
