import { diffLines } from 'diff';
import { countUpTo, getOrCreate } from './collections.js';
import { Revision, type Edit } from './edits.js';
import type { Position } from './plan.js';
import { withTexts, type Project } from './project.js';
import type { Place } from './transform.js';

/** A place, pinned to the text that a file had after some number of revisions. */
export interface Pin extends Place {
  revision: number;
}

/** The project as the migration rewrites it, with enough history to say where a place was and where it ends up. */
export class Draft {
  /** Until the plan is made, these are empty files. */
  readonly deleted = new Set<string>();
  private readonly revisions = new Map<string, Revision[]>();
  private readonly lineStarts = new Map<string, number[]>();

  constructor(public project: Project) {}

  /** An independent copy. Its project is a new object, so it shares no cached facts with this one. */
  fork(): Draft {
    const fork = new Draft({ ...this.project });
    for (const file of this.deleted) fork.deleted.add(file);
    for (const [file, revisions] of this.revisions) fork.revisions.set(file, [...revisions]);
    return fork;
  }

  apply(editsByFile: ReadonlyMap<string, readonly Edit[]>): void {
    const changed = new Map<string, string>();
    for (const [file, edits] of editsByFile) {
      if (edits.length === 0) continue;
      if (edits.some(({ deletes }) => deletes)) this.deleted.add(file);
      const revision = new Revision(this.project.texts.get(file) ?? '', edits);
      getOrCreate(this.revisions, file, () => []).push(revision);
      changed.set(file, revision.text);
    }
    this.project = withTexts(this.project, changed);
  }

  /** Replaces whole texts, as the lines that differ. */
  rewrite(texts: ReadonlyMap<string, string>): void {
    this.apply(
      new Map([...texts].map(([file, text]) => [file, lineEdits(file, this.project.texts.get(file) ?? '', text)])),
    );
  }

  changedFiles(): string[] {
    return [...this.revisions.keys()].filter(
      (file) => this.project.texts.get(file) !== this.project.original.get(file),
    );
  }

  /** Whether some edit wrote a character of the current text. */
  isWritten(file: string, offset: number): boolean {
    let at = offset;
    for (const revision of this.revisions.get(file)?.toReversed() ?? []) {
      if (!revision.isCopied(at)) return true;
      at = revision.carry(at, 'after');
    }
    return false;
  }

  pin(place: Place): Pin {
    return { ...place, revision: this.revisions.get(place.file)?.length ?? 0 };
  }

  /** The same place in the text as it was read, which every draft of the project shares. */
  originalPin({ file, offset, revision }: Pin): Pin {
    const earlier = this.revisions.get(file)?.slice(0, revision) ?? [];
    return { file, offset: earlier.reduceRight((at, step) => step.carry(at, 'after'), offset), revision: 0 };
  }

  originalPosition(pin: Pin): Position {
    return this.position(this.project.original, pin.file, this.originalPin(pin).offset);
  }

  currentPlace({ file, offset, revision }: Pin): Place {
    const later = this.revisions.get(file)?.slice(revision) ?? [];
    return { file, offset: later.reduce((at, step) => step.carry(at, 'before'), offset) };
  }

  currentPosition(pin: Pin): Position {
    return this.position(this.project.texts, pin.file, this.currentPlace(pin).offset);
  }

  private position(texts: ReadonlyMap<string, string>, file: string, offset: number): Position {
    const text = texts.get(file) ?? this.project.unreadable.get(file)?.text ?? '';
    const starts = getOrCreate(this.lineStarts, text, () => [
      0,
      ...Array.from(text.matchAll(/\n/g), ({ index }) => index + 1),
    ]);
    const line = countUpTo(starts, offset, (start) => start) - 1;
    return { line: line + 1, column: offset - starts[line]! + 1 };
  }
}

export function lineEdits(file: string, before: string, after: string): Edit[] {
  const edits: Edit[] = [];
  let start = 0;
  for (const { value, added, removed } of diffLines(before, after)) {
    if (added) edits.push({ file, start, end: start, text: value });
    else if (removed) edits.push({ file, start, end: (start += value.length), text: '' });
    else start += value.length;
  }
  return edits;
}
