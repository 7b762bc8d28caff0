// How values travel through the standard library.
import { GLOBAL, ANY_KEY, Cell, type Value } from './cells.js';
import type { Call, Flow } from './flow.js';
import { entryOf, iterate, listOf, read } from './members.js';

const STORES = new Set(['push', 'unshift', 'add', 'splice', 'enterWith']);
const TAKES = new Set(['get', 'pop', 'shift', 'at', 'find', 'findLast', 'getStore']);
const COPIES = new Set(['filter', 'slice', 'splice', 'sort', 'toSorted', 'reverse', 'toReversed']);

/** `invoke` is passed in, because `calls.ts` imports this module. */
type Invoke = (flow: Flow, callees: Cell, call: Call) => void;

/** Methods that run their callback before they return, once for each element. */
export const ITERATING_METHODS = new Set([
  'forEach',
  'map',
  'flatMap',
  'filter',
  'find',
  'findLast',
  'findIndex',
  'some',
  'every',
  'reduce',
  'sort',
  'toSorted',
]);

const argumentsOf = (call: Call): Cell[] => Array.from({ length: call.count }, (_, index) => call.argument(index));

/** The elements of the lists in a cell, and whatever else is in it. */
function flattened(flow: Flow, cell: Cell): Cell {
  const flat = new Cell();
  flow.link(cell, flat, ({ kind }) => kind !== 'list');
  flow.on(cell, ({ kind, contents }) => kind === 'list' && flow.link(contents, flat));
  return flat;
}

/** Known by name, so that a callback is followed whatever the receiver turns out to be. */
export function callIterating(flow: Flow, name: string, receiver: Cell, call: Call, invoke: Invoke): void {
  // The members of an object that declares this method itself are not elements.
  const iterated = new Cell();
  flow.link(receiver, iterated, ({ declared }) => !declared.has(name));
  const elements = read(flow, iterated, undefined);
  const returned = name === 'reduce' ? call.result : new Cell();
  invoke(
    flow,
    call.argument(0),
    flow.callOf(call.node, name === 'reduce' ? [call.result, elements] : [elements], returned),
  );
  if (name === 'reduce') flow.link(call.argument(1), call.result);
  if (name === 'map' || name === 'flatMap')
    flow.add(call.result, listOf(flow, call.node, name, name === 'map' ? returned : flattened(flow, returned)));
}

export function callBuiltin(
  flow: Flow,
  { owner: collection, path: [name = ''] }: Value,
  call: Call,
  invoke: Invoke,
): void {
  if (!collection) return;
  const stored = flow.writtenMember(collection, ANY_KEY);
  if (STORES.has(name)) for (const argument of argumentsOf(call)) flow.link(argument, stored);
  if (TAKES.has(name)) flow.link(collection.contents, call.result);
  if (COPIES.has(name)) flow.add(call.result, collection);
  if (name === 'set') flow.link(call.argument(1), stored);
  if (name === 'join') flow.add(call.result, flow.string);
  if (name === 'keys') flow.add(call.result, listOf(flow, call.node, name, flow.holding(flow.string)));
  if (name === 'values') flow.add(call.result, listOf(flow, call.node, name, collection.contents));
  if (name === 'entries')
    flow.add(call.result, listOf(flow, call.node, name, flow.holding(entryOf(flow, collection, collection.contents))));
  if (name === 'flat' || name === 'concat')
    for (const part of [collection.contents, ...argumentsOf(call)])
      flow.add(call.result, listOf(flow, call.node, name, flattened(flow, part)));
  if (name === 'run') {
    flow.link(call.argument(0), stored);
    invoke(flow, call.argument(1), flow.callOf(call.node, argumentsOf(call).slice(2), call.result));
  }
}

/** Returns whether it knows the function. */
export function callGlobal(flow: Flow, { kind, module, path }: Value, call: Call, invoke: Invoke): boolean {
  if (kind !== 'external' || module !== GLOBAL) return false;
  const first = call.argument(0);
  const name = path.join('.');
  const giveList = (elements: Cell): void => flow.add(call.result, listOf(flow, call.node, name, elements));
  if (
    ['Object.freeze', 'Promise.resolve', 'Promise.all', 'structuredClone', '__importStar', '__importDefault'].includes(
      name,
    )
  )
    flow.link(first, call.result);
  else if (name === 'String' || name === 'JSON.stringify') flow.add(call.result, flow.string);
  else if (name === 'Object.create') {
    flow.add(call.result, flow.madeBy(call.node, 'object'));
    flow.link(first, flow.madeBy(call.node, 'object').bases);
  } else if (name === 'Object.keys') giveList(flow.holding(flow.string));
  else if (name === 'Object.values') giveList(read(flow, first, undefined));
  else if (name === 'Object.entries') giveList(flow.holding(entryOf(flow, call.node, read(flow, first, undefined))));
  else if (name === 'Array.from' && call.count > 1) {
    const returned = new Cell();
    invoke(flow, call.argument(1), flow.callOf(call.node, [iterate(flow, first)], returned));
    giveList(returned);
  } else if (name === 'Array.from') giveList(iterate(flow, first));
  else if (name === 'Object.fromEntries') {
    const object = flow.madeBy(call.node, 'object');
    read(flow, iterate(flow, first), '1', flow.member(object, ANY_KEY));
    flow.add(call.result, object);
  } else if (name === 'Object.assign') {
    flow.link(first, call.result);
    flow.on(first, (target) => {
      if (target.kind === 'object' || target.kind === 'instance')
        for (const source of argumentsOf(call).slice(1)) flow.link(source, flow.writtenBases(target));
    });
  } else return name === 'Promise.reject';
  return true;
}

export const collectionKindOf = (name: string | undefined): 'list' | 'map' | undefined =>
  /^(Weak|Readonly)?Map$/.test(name ?? '')
    ? 'map'
    : /^((Weak|Readonly)?Set|(Readonly)?Array|Iterable|AsyncLocalStorage)$/.test(name ?? '')
      ? 'list'
      : undefined;

export function constructCollection(flow: Flow, { module, path }: Value, call: Call): boolean {
  if (module !== GLOBAL && !/^(node:)?async_hooks$/.test(module ?? '')) return false;
  if (path[0] === 'Proxy') {
    flow.link(call.argument(0), call.result);
    return true;
  }
  const kind = collectionKindOf(path.at(-1));
  if (!kind) return false;
  const collection = flow.madeBy(call.node, kind);
  const initial = iterate(flow, call.argument(0));
  flow.link(kind === 'map' ? read(flow, initial, '1') : initial, flow.member(collection, ANY_KEY));
  flow.add(call.result, collection);
  return true;
}
