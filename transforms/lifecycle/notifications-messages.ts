import { defineMessages } from '../../src/engine/messages.js';

export const MESSAGES = defineMessages({
  logs: 'A new client gets these logs within its requests, if they have a log level.',
  'no-context':
    "Only old clients get this log. A new client takes logs within a request, and no request's context can be passed here. If it should get this one, send it with a handler's `ctx.mcpReq.log`.",
  'call-logs':
    "No request's context can be passed to this log, so `logsOf` finds the call that is under way. Outside a call, only old clients get it.",
  'early-logs': 'The logs of the start-up wait for the first request, and go only to an old client.',
  'raw-log':
    'This log does not go through the server, so a new client may get it without having asked for logs. Send it with `ctx.mcpReq.log`.',
  'raw-change':
    "This change does not go through the server, so it misses `subscriptions/listen`. Send it with the server's `notification`.",
  'subscription-test':
    'A new client does not call `resources/subscribe`, so this test lets its changes through. The SDK sends those that it listens to.',
  listen: "The server's own handlers learn what a new client listens to.",
  'own-handler':
    "The server's subscriptions do not reach `subscriptions/listen`. Send each change whether or not a client has subscribed: the SDK picks those who listen.",
});
