// Revision 2026-07-28 has no requests from server to client. A question is a result, and the answer comes with a retry.
import { ts } from '../../src/engine/syntax/compiler.js';
import { fileOf } from '../../src/engine/syntax/nodes.js';
import { replace } from '../../src/engine/syntax/rewrite.js';
import { fixed, manual, type Observation } from '../../src/engine/transform.js';
import type { ContextUse } from '../../src/mcp/context-passing/context-use.js';
import { isServedByEarlierHelpers } from '../../src/mcp/helper-earlier.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { requestsOf } from '../../src/mcp/question-sites.js';
import { keptRootsNear } from '../../src/mcp/roots.js';
import { plansByGroupOf, type ServerPlan } from '../../src/mcp/server-plan.js';
import type { Migration } from '../../src/mcp/settings.js';
import { checksWithinCallsOf, problemsOf } from './facts/problems.js';
import { MESSAGES } from './questions-messages.js';
import { reportQuestions, reportWaiting } from './questions-findings.js';
import { carryAnswers } from './returned/carry-answers.js';
import { NOT_RETURNED_MESSAGES } from './returned/not-returned.js';
import { capabilityCheckAt, returnableQuestionsOf } from './returned/returnable.js';
import { returnFix } from './returned/rewrite.js';
import { selectReturned, type Selection } from './returned/selection.js';
import { suspend } from './suspended/serving.js';
import { convertUrlErrors } from './url-errors.js';

/** One fix for all, as questions can share their callers. */
function rewrite(
  program: Program,
  plans: readonly ServerPlan[],
  selection: Selection,
  checks: readonly ContextUse[],
): Observation[] {
  const [first, ...others] = [
    ...selection.returned.map(({ node, name }) => fixed(node, MESSAGES.returned(name), [])),
    ...checks.map(({ node }) => fixed(node, MESSAGES.capabilities(), [])),
  ];
  if (!first) return [];
  const fix = returnFix(program, selection, checks);
  // Serving a server can indent its handlers. The fix overlaps that edit, and so waits for the next pass.
  const connects = plans
    .flatMap(({ entry, serving }) => (serving && !entry.isHttp ? entry.call : []))
    .filter((call) => fix.some(({ file }) => file === fileOf(call)));
  let isTaken = false;
  return [
    {
      ...first,
      fix: [...fix, ...connects.map((call) => replace(call, call.getText()))],
      onTaken: () => (isTaken = true),
    },
    ...others.map((other) => ({ ...other, stillApplies: () => isTaken })),
  ];
}

function migrate(program: Program, plans: readonly ServerPlan[]): Observation[] {
  const isNear = (node: ts.Node): boolean => program.inGroupOf(plans[0]!.entry.call, node);
  const requests = requestsOf(program).filter(
    ({ node }) => isNear(node) && !keptRootsNear(program, node).includes(node),
  );
  const isCalled = (helper: string): boolean => program.callsOfFunction(helper).some(isNear);
  if (isCalled('standInFor') && !isCalled('withQuestions'))
    return requests.map(({ node, name }) => manual(node, MESSAGES['shared-instance'](name)));
  if (isServedByEarlierHelpers(program, plans[0]!.entry.call, 'questions')) return [];

  const selection = selectReturned(
    program,
    returnableQuestionsOf(program).filter(({ node }) => requests.some((request) => request.node === node)),
  );
  const settled = [...selection.returned, ...problemsOf(program).filter(({ reason }) => reason === 'not-asked')];
  const rest = requests.filter(({ node }) => !settled.some((question) => question.node === node));
  const checks = checksWithinCallsOf(program).flatMap((node) =>
    isNear(node) ? capabilityCheckAt(program, node)! : [],
  );
  // The wrappers go on in this order, and the first one's middleware sees a request first.
  return [
    ...rewrite(program, plans, selection, checks),
    ...(selection.carried.size > 0 || isCalled('nextKey') ? plans.flatMap((plan) => carryAnswers(program, plan)) : []),
    ...suspend(program, plans, rest),
    ...convertUrlErrors(program, plans),
    ...reportWaiting(program, rest, selection),
  ];
}

export const questions: Migration = {
  id: 'questions',
  after: ['http-sessions'],
  role: 'needed',
  messages: { ...MESSAGES, ...NOT_RETURNED_MESSAGES },
  run(project) {
    const program = programOf(project);
    return [...plansByGroupOf(program).flatMap((plans) => migrate(program, plans)), ...reportQuestions(program)];
  },
};
