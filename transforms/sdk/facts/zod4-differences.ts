// Where SDK v2 treats a schema of zod 4.2 differently from v1, so that it needs an adapter all the same.
import { startsOf } from '../../../src/analysis/sources.js';
import type { ts } from '../../../src/engine/syntax/compiler.js';
import { descendants, methodCall } from '../../../src/engine/syntax/nodes.js';
import type { Program } from '../../../src/mcp/program.js';
import { asyncChecksOf, optionalCompletablesOf } from '../../../src/mcp/zod.js';
import { sourceOf } from './schema-forms.js';
import { isSurelyShape, type Site } from './schema-sites.js';

/** SDK v1 listed no description for `describe(…).optional()` of zod 4, and listed a `default(…)` as required. */
export const isListedDifferently = (program: Program, { node, isPrompt, isConfig }: Site): boolean =>
  isPrompt &&
  !isConfig &&
  (sourceOf(program, node) ?? startsOf(program, node).flatMap((start) => descendants(start))).some((part) => {
    const outer = methodCall(part);
    return (
      outer &&
      (outer.name === 'default' ||
        (/^(optional|nullish|nullable)$/.test(outer.name) && methodCall(outer.receiver)?.name === 'describe'))
    );
  });

/** How SDK v2 would parse or complete a schema of zod 4.2 differently from v1. */
export function runtimeDifferenceAt(program: Program, site: Site): string | undefined {
  const mayHold = (parts: readonly ts.Node[]): boolean => {
    const near = parts.filter((part) => program.inGroupOf(site.node, part));
    return near.length > 0 && (sourceOf(program, site.node)?.some((part) => near.includes(part)) ?? true);
  };
  if (mayHold(asyncChecksOf(program))) return 'SDK v2 would run an async check twice';
  if (site.isPrompt && mayHold(optionalCompletablesOf(program)))
    return 'SDK v2 would not complete an optional argument';
  return undefined;
}

/** The same, or how it would list one differently. */
export const differenceAt = (program: Program, site: Site): string | undefined =>
  runtimeDifferenceAt(program, site) ??
  (isListedDifferently(program, site) ? 'SDK v2 would list its arguments differently' : undefined);

/** Whether its listing is all that differs, in a raw shape whose fields can be copied. A copy has no completer. */
export const differsOnlyInListing = (program: Program, site: Site): boolean =>
  isListedDifferently(program, site) &&
  !runtimeDifferenceAt(program, site) &&
  isSurelyShape(program, site.node) &&
  sourceOf(program, site.node)?.every(
    (part) => !program.callsOfFunction('completable').some((call) => call === part),
  ) === true;
