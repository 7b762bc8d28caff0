// The plan for each place where a server is served. The features of a stage fill it in, and `serving-site.ts` writes it.
import { groupBy, memoize } from '../engine/collections.js';
import { fileOf } from '../engine/syntax/nodes.js';
import type { Program } from './program.js';
import { entriesOf, type Entry } from './serving.js';

/** A function that gives a new server, as code. */
export interface Factory {
  /** The statements before the result, without their semicolons. */
  steps: string[];
  result: string;
  isAsync: boolean;
  /** The function that `result` calls, if it can be passed in the factory's place. */
  name?: string | undefined;
}

/** A helper that takes the server first, and gives it back. */
export interface Wrapper {
  callee: string;
  /** With their leading comma. */
  otherArguments: string;
}

/** The call that takes the place of a `connect`. */
export interface NewServing {
  callee: string;
  /** A factory, or the code of the one instance. */
  served: Factory | string;
  /** The helpers that the server passes through, from the inside out. */
  wrappers: Wrapper[];
  otherArguments: string[];
  options: string[];
}

export interface ServerPlan {
  /** Where the servers are served. With `serving`, its call is the `connect` that goes. */
  entry: Entry;
  /** Undefined when the code already has a call that serves both eras. */
  serving?: NewServing;
}

/** At first, a plan for each entry that is there. A feature that serves a connection adds one. */
export const plansOf = memoize((program: Program): ServerPlan[] => entriesOf(program).map((entry) => ({ entry })));

/** The plans of each group of files that can share SDK objects. */
export const plansByGroupOf = (program: Program): ServerPlan[][] => [
  ...groupBy(plansOf(program), ({ entry }) => program.graph.groupOf(fileOf(entry.call))).values(),
];

/** Whether the project had this serving call before the run. */
export const wasServedBefore = ({ project }: Program, { entry: { call }, serving }: ServerPlan): boolean =>
  !serving && (project.original.get(fileOf(call))?.includes(call.expression.getText()) ?? false);
