// The requests to a client that revision 2026-07-28 has no way to make.
import { memoize } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { keyOf, literalText, methodCall, ownerOf } from '../../../src/engine/syntax/nodes.js';
import { mayChange, passContextTo } from '../../../src/mcp/context-passing/context-use.js';
import type { Program } from '../../../src/mcp/program.js';
import {
  QUESTION_METHODS,
  askingPlacesOf,
  capabilityChecksOf,
  customAskingOf,
  isQuestion,
  requestsOf,
  type ClientCall,
  type Request,
} from '../../../src/mcp/question-sites.js';
import { keptRootsNear, listsWithoutRootsOf } from '../../../src/mcp/roots.js';
import { callPathsOf } from '../../../src/mcp/call-paths.js';
import { isDetached } from './detached.js';

export interface Problem extends ClientCall {
  reason:
    'outside-request' | 'other-method' | 'custom-asking' | 'untraced' | 'not-awaited' | 'no-equivalent' | 'not-asked';
}

/** True if it lies within tools, prompts or resources, which can refuse new clients while the rest serves them. */
const needsRefusal = ({ reason }: Problem): boolean => reason === 'not-awaited' || reason === 'no-equivalent';

/** True if the server can serve new clients all the same. */
export const allowsNewClients = (problem: Problem): boolean => needsRefusal(problem) || problem.reason === 'not-asked';

/** Where a method that cannot ask needs the answer. */
const inOtherMethodOf = (program: Program, { node, name }: ClientCall): ts.Node | undefined =>
  [...callPathsOf(program)(node).inOtherMethods].find(
    (step) => name !== 'listRoots' || !listsWithoutRootsOf(program).includes(ownerOf(step)),
  );

/** The places in the code that cause the problem. */
export function causesOf(program: Program, problem: Problem): ts.Node[] {
  const { node, reason } = problem;
  if (['custom-asking', 'untraced', 'no-equivalent', 'not-asked'].includes(reason)) return [node];
  const { outside, inHook, unawaited } = callPathsOf(program)(node);
  if (reason === 'not-awaited') return [...unawaited];
  return [(reason === 'other-method' ? inOtherMethodOf(program, problem) : (outside ?? inHook))!];
}

function reasonFor(program: Program, request: Request): Problem['reason'] | undefined {
  const { outside, inHook, unawaited, firstSteps } = callPathsOf(program)(request.node);
  // Roots that are kept are asked for before the call, whoever then reads them.
  const isKept = keptRootsNear(program, request.node).includes(request.node);
  if (!isKept && unawaited.size > 0 && isDetached(program, request)) return 'not-asked';
  if (outside || (inHook && !isKept)) return 'outside-request';
  if (inOtherMethodOf(program, request)) return 'other-method';
  if (firstSteps.size === 0 || isKept) return undefined;
  return !isQuestion(request) ? 'no-equivalent' : unawaited.size > 0 ? 'not-awaited' : undefined;
}

const asksNear = (program: Program, near: ts.Node): boolean =>
  askingPlacesOf(program).some((node) => program.inGroupOf(near, node));

export const problemsOf = memoize((program: Program): Problem[] => {
  // A request that is built in one place and sent, out of sight, in another.
  const untraced = program.nodes
    .filter(ts.isPropertyAssignment)
    .filter((member) => keyOf(member) === 'method' && QUESTION_METHODS.has(literalText(member.initializer) ?? ''))
    .filter((member) => !program.inTest(member) && !asksNear(program, member));
  return [
    ...requestsOf(program).flatMap((request) => {
      const reason = reasonFor(program, request);
      return reason ? [{ node: request.node, name: request.name, reason }] : [];
    }),
    ...untraced.map((node): Problem => ({ node, name: literalText(node.initializer)!, reason: 'untraced' })),
    ...customAskingOf(program)
      .filter((node) => asksNear(program, node))
      .map((node): Problem => ({ node, name: keyOf(node) ?? 'jsonSchemaValidator', reason: 'custom-asking' })),
  ];
});

/** The places in a group of files that make a tool, prompt or resource refuse new clients. */
export const unservedCausesNear = (program: Program, near: ts.Node): ts.Node[] =>
  problemsOf(program)
    .filter((problem) => needsRefusal(problem) && program.inGroupOf(near, problem.node))
    .flatMap((problem) => causesOf(program, problem));

/** The checks of a client's capabilities that belong to a question, and can be given the context of its request. */
export const checksWithinCallsOf = memoize((program: Program): ts.Node[] =>
  capabilityChecksOf(program).flatMap(({ node, name }) => {
    const { outside, inHook, inOtherMethods } = callPathsOf(program)(node);
    if (outside || inHook || inOtherMethods.size > 0 || !asksNear(program, node)) return [];
    const use = methodCall(node)?.name === name ? passContextTo(program, node, name) : undefined;
    return use && !('reason' in use) && mayChange(program, use, 'questions') ? node : [];
  }),
);
