import type { McpServer } from '@modelcontextprotocol/server';
import { callerOf } from './caller.js';
import { SUSPENDED_CALLS, suspendCalls, type AskingMethods } from './question-suspension.js';

export const MAX_CALLS_PER_CALLER = 1000;

/** `suspendCalls` for many callers. Only a call's own caller can resume it, or push it out with newer calls. */
export function suspendHttpCalls<T extends McpServer | McpServer['server']>(
  server: T,
  methods: AskingMethods,
  headers?: string[],
): T {
  return suspendCalls(server, methods, (context, isRetry) => {
    const caller = callerOf(context.http, headers);
    const own = [...SUSPENDED_CALLS].filter(([, { origin }]) => origin.caller === caller);
    for (const [state, { questions }] of isRetry ? [] : own.slice(0, 1 - MAX_CALLS_PER_CALLER)) {
      SUSPENDED_CALLS.delete(state);
      for (const { expire } of questions.values()) expire();
    }
    return caller;
  });
}
