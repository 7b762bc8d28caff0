// Revision 2026-07-28 has no requests from server to client. A question is a result, and the answer comes with a retry.
import { groupBy } from '../../src/engine/collections.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { fileOf } from '../../src/engine/syntax/nodes.js';
import { replace } from '../../src/engine/syntax/rewrite.js';
import { fixed, manual, type Observation } from '../../src/engine/transform.js';
import { mayChange, type ContextUse } from '../../src/mcp/context-passing/context-use.js';
import { unusedAfter } from '../../src/mcp/context-passing/unused-servers.js';
import { isServedByEarlierHelpers } from '../../src/mcp/helper-earlier.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { earlyBindingsOf, requestsOf } from '../../src/mcp/question-sites.js';
import { plansOf, type ServerPlan } from '../../src/mcp/server-plan.js';
import type { Migration } from '../../src/mcp/settings.js';
import { checksWithinCallsOf } from './facts/problems.js';
import { keptRootsNear } from '../../src/mcp/roots.js';
import { MESSAGES } from './questions-messages.js';
import { remarksOn } from './questions-remarks.js';
import { capabilityCheckAt, returnableQuestionsOf, type ReturnedQuestion } from './returned/returnable.js';
import { returnFix } from './returned/rewrite.js';
import { boundLate, serve, stopSuspending } from './suspended/serving.js';

/** Those that leave no unused declaration behind. */
function leavingNothingUnused(program: Program, questions: readonly ReturnedQuestion[]): ReturnedQuestion[] {
  const isClean = (some: readonly ReturnedQuestion[]): boolean => unusedAfter(program, some) !== undefined;
  if (isClean(questions)) return [...questions];
  return questions.reduce<ReturnedQuestion[]>((kept, next) => (isClean([...kept, next]) ? [...kept, next] : kept), []);
}

/** One fix for all, as questions can share their callers. */
function rewrite(
  program: Program,
  plans: readonly ServerPlan[],
  questions: readonly ReturnedQuestion[],
  checks: readonly ContextUse[],
): Observation[] {
  const [first, ...others] = [
    ...questions.map(({ node, name }) => fixed(node, MESSAGES.returned(name), [])),
    ...checks.map(({ node }) => fixed(node, MESSAGES.capabilities(), [])),
  ];
  if (!first) return [];
  const fix = returnFix(program, questions, checks);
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

  const returned = leavingNothingUnused(
    program,
    returnableQuestionsOf(program).filter(
      (question) =>
        isNear(question.node) &&
        mayChange(program, question, 'questions') &&
        !keptRootsNear(program, question.node).includes(question.node),
    ),
  );
  const rest = requests.filter(({ node }) => !returned.some((question) => question.node === node));
  const checks = checksWithinCallsOf(program).filter(isNear);
  const passable = checks
    .flatMap((check) => capabilityCheckAt(program, check) ?? [])
    .filter((check) => mayChange(program, check, 'questions'));
  if (rest.length === 0 && passable.length === checks.length)
    return [...rewrite(program, plans, returned, passable), ...plans.flatMap((plan) => stopSuspending(program, plan))];
  // Suspension has every check read the request, so none is rewritten beside it.
  return [
    ...rewrite(program, plans, returned, []),
    ...plans.flatMap((plan) => serve(program, plan, rest)),
    ...earlyBindingsOf(program)
      .filter(isNear)
      .map((binding) => boundLate(program, binding)),
  ];
}

export const questions: Migration = {
  id: 'questions',
  after: ['http-sessions'],
  role: 'needed',
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    const groups = groupBy(plansOf(program), ({ entry }) => program.graph.groupOf(fileOf(entry.call)));
    return [...[...groups.values()].flatMap((plans) => migrate(program, plans)), ...remarksOn(program)];
  },
};
