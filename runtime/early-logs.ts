import type { McpServer, SpecTypes } from '@modelcontextprotocol/server';
import { lowLevel } from './low-level.js';
import type { GuardedServer } from './send-guards.js';

export const EARLY_LOGS: SpecTypes['LoggingMessageNotification']['params'][] = [];

/** The server, or until a client has spoken a queue for its logs. It can go when the start-up logs to stderr. */
export function orEarlyLogs<T>(server: T): T | { sendLoggingMessage: McpServer['sendLoggingMessage'] } {
  const given = server as GuardedServer | undefined;
  const protocol = given?.server ?? given;
  // A test's fake has no protocol version.
  if (!protocol?.getNegotiatedProtocolVersion || protocol.transport) return server;
  return {
    sendLoggingMessage(log) {
      EARLY_LOGS.push(log);
      return Promise.resolve();
    },
  };
}

/** Sends the queued logs when an older client connects. A 2026-07-28 client takes logs only within a request. */
export function withEarlyLogs<T extends McpServer | McpServer['server']>(server: T): T {
  const protocol = lowLevel(server);
  protocol.use('initialize', async (request, context, next) => {
    for (const log of EARLY_LOGS.splice(0))
      await protocol.notification({ method: 'notifications/message', params: log });
    return next(request, context);
  });
  return server;
}
