// The edits that put statements in front of the code that uses an answer.
import type { Edit } from '../../../src/engine/edits.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { descendants } from '../../../src/engine/syntax/nodes.js';
import {
  commentRangesWithin,
  endWithComments,
  indentLines,
  insertAt,
  matchAt,
  replace,
  replaceRange,
} from '../../../src/engine/syntax/rewrite.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { indentOf, startsLine, styleAt } from '../../../src/engine/syntax/style.js';
import { isSoleConstant, type Wait } from './waits.js';

/** The name of a constant, if a check that follows its declaration narrows it wherever it is used. */
export function narrowableName(name: ts.BindingName): string | undefined {
  const isInHoisted = (use: ts.Node): boolean =>
    ts.findAncestor(use, ts.isFunctionDeclaration) !== ts.findAncestor(name, ts.isFunctionDeclaration);
  const binding = bindingOf(name);
  return binding?.references.some(isInHoisted) ? undefined : binding?.name;
}

/** The name in `const name = await …`, if it can be narrowed. */
export const constantHolding = ({ value: { parent } }: Wait): string | undefined =>
  ts.isVariableDeclaration(parent) && !parent.type && isSoleConstant(parent) ? narrowableName(parent.name) : undefined;

/** The `case` that gets braces around all its statements, as it declares nothing that another could use. */
export function clauseToBrace({ statement: { parent } }: Wait): ts.CaseOrDefaultClause | undefined {
  const isPlain = (statement: ts.Node): boolean =>
    startsLine(statement) &&
    !ts.isVariableStatement(statement) &&
    !ts.isFunctionDeclaration(statement) &&
    !ts.isClassDeclaration(statement);
  return ts.isCaseOrDefaultClause(parent) && parent.statements.every(isPlain) ? parent : undefined;
}

export const braced = (clause: ts.CaseOrDefaultClause): Edit[] => [
  insertAt(clause, clause.statements.pos, ' {'),
  insertAt(clause, endWithComments(clause), `\n${indentOf(clause)}}`),
];

/** Whether the new statements need a block of their own. */
function needsBlock(wait: Wait): boolean {
  const { statement, guard } = wait;
  return (
    guard !== undefined || !(ts.isBlock(statement.parent) || ts.isVariableStatement(statement) || clauseToBrace(wait))
  );
}

/** The code in which the names of the new statements are visible. */
export const scopeOf = (wait: Wait): ts.Node =>
  needsBlock(wait) ? wait.statement : (clauseToBrace(wait) ?? ts.findAncestor(wait.statement, ts.isBlock)!);

/** The blanks before each new statement, and before the brace that closes their block. */
export function indentsOf(wait: Wait): { inner: string; outer: string } {
  const { statement, guard } = wait;
  if (!needsBlock(wait)) return { inner: indentOf(statement), outer: '' };
  const outer = indentOf(!guard && startsLine(statement) ? statement.parent : statement);
  return { inner: outer + styleAt(statement).indent, outer };
}

/** Code that was written at `from`, for a line among the new statements. */
export function reindented(text: string, from: ts.Node, wait: Wait): string {
  const hasMultilineTemplate = descendants(wait.value).some(
    (part) => ts.isTemplateLiteral(part) && part.getText().includes('\n'),
  );
  return hasMultilineTemplate ? text : text.replaceAll(`\n${indentOf(from)}`, `\n${indentsOf(wait).inner}`);
}

/** The comments of the waiting code that are in none of the parts that are kept, each on a line of its own. */
export function looseComments(
  wait: Wait,
  kept: readonly (ts.Node | undefined)[],
  replaced: ts.Node = constantHolding(wait) ? wait.statement : wait.value,
): string {
  const { text } = wait.value.getSourceFile();
  return commentRangesWithin(replaced)
    .filter(({ pos, end }) => !kept.some((part) => part && part.getStart() <= pos && end <= part.end))
    .map(({ pos, end }) => `${text.slice(pos, end)}\n${indentsOf(wait).inner}`)
    .join('');
}

/** Where insertions meet, these two go around all that belongs to a part of the statement. */
const openerOf = (statement: ts.Node, text: string): Edit => ({
  ...insertAt(statement, statement.getStart(), text),
  wraps: statement.getWidth() + 1,
});

const closerOf = (statement: ts.Node, text: string): Edit => ({
  ...insertAt(statement, ts.isStatement(statement) ? endWithComments(statement) : statement.end, text),
  wraps: -statement.getWidth() - 1,
});

export const insertBefore = (statement: ts.Node, lines: readonly string[]): Edit =>
  openerOf(statement, lines.map((line) => `${line}${styleAt(statement).semicolon}\n${indentOf(statement)}`).join(''));

