import { groupBy } from './collections.js';
import type { Stage, Transform } from './transform.js';

/** Puts each transform of a phase in the first stage that follows all that it comes after. */
export function inStages<Settings>(phase: readonly Transform<Settings>[]): Stage<Settings>[] {
  const byId = groupBy(phase, ({ id, step = id }) => step);
  const depthOf = (transform: Transform<Settings>, waiting: readonly Transform<Settings>[] = []): number => {
    if (waiting.includes(transform)) throw new Error(`${transform.id} comes after itself`);
    const earlier = (transform.after ?? []).flatMap((id) => {
      if (!byId.has(id)) throw new Error(`${transform.id} comes after ${id}, which is not in its phase`);
      return byId.get(id)!;
    });
    return Math.max(-1, ...earlier.map((other) => depthOf(other, [...waiting, transform]))) + 1;
  };
  return [...groupBy(phase, (transform) => depthOf(transform))].sort(([a], [b]) => a - b).map(([, stage]) => stage);
}
