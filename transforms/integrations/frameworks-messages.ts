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

const WAIVER = 'put `// mcp-migrate-ignore frameworks` on it';
const BY_HAND = `Change to the SDK's \`${WEB_TRANSPORT}\` by hand`;
const UNCHANGED = 'The class and its bindings stay as they are.';
const NO_SSE = '`mcp-handler` 2 has no HTTP+SSE';

const nameOfState = (node: ts.Node): string => (keyOf(node) ? `\`${keyOf(node)}\`` : excerpt(node));

const nameOfClass = (node: ts.Node): string => (keyOf(node) ? `\`${keyOf(node)}\`` : 'this class');

const SESSION_FEATURES = {
  questions: 'can ask an old client',
  notifications: 'reaches an old client',
  'list-changes': 'changes a list, which an old client hears of',
  handshake: 'knows what an old client said earlier',
  cancellation: "hears of an old client's cancellation",
};

export type SessionFeature = keyof typeof SESSION_FEATURES;

const RECORDED = {
  read: 'A new client says who it is in each request. An old one says so only in its handshake, so its later requests are recorded without that.',
  hook: 'It runs only for old clients, on a server that does not know who they are. To count clients of both eras, record them in a handler.',
  id: 'No client gets a session now, so it is recorded as empty.',
};

const CONTEXT_USES = {
  body: 'reads the body, which only Hono can read again',
  header: 'sets a header that only a response of Hono gets',
  auth: 'tells the transport who calls',
  unknown: 'may read the body, set a header or name the caller',
};

export type ContextUse = keyof typeof CONTEXT_USES;

const UNSUPPORTED_OPTIONS = {
  serve:
    'Could not read the options of this route, or they need a Durable Object, as `jurisdiction` does. Write them out, with no more than `binding` and `corsOptions`.',
  createMcpHandler:
    'Could not read these options, or they set up sessions or a transport, which live in a Durable Object and which new clients do not have. Write them out, with no more than `route`, `corsOptions`, `authContext` and `enableJsonResponse`.',
  'mcp-handler':
    'Could not read these options of `mcp-handler`, or they ask for sessions. Write them out as one object, with no spread and no `sessionIdGenerator`.',
  StreamableHTTPTransport: 'Could not read the options of this transport. Write them out.',
};

