// Lists of tools, prompts and resources, for a message and for a helper's argument.
import type { Dependents } from './dependents.js';
import { inWords } from '../engine/messages.js';
import { byCodeUnit } from '../engine/plan.js';
import { quoted, type Style } from '../engine/syntax/style.js';

const EVERY: Readonly<Record<string, string>> = {
  'tools/call': 'every tool',
  'prompts/get': 'every prompt',
  'resources/read': 'every resource',
  'completion/complete': 'completion',
};

const sorted = (names: Iterable<string>): string[] => [...names].sort(byCodeUnit);

const labelsOf = (dependents: Dependents): string[] =>
  [...dependents].flatMap(([method, names]) =>
    names === 'all' ? EVERY[method]! : sorted(names).map((name) => `\`${name}\``),
  );

export const namesOf = (dependents: Dependents): string => inWords(labelsOf(dependents));

const MOST_NAMED = 6;

/** Like `namesOf`, cut short for a server with many tools. */
export const someNamesOf = (dependents: Dependents): string => someOf(labelsOf(dependents));

export const someOf = (names: readonly string[]): string => inWords(names, MOST_NAMED);

export const listOf = (names: Set<string> | 'all', style: Style): string =>
  names === 'all'
    ? quoted(style, names)
    : `[${sorted(names)
        .map((name) => quoted(style, name))
        .join(', ')}]`;

export function dependentsLiteralOf(dependents: Dependents, style: Style): string {
  const members = [...dependents].map(([method, names]) => `${quoted(style, method)}: ${listOf(names, style)}`);
  return `{ ${sorted(members).join(', ')} }`;
}
