// What a server needs of the messages that a 2026-07-28 client does not send.
import type { ts } from 'ts-morph';
import { announcementsNear } from '../../../src/mcp/announcements.js';
import { clientReadsOf, hooksNear, hooksOf, serverHandlersOf } from '../../../src/mcp/hooks.js';
import type { Program } from '../../../src/mcp/program.js';

/** Its hooks, and its reads of what the client declared. */
export const handshakeUsesNear = (program: Program, near: ts.Node): ts.Node[] =>
  [...hooksOf(program), ...clientReadsOf(program)]
    .map(({ node }) => node)
    .filter((node) => program.inGroupOf(near, node));

/** Whether the server's own code has to learn that a client listens, before it announces anything. */
export const needsListensNear = (program: Program, near: ts.Node): boolean =>
  serverHandlersOf(program, 'resources/subscribe').some(({ call }) => program.inGroupOf(near, call)) ||
  (hooksNear(program, near).length > 0 && announcementsNear(program, near).changes.length > 0);
