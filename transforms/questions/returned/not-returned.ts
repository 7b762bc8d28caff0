// The findings that say what keeps a question from being returned.
import { unique } from '../../../src/engine/collections.js';
import { defineMessages, inWords } from '../../../src/engine/messages.js';
import { basename } from '../../../src/engine/paths.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { excerpt, fileOf, keyOf } from '../../../src/engine/syntax/nodes.js';
import { review, type Observation } from '../../../src/engine/transform.js';
import { commentFor } from '../../../src/mcp/decisions.js';
import type { Program } from '../../../src/mcp/program.js';
import type { ChangingRead } from '../repetition/changing-reads.js';
import { verdictsOf } from './returnable.js';

const NOT_RETURNED = '`mcp-migrate` did not convert this question to `inputRequired`, because';

const MAX_NAMED = 8;

const placed = (code: ts.Node): string => `${excerpt(code)} in ${basename(fileOf(code))}`;

function functionNamed(fn: ts.Node): string {
  const name = keyOf(ts.isExpression(fn) ? fn.parent : fn);
  return `${name ? `\`${name}\`` : 'a function'} in ${basename(fileOf(fn))}`;
}

const listed = (calls: readonly ts.Node[]): string => inWords(unique(calls.map(placed)), MAX_NAMED);

const RISKS: Readonly<Record<ChangingRead['risk'], string>> = {
  skips: 'the call would continue without the answer, even if the user had said no',
  unseen: 'the answer would apply to something that the user did not see',
};

export const NOT_RETURNED_MESSAGES = defineMessages({
  'unproven-call': (calls: readonly ts.Node[], commented: ts.Node) => {
    const [subject, place] = calls.includes(commented)
      ? ['it is', 'its statement']
      : ['everything before the question is', "the question's statement"];
    return `${NOT_RETURNED} ${listed(calls)} would run again when the answer arrives. If ${subject} safe to repeat, put ${commentFor('safe-to-repeat')} above ${place}, and run \`mcp-migrate\` again.`;
  },
  'best-effort-write': (write: ts.Node, commented: ts.Node) =>
    `${NOT_RETURNED} ${placed(write)} has a side effect, and would run again with each answer. If that does no harm, as for a usage ping, put ${commentFor('safe-to-repeat')} above ${commented === write ? 'its statement' : functionNamed(commented)}, and run \`mcp-migrate\` again.`,
  'changing-read': ({ node, risk }: ChangingRead, calls: readonly ts.Node[]) =>
    `${NOT_RETURNED} the handler would read ${placed(node)} again when the answer arrives. If it had changed by then, ${RISKS[risk]}. ${calls.length > 0 ? `${listed(calls)} would run again too. ` : ''}If that does no harm, put ${commentFor('safe-to-repeat')} above the question's statement, and run \`mcp-migrate\` again.`,
  'side-effect': (at: ts.Node) =>
    `${NOT_RETURNED} ${placed(at)} has a side effect, and would run again when the answer arrives. Move it after the question, then run \`mcp-migrate\` again.`,
  'varying-question': (at: ts.Node) =>
    `${NOT_RETURNED} it shows ${placed(at)}, which changes each time that the handler runs, so no answer would match it.`,
  'fixed-signature': (fn: ts.Node) =>
    `${NOT_RETURNED} ${functionNamed(fn)} would have to take \`ctx\` and return the question, and other code relies on its signature.`,
  tested: (at: ts.Node) =>
    `${NOT_RETURNED} that would break a test which ${ts.isFunctionLike(at) ? `may mock ${functionNamed(at)}` : `relies on ${placed(at)}`}.`,
  indirect: (at: ts.Node) => `${NOT_RETURNED} the result cannot be returned to the handler through ${placed(at)}.`,
  'no-place-to-return': (at: ts.Node) =>
    `${NOT_RETURNED} there is no place for a \`return\` at ${placed(at)}. Await that call in a statement of its own, outside any callback, then run \`mcp-migrate\` again.`,
  'asks-again': (other: ts.Node) =>
    `${NOT_RETURNED} the same call can first ask ${placed(other)}, and would ask that again.`,
  'unusual-question': `${NOT_RETURNED} its parameters or options are not written out, or have no equivalent there.`,
  'out-of-reach': `${NOT_RETURNED} that would change code which this run may not change, or leave an unused declaration that it cannot remove.`,
  'other-client': `${NOT_RETURNED} it may go to a different client from the one that made the request.`,
});

/** A finding for each of these requests that is a question, and is not returned. */
export const whyNotReturned = (
  program: Program,
  requests: readonly { node: ts.Node }[],
  blockedBy: ReadonlyMap<ts.Node, ts.Node>,
): Observation[] =>
  requests.flatMap(({ node }) => {
    const verdict = verdictsOf(program).get(node);
    if (!verdict) return [];
    if (!('reason' in verdict)) {
      const earlier = blockedBy.get(node);
      return review(
        node,
        earlier ? NOT_RETURNED_MESSAGES['asks-again'](earlier) : NOT_RETURNED_MESSAGES['out-of-reach'](),
      );
    }
    if (verdict.reason === 'changing-read')
      return review(node, NOT_RETURNED_MESSAGES[verdict.reason](verdict.read, verdict.calls));
    if (verdict.reason === 'best-effort-write')
      return review(node, NOT_RETURNED_MESSAGES[verdict.reason](verdict.write, verdict.at));
    if (verdict.reason === 'unproven-call')
      return review(node, NOT_RETURNED_MESSAGES[verdict.reason](verdict.calls, verdict.at));
    return review(node, NOT_RETURNED_MESSAGES[verdict.reason](verdict.at));
  });
