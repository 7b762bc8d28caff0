// SDK v1 put `MCP error <code>: ` before each message. A test that expects it can ask for the same error without it.
import type { Program } from '../../src/mcp/program.js';
import type { Edit } from '../../src/engine/edits.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { descendants, keyOf, literalText, methodCall, ownerOf } from '../../src/engine/syntax/nodes.js';
import { renameKey, replace, replaceRange, replaceString } from '../../src/engine/syntax/rewrite.js';
import { fixed, manual, type Observation } from '../../src/engine/transform.js';
import { MESSAGES } from './errors-messages.js';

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

function withoutPrefix(program: Program, literal: ts.Node): Edit[] | undefined {
  const matcher = methodCall(literal.parent);
  const [prefix, code = '', rest] = /^MCP error (-\d+):? ?(?=(.*))/.exec(literalText(literal) ?? '') ?? [];
  if (!prefix || !matcher || !program.inTest(literal) || !/^to(Throw(Error)?|Contain|Match)$/.test(matcher.name))
    return undefined;
  const local = LOCAL_ERRORS.get(code);
  if (rest) {
    const isKept =
      rest === local?.message || ownErrorsOf(program).some(([, message]) => literalText(message)?.startsWith(rest));
    const start = literal.getStart() + 1;
    return isKept ? [replaceRange(literal, start, start + prefix.length, '')] : undefined;
  }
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
  const isMatched =
    /^-32\d{3}$/.test(literal.text) && /^to(Contain|Match)$/.test(methodCall(literal.parent)?.name ?? '');
  const around = isMatched ? descendants(ownerOf(literal)) : [];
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

/** `toMatchObject({ message: 'MCP error …' })`. */
function isExpectedMessage({ parent, text }: ts.StringLiteralLike): boolean {
  if (!ts.isPropertyAssignment(parent) || keyOf(parent) !== 'message' || !/^MCP error -\d/.test(text)) return false;
  return /^to(MatchObject|(Strict)?Equal)$/.test(methodCall(parent.parent.parent)?.name ?? '');
}

/** What tests expect of the prefix, other than by giving it to a matcher. */
export const prefixesInTests = (program: Program): Observation[] =>
  program.nodes
    .filter(ts.isStringLiteralLike)
    .filter((literal) => /^(-32|MCP error)/.test(literal.text) && program.inTest(literal))
    .flatMap((literal) => (isExpectedMessage(literal) ? messagePrefix(program, literal) : codeInResult(literal)));
