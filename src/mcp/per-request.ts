// The sentence for work that was done once, and is done for each request after the move.
import type { ts } from 'ts-morph';
import { excerpt } from '../engine/syntax/nodes.js';

export const repeatedPerRequest = (work: ts.Node): string =>
  `${excerpt(work)} is part of setting up a server, which now happens for each request. Keep its result outside if it is slow, or must happen once.`;
