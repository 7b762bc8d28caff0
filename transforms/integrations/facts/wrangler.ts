// The Durable Object bindings in Wrangler's configuration.
import { memoize } from '../../../src/engine/collections.js';
import type { Project } from '../../../src/engine/project.js';
import type { Place } from '../../../src/engine/transform.js';
import { isWranglerConfig } from '../../../src/engine/workspace.js';

export interface DurableBinding {
  at: Place;
  name: string;
  className: string;
  /** Whether it binds the class of another Worker. */
  isRemote: boolean;
}

const STRING_OR_COMMENT = /"(?:\\.|[^"\\\n])*"|'[^'\n]*'|(#.*|\/\/.*|\/\*[^]*?\*\/)/g;

/** In JSON and in TOML alike, a binding's keys lie between two brackets or braces. */
function bindingsIn(file: string, text: string): DurableBinding[] {
  const code = text.replace(STRING_OR_COMMENT, (found, comment) => (comment ? ' '.repeat(found.length) : found));
  return [...code.matchAll(/[^[\]{}]+/g)].flatMap(({ 0: table, index }) => {
    const entry = (key: string): RegExpExecArray | null =>
      new RegExp(`["']?\\b${key}["']?\\s*[:=]\\s*["']([^"']+)`).exec(table);
    const [name, bound] = [entry('name'), entry('class_name')];
    if (!name || !bound) return [];
    const at = { file, offset: index + bound.index };
    return [{ at, name: name[1]!, className: bound[1]!, isRemote: entry('script_name') !== null }];
  });
}

export const durableBindingsOf = memoize((project: Project): DurableBinding[] =>
  [...project.texts].flatMap(([file, text]) => (isWranglerConfig(file) ? bindingsIn(file, text) : [])),
);
