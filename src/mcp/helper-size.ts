// Measures the helpers that a plan adds to a project.
import { unique } from '../engine/collections.js';
import { basename, extname, isCode, join } from '../engine/paths.js';
import type { FileChange, Plan, SupportCode } from '../engine/plan.js';
import { withoutByteOrderMark } from '../engine/read.js';
import type { ts } from '../engine/syntax/compiler.js';
import { parseSource } from '../engine/syntax/parse.js';
import { copiesIn, type Copy } from './helper-copies.js';
import { commentsAbove } from './helper-digests.js';

interface Addition {
  file: FileChange;
  copies: Copy[];
  lines: number;
  /** The file's text without them. */
  rest: string;
}

const copiesInText = (file: string, text: string): ReadonlyMap<string, Copy> =>
  copiesIn(parseSource(file, withoutByteOrderMark(text)) as ts.SourceFile);

/** With its comment and its overloads. */
function textOf({ statements }: Copy): string {
  const [first] = statements as [ts.Statement];
  return first.getSourceFile().text.slice(commentsAbove(first)[0]?.pos ?? first.getStart(), statements.at(-1)!.end);
}

const lineCountOf = (text: string): number => text.trimEnd().split('\n').length;

function additionTo(file: FileChange): Addition {
  const { path, before, after } = file;
  const earlier = copiesInText(path, before ?? '');
  const copies = [...copiesInText(path, after).values()].filter(({ name }) => !earlier.has(name));
  if (before === undefined) return { file, copies, lines: lineCountOf(after), rest: '' };
  const texts = copies.map(textOf);
  // Each comes with a blank line.
  const lines = texts.reduce((sum, text) => sum + lineCountOf(text) + 1, 0);
  return { file, copies, lines, rest: texts.reduce((rest, text) => rest.replace(text, ''), after) };
}

/** Undefined if the plan adds none. `texts` are those of the project as it was read. */
export function supportCodeIn(
  { cwd, files, findings }: Plan,
  texts: ReadonlyMap<string, string>,
): SupportCode | undefined {
  const holders = new Set(findings.flatMap(({ transform, file }) => (transform === 'helpers' ? file : [])));
  const additions = files
    .filter(({ path, isDeleted }) => holders.has(path) && isCode(path) && !isDeleted)
    .map(additionTo)
    .filter(({ copies }) => copies.length > 0);
  if (additions.length === 0) return undefined;
  const ownTexts = files.map((file) => additions.find((addition) => addition.file === file)?.rest ?? file.after);
  // Code that already imports a missing helper does not change when the helper is added.
  const changed = new Set(files.map(({ path }) => join(cwd, path)));
  const modules = additions.map(({ file }) => basename(file.path, extname(file.path)));
  const importers = [...texts].filter(
    ([file, text]) => isCode(file) && !changed.has(file) && modules.some((name) => text.includes(`/${name}`)),
  );
  const words = new Set(
    [...ownTexts, ...importers.map(([, text]) => text)].flatMap((text) => (text.match(/\w+/g) ?? []) as string[]),
  );
  const added = additions.flatMap(({ copies }) => copies);
  const called = added.filter(({ local }) => words.has(local));
  return {
    lines: additions.reduce((sum, { lines }) => sum + lines, 0),
    files: additions.map(({ file }) => file.path),
    helpers: unique((called.length > 0 ? called : added).map(({ name }) => name)),
  };
}
