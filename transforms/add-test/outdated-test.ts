// After `--legacy drop`, the test that `--add-test` wrote expects the legacy client to be refused.
import type { Edit } from '../../src/engine/edits.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { literalText, squeezed } from '../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../src/engine/syntax/parse.js';
import { removeStatement, replace, replaceString } from '../../src/engine/syntax/rewrite.js';
import { bindingOf } from '../../src/engine/syntax/scopes.js';
import { TITLE } from './test-text.js';

const NEW_TITLE = 'serves a 2026-07-28 client and refuses a legacy client';
/** The SDK says "Unsupported protocol version", and the helper for a server with no SDK says "Use protocol". */
const REFUSAL = '/protocol/';

/** For the comparison in each runner's words, the assertion that takes its place. */
const ASSERTIONS = new Map<string, (connection: string) => string>([
  ['expect(modern).toEqual(legacy)', (connection) => `await expect(${connection}).rejects.toThrow(${REFUSAL})`],
  ['assert.deepEqual(modern,legacy)', (connection) => `await assert.rejects(${connection}, ${REFUSAL})`],
  ['t.deepEqual(modern,legacy)', (connection) => `await t.throwsAsync(${connection}, { message: ${REFUSAL} })`],
]);

const EXPECTS_FAILURE = /\b(rejects|throwsAsync|rejectedWith)\b/;

const legacyModesIn = (source: ts.SourceFile): ts.Node[] =>
  nodesOf(source).filter((node) => literalText(node) === 'legacy');

/** Whether each statement that asks for a legacy client expects it to fail. */
export const expectsRefusal = (source: ts.SourceFile): boolean =>
  legacyModesIn(source).every((mode) => {
    const statement = ts.findAncestor(
      mode,
      (node) => ts.isExpressionStatement(node) || ts.isVariableStatement(node) || ts.isBlock(node),
    );
    return statement !== undefined && !ts.isBlock(statement) && EXPECTS_FAILURE.test(statement.getText());
  });

/** Undefined if the test does anything with the legacy client but the comparison that we wrote. */
export function refusalEdits(source: ts.SourceFile): Edit[] | undefined {
  const [mode, ...otherModes] = legacyModesIn(source);
  const call = mode?.parent;
  if (!call || otherModes.length > 0 || !ts.isCallExpression(call) || call.expression.getText() !== 'connectAndList')
    return undefined;
  const declaration = call.parent.parent;
  if (!ts.isAwaitExpression(call.parent) || !ts.isVariableDeclaration(declaration)) return undefined;
  const list = declaration.parent;
  if (!ts.isVariableDeclarationList(list) || list.declarations.length > 1) return undefined;
  const [use, ...otherUses] = bindingOf(declaration.name)?.references.filter((node) => node !== declaration.name) ?? [];
  const comparison = use?.parent;
  const assertion = comparison && ASSERTIONS.get(squeezed(comparison));
  if (!assertion || otherUses.length > 0 || comparison.parent.parent !== list.parent.parent) return undefined;
  const titles = nodesOf(source).filter((node) => literalText(node)?.endsWith(TITLE));
  return [
    ...titles.map((title) => replaceString(title, literalText(title)!.replace(TITLE, NEW_TITLE))),
    removeStatement(list.parent),
    replace(comparison, assertion(call.getText())),
  ];
}
