// A server with only HTTP+SSE keeps its two routes, and gains `/mcp` behind the same guards.
import { memoize, unique } from '../../../src/engine/collections.js';
import { defineMessages } from '../../../src/engine/messages.js';
import type { ts } from '../../../src/engine/syntax/compiler.js';
import { topOf } from '../../../src/engine/syntax/gather.js';
import { ownerOf } from '../../../src/engine/syntax/nodes.js';
import { endWithComments, insertAt } from '../../../src/engine/syntax/rewrite.js';
import { bindingOf, freeName } from '../../../src/engine/syntax/scopes.js';
import { indentOf, quoted, styleAt } from '../../../src/engine/syntax/style.js';
import { fixed, manual, type Observation } from '../../../src/engine/transform.js';
import { requestHelper } from '../../../src/mcp/helper-imports.js';
import { programOf } from '../../../src/mcp/program.js';
import { plansOf } from '../../../src/mcp/server-plan.js';
import type { Migration } from '../../../src/mcp/settings.js';
import { migratableHostsOf } from '../facts/blockers.js';
import { endpointsToMigrateOf, type Endpoint, type Host } from '../facts/endpoints.js';
import { closeHooksOf } from './facts/builds.js';
import { parametersAt, type SseRoute } from './facts/sse-routes.js';
import { middlewareOf, siteFor } from './facts/sse-site.js';
import { declareHandler, namer, writeHandler, type Handler, type Namer } from './handler-code.js';
import { requestFor } from './era-test.js';
import { copyOfSetUp } from './sse-host-copy.js';

const MESSAGES = defineMessages({
  added: (path: string, streamPath: string | undefined) =>
    `The new route ${path} serves 2026-07-28 clients, with the same checks as ${streamPath}. The old routes stay for old clients.`,
  'no-route': (why: string) =>
    `This server has only HTTP+SSE, which 2026-07-28 clients do not use. \`mcp-migrate\` could not add a route for them, because ${why}. Add one that calls \`createMcpHandler\`, with the checks of both old routes.`,
});

/** A placeholder for the handler in the route's code, which is written before other features add to the plan. */
const HANDLER = '\0';

