// The questions that can be returned as a result, through each function between them and their handlers.
import { groupBy, memoize, unique } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  contains,
  isRepeatable,
  keyOf,
  literalText,
  methodCall,
  ownerOf,
  returnedBy,
  valueOfMember,
  valueUnder,
} from '../../../src/engine/syntax/nodes.js';
import { realValuesOf, writtenValueOf } from '../../../src/mcp/constants.js';
import { contextUseAt, stepsOf, type ContextUse } from '../../../src/mcp/context-passing/context-use.js';
import { mayReachOtherClient } from '../../../src/mcp/context-passing/holders.js';
import { isNamedInCode } from '../../../src/mcp/context-passing/other-users.js';
import type { Signature } from '../../../src/mcp/context-passing/signatures.js';
import { ancestorsInFunction, precursorsOf } from '../../../src/mcp/precursors.js';
import type { Program } from '../../../src/mcp/program.js';
import { askingPlacesOf, isQuestion, requestsOf, type Request } from '../../../src/mcp/question-sites.js';
import { isSdk } from '../../../src/mcp/sdk/routes.js';
import { waysOf } from '../../../src/mcp/ways.js';
import { isSafeToRepeat } from '../repetition/safe-to-repeat.js';
import { waitAt, type Wait } from './waits.js';

export interface ReturnedQuestion extends ContextUse, Omit<Request, 'node'> {
  /** For the question itself, and then for each call on the way to it. */
  waits: Wait[];
}

/** How long SDK v1 waits for an answer. */
const DEFAULT_TIMEOUT_MS = 60_000;

/** A call of `getClientCapabilities`, if the context can be passed down to it. */
export const capabilityCheckAt = (program: Program, node: ts.Node): ContextUse | undefined =>
  methodCall(node)?.name === 'getClientCapabilities' ? contextUseAt(program, node, 'getClientCapabilities') : undefined;

function numberOf(node: ts.Node): number {
  const value = writtenValueOf(node);
  if (ts.isNumericLiteral(value)) return Number(value.text);
  return ts.isBinaryExpression(value) && value.operatorToken.kind === ts.SyntaxKind.AsteriskToken
    ? numberOf(value.left) * numberOf(value.right)
    : NaN;
}

/** A new client has no deadline, so a question that is meant to end early keeps waiting in the process. */
const onlyConcernsOldClients = (options: ts.Node): boolean =>
  ts.isObjectLiteralExpression(options) &&
  options.properties.every((member) => {
    const [key, value] = [keyOf(member), valueOfMember(member)];
    if (key === 'timeout') return numberOf(value) >= DEFAULT_TIMEOUT_MS;
    return key === 'signal'
      ? value.getText().endsWith('.mcpReq.signal')
      : key === 'relatedRequestId' && isRepeatable(value);
  });

/** Whether the call takes `{ method, params }` and the schema of the result. */
export const takesWholeRequest = ({ name }: Pick<Request, 'name'>): boolean =>
  /^(request|send|sendRequest)$/.test(name);

/** A form, a message with no tools, or the roots. */
function isOrdinary(program: Program, request: Request): boolean {
  const { methods, given } = request;
  if (!given || methods.length !== 1 || (given.options && !onlyConcernsOldClients(given.options))) return false;
  const isWhole = takesWholeRequest(request);
  if (
    isWhole &&
    !(
      literalText(valueUnder(given.params, 'method')) &&
      isRepeatable((request.node as ts.CallExpression).arguments[1] ?? request.node)
    )
  )
    return false;
  const params = isWhole ? valueUnder(given.params, 'params') : given.params;
  if (methods[0] === 'roots/list' || !params) return methods[0] === 'roots/list' && !params;
  const written = realValuesOf(program, params)
    .filter(({ kind, module }) => !(kind === 'opaque' && isSdk(module)))
    .map(({ node }) => node);
  return (
    written.length > 0 &&
    written.every(
      (literal) =>
        literal &&
        ts.isObjectLiteralExpression(literal) &&
        !literal.properties.some((member) => /^(|tools|toolChoice|task)$/.test(keyOf(member) ?? '')) &&
        (!valueUnder(literal, 'mode') || literalText(valueUnder(literal, 'mode')) === 'form'),
    )
  );
}

/** For each function, the places in it that lead to a question. */
const askingStepsOf = memoize((program: Program) =>
  groupBy(unique(askingPlacesOf(program).flatMap((node) => [...waysOf(program)(node).steps])), ownerOf),
);

/** A retry brings the answers of the last round only, so no run of the function may ask twice. */
function asksOnce(program: Program, step: ts.Node): boolean {
  const follows = (later: ts.Node, earlier: ts.Node): boolean =>
    contains(later, earlier) || precursorsOf(later).includes(earlier);
  return (
    !ancestorsInFunction(step).some((outer) => ts.isIterationStatement(outer, false)) &&
    askingStepsOf(program)
      .get(ownerOf(step))!
      .every((other) => other === step || !(follows(other, step) || follows(step, other)))
  );
}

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
