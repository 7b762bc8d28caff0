// Breaks the lines of new comments that are wider than a project allows. No formatter does.
import type { Edit } from '../edits.js';
import type { ts } from '../syntax/compiler.js';
import { allNodesOf } from '../syntax/parse.js';
import { replaceRange } from '../syntax/rewrite.js';

const TAB_WIDTH = 4;

const widthOf = (text: string): number => text.replaceAll('\t', ' '.repeat(TAB_WIDTH)).length;

function filled(prefix: string, text: string, width: number): string[] {
  const lines: string[] = [];
  for (const word of text.split(/\s+/).filter(Boolean)) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length > 0 && widthOf(longer) <= width) lines[lines.length - 1] = longer;
    else lines.push(prefix + word);
  }
  return lines;
}

function rewrapped(indent: string, comment: string, width: number): string {
  if (comment.startsWith('//')) return filled(`${indent}// `, comment.slice(2), width).join('\n');
  const lines = comment
    .slice('/**'.length, -'*/'.length)
    .split(/\r?\n/)
    .map((line) => line.replace(/^\s*\*? ?/, ''));
  const tags = lines.filter((line) => line.startsWith('@')).map((line) => `${indent} * ${line.trim()}`);
  const words = filled(`${indent} * `, lines.filter((line) => !line.startsWith('@')).join(' '), width);
  return [`${indent}/**`, ...words, ...tags, `${indent} */`].join('\n');
}

const OWN_LINE_COMMENT = /^([ \t]*)(\/\/ (?!#).*|\/\*\*[^]*?\*\/)$/gm;

/** `before` is the file as it was read. What it had is the user's, wherever it has moved. */
export function commentWrapEdits(source: ts.SourceFile, before: string, width: number): Edit[] {
  const isInTemplate = (offset: number): boolean =>
    allNodesOf(source).some((node) => 'rawText' in node && node.getStart() < offset && offset < node.end);
  return [...source.text.matchAll(OWN_LINE_COMMENT)].flatMap(({ 0: whole, 1: indent, 2: comment, index }) => {
    const wide = whole.split(/\r?\n/).filter((line) => widthOf(line) > width && !/^\W*@/.test(line));
    if (wide.every((line) => before.includes(line.trim())) || isInTemplate(index)) return [];
    return replaceRange(source, index, index + whole.length, rewrapped(indent!, comment!, width));
  });
}
