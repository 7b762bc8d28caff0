// Where SDK v2 treats a schema of zod 4.2 differently from v1, so that it needs an adapter all the same.
import type { ts } from '../../../src/engine/syntax/compiler.js';
import { descendants, methodCall } from '../../../src/engine/syntax/nodes.js';
import type { Program } from '../../../src/mcp/program.js';
import { soleDefinitionOf } from '../../../src/mcp/sdk/registrations.js';
import { asyncChecksOf, optionalCompletablesOf } from '../../../src/mcp/zod.js';
import { sourceOf } from './schema-forms.js';
import { isSurelyShape, type Site } from './schema-sites.js';

/** SDK v1 listed no description for `describe(…).optional()` of zod 4, and v2 does. */
export const hidesADescription = (program: Program, { node, isPrompt, isConfig }: Site): boolean =>
  isPrompt &&
  !isConfig &&
  (sourceOf(program, node) ?? descendants(soleDefinitionOf(program, node))).some((part) => {
    const outer = methodCall(part);
    return (
      outer &&
      /^(optional|nullish|nullable|default)$/.test(outer.name) &&
      methodCall(outer.receiver)?.name === 'describe'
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
  (hidesADescription(program, site) ? 'SDK v2 would list a description that v1 did not' : undefined);

/** Whether its descriptions are all that differs, in a raw shape whose fields can be copied. A copy has no completer. */
export const differsOnlyInDescriptions = (program: Program, site: Site): boolean =>
  hidesADescription(program, site) &&
  !runtimeDifferenceAt(program, site) &&
  isSurelyShape(program, site.node) &&
  sourceOf(program, site.node)?.every(
    (part) => !program.callsOfFunction('completable').some((call) => call === part),
  ) === true;
