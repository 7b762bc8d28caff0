// A finished plan whose new texts have been changed once more, as by a formatter.
import { diffArrays } from 'diff';
import { verdictOf, type Plan, type Position } from './plan.js';

type Word = Position & { text: string };

const wordsOf = (text: string): Word[] =>
  text
    .split('\n')
    .flatMap((row, index) =>
      Array.from(row.matchAll(/\w+/g), (match) => ({ text: match[0], line: index + 1, column: match.index + 1 })),
    );

/** A formatter keeps the words, so a place goes with the first word that is at or after it. */
function positionMapperOf(before: string, after: string): (place: Position) => Position {
  const [olds, news] = [wordsOf(before), wordsOf(after)];
  const counterparts: Word[] = [];
  let next = 0;
  for (const { count, added, removed } of diffArrays(olds, news, { comparator: (a, b) => a.text === b.text }))
    for (let step = 0; step < count; step++) {
      if (!added) counterparts.push(news[next] ?? news.at(-1)!);
      if (!removed) next++;
    }
  return (place) => {
    const index = olds.findIndex(({ line, column }) => (line - place.line || column - place.column) >= 0);
    const { line, column } = (place.line + place.column > 2 && counterparts[index]) || place;
    return { line, column };
  };
}

/** `texts` are by the path that the plan has for each file. */
export function withRewrittenFiles(plan: Plan, texts: ReadonlyMap<string, string>): Plan {
  const mappers = new Map(
    plan.files.flatMap(({ path, after }) =>
      (texts.get(path) ?? after) === after ? [] : [[path, positionMapperOf(after, texts.get(path)!)] as const],
    ),
  );
  const files = plan.files
    .map((file) => ({ ...file, after: texts.get(file.path) ?? file.after }))
    .filter(({ before, after, isDeleted }) => isDeleted || before !== after);
  const findings = plan.findings.map((finding) => ({
    ...finding,
    migrated: mappers.get(finding.file)?.(finding.migrated) ?? finding.migrated,
  }));
  return { ...plan, files, findings, verdict: verdictOf(files, findings) };
}

/** What has to be written to a tree that has `written`, for it to have `rewritten`. */
export function changesBetween(written: Plan, rewritten: Plan): Plan {
  const texts = new Map(rewritten.files.map(({ path, after }) => [path, after]));
  const files = written.files
    .map((file) => ({ ...file, before: file.after, after: texts.get(file.path) ?? file.before! }))
    .filter(({ before, after }) => before !== after);
  return { ...rewritten, files };
}
