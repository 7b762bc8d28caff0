import {
  SUBSCRIPTION_ID_META_KEY,
  type JSONRPCMessage,
  type JSONRPCRequest,
  type McpServerFactory,
  type Server,
  type ServerContext,
  type SubscriptionFilter,
  type Transport,
} from '@modelcontextprotocol/server';
import {
  StdioServerTransport,
  serveStdio,
  type ServeStdioOptions,
  type StdioServerHandle,
} from '@modelcontextprotocol/server/stdio';
import { lowLevel } from './low-level.js';
import { clientStateOf } from './client.js';
import { hooksOf } from './hooks.js';
import { subscribeTo } from './subscriptions.js';

/** The SDK answers `subscriptions/listen` without the server, so no handler's context comes with it. */
export function contextOfListen(server: Server, { id, method, params }: JSONRPCRequest): ServerContext {
  const mcpReq: Partial<ServerContext['mcpReq']> = {
    id,
    method,
    envelope: { ...params?._meta },
    signal: new AbortController().signal,
    notify: (notification) => server.notification(notification),
    log: async () => {},
  };
  return { mcpReq } as ServerContext;
}

/** Tells a server's own handlers what a 2026-07-28 client listens to on stdio. What they refuse is not sent. */
export function followListens(current: () => Server, wire: Transport): void {
  const listens = new Map<unknown, { request: JSONRPCRequest; uris: string[] }>();
  const subscribed = new Set<string>();
  let settled: Promise<unknown> = Promise.resolve();
  const settle = (request: JSONRPCRequest): Promise<unknown> =>
    (settled = settled
      .then(async () => {
        const server = current();
        const [hooks, ctx] = [hooksOf(server), contextOfListen(server, request)];
        await clientStateOf(server).start?.(ctx);
        const wanted = new Set([...listens.values()].flatMap(({ uris }) => uris));
        for (const uri of wanted)
          if (!subscribed.has(uri) && (await subscribeTo(server, uri, ctx))) subscribed.add(uri);
        for (const uri of [...subscribed].filter((held) => !wanted.has(held))) {
          subscribed.delete(uri);
          await hooks.unsubscribe?.({ method: 'resources/unsubscribe', params: { uri } }, ctx);
        }
      })
      .catch((error: Error) => current().onerror?.(error)));

  const [send, { onmessage }] = [wire.send.bind(wire), wire];
  wire.onmessage = (message, extra) => {
    onmessage?.(message, extra);
    const request = message as JSONRPCRequest;
    if (request.method === 'subscriptions/listen') listens.set(request.id, { request, uris: [] });
    const ended = request.method === 'notifications/cancelled' && listens.get(request.params?.['requestId']);
    if (ended && listens.delete(ended.request.id)) void settle(ended.request);
  };
  wire.send = async (message, options) => {
    const { id, method, params } = message as JSONRPCRequest;
    if (!method) listens.delete(id);
    const listen = listens.get(params?._meta?.[SUBSCRIPTION_ID_META_KEY]);
    if (!listen) return send(message, options);
    const filter = params?.['notifications'] as SubscriptionFilter | undefined;
    if (filter) listen.uris = filter.resourceSubscriptions ?? [];
    // The acknowledgement waits here first, and so goes out first.
    await (filter ? settle(listen.request) : settled);
    if (method === 'notifications/resources/updated' && !subscribed.has(String(params?.['uri']))) return;
    if (!filter?.resourceSubscriptions) return send(message, options);
    listen.uris = listen.uris.filter((uri) => subscribed.has(uri));
    const notifications = { ...filter, resourceSubscriptions: listen.uris };
    return send({ ...message, params: { ...params, notifications } } as JSONRPCMessage, options);
  };
}

/** The `listen` option of `serveInstance`. */
export function listenOnStdio(server: Server, wire: Transport): void {
  followListens(() => server, wire);
}

/** `serveStdio` answers `subscriptions/listen` by itself. This can go when the server sends each change, subscribed to or not. */
export function serveStdioWithListens(factory: McpServerFactory, options: ServeStdioOptions = {}): StdioServerHandle {
  const transport = options.transport ?? new StdioServerTransport();
  let current: Server;
  const build: McpServerFactory = async (context) => {
    const server = await factory(context);
    current = lowLevel(server);
    return server;
  };
  const handle = serveStdio(build, { ...options, transport });
  followListens(() => current, transport);
  return handle;
}
