import { countUpTo, getOrCreate, groupBy } from './collections.js';

export interface Edit {
  file: string;
  start: number;
  end: number;
  /** Written with `\n`, whatever the file uses. */
  text: string;
  /** On the two insertions that wrap some code: its length, negative on the closing one. Nests wraps that meet. */
  wraps?: number;
  /** On an insertion: code that leaves its place and follows `text`, with the edits that other fixes make inside it. */
  moves?: Range;
  /** On an insertion: code that changes its depth. The lines that other edits add inside it gain and lose these blanks. */
  nests?: Range & { indent: string; outdent?: string };
  /** On the removal of a file's whole text: the file goes too. */
  deletes?: true;
}

export interface Range {
  start: number;
  end: number;
}

/** An insertion at either end of a range is outside it, unless it wraps code that is inside. */
export const isInside = ({ start, end, wraps = 0 }: Edit, range: Range): boolean =>
  range.start <= start && end <= range.end && (end > range.start || wraps > 0) && (start < range.end || wraps < 0);

/** Insertions at one offset: closers from the inside out, plain text, openers from the outside in. */
function inTextOrder(edits: readonly Edit[]): Edit[] {
  const rank = ({ start, end, wraps = 0 }: Edit): number => (end > start ? 2 : Math.sign(wraps));
  return edits
    .map((edit, index) => ({ edit, index: (edit.wraps ?? 0) < 0 ? -index : index }))
    .sort(
      (a, b) =>
        a.edit.start - b.edit.start ||
        rank(a.edit) - rank(b.edit) ||
        (b.edit.wraps ?? 0) - (a.edit.wraps ?? 0) ||
        a.index - b.index,
    )
    .map(({ edit }) => edit);
}

export const lineEndingOf = (text: string): string => /\r?\n/.exec(text)?.[0] ?? '\n';

type Side = 'before' | 'after';

/** A stretch of text that was copied, or else rewritten. */
type Span = Record<Side, Range> & { isCopy: boolean };

/** Finds the range that an edit is inside. The ranges do not overlap. */
function finderOf<Found extends Range>(ranges: readonly Found[]): (edit: Edit) => Found | undefined {
  const sorted = ranges.toSorted((a, b) => a.start - b.start);
  return (edit) => {
    const range = sorted[countUpTo(sorted, edit.start, ({ start }) => start) - 1];
    return range && isInside(edit, range) ? range : undefined;
  };
}

/** One rewrite of a text, which can carry an offset over to the other side. */
export class Revision {
  readonly text: string;
  private readonly spans: Record<Side, Span[]>;

  constructor(before: string, edits: readonly Edit[]) {
    const lineEnding = lineEndingOf(before);
    const moved = edits.flatMap(({ moves }) => moves ?? []);
    const nestAround = finderOf(edits.flatMap(({ nests }) => nests ?? []));
    const editsByRange = groupBy(edits, finderOf(moved));
    const gaps = new Set(edits.flatMap(({ file, moves }): Edit[] => (moves ? [{ ...moves, file, text: '' }] : [])));
    const spans: Span[] = [];
    let text = '';
    const write = (range: Range, written?: string): void => {
      const start = text.length;
      text += written ?? before.slice(range.start, range.end);
      spans.push({ before: range, after: { start, end: text.length }, isCopy: written === undefined });
    };
    const render = ({ start, end }: Range, inner: readonly Edit[]): void => {
      let copied = start;
      for (const edit of inTextOrder(inner)) {
        if (edit.start > copied) write({ start: copied, end: edit.start });
        const { indent = '', outdent = '' } = nestAround(edit) ?? {};
        const indented = edit.text.replaceAll(`\n${outdent}`, `\n${indent}`);
        if (!gaps.has(edit)) write(edit, before === '' ? indented : indented.replace(/\r?\n/g, lineEnding));
        if (edit.moves) render(edit.moves, editsByRange.get(edit.moves) ?? []);
        copied = Math.max(copied, edit.end);
      }
      if (copied < end || end === before.length) write({ start: copied, end });
    };
    render({ start: 0, end: before.length }, [...(editsByRange.get(undefined) ?? []), ...gaps]);
    this.text = text;
    const isEmpty = ({ before: { start, end } }: Span): number => Number(start === end);
    this.spans = {
      before: spans.toSorted((a, b) => a.before.start - b.before.start || isEmpty(b) - isEmpty(a)),
      after: spans,
    };
  }

  /** Whether a character of the new text was in the old one. */
  isCopied(offset: number): boolean {
    return this.spans.after[countUpTo(this.spans.after, offset, ({ after }) => after.start) - 1]?.isCopy ?? false;
  }

  /** An offset inside rewritten text goes to the start of its counterpart. */
  carry(offset: number, from: Side): number {
    const spans = this.spans[from];
    const span = spans[countUpTo(spans, offset, (found) => found[from].start) - 1];
    if (!span) return offset;
    const { start } = span[from === 'before' ? 'after' : 'before'];
    return span.isCopy ? start + offset - span[from].start : start;
  }
}

/** The edits of one pass. It turns down a fix that touches text which another fix has claimed. */
export class EditSet {
  readonly byFile = new Map<string, Edit[]>();
  /** Character `i` is `2i + 1`, and the gap before it is `2i`. */
  private readonly claims = new Map<string, Map<number, 'replaced' | 'inserted'>>();

  add(edits: readonly Edit[]): boolean {
    const claimed = edits.flatMap(claimsOf);
    if (claimed.some((edit) => this.collides(edit))) return false;
    for (const edit of edits) getOrCreate(this.byFile, edit.file, () => []).push(edit);
    for (const edit of claimed) {
      const claims = getOrCreate(this.claims, edit.file, () => new Map());
      for (const slot of slotsOf(edit)) claims.set(slot, edit.end > edit.start ? 'replaced' : 'inserted');
    }
    return true;
  }

  private collides(edit: Edit): boolean {
    const claims = this.claims.get(edit.file);
    if (!claims) return false;
    return edit.end > edit.start
      ? slotsOf(edit).some((slot) => claims.has(slot))
      : claims.get(2 * edit.start) === 'replaced';
  }
}

/** No edit may reach across an end of code that moves. */
const claimsOf = (edit: Edit): Edit[] => [
  edit,
  ...(edit.moves ? [edit.moves.start, edit.moves.end] : []).map((at) => ({ ...edit, start: at, end: at })),
];

const slotsOf = ({ start, end }: Edit): number[] =>
  end > start ? Array.from({ length: 2 * (end - start) - 1 }, (_, i) => 2 * start + 1 + i) : [2 * start];
