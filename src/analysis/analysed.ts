import type { ts } from 'ts-morph';
import type { Flow } from './flow/flow.js';

/** Code whose flow of values has been solved. */
export interface Analysed {
  readonly flow: Flow;
  readonly nodes: readonly ts.Node[];
  inTest(node: ts.Node): boolean;
}
