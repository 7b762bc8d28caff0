import { defineMessages } from '../../../src/engine/messages.js';
import type { ts } from '../../../src/engine/syntax/compiler.js';
import { excerpt } from '../../../src/engine/syntax/nodes.js';
import type { Unheard } from './facts/change-routes.js';

const ON_THE_BUS = "Publish it on the handler's `bus`";

const UNHEARD: Record<Unheard, string> = {
  'some-sessions': `goes to some of the sessions, or depends on which are open, and a new client has none. ${ON_THE_BUS} if every caller may hear of it. Or keep each server in a set from when it is built until its \`onclose\`, send to those, and run \`mcp-migrate\` again.`,
  'latest-server': `goes to the server that was built last, which is not that of a new client's listen. ${ON_THE_BUS} if every caller may hear of it.`,
  'out-of-reach': `does not reach \`subscriptions/listen\`, and no place was found where the change is known whatever sessions and subscriptions there are. ${ON_THE_BUS}, for the callers who may hear of it.`,
  'in-hook': `is started by a hook of the handshake, which a new client's listen does not run. ${ON_THE_BUS} from code that runs once for the process.`,
  'unknown-caller': `goes to the caller's own session, and this host tells callers apart in a way that could not be read. ${ON_THE_BUS}, with a view of that bus for each caller.`,
};

export const MESSAGES = defineMessages({
  changes: (toCaller: boolean) =>
    `Changes are published on \`changeBus\`, which \`subscriptions/listen\` reads.${toCaller ? " One that went to the caller's own session goes to that caller's listens." : ''}`,
  subscriptions:
    'Each `subscriptions/listen` gets a server of its own, so that its subscribe handler, timers and listeners work as in a session.',
  'same-instance':
    'A new client hears of the changes that are published in the process that holds its `subscriptions/listen`. With several instances, make `changeBus` a bus that they share.',
  'no-stream': '`mcp-handler` keeps no stream open, so the changes that this server sends reach no client, as before.',
  'closed-server': "A new client's server closes with its request. This send is then left out, as it would throw.",
  progress: 'A new client gets this notification within its request.',
  'lost-progress':
    "A new client gets notifications only within its request, and no request's context can be passed here. Send this one with the handler's `ctx.mcpReq.notify`.",
  timer: (server: ts.Node) =>
    `This timer now stops when a new client is done with ${excerpt(server)}. Each request would leave one behind.`,
  unheard: (callee: ts.Node, cause: Unheard) => `The change of ${excerpt(callee)} ${UNHEARD[cause]}`,
  'own-handler': "The server's changes do not reach `subscriptions/listen`. Send them through this handler's `notify`.",
});
