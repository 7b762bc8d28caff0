// For each hunk, the findings that explain it. A later fix may undo an earlier one, so the hunk's own text decides.
import type { StructuredPatchHunk } from 'diff';
import { countUpTo, getOrCreate, groupBy, memoize, unique } from '../engine/collections.js';
import { codeList } from '../engine/messages.js';
import type { FileChange, Finding, Lines, Plan } from '../engine/plan.js';
import { wordsIn } from '../engine/words.js';
import { hunksOf } from './patch.js';

type Hunk = StructuredPatchHunk;

export type HunkReason = Pick<Finding, 'level' | 'transform' | 'reason' | 'message'>;

/** The planner makes these changes itself, after the fixes. */
const TIDYING: HunkReason = {
  level: 'fixed',
  transform: 'imports',
  reason: 'tidied',
  message: 'This removes imports that the other changes left unused, or only changes the layout.',
};

/** The share of an edit's words that a hunk must add to count as its new place. A few, such as `const`, are in any hunk. */
const MIN_SHARE = 0.75;

const addedWordsOf = memoize(({ lines }: Hunk) => new Set(lines.filter((line) => line[0] === '+').flatMap(wordsIn)));

const shareAddedBy = (hunk: Hunk, words: readonly string[]): number =>
  words.filter((word) => addedWordsOf(hunk).has(word)).length / words.length;

const adds = (hunk: Hunk, words: readonly string[]): boolean => shareAddedBy(hunk, words) > 0;

const hunksAt = (hunks: readonly Hunk[], { first, last }: Pick<Lines, 'first' | 'last'>): Hunk[] =>
  hunks.slice(
    countUpTo(hunks, first - 1, ({ oldStart, oldLines }) => oldStart + oldLines),
    countUpTo(hunks, last, ({ oldStart }) => oldStart),
  );

class HunkCauses {
  readonly fixes = new Map<Hunk, Set<Finding>>();
  /** The names that a hunk imports for a fix that is somewhere else. */
  readonly imports = new Map<Hunk, { finding: Finding; name: string }[]>();
  private readonly files: ReadonlyMap<string, FileChange>;

  constructor({ files, findings }: Plan) {
    this.files = new Map(files.map((file) => [file.path, file]));
    for (const finding of findings) this.add(finding);
  }

  private add(finding: Finding): void {
    const [imports, edits] = [true, false].map((wanted) =>
      finding.edits.filter(({ isImport = false }) => isImport === wanted),
    ) as [Lines[], Lines[]];
    const own = edits.length > 0 ? this.hunksShowing(finding, edits) : this.hunksUsing(finding);
    for (const hunk of own) getOrCreate(this.fixes, hunk, () => new Set()).add(finding);
    for (const edit of imports)
      for (const hunk of hunksAt(this.hunksIn(edit.file), edit))
        if (!own.includes(hunk) && adds(hunk, edit.words))
          getOrCreate(this.imports, hunk, () => []).push({ finding, name: edit.words[0]! });
  }

  /** The hunks that have what the edits wrote: at their places or, if their code has moved, at the new one. */
  private hunksShowing(finding: Finding, edits: readonly Lines[]): Hunk[] {
    const touches = edits.flatMap((edit) => hunksAt(this.hunksIn(edit.file), edit).map((hunk) => ({ hunk, edit })));
    // The message about an import is worded from the final code, so it holds whatever became of the edit.
    const isAtImport = ({ file, first, last }: Lines): boolean =>
      finding.transform === 'imports' && file === finding.file && first <= finding.line && finding.line <= last;
    return [...groupBy(touches, ({ hunk }) => hunk)].flatMap(([hunk, found]) => {
      const words = found.flatMap(({ edit }) => edit.words);
      if (words.length === 0 || found.some(({ edit }) => isAtImport(edit))) return hunk;
      const [moved] = found[0]!.edit.file === finding.file ? this.atNewPlaceOf(finding) : [];
      const hasMoved = moved && shareAddedBy(hunk, words) < MIN_SHARE && shareAddedBy(moved, words) >= MIN_SHARE;
      return hasMoved ? moved : adds(hunk, words) ? hunk : [];
    });
  }

  /** A fix with no edit of its own adds to what another one writes, as a helper around a server does. */
  private hunksUsing(finding: Finding): Hunk[] {
    const using = finding.edits.flatMap((edit) => {
      const calls = (hunk: Hunk): boolean =>
        hunk.lines.some((line) => line[0] === '+' && line.includes(`${edit.words[0]}(`));
      return this.hunksIn(edit.file).filter(calls);
    });
    return using.length > 0 || finding.level !== 'fixed' ? using : this.atNewPlaceOf(finding);
  }

  private atNewPlaceOf({ file, migrated: { line } }: Finding): Hunk[] {
    return this.hunksIn(file).filter(({ newStart, newLines }) => newStart <= line && line < newStart + newLines);
  }

  private hunksIn(path: string): Hunk[] {
    return this.files.has(path) ? hunksOf(this.files.get(path)!) : [];
  }
}

/** Away from the import itself, a moved import shows only as a new name. */
function asShownIn(hunk: Hunk, finding: Finding): HunkReason {
  const { transform, reason, level, line, edits } = finding;
  if (transform !== 'imports' || !['import', 'unused'].includes(reason)) return finding;
  if (hunksAt([hunk], { first: line, last: line }).length > 0) return finding;
  const names = unique(edits.flatMap((edit) => (edit.isImport ? [] : edit.words))).filter((name) => adds(hunk, [name]));
  const message = `SDK v2 has new names for what this code uses: ${codeList(names)}.`;
  return names.length > 0 ? { level, transform, reason: 'renamed', message } : finding;
}

export function hunkReasonsOf(plan: Plan): (hunk: Hunk) => HunkReason[] {
  const { fixes, imports } = new HunkCauses(plan);
  return (hunk) => {
    const own = Array.from(fixes.get(hunk) ?? [], (finding) => asShownIn(hunk, finding));
    const needed = [...groupBy(imports.get(hunk) ?? [], ({ finding }) => finding.transform)].map(
      ([transform, alike]): HunkReason => {
        const names = unique(alike.map(({ name }) => `\`${name}\``)).join(', ');
        return { level: 'fixed', transform, reason: 'imported', message: `Other changes in this file need ${names}.` };
      },
    );
    return own.length + needed.length > 0 ? [...own, ...needed] : [TIDYING];
  };
}
