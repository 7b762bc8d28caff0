// Gathers statements of one block into a function. What stood between them stays where it was.
import type { Edit, Range } from '../edits.js';
import { ts } from './compiler.js';
import { endWithComments, indentLines, insertAt, replaceRange } from './rewrite.js';
import { indentOf, lineStartAt, styleAt } from './style.js';

export interface Frame {
  /** The lines before and after the statements, with no indentation of the block's own. */
  head: string;
  /** A last statement inside the function. */
  last?: string | undefined;
  tail: string;
  /** A statement whose comments stay behind, with this code in its place. */
  leaves?: { statement: ts.Statement; text: string } | undefined;
}

const textOf = (node: ts.Node): string => node.getSourceFile().text;

/** The start of the line on which a statement, or the first comment above it, begins. */
export const topOf = (statement: ts.Node): number =>
  lineStartAt(
    textOf(statement),
    ts.getLeadingCommentRanges(textOf(statement), statement.pos)?.[0]?.pos ?? statement.getStart(),
  );

export const followsBlankLine = (statement: ts.Node): boolean =>
  /\n[ \t]*\r?\n$/.test(textOf(statement).slice(statement.pos, topOf(statement)));

const textAfter = (statement: ts.Node): string =>
  textOf(statement).slice(endWithComments(statement), endWithComments(statement) + 200);

const isFollowedByGap = (statement: ts.Node): boolean =>
  /^[ \t]*\r?\n[ \t]*\r?\n|^\s*(\}|$)/.test(textAfter(statement));

const isFirstInBlock = (statement: ts.Node): boolean => (statement.parent as ts.Block).statements[0] === statement;

const linesOf = (statement: ts.Node): Range => ({ start: topOf(statement), end: endWithComments(statement) });

/** Puts a range one level deeper, but for its first line. */
export const nest = (near: ts.Node, range: Range): Edit[] => [
  ...indentLines(near, range.start, range.end),
  { ...insertAt(near, range.start, ''), nests: { ...range, indent: styleAt(near).indent } },
];

/** Takes away the line breaks that statements leave behind when they move. */
export function closeGaps(moved: readonly ts.Node[]): Edit[] {
  const runs: ts.Node[][] = [];
  for (const statement of moved)
    if (runs.at(-1)?.at(-1)!.end === statement.pos) runs.at(-1)!.push(statement);
    else runs.push([statement]);
  return runs.flatMap((run) =>
    run.flatMap((statement, index) => {
      const text = textOf(statement);
      const [top, end] = [topOf(statement), endWithComments(statement)];
      const previousEnd = ts.getTrailingCommentRanges(text, statement.pos)?.at(-1)?.end ?? statement.pos;
      // One blank line stays where the run had one above and none below.
      const keepsGap = index === 0 && followsBlankLine(statement) && !isFollowedByGap(run.at(-1)!);
      const start = keepsGap ? top - (text[top - 2] === '\r' ? 2 : 1) : previousEnd;
      const gapBelow =
        statement === run.at(-1) && isFirstInBlock(run[0]!)
          ? /^([ \t]*\r?\n)(?=[ \t]*\r?\n)/.exec(textAfter(statement))?.[0]
          : undefined;
      return [
        replaceRange(statement, start, top, ''),
        ...(gapBelow ? [replaceRange(statement, end, end + gapBelow.length, '')] : []),
      ];
    }),
  );
}

/** Insertions at `offset` that bring statements there, each on a new line. `deeper` is the indentation that they gain. */
export function carry(
  statements: readonly ts.Node[],
  offset: number,
  deeper: string,
  rangeOf: (statement: ts.Node) => Range = linesOf,
): Edit[] {
  return statements.flatMap((statement, index) => {
    const isApart =
      index > 0 &&
      (followsBlankLine(statement) ||
        (statement.pos !== statements[index - 1]!.end && isMultiline(statement, statements[index - 1]!)));
    const range = rangeOf(statement);
    return [
      { ...insertAt(statement, offset, `${isApart ? '\n' : ''}\n${deeper}`), moves: range },
      ...(deeper
        ? nest(statement, range).map((edit) => (edit.nests ? { ...edit, start: offset, end: offset } : edit))
        : []),
    ];
  });
}

const isMultiline = (...statements: ts.Node[]): boolean =>
  statements.some((statement) => statement.getText().includes('\n'));

/** The function stands where the last statement stood. */
export function gather(statements: readonly ts.Statement[], { head, last, tail, leaves }: Frame): Edit[] {
  const final = statements.at(-1)!;
  const { indent } = styleAt(final);
  const outer = indentOf(final);
  const lines = (text: string, blanks = outer): string => text.replace(/^(?=.)/gm, blanks);
  const staysFrom = statements.findLastIndex((statement, index) => statement.pos !== statements[index - 1]?.end);
  const [moved, anchor] = [statements.slice(0, staysFrom), statements[staysFrom]!];
  const rangeOf = (statement: ts.Node): Range =>
    statement === leaves?.statement
      ? { ...linesOf(statement), start: lineStartAt(textOf(statement), statement.getStart()) }
      : linesOf(statement);
  const { start } = rangeOf(anchor);
  const end = endWithComments(final);
  const left =
    leaves &&
    insertAt(final, rangeOf(leaves.statement).start, lines(leaves.text) + (leaves.statement === anchor ? '\n\n' : ''));
  const isSetApart = followsBlankLine(anchor) || isFirstInBlock(anchor) || leaves?.statement === anchor;
  const isSpacious =
    statements.slice(1).some(followsBlankLine) || (statements.length > 1 && isMultiline(...statements));
  return [
    ...(left ? [left] : []),
    ...closeGaps(moved.filter((statement) => statement !== leaves?.statement)),
    insertAt(anchor, start, `${isSetApart ? '' : '\n'}${lines(head)}`),
    ...carry(moved, start, indent, rangeOf),
    insertAt(anchor, start, `${moved.length > 0 && isSpacious ? '\n' : ''}\n${indent}`),
    ...nest(anchor, { start, end }),
    insertAt(
      final,
      end,
      `${last ? `${isSpacious ? '\n' : ''}\n${lines(last, outer + indent)}` : ''}\n${lines(tail)}${isFollowedByGap(final) ? '' : '\n'}`,
    ),
  ];
}
