// What `no-sdk` reports.
import type { ts } from 'ts-morph';
import { defineMessages } from '../../src/engine/messages.js';
import { excerpt } from '../../src/engine/syntax/nodes.js';
import { HELPER_FILE } from '../../src/mcp/helper-module.js';

const STAYS = 'Until then this server stays on the old protocol.';
const CALL_IT =
  'Call its dispatch from a handler of node:http, Express, Hono, Fastify or `fetch`, or from `process.stdin`';

export const MESSAGES = defineMessages({
  served: 'The server now serves 2026-07-28 clients, and old ones as before.',
  rejected: 'The server now serves only 2026-07-28.',

  // What to know or to do once new clients are served.
  'handshake-made': (node: ts.Node) =>
    `The handshake sets ${excerpt(node)}. 2026-07-28 clients make none, so the helper sends your server an \`initialize\` with the name and capabilities from their first request.`,
  'server-info': (node: ts.Node) =>
    `Only the answer to \`initialize\` has ${excerpt(node)}, so 2026-07-28 clients see the server's name only in \`server/discover\`. Add \`serverInfo\` to the helper's options to put it in every result.`,
  logging: 'A 2026-07-28 client gets log messages only during a request that sets a log level.',
  notification: (method: string) =>
    `2026-07-28 clients do not get \`${method}\`, because this server does not answer \`subscriptions/listen\`. It tells them not to cache what changes, so they see the change when they next ask. If that is enough, put \`// mcp-migrate-ignore no-sdk\` above this line. Otherwise, move the server to the SDK's \`serveStdio\` or \`createMcpHandler\`.`,
  'other-stream': (method: string) =>
    `The server may send \`${method}\` on a stream that 2026-07-28 clients do not open, so they would miss it. Send it in the response to the request that it belongs to.`,
  'other-entry': `Messages also reach the server here, in a way that \`mcp-migrate\` does not recognise, so this entry point serves only old clients. ${CALL_IT}.`,
  'legacy-left': (node: ts.Node) =>
    `The server now refuses old clients, but \`mcp-migrate\` could not remove all of their code, because of ${excerpt(node)}. Move any work that is still needed to start-up, and delete the rest of the handshake and session code.`,
  'legacy-test':
    'This test acts as an old client, which the server now refuses. Send `server/discover` in place of `initialize`, and `_meta` with each request.',
  deployment: `This line copies the server's file by name, but the server now also loads \`${HELPER_FILE}\`, so the image would fail to start. Copy that file too.`,

  // What keeps the server on the old protocol.
  'session-state': (node: ts.Node) =>
    `${excerpt(node)} depends on the session. 2026-07-28 clients have none, so they would share that state or lose it. Key it by the signed-in user, or by an id that the tools take as an argument. ${STAYS}`,
  'handshake-guard': (node: ts.Node) =>
    `${excerpt(node)} may check the caller only when a session opens. 2026-07-28 clients open none, so they would bypass it. Run the check on every request. ${STAYS}`,
  'handshake-state': (node: ts.Node) =>
    `The handshake sets ${excerpt(node)}, and other code reads it. 2026-07-28 clients make no handshake, so they would find it unset, or set by another caller. Read it from each request's \`_meta\`, or set it at start-up. ${STAYS}`,
  'handshake-effect': (node: ts.Node) =>
    `${excerpt(node)} runs during the handshake, so it would never run for 2026-07-28 clients. Run it at start-up, or on first use. ${STAYS}`,
  'handshake-input': (node: ts.Node) =>
    `${excerpt(node)} comes with \`initialize\`, which 2026-07-28 clients do not send. Take it from a header, the environment or a tool argument. ${STAYS}`,
  'session-check': (node: ts.Node) =>
    `${excerpt(node)} requires a session, in code that cannot see whether the request is from a 2026-07-28 client, which has none. Move the check into the request's handler. ${STAYS}`,
  'method-list': (node: ts.Node) =>
    `${excerpt(node)} tests for \`initialize\` before the helper can translate a 2026-07-28 client's \`server/discover\`, so it would treat the two differently. Move the test into the request's handler. ${STAYS}`,
  question: (method: string) =>
    `The server sends its client a \`${method}\` request, which 2026-07-28 clients cannot receive. Take the answer as a tool argument, or move the server to the SDK and return \`inputRequired\`. ${STAYS}`,
  'old-transport': (node: ts.Node) =>
    `${excerpt(node)} sends replies on an HTTP+SSE stream, which 2026-07-28 clients do not open. Add a POST route that sends each reply in its own response. ${STAYS}`,
  transport: `This server answers JSON-RPC without the SDK, and \`mcp-migrate\` does not recognise how its messages arrive. ${CALL_IT}. ${STAYS}`,
  'beside-sdk': `This code answers JSON-RPC by hand, in a program that also has an SDK server, and \`mcp-migrate\` cannot migrate that mix. Serve these requests with the SDK's \`createMcpHandler\` or \`serveStdio\`, or move this code to a program of its own. ${STAYS}`,
  stdout: `Replies may bypass \`process.stdout.write\`, where the helper adds the fields that 2026-07-28 clients need. Call that method for each reply. ${STAYS}`,
  'no-handshake': `This server answers JSON-RPC without the SDK, and \`mcp-migrate\` could not find its answer to \`initialize\`, from which it builds \`server/discover\`. Write that answer out beside the other methods. ${STAYS}`,
  'not-analysed': (limit: string) =>
    `This file may contain a server that answers JSON-RPC without the SDK, but \`mcp-migrate\` could not analyse it. ${limit}`,
});
