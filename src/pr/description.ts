// A pull request's description: our report between two markers, and what people have written around it.
import { createHash } from 'node:crypto';
import { groupBy } from '../engine/collections.js';

const BEGIN_MARKER = /<!-- mcp-migrate:begin v1 (\w+) [^<>\n]*>/;
const END_MARKER = /<!-- mcp-migrate:end -->/;
const MARKER = /<!-- mcp-migrate:(?:begin|end) [^<>\n]*>/g;

/** The first and the last line of a report. */
const HEADING = /^## Migration to MCP 2026-07-28\b/m;
const FOOTER = /^Written by mcp-migrate \S+ `[^`\n]*` [a-z ]+\./m;

/** GitLab marks a task that does not apply with `~`. */
const CHECKLIST_LINE = /^- \[([ x~])\] (.*)/gim;

interface Parts {
  before: string;
  /** Empty if there is none. */
  report: string;
  after: string;
  /** Of the report as we wrote it. */
  digest?: string | undefined;
}

/** Cuts the text at the first match of `opening`, and at the first match of `closing` after it. */
function cut(text: string, opening: RegExp, closing: RegExp): Parts | undefined {
  const first = opening.exec(text);
  const last = first && closing.exec(text.slice(first.index));
  if (!last) return undefined;
  const end = first.index + last.index + last[0].length;
  const report = text.slice(first.index, end).replace(MARKER, '').replaceAll('\r\n', '\n').trim();
  return { before: text.slice(0, first.index), report, after: text.slice(end), digest: first[1] };
}

const partsOf = (description: string): Parts =>
  cut(description, BEGIN_MARKER, END_MARKER) ??
  // Release 0.1 wrote no markers, and a person may delete them.
  cut(description, HEADING, FOOTER) ?? { before: description, report: '', after: '' };

/** The report in a description, or '' if it has none. */
export const reportIn = (description: string): string => partsOf(description).report;

/** Ticking a box does not change it. */
const digestOf = (report: string): string =>
  createHash('sha256').update(report.replace(CHECKLIST_LINE, '- [ ] $2')).digest('hex').slice(0, 16);

const checklistOf = (report: string): { mark: string; text: string }[] =>
  Array.from(report.matchAll(CHECKLIST_LINE), ([, mark, text]) => ({ mark: mark!, text: text!.trimEnd() }));

const withoutLineNumber = ({ text }: { text: string }): string => text.replace(/:\d+(?= ?`)/, '');

/** Items that differ only in their line number are paired in order, unless one of them has come or gone. */
function withTicksOf(earlier: string, report: string): string {
  const items = checklistOf(report);
  const [then, now] = [groupBy(checklistOf(earlier), withoutLineNumber), groupBy(items, withoutLineNumber)];
  const marks = items.map((item) => {
    const [old = [], alike = []] = [then, now].map((groups) => groups.get(withoutLineNumber(item)));
    const same = old.length === alike.length ? old[alike.indexOf(item)] : old.find(({ text }) => text === item.text);
    return same?.mark ?? item.mark;
  });
  return report.replace(CHECKLIST_LINE, (_line, _mark, text: string) => `- [${marks.shift()}] ${text}`);
}

const folded = (report: string): string =>
  `<details>\n<summary>An earlier report, kept because it may have your notes</summary>\n\n${report}\n\n</details>`;

export interface Description {
  text: string;
  /** Whether it has a copy of the earlier report, because a person may have written in that. */
  keepsEarlierReport: boolean;
}

/** Puts a report in the place of the one that `earlier` has, or else at its end. */
export function describeWith(newReport: string, earlier = ''): Description {
  // A word joiner keeps the project's text from passing for a marker.
  const report = newReport.replaceAll('<!-- mcp-migrate:', '<!--\u2060 mcp-migrate:').trim();
  const { before, report: old, after, digest: oldDigest } = partsOf(earlier);
  const digest = digestOf(report);
  if (digest === oldDigest) return { text: earlier, keepsEarlierReport: false };
  const keepsEarlierReport = old !== '' && ![oldDigest, digest].includes(digestOf(old));
  // A marker that has lost its partner would pair up with one of the new ones.
  const kept = (text: string): string =>
    text
      .replace(MARKER, '')
      .replace(/^\s*\n/, '')
      .trimEnd();
  const blocks = [
    kept(before),
    `<!-- mcp-migrate:begin v1 ${digest} (A later run replaces this report. Write above or below it.) -->`,
    withTicksOf(old, report),
    '<!-- mcp-migrate:end -->',
    keepsEarlierReport ? folded(old) : '',
    kept(after),
  ];
  return { text: blocks.filter(Boolean).join('\n\n'), keepsEarlierReport };
}

/** How many bytes a report may have, so that the whole description stays within `maxBytes`. */
export function roomForReport(maxBytes: number, earlier = ''): number {
  const placeholder = '.';
  return maxBytes - Buffer.byteLength(describeWith(placeholder, earlier).text) + placeholder.length;
}
