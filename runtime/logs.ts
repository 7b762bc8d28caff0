import type {
  JSONRPCMessage,
  LoggingMessageNotification,
  McpServer,
  Notification,
  Server,
  ServerContext,
  Transport,
} from '@modelcontextprotocol/server';

// @short
/** Logs within the request of a 2026-07-28 client, and as before to an older one. `ctx.mcpReq.log` does once those are gone. */
export function sendLog(
  server: Pick<Server, 'sendLoggingMessage'> | undefined,
  ctx: Partial<ServerContext> | undefined,
  ...given: Parameters<Server['sendLoggingMessage']>
): Promise<void> {
  const [{ level, data, logger }] = given;
  if (!server) return Promise.resolve();
  if (!ctx?.mcpReq?.envelope) return server.sendLoggingMessage(...given);
  // The request may be over, as when its client has gone.
  return ctx.mcpReq.log(level, data, logger).catch(() => undefined);
}

// @short
/** `ctx.mcpReq.notify`, which would send a 2026-07-28 client logs that it did not ask for. Older clients get them all, as before. */
export function notifyAtLevel({ mcpReq }: Pick<ServerContext, 'mcpReq'>, notification: Notification): Promise<void> {
  if (!mcpReq.envelope || notification.method !== 'notifications/message') return mcpReq.notify(notification);
  const { level, data, logger } = (notification as LoggingMessageNotification).params;
  return mcpReq.log(level, data, logger);
}

// @short
/** Notifies a 2026-07-28 client within its request, and an older one as before. `ctx.mcpReq.notify` does once those are gone. */
export function notifyClient(
  server: Pick<Server, 'notification'> | undefined,
  ctx: Partial<ServerContext> | undefined,
  ...given: Parameters<Server['notification']>
): Promise<void> {
  if (!server) return Promise.resolve();
  if (!ctx?.mcpReq?.envelope) return server.notification(...given);
  // The request may be over, as when its client has gone.
  return notifyAtLevel({ mcpReq: ctx.mcpReq }, given[0]).catch(() => undefined);
}

// @short
/** Keeps a handler's `notify` from sending a 2026-07-28 client logs that it did not ask for. It can go when they use `log`. */
export function withLogLevels<T extends McpServer | Server>(server: T): T {
  const given: McpServer | Server = server;
  for (const method of ['tools/call', 'prompts/get', 'resources/read'])
    ('setRequestHandler' in given ? given : given.server).use(method, (request, ctx, next) =>
      next(request, { ...ctx, mcpReq: { ...ctx.mcpReq, notify: (notification) => notifyAtLevel(ctx, notification) } }),
    );
  return server;
}

/** Keeps the logs of the start-up until a client has shown its protocol, as only an older one takes them. It can go with those logs. */
export function holdEarlyLogs<T extends Transport>(wire: T): T {
  const [send, { onmessage }] = [wire.send.bind(wire), wire];
  let held: JSONRPCMessage[] | undefined = [];
  wire.send = async (message, options) => {
    if (held && 'method' in message && message.method === 'notifications/message') held.push(message);
    else await send(message, options);
  };
  wire.onmessage = (message, extra) => {
    onmessage?.(message, extra);
    if (!held || !('method' in message) || message.method === 'server/discover') return;
    if (message.method === 'initialize') void Promise.allSettled(held.map((log) => send(log)));
    held = undefined;
  };
  return wire;
}
