// What `questions` reports of the handlers that wait for their answers.
import type { ts } from 'ts-morph';
import { excerpt } from '../../../src/engine/syntax/nodes.js';
import { commentFor } from '../../../src/mcp/decisions.js';
import { namesOf } from '../../../src/mcp/dependents-text.js';
import type { Dependents } from '../../../src/mcp/dependents.js';

export const untilThen = (refusing: Dependents): string =>
  `Until you have, and run \`mcp-migrate\` again, 2026-07-28 clients get an error from ${namesOf(refusing)}.`;

export const SUSPENSION_WORDINGS = {
  suspended: 'New clients get questions as results. A handler waits for its answer, so nothing runs twice.',
  'not-suspended': 'No handler needs this wrapper to wait for an answer any more.',
  'through-context': (name: string) => `This \`${name}\` now goes through the context, which knows its call.`,
  'through-server':
    'Some handlers ask or notify through the server itself. This wrapper hands that to the call that is running.',
  'bound-job': 'This job may run in the async context of another call, so it is now bound to its own.',
  'late-bound': (binding: ts.Node) => `${excerpt(binding)} would keep a method that only old clients can answer.`,
  'same-instance': (suspended: Dependents) =>
    `A call of ${namesOf(suspended)} waits in its process for the answer. With several instances, a new client's retry has to reach the same one.`,
  'other-call': (name: string, cause: ts.Node, refusing: Dependents) =>
    `By way of ${excerpt(cause)}, this \`${name}\` may run within another call, whose client would get the question. Ask through the \`ctx.mcpReq\` of the call that needs the answer, or add ${commentFor('safe-to-suspend')} if it always runs within that call. ${untilThen(refusing)}`,
  refused: (refusing: Dependents) =>
    refusing.size > 0
      ? `2026-07-28 clients get an error from ${namesOf(refusing)}.`
      : 'Nothing has to refuse 2026-07-28 clients here any more.',
};
