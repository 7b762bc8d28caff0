// The edits that turn the code which builds a server into a factory.
import type { Lift } from '../../src/mcp/lifting.js';
import type { Edit } from '../../src/engine/edits.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { inTypeScript } from '../../src/engine/syntax/nodes.js';
import {
  commentsWithin,
  endWithComments,
  indentLines,
  indentedText,
  insertAt,
  removeStatement,
  replaceRange,
} from '../../src/engine/syntax/rewrite.js';
import { bindingOf, freeName } from '../../src/engine/syntax/scopes.js';
import { indentOf, lineStartAt, styleAt } from '../../src/engine/syntax/style.js';

export interface Factory {
  /** What to pass to `serveStdio`. */
  text: string;
  edits: Edit[];
}

/** The start of the line on which a statement, or the first comment above it, begins. */
function topOf(statement: ts.Statement): number {
  const { text } = statement.getSourceFile();
  return lineStartAt(text, ts.getLeadingCommentRanges(text, statement.pos)?.[0]?.pos ?? statement.getStart());
}

const followsBlankLine = (statement: ts.Statement): boolean =>
  /\n[ \t]*\r?\n$/.test(statement.getSourceFile().text.slice(statement.pos, topOf(statement)));

const isFollowedByGap = (statement: ts.Statement): boolean =>
  /^[ \t]*\r?\n[ \t]*\r?\n/.test(
    statement.getSourceFile().text.slice(endWithComments(statement), endWithComments(statement) + 200),
  );

/** The statements go where the last of them is. What stood between them stays outside, and runs once. */
export function declareFactory({ statements, build, needsArrow }: Lift, server: string): Factory {
  const [first, last] = [statements[0]!, statements.at(-1)!];
  const source = first.getSourceFile();
  const { indent, semicolon } = styleAt(first);
  const [name, outer] = [freeName(source, 'createServer', 'buildServer'), indentOf(last)];
  const type =
    inTypeScript(first) && ts.isNewExpression(build) && !build.typeArguments ? `: ${build.expression.getText()}` : '';
  const staysFrom = statements.findLastIndex((statement, index) => statement.pos !== statements[index - 1]?.end);
  const [moved, anchor] = [statements.slice(0, staysFrom), statements[staysFrom]!];
  const gapBefore = (statement: ts.Statement): string =>
    statement !== first && (followsBlankLine(statement) || !statements.some(({ end }) => end === statement.pos))
      ? '\n'
      : '';

  const head = `${followsBlankLine(anchor) || (anchor.parent as ts.Block).statements[0] === anchor ? '' : '\n'}${outer}${needsArrow ? `const ${name} = ()${type} => {` : `function ${name}()${type} {`}\n`;
  const carried = moved
    .map(
      (statement) =>
        `${gapBefore(statement)}${indent}${indentedText(statement, topOf(statement), endWithComments(statement))}\n`,
    )
    .join('');
  const removals = moved.map((statement) => {
    const previousEnd = ts.getTrailingCommentRanges(source.text, statement.pos)?.at(-1)?.end ?? statement.pos;
    const start =
      isFollowedByGap(statement) || moved.some(({ pos }) => pos === statement.end)
        ? previousEnd
        : topOf(statement) - (source.text[topOf(statement) - 2] === '\r' ? 2 : 1);
    return replaceRange(statement, start, endWithComments(statement), '');
  });
  const tail = `\n${statements.some((statement) => gapBefore(statement)) ? '\n' : ''}${outer}${indent}return ${server}${semicolon}\n${outer}}${needsArrow ? semicolon : ''}${isFollowedByGap(last) ? '' : '\n'}`;
  return {
    text: name,
    edits: [
      ...removals,
      insertAt(anchor, topOf(anchor), head + carried + gapBefore(anchor) + indent),
      ...indentLines(anchor, topOf(anchor), endWithComments(last)),
      insertAt(last, endWithComments(last), tail),
    ],
  };
}

export function factoryFor(lift: Lift, receiver: ts.Node, takesNoArguments: boolean): Factory {
  const { statements, build } = lift;
  const [declaration] = statements;
  const isBesideIt =
    statements.length === 1 &&
    bindingOf(receiver)!.references.length === 1 &&
    ts.findAncestor(receiver, ts.isStatement)!.parent === declaration!.parent &&
    topOf(declaration!) === lineStartAt(build.getSourceFile().text, declaration!.getStart());
  if (
    declaration &&
    !(isBesideIt && commentsWithin(declaration).length === 0 && endWithComments(declaration) === declaration.end)
  )
    return declareFactory(lift, receiver.getText());
  const isBareCall =
    takesNoArguments && ts.isCallExpression(build) && ts.isIdentifier(build.expression) && build.arguments.length === 0;
  return {
    text: isBareCall ? build.expression.getText() : `() => ${build.getText()}`,
    edits: declaration ? [removeStatement(declaration)] : [],
  };
}
