// The statements that publish a change, beside the code that sends it to a session.
import { groupBy } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { topOf } from '../../../src/engine/syntax/gather.js';
import { endWithComments, insertAt, wrap } from '../../../src/engine/syntax/rewrite.js';
import { indentOf, quoted, startsLine, styleAt } from '../../../src/engine/syntax/style.js';
import type { Fix } from '../../../src/engine/transform.js';
import { requestHelper } from '../../../src/mcp/helper-imports.js';
import type { Term } from '../../../src/mcp/notifications/guards.js';
import { isIgnoredResult } from '../../../src/mcp/notifications/send-edits.js';
import type { Program } from '../../../src/mcp/program.js';
import type { ChangeRoute } from './facts/change-routes.js';
import type { Operand, PublishPlace } from './facts/publish-places.js';

const operandText = ({ node, suffix }: Operand): string =>
  suffix && !ts.isLeftHandSideExpression(node as ts.Expression)
    ? `(${node.getText()})${suffix}`
    : node.getText() + suffix;

function termText({ node, isNegated }: Term, isAlone: boolean): string {
  const isUnary = !ts.isBinaryExpression(node) && !ts.isConditionalExpression(node);
  if (!isNegated) return isUnary || isAlone ? node.getText() : `(${node.getText()})`;
  if (ts.isPrefixUnaryExpression(node) && node.operator === ts.SyntaxKind.ExclamationToken)
    return node.operand.getText();
  return isUnary ? `!${node.getText()}` : `!(${node.getText()})`;
}

function statementFor(
  { change, toCaller }: ChangeRoute,
  { anchor, conditions, operands, listenerHead }: PublishPlace,
  bus: string,
): string {
  const style = styleAt(anchor);
  const uri = change.kind === 'resource_updated' ? operandText(operands[0]!) : undefined;
  const members = [`kind: ${quoted(style, change.kind!)}`, ...(uri ? [uri === 'uri' ? uri : `uri: ${uri}`] : [])];
  const target = toCaller ? `${bus}(${operandText(operands.at(-1)!)})?` : bus;
  const test = conditions.map((term) => termText(term, conditions.length === 1)).join(' && ');
  const statement = `${test && `if (${test}) `}${target}.publish({ ${members.join(', ')} })${style.semicolon}`;
  return listenerHead ? `${listenerHead} {\n${style.indent}${statement}\n})${style.semicolon}\n` : statement;
}

function insertBeside(program: Program, anchor: ts.Node, before: readonly string[], after: readonly string[]): Fix {
  const { indent, semicolon } = styleAt(anchor);
  const lines = (statements: readonly string[], blanks: string): string =>
    statements.map((line) => `\n${blanks}${line}`).join('');
  if (ts.isBlock(anchor.parent) || ts.isSourceFile(anchor.parent) || ts.isCaseOrDefaultClause(anchor.parent)) {
    const blanks = indentOf(anchor);
    if (!startsLine(anchor)) {
      const ended = (line: string): string => (line.endsWith(';') ? line : `${line};`);
      const stop = after.length > 0 && !/[;}]$/.test(anchor.getText()) ? ';' : '';
      return wrap(
        anchor,
        before.map((line) => `${ended(line)} `).join(''),
        stop + after.map((line) => ` ${ended(line)}`).join(''),
      );
    }
    return [
      insertAt(anchor, topOf(anchor), before.map((line) => `${blanks}${line}\n`).join('')),
      insertAt(anchor, endWithComments(anchor), lines(after, blanks)),
    ].filter(({ text }) => text);
  }
  // The branch of an `if`, the body of a loop or that of an arrow function becomes a block.
  const outer = indentOf(anchor.parent);
  const [opening, closing] = ts.isStatement(anchor)
    ? ['', '']
    : [isIgnoredResult(program, anchor) ? '' : 'return ', semicolon];
  return wrap(
    anchor,
    `{${lines([...before, opening], outer + indent)}`,
    `${closing}${lines(after, outer + indent)}\n${outer}}`,
  );
}

export function publishEdits(program: Program, routes: readonly ChangeRoute[]): Fix {
  const publishes = routes.flatMap((route) =>
    route.places.map((place) => {
      const helper = requestHelper(program.project, place.anchor, route.toCaller ? 'changesOf' : 'changeBus');
      return { ...place, helper, text: statementFor(route, place, helper.local) };
    }),
  );
  // Several changes in a row, such as of tools that are enabled together, are published once, after the last.
  const isRepeated = ({ anchor, text, isBefore }: (typeof publishes)[number]): boolean =>
    !isBefore &&
    ts.isBlock(anchor.parent) &&
    publishes.some(
      (other) => other.text === text && other.anchor.pos === anchor.end && other.anchor.parent === anchor.parent,
    );
  return [
    ...groupBy(
      publishes.filter((one) => !isRepeated(one)),
      ({ anchor }) => anchor,
    ),
  ].flatMap(([anchor, here]) => {
    const textsOf = (isBefore: boolean): string[] => [
      ...new Set(here.flatMap((one) => (one.isBefore === isBefore ? one.text : []))),
    ];
    return [...here.map(({ helper }) => helper), ...insertBeside(program, anchor, textsOf(true), textsOf(false))];
  });
}
