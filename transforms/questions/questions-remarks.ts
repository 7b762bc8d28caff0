// What is said of questions, besides their rewrite.
import { keptRootsNear } from './facts/roots.js';
import type { Program } from '../../src/mcp/program.js';
import { causesOf, problemsOf, type Problem } from './facts/problems.js';
import { ancestorsInFunction } from './facts/replay.js';
import { completionNoticesOf, requestsOf } from '../../src/mcp/question-sites.js';
import { waysOf } from './facts/ways.js';
import { dependentsOf } from '../../src/mcp/dependents.js';
import { connectionsOf, entriesOf } from '../../src/mcp/serving.js';
import { basename } from '../../src/engine/paths.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { excerpt, fileOf, keyOf, literalText } from '../../src/engine/syntax/nodes.js';
import { manual, review, type Observation } from '../../src/engine/transform.js';
import { namesOf } from '../../src/mcp/dependents-text.js';

function adviceFor(program: Program, problem: Problem): string {
  const { node, name, reason } = problem;
  const causes = causesOf(program, problem);
  const start = causes[0] === node ? '' : `, by way of ${excerpt(causes[0]!)} in ${basename(fileOf(causes[0]!))}`;
  const refusal = (): string =>
    `New clients are refused by ${namesOf(dependentsOf(program, causes))} until you take that out of \`refuse\`.`;
  switch (reason) {
    case 'outside-request':
      return `\`${name}\` can run outside any request${start}. A 2026-07-28 client is asked only within its own. Ask in the tool, prompt or resource that needs the answer.`;
    case 'other-method':
      return `\`${name}\` can run for a list, a completion or another method that cannot return \`input_required\`${start}. Ask in a tool, a prompt or a resource read.`;
    case 'custom-asking':
      return `The project has a \`${name}\` of its own, which the questions of a 2026-07-28 client would go around. Move what it does to the code that asks.`;
    case 'untraced':
      return `This \`${name}\` request cannot be followed to where it is sent. Send it with the server's or the context's own method.`;
    case 'not-awaited':
      return `Nothing waits for ${excerpt(causes[0]!)}, and a 2026-07-28 client can answer only before it has its result. Await it. ${refusal()}`;
    case 'no-equivalent':
      return `${excerpt(node)} may send something other than elicitation, sampling or roots, which a 2026-07-28 client cannot be sent. Remove it, or write out its \`method\`. ${refusal()}`;
  }
}

const DEPRECATIONS = new Map([
  [
    'sampling/createMessage',
    "Sampling is deprecated in 2026-07-28. It still works. In time, call a model's API directly.",
  ],
  [
    'roots/list',
    'Roots are deprecated in 2026-07-28. They still work. In time, take folders as arguments or settings.',
  ],
]);

function deprecations(program: Program): Observation[] {
  const contexts = program.nodes
    .filter(ts.isPropertyAssignment)
    .filter((member) => keyOf(member) === 'includeContext' && /Servers?$/.test(literalText(member.initializer) ?? ''));
  return [
    ...requestsOf(program).flatMap(({ node, methods }) =>
      methods.flatMap((method) =>
        DEPRECATIONS.has(method) ? review(node, 'deprecated', DEPRECATIONS.get(method)!) : [],
      ),
    ),
    ...contexts
      .filter((member) => !program.inTest(member))
      .map((member) => review(member, 'deprecated', `${excerpt(member)} is deprecated in 2026-07-28. Leave it out.`)),
  ];
}

function urlFlows(program: Program): Observation[] {
  const errors = program.invocations.filter(
    (call) => !program.inTest(call) && program.sdkNameOf(call.expression) === 'UrlElicitationRequiredError',
  );
  return [
    ...completionNoticesOf(program).map((node) =>
      manual(
        node,
        'completion-notice',
        'Revision 2026-07-28 has no `notifications/elicitation/complete`, so a new client never hears it. Have the handler wait for the outcome, or tell the user to call again.',
      ),
    ),
    ...errors.map((call) =>
      manual(
        call,
        'url-error',
        "A 2026-07-28 client gets an internal error in place of this one, and no URL. Await `elicitInput({ mode: 'url', … })` here.",
      ),
    ),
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
    ...problemsOf(program).map((problem) => manual(problem.node, problem.reason, adviceFor(program, problem))),
    ...unserved.map(({ node, name }) =>
      manual(
        node,
        'asks-client',
        `\`${name}\` fails for a 2026-07-28 client, and the code that serves this server is out of sight. Migrate the two together, or have that code keep \`server.connect\`.`,
      ),
    ),
    ...repeated.map(({ node, name }) =>
      review(
        node,
        'many-rounds',
        `\`${name}\` runs in a loop. Each turn is a round for a 2026-07-28 client, and the SDK's client stops after 10. Ask for more at once if there can be that many.`,
      ),
    ),
    ...urlFlows(program),
    ...deprecations(program),
  ];
}
