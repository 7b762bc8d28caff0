// What `no-sdk` reports.
import type { ts } from 'ts-morph';
import { defineMessages } from '../../src/engine/messages.js';
import { excerpt } from '../../src/engine/syntax/nodes.js';
import { HELPER_FILE } from '../../src/mcp/helper-module.js';

const STAYS = 'Until then this server stays on the old protocol.';
const CALL_IT = 'Call it from a handler of node:http, Express, Hono, Fastify or `fetch`, or from `process.stdin`';

export const MESSAGES = defineMessages({
  served: 'The server now serves 2026-07-28 clients, and old ones as before.',
  rejected: 'The server now serves only 2026-07-28.',

  // What to know or to do once new clients are served.
  'handshake-made': (node: ts.Node) =>
    `The handshake sets ${excerpt(node)}. For a new client the helper makes one, with the name and the capabilities from its first request.`,
  'server-info': (node: ts.Node) =>
    `${excerpt(node)} is known only in the handshake, so only \`server/discover\` names the server. Add \`serverInfo\` to the helper's options, and each result will.`,
  logging: 'A new client gets a log message only during a request that names a log level.',
  notification: (method: string) =>
    `New clients hear \`${method}\` only through \`subscriptions/listen\`, which this server does not answer. It tells them to cache nothing that changes, so they ask again. To notify them, move the server onto the SDK.`,
  'other-stream': (method: string) =>
    `\`${method}\` may go out on a stream that new clients do not open. Send it in the response to the request that it is about.`,
  'other-entry':
    'Messages also come in here, in a way that `mcp-migrate` does not know, so this serves only old clients. Call the dispatch from a handler of node:http, Express, Hono, Fastify or `fetch`.',
  'legacy-left': (node: ts.Node) =>
    `The server refuses old clients, but ${excerpt(node)} keeps some of their code in place. Remove what is left of the handshake and the sessions.`,
  'legacy-test':
    'This test speaks as an old client, which the server now refuses. Send `server/discover`, and `_meta` with each request.',
  deployment: `This copies the server by its file's name, and the server now loads \`${HELPER_FILE}\`. Copy that file too.`,

  // What keeps the server on the old protocol.
  'session-state': (node: ts.Node) =>
    `${excerpt(node)} depends on the session, and new clients have none: they would share that state, or lose it. Key it by the signed-in user, or by a handle that tools take as an argument. ${STAYS}`,
  'handshake-guard': (node: ts.Node) =>
    `${excerpt(node)} may decide who gets a session, and the server accepts later requests for having one. New clients would get past it. Make the check on every request. ${STAYS}`,
  'handshake-state': (node: ts.Node) =>
    `The handshake sets ${excerpt(node)}, and other code reads it. New clients make no handshake, so they would find it unset, or as another caller left it. Read it from each request's \`_meta\`, or set it at start. ${STAYS}`,
  'handshake-effect': (node: ts.Node) =>
    `${excerpt(node)} runs in the handshake, which new clients do not make. Run it at start, or on first use. ${STAYS}`,
  'handshake-input': (node: ts.Node) =>
    `${excerpt(node)} comes with \`initialize\`, which new clients do not send. Take it from a header, the environment or an argument. ${STAYS}`,
  'session-check': (node: ts.Node) =>
    `${excerpt(node)} needs a session, and cannot tell there that a request is from a new client. Move it into the request's handler. ${STAYS}`,
  'method-list': (node: ts.Node) =>
    `${excerpt(node)} knows \`initialize\`, and runs before the helper can show it a new client's \`server/discover\` as that. Move it into the request's handler. ${STAYS}`,
  question: (method: string) =>
    `The server sends \`${method}\` to its client. A new client takes no requests: it expects an \`input_required\` result, and then calls again. Move the server onto the SDK, or take the answer as an argument. ${STAYS}`,
  'old-transport': (node: ts.Node) =>
    `${excerpt(node)} answers on the stream of HTTP+SSE, which new clients do not open. Add a POST route that answers in its own response. ${STAYS}`,
  transport: `This server answers JSON-RPC itself, and its messages come in a way that \`mcp-migrate\` does not know. ${CALL_IT}. ${STAYS}`,
  'beside-sdk': `This server answers JSON-RPC itself, beside one that is built on the SDK. ${CALL_IT}, in a program of its own. ${STAYS}`,
  stdout: `Replies may reach stdout without passing \`process.stdout.write\`, where the helper completes them for new clients. Call that method for each reply. ${STAYS}`,
  'no-handshake': `This server answers JSON-RPC itself. Could not find its answer to \`initialize\`, which \`server/discover\` needs. Write that answer out in the dispatch. ${STAYS}`,
  'not-analysed': (limit: string) => `This file may hold a server that answers JSON-RPC itself. ${limit}`,
});