export const MESSAGES = defineMessages({
  stateless:
    "The SDK's `createMcpHandler` builds a server for each request, at the same path and behind the same guards.",
  upgraded: (range: string) =>
    `\`${MCP_HANDLER}\` is now at ${range}, which serves both eras, and answers at the same path.`,
  transport: `The SDK's \`${WEB_TRANSPORT}\` takes the place of the transport of \`${HONO_MCP}\`, which is on SDK v1.`,

  // What to know or to do once the server has moved.
  'error-handler': `The SDK's transport answers a malformed request itself, with its own status. \`${HONO_MCP}\` threw, so this handler no longer sees those.`,
  binding: ({ name, className }: DurableBinding, servesSse: boolean) => {
    const fate = servesSse
      ? 'now only holds the streams of HTTP+SSE clients. An open stream keeps its object awake, which is billed.'
      : 'no longer needs a Durable Object. The binding, the migrations and the stored data are kept, and the class stays exported. Remove them when you choose: a `deleted_classes` migration erases the data.';
    return `\`${name}\` binds \`${className}\`, which ${fate}`;
  },
  'per-request': repeatedPerRequest,
  recorded: (node: ts.Node, kind: keyof typeof RECORDED) =>
    `${excerpt(node)} feeds only logs or telemetry. ${RECORDED[kind]}`,
  events:
    'The route has moved, and `onEvent` now also gets `REQUEST_RECEIVED`, with the body of the request, and gets `REQUEST_COMPLETED` when the answer starts. If it counts or passes on events, have it test `event.type`.',
  'sse-dropped': `${NO_SSE}. This route served it wherever REDIS_URL or KV_URL is set. If one is, move those clients to \`/mcp\` before you deploy.`,
  'sse-left': 'Old clients can still connect over HTTP+SSE. Remove this route.',
  test: ({ module, kind }: Load) =>
    kind === 'mock' && module === MCP_HANDLER
      ? `This test mocks \`${module}\`. Its \`createMcpHandler\` now gets two arguments, and only requests for the route's own path. Bring the test up to date if it relies on more.`
      : `This test loads or mocks \`${module}\`, whose use has changed. Bring it up to date.`,
  'session-test':
    'This test uses a session or its Durable Object, and the server has neither now. Bring it up to date.',

  // What keeps the server on SDK v1.
  'durable-state': (key: string) =>
    `\`${key}\` is the state of a session's Durable Object, and new clients have no session. ${UNCHANGED} Move the state to storage that is keyed by the user, such as a Durable Object of its own.`,
  'durable-context': (use: ts.Node) =>
    `\`ctx\` reaches ${excerpt(use)} in ${basename(fileOf(use))}, and would have only \`waitUntil\` left of its Durable Object. If that is enough there, ${WAIVER}.`,
  'durable-object': (key: string) =>
    `\`${key}\` works only in the Durable Object of an \`McpAgent\`, which stays on SDK v1. ${UNCHANGED} Move that work to a class of its own.`,
  'used-as-agent': (node: ts.Node, agent: ts.Node) =>
    `${excerpt(node)} may need \`${keyOf(agent) ?? 'this class'}\` to be an \`McpAgent\`, which stays on SDK v1. If it does not, ${WAIVER}.`,
  'other-class': ({ name, className, isRemote }: DurableBinding) =>
    `This route serves \`${className}\`${isRemote ? ' of another Worker' : ''}, which \`${name}\` binds. Call \`serve\` on the class that is to answer, with its own binding.`,
  'not-served': (agent: ts.Node) =>
    `Nothing here calls \`serve\` on ${nameOfClass(agent)}, so other code may reach it as a Durable Object. Migrate it together with the code that serves it.`,
  state: (node: ts.Node) =>
    `${nameOfState(node)} lasts from one request to the next, and a server that is built for each request would lose it. Move it to storage that is keyed by the user. If it is only a cache, ${WAIVER}.`,
  'module-state': (node: ts.Node) =>
    `${nameOfState(node)} is kept in a module. A session stayed in one isolate, and its requests may now reach different ones. Move it to storage. If it is only a cache, ${WAIVER}.`,
  session: (node: ts.Node, feature: SessionFeature) =>
    `${excerpt(node)} ${SESSION_FEATURES[feature]} only within a session, and a server that is built for each request has none. Do without it, or ${WAIVER}.`,
  'session-id': (read: ts.Node) =>
    `${excerpt(read)} would be empty, as no client would get a session. Do without it, or ${WAIVER}.`,
  'repeated-set-up': (node: ts.Node) =>
    `${excerpt(node)} ran once when the server was set up, and would now run for each request. Move it into the handlers that need it. If it may be repeated, ${WAIVER}.`,
  'shared-server': (node: ts.Node) =>
    ts.isClassLike(node)
      ? `Could not confirm that ${nameOfClass(node)} builds a server of its own, which each request needs. Construct the server in the class.`
      : `Could not confirm that each request builds ${excerpt(node)} anew, which SDK v2 needs. Build it in a function, and call that here. If each request does, ${WAIVER}.`,
  'shared-transport': "The SDK's transport serves one request if it has no sessions. Make it in the route.",
  'sse-only': (agent: ts.Node) =>
    `${keyOf(agent) ? nameOfClass(agent) : 'This class'} serves only HTTP+SSE, which new clients do not speak. Add a route for \`serve('/mcp')\` behind the same guards, and run again.`,
  sse: `${NO_SSE}, which this route serves through Redis. Once no client needs it, set \`disableSse: true\` and run again.`,
  options: (of: keyof typeof UNSUPPORTED_OPTIONS) => UNSUPPORTED_OPTIONS[of],
  'allowed-origins': `With \`allowedOrigins\`, \`${HONO_MCP}\` refuses a request that has no \`Origin\`, and the SDK's transport lets it in. Check that in middleware, or ${WAIVER}.`,
  'lenient-accept': `The SDK's transport refuses a client that does not accept both JSON and event streams, and this one serves it. Once no client relies on that, set \`${STRICT_ACCEPT}: true\`.`,
  'hono-context': (node: ts.Node, use: ContextUse) =>
    `${excerpt(node)} ${CONTEXT_USES[use]}, and the SDK's transport does not take Hono's context. ${BY_HAND}. If this does not bear on it, ${WAIVER}.`,
  'lost-events': (read: ts.Node) =>
    `\`mcp-handler\` 2 does not tell \`onEvent\` of ${excerpt(read)}: it has no sessions, no ids and no results. Do without it, or ${WAIVER}.`,
  'other-use': (node: ts.Node, module: string) =>
    module === HONO_MCP
      ? `\`mcp-migrate\` replaces the transport of \`${HONO_MCP}\` only where the code constructs it directly and calls \`handleRequest(c)\`. ${BY_HAND}.`
      : `${excerpt(node)} has no counterpart here on SDK v2. Of \`${AGENTS_MCP}\`, import by name only \`McpAgent\` to extend, \`createMcpHandler\` and \`getMcpAuthContext\`.`,
  'pinned-sdk': (file: string) =>
    `${file} needs \`agents\` too, and this release of it pins an older \`${SERVER}\` than the migration needs. Move that code to a package of its own, or move this server to \`agents/mcp/server\` by hand.`,
  'old-protocol': (name: string) =>
    `\`${name}\` works only on the old protocol, and on SDK v2 this server would take new clients too. Remove it, or move the server onto the SDK itself, then run \`mcp-migrate\` again.`,
  'shared-release': (file: string | undefined) =>
    file
      ? `${file} has the same \`${MCP_HANDLER}\`, and is not part of this run. Migrate the two together.`
      : `There is no package.json in which to upgrade \`${MCP_HANDLER}\`. Run this in the whole package.`,
  altered: (file: string, name: string) =>
    `${file} patches \`${name}\` or overrides its version, and that does not carry over. Take it out first.`,
  ignored: (module: string) =>
    `This run ignores code that has to change for \`${module}\` to move, and SDK v1 and v2 do not mix. Stop ignoring it.`,
});
