// The questions that can be returned as a result, through each function between them and their handlers.
import { memoize } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { methodCall, returnedBy } from '../../../src/engine/syntax/nodes.js';
import { contextUseAt, stepsOf, type ContextUse } from '../../../src/mcp/context-passing/context-use.js';
import { mayReachOtherClient } from '../../../src/mcp/context-passing/holders.js';
import { isNamedInCode } from '../../../src/mcp/context-passing/other-users.js';
import type { Signature } from '../../../src/mcp/context-passing/signatures.js';
import type { Program } from '../../../src/mcp/program.js';
import { isQuestion, requestsOf, type Request } from '../../../src/mcp/question-sites.js';
import { isSafeToRepeat } from '../repetition/safe-to-repeat.js';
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

function returnedQuestion(program: Program, request: Request): ReturnedQuestion | undefined {
  const { node, name } = request;
  if (!isQuestion(request) || !isOrdinary(program, request)) return undefined;
  // The helper asks an old client within its request, and a plain JSON response has no room for that.
  if (name !== 'elicitInput' && name !== 'send' && isNamedInCode(program, node, 'enableJsonResponse')) return undefined;
  const use = contextUseAt(program, node, name);
  if (!use || mayReachOtherClient(program, use.node)) return undefined;
  const steps = stepsOf(use);
  const waits = steps.flatMap((step) => waitAt(step) ?? []);
  const question = { ...request, ...use, waits };
  return waits.length === steps.length &&
    steps.every((step) => asksOnce(program, step)) &&
    use.signatures.every((signature) => canWiden(signature, waits)) &&
    isSafeToRepeat(program, question)
    ? question
    : undefined;
}

export const returnableQuestionsOf = memoize((program: Program): ReturnedQuestion[] =>
  requestsOf(program).flatMap((request) => returnedQuestion(program, request) ?? []),
);
