// What `http-host` reports.
import type { ts } from 'ts-morph';
import { defineMessages } from '../../../src/engine/messages.js';
import { excerpt } from '../../../src/engine/syntax/nodes.js';

export const MESSAGES = defineMessages({
  factory: (name: string) => `This server needs nothing from the request, so \`${name}\` builds it, outside the route.`,
  handler: '`createMcpHandler` serves clients of both eras, behind the same guards.',
  transport: (hasSessions: boolean) =>
    `A branch behind the same guards hands new clients to \`createMcpHandler\`. Old clients keep their ${hasSessions ? 'sessions' : 'transport'}.`,
  'unused-transport':
    '`createMcpHandler` now serves every request. Delete this transport, its `connect`, and the code that holds and closes it.',
  'stored-later': (site: ts.Node) => `${excerpt(site)} now waits for the session, as a new client has none.`,
  'store-grows': (site: ts.Node) =>
    `${excerpt(site)} also runs for each request of a new client, which has no session id to be removed by. Move it into \`onsessioninitialized\`.`,
  'old-protocol': (because: string) =>
    `This server stays on the old protocol over HTTP, because ${because}. Change that, then run \`mcp-migrate\` again.`,
  'mocked-transport': ({ isRewritten }: { isRewritten: boolean }) =>
    isRewritten
      ? "This test stands in for the HTTP transport. Its requests now count as an old client's, so they still reach it."
      : 'This test stands in for the HTTP transport, and the route now calls `createMcpHandler` or reads the headers of the request first. If it runs that code, have it mock that function, or give each request `headers`.',
  'origin-check':
    'On localhost, this app now refuses browsers from other origins. List those that need it in `allowedOrigins`.',
});
