import type {
  JSONRPCMessage,
  McpServer,
  Notification,
  ServerContext,
  SpecTypes,
  Transport,
} from '@modelcontextprotocol/server';

// @short
/** Logs within the request of a 2026-07-28 client, and as before to an older one. `ctx.mcpReq.log` does once those are gone. */
export function sendLog(
  server: { sendLoggingMessage(...log: typeof given): Promise<void> } | undefined,
  context: Partial<ServerContext> | undefined,
  ...given: Parameters<McpServer['server']['sendLoggingMessage']>
): Promise<void> {
  const [{ level, data, logger }] = given;
  if (!server) return Promise.resolve();
  if (!context?.mcpReq?.envelope) return server.sendLoggingMessage(...given);
  // Deprecated with the protocol's logging, and still the way to send a log.
  return Reflect.get(context.mcpReq, 'log')(level, data, logger).catch(() => {
    // The request may be over, as when its client has gone.
  });
}

// @short
/** `ctx.mcpReq.notify`, which would send a 2026-07-28 client logs that it did not ask for. Older clients get them all, as before. */
export function notifyAtLevel({ mcpReq }: Pick<ServerContext, 'mcpReq'>, notification: Notification): Promise<void> {
  if (!mcpReq.envelope || notification.method !== 'notifications/message') return mcpReq.notify(notification);
  const { level, data, logger } = (notification as SpecTypes['LoggingMessageNotification']).params;
  // Deprecated with the protocol's logging, and still the way to send a log.
  return Reflect.get(mcpReq, 'log')(level, data, logger);
}

// @short
/** Notifies a 2026-07-28 client within its request, and an older one as before. `ctx.mcpReq.notify` does once those are gone. */
export function notifyClient(
  server: Pick<McpServer['server'], 'notification'> | undefined,
  context: Partial<ServerContext> | undefined,
  ...given: Parameters<McpServer['server']['notification']>
): Promise<void> {
  if (!server) return Promise.resolve();
  if (!context?.mcpReq?.envelope) return server.notification(...given);
  return notifyAtLevel({ mcpReq: context.mcpReq }, given[0]).catch(() => {
    // The request may be over, as when its client has gone.
  });
}

// @short
/** Keeps a handler's `notify` from sending a 2026-07-28 client logs that it did not ask for. It can go when they use `log`. */
export function withLogLevels<T extends McpServer | McpServer['server']>(server: T): T {
  const given: McpServer | McpServer['server'] = server;
  const protocol = 'setRequestHandler' in given ? given : given.server;
  for (const method of ['tools/call', 'prompts/get', 'resources/read'])
    protocol.use(method, (request, context, next) =>
      next(request, {
        ...context,
        mcpReq: { ...context.mcpReq, notify: (notification) => notifyAtLevel(context, notification) },
      }),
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
  const hear: Transport['onmessage'] = (message, extra) => {
    onmessage?.(message, extra);
    if (!held || !('method' in message) || message.method === 'server/discover') return;
    if (message.method === 'initialize') void Promise.allSettled(held.map((log) => send(log)));
    held = undefined;
  };
  return Object.assign(wire, { onmessage: hear });
}
