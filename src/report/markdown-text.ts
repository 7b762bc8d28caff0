// Text that stays text in the Markdown of GitHub and GitLab.
import { piecesOf, printable } from './text.js';

const longestRunOfBackticks = (text: string): number =>
  (text.match(/`+/g) ?? []).reduce((longest, { length }) => Math.max(longest, length), 0);

/** A block of code, which nothing in the text can close. */
export function fenced(text: string, language = ''): string {
  const fence = '`'.repeat(Math.max(3, longestRunOfBackticks(text) + 1));
  return [fence + language, ...text.split('\n').map(printable), fence].join('\n');
}

export function code(raw: string): string {
  const text = printable(raw);
  const fence = '`'.repeat(longestRunOfBackticks(text) + 1);
  const padding = /^[` ]|[` ]$/.test(text) ? ' ' : '';
  return `${fence}${padding}${text}${padding}${fence}`;
}

const PLAIN_WORD = /^(?!.*\b(?:www\.|gh-\d))[("'-]*[\p{L}\p{N}.,'"()+-]*[:;?]?$/iu;

/** A commit, or an issue in a tracker such as Jira, which the host would link and notify. */
const PLAIN_REFERENCE = /\b(?:[\da-f]{7,64}|[A-Z][A-Z\d]+-\d+)\b/;

/** The brackets and the punctuation of the sentence stay outside the span. */
function codeInSentence(word: string): string {
  const [, before = '', core = word, after = ''] =
    /^(\(?)([^()]*[^().,;:])(\)?[.,;:]?)$/.exec(word) ?? /^()(.*[^.,;:])([.,;:])$/.exec(word) ?? [];
  return before + code(core) + after;
}

/** A backslash stops no mention, issue reference or bare link. A code span does, so any odd word goes into one. */
const prose = (text: string): string =>
  text.replace(/\S+/g, (word) => (PLAIN_WORD.test(word) && !PLAIN_REFERENCE.test(word) ? word : codeInSentence(word)));

/** A message as Markdown. It is safe only in the middle of a line, since a leading `-` or `1.` would start a list. */
export const inline = (message: string): string =>
  piecesOf(printable(message))
    .map(({ text, isCode }) => (isCode ? code(text) : prose(text)))
    // Two spans that touch would run together.
    .reduce((line, piece) => line + (line.endsWith('`') && piece.startsWith('`') ? ' ' : '') + piece, '');
