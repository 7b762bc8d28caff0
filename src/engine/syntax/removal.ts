// Takes dead code out, with the comments that described it and the blank lines that set it apart.
import { groupBy } from '../collections.js';
import type { Edit } from '../edits.js';
import { ts } from './compiler.js';
import { fileOf } from './nodes.js';
import { nodesOf } from './parse.js';
import {
  commentRangesWithin,
  endWithComments,
  insertAt,
  matchAt,
  removeMembers,
  removeRange,
  replace,
  replaceRange,
  verbatimLines,
} from './rewrite.js';
import { indentAt, indentOf, lineStartAt, startsLine } from './style.js';

/** A comment that is addressed to a reader or a tool, and does not just describe the code below it. */
const MARKED =
  /\b(NOTE|TODO|FIXME|HACK|XXX|IMPORTANT|SECURITY|WARNING)\b|@license|@preserve|[Cc]opyright|eslint-(disable|enable)(?!-)/;

export const isMarked = (comment: string): boolean => MARKED.test(comment);

export const removeFile = (source: ts.SourceFile): Edit => ({
  ...replaceRange(source, 0, source.text.length, ''),
  deletes: true,
});

/** Where a node starts, with the comments right above it. A file keeps its header. */
function startWithComments(node: ts.Node): number {
  const { text } = node.getSourceFile();
  let start = node.getStart();
  for (const { pos, end } of node.pos === 0 ? [] : (ts.getLeadingCommentRanges(text, node.pos) ?? []).toReversed()) {
    if (/\n\s*\n/.test(text.slice(end, start))) break;
    start = pos;
  }
  return start;
}

const removeRun = (run: readonly ts.Node[]): Edit =>
  removeRange(run[0]!, startWithComments(run[0]!), endWithComments(run.at(-1)!));

function listAround(node: ts.Node): ts.NodeArray<ts.Node> {
  return ts.forEachChild(
    node.parent,
    () => undefined,
    (list) => (list.includes(node) ? list : undefined),
  )!;
}

