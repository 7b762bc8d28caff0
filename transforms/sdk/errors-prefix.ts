// SDK v1 put `MCP error <code>: ` before each message. A test that expects it can ask for the same error without it.
import type { Program } from '../../src/mcp/program.js';
import type { Edit } from '../../src/engine/edits.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import {
  comparedWith,
  descendants,
  isAccess,
  keyOf,
  literalText,
  methodCall,
  ownerOf,
} from '../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../src/engine/syntax/parse.js';
import { renameKey, replace, replaceRange, replaceString } from '../../src/engine/syntax/rewrite.js';
import { fixed, manual, type Observation } from '../../src/engine/transform.js';
import { MESSAGES } from './errors-messages.js';
import { assertionExpecting, isExpected } from './facts/assertions.js';
import { testsOf } from './facts/doubles.js';

export const PREFIX = /MCP error(?! ?[a-z])/;

const MATCHERS =
  /^(includes|startsWith|match|test|exec|replace(All)?|indexOf|split|to(Throw(Error)?|Contain|Match|Be|Equal)|string(Containing|Matching))$/;

/** Whether a string or a pattern is compared with some text. */
export const isMatched = (literal: ts.Node): boolean =>
  comparedWith(literal) !== undefined ||
  MATCHERS.test(
    methodCall(
      ts.isRegularExpressionLiteral(literal) && isAccess(literal.parent) ? literal.parent.parent : literal.parent,
    )?.name ?? '',
  );

/** The errors that a client raises itself. They have no number now, and say the same in both SDKs. */
const LOCAL_ERRORS = new Map([
  ['-32000', { name: 'ConnectionClosed', message: 'Connection closed' }],
  ['-32001', { name: 'RequestTimeout', message: 'Request timed out' }],
]);

/** The codes that SDK v2 sends wherever v1 did. */
const KEPT_CODES = ['-32600', '-32601', '-32602'];

const ownErrorsOf = (program: Program): (readonly ts.Expression[])[] =>
  program.invocations
    .filter(({ expression }) => program.v1NameOf(expression) === 'McpError')
    .map((made) => made.arguments ?? []);

/** What SDK v2 says in the same words. */
const KEPT_MESSAGE =
  /^(Method not found|(Tool|Prompt) \S+ (not found|disabled)|(Output|Input) validation error:?|(Input validation error: )?Invalid arguments( for (tool|prompt)( [^\s:]+:?)?)?)$/;

/** A test that writes the prefix itself may be comparing with that. */
const writesPrefix = (literal: ts.Node): boolean =>
  nodesOf(literal.getSourceFile()).some(
    (node) => /MCP error -\d/.test(literalText(node) ?? '') && !assertionExpecting(node),
  );

function withoutPrefix(program: Program, literal: ts.Node): Edit[] | undefined {
  const matcher = methodCall(literal.parent);
  const [prefix, code = '', rest] = /^(?:MCP error (-\d+):? ?)+(?=(.*))/.exec(literalText(literal) ?? '') ?? [];
  if (!prefix || !program.inTest(literal) || !isExpected(literal)) return undefined;
  const local = LOCAL_ERRORS.get(code);
  if (rest) {
    const isPart = /^(to(Throw(Error)?|Contain|Match)|includes?|contain|stringContaining)$/.test(matcher?.name ?? '');
    const isKept =
      rest === local?.message ||
      KEPT_MESSAGE.test(rest) ||
      ownErrorsOf(program).some(([, message]) => literalText(message)?.startsWith(rest));
    const start = literal.getStart() + 1;
    return isKept && (isPart || !writesPrefix(literal))
      ? [replaceRange(literal, start, start + prefix.length, '')]
      : undefined;
  }
  if (!matcher) return undefined;
  if (keyOf(matcher.receiver) !== 'rejects' || !matcher.name.startsWith('toThrow')) return undefined;
  if (KEPT_CODES.includes(code))
    return [renameKey(matcher.access, 'toMatchObject'), replace(literal, `{ code: ${code} }`)];
  const isAlsoSent = program.nodes.some(
    (node) =>
      !program.inTest(node) &&
      (keyOf(node) === local?.name || (ts.isPrefixUnaryExpression(node) && node.getText() === code)),
  );
  return local && !isAlsoSent ? [replaceString(literal, local.message)] : undefined;
}

export function messagePrefix(program: Program, literal: ts.Node): Observation {
  const fix = withoutPrefix(program, literal);
  return fix
    ? fixed(literal, MESSAGES['message-prefix']({ isRewritten: true }), fix)
    : manual(literal, MESSAGES['message-prefix']({ isRewritten: false }));
}

/** A test that looks for the code in the text of an error result, where only the prefix had it. */
function codeInResult(literal: ts.StringLiteralLike): Observation[] {
  const isCode = /^-32\d{3}$/.test(literal.text) && /^to(Contain|Match)$/.test(methodCall(literal.parent)?.name ?? '');
  const around = isCode ? descendants(ownerOf(literal)) : [];
  if (!around.some((node) => keyOf(node) === 'isError')) return [];
  const isValidation =
    literal.text === '-32602' &&
    around.some(
      (node) =>
        (ts.isStringLiteralLike(node) || ts.isTemplateHead(node)) && node.text.includes('Invalid arguments for tool'),
    );
  return [
    isValidation
      ? fixed(literal, MESSAGES['code-in-result']({ isRewritten: true }), [
          replaceString(literal, 'Input validation error'),
        ])
      : manual(literal, MESSAGES['code-in-result']({ isRewritten: false })),
  ];
}

/** What tests expect of the prefix. A test that starts the server as a process counts too. */
export const prefixesInTests = (program: Program): Observation[] =>
  testsOf(program)
    .filter(({ text }) => /MCP error|-32\d{3}/.test(text))
    .flatMap(nodesOf)
    .flatMap((node) => {
      const isText =
        ts.isStringLiteralLike(node) || ts.isRegularExpressionLiteral(node) || ts.isTemplateLiteralToken(node);
      if (!isText || assertionExpecting(node)?.isNegated) return [];
      if (!PREFIX.test(node.text)) return ts.isStringLiteralLike(node) ? codeInResult(node) : [];
      return isMatched(node) || isExpected(node) ? messagePrefix(program, node) : [];
    });
