// Reading, writing and iterating over values.
import { closure } from '../../engine/collections.js';
import { ts } from '../../engine/syntax/compiler.js';
import { keyOf, outermost, unwrap } from '../../engine/syntax/nodes.js';
import { ANY_KEY, Cell, Value } from './cells.js';
import type { Flow } from './flow.js';

const MAX_EXTERNAL_PATH = 3;

const isIndex = (key: string): boolean => /^\d+$/.test(key);

const holdsMembers = ({ kind }: Value): boolean =>
  ['object', 'instance', 'class', 'function', 'module', 'list'].includes(kind);

function readExternal(flow: Flow, { module, path }: Value, key: string): Value {
  if (key === 'default' && path.length === 0) return flow.external(module!, []);
  return path.length < MAX_EXTERNAL_PATH ? flow.external(module!, [...path, key]) : flow.opaque(module!);
}

/** `export *` from another package provides a name unless a file of the project does. */
function readExports(flow: Flow, module: Value, key: string, out: Cell): void {
  const reexported = [...closure([module], ({ bases }) => bases.values)];
  const declaring = reexported.find(({ declared }) => declared.has(key));
  if (declaring) return flow.link(flow.member(declaring, key), out);
  for (const source of reexported)
    if (source.kind === 'module') flow.link(flow.member(source, key), out);
    else if (source.kind === 'external' && key !== 'default' && flow.model.exports(source.module!, key) !== false)
      flow.add(out, readExternal(flow, source, key));
}

/** Any key may be read from a value that is sometimes a list, so only a method that is called knows its collection. */
function methodOf(flow: Flow, collection: Value, key: string, { node }: Cell): Value {
  const user = node && outermost(node).parent;
  const isCalled =
    user &&
    ((ts.isCallExpression(user) && unwrap(user.expression) === node) || /^(call|apply|bind)$/.test(keyOf(user) ?? ''));
  return isCalled
    ? flow.intern(collection, key, () => new Value('builtin', { owner: collection, path: [key] }))
    : flow.intern('builtin', 'builtin', () => new Value('builtin'));
}

/** Returns whether the read continues in the value's bases. */
function readOwn(flow: Flow, value: Value, key: string, out: Cell): boolean {
  if (value.kind === 'external') flow.add(out, readExternal(flow, value, key));
  else if (value.kind === 'opaque' || value.kind === 'string') flow.add(out, key === 'length' ? flow.primitive : value);
  else if (value.kind === 'module') readExports(flow, value, key, out);
  else if (value.kind === 'modelled') {
    const member = flow.model.member(flow, value, key);
    if (member) flow.add(out, member);
    if (flow.model.keepsWritten(value, key)) flow.link(flow.member(value, key), out);
  } else if (value.kind === 'map' || (value.kind === 'list' && !isIndex(key))) {
    flow.add(out, ['length', 'size'].includes(key) ? flow.primitive : methodOf(flow, value, key, out));
  } else if (holdsMembers(value) || value.kind === 'shape') {
    flow.link(flow.member(value, key), out);
    if (value.declared.has(key)) return false;
    flow.link(flow.member(value, ANY_KEY), out);
    return true;
  }
  return false;
}

/** Once for each key, as a pool has many bases. */
const readPool = (flow: Flow, pool: Value, key: string | undefined): Cell =>
  flow.derived(key === undefined ? pool.contents : flow.member(pool, key), 'read', (out) => {
    if (key === undefined) flow.link(pool.contents, out);
    else readOwn(flow, pool, key, out);
    read(flow, pool.bases, key, out);
  });

/** With no key, any member may be the one that is read. */
export function read(flow: Flow, receiver: Cell, key: string | undefined, out: Cell = new Cell()): Cell {
  flow.onInherited(receiver, (value) => {
    if (value.isPool && (value.kind === 'object' || value.kind === 'shape')) {
      flow.link(readPool(flow, value, key), out);
      return false;
    }
    // In a crowded cell, exact paths into another package would multiply: every key would be read from every result.
    const isMixedIn = value.kind === 'external' && value.path.length > 0 && flow.isCrowded(receiver);
    if (key !== undefined && !isMixedIn) return readOwn(flow, value, key, out);
    if (value.kind === 'external' || value.kind === 'opaque') flow.add(out, flow.opaque(value.module!));
    else if (value.kind === 'string') flow.add(out, value);
    else flow.link(value.contents, out);
    return value.kind !== 'type-name';
  });
  return out;
}

/** A read that the user wrote, and that a transform may have to rewrite. */
export function readAt(flow: Flow, node: ts.Node, receiver: Cell, key: string | undefined, out: Cell): void {
  if (key !== undefined) flow.reads.push({ node, key, receiver });
  read(flow, receiver, key, out);
}

export function write(flow: Flow, receiver: Cell, key: string | undefined, assigned: Cell): void {
  flow.on(receiver, (value) => {
    const isKept = value.kind === 'modelled' && key !== undefined && flow.model.keepsWritten(value, key);
    if (isKept || holdsMembers(value)) flow.link(assigned, flow.writtenMember(value, key ?? ANY_KEY));
  });
}

export function listOf(flow: Flow, anchor: unknown, name: string, elements: Cell): Value {
  const list = flow.intern(anchor, name, () => new Value('list'));
  flow.link(elements, flow.member(list, ANY_KEY));
  return list;
}

/** A `[key, value]` pair. */
export function entryOf(flow: Flow, anchor: unknown, values: Cell): Value {
  const entry = flow.intern(anchor, 'entry', () => new Value('list'));
  flow.add(flow.member(entry, '0'), flow.string);
  flow.link(values, flow.member(entry, '1'));
  return entry;
}

export function iterate(flow: Flow, iterable: Cell, out: Cell = new Cell()): Cell {
  flow.on(iterable, (value) => {
    if (value.kind === 'map') flow.add(out, entryOf(flow, value, value.contents));
    else if (value.kind === 'list') flow.link(value.contents, out);
    else read(flow, flow.holding(value), undefined, out);
  });
  return out;
}
