import {
  CLIENT_CAPABILITIES_META_KEY,
  LATEST_PROTOCOL_VERSION,
  type InitializeRequest,
  type McpServer,
  type Server,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { beforeRequests, clientInfoIn, clientStateOf } from './client.js';
import { OWN_REQUEST_ID } from './describe-server.js';
import { lowLevel } from './low-level.js';

/** What a 2026-07-28 request declares, in the form of `initialize`. */
export function initializeRequestFor(envelope: Record<string, unknown> = {}): InitializeRequest {
  const [capabilities, clientInfo] = [envelope[CLIENT_CAPABILITIES_META_KEY] ?? {}, clientInfoIn(envelope)];
  return { method: 'initialize', params: { protocolVersion: LATEST_PROTOCOL_VERSION, capabilities, clientInfo } };
}

/** Runs `hook` on an older client's `initialize`, and has `withInitialized` run it for a newer one. A throw refuses. */
export function onInitialize(server: Server, hook: (request: InitializeRequest, ctx: ServerContext) => unknown): void {
  clientStateOf(server).onInitialize = (ctx) => hook(initializeRequestFor(ctx.mcpReq.envelope), ctx);
  server.use('initialize', async (request, ctx, next) => {
    const result = await next(request, ctx);
    if (request.id !== OWN_REQUEST_ID) await hook(request as unknown as InitializeRequest, ctx);
    return result;
  });
}

/** Waits ten seconds at most, since no older client waited for a hook, and it may be written never to end. */
export async function waitForHook(hook: unknown): Promise<void> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  await Promise.race([hook, new Promise((resolve) => (timer = setTimeout(resolve, 10_000)))]);
  clearTimeout(timer);
}

/** As with any notification, a failure goes to `onerror`, and not to the client. */
export function runInitialized(server: Server): Promise<unknown> {
  return Promise.resolve()
    .then(() => server.oninitialized?.())
    .catch((error: unknown) => server.onerror?.(error as Error));
}

/** A 2026-07-28 client makes no handshake, so this runs `oninitialized` before its first request. It can go with the hook. */
export function withInitialized<T extends McpServer | Server>(
  server: T,
  ownMethods: string[] = [],
  start: (protocol: Server) => unknown = runInitialized,
): T {
  const protocol = lowLevel(server);
  let started: Promise<void> | undefined;
  const initialize = async (ctx: ServerContext): Promise<void> => {
    await clientStateOf(protocol).onInitialize?.(ctx);
    await waitForHook(start(protocol));
  };
  // A client that was refused may try again.
  beforeRequests(protocol, ownMethods, (ctx) => (started = started?.catch(() => initialize(ctx)) ?? initialize(ctx)));
  return server;
}
