// How the SDK calls the handlers that it is given.
import { unique } from '../../engine/collections.js';
import { ts } from '../../engine/syntax/compiler.js';
import { keyOf, parametersOf, valueUnder } from '../../engine/syntax/nodes.js';
import { invoke } from '../../analysis/flow/calls.js';
import { Cell, type Value } from '../../analysis/flow/cells.js';
import type { Call, Flow } from '../../analysis/flow/flow.js';
import { read } from '../../analysis/flow/members.js';
import { isContextKey } from './context-keys.js';
import { overloadArgumentsOf, type Kind } from './overloads.js';
import { modelled } from './roles.js';

/** A place where the user's code gives the SDK a function to call for each request. */
export interface HandlerSite {
  /** The expression that holds the function. */
  handler: ts.Node;
  /** Where the context can be among its arguments. Empty when it gets none. */
  positions: number[];
  /** The server or client. Undefined for a resource template. */
  owner: Value | undefined;
  module: string;
}

export const KIND_OF_METHOD: ReadonlyMap<string, Kind> = new Map([
  ['tool', 'tool'],
  ['prompt', 'prompt'],
  ['resource', 'resource'],
  ['registerTool', 'tool'],
  ['registerPrompt', 'prompt'],
  ['registerResource', 'resource'],
]);

export const INPUT_KEY = { tool: 'inputSchema', prompt: 'argsSchema' } as const;

/** With no schema, the context is a handler's first argument. */
export function contextPositions(
  flow: Flow,
  method: string,
  call: ts.CallExpression,
  second = call.arguments[1],
): number[] {
  const kind = KIND_OF_METHOD.get(method)!;
  if (!second) return [0, 1, 2];
  if (kind === 'resource') {
    const found = unique(
      flow
        .valuesOf(second)
        .flatMap(({ kind: held }) => (held === 'string' ? 1 : held === 'opaque' || held === 'external' ? [] : 2)),
    );
    return found.length > 0 ? found : [1, 2];
  }
  if (kind === method) {
    const parts = overloadArgumentsOf(flow, kind, call);
    return parts ? [parts.has('schema') ? 1 : 0] : [0, 1];
  }
  const configs = flow.valuesOf(second).map((config) => flow.lineageOf(flow.holding(config)));
  const found = configs.flatMap((parts) => {
    if (
      parts.some(({ declared, members }) => declared.has(INPUT_KEY[kind]) || members.get(INPUT_KEY[kind])?.values.size)
    )
      return 1;
    return parts.every((part) => part.kind === 'object' || part.kind === 'shape' || part.kind === 'primitive')
      ? 0
      : [0, 1];
  });
  return found.length > 0 ? unique(found) : [0, 1];
}

/** A function that declares further parameters, or takes members that no context has, expects something else there. */
function canTakeContextAt(fn: ts.Node, position: number): boolean {
  const parameters = parametersOf(fn);
  const name = parameters[position]?.name;
  const taken = name && ts.isObjectBindingPattern(name) ? name.elements.filter((part) => !part.dotDotDotToken) : [];
  const isOfContext = (key: string | undefined): boolean =>
    isContextKey(key) || /^(mcpReq|http|task.*)$/.test(key ?? '');
  return parameters.length <= position + 1 && (taken.length === 0 || taken.map(keyOf).some(isOfContext));
}

export function callWithContext(
  flow: Flow,
  { handler, positions, module }: HandlerSite,
  handlers: Cell = flow.cell(handler),
): void {
  const [payload, context] = [
    flow.holding(modelled(flow, 'payload')),
    flow.holding(modelled(flow, 'context', { module })),
  ];
  const last = Math.max(...positions);
  for (const position of positions.length > 0 ? positions : [1]) {
    const cells = [...Array<Cell>(position).fill(payload), ...(positions.length > 0 ? [context] : [])];
    const fitting = new Cell();
    flow.link(
      handlers,
      fitting,
      ({ kind, node }) => position >= last || kind !== 'function' || canTakeContextAt(node!, position),
    );
    invoke(flow, fitting, flow.callOf(handler.getSourceFile(), cells));
  }
}

/** Release 0.1 wrote `asTask`. */
export const TASK_WRAPPERS = ['runAsTask', 'asTask'];

/** The function that `withFlatContext` or `runAsTask` calls. */
export const wrappedBy = ({ arguments: [given] }: ts.CallExpression): ts.Node | undefined =>
  valueUnder(given, 'createTask') ?? given;

/** The handler inside `withFlatContext(handler)` gets what its wrapper got, with the context replaced. */
export function callFlatHandler(flow: Flow, wrapper: ts.CallExpression, call: Call): void {
  const cells = Array.from({ length: call.count }, (_, index) => {
    const cell = new Cell();
    flow.on(call.argument(index), (value) =>
      flow.add(cell, value.role === 'context' ? modelled(flow, 'flat-context') : value),
    );
    return cell;
  });
  const handler = wrappedBy(wrapper);
  if (handler) invoke(flow, flow.cell(handler), flow.callOf(call.node, cells, call.result));
}

/** The expression under a key of an options object, or the whole object when it is not written out. */
export function optionOf(flow: Flow, options: ts.Node, key: string): { handler: ts.Node; cell: Cell } {
  return { handler: valueUnder(options, key) ?? options, cell: read(flow, flow.cell(options), key) };
}
