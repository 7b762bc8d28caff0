// The small edits that transforms are made of. All of them keep comments.
import { memoize } from '../collections.js';
import { Revision, type Edit, type Range } from '../edits.js';
import { ts } from './compiler.js';
import { fileOf, type Invocation } from './nodes.js';
import { nodesOf } from './parse.js';
import { indentOf, lineStartAt, quoted, startsLine, styleAt } from './style.js';

export const replaceRange = (near: ts.Node, start: number, end: number, text: string): Edit => ({
  file: fileOf(near),
  start,
  end,
  text,
});

export const rangeOf = (node: ts.Node): Range => ({ start: node.getStart(), end: node.end });

export const insertAt = (near: ts.Node, offset: number, text: string): Edit => replaceRange(near, offset, offset, text);

export const replace = (node: ts.Node, text: string): Edit => replaceRange(node, node.getStart(), node.end, text);

/** The text of a node, with edits inside it made. */
export function editedText(node: ts.Node, edits: readonly Edit[]): string {
  const offset = node.getStart();
  const shifted = edits.map((edit) => ({ ...edit, start: edit.start - offset, end: edit.end - offset }));
  return new Revision(node.getText(), shifted).text;
}

/** Changes what a string literal says, inside its own quotes. */
export const replaceString = (literal: ts.Node, text: string): Edit =>
  replaceRange(literal, literal.getStart() + 1, literal.end - 1, text);

export function wrap(first: ts.Node, before: string, after: string, last: ts.Node = first): Edit[] {
  const wraps = last.end - first.getStart();
  return [
    { ...insertAt(first, first.getStart(), before), wraps },
    { ...insertAt(last, last.end, after), wraps: -wraps },
  ];
}

/** Makes an expression the first argument of a call. A shorthand member gets its key written out. */
export function wrapInCall(node: ts.Node, callee: string, otherArguments = ''): Edit[] {
  const key = ts.isShorthandPropertyAssignment(node.parent) ? `${node.getText()}: ` : '';
  return wrap(node, `${key}${callee}(`, `${otherArguments})`);
}

/** Renames the member that an access reads, or that an object literal or a pattern lists. */
export function renameKey(node: ts.Node, key: string): Edit {
  if (ts.isElementAccessExpression(node)) return replace(node.argumentExpression, quoted(styleAt(node), key));
  if (ts.isQualifiedName(node)) return replace(node.right, key);
  if (ts.isShorthandPropertyAssignment(node) || (ts.isBindingElement(node) && !node.propertyName))
    return insertAt(node, node.getStart(), `${key}: `);
  return replace(ts.isBindingElement(node) ? node.propertyName! : (node as ts.NamedDeclaration).name!, key);
}

/** Renames a reference to a variable. A member or an export that it stands for keeps its name. */
export function renameReference(reference: ts.Identifier, name: string): Edit {
  const { parent, text } = reference;
  if (ts.isShorthandPropertyAssignment(parent)) return replace(reference, `${text}: ${name}`);
  return replace(reference, ts.isExportSpecifier(parent) && !parent.propertyName ? `${name} as ${text}` : name);
}

/** Lets the compiler infer a call's type arguments. */
export const removeTypeArguments = (call: ts.CallExpression): Edit[] =>
  call.typeArguments ? [replaceRange(call, call.expression.end, call.arguments.pos - 1, '')] : [];

