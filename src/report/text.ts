// Wording that every format shares, and the project's text made safe to show.
import type { Finding, Level, Plan } from '../engine/plan.js';

const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Escapes control characters and bidirectional overrides, so that the text stays on its line and reads in its order. */
export const printable = (text: string): string => text.replace(/(?!\t)[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, escaped);

/** GitHub's runner obeys `##[command]` anywhere in a line of its log. The escape is also valid in a JSON string. */
export const withoutLogCommands = (text: string): string => text.replaceAll('##[', `##${escaped('[')}`);

/** One line with nothing left in it that a terminal or a CI log would act on. */
export const logSafe = (text: string): string =>
  withoutLogCommands(printable(text)).replace(/^(\s*):(?=:)/, `$1${escaped(':')}`);

export const logSafeLines = (text: string): string => text.split('\n').map(logSafe).join('\n');

/** What another program printed, set off from our own words. */
export const quotedOutput = (output: string): string[] => output.split(/\r?\n/).map((line) => `  | ${logSafe(line)}`);

export const asJson = (value: unknown): string =>
  `${withoutLogCommands(JSON.stringify(value, undefined, 2)).replace(/[^\n]+/g, printable)}\n`;

export const count = (amount: number, noun: string): string => `${amount} ${noun}${amount === 1 ? '' : 's'}`;

export const atLevel = ({ findings }: Plan, wanted: Level): Finding[] =>
  findings.filter(({ level }) => level === wanted);

/** A message as prose and the code that it quotes. Quoted code may have backticks of its own. */
export const piecesOf = (message: string): { text: string; isCode: boolean }[] =>
  message
    .split(/(?<=^|[\s(])`(.{1,1000}?)`(?=$|[\s.,;:)'])/)
    .map((text, index) => ({ text, isCode: index % 2 === 1 }))
    .filter(({ text }) => text !== '');
