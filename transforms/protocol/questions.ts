// Revision 2026-07-28 has no requests from server to client. A question is a result, and the answer comes with a retry.
import { ts } from 'ts-morph';
import { requestHelper } from '../../src/analysis/helper-imports.js';
import { programOf, type Program } from '../../src/analysis/program.js';
import { plainQuestionsOf, type PlainQuestion } from '../../src/analysis/questions/plain.js';
import { causesOf, checksWithinCallsOf, isContained, problemsOf } from '../../src/analysis/questions/problems.js';
import { divideByReplay } from '../../src/analysis/questions/replayed.js';
import { earlyBindingsOf, requestsOf, type Request } from '../../src/analysis/questions/sites.js';
import { dependentsOf, type Dependents } from '../../src/analysis/sdk/dependents.js';
import { entriesOf, type Entry } from '../../src/analysis/sdk/serving.js';
import { groupBy, memoize } from '../../src/engine/collections.js';
import { isIgnoredByComment } from '../../src/engine/ignore-comments.js';
import {
  descendants,
  excerpt,
  fileOf,
  keyOf,
  literalText,
  methodCall,
  valueUnder,
} from '../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../src/engine/syntax/parse.js';
import { replace, wrapInCall } from '../../src/engine/syntax/rewrite.js';
import { quoted, styleAt } from '../../src/engine/syntax/style.js';
import { fixed, manual, review, type Observation } from '../../src/engine/transform.js';
import type { Migration } from '../settings.js';
import { literalOf, namesOf } from './dependents-text.js';
import { plainFix } from './questions-plain.js';
import { remarksOn } from './questions-remarks.js';
import { helperCallsFor, wrapServed } from './served-wrapper.js';

/** The names that the code of a group mentions, in its tests and outside them. */
const namesIn = memoize((program: Program) =>
  memoize((group: readonly string[]) => {
    const namesOfFiles = (inTests: boolean): Set<string> =>
      new Set(
        group
          .filter((file) => program.graph.isTest(file) === inTests)
          .flatMap((file) => program.project.sources.get(file) ?? [])
          .flatMap((source) =>
            nodesOf(source)
              .filter(ts.isIdentifier)
              .map(({ text }) => text),
          ),
      );
    return { tests: namesOfFiles(true), code: namesOfFiles(false) };
  }),
);

/** Whether the code that asks can change, as far as the rest of the project goes. */
function mayRewrite(program: Program, { node, name }: PlainQuestion): boolean {
  const { tests, code } = namesIn(program)(program.graph.groupOf(fileOf(node)));
  return !(
    program.project.isIgnored(fileOf(node)) ||
    isIgnoredByComment(node.getSourceFile(), node.getStart(), 'questions') ||
    // A test stands in for the call.
    tests.has(name) ||
    // Behind a stand-in, the server itself speaks the old protocol.
    code.has('standInFor') ||
    // The helper asks an old client within its request, and a plain JSON response has no room for that.
    (name !== 'elicitInput' && name !== 'send' && code.has('enableJsonResponse'))
  );
}

function returned(program: Program, questions: readonly PlainQuestion[]): Observation[] {
  return [...groupBy(questions, ({ node }) => fileOf(node)).values()].flatMap((own) =>
    own.map(({ node, name }, index) =>
      fixed(
        node,
        'returned',
        `The handler returns this \`${name}\` as its result, and runs again with the answer.`,
        index === 0 ? plainFix(program, own) : [],
      ),
    ),
  );
}

/** What else has to change for `withQuestions` to get every question. */
function rerouted(program: Program, isNear: (node: ts.Node) => boolean): Observation[] {
  const { project } = program;
  const shared = program
    .callsOfFunction('standInFor')
    .flatMap(({ arguments: [server] }) => (server && isNear(server) && !program.inTest(server) ? server : []))
    .filter((server) => !ts.isCallExpression(server) || program.sdkNameOf(server.expression) !== 'relayQuestions');
  return [
    ...shared.map((server) => {
      const helper = requestHelper(project, server, 'relayQuestions');
      const message = `${excerpt(server)} asks the client whose request it is working on.`;
      return fixed(server, 'relayed', message, [helper, ...wrapInCall(server, helper.local)]);
    }),
    ...earlyBindingsOf(program)
      .filter(isNear)
      .map((binding) => {
        const helper = requestHelper(project, binding, 'lateBound');
        const name = quoted(styleAt(binding), keyOf(methodCall(binding)!.receiver)!);
        return fixed(
          binding,
          'late-bound',
          `${excerpt(binding)} would keep a method that only old clients can answer.`,
          [helper, replace(binding, `${helper.local}(${binding.arguments[0]!.getText()}, ${name})`)],
        );
      }),
  ];
}

