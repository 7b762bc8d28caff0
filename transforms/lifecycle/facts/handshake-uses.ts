// What a server needs of the messages that a 2026-07-28 client does not send.
import type { ts } from 'ts-morph';
import { clientReadsOf, hooksOf } from '../../../src/mcp/hooks.js';
import type { Program } from '../../../src/mcp/program.js';

/** Its hooks, and its reads of what the client declared. */
export const handshakeUsesNear = (program: Program, near: ts.Node): ts.Node[] =>
  [...hooksOf(program), ...clientReadsOf(program)]
    .map(({ node }) => node)
    .filter((node) => program.inGroupOf(near, node));
