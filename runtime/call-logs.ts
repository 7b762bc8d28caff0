import { AsyncLocalStorage } from 'node:async_hooks';
import type { McpServer } from '@modelcontextprotocol/server';
import { notifyAtLevel } from './logs.js';
import { lowLevel } from './low-level.js';
import { unlessModern } from './send-guards.js';

export interface CallLogs {
  notification: McpServer['server']['notification'];
  sendLoggingMessage: McpServer['server']['sendLoggingMessage'];
}

/** For each name of the server, the logs of the call that is under way. It is emptied when the call ends. */
export const CALL_LOGS: AsyncLocalStorage<Map<unknown, CallLogs>> = new AsyncLocalStorage<Map<unknown, CallLogs>>();

/** Lets `logsOf` find the call of a 2026-07-28 client. It can go when the code that logs is given the handler's `ctx`. */
export function withCallLogs<T extends McpServer | McpServer['server']>(server: T): T {
  for (const method of ['tools/call', 'prompts/get', 'resources/read'])
    lowLevel(server).use(method, async (request, context, next) => {
      if (!context.mcpReq.envelope) return next(request, context);
      const notification: CallLogs['notification'] = (given) =>
        notifyAtLevel(context, given).catch(() => {
          // The request may be over, as when its client has gone.
        });
      const own: CallLogs = {
        notification,
        sendLoggingMessage: (log) => notification({ method: 'notifications/message', params: log }),
      };
      const logs = new Map([server, lowLevel(server)].map((name) => [name, own]));
      try {
        return await CALL_LOGS.run(logs, () => next(request, context));
      } finally {
        logs.clear();
      }
    });
  return server;
}

/** What takes a server's logs: itself for an older client, and for one of 2026-07-28 the call that is under way, if any. */
export function logsOf<T>(server: T): T | CallLogs | undefined {
  return CALL_LOGS.getStore()?.get(server) ?? unlessModern(server);
}