export const insertAfter = (statement: ts.Node, lines: readonly string[]): Edit =>
  closerOf(statement, lines.map((line) => `\n${indentOf(statement)}${line}${styleAt(statement).semicolon}`).join(''));

/**
 * Includes the parentheses around a value, unless they are all that separates it from a keyword, as in `return(await
 * x)`.
 */
function withParentheses(value: ts.Node): ts.Node {
  const { parent } = value;
  return ts.isParenthesizedExpression(parent) && !/\w/.test(value.getSourceFile().text[parent.getStart() - 1]!)
    ? parent
    : value;
}

/** Runs `statements` first, and has the waiting code read `name`. */
export function hoist(wait: Wait, statements: readonly string[], name: string): Edit[] {
  const { value, statement, guard } = wait;
  const { semicolon } = styleAt(statement);
  const { inner, outer } = indentsOf(wait);
  const added = statements.map((line) => (/^if [^]*\}$/.test(line) ? line : line + semicolon)).join(`\n${inner}`);
  const replacesStatement =
    statement === value.parent ? ts.isExpressionStatement(statement) : constantHolding(wait) === name;
  const replaced = replacesStatement ? statement : withParentheses(value);
  // With no semicolons, a line that opens with a bracket would continue the one before it.
  const continues = !semicolon && replaced.getStart() > statement.getStart() && /^[([`]/.test(statement.getText());
  const isBody = !ts.isStatement(statement);
  const opening = isBody ? 'return ' : continues ? ';' : '';
  const edits = guard
    ? [
        replaceRange(
          guard,
          guard.left.end,
          guard.right.getStart(),
          `) {${commentsAround(guard, inner)}\n${inner}${added}\n${inner}if (`,
        ),
        replace(replaced, name),
      ]
    : replacesStatement
      ? [replace(statement, added)]
      : [openerOf(statement, `${added}\n${inner}${opening}`), replace(replaced, name)];
  if (!needsBlock(wait)) return edits;

  const isOnOwnLine = !guard && startsLine(statement);
  const start = guard ? guard.right.getStart() : statement.getStart();
  const deeper = (isOnOwnLine ? [] : indentLines(statement, start, statement.end)).filter(
    (edit) => edit.start < replaced.getStart() || edit.start > replaced.end,
  );
  const open = isOnOwnLine ? insertAt(statement, statement.pos, ' {') : openerOf(statement, `{\n${inner}`);
  const close = closerOf(statement, `${isBody ? semicolon : ''}\n${outer}}`);
  return [...(guard ? [] : [open]), ...edits, ...deeper, close, ...joinElse(statement)];
}

/** Puts the `else` that follows a new block on the line of its brace, unless the file has it below. */
function joinElse(statement: ts.Node): Edit[] {
  const { text } = statement.getSourceFile();
  const end = endWithComments(statement);
  const gap = matchAt(/\s*\n\s*(?=else\b)/, text, end);
  const isBranch = ts.isIfStatement(statement.parent) && statement.parent.thenStatement === statement;
  return gap && isBranch && !/^\s*}\s*\n\s*else\b/m.test(text)
    ? [replaceRange(statement, end, end + gap.length, ' ')]
    : [];
}

const isIndentation = ({ start, end, text }: Edit): boolean => start === end && /^[ \t]+$/.test(text);

/** A new block indents the lines in it. Where another question's rewrite has written those, that text is indented. */
export function withNestedIndentation(edits: readonly Edit[], textOf: (file: string) => string): Edit[] {
  const indents = edits.filter(isIndentation);
  const isReplaced = ({ file, start }: Edit): boolean =>
    edits.some((other) => other.file === file && other.start < start && start < other.end);
  return edits.flatMap((edit) => {
    if (isIndentation(edit)) return isReplaced(edit) ? [] : edit;
    const line = textOf(edit.file).lastIndexOf('\n', edit.start - 1) + 1;
    const deeper = indents.filter(({ file, start }) => file === edit.file && start === line).map(({ text }) => text);
    const hasMultilineTemplate = edit.text.split('\n').some((text) => text.split('`').length % 2 === 0);
    const closesBlock = /^;?\n\s*}$/.test(edit.text);
    return hasMultilineTemplate || closesBlock
      ? edit
      : { ...edit, text: edit.text.replaceAll('\n', `\n${deeper.join('')}`) };
  });
}

const commentsAround = ({ left, right }: ts.BinaryExpression, indent: string): string =>
  (
    left
      .getSourceFile()
      .text.slice(left.end, right.getStart())
      .match(/\/\/.*|\/\*[^]*?\*\//g) ?? []
  )
    .map((comment) => `\n${indent}${comment}`)
    .join('');
