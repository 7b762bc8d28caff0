// The comment that keeps a finding in the code: a line with its name, and its message indented below.
export const TAG = 'mcp-migrate-manual';

const WIDTH = 80;
const MIN_TEXT_WIDTH = 40;
const BODY = '//   ';

const COMMENT = new RegExp(String.raw`^[ \t]*// ${TAG}\b(.*)((?:\r?\n[ \t]*// {3}.*)*)`, 'gm');

/** The comments between a reminder and its code. */
const GAP = /(?:\s+|\/\/.*|\/\*[^]*?\*\/)*/y;

export interface Reminder {
  /** `transform/reason`. */
  name: string;
  message: string;
  /** Where the code below it starts. */
  offset: number;
}

/** A message may quote a marker such as `// mcp-migrate-ignore`. Its slashes go, so that the quote does not act as one. */
const withoutMarkers = (message: string): string =>
  message.replace(/`\/\/ (?=mcp-migrate)/g, 'the comment `').replace(/(?:\/\/|\/\*+)\s*(?=mcp-migrate)/gi, '');

const withMarkers = (message: string): string => message.replace(/the comment `(?=mcp-migrate(?::|-ignore))/g, '`// ');

/** No line starts within quoted code, which may hold a directive such as `@ts-ignore`. */
function wrapped(message: string, width: number): string[] {
  const lines: string[] = [];
  for (const [word] of message.replace(/\s+/g, ' ').matchAll(/(?:`[^`]*`|\S)+/g)) {
    if (lines.length > 0 && lines.at(-1)!.length + word.length < width) lines.push(`${lines.pop()} ${word}`);
    else lines.push(word);
  }
  return lines;
}

/** Whole lines, to go above some code. */
export function commentFor(name: string, message: string, indent: string): string {
  const lines = wrapped(withoutMarkers(message), Math.max(MIN_TEXT_WIDTH, WIDTH - indent.length - BODY.length));
  return [`// ${TAG} ${name}`, ...lines.map((line) => BODY + line)].map((line) => `${indent}${line}\n`).join('');
}

export function remindersIn(text: string): Reminder[] {
  if (!text.includes(TAG)) return [];
  return Array.from(text.matchAll(COMMENT), ({ 0: whole, 1: name, 2: body, index }) => {
    GAP.lastIndex = index + whole.length;
    GAP.test(text);
    const message = withMarkers(body!.replace(/\s*\n\s*\/\/\s+/g, ' ').trim());
    return { name: name!.trim(), message, offset: GAP.lastIndex };
  });
}
