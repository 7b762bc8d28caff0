// Where variables are reassigned and objects are changed, outside tests.
import { getOrCreate, memoize } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import { accessOn, isAccess, isWritten, keyOf, methodCall, outermost } from '../engine/syntax/nodes.js';
import { bindingOf, type Binding } from '../engine/syntax/scopes.js';
import type { Value } from './flow/cells.js';
import type { Analysed } from './analysed.js';

const MUTATORS = new Set([
  'push',
  'pop',
  'shift',
  'unshift',
  'splice',
  'sort',
  'reverse',
  'fill',
  'copyWithin',
  'add',
  'set',
  'delete',
  'clear',
]);

export interface Write {
  /** The assignment or the call. */
  site: ts.Node;
  target: ts.Node;
  /** Undefined when any member may change. */
  key: string | undefined;
}

/** The object that this node changes, if it changes one. */
export function writeAt(program: Analysed, node: ts.Node): Write | undefined {
  if (isAccess(node))
    return isWritten(node) ? { site: outermost(node).parent, target: node.expression, key: keyOf(node) } : undefined;
  const method = methodCall(node);
  if (!method) return undefined;
  const [first] = method.call.arguments;
  if (first && /^(Object|Reflect)\.(assign|set|define|delete)/.test(method.access.getText()))
    return { site: node, target: first, key: undefined };
  return MUTATORS.has(method.name) && program.flow.functionsOf(method.access).length === 0
    ? { site: node, target: method.receiver, key: undefined }
    : undefined;
}

export const writesOf = memoize((program: Analysed): Write[] =>
  program.nodes.flatMap((node) => (program.inTest(node) ? [] : (writeAt(program, node) ?? []))),
);

/** The writes that may change each value. */
export const writesByValue = memoize((program: Analysed): Map<Value, Write[]> => {
  const found = new Map<Value, Write[]>();
  for (const write of writesOf(program))
    for (const value of program.flow.aliasesOf(write.target)) getOrCreate(found, value, () => []).push(write);
  return found;
});

const reassignmentsOf = memoize(({ references }: Binding): ts.Node[] =>
  references.filter(isWritten).map((reference) => outermost(reference).parent),
);

/**
 * The places that can change what an expression evaluates to, or what is inside that. A search through many expressions
 * gives `isNew`, to get the writes to each object only once.
 */
export function writesTo(
  program: Analysed,
  node: ts.Node,
  isNew?: (value: Value, key: string | undefined) => boolean,
): ts.Node[] {
  if (ts.isIdentifier(node) && !bindingOf(node)) return [];
  const binding = bindingOf(node);
  const reassignments = binding ? reassignmentsOf(binding) : [];
  const access = accessOn(node);
  const key = access && keyOf(access);
  const changes = program.flow
    .valuesOf(node)
    .filter((value) => value.node && value.kind !== 'modelled' && writesByValue(program).has(value))
    .filter((value) => isNew?.(value, key) ?? true)
    .flatMap((value) => writesByValue(program).get(value)!)
    .filter((write) => key === undefined || write.key === undefined || write.key === key);
  return [...reassignments, ...changes.map(({ site }) => site)];
}
