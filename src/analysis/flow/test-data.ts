// Tests pass thousands of literals to the code that they test. Followed there, they would outnumber all other values.
import type { ts } from 'ts-morph';
import { Cell, Value } from './cells.js';
import type { Flow } from './flow.js';
import { isData } from './pools.js';

const isContainer = (value: Value): boolean => isData(value) || value.kind === 'instance';

/** Stands for the functions, or for the library's objects, that a value holds at any depth. */
const FUNCTIONS = new Value('primitive');
const LIBRARY_OBJECTS = new Value('primitive');

function markWith(flow: Flow, marks: Cell, value: Value): void {
  if (value.kind === 'function' || value.kind === 'class') flow.add(marks, FUNCTIONS);
  else if (flow.model.canBeFaked(value)) flow.add(marks, LIBRARY_OBJECTS);
  else if (isContainer(value)) flow.link(marksInside(flow, value), marks);
}

const marksOf = (flow: Flow, anchor: Cell, ...cells: Cell[]): Cell =>
  flow.derived(anchor, 'marks', (marks) => {
    for (const cell of cells) flow.on(cell, (value) => markWith(flow, marks, value));
  });

const marksInside = (flow: Flow, { contents, bases }: Value): Cell => marksOf(flow, contents, contents, bases);

/**
 * Like `link`. From a test into the tested code, the test's plain data is left out, unless it holds a function, which
 * that code may call, or unless `to` can hold one of the library's objects, for which it may be a fake.
 */
export function linkBetween(
  flow: Flow,
  source: ts.Node,
  from: Cell,
  target: ts.Node,
  to: Cell,
  admits?: (value: Value) => boolean,
): void {
  if (!flow.model.inTest(source) || flow.model.inTest(target)) return flow.link(from, to, admits);
  if (to.sources.has(from)) return;
  const isTestData = (value: Value): boolean =>
    isData(value) && value.node !== undefined && flow.model.inTest(value.node);
  flow.link(from, to, (value) => !isTestData(value) && (admits?.(value) ?? true));
  flow.on(from, (value) => {
    if (!isTestData(value)) return;
    flow.on(marksInside(flow, value), () => flow.add(to, value));
    flow.on(marksOf(flow, to, to), (mark) => mark === LIBRARY_OBJECTS && flow.add(to, value));
  });
}
