// Takes out of `requireSession` what an earlier run listed there for an object that its owner has since called stateless.
import { ts } from '../../../src/engine/syntax/compiler.js';
import { keyOf, literalText } from '../../../src/engine/syntax/nodes.js';
import { replace } from '../../../src/engine/syntax/rewrite.js';
import { styleAt } from '../../../src/engine/syntax/style.js';
import type { Fix } from '../../../src/engine/transform.js';
import { dependentsLiteralOf } from '../../../src/mcp/dependents-text.js';
import type { Dependents } from '../../../src/mcp/dependents.js';
import { removeWrapper } from '../../../src/mcp/wrapper-removal.js';
import type { Host } from '../facts/endpoints.js';
import { declaredStatelessOf, sessionStateOf } from './facts/session-needs.js';
import { usersOf } from './facts/session-state.js';

export interface LiftedRefusal {
  call: ts.CallExpression;
  released: Dependents;
  fix: Fix;
}

/** Undefined unless the list is written out, with no comment in it. */
function listedIn(list: ts.Expression | undefined): Dependents | undefined {
  if (!list || !ts.isObjectLiteralExpression(list) || /\s\/[/*]/.test(list.getText())) return undefined;
  const listed: Dependents = new Map();
  for (const member of list.properties) {
    if (!ts.isPropertyAssignment(member)) return undefined;
    const [method, { initializer }] = [keyOf(member), member];
    const names = ts.isArrayLiteralExpression(initializer) ? initializer.elements.map(literalText) : [undefined];
    if (method && literalText(initializer) === 'all') listed.set(method, 'all');
    else if (method && names.every((name) => name !== undefined)) listed.set(method, new Set(names));
    else return undefined;
  }
  return listed;
}

export function liftedRefusalsOf(host: Host): LiftedRefusal[] {
  const { program } = host;
  const calls = program.callsOfFunction('requireSession').filter(host.has);
  if (calls.length === 0) return [];
  const [freed, bound] = [usersOf(program, declaredStatelessOf(host)), usersOf(program, sessionStateOf(host))];
  // A name that no comment accounts for stays, since the owner may have listed it.
  const isFree = (method: string, name: string): boolean => {
    const [free, held] = [freed.get(method), bound.get(method)];
    return free !== undefined && free !== 'all' && free.has(name) && held !== 'all' && !held?.has(name);
  };
  return calls.flatMap((call) => {
    const [released, kept]: [Dependents, Dependents] = [new Map(), new Map()];
    for (const [method, names] of listedIn(call.arguments[1]) ?? []) {
      if (names === 'all') {
        (freed.get(method) === 'all' && !bound.has(method) ? released : kept).set(method, 'all');
        continue;
      }
      const free = [...names].filter((name) => isFree(method, name));
      if (free.length > 0) released.set(method, new Set(free));
      if (free.length < names.size) kept.set(method, new Set([...names].filter((name) => !free.includes(name))));
    }
    if (released.size === 0) return [];
    const fix =
      kept.size > 0
        ? [replace(call.arguments[1]!, dependentsLiteralOf(kept, styleAt(call)))]
        : removeWrapper(program, call);
    return [{ call, released, fix }];
  });
}
