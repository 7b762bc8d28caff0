import {
  CLIENT_CAPABILITIES_META_KEY,
  LATEST_PROTOCOL_VERSION,
  type InitializeRequest,
  type McpServer,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { clientInfoIn, clientStateOf, rememberClient } from './client.js';
import { OWN_REQUEST_ID } from './describe-server.js';
import { lowLevel } from './low-level.js';

/** What a 2026-07-28 request declares, in the form of `initialize`. */
export function initializeRequestFor(envelope: Record<string, unknown> = {}): InitializeRequest {
  return {
    method: 'initialize',
    params: {
      protocolVersion: LATEST_PROTOCOL_VERSION,
      capabilities: envelope[CLIENT_CAPABILITIES_META_KEY] ?? {},
      clientInfo: clientInfoIn(envelope),
    },
  };
}

/** Runs `hook` on an older client's `initialize`, and has `withInitialized` run it for a newer one. A throw refuses. */
export function onInitialize(
  server: McpServer['server'],
  hook: (request: InitializeRequest, context: ServerContext) => unknown,
): void {
  let accepted: Promise<unknown> | undefined;
  clientStateOf(server).onInitialize = async (context) => {
    const run = (): unknown => hook(initializeRequestFor(context.mcpReq.envelope), context);
    // A client that was refused may try again.
    accepted = accepted?.catch(run) ?? Promise.resolve(run());
    await accepted;
  };
  server.use('initialize', async (request, context, next) => {
    const result = await next(request, context);
    if (request.id !== OWN_REQUEST_ID) await hook(request as unknown as InitializeRequest, context);
    return result;
  });
}

/** Waits ten seconds at most, since no older client waited for a hook, and it may be written never to end. */
export async function waitForHook(hook: unknown): Promise<void> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  await Promise.race([
    hook,
    new Promise((resolve) => {
      timer = setTimeout(resolve, 10_000);
    }),
  ]);
  clearTimeout(timer);
}

/** As with any notification, a failure goes to `onerror`, and not to the client. */
export function runInitialized(server: McpServer['server']): Promise<unknown> {
  return Promise.resolve()
    .then(() => server.oninitialized?.())
    .catch((error: unknown) => server.onerror?.(error as Error));
}

/** A 2026-07-28 client makes no handshake, so this runs a synchronous `oninitialized` first. It can go with the hook. */
export function withInitializedSync<T extends McpServer | McpServer['server']>(server: T, ownMethods?: string[]): T {
  let started: Promise<unknown> | undefined;
  clientStateOf(lowLevel(server)).start = () => (started ??= runInitialized(lowLevel(server)));
  return rememberClient(server, ownMethods);
}

/** A 2026-07-28 client makes no handshake, so this runs `oninitialized` before its first request. It can go with the hook. */
export function withInitialized<T extends McpServer | McpServer['server']>(
  server: T,
  ownMethods: string[] = [],
  start: typeof runInitialized = runInitialized,
): T {
  const protocol = lowLevel(server);
  const state = clientStateOf(protocol);
  let started: Promise<void> | undefined;
  state.start = async (context) => {
    await state.onInitialize?.(context);
    started ??= waitForHook(start(protocol));
    await started;
  };
  return rememberClient(server, ownMethods);
}
