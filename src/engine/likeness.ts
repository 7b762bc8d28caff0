// The known name that a mistyped one was meant to be.
import { diffChars } from 'diff';

const MAX_COMPARED_LENGTH = 60;

export const lettersOf = (name: string): string =>
  name.slice(0, MAX_COMPARED_LENGTH).toLowerCase().replace(/[-_ ]/g, '');

/** Undefined if none has more than `leastShare` of its letters in common with it. */
export function nearestTo(given: string, known: readonly string[], leastShare = 0.55): string | undefined {
  const likenessOf = (name: string): number => {
    const [a, b] = [lettersOf(given), lettersOf(name)];
    const shared = diffChars(a, b).reduce((sum, part) => sum + (part.added || part.removed ? 0 : part.count), 0);
    return (2 * shared) / (a.length + b.length);
  };
  const [best] = known.map((name) => ({ name, likeness: likenessOf(name) })).sort((a, b) => b.likeness - a.likeness);
  return best && best.likeness > leastShare ? best.name : undefined;
}
