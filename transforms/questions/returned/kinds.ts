// The kinds of question that can be returned, and how many a call may ask.
import { groupBy, memoize, unique } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  contains,
  isRepeatable,
  keyOf,
  literalText,
  ownerOf,
  valueOfMember,
  valueUnder,
} from '../../../src/engine/syntax/nodes.js';
import { realValuesOf, writtenValueOf } from '../../../src/mcp/constants.js';
import { ancestorsInFunction, precursorsOf } from '../../../src/mcp/precursors.js';
import type { Program } from '../../../src/mcp/program.js';
import { askingPlacesOf, type Request } from '../../../src/mcp/question-sites.js';
import { isSdk } from '../../../src/mcp/sdk/routes.js';
import { waysOf } from '../../../src/mcp/ways.js';

/** How long SDK v1 waits for an answer. */
const DEFAULT_TIMEOUT_MS = 60_000;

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
export function isOrdinary(program: Program, request: Request): boolean {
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
export function asksOnce(program: Program, step: ts.Node): boolean {
  const follows = (later: ts.Node, earlier: ts.Node): boolean =>
    contains(later, earlier) || precursorsOf(later).includes(earlier);
  return (
    !ancestorsInFunction(step).some((outer) => ts.isIterationStatement(outer, false)) &&
    askingStepsOf(program)
      .get(ownerOf(step))!
      .every((other) => other === step || !(follows(other, step) || follows(step, other)))
  );
}
