// What `questions` reports.
import type { ts } from 'ts-morph';
import { defineMessages } from '../../src/engine/messages.js';
import { basename } from '../../src/engine/paths.js';
import { excerpt, fileOf } from '../../src/engine/syntax/nodes.js';
import { commentFor } from '../../src/mcp/decisions.js';
import type { Dependents } from '../../src/mcp/dependents.js';
import type { ClientCall } from '../../src/mcp/question-sites.js';
import { MAX_ROUNDS } from './facts/rounds.js';
import { SUSPENSION_WORDINGS, untilThen } from './suspended/messages.js';

export const DEPRECATIONS = new Map([
  [
    'sampling/createMessage',
    "Sampling is deprecated in 2026-07-28. It still works. In time, call a model's API directly.",
  ],
  [
    'roots/list',
    'Roots are deprecated in 2026-07-28. They still work. In time, take folders as arguments or settings.',
  ],
]);

interface Details extends ClientCall {
  /** The first place that makes the request a problem. */
  cause: ts.Node;
  refusing: () => Dependents;
}

const byWayOf = (node: ts.Node, cause: ts.Node): string =>
  cause === node ? '' : `, by way of ${excerpt(cause)} in ${basename(fileOf(cause))}`;

export const MESSAGES = defineMessages({
  returned: (name: string) => `The handler returns this \`${name}\` as its result, and runs again with the answer.`,
  capabilities: 'This now reads the request, where a 2026-07-28 client declares its capabilities.',
  ...SUSPENSION_WORDINGS,
  'shared-instance': (name: string) =>
    `\`${name}\` reaches no client, because \`standInFor\` shares one server among them all. Build a server for each client in place of that call, then run \`mcp-migrate\` again.`,
  carried:
    'A call that asks several questions carries the earlier answers in `requestState`, so nothing waits in the process.',
  'state-key':
    'Set MCP_REQUEST_STATE_KEY to one secret of 32 characters or more on every instance. Without it, only the process that asked accepts the earlier answers of a call.',
  'outside-request': ({ node, name, cause }: Details) =>
    `\`${name}\` can run outside any request${byWayOf(node, cause)}. A 2026-07-28 client is asked only within its own. Ask in the tool, prompt or resource that needs the answer.`,
  'other-method': ({ node, name, cause }: Details) =>
    `\`${name}\` can run for a list, a completion or another method that cannot return \`input_required\`${byWayOf(node, cause)}. Ask in a tool, a prompt or a resource read.`,
  'custom-asking': ({ name }: Details) =>
    `The project has a \`${name}\` of its own, which the questions of a 2026-07-28 client would go around. Move what it does to the code that asks.`,
  untraced: ({ name }: Details) =>
    `This \`${name}\` request cannot be followed to where it is sent. Send it with the server's or the context's own method.`,
  'not-awaited': ({ cause, refusing }: Details) =>
    `Nothing waits for ${excerpt(cause)}, and a 2026-07-28 client can answer only before it has its result. Await it. ${untilThen(refusing())}`,
  'not-asked': ({ name }: Details) =>
    `Nothing waits for this \`${name}\`, and a 2026-07-28 client can be asked only before it has its result. For such a client it fails, and your \`catch\` runs. Await it in a handler, or put \`// mcp-migrate-ignore questions\` above it if these clients can do without it.`,
  'no-equivalent': ({ node, refusing }: Details) =>
    `${excerpt(node)} may send something other than elicitation, sampling or roots, which a 2026-07-28 client cannot be sent. Remove it, or write out its \`method\`. ${untilThen(refusing())}`,
  'asks-client': (name: string) =>
    `\`${name}\` fails for a 2026-07-28 client, and the code that serves this server is out of sight. Migrate the two together, or have that code keep \`server.connect\`.`,
  'many-rounds': `This asks as often as the caller or the user chooses. Each question is a round for a 2026-07-28 client, and the SDK's client gives up after ${MAX_ROUNDS}. Ask for more at once if there can be that many, or else put ${commentFor('within-round-limit')} above it.`,
  'too-many-rounds': (count: number) =>
    `A call ${count === Infinity ? 'can ask any number of' : `can ask ${count}`} questions in turn here. Each is a round for a 2026-07-28 client, and the SDK's client gives up after ${MAX_ROUNDS}. Ask for more at once, or set a lower bound. If your clients allow as many as this needs, put ${commentFor('within-round-limit')} above it.`,
  'before-returned': (name: string) =>
    `This \`${name}\` waits for its answer, and the same call later returns \`inputRequired\`. The call then starts again, and asks this again. Make this question one that can be returned, or ask it last.`,
  'completion-notice':
    'Revision 2026-07-28 has no `notifications/elicitation/complete`, so a new client never hears it. Have the handler wait for the outcome, or tell the user to call again.',
  'url-question':
    'A 2026-07-28 client gets the URLs of `UrlElicitationRequiredError` as questions, and sends the request again once the user accepts.',
  'url-error':
    'A 2026-07-28 client gets an internal error in place of this one, and no URL. Return `inputRequired.elicitUrl(…)` to it from the handler.',
  deprecated: (what: string | ts.Node) =>
    typeof what === 'string' ? DEPRECATIONS.get(what)! : `${excerpt(what)} is deprecated in 2026-07-28. Leave it out.`,
});
