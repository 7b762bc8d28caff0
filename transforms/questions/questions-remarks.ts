// What is said of questions, besides their rewrite.
import type { Message } from '../../src/engine/messages.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { keyOf, literalText } from '../../src/engine/syntax/nodes.js';
import { manual, review, type Observation } from '../../src/engine/transform.js';
import { dependentsOf } from '../../src/mcp/dependents.js';
import { ancestorsInFunction } from '../../src/mcp/precursors.js';
import type { Program } from '../../src/mcp/program.js';
import { completionNoticesOf, requestsOf } from '../../src/mcp/question-sites.js';
import { connectionsOf, entriesOf } from '../../src/mcp/serving.js';
import { waysOf } from '../../src/mcp/ways.js';
import { causesOf, problemsOf, type Problem } from './facts/problems.js';
import { keptRootsNear } from '../../src/mcp/roots.js';
import { DEPRECATIONS, MESSAGES } from './questions-messages.js';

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
  const errors = program.invocations.filter(
    (call) => !program.inTest(call) && program.sdkNameOf(call.expression) === 'UrlElicitationRequiredError',
  );
  return [
    ...completionNoticesOf(program).map((node) => manual(node, MESSAGES['completion-notice']())),
    ...errors.map((call) => manual(call, MESSAGES['url-error']())),
  ];
}

export function remarksOn(program: Program): Observation[] {
  const serving = [...connectionsOf(program), ...entriesOf(program)];
  const unserved = requestsOf(program).filter(({ node }) => !serving.some(({ call }) => program.inGroupOf(call, node)));
  // Kept roots are asked for once, ahead of the call.
  const repeated = requestsOf(program).filter(
    ({ node }) =>
      !keptRootsNear(program, node).includes(node) &&
      [...waysOf(program)(node).steps]
        .flatMap(ancestorsInFunction)
        .some((outer) => ts.isIterationStatement(outer, false)),
  );
  return [
    ...problemsOf(program).map((problem) => manual(problem.node, messageFor(program, problem))),
    ...unserved.map(({ node, name }) => manual(node, MESSAGES['asks-client'](name))),
    ...repeated.map(({ node, name }) => review(node, MESSAGES['many-rounds'](name))),
    ...urlFlows(program),
    ...deprecations(program),
  ];
}
