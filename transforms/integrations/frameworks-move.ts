// The result of migrating the servers of one framework.
import { repeatedReadsOf, type Blocker } from './facts/lifetime.js';
import type { Program } from '../../src/mcp/program.js';
import type { Region } from '../../src/mcp/region.js';
import { review, type Observation } from '../../src/engine/transform.js';
import { MESSAGES } from './frameworks-messages.js';

export interface Move {
  /** The user may suppress any of these, so the fix comes with them. */
  blockers: Blocker[];
  observations: Observation[];
}

export const repeatedReads = (program: Program, setUp: Region | undefined): Observation[] =>
  (setUp ? repeatedReadsOf(program, setUp) : []).map((read) => review(read, MESSAGES['per-request'](read)));
