// What `questions` reports.
import type { ts } from 'ts-morph';
import { defineMessages } from '../../src/engine/messages.js';
import { basename } from '../../src/engine/paths.js';
import { excerpt, fileOf } from '../../src/engine/syntax/nodes.js';
import { commentFor } from '../../src/mcp/decisions.js';
import type { Dependents } from '../../src/mcp/dependents.js';
import type { ClientCall } from '../../src/mcp/question-sites.js';
import { MAX_ROUNDS } from './facts/rounds.js';
import { SUSPENSION_MESSAGES, untilThen } from './suspended/messages.js';

export const DEPRECATIONS = new Map([
  [
    'sampling/createMessage',
    "Sampling still works, but 2026-07-28 deprecates it. Plan to call a model's API directly.",
  ],
  ['roots/list', 'Roots still work, but 2026-07-28 deprecates them. Plan to take folders from arguments or settings.'],
]);

interface Details extends ClientCall {
  /** The first place that makes the request a problem. */
  cause: ts.Node;
  refusing: () => Dependents;
}

const byWayOf = (node: ts.Node, cause: ts.Node): string =>
  cause === node ? '' : `, through ${excerpt(cause)} in ${basename(fileOf(cause))}`;

export const MESSAGES = defineMessages({
  returned: (name: string) =>
    `For a 2026-07-28 client, the handler now returns this \`${name}\` question with \`inputRequired\`, and runs again when the answer arrives.`,
  capabilities: "This code now reads a 2026-07-28 client's capabilities from its request.",
  ...SUSPENSION_MESSAGES,
  'shared-instance': (name: string) =>
    `\`${name}\` reaches no client, because \`standInFor\` shares one server among all of them. Replace \`standInFor\` with code that builds a server for each client, then run \`mcp-migrate\` again.`,
  carried:
    "`carryAnswers` keeps a call's earlier answers in `requestState`, so the call can ask several questions without waiting in memory.",
  'state-key':
    'Set MCP_REQUEST_STATE_KEY to the same secret, of 32 characters or more, on every instance. Without it, a call with several questions fails if an answer reaches another process.',
  'outside-request': ({ node, name, cause }: Details) =>
    `\`${name}\` can run outside any request${byWayOf(node, cause)}, but the server can ask a 2026-07-28 client only during one. Move this call into the tool, prompt or resource that needs the answer, then run \`mcp-migrate\` again.`,
  'other-method': ({ node, name, cause }: Details) =>
    `\`${name}\` can run for a list, a completion or a similar request${byWayOf(node, cause)}. Only a tool, a prompt or a resource read can return \`inputRequired\` to a 2026-07-28 client. Ask in one of those, then run \`mcp-migrate\` again.`,
  'custom-asking': ({ name }: Details) =>
    `The project has its own \`${name}\`, which \`inputRequired\` would bypass for 2026-07-28 clients. Move its logic into the code that asks the question, then run \`mcp-migrate\` again.`,
  untraced: ({ name }: Details) =>
    `\`mcp-migrate\` cannot find where this \`${name}\` request is sent, so it cannot convert it to \`inputRequired\`. Call \`elicitInput\`, \`createMessage\` or \`listRoots\` on the server directly, then run \`mcp-migrate\` again.`,
  'not-awaited': ({ cause, refusing }: Details) =>
    `The handler does not await ${excerpt(cause)}, but a 2026-07-28 client can answer a question only before the handler returns. Await it, so that the question can use \`inputRequired\`. ${untilThen(refusing())}`,
  'not-asked': ({ name }: Details) =>
    `Nothing awaits this \`${name}\`, but a 2026-07-28 client can answer only before the handler returns, so for such a client it fails and your \`catch\` runs. Await it in a handler, so that it can use \`inputRequired\`. If these clients can do without it, put \`// mcp-migrate-ignore questions\` above it.`,
  'no-equivalent': ({ node, refusing }: Details) =>
    `${excerpt(node)} may send a request that 2026-07-28 clients cannot receive: \`inputRequired\` carries only elicitation, sampling and roots. Remove it, or write its \`method\` as a literal if it is one of those. ${untilThen(refusing())}`,
  'asks-client': (name: string) =>
    `\`${name}\` fails for 2026-07-28 clients, and \`mcp-migrate\` did not convert it, because it found no code that serves this server. Migrate the server together with that code, or return the question with \`inputRequired\` yourself.`,
  'many-rounds': `The caller or the user decides how many questions this code asks in a row, and the SDK's client gives up on a 2026-07-28 call after ${MAX_ROUNDS}. If there can be that many, ask for more in each question. Otherwise, put ${commentFor('within-round-limit')} above it.`,
  'too-many-rounds': (count: number) =>
    `One call can ask ${count === Infinity ? 'any number of' : count} questions in a row here, and the SDK's client gives up on a 2026-07-28 call after ${MAX_ROUNDS}. Ask for more in each question, or ask fewer. If your clients set \`inputRequired.maxRounds\` high enough, put ${commentFor('within-round-limit')} above it instead.`,
  'before-returned': (name: string) =>
    `This \`${name}\` waits for its answer, and the same handler later returns \`inputRequired\`. That starts the handler again, so a 2026-07-28 client would be asked forever. Move any side effects after the last question and run \`mcp-migrate\` again, or ask this question last.`,
  'completion-notice':
    '2026-07-28 has no `notifications/elicitation/complete`, so its clients never get this notification. Remove it, and have the handler wait for the outcome or tell the user to call again.',
  'url-question':
    'A 2026-07-28 client now gets the URLs of this `UrlElicitationRequiredError` as questions, and sends its request again once the user accepts.',
  'url-error':
    'A 2026-07-28 client gets an internal error instead of this one, and never sees the URL. Have the handler return `inputRequired` with an `inputRequired.elicitUrl(…)` question.',
  deprecated: (what: string | ts.Node) =>
    typeof what === 'string' ? DEPRECATIONS.get(what)! : `2026-07-28 deprecates ${excerpt(what)}. Remove it.`,
});
