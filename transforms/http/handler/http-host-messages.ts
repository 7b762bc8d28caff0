// What `http-host` reports.
import type { ts } from 'ts-morph';
import { defineMessages } from '../../../src/engine/messages.js';
import { excerpt } from '../../../src/engine/syntax/nodes.js';

const staysOld = (because: string): string =>
  `This server stays on the old protocol over HTTP, because ${because}. After that change, run \`mcp-migrate\` again to add \`createMcpHandler\`.`;

export const MESSAGES = defineMessages({
  factory: (name: string) =>
    `The new function \`${name}\` builds this server outside the route, because the server needs nothing from the request.`,
  handler:
    '`createMcpHandler` now serves both old and 2026-07-28 clients on this route, after the same checks as before.',
  transport: (hasSessions: boolean) =>
    `The route now passes 2026-07-28 clients to \`createMcpHandler\`, after the same checks as before. Old clients keep their ${hasSessions ? 'sessions' : 'transport'}.`,
  'unused-transport':
    '`createMcpHandler` now serves every request, so this transport is unused. Delete it, its `connect` call, and the code that stores and closes it.',
  'stored-later': (site: ts.Node) =>
    `${excerpt(site)} now runs in \`onsessioninitialized\`, so that 2026-07-28 clients, which open no session, leave no entry behind.`,
  'store-grows': (site: ts.Node) =>
    `${excerpt(site)} also runs for every request of a 2026-07-28 client. That client has no session id, so nothing removes the entry and memory grows. Move this into the transport's \`onsessioninitialized\` option.`,
  'old-protocol': staysOld,
  'session-check': staysOld,
  'session-required': staysOld,
  'reads-initialize': staysOld,
  'version-list': staysOld,
  'close-hook': staysOld,
  'repeated-set-up': staysOld,
  'kept-for-all': staysOld,
  'early-message': staysOld,
  'shared-transport': staysOld,
  'transport-code': staysOld,
  'inseparable-build': staysOld,
  'untraced-route': staysOld,
  'two-copies': staysOld,
  'mocked-transport': ({ isRewritten }: { isRewritten: boolean }) =>
    isRewritten
      ? "This test mocks the HTTP transport. The mock now treats every request as an old client's, so the requests still reach it."
      : "This test mocks the HTTP transport, but the route now calls `createMcpHandler` or first reads the request's headers, so the test may fail. Mock `toNodeHandler` or `createMcpHandler` instead, or give each fake request a `headers` object.",
  'origin-check':
    'On localhost, `createMcpExpressApp` in SDK v2 refuses browser requests from other origins. List the origins that need access in its `allowedOrigins` option.',
});
