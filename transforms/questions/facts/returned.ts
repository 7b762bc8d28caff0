// The questions that can be returned as a result, through each function between them and their handlers.
import { closure, groupBy, memoize, unique } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  contains,
  descendants,
  isRepeatable,
  keyOf,
  literalText,
  methodCall,
  ownerOf,
  returnedBy,
  valueOfMember,
  valueUnder,
} from '../../../src/engine/syntax/nodes.js';
import type { Program } from '../../../src/mcp/program.js';
import { askingPlacesOf, isQuestion, requestsOf, type Request } from '../../../src/mcp/question-sites.js';
import { isSdk } from '../../../src/mcp/sdk/routes.js';
import { isWrappedNear } from '../../../src/mcp/sdk/stored-handlers.js';
import { realValuesOf, writtenValueOf } from './constants.js';
import { mayReachOtherClient } from './holders.js';
import { isNamedInCode, isNamedInTests } from './other-users.js';
import { Repetition } from './repetition.js';
import { ancestorsInFunction, precursorsOf, schemaAt, triesAround } from './replay.js';
import { signatureOf, type Signature } from './signatures.js';
import { waitAt, type Wait } from './waits.js';
import { sitesByHandlerOf, waysOf } from './ways.js';

/** A call that needs the context of the request. */
export interface ContextUse {
  node: ts.CallExpression;
  /** Its own function, and each one on the way to it. */
  signatures: Signature[];
}

export interface ReturnedQuestion extends ContextUse, Omit<Request, 'node'> {
  /** For the question itself, and then for each call on the way to it. */
  waits: Wait[];
}

/** How long SDK v1 waits for an answer. */
const DEFAULT_TIMEOUT_MS = 60_000;

export const stepsOf = ({ node, signatures }: ContextUse): ts.CallExpression[] => [
  node,
  ...signatures.flatMap(({ calls }) => calls),
];

function contextUseAt(program: Program, node: ts.Node, name: string): ContextUse | undefined {
  // A test that stands in for the method would no longer see it called.
  if (
    !ts.isCallExpression(node) ||
    !isRepeatable(node.expression) ||
    ts.isOptionalChain(node) ||
    isNamedInTests(program, node, name)
  )
    return undefined;
  const owners = closure([ownerOf(node)], (fn) => signatureOf(program)(fn)?.calls.map(ownerOf) ?? []);
  const signatures = [...owners].flatMap((fn) => signatureOf(program)(fn) ?? []);
  const steps: ts.Node[] = stepsOf({ node, signatures });
  const isWhole =
    signatures.length === owners.size && [...waysOf(program)(node).steps].every((step) => steps.includes(step));
  // Other code can call a handler through its registration, and would take the question for its result.
  const isCalledByOthers =
    isWrappedNear(program, node) ||
    program.readsOf('handler', 'callback').some(({ receiver }) => program.withRole(receiver, 'registered').length > 0);
  return isWhole && !isCalledByOthers ? { node, signatures } : undefined;
}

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

/** Whether all that runs in the round that asks can run again in the round that answers. */
function isSafeToRepeat(program: Program, question: ReturnedQuestion): boolean {
  const repeated = new Repetition(program);
  const { params } = question.given!;
  for (const step of stepsOf(question)) {
    const finals = triesAround(step).flatMap(({ finallyBlock }) => finallyBlock ?? []);
    if (finals.some((block) => contains(block, step) || descendants(block, true).some(ts.isReturnStatement)))
      return false;
    const operands = step === question.node ? [params ?? []].flat() : [step.expression, ...step.arguments];
    repeated.add([...precursorsOf(step), ...[...operands, ...finals].flatMap((code) => descendants(code, true))]);
    repeated.addAlone(step);
    for (const schema of (sitesByHandlerOf(program).get(ownerOf(step)) ?? []).flatMap(schemaAt))
      repeated.addConstant(schema);
  }
  // A page can differ each time that it is fetched, and a model would then be asked about it for ever.
  return repeated.leavesNoTrace() && !(repeated.fetches && question.methods[0] === 'sampling/createMessage');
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
