// The code at a finding's place.
import type { Finding, Plan } from '../engine/plan.js';

const CONTEXT_LINES = 2;
const MAX_LINES = 24;
const MAX_WIDTH = 200;

type Range = [first: number, last: number];

const indentOf = (line: string): number => (line.trim() === '' ? Infinity : line.search(/\S/));

/** The line that closes what this one opens, going by indentation. */
function endOfBlock(lines: readonly string[], start: number): number {
  const end = lines.findIndex((line, index) => index > start && indentOf(line) <= indentOf(lines[start]!));
  return end === -1 ? lines.length - 1 : end;
}

/** The largest block around the line that is short enough to show, which is often its whole function. */
function rangeAround(lines: readonly string[], at: number): Range {
  let [first, last]: Range = [at, Math.min(endOfBlock(lines, at), at + MAX_LINES / 2)];
  for (let start = at - 1; start >= 0 && at - start < MAX_LINES; start--) {
    if (indentOf(lines[start]!) >= indentOf(lines[first]!)) continue;
    const end = endOfBlock(lines, start);
    if (end - start >= MAX_LINES) break;
    [first, last] = [start, Math.max(last, end)];
  }
  return [Math.max(0, Math.min(first, at - CONTEXT_LINES)), Math.max(last, at + CONTEXT_LINES)];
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
  const isAboutFile = at === 0 && migrated.column === 1;
  const [first, last] = isAboutFile ? [0, MAX_LINES - 1] : rangeAround(lines, at);
  return lines
    .slice(first, last + 1)
    .map((line, index) => {
      const number = String(first + index + 1).padStart(String(Math.min(last + 1, lines.length)).length);
      const shown = line.length > MAX_WIDTH ? `${line.slice(0, MAX_WIDTH)}...` : line;
      return `${first + index === at ? '>' : ' '} ${number} | ${shown}`.trimEnd();
    })
    .join('\n');
}
