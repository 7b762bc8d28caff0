// The questions that can be returned as a result, through each function between them and their handlers.
import { memoize } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { methodCall, ownerOf, returnedBy } from '../../../src/engine/syntax/nodes.js';
import {
  contextUseAt,
  passContextTo,
  stepsOf,
  type ContextUse,
  type NoContext,
} from '../../../src/mcp/context-passing/context-use.js';
import { mayReachOtherClient } from '../../../src/mcp/context-passing/holders.js';
import { isNamedInCode } from '../../../src/mcp/context-passing/other-users.js';
import { contextOwnerOf, type Signature } from '../../../src/mcp/context-passing/signatures.js';
import type { Program } from '../../../src/mcp/program.js';
import { isQuestion, requestsOf, type Request } from '../../../src/mcp/question-sites.js';
import { waysOf } from '../../../src/mcp/ways.js';
import { whyNotRepeatable, type NotRepeatable } from '../repetition/safe-to-repeat.js';
import { asksOnce, isOrdinary } from './kinds.js';
import { waitAt, type Wait } from './waits.js';

export interface ReturnedQuestion extends ContextUse, Omit<Request, 'node'> {
  /** For the question itself, and then for each call on the way to it. */
  waits: Wait[];
}

/** A call of `getClientCapabilities`, if the context can be passed down to it. */
export const capabilityCheckAt = (program: Program, node: ts.Node): ContextUse | undefined =>
  methodCall(node)?.name === 'getClientCapabilities' ? contextUseAt(program, node, 'getClientCapabilities') : undefined;

/** What a function's declared type says that it resolves to. */
export function promisedBy({ type }: ts.FunctionLikeDeclaration): ts.TypeNode | undefined {
  return type && ts.isTypeReferenceNode(type) && type.typeName.getText() === 'Promise'
    ? type.typeArguments?.[0]
    : undefined;
}

function canWiden({ fn }: Signature, waits: readonly Wait[]): boolean {
  const promised = promisedBy(fn);
  if (!promised) return !fn.type;
  if (promised.kind === ts.SyntaxKind.VoidKeyword)
    return returnedBy(fn).every((result) => waits.slice(1).some(({ value }) => value === result));
  return !ts.isFunctionTypeNode(promised) && !ts.isConditionalTypeNode(promised);
}

/** Why a question is not returned, and the code that is the cause. */
export type NotReturned =
  | NoContext
  | NotRepeatable
  | { reason: 'unusual-question' | 'other-client' | 'no-place-to-return' | 'asks-again'; at: ts.Node };

function judge(program: Program, request: Request): ReturnedQuestion | NotReturned {
  const { node, name } = request;
  if (!isOrdinary(program, request)) return { reason: 'unusual-question', at: node };
  // The helper asks an old client within its request, and a plain JSON response has no room for that.
  if (name !== 'elicitInput' && name !== 'send' && isNamedInCode(program, node, 'enableJsonResponse'))
    return { reason: 'unusual-question', at: node };
  const use = passContextTo(program, node, name);
  if ('reason' in use) return use;
  const [other] = waysOf(program)(node).inOtherMethods;
  if (other) return { reason: 'indirect', at: other };
  if (mayReachOtherClient(program, use.node)) return { reason: 'other-client', at: node };

  const steps = stepsOf(use);
  const unplaced = steps.find((step) => !waitAt(step) || ownerOf(step) !== contextOwnerOf(step));
  if (unplaced) return { reason: 'no-place-to-return', at: unplaced };
  const repeated = steps.find((step) => !asksOnce(program, step));
  if (repeated) return { reason: 'asks-again', at: repeated };
  const waits = steps.map((step) => waitAt(step)!);
  const narrow = use.signatures.find((signature) => !canWiden(signature, waits));
  if (narrow) return { reason: 'fixed-signature', at: narrow.fn };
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
