// Revision 2026-07-28 has no requests from server to client. A question is a result, and the answer comes with a retry.
import { groupBy } from '../../src/engine/collections.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { fileOf } from '../../src/engine/syntax/nodes.js';
import { fixed, manual, type Observation } from '../../src/engine/transform.js';
import { mayChange } from '../../src/mcp/context-passing/context-use.js';
import { unusedAfter } from '../../src/mcp/context-passing/unused-servers.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { earlyBindingsOf, requestsOf } from '../../src/mcp/question-sites.js';
import { helperCallsFor } from '../../src/mcp/served-wrapper.js';
import { entriesOf, type Entry } from '../../src/mcp/serving.js';
import type { Migration } from '../../src/mcp/settings.js';
import { checksWithinCallsOf } from './facts/problems.js';
import { keptRootsNear } from './facts/roots.js';
import { MESSAGES } from './questions-messages.js';
import { remarksOn } from './questions-remarks.js';
import { capabilityCheckAt, returnableQuestionsOf, type ReturnedQuestion } from './returned/returnable.js';
import { returnFix } from './returned/rewrite.js';
import { boundLate, serve } from './suspended/serving.js';

/** Those that leave no unused declaration behind. */
function leavingNothingUnused(program: Program, questions: readonly ReturnedQuestion[]): ReturnedQuestion[] {
  const isClean = (some: readonly ReturnedQuestion[]): boolean => unusedAfter(program, some) !== undefined;
  if (isClean(questions)) return [...questions];
  return questions.reduce<ReturnedQuestion[]>((kept, next) => (isClean([...kept, next]) ? [...kept, next] : kept), []);
}

function migrate(program: Program, entries: readonly Entry[]): Observation[] {
  const isNear = (node: ts.Node): boolean => program.inGroupOf(entries[0]!.call, node);
  const isWrapped = entries.every((entry) => helperCallsFor(program, entry, 'withQuestions').length > 0);
  if (!isWrapped && program.callsOfFunction('standInFor').some(isNear))
    return requestsOf(program).flatMap(({ node, name }) =>
      isNear(node) ? manual(node, MESSAGES['shared-instance'](name)) : [],
    );

  const returned = leavingNothingUnused(
    program,
    (isWrapped ? [] : returnableQuestionsOf(program)).filter(
      (question) =>
        isNear(question.node) &&
        mayChange(program, question, 'questions') &&
        !keptRootsNear(program, question.node).includes(question.node),
    ),
  );
  const rest = requestsOf(program).filter(
    ({ node }) => isNear(node) && !returned.some((question) => question.node === node),
  );
  const checks = checksWithinCallsOf(program).filter(isNear);
  const passable = checks
    .flatMap((check) => (isWrapped ? [] : (capabilityCheckAt(program, check) ?? [])))
    .filter((check) => mayChange(program, check, 'questions'));
  // `withQuestions` has every check read the request, so none is rewritten beside it.
  const needsHelper = rest.length > 0 || passable.length < checks.length;
  const rewritten = needsHelper ? [] : passable;
  const findings = [
    ...returned.map(({ node, name }) => ({ node, message: MESSAGES.returned(name) })),
    ...rewritten.map(({ node }) => ({ node, message: MESSAGES.capabilities() })),
  ];
  return [
    ...findings.map(({ node, message }, index) =>
      fixed(node, message, index === 0 ? returnFix(program, returned, rewritten) : []),
    ),
    ...(needsHelper
      ? [
          ...entries.flatMap((entry) => serve(program, entry, rest)),
          ...earlyBindingsOf(program)
            .filter(isNear)
            .map((binding) => boundLate(program, binding)),
        ]
      : []),
  ];
}

export const questions: Migration = {
  id: 'questions',
  after: ['serve-stdio'],
  role: 'needed',
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    const groups = groupBy(entriesOf(program), ({ call }) => program.graph.groupOf(fileOf(call)));
    return [...[...groups.values()].flatMap((entries) => migrate(program, entries)), ...remarksOn(program)];
  },
};
