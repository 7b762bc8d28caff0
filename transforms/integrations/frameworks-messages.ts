// What `frameworks` reports.
import type { Load } from '../../src/analysis/loads.js';
import { defineMessages } from '../../src/engine/messages.js';
import { basename } from '../../src/engine/paths.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { excerpt, fileOf, keyOf } from '../../src/engine/syntax/nodes.js';
import { repeatedPerRequest } from '../../src/mcp/per-request.js';
import { AGENTS_MCP, HONO_MCP, MCP_HANDLER } from '../../src/mcp/sdk/frameworks.js';
import { SERVER } from '../../src/mcp/sdk/routes.js';
import { STRICT_ACCEPT, WEB_TRANSPORT } from './facts/options.js';
import type { DurableBinding } from './facts/wrangler.js';

const SUPPRESS = 'put `// mcp-migrate-ignore frameworks` above it';
const BY_HAND = `Switch to the SDK's \`${WEB_TRANSPORT}\` by hand`;
const NO_SSE = '`mcp-handler` 2 does not support HTTP+SSE';

const nameOfState = (node: ts.Node): string => (keyOf(node) ? `\`${keyOf(node)}\`` : excerpt(node));

const nameOfClass = (node: ts.Node): string => (keyOf(node) ? `\`${keyOf(node)}\`` : 'this class');

const SESSION_FEATURES = {
  questions: 'ask an old client a question',
  notifications: 'notify an old client',
  'list-changes': 'tell an old client that a list has changed',
  handshake: 'remember what an old client sent earlier',
  cancellation: "receive an old client's cancellation",
};

export type SessionFeature = keyof typeof SESSION_FEATURES;

const RECORDED = {
  read: 'A new client identifies itself in each request. An old client does so only in `initialize`, so its later requests are recorded without that.',
  hook: 'It now runs only for old clients, and cannot tell who they are. To count all clients, record them in a handler.',
  id: 'Clients no longer get a session, so it is recorded as empty.',
};

const CONTEXT_USES = {
  body: 'reads the request body, which only Hono can read a second time',
  header: "sets a header that only Hono's own responses get",
  auth: "identifies the caller in Hono's context",
  unknown: 'may read the body, set a header or identify the caller',
};

export type ContextUse = keyof typeof CONTEXT_USES;

const UNSUPPORTED_OPTIONS = {
  serve:
    '`mcp-migrate` cannot read the options of this route, or they need a Durable Object, as `jurisdiction` does. Write them as an object in the call, with only `binding` and `corsOptions`.',
  createMcpHandler:
    '`mcp-migrate` cannot read these options, or they set up sessions or a transport, which new clients do not have. Write them as an object in the call, with only `route`, `corsOptions`, `authContext` and `enableJsonResponse`.',
  'mcp-handler':
    '`mcp-migrate` cannot read these options of `mcp-handler`, or they ask for sessions. Write them as an object in the call, with no spread and no `sessionIdGenerator`.',
  StreamableHTTPTransport:
    '`mcp-migrate` cannot read the options of this transport. Write them as an object in the call.',
};

