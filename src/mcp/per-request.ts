// The sentence for work that was done once, and is done for each request after the move.
import type { ts } from 'ts-morph';
import { excerpt } from '../engine/syntax/nodes.js';

export const repeatedPerRequest = (work: ts.Node): string =>
  `${excerpt(work)} runs whenever a server is built, which now happens for every request. If it is slow or must run only once, move it out of the code that builds the server.`;
