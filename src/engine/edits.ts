import { countUpTo, getOrCreate } from './collections.js';

export interface Edit {
  file: string;
  start: number;
  end: number;
  /** Written with `\n`, whatever the file uses. */
  text: string;
  /** On the two insertions that wrap some code: its length, negative on the closing one. Nests wraps that meet. */
  wraps?: number;
}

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

/** One rewrite of a text, which can carry an offset over to the other side. */
export class Revision {
  readonly text: string;
  private readonly spans: { before: [number, number]; after: [number, number] }[] = [];

  constructor(before: string, edits: readonly Edit[]) {
    const lineEnding = lineEndingOf(before);
    let text = '';
    let copied = 0;
    for (const edit of inTextOrder(edits)) {
      text += before.slice(copied, Math.max(copied, edit.start));
      const start = text.length;
      text += edit.text.replace(/\r?\n/g, (found) => (before === '' ? found : lineEnding));
      this.spans.push({ before: [edit.start, edit.end], after: [start, text.length] });
      copied = Math.max(copied, edit.end);
    }
    this.text = text + before.slice(copied);
  }

  /** An offset inside rewritten text goes to the start of its counterpart. */
  carry(offset: number, from: 'before' | 'after'): number {
    const span = this.spans[countUpTo(this.spans, offset, (found) => found[from][0]) - 1];
    if (!span) return offset;
    const [start, end] = span[from === 'before' ? 'after' : 'before'];
    return offset < span[from][1] ? start : end + offset - span[from][1];
  }
}

/** The edits of one pass. It turns down a fix that touches text which another fix has claimed. */
export class EditSet {
  readonly byFile = new Map<string, Edit[]>();
  /** Character `i` is `2i + 1`, and the gap before it is `2i`. */
  private readonly claims = new Map<string, Map<number, 'replaced' | 'inserted'>>();

  add(edits: readonly Edit[]): boolean {
    if (edits.some((edit) => this.collides(edit))) return false;
    for (const edit of edits) {
      getOrCreate(this.byFile, edit.file, () => []).push(edit);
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

const slotsOf = ({ start, end }: Edit): number[] =>
  end > start ? Array.from({ length: 2 * (end - start) - 1 }, (_, i) => 2 * start + 1 + i) : [2 * start];