/** An earlier run listed these for replay, and the code has changed since. */
function staleReplays(wrappers: readonly ts.CallExpression[], suspended: Dependents): Observation[] {
  return wrappers.flatMap(({ arguments: [, options] }) =>
    [...suspended].flatMap(([method, names]) => {
      const listed = valueUnder(valueUnder(options, 'replay'), method);
      const stale = (listed ? descendants(listed) : []).find((name) => {
        const text = literalText(name);
        return text !== undefined && (name === listed || names === 'all' || names.has(text));
      });
      const message = `${stale?.getText()} is replayed, and may now do more than compute before it asks. That would run again for each answer. Take it out of \`replay\`.`;
      return stale ? manual(stale, 'stale-replay', message) : [];
    }),
  );
}

function deployment({ call }: Entry, replayed: Dependents, suspended: Dependents): Observation[] {
  const waiting = `${namesOf(suspended)} may act before asking, so a call waits in its process for the answer. With several instances, a new client's retry has to reach the same one.`;
  const key = `Set MCP_REQUEST_STATE_KEY to one secret of 32 characters or more on every instance. Without it, only the process that asked accepts the answer${replayed.size > 0 ? ` for ${namesOf(replayed)}` : ''}.`;
  return [
    ...(suspended.size > 0 ? [review(call, 'same-instance', waiting)] : []),
    ...(replayed.size + suspended.size > 0 ? [review(call, 'state-key', key)] : []),
  ];
}

function serve(program: Program, entry: Entry, requests: readonly Request[]): Observation[] {
  const { call, isHttp } = entry;
  const problems = problemsOf(program).filter(
    (problem) => isContained(problem) && program.inGroupOf(call, problem.node),
  );
  const refused = dependentsOf(
    program,
    problems.flatMap((problem) => causesOf(program, problem)),
  );
  const { replayed, suspended } = divideByReplay(program, requests);
  const wrappers = helperCallsFor(program, entry, 'withQuestions');
  if (wrappers.length > 0) return staleReplays(wrappers, suspended);

  // One process has no use for replay. Behind a stand-in, a handler that is left waiting would never be let go of.
  const mayReplay =
    isHttp && !program.callsOfFunction('standInFor').some((standIn) => program.inGroupOf(call, standIn));
  const [replay, waiting]: [Dependents, Dependents] = mayReplay
    ? [replayed, suspended]
    : [
        new Map(),
        dependentsOf(
          program,
          requests.map(({ node }) => node),
        ),
      ];
  const options = Object.entries({ replay, refuse: refused })
    .filter(([, list]) => list.size > 0)
    .map(([key, list]) => `${key}: ${literalOf(list, styleAt(call))}`);
  const helper = requestHelper(program.project, call, 'withQuestions');
  const fix = [helper, ...wrapServed(program, entry, helper.local, options[0] ? `, { ${options.join(', ')} }` : '')];
  const served = 'New clients get questions as results, and their capabilities are read from each request.';
  return [
    replay.size > 0
      ? fixed(call, 'replayed', `${served} For each answer, ${namesOf(replay)} can run again on any instance.`, fix)
      : fixed(call, 'suspended', `${served} A handler waits for its answer, so nothing runs twice.`, fix),
    ...(isHttp ? deployment(entry, replay, waiting) : []),
  ];
}

function migrate(program: Program, entries: readonly Entry[]): Observation[] {
  const isNear = (node: ts.Node): boolean => program.inGroupOf(entries[0]!.call, node);
  const isWrapped = entries.every((entry) => helperCallsFor(program, entry, 'withQuestions').length > 0);
  const plain = plainQuestionsOf(program).filter(
    (question) => !isWrapped && isNear(question.node) && mayRewrite(program, question),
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
  role: 'needed',
  run(project) {
    const program = programOf(project);
    const groups = groupBy(entriesOf(program), ({ call }) => program.graph.groupOf(fileOf(call)));
    return [...[...groups.values()].flatMap((entries) => migrate(program, entries)), ...remarksOn(program)];
  },
};
