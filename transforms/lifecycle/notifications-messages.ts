import { defineMessages } from '../../src/engine/messages.js';

export const MESSAGES = defineMessages({
  logs: 'A 2026-07-28 client now gets these logs with its request, if that request sets a log level.',
  'no-context':
    "Only old clients get this log. A 2026-07-28 client gets logs only during a request, and `mcp-migrate` could not pass a handler's `ctx` to this code. If new clients need it, send it with `ctx.mcpReq.log`.",
  'call-logs':
    'This code has no `ctx`, so `logsOf` sends the log to the call that is running. Outside a call, only old clients get it.',
  'early-logs': 'Logs from start-up now wait for the first request, and go only to an old client.',
  'raw-log':
    'This log bypasses the server, so a 2026-07-28 client may get it without having asked for logs. Send it with `ctx.mcpReq.log`.',
  'raw-change':
    "This change notification bypasses the server, so it does not reach a 2026-07-28 client's `subscriptions/listen`. Send it with the server's `sendToolListChanged`, `sendResourceUpdated` or the like.",
  'subscription-test':
    'This check now also passes for a 2026-07-28 client, which never calls `resources/subscribe`. The SDK sends that client only the changes that it listens for.',
  listen:
    "Your subscribe and unsubscribe handlers now also run for the resources in a 2026-07-28 client's `subscriptions/listen`.",
  'own-handler':
    "2026-07-28 clients miss this server's changes, because they use `subscriptions/listen` and never call its `resources/subscribe` handler. Call `sendResourceUpdated` whether or not a client has subscribed: the SDK sends it only to those that listen.",
});
