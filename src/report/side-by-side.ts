// A hunk as rows of two columns.
import { diffArrays, diffWordsWithSpace, type StructuredPatchHunk } from 'diff';

export interface Cell {
  number: number;
  words: { text: string; isChanged: boolean }[];
}

export interface Row {
  kind: 'same' | 'indented' | 'changed';
  before: Cell | undefined;
  after: Cell | undefined;
}

/** Past this, two texts have too little in common to be worth aligning. */
const BOUNDED = { maxEditLength: 400 };

const whole = (text: string): Cell['words'] => [{ text, isChanged: false }];

function wordsOf(before: string, after: string): [Cell['words'], Cell['words']] {
  const parts = diffWordsWithSpace(before, after, BOUNDED) ?? [];
  const shared = parts.reduce(
    (sum, { added, removed, value }) => sum + (added || removed ? 0 : value.trim().length),
    0,
  );
  if (3 * shared <= Math.min(before.trim().length, after.trim().length)) return [whole(before), whole(after)];
  const without = (other: 'added' | 'removed'): Cell['words'] =>
    parts
      .filter((part) => !part[other])
      .map(({ value, added, removed }) => ({ text: value, isChanged: (added || removed) && value.trim() !== '' }));
  return [without('added'), without('removed')];
}

/** Code that moves into a factory gets indented, so lines are matched whatever their indentation. */
export function rowsOf({ lines, oldStart, newStart }: StructuredPatchHunk): Row[] {
  const side = (sign: string): string[] =>
    lines.filter((line) => line[0] === ' ' || line[0] === sign).map((line) => line.slice(1).replace(/\r$|\uFEFF/g, ''));
  const [old, fresh] = [side('-'), side('+')];
  const trimmed = (texts: string[]): string[] => texts.map((text) => text.trim());
  const rows: Row[] = [];
  let [left, right] = [0, 0];
  const pair = (leftEnd: number, rightEnd: number): void => {
    while (left < leftEnd || right < rightEnd) {
      const [before, after] = [left < leftEnd ? old[left] : undefined, right < rightEnd ? fresh[right] : undefined];
      const kind = before === after ? 'same' : before?.trim() === after?.trim() ? 'indented' : 'changed';
      const words = kind === 'changed' && before && after ? wordsOf(before, after) : undefined;
      rows.push({
        kind,
        before: before === undefined ? undefined : { number: oldStart + left++, words: words?.[0] ?? whole(before) },
        after: after === undefined ? undefined : { number: newStart + right++, words: words?.[1] ?? whole(after) },
      });
    }
  };
  let [removed, added] = [0, 0];
  for (const part of diffArrays(trimmed(old), trimmed(fresh), { maxEditLength: 4000 }) ?? []) {
    if (part.removed) removed += part.count;
    else if (part.added) added += part.count;
    else {
      pair(left + removed, right + added);
      pair(left + part.count, right + part.count);
      [removed, added] = [0, 0];
    }
  }
  pair(old.length, fresh.length);
  return rows;
}
