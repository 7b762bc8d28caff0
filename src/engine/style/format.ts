// Lays out what a run changed as the project's formatter would, and leaves the other lines alone.
import type { Options } from 'prettier';
import { getOrCreate, memoize } from '../collections.js';
import { lineEdits } from '../draft.js';
import { Revision, type Edit } from '../edits.js';
import type { Project } from '../project.js';
import { ts } from '../syntax/compiler.js';
import { styleOf } from '../syntax/style.js';
import type { Formatter } from './formatters.js';
import { examplesFor, habitsOf } from './habits.js';
import { printed, type Release } from './prettier.js';

/** If the formatter would change more than this share of a file, the project does not run it on that file. */
const MAX_DRIFT = 0.2;

const COMMON_WIDTHS = [80, 100, 120];

function optionsSeenIn(project: Project, file: string): Options {
  const { indent, quote, semicolon } = styleOf(project.sources.get(file)!);
  const habitOf = habitsOf(project, file);
  const inCalls = habitOf('trailing-comma:call') === false ? 'es5' : 'all';
  return {
    ...(indent === '\t' ? { useTabs: true } : { tabWidth: indent.length }),
    singleQuote: quote === "'",
    semi: semicolon !== '',
    bracketSpacing: habitOf('brace-spacing:object') !== false,
    arrowParens: habitOf('arrow-parentheses:expression') === false ? 'avoid' : 'always',
    trailingComma: habitOf('trailing-comma:literal') === false ? 'none' : inCalls,
  };
}

/** The stretches of lines that differ, each as one edit. */
function hunksOf(file: string, before: string, after: string): Edit[] {
  const hunks: Edit[] = [];
  for (const edit of lineEdits(file, before, after)) {
    const last = hunks.at(-1);
    if (last?.end === edit.start) hunks[hunks.length - 1] = { ...last, end: edit.end, text: last.text + edit.text };
    else hunks.push(edit);
  }
  return hunks;
}

const sizeOf = (hunks: readonly Edit[]): number => hunks.reduce((size, { start, end }) => size + end - start, 0);

const driftsOf = memoize<ts.SourceFile, Map<string, Promise<Edit[]>>>(() => new Map());

/** Where a formatter would change a file as it was read. Many files have the same examples. */
function driftIn(source: ts.SourceFile, options: Options, release?: Release): Promise<Edit[]> {
  const { fileName, text } = source;
  return getOrCreate(driftsOf(source), JSON.stringify([options, release]), async () =>
    hunksOf(fileName, text, await printed(fileName, text, options, release)),
  );
}

/** The width at which the examples are laid out most nearly as they are. */
async function widthOf(examples: readonly ts.SourceFile[], options: Options): Promise<number> {
  const drifts = await Promise.all(
    COMMON_WIDTHS.map(async (printWidth) =>
      sizeOf((await Promise.all(examples.map((example) => driftIn(example, { ...options, printWidth })))).flat()),
    ),
  );
  return COMMON_WIDTHS[drifts.indexOf(Math.min(...drifts))]!;
}

/** The text up to the first statement after the imports, if nothing has changed from there on, as in most files. */
function changedHeadOf({ original, sources }: Project, file: string): string | undefined {
  const { text, statements } = sources.get(file)!;
  const rest = statements.findLast(ts.isImportDeclaration)?.end;
  const first = statements.find(({ pos }) => pos === rest);
  return first && original.get(file)?.endsWith(text.slice(first.getStart()))
    ? text.slice(0, first.getStart())
    : undefined;
}

async function layOut(
  project: Project,
  file: string,
  { options: given, isComplete, release }: Formatter,
): Promise<string | undefined> {
  const text = project.texts.get(file)!;
  const known = isComplete ? given : { ...optionsSeenIn(project, file), ...given };
  const examples = examplesFor(project, file).slice(0, 3);
  const example = examples[0]!;
  const options = isComplete || known.printWidth ? known : { ...known, printWidth: await widthOf(examples, known) };
  const head = changedHeadOf(project, file);
  if (head && (await printed(file, `${head}run()`, options, release)).startsWith(head)) return undefined;
  const whole = await printed(file, text, options, release);
  if (whole === text) return undefined;
  const drift = await driftIn(example, options, release);
  if (sizeOf(drift) > MAX_DRIFT * example.text.length) return undefined;
  if (example.fileName !== file || drift.length === 0) return whole;
  // Our release of Prettier is not the project's, so what it would have changed before stays as it is.
  const old = new Set(drift.map(({ start, end, text: to }) => `${example.text.slice(start, end)}\0${to}`));
  const hunks = hunksOf(file, text, whole).filter(
    ({ start, end, text: to }) => !old.has(`${text.slice(start, end)}\0${to}`),
  );
  const partly = new Revision(text, hunks).text;
  return (await printed(file, partly, options, release).catch(() => '')) === whole ? partly : whole;
}

/** Undefined where the file keeps the layout that the edits gave it, as with options that need a plugin. */
export const formattedText = (project: Project, file: string, formatter: Formatter): Promise<string | undefined> =>
  layOut(project, file, formatter).catch(() => undefined);
