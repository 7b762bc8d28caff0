// The findings that say what keeps a question from being returned.
import { defineMessages } from '../../../src/engine/messages.js';
import { basename } from '../../../src/engine/paths.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { excerpt, fileOf, keyOf } from '../../../src/engine/syntax/nodes.js';
import { review, type Observation } from '../../../src/engine/transform.js';
import type { Program } from '../../../src/mcp/program.js';
import { verdictsOf } from './returnable.js';

const NOT_RETURNED = 'This question is not returned as a result';

const placed = (code: ts.Node): string => `${excerpt(code)} in ${basename(fileOf(code))}`;

function functionNamed(fn: ts.Node): string {
  const name = keyOf(ts.isExpression(fn) ? fn.parent : fn);
  return `${name ? `\`${name}\`` : 'a function'} in ${basename(fileOf(fn))}`;
}

export const NOT_RETURNED_MESSAGES = defineMessages({
  'unproven-call': (at: ts.Node) => `${NOT_RETURNED}: ${placed(at)} runs before it, and may not be safe to repeat.`,
  'fixed-signature': (fn: ts.Node) =>
    `${NOT_RETURNED}: ${functionNamed(fn)} would have to take the context and return \`input_required\`, and other code relies on its signature.`,
  tested: `${NOT_RETURNED}: a test stands in for the method that asks, and would no longer see it called.`,
  indirect: (at: ts.Node) => `${NOT_RETURNED}: its result cannot be passed up through ${placed(at)}.`,
  'no-place-to-return': (at: ts.Node) =>
    `${NOT_RETURNED}: no \`return\` fits at ${placed(at)}. Await that in a statement of its own, outside any callback.`,
  'asks-again': (at: ts.Node) => `${NOT_RETURNED}: ${placed(at)} is in a loop, or beside another question.`,
  'unusual-question': `${NOT_RETURNED}: its parameters or options have no stateless form, or are not written out.`,
  'other-client': `${NOT_RETURNED}: it may go to another client than the one that made the request.`,
});

/** A finding for each of these requests that is a question, and cannot be returned. */
export const whyNotReturned = (program: Program, requests: readonly { node: ts.Node }[]): Observation[] =>
  requests.flatMap(({ node }) => {
    const verdict = verdictsOf(program).get(node);
    return verdict && 'reason' in verdict ? review(node, NOT_RETURNED_MESSAGES[verdict.reason](verdict.at)) : [];
  });
