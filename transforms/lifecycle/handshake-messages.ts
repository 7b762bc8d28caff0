import { defineMessages } from '../../src/engine/messages.js';
import type { ts } from '../../src/engine/syntax/compiler.js';
import { excerpt } from '../../src/engine/syntax/nodes.js';
import { commentFor } from '../../src/mcp/decisions.js';

export const SETTLE_MS = 1000;

export const MESSAGES = defineMessages({
  'from-request': 'This reads what the request declares, or what an old client declared in its handshake.',
  remembered: (at: 'served' | 'read') =>
    at === 'served'
      ? "This remembers what a new client's latest request declared, for code that has no context."
      : "This reads what a new client's latest request declared, or what an old client declared in its handshake.",
  'first-request': "The hooks of the handshake run once, before a new client's first request.",
  'per-request': 'Over HTTP, the hooks of the handshake set up the server of each request of a new client.',
  roots: (at: 'served' | 'ask' | 'handler') =>
    ({
      served: 'A new client is asked for its roots with each call, and your hooks apply them before the call runs.',
      ask: 'For a new client, this gives the roots that came with its call.',
      handler: "This also runs when a new client's call has other roots.",
    })[at],
  unneeded: (wrapper: string) => `No hook and no read of the client needs \`${wrapper}\` any more.`,
  'only-logs': (hook: string, isTelemetry = false) =>
    `\`${hook}\` only ${isTelemetry ? 'feeds telemetry' : 'logs'}. It still runs for old clients, and new ones make no handshake.${isTelemetry ? ' To count those too, record them in a handler.' : ''}`,
  'hook-effect': (hook: string, effect: ts.Node, isRepeated: boolean) =>
    [
      `\`${hook}\` runs ${excerpt(effect)}, which happened once for each client. Over HTTP a new client has no handshake,`,
      isRepeated ? 'so it now happens for each request.' : 'so the hook runs only for old clients.',
      `If it may run for each request, add ${commentFor('safe-to-repeat')} above the hook, and run \`mcp-migrate\` again.`,
    ].join(' '),
  'varying-list':
    'This changes a list after the handshake. It still happens for new clients, but in 2026-07-28 a list should not depend on the client. In time, offer it to all, and check in the handler.',
  'read-early': (node: ts.Node) => `${excerpt(node)} gives undefined for a new client until its first request.`,
  'never-known': (node: ts.Node) =>
    `${excerpt(node)} runs before any client has spoken, so it gives undefined, as it did on SDK v1. To act on what the client declares, move this code to \`oninitialized\`.`,
  'roots-not-awaited': (step: ts.Node) =>
    `Nothing waits for ${excerpt(step)}, so a new client's call is held for ${SETTLE_MS} ms after new roots. Await it, and remove \`settleMs\`.`,
  'fixed-roots':
    "This server does not handle `notifications/roots/list_changed`, so it refuses a new client's calls while its roots differ from the first. To follow them, add a handler that applies them, and run `mcp-migrate` again.",
  'kept-for-all': (shared: ts.Node) =>
    `${excerpt(shared)} keeps what one client declared for the whole process, so its hook is not run for new clients. Keep it in the function that builds the server, and run again.`,
  'list-without-roots':
    'This list asks for the roots, and a 2026-07-28 client gives them only within a call. So it gets the list of a client that has none, while its calls do use its roots. Take what the list needs from settings, or accept this with a `mcp-migrate-ignore handshake` comment.',
  'removed-method': (name: string) =>
    `A 2026-07-28 client never sends \`${name}\`, and no helper can be given this handler's server. Keep the server in a variable.`,
  'roots-too-late':
    'This depends on the roots, and a 2026-07-28 client gives them only within a call. A list or a completion before that would do without them. Use the roots in tools, or take the folders from settings.',
  'roots-by-hand':
    'A 2026-07-28 client does not say when its roots change, so what is kept of this answer could go stale. Ask with a plain `server.listRoots()`.',
  'late-handler':
    "This handler is set in a hook of the handshake, which is too late for a 2026-07-28 client's first request. Set it where the server is built.",
  'handshake-state': (name: string) =>
    `\`${name}\` can be called outside any request, when a 2026-07-28 client has declared nothing yet. Call it in a handler, or in \`oninitialized\`.`,
  'handshake-handler': (name: string) =>
    `\`${name}\` never runs for a 2026-07-28 client. Do its work in \`oninitialized\`.`,
  'left-alone': (name: string, file: string) =>
    `\`${name}\` in ${file} has to change for a 2026-07-28 client, and this run leaves that file alone. Include it, and run \`mcp-migrate\` again.`,
});
