// A server with only HTTP+SSE keeps its two routes, and gains `/mcp` behind the same guards.
import { requestHelper } from '../../src/mcp/helper-imports.js';
import { clearHostsOf } from './facts/barriers.js';
import { frontsOf, type Endpoint, type Host } from './facts/endpoints.js';
import { parametersAt } from './facts/sse-routes.js';
import { middlewareOf, siteFor } from './facts/sse-site.js';
import { programOf } from '../../src/mcp/program.js';
import { unique } from '../../src/engine/collections.js';
import { defineMessages } from '../../src/engine/messages.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { ownerOf } from '../../src/engine/syntax/nodes.js';
import { endWithComments, insertAt } from '../../src/engine/syntax/rewrite.js';
import { bindingOf, freeName } from '../../src/engine/syntax/scopes.js';
import { indentOf, lineStartAt, quoted, styleAt } from '../../src/engine/syntax/style.js';
import { fixed, manual, type Observation } from '../../src/engine/transform.js';
import type { Migration } from '../../src/mcp/settings.js';
import { handlerCode } from './http-serving.js';
import { copyOfSetUp } from './sse-host-copy.js';

const MESSAGES = defineMessages({
  added: (path: string, streamPath: string | undefined) =>
    `${path} serves new clients, behind the same guards as ${streamPath}, which stays for the old ones.`,
  'no-route': (why: string) =>
    `This server has only HTTP+SSE, which new clients do not speak, and ${why}. Add a route that calls \`createMcpHandler\`, behind the same guards.`,
});

/** The new route, or why there can be none. */
function newRoute(project: Project, host: Host, endpoint: Endpoint): Observation | string {
  const site = siteFor(host, endpoint);
  if (typeof site === 'string') return site;
  const { stream, gates, path, sharedWith, suffix } = site;
  const { made } = endpoint;
  const [, given, options] = made.arguments!;
  const request = parametersAt(stream)[0]!;
  const [style, name] = [styleAt(made), request.name.getText()];
  const isIdle = bindingOf(request.name)!.references.length === 0 && stream.route;
  const req = isIdle && /^_+\w/.test(name) ? name.replace(/^_+/, '') : name;
  const { open, close, imports } = handlerCode(project, made, true, options !== undefined);
  // A client that tries POST first has to go on falling back to its stream.
  const settings = [
    options?.getText(),
    path === stream.path && !sharedWith ? `{ legacy: ${quoted(style, 'reject')} }` : undefined,
  ].filter(Boolean);
  const serve = (factory: string): string =>
    `${open}${[factory, ...settings].join(', ')}${close}(${req}${suffix}, ${given!.getText()}${stream.route ? `, ${req}.body` : ''})`;
  const last = gates.map(({ statement }) => statement).sort((a, b) => b.pos - a.pos)[0]!;
  const anchor = sharedWith?.statement ?? (stream.route ? last : stream.statement);
  const eraTest = sharedWith && requestHelper(project, made, 'isNewEraRequest');
  const next = /\bnext\b/.test(ownerOf(made).getText()) ? freeName(made.getSourceFile(), 'passOn') : 'next';
  const opening = eraTest && `if (!${eraTest.local}(${req}.body)) return ${next}()${style.semicolon}`;
  const body =
    settings.length < 2
      ? copyOfSetUp(host, endpoint, stream, { serve, path, opening, indent: indentOf(anchor) })
      : undefined;
  if (!body) return 'the code that builds its server cannot be told from the code that keeps its stream';

  if (!stream.route) {
    const test = stream.pathTest!.getText().replace(/(['"`])\/.*\1/, quoted(style, path).replaceAll('$', '$$$$'));
    return fixed(made, MESSAGES.added(path, stream.path), [
      ...imports,
      insertAt(anchor, anchor.getStart(), `if (${test}) ${body} else `),
    ]);
  }
  const middleware = unique(middlewareOf(host, gates, path).map((node) => node.getText()));
  if (suffix !== '' && middleware.length > 1) return 'its two routes have different options';
  const parameters = parametersAt(stream).map((parameter) =>
    parameter === request ? req + parameter.getText().slice(name.length) : parameter.getText(),
  );
  if (sharedWith && parameters.length > 2) return `${path} is taken`;
  const route = `${stream.route.app.getText()}.${path === stream.path || sharedWith ? 'post' : 'all'}(${[quoted(style, path), ...middleware].join(', ')}, async (${[...parameters, ...(sharedWith ? [next] : [])].join(', ')}) => ${body})${style.semicolon}`;
  const { text } = anchor.getSourceFile();
  const top = ts.getLeadingCommentRanges(text, anchor.pos)?.[0]?.pos ?? anchor.getStart();
  return fixed(made, MESSAGES.added(path, stream.path), [
    ...imports,
    ...(eraTest
      ? [eraTest, insertAt(anchor, lineStartAt(text, top), `${indentOf(anchor)}${route}\n`)]
      : [insertAt(anchor, endWithComments(anchor), `\n\n${indentOf(anchor)}${route}`)]),
  ]);
}

export const sseHost: Migration = {
  id: 'sse-host',
  after: ['http-sessions'],
  messages: MESSAGES,
  run: (project) =>
    clearHostsOf(programOf(project)).flatMap((host) => {
      const streams = frontsOf(host).filter(({ kind }) => kind === 'sse');
      return streams.map((endpoint) => {
        const route = newRoute(project, host, endpoint);
        return typeof route === 'string' ? manual(endpoint.made, MESSAGES['no-route'](route)) : route;
      });
    }),
};
