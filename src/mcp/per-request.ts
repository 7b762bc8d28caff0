// The finding for work that was done once, and is done for each request after the move.
import type { ts } from 'ts-morph';
import { excerpt } from '../engine/syntax/nodes.js';
import { review, type Observation } from '../engine/transform.js';

export const repeatedPerRequest = (work: ts.Node): Observation =>
  review(
    work,
    'per-request',
    `${excerpt(work)} is part of setting up a server, which now happens for each request. Keep its result outside if it is slow, or must happen once.`,
  );