export const MESSAGES = defineMessages({
  stateless:
    "The SDK's `createMcpHandler` now builds a server for each request, at the same path and behind the same guards.",
  upgraded: (range: string) =>
    `\`${MCP_HANDLER}\` is now at ${range}, which serves old and new clients. The route keeps its path.`,
  transport: `The SDK now serves this route itself, because the transport of \`${HONO_MCP}\` needs SDK v1.`,

  // What to know or to do once the server has moved.
  'error-handler': `This error handler no longer sees malformed requests. \`${HONO_MCP}\` threw an error for those, and the SDK's transport answers them itself.`,
  binding: ({ name, className }: DurableBinding, servesSse: boolean) => {
    const fate = servesSse
      ? 'now needs its Durable Object only for the streams of HTTP+SSE clients. An open stream keeps that object awake, which Cloudflare bills.'
      : 'no longer needs a Durable Object. The binding, the migrations and the stored data are kept, and the class stays exported. You can remove them later, but a `deleted_classes` migration erases the data.';
    return `\`${name}\` binds \`${className}\`, which ${fate}`;
  },
  'per-request': repeatedPerRequest,
  recorded: (node: ts.Node, kind: keyof typeof RECORDED) =>
    `Only logs or telemetry use ${excerpt(node)}. ${RECORDED[kind]}`,
  events:
    "`onEvent` now also gets `REQUEST_RECEIVED`, with the request's body, and gets `REQUEST_COMPLETED` when the response starts. If it counts or forwards events, have it check `event.type`.",
  'sse-dropped': `${NO_SSE}, which this route served wherever \`REDIS_URL\` or \`KV_URL\` was set. If your deployment sets one, move those clients to \`/mcp\` before you deploy.`,
  'sse-left':
    'This route still lets old clients connect over HTTP+SSE, although you passed `--legacy drop`. Remove it.',
  test: ({ module, kind }: Load) =>
    kind === 'mock' && module === MCP_HANDLER
      ? `This test mocks \`${module}\`, whose \`createMcpHandler\` now takes two arguments and gets only requests for the route's own path. Update the test if it relies on the third argument or on other paths.`
      : `This test loads or mocks \`${module}\`, which the migrated server uses differently or not at all. Update the test to match the migrated code.`,
  'session-test':
    'This test uses a session or its Durable Object, and the migrated server has neither. Send the requests without a session id, and check the responses instead.',

  // What keeps the server on SDK v1.
  'durable-state': (key: string) =>
    `\`${key}\` keeps state in the session's Durable Object, and new clients have no session. Move the state to storage that is keyed by the user, such as KV or a separate Durable Object.`,
  'durable-context': (use: ts.Node) =>
    `\`ctx\` reaches ${excerpt(use)} in ${basename(fileOf(use))}. After the migration it has only \`waitUntil\`, and no Durable Object behind it. Pass only \`waitUntil\`, or if that code needs no more, ${SUPPRESS}.`,
  'durable-object': (key: string) =>
    `\`${key}\` needs the Durable Object of an \`McpAgent\`, which works only with SDK v1. Move that work to a separate Durable Object or a Queue.`,
  'used-as-agent': (node: ts.Node, agent: ts.Node) =>
    `${excerpt(node)} may need ${nameOfClass(agent)} to be an \`McpAgent\`, which works only with SDK v1. Move what it calls to a separate Durable Object. If it needs no \`McpAgent\`, ${SUPPRESS}.`,
  'other-class': ({ name, className, isRemote }: DurableBinding) =>
    `The binding \`${name}\` makes this route serve \`${className}\`${isRemote ? ' in another Worker' : ''} instead of the class that it names. Call \`serve\` on the class that should answer, with that class's binding.`,
  'not-served': (agent: ts.Node) =>
    `No code in this run calls \`serve\` on ${nameOfClass(agent)}, so other code may use it as a Durable Object. Run \`mcp-migrate\` on it together with the code that serves it.`,
  state: (node: ts.Node) =>
    `${nameOfState(node)} keeps data from one request to the next. SDK v2 builds a new server for each request, which would lose it. Move it to storage that is keyed by the user. If it is only a cache, ${SUPPRESS}.`,
  'module-state': (node: ts.Node) =>
    `${nameOfState(node)} keeps data in a module. A session stayed in one isolate, but without sessions each request may reach a different one. Move the data to storage such as KV. If it is only a cache, ${SUPPRESS}.`,
  session: (node: ts.Node, feature: SessionFeature) =>
    `${excerpt(node)} needs a session to ${SESSION_FEATURES[feature]}, and the migrated server would have none. Remove it. If old clients can do without it, ${SUPPRESS}.`,
  'session-id': (read: ts.Node) =>
    `${excerpt(read)} would be empty, because clients would no longer get a session. Identify the caller by their credentials instead. If an empty value does no harm, ${SUPPRESS}.`,
  'repeated-set-up': (node: ts.Node) =>
    `${excerpt(node)} runs once when the server is set up, and would run for each request after the migration. Move it into the handlers that need it. If it is safe to repeat, ${SUPPRESS}.`,
  'shared-server': (node: ts.Node) =>
    ts.isClassLike(node)
      ? `SDK v2 needs a new server for each request, and ${nameOfClass(node)} may share one. Construct the \`McpServer\` in the class.`
      : `SDK v2 needs a new server for each request, and requests may share ${excerpt(node)}. Build it in a function, and call that function here. If each request already gets its own, ${SUPPRESS}.`,
  'shared-transport':
    "All requests share this transport, and without sessions the SDK's transport serves only one request. Create the transport and the server in the route.",
  'sse-only': (agent: ts.Node) =>
    `${keyOf(agent) ? nameOfClass(agent) : 'This class'} serves only HTTP+SSE, which new clients do not speak. Add a route for \`serve('/mcp')\` behind the same guards, then run \`mcp-migrate\` again.`,
  sse: `This route serves HTTP+SSE through Redis, and ${NO_SSE}. Once no client needs it, set \`disableSse: true\` and run \`mcp-migrate\` again.`,
  options: (of: keyof typeof UNSUPPORTED_OPTIONS) => UNSUPPORTED_OPTIONS[of],
  'allowed-origins': `With \`allowedOrigins\`, \`${HONO_MCP}\` refuses a request that has no \`Origin\`, but the SDK's transport would let it in. Check \`Origin\` in middleware, and remove the option. If such requests do no harm, ${SUPPRESS}.`,
  'lenient-accept': `This transport serves clients that accept only JSON or only event streams, and the SDK's transport would refuse them. Once no client relies on that, set \`${STRICT_ACCEPT}: true\` and run \`mcp-migrate\` again.`,
  'hono-context': (node: ts.Node, use: ContextUse) =>
    `${excerpt(node)} ${CONTEXT_USES[use]}, and the SDK's transport does not see Hono's context. ${BY_HAND}, and pass it \`parsedBody\` and \`authInfo\`. If this does not affect the MCP route, ${SUPPRESS}.`,
  'lost-events': (read: ts.Node) =>
    `\`onEvent\` uses ${excerpt(read)}, but \`mcp-handler\` 2 reports no sessions, ids or results. Remove that code. If it does no harm, ${SUPPRESS}.`,
  'other-use': (node: ts.Node, module: string) =>
    module === HONO_MCP
      ? `\`mcp-migrate\` can replace the transport of \`${HONO_MCP}\` only where the code constructs it directly and calls \`handleRequest(c)\`. ${BY_HAND}.`
      : `\`mcp-migrate\` cannot move this use of ${excerpt(node)} to SDK v2. From \`${AGENTS_MCP}\` it can move a subclass of \`McpAgent\`, \`createMcpHandler\` and \`getMcpAuthContext\`, if they are imported by name. Use one of those, or the SDK's \`${WEB_TRANSPORT}\`.`,
  'pinned-sdk': (file: string) =>
    `${file} also needs \`agents\`, and your version of it pins an older \`${SERVER}\` than the migrated code needs. Move that code to a separate package, or port this server to \`agents/mcp/server\` by hand.`,
  'old-protocol': (name: string) =>
    `\`${name}\` works only on the old protocol, but on SDK v2 the framework would accept new clients too. Remove it, or serve the server with the SDK's own transport, then run \`mcp-migrate\` again.`,
  'shared-release': (file: string | undefined) =>
    file
      ? `${file} uses the same \`${MCP_HANDLER}\` dependency, but is not part of this run. Run \`mcp-migrate\` on both together.`
      : `This run has no package.json in which to upgrade \`${MCP_HANDLER}\`. Run \`mcp-migrate\` on the whole package.`,
  altered: (file: string, name: string) =>
    `${file} patches \`${name}\` or overrides its version, so the migration cannot upgrade or replace it. Remove the patch or the override, then run \`mcp-migrate\` again.`,
  ignored: (module: string) =>
    `This run ignores code that has to change for \`${module}\` to move to SDK v2. Remove the ignore comment or the \`--ignore\` pattern, then run \`mcp-migrate\` again.`,
});
