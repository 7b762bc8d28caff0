// What moving the servers of one framework comes to.
import { repeatedReadsOf, type Tie } from './facts/lifetime.js';
import type { Program } from '../../src/mcp/program.js';
import type { Region } from '../../src/mcp/region.js';
import { type Observation } from '../../src/engine/transform.js';
import { repeatedPerRequest } from '../../src/mcp/per-request.js';

export interface Move {
  /** The user may waive any of these, so the fix comes with them. */
  ties: Tie[];
  observations: Observation[];
}

export const repeatedReads = (program: Program, setUp: Region | undefined): Observation[] =>
  (setUp ? repeatedReadsOf(program, setUp) : []).map(repeatedPerRequest);
