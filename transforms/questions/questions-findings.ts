// The findings about questions that come with no rewrite.
import type { Message } from '../../src/engine/messages.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { keyOf, literalText } from '../../src/engine/syntax/nodes.js';
import { manual, review, type Observation } from '../../src/engine/transform.js';
import { dependentsOf } from '../../src/mcp/dependents.js';
import { isServedByEarlierHelpers } from '../../src/mcp/helper-earlier.js';
import type { Program } from '../../src/mcp/program.js';
import { completionNoticesOf, requestsOf, returnedQuestionsOf, type Request } from '../../src/mcp/question-sites.js';
import { plansOf } from '../../src/mcp/server-plan.js';
import { connectionsOf, entriesOf } from '../../src/mcp/serving.js';
import { causesOf, problemsOf, type Problem } from './facts/problems.js';
import { MAX_ROUNDS, longCallsOf } from './facts/rounds.js';
import { DEPRECATIONS, MESSAGES } from './questions-messages.js';
import { whyNotReturned } from './returned/not-returned.js';
import type { Selection } from './returned/selection.js';
import { questionsBefore } from './returned/sequence.js';
import { isConverted, urlErrorsOf } from './url-errors.js';

function messageFor(program: Program, problem: Problem): Message {
  const causes = causesOf(program, problem);
  return MESSAGES[problem.reason]({ ...problem, cause: causes[0]!, refusing: () => dependentsOf(program, causes) });
}

function deprecations(program: Program): Observation[] {
  const contexts = program.nodes
    .filter(ts.isPropertyAssignment)
    .filter((member) => keyOf(member) === 'includeContext' && /Servers?$/.test(literalText(member.initializer) ?? ''));
  return [
    ...requestsOf(program).flatMap(({ node, methods }) =>
      methods.flatMap((method) => (DEPRECATIONS.has(method) ? review(node, MESSAGES.deprecated(method)) : [])),
    ),
    ...contexts
      .filter((member) => !program.inTest(member))
      .map((member) => review(member, MESSAGES.deprecated(member))),
  ];
}

function urlFlows(program: Program): Observation[] {
  const isServed = (error: ts.Node): boolean =>
    plansOf(program).some(({ entry }) => program.inGroupOf(entry.call, error)) &&
    !isServedByEarlierHelpers(program, error, 'questions');
  const errors = urlErrorsOf(program).filter((error) => !isServed(error) && !isConverted(program, error));
  return [
    ...completionNoticesOf(program).map((node) => manual(node, MESSAGES['completion-notice']())),
    ...errors.map((call) => manual(call, MESSAGES['url-error']())),
  ];
}

/** Why each of these requests goes on waiting for its answer. */
export function reportWaiting(program: Program, waiting: readonly Request[], { blockedBy }: Selection): Observation[] {
  const questions = waiting.filter(({ node }) => !problemsOf(program).some((problem) => problem.node === node));
  const beforeReturns = returnedQuestionsOf(program).flatMap(questionsBefore(program));
  return [
    ...whyNotReturned(program, questions, blockedBy),
    ...questions.flatMap(({ node, name }) =>
      beforeReturns.includes(node) ? manual(node, MESSAGES['before-returned'](name)) : [],
    ),
  ];
}

export function reportQuestions(program: Program): Observation[] {
  const serving = [...connectionsOf(program), ...entriesOf(program)];
  const unserved = requestsOf(program).filter(({ node }) => !serving.some(({ call }) => program.inGroupOf(call, node)));
  return [
    ...problemsOf(program).map((problem) => manual(problem.node, messageFor(program, problem))),
    ...unserved.map(({ node, name }) => manual(node, MESSAGES['asks-client'](name))),
    ...longCallsOf(program).map(({ at, count }) =>
      count > MAX_ROUNDS ? manual(at, MESSAGES['too-many-rounds'](count)) : review(at, MESSAGES['many-rounds']()),
    ),
    ...urlFlows(program),
    ...deprecations(program),
  ];
}
