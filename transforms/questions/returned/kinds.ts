// The kinds of question that can be returned.
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  isRepeatable,
  keyOf,
  literalText,
  parametersOf,
  unwrap,
  valueOfMember,
  valueUnder,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { realValuesOf, writtenValueOf } from '../../../src/mcp/constants.js';
import { forwarderOf, usesOf } from '../../../src/mcp/context-passing/uses.js';
import { isCaught } from '../../../src/mcp/preceding-code.js';
import type { Program } from '../../../src/mcp/program.js';
import { completionNoticesOf, requestsOf, type Request } from '../../../src/mcp/question-sites.js';
import { isSdk } from '../../../src/mcp/sdk/routes.js';
import { callPathsOf } from '../../../src/mcp/call-paths.js';
import { numberOf, writtenStartsOf } from '../facts/numbers.js';

/** `request` is sent whole, with the schema of its result. `elicitation` may be a URL. */
export type Kind = 'request' | 'form' | 'elicitation' | 'message' | 'message-with-tools' | 'roots';

/** How long SDK v1 waits for an answer. */
const DEFAULT_TIMEOUT_MS = 60_000;

function shortTimeoutIn(program: Program, options: ts.Node | undefined): ts.Node | undefined {
  const timeout = valueUnder(options, 'timeout');
  if (!timeout || numberOf(timeout) >= DEFAULT_TIMEOUT_MS) return undefined;
  const starts = writtenStartsOf(program, timeout);
  return starts.length > 0 && starts.every((start) => numberOf(start) >= DEFAULT_TIMEOUT_MS) ? undefined : timeout;
}

/** A `timeout` that may be meant to end the question early. A longer one is for old clients only, like the default. */
export const shortTimeoutOf = (program: Program, { given }: Request): ts.Node | undefined =>
  shortTimeoutIn(program, given?.options);

/** What a name that is only passed on can hold: a constant's value, or what each caller gives for a parameter. */
function passedAs(program: Program, name: ts.Node): ts.Node[] | undefined {
  const { declarations: [declaration] = [], references = [] } = bindingOf(name) ?? {};
  const isAsked = (use: ts.Node): boolean => requestsOf(program).some(({ given }) => given?.options === use);
  if (!declaration || !references.every((use) => use === name || isAsked(use))) return undefined;
  if (ts.isVariableDeclaration(declaration)) {
    const isExported = (ts.getCombinedModifierFlags(declaration) & ts.ModifierFlags.Export) !== 0;
    return declaration.initializer && !isExported ? [declaration.initializer] : undefined;
  }
  if (!ts.isParameter(declaration) || declaration.dotDotDotToken) return undefined;
  const uses = usesOf(program)(declaration.parent);
  if (!uses || uses.registeredAt !== undefined || uses.calls.some(forwarderOf)) return undefined;
  const position = parametersOf(declaration.parent).indexOf(declaration);
  return [declaration.initializer, ...uses.calls.map((call) => call.arguments[position])].flatMap((own) => own ?? []);
}

/**
 * Whether the options still work for a returned question. A late answer can be refused, but no handler is running when
 * the timeout ends, so no `catch` can handle it.
 */
function canKeepOptions(program: Program, request: Request, options: ts.Node, seen: readonly ts.Node[] = []): boolean {
  if (seen.includes(options) || options.getText() === 'undefined') return true;
  if (ts.isIdentifier(options))
    return (
      passedAs(program, options)?.every((source) =>
        canKeepOptions(program, request, unwrap(source), [...seen, options]),
      ) ?? false
    );
  const isKept = (member: ts.ObjectLiteralElementLike): boolean => {
    const [key, value] = [keyOf(member), valueOfMember(member)];
    if (key === 'timeout' && !shortTimeoutIn(program, options)) return true;
    if (key === 'timeout')
      return (
        options === request.given!.options &&
        (isRepeatable(value) || numberOf(value) > 0) &&
        ![...callPathsOf(program)(request.node).steps].some(isCaught)
      );
    return key === 'signal'
      ? value.getText().endsWith('.mcpReq.signal')
      : key === 'relatedRequestId' && isRepeatable(value);
  };
  return ts.isObjectLiteralExpression(options) && options.properties.every(isKept);
}

/** The members of each object that an expression can be, with those that it spreads. Undefined if one is out of sight. */
function shapesOf(
  program: Program,
  node: ts.Node,
  seen: readonly ts.Node[] = [],
): ts.ObjectLiteralElementLike[][] | undefined {
  const shapes: ts.ObjectLiteralElementLike[][] = [];
  for (const { kind, module, node: literal } of realValuesOf(program, node)) {
    if ((kind === 'opaque' && isSdk(module)) || (kind === 'primitive' && seen.length > 0)) continue;
    if (!literal || !ts.isObjectLiteralExpression(literal) || seen.includes(literal)) return undefined;
    const spread = literal.properties
      .filter(ts.isSpreadAssignment)
      .map(({ expression }) => shapesOf(program, expression, [...seen, literal]));
    const own = literal.properties.filter((member) => !ts.isSpreadAssignment(member));
    if (spread.includes(undefined) || own.some((member) => keyOf(member) === undefined)) return undefined;
    shapes.push([...own, ...spread.flatMap((found) => found!.flat())]);
  }
  return shapes.length > 0 ? shapes : undefined;
}

/** Undefined for a question that has no stateless form, or whose result has a type that the code does not show. */
export function kindOf(program: Program, request: Request): Kind | undefined {
  const { node, name, methods, given } = request;
  if (!given || methods.length !== 1) return undefined;
  if (given.options && !canKeepOptions(program, request, given.options)) return undefined;
  const isWhole = /^(request|send|sendRequest)$/.test(name);
  const schema = (node as ts.CallExpression).arguments[1];
  const whole = given.params && writtenValueOf(given.params);
  if (isWhole && !(literalText(valueUnder(whole, 'method')) && schema && isRepeatable(schema))) return undefined;
  const params = isWhole ? valueUnder(whole, 'params') : given.params;
  if (methods[0] === 'roots/list') return params ? undefined : isWhole ? 'request' : 'roots';
  if (!params) return undefined;

  const shapes = shapesOf(program, params);
  const has = (keys: RegExp, members: readonly ts.Node[]): boolean => members.some((found) => keys.test(keyOf(found)!));
  if (shapes && has(/^task$/, shapes.flat())) return undefined;
  if (methods[0] === 'sampling/createMessage') {
    if (isWhole) return 'request';
    if (shapes?.every((members) => has(/^(tools|toolChoice)$/, members))) return 'message-with-tools';
    return shapes && !has(/^(tools|toolChoice)$/, shapes.flat()) ? 'message' : undefined;
  }
  const isForm = shapes
    ?.flat()
    .every((member) => keyOf(member) !== 'mode' || literalText(valueOfMember(member)) === 'form');
  // The notice that follows a URL would throw for a new client.
  if (!isForm && completionNoticesOf(program).some((notice) => program.inGroupOf(node, notice))) return undefined;
  return isWhole ? 'request' : isForm ? 'form' : 'elicitation';
}