/** Removes statements, members, parameters and arguments from their lists. */
export function removeAll(nodes: Iterable<ts.Node>): Edit[] {
  return [...groupBy(nodes, listAround)].flatMap(([list, removed]) => {
    const { parent } = removed[0]!;
    if (!removed.every((node) => ts.isStatement(node) || (ts.isClassElement(node) && ts.isClassLike(parent)))) {
      if (ts.isObjectLiteralExpression(parent) && removed.length === list.length) return replace(parent, '{}');
      const comments = removed
        .filter(startsLine)
        .filter(
          (node) =>
            startWithComments(node) < node.getStart() ||
            endWithComments(node) > node.end ||
            matchAt(/,[ \t]*\/\//, node.getSourceFile().text, node.end),
        );
      const whole = comments.map((node) =>
        removeRange(
          node,
          startWithComments(node),
          node.end + (matchAt(/,?[ \t]*(\/\/.*)?/, node.getSourceFile().text, node.end) ?? '').trimEnd().length,
        ),
      );
      return [
        ...removeMembers(
          list,
          removed.toSorted((a, b) => a.pos - b.pos),
        ),
        ...whole,
      ];
    }
    const runs: ts.Node[][] = [];
    list.forEach((node, index) => {
      if (!removed.includes(node)) return;
      if (index > 0 && removed.includes(list[index - 1]!)) runs.at(-1)!.push(node);
      else runs.push([node]);
    });
    return runs.map(removeRun);
  });
}

/** Leaves only one part of some code. */
export const keepOnly = (whole: ts.Node, kept: ts.Node): Edit[] => [
  replaceRange(whole, whole.getStart(), kept.getStart(), ''),
  replaceRange(whole, kept.end, whole.end, ''),
];

/** Puts the statements of a block in the place of the statement around it. */
export function hoistBlock(whole: ts.Statement, block: ts.Block): Edit[] {
  const source = whole.getSourceFile();
  const { text } = source;
  const first = block.statements[0]!;
  const [open, close] = [block.getStart() + 1, block.end - 1];
  const firstBreak = matchAt(/[ \t]*\r?\n(\s*\n)?/, text, open);
  if (!firstBreak || !startsLine(whole) || text.slice(lineStartAt(text, close), close).trim() !== '')
    return [
      replaceRange(whole, whole.getStart(), open + matchAt(/\s*/, text, open)!.length, ''),
      replaceRange(whole, open + text.slice(open, close).trimEnd().length, whole.end, ''),
    ];
  const [start, end] = [open + firstBreak.length, lineStartAt(text, close)];
  const [outer, inner] = [indentOf(whole).length, indentOf(first).length];
  const lines = [start, ...Array.from(text.slice(start, end - 1).matchAll(/\n/g), ({ index }) => start + index + 1)];
  return [
    replaceRange(whole, lineStartAt(text, whole.getStart()), start, ''),
    ...lines
      .filter((line) => inner > outer && !verbatimLines(source).has(line) && indentAt(text, line).length >= inner)
      .map((line) => replaceRange(whole, line + outer, line + inner, '')),
    replaceRange(whole, end, whole.end + (matchAt(/[ \t]*\r?\n/, text, whole.end) ?? '').length, ''),
  ];
}

/** Puts back the marked comments that these edits of a file delete. */
function keepingMarkedComments(source: ts.SourceFile, edits: readonly Edit[]): Edit[] {
  const { text } = source;
  const own = edits.filter(({ file }) => file === fileOf(source));
  const comments = MARKED.test(text) && own.length > 0 ? commentRangesWithin(source) : [];
  return comments.flatMap(({ pos, end }) => {
    const deleting = own.find((edit) => edit.start <= pos && end <= edit.end);
    if (!deleting || !MARKED.test(text.slice(pos, end))) return [];
    // A comment on a member goes above the statement, as the list may not stay either.
    const list = nodesOf(source).find(
      (node) => ts.isObjectLiteralExpression(node) && node.getStart() <= deleting.start && deleting.end <= node.end,
    );
    const line = lineStartAt(text, ts.findAncestor(list, ts.isStatement)?.getStart() ?? deleting.start);
    const blanks = indentAt(text, line + matchAt(/(\s*\n)?/, text, line)!.length);
    const outdent = own
      .filter((edit) => line <= edit.start && edit.end <= line + blanks.length)
      .reduce((sum, edit) => sum + edit.end - edit.start, 0);
    const indent = blanks.slice(outdent);
    return [insertAt(source, line, `${indent}${text.slice(pos, end)}\n`)];
  });
}

/** Removes the blank lines that deleted lines would leave doubled, or at either end of a block. */
function closingGaps(source: ts.SourceFile, edits: readonly Edit[]): Edit[] {
  const { text } = source;
  const cuts = edits
    .filter(
      (edit) =>
        edit.file === fileOf(source) &&
        edit.text === '' &&
        lineStartAt(text, edit.start) === edit.start &&
        text[edit.end - 1] === '\n',
    )
    .sort((a, b) => a.start - b.start);
  const stretches: Edit[] = [];
  for (const cut of cuts) {
    const last = stretches.at(-1);
    if (last && text.slice(last.end, cut.start).trim() === '') last.end = Math.max(last.end, cut.end);
    else stretches.push({ ...cut });
  }
  return stretches.flatMap(({ start, end }) => {
    const before = text.slice(Math.max(0, start - 200), start);
    const above = /\n(\s*\n)$/.exec(before)?.[1] ?? '';
    const below = matchAt(/\s*\n/, text, end) ?? '';
    const inner = cuts
      .filter((cut) => start <= cut.start && cut.end < end)
      .flatMap((cut) => {
        const blank = matchAt(/\s*\n/, text, cut.end);
        return blank ? replaceRange(source, cut.end, cut.end + blank.length, '') : [];
      });
    const gaps = [
      ...(above ? [replaceRange(source, start - above.length, start, '')] : []),
      ...inner,
      ...(below ? [replaceRange(source, end, end + below.length, '')] : []),
    ];
    const isAtEdge = /[{:]\s*$/.test(before) || matchAt(/\s*(\}|$)/, text, end) !== undefined;
    return isAtEdge ? gaps : gaps.slice(1);
  });
}

/** Deletions in these files, made neat. */
export const tidied = (sources: readonly ts.SourceFile[], edits: readonly Edit[]): Edit[] => [
  ...edits,
  ...sources.flatMap((source) => [...keepingMarkedComments(source, edits), ...closingGaps(source, edits)]),
];
