import { randomUUID } from 'node:crypto';
import {
  InMemoryServerEventBus,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  createMcpHandler,
  isJSONRPCRequest,
  readRequestBody,
  type CreateMcpHandlerOptions,
  type InitializeResult,
  type JSONRPCMessage,
  type McpHttpHandler,
  type McpServer,
  type McpServerFactory,
  type MessageExtraInfo,
  type Notification,
  type ServerContext,
  type ServerEvent,
  type SubscriptionFilter,
  type Transport,
} from '@modelcontextprotocol/server';
import { callerOf } from './caller.js';
import { hooksOf } from './hooks.js';
import { initializeRequestFor } from './initialize.js';

/** An open `subscriptions/listen`. */
export interface Listener {
  audience: string;
  uris: string[];
  hear: (notification: Notification) => void;
}

export const LISTENERS = new Set<Listener>();

export const MAX_LISTENERS = 1024;

/** With no session, a request's changes are told to whoever listens at its endpoint as the same caller. */
export const audienceOf = (ctx: ServerContext): string =>
  `${new URL(ctx.http?.req?.url ?? 'http://host').pathname} ${callerOf(ctx.http)}`;

export function eventOf({ method, params }: Notification): ServerEvent | undefined {
  if (method === 'notifications/resources/updated') return { kind: 'resource_updated', uri: String(params?.['uri']) };
  const list = /^notifications\/(tools|prompts|resources)\/list_changed$/.exec(method)?.[1];
  return list ? ({ kind: `${list}_list_changed` } as ServerEvent) : undefined;
}

export const jsonOf = (request: Request, maxBytes: number | undefined): Promise<unknown> =>
  readRequestBody(request, maxBytes)
    .then((body): unknown => 'text' in body && JSON.parse(body.text))
    .catch(() => undefined);

/** Connects to a server within the process, as an older client with a session would. */
export async function openSession(
  server: McpServer | Server,
  extra: MessageExtraInfo,
  hear: Listener['hear'],
): Promise<{ tell: (message: object) => void; request: (method: string, params: object) => Promise<unknown> }> {
  const replies = new Map<unknown, (reply: JSONRPCMessage) => void>();
  const tell = (message: object): void => line.onmessage?.({ jsonrpc: '2.0', ...message } as JSONRPCMessage, extra);
  const line: Transport = {
    sessionId: randomUUID(),
    start: async () => {},
    close: async () => line.onclose?.(),
    send: async (message) => {
      if (!('method' in message)) return replies.get(message.id)?.(message);
      if (!('id' in message)) return hear(message);
      tell({ id: message.id, error: { code: ProtocolErrorCode.MethodNotFound, message: 'Method not found' } });
    },
  };
  await server.connect(line);
  const request = (method: string, params: object): Promise<unknown> =>
    new Promise((resolve, reject) => {
      const id = replies.size;
      replies.set(id, (reply) =>
        'error' in reply
          ? reject(new ProtocolError(reply.error.code, reply.error.message))
          : resolve('result' in reply && reply.result),
      );
      tell({ id, method, params });
    });
  return { tell, request };
}

/**
 * Gives `subscriptions/listen` a server that lives as long as the stream, as a session's did. Its own handlers take the
 * subscriptions, and what they refuse is not sent.
 */
export async function serveListen(
  factory: McpServerFactory,
  request: Request,
  extra: NonNullable<Parameters<McpHttpHandler['fetch']>[1]>,
  options: CreateMcpHandlerOptions,
): Promise<Response> {
  const body = extra.parsedBody ?? (await jsonOf(request.clone(), options.maxRequestBodySize));
  if (!isJSONRPCRequest(body) || body.method !== 'subscriptions/listen')
    return createMcpHandler(factory, { ...options, legacy: 'reject' }).fetch(request, extra);
  const server = await factory({ era: 'modern', requestInfo: request });
  const filter = body.params?.['notifications'] as SubscriptionFilter | undefined;
  const http = { req: request, ...(extra.authInfo && { authInfo: extra.authInfo }) };
  const events = new InMemoryServerEventBus();
  const listener: Listener = {
    audience: audienceOf({ http } as ServerContext),
    uris: [],
    hear(notification) {
      const event = eventOf(notification);
      if (event) events.publish(event);
    },
  };
  const session = await openSession(server, { ...http, request }, listener.hear);
  const leave = async (): Promise<void> => {
    LISTENERS.delete(listener);
    const others = hooksOf(server).sharesSubscriptions ? [...LISTENERS].flatMap(({ uris }) => uris) : [];
    const unheard = listener.uris.filter((uri) => !others.includes(uri));
    await Promise.allSettled(unheard.map((uri) => session.request('resources/unsubscribe', { uri })));
    await server.close();
  };
  const bus: McpHttpHandler['bus'] = {
    publish: (event) => events.publish(event),
    subscribe(hear) {
      LISTENERS.add(listener);
      const stop = events.subscribe(hear);
      return () => {
        stop();
        leave().catch((error: Error) => options.onerror?.(error));
      };
    },
  };

  try {
    const greeted = await session.request('initialize', {
      ...initializeRequestFor(body.params?._meta).params,
      capabilities: {},
    });
    const { serverInfo, capabilities } = greeted as InitializeResult;
    session.tell({ method: 'notifications/initialized' });
    const wanted = Array.isArray(filter?.resourceSubscriptions) ? filter.resourceSubscriptions : [];
    // A server with no handler for subscriptions refuses none.
    const isRefusal = ({ code }: ProtocolError): boolean => code !== ProtocolErrorCode.MethodNotFound;
    for (const uri of new Set(wanted))
      if (!(await session.request('resources/subscribe', { uri }).then(() => false, isRefusal)))
        listener.uris.push(uri);

    const notifications = wanted.length > 0 ? { ...filter, resourceSubscriptions: listener.uris } : filter;
    const maxSubscriptions = Math.max((options.maxSubscriptions ?? MAX_LISTENERS) - LISTENERS.size, 0);
    const settings = { ...options, bus, maxSubscriptions };
    const handler = createMcpHandler(() => new Server(serverInfo, { capabilities }), settings);
    return await handler.fetch(request, {
      ...extra,
      parsedBody: { ...body, params: { ...body.params, notifications } },
    });
  } catch (error) {
    const { code = ProtocolErrorCode.InternalError, message } = error as ProtocolError;
    const refusal = JSON.stringify({ jsonrpc: '2.0', id: body.id, error: { code, message } });
    return new Response(refusal, { headers: { 'content-type': 'application/json' } });
  } finally {
    if (!LISTENERS.has(listener)) await leave();
  }
}

/** `createMcpHandler`, for a server whose own handlers take subscriptions, and that announces its changes itself. */
export function createListeningHandler(
  factory: McpServerFactory,
  options: CreateMcpHandlerOptions = {},
  create: (...given: Parameters<typeof createMcpHandler>) => Pick<McpHttpHandler, 'fetch'> = createMcpHandler,
): Pick<McpHttpHandler, 'fetch'> {
  const handler = create(factory, options);
  return {
    fetch: (request, extra) =>
      request.headers.get('mcp-method') === 'subscriptions/listen'
        ? serveListen(factory, request, extra ?? {}, options)
        : handler.fetch(request, extra),
  };
}
