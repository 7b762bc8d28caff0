// What `questions` reports of the handlers that wait for their answers.
import type { ts } from 'ts-morph';
import { excerpt } from '../../../src/engine/syntax/nodes.js';
import { commentFor } from '../../../src/mcp/decisions.js';
import { namesOf } from '../../../src/mcp/dependents-text.js';
import type { Dependents } from '../../../src/mcp/dependents.js';

export const untilThen = (refusing: Dependents): string =>
  `2026-07-28 clients get an error from ${namesOf(refusing)} until you have done so and run \`mcp-migrate\` again.`;

export const SUSPENSION_MESSAGES = {
  suspended:
    'A helper now returns each question to a 2026-07-28 client as a result, and suspends the handler until the answer arrives. No code runs twice.',
  'not-suspended': '`mcp-migrate` removed this wrapper, because no handler has to wait for an answer any more.',
  'through-context': (name: string) =>
    `This \`${name}\` now goes through \`ctx.mcpReq\`, so the question reaches the client that made the call.`,
  'through-server':
    'Some handlers ask questions or send notifications on the server object. This wrapper passes those on to the call that is running.',
  'bound-job':
    '`inThisCall` keeps this callback with the call that created it. Otherwise, its question could go to the client of another call.',
  'late-bound': (binding: ts.Node) =>
    `\`lateBound\` replaces ${excerpt(binding)}, which would have kept a method that works only for old clients.`,
  'same-instance': (suspended: Dependents) =>
    `A call to ${namesOf(suspended)} waits in memory for its answer. With several instances, a 2026-07-28 client's answer has to reach the same one.`,
  'other-call': (name: string, cause: ts.Node, refusing: Dependents) =>
    `Because of ${excerpt(cause)}, this \`${name}\` may run during another call, and ask the wrong client. Ask through the \`ctx.mcpReq\` of the call that needs the answer. If it always runs within that call, put ${commentFor('safe-to-suspend')} above it instead. ${untilThen(refusing)}`,
  refused: (refusing: Dependents) =>
    refusing.size > 0
      ? `2026-07-28 clients get an error from ${namesOf(refusing)}.`
      : '`mcp-migrate` removed `refuseNewClients`, because 2026-07-28 clients can now use everything that it listed.',
};
