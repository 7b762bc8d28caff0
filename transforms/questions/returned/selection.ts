// Which of the returnable questions are returned together, and which of those need their answers carried.
import { ts } from '../../../src/engine/syntax/compiler.js';
import { valueUnder } from '../../../src/engine/syntax/nodes.js';
import { mayChange } from '../../../src/mcp/context-passing/context-use.js';
import { unusedAfter } from '../../../src/mcp/context-passing/unused-servers.js';
import type { Program } from '../../../src/mcp/program.js';
import { returnedQuestionsOf } from '../../../src/mcp/question-sites.js';
import { elementFor } from './promise-all.js';
import { hasFixedWording } from './keys.js';
import { shortTimeoutOf } from './kinds.js';
import type { ReturnedQuestion } from './returnable.js';
import { questionsBefore } from './sequence.js';

export interface Selection {
  returned: ReturnedQuestion[];
  /** Those that are keyed by `nextKey`, and need `carryAnswers`. */
  carried: ReadonlySet<ReturnedQuestion>;
  /** For a question that is not returned because of an earlier one, that one. */
  blockedBy: ReadonlyMap<ts.Node, ts.Node>;
}

/** A question that would leave an unused declaration behind keeps its old call, for old clients. One in a list cannot. */
function leavingNothingUnused(program: Program, questions: readonly ReturnedQuestion[]): ReturnedQuestion[] {
  const isClean = (some: readonly ReturnedQuestion[]): boolean => unusedAfter(program, some) !== undefined;
  if (isClean(questions)) return [...questions];
  return questions.reduce<ReturnedQuestion[]>((kept, next) => {
    if (isClean([...kept, next])) return [...kept, next];
    return ts.isArrayLiteralExpression(next.node.parent) ? kept : [...kept, { ...next, keepsCall: true }];
  }, []);
}

/** Whether a node is an existing `inputRequired` result with no `requestState`, which a later question would lose. */
const isStatelessReturn = (program: Program, node: ts.Node): boolean =>
  returnedQuestionsOf(program).includes(node) && !valueUnder((node as ts.CallExpression).arguments[0], 'requestState');

function carriedAmong(program: Program, returned: readonly ReturnedQuestion[]): Set<ReturnedQuestion> {
  const before = questionsBefore(program);
  const places = [...returned.map(({ node }) => node), ...returnedQuestionsOf(program)];
  // Questions in one list go out in one round, and are told apart by their places.
  const needsNoState = (node: ts.Node, other: ts.Node): boolean =>
    other !== node &&
    other.parent === node.parent &&
    elementFor(node) !== undefined &&
    returned.every((question) => question.node.parent !== node.parent || hasFixedWording(program, question));
  const isWithOthers = (node: ts.Node): boolean =>
    [...before(node), ...places.filter((later) => before(later).includes(node))].some(
      (other) => !needsNoState(node, other),
    );
  return new Set(returned.filter((question) => shortTimeoutOf(program, question) ?? isWithOthers(question.node)));
}

export function selectReturned(program: Program, returnable: readonly ReturnedQuestion[]): Selection {
  const blockedBy = new Map<ts.Node, ts.Node>();
  let returned = returnable.filter((question) => mayChange(program, question, 'questions'));
  for (let count = Infinity; returned.length < count;) {
    count = returned.length;
    const clean = leavingNothingUnused(program, returned);
    const isReturned = (node: ts.Node): boolean =>
      clean.some((question) => question.node === node) || isStatelessReturn(program, node);
    for (const { node } of clean) {
      const waiting = questionsBefore(program)(node).find((earlier) => !isReturned(earlier));
      if (waiting) blockedBy.set(node, waiting);
    }
    returned = clean.filter(({ node }) => !blockedBy.has(node));
  }
  return { returned, carried: carriedAmong(program, returned), blockedBy };
}