/** The new route, or why there can be none. */
function newRoute(host: Host, endpoint: Endpoint, namerIn: (block: ts.Node) => Namer): Observation | string {
  const { program } = host;
  const site = siteFor(host, endpoint);
  if (typeof site === 'string') return site;
  const { stream, sseRoutes, path, sharedWith, suffix } = site;
  const { made, connections } = endpoint;
  const request = parametersAt(stream)[0]!;
  const [style, name] = [styleAt(made), request.name.getText()];
  const isIdle = bindingOf(request.name)!.references.length === 0 && stream.route;
  const req = isIdle && /^_+\w/.test(name) ? name.replace(/^_+/, '') : name;
  const given = requestFor(program, endpoint, made, req + suffix);
  const nameAt = memoize((place: ts.Node) => namerIn(place.parent)(place, 'mcpHandler'));
  const serving = (place: ts.Node | undefined): string =>
    `${place ? nameAt(place) : HANDLER}(${given.text}, ${made.arguments![1]!.getText()}${stream.route ? `, ${req}.body` : ''})`;
  const last = sseRoutes.map(({ statement }) => statement).sort((a, b) => b.pos - a.pos)[0]!;
  const anchor = sharedWith?.statement ?? (stream.route ? last : stream.statement);
  const eraTest = sharedWith && requestHelper(program.project, made, 'isModernMessage');
  const next = /\bnext\b/.test(ownerOf(made).getText()) ? freeName(made.getSourceFile(), 'passOn') : 'next';
  const opening = eraTest && `if (!${eraTest.local}(${req}.body)) return ${next}()${style.semicolon}`;
  const copy = copyOfSetUp(host, endpoint, stream, { serving, path, opening, indent: indentOf(anchor) });
  if (!copy) return 'the same code builds the server and manages the stream';
  const { body, server, place, onerror } = copy;

  const added = (offset: number, code: string): Observation => {
    const connection = connections[0]!;
    const handler: Handler = {
      endpoint,
      connection,
      call: connection.call,
      server,
      // A client that tries POST first has to go on falling back to its stream.
      isStrict: path === stream.path && !sharedWith,
      isShared: place !== undefined,
      onerror,
      closes: closeHooksOf(host, endpoint).onServer ? [server.text] : [],
    };
    const range = { start: offset, end: offset };
    const isApart = place && !code.includes(HANDLER);
    const { fix, plans } = isApart
      ? declareHandler(program, handler, place, nameAt(place))
      : writeHandler(program, handler, place ? anchor : connection.call, range, (made) =>
          code.replace(HANDLER, () => made),
        );
    return {
      ...fixed(made, MESSAGES.added(path, stream.path), [
        ...(eraTest ? [eraTest] : []),
        ...given.imports,
        ...fix,
        ...(isApart ? [insertAt(anchor, offset, code)] : []),
      ]),
      onTaken: () => plansOf(program).push(...plans),
    };
  };
  if (!stream.route) {
    const test = stream.pathTest!.getText().replace(/(['"`])\/.*\1/, quoted(style, path).replaceAll('$', '$$$$'));
    return added(anchor.getStart(), `if (${test}) ${body} else `);
  }
  const middleware = unique(middlewareOf(host, sseRoutes, path).map((node) => node.getText()));
  if (suffix !== '' && middleware.length > 1) return 'the two old routes have different options';
  const parameters = parametersAt(stream).map((parameter) =>
    parameter === request ? req + parameter.getText().slice(name.length) : parameter.getText(),
  );
  if (sharedWith && parameters.length > 2) return `another route already uses ${path}`;
  const route = `${stream.route.app.getText()}.${path === stream.path || sharedWith ? 'post' : 'all'}(${[pathCodeFor(stream, path), ...middleware].join(', ')}, async (${[...parameters, ...(sharedWith ? [next] : [])].join(', ')}) => ${body})${style.semicolon}`;
  const lines = [
    ...(place?.parent === anchor.parent ? [`const ${nameAt(place)} = ${HANDLER}${style.semicolon}`] : []),
    route,
  ]
    .map((line) => indentOf(anchor) + line)
    .join('\n');
  return sharedWith ? added(topOf(anchor), `${lines}\n`) : added(endWithComments(anchor), `\n\n${lines}`);
}

/** The new path, under the prefix that the stream's has. */
function pathCodeFor({ route, path: old, isPrefixed }: SseRoute, path: string): string {
  const written = route!.call.arguments[0]!;
  const text = written.getText();
  return isPrefixed ? text.slice(0, -old.length - 1) + path + text.at(-1)! : quoted(styleAt(written), path);
}

/** Why `sseHost` will find no place for a route, once nothing keeps the host on the old protocol. */
export const forecastRoutes = (host: Host): Observation[] =>
  endpointsToMigrateOf(host).flatMap((endpoint) => {
    const site = endpoint.kind === 'sse' && endpoint.connections.length > 0 ? siteFor(host, endpoint) : undefined;
    return typeof site === 'string' ? manual(endpoint.made, MESSAGES['no-route'](site)) : [];
  });

export const sseHost: Migration = {
  id: 'sse-host',
  after: ['http-sessions'],
  messages: MESSAGES,
  run: (project, settings) =>
    migratableHostsOf(programOf(project), settings).flatMap((host) => {
      const streams = endpointsToMigrateOf(host).filter(({ kind }) => kind === 'sse');
      const namerIn = memoize<ts.Node, Namer>(namer);
      return streams.map((endpoint) => {
        const route = newRoute(host, endpoint, namerIn);
        return typeof route === 'string' ? manual(endpoint.made, MESSAGES['no-route'](route)) : route;
      });
    }),
};
