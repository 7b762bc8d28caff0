import {
  SUBSCRIPTION_ID_META_KEY,
  type JSONRPCRequest,
  type McpServer,
  type McpServerFactory,
  type ServerContext,
  type SubscribeRequest,
  type SubscriptionFilter,
  type Transport,
  type UnsubscribeRequest,
} from '@modelcontextprotocol/server';
import {
  StdioServerTransport,
  type ServeStdioOptions,
  type StdioServerHandle,
} from '@modelcontextprotocol/server/stdio';
import { clientStateOf } from './client.js';
import { lowLevel } from './low-level.js';

export type ListenHooks<Asked> = WeakMap<McpServer['server'], (request: Asked, context: ServerContext) => unknown>;

export const ON_LISTEN: ListenHooks<SubscribeRequest> = new WeakMap();
export const AFTER_LISTEN: ListenHooks<UnsubscribeRequest> = new WeakMap();

/** Runs this handler too for each resource that a 2026-07-28 client names in `subscriptions/listen` on stdio. */
export function onListen<Reply>(
  handler: (request: SubscribeRequest, context: ServerContext) => Reply,
  server: McpServer['server'],
): typeof handler {
  ON_LISTEN.set(server, handler);
  return handler;
}

/** Runs this handler too when a 2026-07-28 client on stdio stops listening to a resource. */
export function afterListen<Reply>(
  handler: (request: UnsubscribeRequest, context: ServerContext) => Reply,
  server: McpServer['server'],
): typeof handler {
  AFTER_LISTEN.set(server, handler);
  return handler;
}

/** Tells a server's own handlers what a 2026-07-28 client listens to on stdio. What they refuse is not sent. */
export function reportListens(current: McpServer['server'] | (() => McpServer['server']), wire: Transport): void {
  const listens = new Map<unknown, string[]>();
  const subscribed = new Set<string>();
  let settled = Promise.resolve();
  let envelope = {};
  const settle = async (): Promise<void> => {
    const server = typeof current === 'function' ? current() : current;
    // The SDK answers a listen without the server, so no context comes with it.
    const notify: ServerContext['mcpReq']['notify'] = (notification) => server.notification(notification);
    const own: object = { envelope, signal: new AbortController().signal, notify, log: () => Promise.resolve() };
    const context = { mcpReq: own } as ServerContext;
    const wanted = [...listens.values()].flat();
    const state = clientStateOf(server);
    state.latest = context;
    await state.start?.(context).catch((error: unknown) => server.onerror?.(error as Error));
    for (const uri of new Set([...wanted, ...subscribed])) {
      try {
        if (!subscribed.has(uri)) {
          await ON_LISTEN.get(server)?.({ method: 'resources/subscribe', params: { uri } }, context);
          subscribed.add(uri);
        } else if (!wanted.includes(uri) && subscribed.delete(uri))
          await AFTER_LISTEN.get(server)?.({ method: 'resources/unsubscribe', params: { uri } }, context);
      } catch {
        // The handler refuses this resource.
      }
    }
  };

  const [send, { onmessage }] = [wire.send.bind(wire), wire];
  const hear: Transport['onmessage'] = (message, extra) => {
    onmessage?.(message, extra);
    const { id, method, params } = message as JSONRPCRequest;
    if (method === 'subscriptions/listen') {
      listens.set(id, []);
      envelope = { ...params?._meta };
    }
    const { requestId } = { ...params } as { requestId?: unknown };
    const cancelled = method === 'notifications/cancelled' && listens.get(requestId);
    if (cancelled && listens.delete(requestId) && cancelled.length > 0) settled = settled.then(settle);
  };
  Object.assign(wire, { onmessage: hear });
  wire.send = async (message, options) => {
    const { method, params } = message as JSONRPCRequest;
    const id = params?._meta?.[SUBSCRIPTION_ID_META_KEY];
    if (!listens.has(id)) return send(message, options);
    const { notifications: filter, uri: updated } = { ...params } as {
      notifications?: SubscriptionFilter;
      uri?: string;
    };
    const uris = filter?.resourceSubscriptions;
    if (filter) {
      listens.set(id, uris ?? []);
      settled = settled.then(settle);
    }
    // The acknowledgement waits here first, and so goes out first.
    await settled;
    if (method === 'notifications/resources/updated' && !subscribed.has(String(updated))) return;
    const notifications = { ...filter, resourceSubscriptions: uris?.filter((uri) => subscribed.has(uri)) };
    return send(uris ? { jsonrpc: '2.0', method, params: { ...params, notifications } } : message, options);
  };
}

/** `serveStdio` answers `subscriptions/listen` by itself. This can go when the server sends each change, subscribed to or not. */
export function serveStdioWithSubscriptions(
  factory: McpServerFactory,
  {
    serve,
    ...options
  }: ServeStdioOptions & { serve: (factory: McpServerFactory, options: ServeStdioOptions) => StdioServerHandle },
): StdioServerHandle {
  const transport = options.transport ?? new StdioServerTransport();
  let current: McpServer['server'];
  const build: McpServerFactory = async (context) => {
    const server = await factory(context);
    current = lowLevel(server);
    return server;
  };
  const handle = serve(build, { ...options, transport });
  reportListens(() => current, transport);
  return handle;
}
