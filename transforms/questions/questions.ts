// Revision 2026-07-28 has no requests from server to client. A question is a result, and the answer comes with a retry.
import { keptRootsNear } from './facts/roots.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { plainQuestionsOf, type PlainQuestion } from './facts/plain.js';
import { checksWithinCallsOf } from './facts/problems.js';
import { requestsOf } from '../../src/mcp/question-sites.js';
import { entriesOf, type Entry } from '../../src/mcp/serving.js';
import { groupBy } from '../../src/engine/collections.js';
import { isIgnoredByComment } from '../../src/engine/ignore-comments.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { fileOf } from '../../src/engine/syntax/nodes.js';
import { fixed, type Observation } from '../../src/engine/transform.js';
import type { Migration } from '../../src/mcp/settings.js';
import { plainFix } from './questions-plain.js';
import { remarksOn } from './questions-remarks.js';
import { rerouted, serve } from './questions-serving.js';
import { helperCallsFor } from '../../src/mcp/served-wrapper.js';
import { MESSAGES } from './questions-messages.js';

function returned(program: Program, questions: readonly PlainQuestion[]): Observation[] {
  return [...groupBy(questions, ({ node }) => fileOf(node)).values()].flatMap((own) =>
    own.map(({ node, name }, index) => fixed(node, MESSAGES.returned(name), index === 0 ? plainFix(program, own) : [])),
  );
}

function migrate(program: Program, entries: readonly Entry[]): Observation[] {
  const isNear = (node: ts.Node): boolean => program.inGroupOf(entries[0]!.call, node);
  const isWrapped = entries.every((entry) => helperCallsFor(program, entry, 'withQuestions').length > 0);
  // A question that may not be touched still has to be converted.
  const isIgnored = (node: ts.Node): boolean =>
    program.project.isIgnored(fileOf(node)) || isIgnoredByComment(node.getSourceFile(), node.getStart(), 'questions');
  const plain = plainQuestionsOf(program).filter(
    ({ node }) => !isWrapped && isNear(node) && !isIgnored(node) && !keptRootsNear(program, node).includes(node),
  );
  const rest = requestsOf(program).filter(
    ({ node }) => isNear(node) && !plain.some((question) => question.node === node),
  );
  const needsHelper = rest.length > 0 || checksWithinCallsOf(program).some(isNear);
  return [
    ...returned(program, plain),
    ...(needsHelper ? [...entries.flatMap((entry) => serve(program, entry, rest)), ...rerouted(program, isNear)] : []),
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
