// The questions that can be returned as a result, through each function between them and their handlers.
import { memoize } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { methodCall } from '../../../src/engine/syntax/nodes.js';
import {
  passContextTo,
  stepsOf,
  type ContextUse,
  type NoContext,
} from '../../../src/mcp/context-passing/context-use.js';
import { mayReachOtherClient } from '../../../src/mcp/context-passing/holders.js';
import { isNamedInCode } from '../../../src/mcp/context-passing/other-users.js';
import type { Signature } from '../../../src/mcp/context-passing/signatures.js';
import type { Program } from '../../../src/mcp/program.js';
import { isQuestion, requestsOf, type Request } from '../../../src/mcp/question-sites.js';
import { canAsk, sitesByHandlerOf } from '../../../src/mcp/call-paths.js';
import { whyNotRepeatable, type NotRepeatable } from '../repetition/safe-to-repeat.js';
import { waitsFor } from './promise-all.js';
import { kindOf } from './kinds.js';
import { testThatWouldBreak } from './affected-tests.js';
import type { Wait } from './waits.js';
import { canWiden } from './return-types.js';

export interface ReturnedQuestion extends ContextUse, Omit<Request, 'node'> {
  /** For the question itself, and then for each call on the way to it. */
  waits: Wait[];
}

/** A call of `getClientCapabilities`, if the context can be passed down to it. */
export function capabilityCheckAt(program: Program, node: ts.Node): ContextUse | undefined {
  const use =
    methodCall(node)?.name === 'getClientCapabilities'
      ? passContextTo(program, node, 'getClientCapabilities')
      : undefined;
  return use && 'reason' in use ? undefined : use;
}

/** Why a question is not returned, and the code that is the cause. */
export type NotReturned =
  NoContext | NotRepeatable | { reason: 'unusual-question' | 'other-client' | 'no-place-to-return'; at: ts.Node };

function judge(program: Program, request: Request): ReturnedQuestion | NotReturned {
  const { node, name } = request;
  if (!kindOf(program, request)) return { reason: 'unusual-question', at: node };
  // The helper asks an old client within its request, and a plain JSON response has no room for that.
  if (name !== 'elicitInput' && name !== 'send' && isNamedInCode(program, node, 'enableJsonResponse'))
    return { reason: 'unusual-question', at: node };
  const use = passContextTo(program, node, name);
  if ('reason' in use) return use;
  const cannotAsk = ({ fn }: Signature): boolean =>
    (sitesByHandlerOf(program).get(fn) ?? []).some((site) => !canAsk(program, site));
  const other = use.signatures.find(cannotAsk);
  if (other) return { reason: 'fixed-signature', at: other.fn };
  const test = use.keepsCall && ts.isArrayLiteralExpression(node.parent) ? node : testThatWouldBreak(program, use);
  if (test) return { reason: 'tested', at: test };
  if (mayReachOtherClient(program, use.node)) return { reason: 'other-client', at: node };

  const steps = stepsOf(use);
  const unplaced = steps.find((step) => !waitsFor(program, step));
  if (unplaced) return { reason: 'no-place-to-return', at: unplaced };
  const waits = steps.flatMap((step) => waitsFor(program, step)!);
  const narrow = use.signatures.flatMap(({ fn, types }) => [fn, ...types]).find((fn) => !canWiden(fn, waits));
  if (narrow) return { reason: 'fixed-signature', at: narrow };
  const question = { ...request, ...use, waits };
  return whyNotRepeatable(program, question) ?? question;
}

/** For each question, by its node, how it is returned or why it is not. */
export const verdictsOf = memoize(
  (program: Program): Map<ts.Node, ReturnedQuestion | NotReturned> =>
    new Map(
      requestsOf(program)
        .filter(isQuestion)
        .map((request) => [request.node, judge(program, request)]),
    ),
);

export const returnableQuestionsOf = (program: Program): ReturnedQuestion[] =>
  [...verdictsOf(program).values()].flatMap((verdict) => ('reason' in verdict ? [] : verdict));
