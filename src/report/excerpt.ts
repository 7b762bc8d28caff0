// The code at a finding's place.
import type { Finding, Plan } from '../engine/plan.js';

const LINES_BEFORE = 2;
const MIN_LINES_AFTER = 2;
const MAX_LINES_AFTER = 14;
const MAX_WIDTH = 200;

const indentOf = (line: string): number => (line.trim() === '' ? Infinity : line.search(/\S/));

/** The line that closes what this one opens, going by indentation. */
function endOfBlock(lines: readonly string[], start: number): number {
  let end = start;
  while (end + 1 < lines.length && indentOf(lines[end + 1]!) > indentOf(lines[start]!)) end++;
  return end + 1;
}

/** Numbered lines of the migrated file, with the finding's own marked. Undefined if the file was not read as text. */
export function excerptOf({ files, unchangedFiles = [] }: Plan, { file, migrated }: Finding): string | undefined {
  const text = files.find(({ path }) => path === file)?.after ?? unchangedFiles.find(({ path }) => path === file)?.text;
  const lines =
    text
      ?.replace(/^\uFEFF/, '')
      .trimEnd()
      .split(/\r?\n/) ?? [];
  const at = migrated.line - 1;
  if (!text || at >= lines.length) return undefined;
  const first = Math.max(0, at - LINES_BEFORE);
  const last = Math.min(Math.max(endOfBlock(lines, at), at + MIN_LINES_AFTER), at + MAX_LINES_AFTER, lines.length - 1);
  return lines
    .slice(first, last + 1)
    .map((line, index) => {
      const number = String(first + index + 1).padStart(String(last + 1).length);
      const shown = line.length > MAX_WIDTH ? `${line.slice(0, MAX_WIDTH)}...` : line;
      return `${first + index === at ? '>' : ' '} ${number} | ${shown}`.trimEnd();
    })
    .join('\n');
}
