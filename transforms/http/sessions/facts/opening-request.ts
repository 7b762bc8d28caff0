// Which parts of the request that opens a session come again with each later request.
import { constantTextOf, startsOf } from '../../../../src/analysis/sources.js';
import { memoize } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  invocationOf,
  isArgument,
  isEquality,
  isInvocation,
  isWritten,
  keyOf,
  literalText,
  outermost,
  type Invocation,
} from '../../../../src/engine/syntax/nodes.js';
import { isUseOfBinding } from '../../../../src/engine/syntax/scopes.js';
import type { Program } from '../../../../src/mcp/program.js';
import type { MemberChain } from '../../facts/member-chains.js';
import { isLogical } from '../../facts/reachability.js';
import { SESSION_HEADER } from '../../facts/session-signs.js';

/** The members under which frameworks keep the request and the response. */
const HOLDERS = /^(req|request|raw|res|response)$/;
const HEADER_GETTERS = /^(get|header|getHeader)$/;
/** A client sends every request to one address, and the specification has it authorize each. */
const REPEATED = /^(method|url|originalUrl|baseUrl|path|params?|query|queries|host|hostname|protocol|secure|auth|env)$/;
const REPEATED_HEADERS = /^(authorization|host|origin|accept|content-type)$/i;

const ANSWERS =
  /^(status|statusCode|code|json|send|sendStatus|text|end|write|writeHead|set|setHeader|type|hijack|sent|headersSent|writableEnded|on|once)$/;

export function isOnlyTested(node: ts.Node): boolean {
  const { parent } = outermost(node);
  return (
    ts.isIfStatement(parent) ||
    ts.isTypeOfExpression(parent) ||
    ts.isPrefixUnaryExpression(parent) ||
    (isLogical(parent) && isOnlyTested(parent))
  );
}

/** The id of a message may go into an answer. A notification has none, so no test may depend on it. */
const isNeverTested = (read: ts.Node): boolean =>
  !isOnlyTested(read) &&
  !isEquality(outermost(read).parent) &&
  (outermost(read).parent as ts.ConditionalExpression).condition !== outermost(read);

const isCallOfNext = (program: Program, use: ts.Node): boolean =>
  invocationOf(use) !== undefined && program.flow.valuesOf(use).some(({ kind }) => kind === 'opaque');

const messageStartsOf = memoize(
  (program: Program): Set<ts.Node> =>
    new Set(
      program
        .callsOfMethod(['handleRequest'], 'transport')
        .flatMap(({ call }) => call.arguments.slice(2))
        .flatMap((body) => startsOf(program, body, isInvocation))
        .filter((start) => !ts.isObjectLiteralExpression(start)),
    ),
);

/** A variable for the body of the request, however that was parsed. */
export const holdsMessage = (program: Program, node: ts.Node): boolean =>
  isUseOfBinding(node) &&
  !isWritten(node) &&
  startsOf(program, node, isInvocation).some((start) => messageStartsOf(program).has(start));

/** Whether a request or its body is only handed to the SDK, tested for being there, or read for the id of an error. */
export function isUsedAsAnyMessage(program: Program, use: ts.Node): boolean {
  const call = isArgument(use) ? (outermost(use).parent as Invocation) : undefined;
  if (!call) return isOnlyTested(use) || (keyOf(accessOn(use) ?? use) === 'id' && isNeverTested(accessOn(use) ?? use));
  return (
    /(\.handleRequest|^Array\.isArray)$/.test(call.expression.getText()) ||
    program.sdkNameOf(call.expression) !== undefined
  );
}

/** The name of the header that a chain reads, if it is written out. */
function headerOf(program: Program, steps: readonly ts.Node[]): string | undefined {
  const step = steps.find((candidate) => keyOf(candidate) !== 'headers');
  if (!step) return undefined;
  if (HEADER_GETTERS.test(keyOf(step) ?? '')) return constantTextOf(program, invocationOf(step)?.arguments?.[0]);
  return ts.isElementAccessExpression(step) ? constantTextOf(program, step.argumentExpression) : keyOf(step);
}

/** Whether a use of what a framework handed in only answers the request, or reads what every request repeats. */
export function isSameForEachRequest(program: Program, use: ts.Node, chain: MemberChain): boolean {
  const start = chain.steps.findIndex((step) => !HOLDERS.test(keyOf(step) ?? ''));
  const steps = start < 0 ? [] : chain.steps.slice(start);
  const [first, second] = steps.map((step) => keyOf(step) ?? '');
  if (first === undefined || (first === 'body' && second === undefined))
    return isUsedAsAnyMessage(program, use) || isCallOfNext(program, use);
  if (first === 'body') return second === 'id' && isNeverTested(use);
  const setsHeader = first === 'header' && invocationOf(steps[0]!)?.arguments?.length === 2;
  if (first === 'headers' || (HEADER_GETTERS.test(first) && !setsHeader)) {
    const header = headerOf(program, steps) ?? '';
    return REPEATED_HEADERS.test(header) || SESSION_HEADER.test(header);
  }
  if (/^(on|once)$/.test(first))
    return /^(close|finish|error)$/.test(literalText(invocationOf(steps[0]!)?.arguments?.[0]) ?? '');
  const isRead = steps.length === 1 || !invocationOf(use) || (keyOf(steps.at(-1)!) ?? '') in String.prototype;
  return setsHeader || (REPEATED.test(first) && isRead) || ANSWERS.test(first);
}
