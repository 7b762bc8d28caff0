// SDK v1 put `MCP error <code>: ` before each message. A test that expects it can ask for the same error without it.
import type { Program } from '../../src/analysis/program.js';
import type { Edit } from '../../src/engine/edits.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { keyOf, literalText, methodCall } from '../../src/engine/syntax/nodes.js';
import { renameKey, replace, replaceRange, replaceString } from '../../src/engine/syntax/rewrite.js';
import { fixed, manual, type Observation } from '../../src/engine/transform.js';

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
  const change = 'In SDK v2 a message has no `MCP error <code>:` before it.';
  const fix = withoutPrefix(program, literal);
  return fix
    ? fixed(literal, 'message-prefix', `${change} The test expects the same error without that.`, fix)
    : manual(literal, 'message-prefix', `${change} Match on \`error.code\`.`);
}