export function commentRangesWithin(node: ts.Node): ts.CommentRange[] {
  const { text } = node.getSourceFile();
  if (!/\/[/*]/.test(node.getText())) return [];
  const tokens = (parent: ts.Node): ts.Node[] =>
    parent.getChildCount() === 0
      ? [parent]
      : parent
          .getChildren()
          .filter((child) => !ts.isJSDoc(child))
          .flatMap(tokens);
  const ranges = tokens(node)
    .slice(1)
    .flatMap(({ pos }) => [
      ...(ts.getTrailingCommentRanges(text, pos) ?? []),
      ...(ts.getLeadingCommentRanges(text, pos) ?? []),
    ]);
  return [...new Map(ranges.map((range) => [range.pos, range])).values()];
}

export const commentsWithin = (node: ts.Node): string[] =>
  commentRangesWithin(node).map(({ pos, end }) => node.getSourceFile().text.slice(pos, end));

/** Where the comments that follow a node on its line end. */
export const endWithComments = (node: ts.Node): number =>
  ts.getTrailingCommentRanges(node.getSourceFile().text, node.end)?.at(-1)?.end ?? node.end;

export function matchAt(pattern: RegExp, text: string, offset: number): string | undefined {
  const sticky = new RegExp(pattern, 'y');
  sticky.lastIndex = offset;
  return sticky.exec(text)?.[0];
}

/** Deletes a range and the blanks after it, or its lines when nothing else is on them. */
export function removeRange(near: ts.Node, start: number, end: number): Edit {
  const { text } = near.getSourceFile();
  const lineStart = lineStartAt(text, start);
  const rest = matchAt(/[ \t]*(\r?\n|$)/, text, end);
  if (rest !== undefined && text.slice(lineStart, start).trim() === '')
    return replaceRange(near, lineStart, end + rest.length, '');
  return replaceRange(near, start, end + matchAt(/[ \t]*/, text, end)!.length, '');
}

export function removeStatement(statement: ts.Node): Edit {
  const comments = commentsWithin(statement);
  if (comments.length > 0) return replace(statement, comments.join(`\n${indentOf(statement)}`));
  return removeRange(statement, statement.getStart(), statement.end);
}

/** The offset just after the separator that follows a list member, if one does. */
function separatorEnd(member: ts.Node): number | undefined {
  const gap = matchAt(/(?:\s|\/\*[^]*?\*\/|\/\/.*\n)*,/, member.getSourceFile().text, member.end);
  return gap === undefined ? undefined : member.end + gap.length;
}

/** Takes members out of a comma-separated list. */
export function removeMembers(list: readonly ts.Node[], removed: readonly ts.Node[]): Edit[] {
  const gone = new Set(removed);
  const lastKept = list.findLast((member) => !gone.has(member));
  const tail = list.slice(lastKept ? list.indexOf(lastKept) + 1 : 0);
  const last = list.at(-1)!;
  const removeOne = (member: ts.Node): Edit[] => {
    const end = separatorEnd(member) ?? member.end;
    if (end <= member.end + 1) return [removeRange(member, member.getStart(), end)];
    return [replace(member, ''), replaceRange(member, end - 1, end, '')];
  };
  if (!lastKept || tail.length === 0) return removed.flatMap(removeOne);
  const others = removed.filter((member) => member.pos < lastKept.pos).flatMap(removeOne);
  if (
    !/\/[/*]/.test(last.getSourceFile().text.slice(lastKept.end, last.end)) &&
    endWithComments(last) === last.end &&
    !(separatorEnd(last) && startsLine(last))
  )
    return [...others, replaceRange(last, lastKept.end, last.end, '')];
  return [...others, ...tail.flatMap(removeOne)];
}

/** Adds members at the end of a list in braces, laid out like those that are there. */
export function appendMembers(braces: ts.Node, list: ts.NodeArray<ts.Node>, members: readonly string[]): Edit[] {
  const last = list.at(-1);
  if (!last) return [insertAt(braces, braces.getStart() + 1, ` ${members.join(', ')} `)];
  if (!startsLine(last)) return [insertAt(last, last.end, members.map((member) => `, ${member}`).join(''))];
  const { text } = braces.getSourceFile();
  const afterLast = separatorEnd(last) ?? last.end;
  const lineEnd = ts.getTrailingCommentRanges(text, afterLast)?.at(-1)?.end ?? afterLast;
  const added = members.map((member) => `\n${member}`.replaceAll('\n', `\n${indentOf(last)}`)).join(',');
  return list.hasTrailingComma
    ? [insertAt(last, lineEnd, `${added},`)]
    : [insertAt(last, last.end, ','), insertAt(last, lineEnd, added)];
}

/** Adds a member to the options at a position of a call, be they missing, written out or a variable. */
export function addOption(call: Invocation, position: number, member: string): Edit[] {
  const given = call.arguments ?? [];
  const options = given[position];
  if (options)
    return ts.isObjectLiteralExpression(options)
      ? appendMembers(options, options.properties, [member])
      : wrap(options, '{ ...', `, ${member} }`);
  const added = [...Array<string>(position - given.length).fill('{}'), `{ ${member} }`].join(', ');
  return [
    given.length > 0
      ? insertAt(call, given.at(-1)!.end, `, ${added}`)
      : replaceRange(call, call.expression.end, call.end, `(${added})`),
  ];
}

/** The offsets of lines that begin inside a string or a template, where blanks are content. */
export const verbatimLines = memoize((source: ts.SourceFile): Set<number> => {
  const literals = nodesOf(source).filter(
    (node) => ts.isStringLiteralLike(node) || ts.isTemplateLiteralToken(node) || ts.isJsxText(node),
  );
  return new Set(
    literals.flatMap((literal) =>
      Array.from(literal.getText().matchAll(/\n/g), ({ index }) => literal.getStart() + index + 1),
    ),
  );
});

/** Indents, by one level, the lines that begin after `start` and before `end`. */
export function indentLines(near: ts.Node, start: number, end: number): Edit[] {
  const source = near.getSourceFile();
  const starts = Array.from(source.text.slice(start, end).matchAll(/\n(?![\r\n])/g), ({ index }) => start + index + 1);
  return starts
    .filter((offset) => offset < end && !verbatimLines(source).has(offset))
    .map((offset) => insertAt(near, offset, styleAt(near).indent));
}
