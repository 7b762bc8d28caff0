import { defineMessages } from '../../../src/engine/messages.js';
import type { ts } from '../../../src/engine/syntax/compiler.js';
import { excerpt } from '../../../src/engine/syntax/nodes.js';
import type { Unheard } from './facts/change-routes.js';

const ON_THE_BUS = 'Publish the change on the `bus` that you pass to `createMcpHandler`';

const UNHEARD: Record<Unheard, string> = {
  'some-sessions': `It goes only to some sessions, or depends on which are open, and these clients have none. ${ON_THE_BUS}, if every caller may know of it. Or keep every server in a set until its \`onclose\`, send to all of them, and run \`mcp-migrate\` again.`,
  'latest-server': `It goes to the server that was built last, and these clients do not listen on that one. ${ON_THE_BUS}, if every caller may know of it.`,
  'out-of-reach': `They listen through \`subscriptions/listen\`, and \`mcp-migrate\` found no safe place to publish the change for that. ${ON_THE_BUS}, if every caller may know of it.`,
  'in-hook': `\`oninitialized\` or \`onInitialize\` starts this code, and their \`subscriptions/listen\` runs neither. ${ON_THE_BUS}, from code that runs once for the process.`,
  'unknown-caller': `It goes to the caller's own session, and \`mcp-migrate\` cannot see how this server identifies a caller. ${ON_THE_BUS}, and give each caller a \`ServerEventBus\` that shows only its own changes.`,
};

export const MESSAGES = defineMessages({
  changes: (toCaller: boolean) =>
    `The server now also publishes its changes on \`changeBus\`, which delivers them to 2026-07-28 clients through \`subscriptions/listen\`.${toCaller ? " A change that went only to the caller's session still goes only to that caller." : ''}`,
  subscriptions:
    '`createListenHandler` builds a server for each `subscriptions/listen` request, so that your subscribe handler, timers and listeners work as they did in a session.',
  'same-instance':
    'A 2026-07-28 client hears only of changes in the process that serves its `subscriptions/listen`. With several instances, replace `changeBus` with a `ServerEventBus` that they share.',
  'no-stream':
    "`mcp-handler` keeps no stream open, so this server's change notifications reach no client. They did not before either.",
  'closed-server':
    "`ifConnected` skips this notification once the server has closed, when it would throw. A 2026-07-28 client's server closes at the end of its request.",
  progress: 'A 2026-07-28 client now gets this notification in the response to its request.',
  'lost-progress':
    "2026-07-28 clients do not get this notification. It has to travel with a request, and `mcp-migrate` could not pass the handler's `ctx` to this code. Send it with `ctx.mcpReq.notify`.",
  timer: (server: ts.Node) =>
    `This timer now stops when a 2026-07-28 client has finished with ${excerpt(server)}. Otherwise, every request would leave a timer running.`,
  unheard: (callee: ts.Node, cause: Unheard) =>
    `2026-07-28 clients do not get the notification from ${excerpt(callee)}. ${UNHEARD[cause]}`,
  'own-handler':
    "2026-07-28 clients do not get this server's change notifications, because they do not reach `subscriptions/listen`. Send them with this handler's `notify`, as in `handler.notify.toolsChanged()`.",
});
