// Calling and constructing values.
import { ts } from '../../engine/syntax/compiler.js';
import { isInvocation, methodCall, parametersOf } from '../../engine/syntax/nodes.js';
import { ITERATING_METHODS, callBuiltin, callGlobal, constructCollection } from './builtins.js';
import { GLOBAL, Cell, Value } from './cells.js';
import type { Call, Flow } from './flow.js';
import { read } from './members.js';
import { summaryOf } from './summaries.js';
import { linkBetween } from './test-data.js';
import { annotationOf } from './types.js';

/** How many arguments a spread is taken to supply. No handler has more. */
const SPREAD_ARGUMENTS = 4;

export function callAt(flow: Flow, node: ts.Node, written: readonly ts.Expression[]): Call {
  const spreadAt = written.findIndex(ts.isSpreadElement);
  const cells = written.slice(0, spreadAt < 0 ? undefined : spreadAt).map((argument) => flow.cell(argument));
  if (spreadAt >= 0) {
    const spread = flow.cell((written[spreadAt] as ts.SpreadElement).expression);
    for (let index = 0; index < SPREAD_ARGUMENTS; index++) cells.push(read(flow, spread, String(index)));
  }
  const call = flow.callOf(node, cells, flow.cell(node));
  call.isCallback = false;
  return call;
}

const admits = (flow: Flow, value: Value, parameter: ts.ParameterDeclaration, call: Call): boolean =>
  value.kind !== 'modelled' || !annotationOf(parameter) || flow.model.admits(flow, value, parameter, call);

function pass(flow: Flow, argument: Cell, parameter: ts.ParameterDeclaration, call: Call): void {
  const filter =
    annotationOf(parameter) && !call.isCallback ? (value: Value) => admits(flow, value, parameter, call) : undefined;
  linkBetween(flow, call.node, argument, parameter, flow.cell(parameter), filter);
}

/** Links a function's results to a call. A library's call uses no summary, as its model adds values to the parameters. */
function giveBack(flow: Flow, fn: ts.Node, call: Call): void {
  const give = (source: ts.Node, cell: Cell): void => linkBetween(flow, source, cell, call.node, call.result);
  const summary = call.isCallback ? undefined : summaryOf(fn);
  if (!summary) return give(fn, flow.slot('returns', fn));
  for (const node of summary.others) give(fn, flow.cell(node));
  for (const position of summary.passed) {
    const parameter = parametersOf(fn)[position]!;
    flow.link(call.argument(position), call.result, (value) => {
      const isKept = admits(flow, value, parameter, call);
      if (!isKept) give(fn, flow.cell(parameter));
      return isKept;
    });
  }
  for (const [inner, position] of summary.called)
    flow.on(call.argument(position), ({ kind, node }) => {
      if (kind === 'function') give(node!, flow.slot('returns', node!));
      else if (kind !== 'primitive') give(fn, flow.cell(inner));
    });
}

function enter(flow: Flow, fn: ts.Node, call: Call): void {
  parametersOf(fn).forEach((parameter, position) => {
    if (!parameter.dotDotDotToken)
      return position < call.count ? pass(flow, call.argument(position), parameter, call) : undefined;
    for (let index = position; index < call.count; index++)
      linkBetween(
        flow,
        call.node,
        call.argument(index),
        parameter,
        flow.member(flow.madeBy(parameter, 'list'), String(index - position)),
      );
  });
  if (call.receiver && (ts.isFunctionExpression(fn) || ts.isFunctionDeclaration(fn)))
    flow.link(call.receiver, flow.slot('this', fn));
  giveBack(flow, fn, call);
  if (!isInvocation(call.node)) return;
  flow.callees.add(call.node, fn);
  flow.callers.add(fn, call.node);
}

/** Unknown code may call the functions that it is given, and may return one of them, wrapped. */
function callOutside(flow: Flow, callee: Value, call: Call): void {
  const module = callee.module!;
  flow.add(call.result, flow.opaque(module));
  // `callIterating` has given such a callback its elements.
  const iterates = ITERATING_METHODS.has(methodCall(call.node)?.name ?? '') && !call.isCallback;
  for (let index = 0; index < call.count; index++) {
    flow.on(call.argument(index), (fn) => {
      if (fn.kind !== 'function') return;
      if (!iterates && module !== GLOBAL && !/^zod\b/.test(module)) flow.add(call.result, fn);
      if (flow.handedOut.has(fn.node!)) return;
      flow.handedOut.set(fn.node!, { call: call.node, callee });
      const given = iterates ? flow.opaque(module) : new Value('opaque', { module, node: fn.node! });
      for (const parameter of parametersOf(fn.node!)) flow.add(flow.cell(parameter), given);
    });
  }
}

export function invoke(flow: Flow, callees: Cell, call: Call): void {
  flow.on(callees, (callee) => {
    if (callee.kind === 'function') enter(flow, callee.node!, call);
    else if (callee.kind === 'string') flow.add(call.result, callee);
    else if (callee.kind === 'builtin') callBuiltin(flow, callee, call, invoke);
    else if (flow.model.call(flow, callee, call) || callGlobal(flow, callee, call, invoke)) return;
    else if (callee.kind === 'external' || callee.kind === 'opaque') callOutside(flow, callee, call);
  });
}

/** Runs the constructor of each class, or the one that it inherits. */
export function initialize(flow: Flow, classes: Cell, call: Call): void {
  flow.onInherited(classes, ({ kind, node }) => {
    if (kind !== 'class') return false;
    const constructor = (node as ts.ClassLikeDeclaration).members.findLast(ts.isConstructorDeclaration);
    if (constructor) enter(flow, constructor, { ...call, result: new Cell() });
    return !constructor;
  });
}

export function construct(flow: Flow, classes: Cell, call: Call): void {
  initialize(flow, classes, call);
  flow.on(classes, (value) => {
    if (value.kind === 'class' || value.kind === 'function')
      flow.add(call.result, flow.madeBy(value.node!, 'instance'));
    if (value.kind === 'function')
      enter(flow, value.node!, { ...call, receiver: flow.holding(flow.madeBy(value.node!, 'instance')) });
    if (value.kind !== 'external' && value.kind !== 'opaque') return;
    const modelled = flow.model.construct(flow, value, call.node);
    if (modelled) flow.add(call.result, modelled);
    else if (!constructCollection(flow, value, call)) callOutside(flow, value, call);
  });
}
