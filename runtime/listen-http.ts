import { randomUUID } from 'node:crypto';
import {
  InMemoryServerEventBus,
  McpServer,
  ProtocolErrorCode,
  isJSONRPCRequest,
  readRequestBody,
  type JSONRPCMessage,
  type McpHttpHandler,
  type McpServerFactory,
  type MessageExtraInfo,
  type ServerEvent,
  type ServerEventBus,
  type SubscriptionFilter,
  type Transport,
} from '@modelcontextprotocol/server';
import { callerOf } from './caller.js';
import { MAX_LISTENS, createCallerHandler, type CallerHandlerOptions } from './changes.js';
import { lowLevel } from './low-level.js';

export type ListenTimer = Parameters<typeof clearInterval>[0];

export const LISTEN_TIMERS: WeakMap<McpServer['server'], ListenTimer[]> = new WeakMap<
  McpServer['server'],
  ListenTimer[]
>();

/** Has `createListenHandler` stop a timer of the server's set-up, which each request would leave behind. */
export function whileListening<Timer extends ListenTimer>(
  timer: Timer,
  server: McpServer | McpServer['server'],
): Timer {
  LISTEN_TIMERS.set(lowLevel(server), [...(LISTEN_TIMERS.get(lowLevel(server)) ?? []), timer]);
  return timer;
}

export function stopTimers<T extends McpServer | McpServer['server']>(server: T): T {
  for (const timer of LISTEN_TIMERS.get(lowLevel(server)) ?? []) clearInterval(timer);
  return server;
}

/** Connects a server to a bus, which gets its changes. The result sends it a request about a URI, and tells whether it agreed. */
export async function connectToBus(
  server: McpServer['server'],
  bus: ServerEventBus,
  extra: MessageExtraInfo,
): Promise<(method: string, uri: string) => Promise<boolean>> {
  const replies: ((reply: JSONRPCMessage) => void)[] = [];
  const line: Transport = {
    sessionId: randomUUID(),
    start: () => Promise.resolve(),
    close: () => Promise.resolve(line.onclose?.()),
    send(message) {
      const { method = '', params, id } = message as { method?: string; params?: { uri?: string }; id?: number };
      const list = /^notifications\/(tools|prompts|resources)\/list_changed$/.exec(method)?.[1];
      if (!method) replies[Number(id)]?.(message);
      else if (list) bus.publish({ kind: `${list}_list_changed` } as ServerEvent);
      else if (method === 'notifications/resources/updated')
        bus.publish({ kind: 'resource_updated', uri: String(params?.uri) });
      return Promise.resolve();
    },
  };
  await server.connect(line);
  return async (method, uri) => {
    const reply = await new Promise<JSONRPCMessage>((resolve) => {
      line.onmessage?.({ jsonrpc: '2.0', id: replies.push(resolve) - 1, method, params: { uri } }, extra);
    });
    // A server with no handler for subscriptions refuses none.
    return !('error' in reply) || reply.error.code === (ProtocolErrorCode.MethodNotFound as number);
  };
}

/** The URIs of each open listen, and its caller. */
export const OPEN_LISTENS: Map<string[], string> = new Map<string[], string>();

/** The same, with those that are still being opened. `maxSubscriptions` counts these. */
export const LISTENS_WITH_SERVERS: Set<string[]> = new Set<string[]>();

export interface ListenHandlerOptions extends CallerHandlerOptions {
  /**
   * `shared`: the process has one list of them, so a URI stays on it while anyone listens.
   * `copied`: calls go by their server's own list, so it is filled with what the caller listens to.
   */
  subscriptions?: 'shared' | 'copied';
}

/**
 * Gives each `subscriptions/listen` a server for as long as its stream lasts, whose handlers take or refuse the
 * subscriptions and whose timers and listeners reach it. It can go when all changes are published on the bus.
 */
export function createListenHandler(
  factory: McpServerFactory,
  { subscriptions, ...options }: ListenHandlerOptions,
): Pick<McpHttpHandler, 'fetch'> {
  const build: McpServerFactory = async (context) => {
    const [server, { requestInfo: request, ...extra }] = [stopTimers(await factory(context)), context];
    if (subscriptions !== 'copied' || !request) return server;
    const [protocol, caller] = [lowLevel(server), callerOf({ req: request, ...extra }, options.callerHeaders)];
    const ask = await connectToBus(protocol, new InMemoryServerEventBus(), { request: request, ...extra });
    for (const [uris, listener] of OPEN_LISTENS)
      for (const uri of listener === caller ? uris : []) await ask('resources/subscribe', uri);
    // The server's own hook is for the end of the request.
    const { onclose } = protocol;
    await Object.assign(protocol, { onclose: undefined }).close();
    Object.assign(protocol, { onclose });
    return server;
  };
  const handler = createCallerHandler(build, options);
  return {
    async fetch(request, extra = {}) {
      if (request.headers.get('mcp-method') !== 'subscriptions/listen' || options.maxSubscriptions === 0)
        return handler.fetch(request, extra);
      const body =
        extra.parsedBody ??
        (await readRequestBody(request.clone(), options.maxRequestBodySize)
          .then((read): unknown => 'text' in read && JSON.parse(read.text))
          .catch(() => false));
      if (!isJSONRPCRequest(body) || body.method !== 'subscriptions/listen') return handler.fetch(request, extra);

      const server = lowLevel(await factory({ era: 'modern', requestInfo: request, ...extra }));
      const own = new InMemoryServerEventBus();
      const ask = await connectToBus(server, own, { request, ...extra });
      const { notifications: filter } = { ...body.params } as { notifications?: SubscriptionFilter };
      const uris: string[] = [];
      const hasRoom = LISTENS_WITH_SERVERS.add(uris).size <= (options.maxSubscriptions ?? MAX_LISTENS);
      for (const uri of new Set(Array.isArray(filter?.resourceSubscriptions) ? filter.resourceSubscriptions : []))
        if (hasRoom && (await ask('resources/subscribe', uri))) uris.push(uri);
      const leave = async (): Promise<void> => {
        LISTENS_WITH_SERVERS.delete(uris);
        OPEN_LISTENS.delete(uris);
        const kept = subscriptions === 'shared' ? [...OPEN_LISTENS.keys()].flat() : [];
        for (const uri of uris) if (!kept.includes(uri)) await ask('resources/unsubscribe', uri);
        await stopTimers(server).close();
      };
      const bus: ServerEventBus = {
        publish: () => {
          // A listen only hears.
        },
        subscribe(listener) {
          OPEN_LISTENS.set(uris, callerOf({ req: request, ...extra }, options.callerHeaders));
          const stops = [own.subscribe(listener), options.bus.subscribe(listener)];
          return () => {
            for (const stop of stops) stop();
            leave().catch((error: unknown) => options.onerror?.(error as Error));
          };
        },
      };
      // The SDK reads the capabilities of the server that it is given, and closes that.
      const describe = (): McpServer['server'] => {
        const described = new McpServer({ name: 'listen', version: '0' }).server;
        described.registerCapabilities(server.getCapabilities());
        return described;
      };
      const notifications = filter?.resourceSubscriptions ? { ...filter, resourceSubscriptions: uris } : filter;
      const parsedBody = { ...body, params: { ...body.params, notifications } };
      return createCallerHandler(describe, { ...options, bus, maxSubscriptions: hasRoom ? 1 : 0 })
        .fetch(request, { ...extra, parsedBody })
        .finally(() => (OPEN_LISTENS.has(uris) ? undefined : leave()));
    },
  };
}
