// What the pages of the transforms say about each reason: its meaning, and how to finish it by hand.
import { getOrCreate, unique } from '../engine/collections.js';
import type { Finding } from '../engine/plan.js';
import { codeSpansIn, listEntries, readPage, tableRowsIn, withoutLinks } from './manual.js';

export interface Reason {
  name: string;
  /** As the page words it, such as "fixed or manual". */
  level: string;
  /** Markdown. */
  meaning: string;
}

export interface Example {
  /** All the reasons that it serves. */
  reasons: string[];
  /** What to do, in Markdown. */
  advice: string;
  /** The before and after, as the lines of a diff. */
  diff: string;
}

interface Documentation {
  reasons: Reason[];
  examples: Example[];
}

export type ReasonId = Pick<Finding, 'transform' | 'reason'>;

/** The name that `explain` takes. */
export const nameOfReason = ({ transform, reason }: ReasonId): string => `${transform}/${reason}`;

/** Reads the section "Finishing by hand". A heading with no diff under it is no example. */
export function examplesIn(page: string): Example[] {
  const [, section = ''] = page.split(/^## Finishing by hand\n/m);
  return section.split(/^(?=### )/m).flatMap((part) => {
    const [, heading, advice, , diff] = /^### (.*)\n([^]*?)^(`{3,})diff\n([^]*?)\n\3$/m.exec(part) ?? [];
    if (diff === undefined) return [];
    return {
      reasons: codeSpansIn(heading!),
      advice: withoutLinks(advice!)
        .trim()
        .replace(/\s*\n\s*/g, ' '),
      diff,
    };
  });
}

const reasonsIn = (page: string): Reason[] =>
  tableRowsIn(withoutLinks(page), 'Reason').flatMap((row) =>
    codeSpansIn(row['Reason']!).map((name) => ({ name, level: row['Level'] ?? '', meaning: row['Meaning'] ?? '' })),
  );

/** A long page goes on in pages that are named after it, and that it links to. */
function pagesOf(id: string): string[] {
  const ids = listEntries().map((entry) => entry.id);
  if (!ids.includes(id)) return [];
  const page = readPage(id);
  const further = unique(page.match(new RegExp(`(?<=\\()${id}-[a-z-]+(?=\\.md)`, 'g')) ?? []);
  return [page, ...further.filter((name) => !ids.includes(name)).map(readPage)];
}

const documentationIn = (pages: readonly string[]): Documentation => ({
  reasons: pages.flatMap(reasonsIn),
  examples: pages.flatMap(examplesIn),
});

const byTransform = new Map<string, Documentation>();

export const documentationOf = (transform: string): Documentation =>
  getOrCreate(byTransform, transform, () => documentationIn(pagesOf(transform)));

/** The index has the reasons that the planner gives for any transform. */
const sharedDocumentation = (): Documentation =>
  getOrCreate(byTransform, '', () => documentationIn([readPage('README')]));

const sourcesFor = (transform: string): Documentation[] => [documentationOf(transform), sharedDocumentation()];

export const descriptionOf = ({ transform, reason }: ReasonId): Reason | undefined =>
  sourcesFor(transform)
    .flatMap(({ reasons }) => reasons)
    .find(({ name }) => name === reason);

/** Reasons that share an example get the same object. */
export const exampleOf = ({ transform, reason }: ReasonId): Example | undefined =>
  sourcesFor(transform)
    .flatMap(({ examples }) => examples)
    .find(({ reasons }) => reasons.includes(reason));
