import { defineMessages } from '../../src/engine/messages.js';
import type { ts } from '../../src/engine/syntax/compiler.js';
import { excerpt } from '../../src/engine/syntax/nodes.js';
import { commentFor } from '../../src/mcp/decisions.js';

export const SETTLE_MS = 1000;

export const MESSAGES = defineMessages({
  'from-request':
    "This code now reads a 2026-07-28 client's name or capabilities from its request, and an old client's from its handshake.",
  remembered: (at: 'served' | 'read') =>
    at === 'served'
      ? "`rememberClient` keeps the name and capabilities from a 2026-07-28 client's latest request, for code that has no `ctx`."
      : "This code now reads a 2026-07-28 client's name or capabilities from its latest request, and an old client's from its handshake.",
  'first-request':
    '2026-07-28 clients make no handshake, so a helper now runs your handshake hooks, such as `oninitialized`, once before their first request.',
  'per-request':
    '2026-07-28 clients make no handshake, so over HTTP a helper now runs your handshake hooks, such as `oninitialized`, for each of their requests.',
  roots: (at: 'served' | 'ask' | 'handler') =>
    ({
      served:
        '`withKeptRoots` asks a 2026-07-28 client for its roots with each call, and your hooks apply them before the call runs.',
      ask: 'For a 2026-07-28 client, `keptRoots` returns the roots that came with its call.',
      handler: "This handler now also runs when a 2026-07-28 client's call brings different roots.",
    })[at],
  unneeded: (wrapper: string) =>
    `\`mcp-migrate\` removed \`${wrapper}\`, because no hook or other code needs it any more.`,
  'only-logs': (hook: string, isTelemetry = false) =>
    `\`${hook}\` runs only for old clients, because 2026-07-28 clients make no handshake. It only ${isTelemetry ? 'records telemetry' : 'logs'}, so nothing else changes.${isTelemetry ? ' To count new clients too, record them in a handler.' : ''}`,
  'hook-effect': (hook: string, effect: ts.Node, isRepeated: boolean) =>
    [
      `\`${hook}\` runs ${excerpt(effect)} once for each client. 2026-07-28 clients make no handshake,`,
      isRepeated
        ? 'so over HTTP it now runs for each of their requests.'
        : 'so over HTTP the hook never runs for them.',
      `Move that call to start-up or into a handler. If it may run for every request, put ${commentFor('safe-to-repeat')} above the hook instead, and run \`mcp-migrate\` again.`,
    ].join(' '),
  'varying-list':
    'This code changes a list after the handshake. That still works for 2026-07-28 clients, but their protocol expects the same list for every client. Consider offering it to all, and checking the client in the handler.',
  'read-early': (node: ts.Node) =>
    `${excerpt(node)} returns undefined until a 2026-07-28 client has sent its first request.`,
  'never-known': (node: ts.Node) =>
    `${excerpt(node)} runs before any client has connected, so it returns undefined, as it did on SDK v1. To use what the client declares, move this code to \`oninitialized\`.`,
  'roots-not-awaited': (step: ts.Node) =>
    `Nothing awaits ${excerpt(step)}, so a 2026-07-28 client's call waits ${SETTLE_MS} ms whenever it brings new roots. Await it, and remove the \`settleMs\` option.`,
  'fixed-roots':
    "This server has no handler for `notifications/roots/list_changed`, so it refuses a 2026-07-28 client's calls if that client's roots change. To allow changes, add a handler that applies them, then run `mcp-migrate` again.",
  'kept-for-all': (shared: ts.Node) =>
    `${excerpt(shared)} stores what one client declared for the whole process, so its hook cannot run for 2026-07-28 clients. Call \`getClientVersion()\` or \`getClientCapabilities()\` in the handler, or keep the value in the function that builds the server. Then run \`mcp-migrate\` again.`,
  'list-without-roots':
    'This list depends on `listRoots`, but a 2026-07-28 client sends its roots only with a call, so it gets the list of a client with no roots. Take what the list needs from a setting, or accept this with `// mcp-migrate-ignore handshake`.',
  'removed-method': (name: string) =>
    `2026-07-28 clients never send \`${name}\`, and \`mcp-migrate\` can connect this handler to \`subscriptions/listen\` only if its server is in a variable. Put the server in one, then run \`mcp-migrate\` again.`,
  'roots-too-late':
    "This code needs the client's roots, but a 2026-07-28 client sends them only with a call, which may come later. Use `listRoots` only for tools, prompts and resource reads, and take these folders from a setting.",
  'roots-by-hand':
    'The server keeps this answer, but a 2026-07-28 client does not say when its roots change, so it could go stale. Ask with a plain `server.listRoots()`, then run `mcp-migrate` again.',
  'late-handler':
    "A handshake hook sets this handler, which is too late for a 2026-07-28 client's first request. Call `setRequestHandler` where the server is built.",
  'handshake-state': (name: string) =>
    `\`${name}\` can run outside any request, when a 2026-07-28 client has not described itself yet, so it may return undefined. Call it in a handler or in \`oninitialized\`, then run \`mcp-migrate\` again.`,
  'handshake-handler': (name: string) =>
    `The handler for \`${name}\` never runs for 2026-07-28 clients, which make no handshake. Move its work to \`oninitialized\`, then run \`mcp-migrate\` again.`,
  'left-alone': (name: string, file: string) =>
    `\`${name}\` in ${file} does not work for 2026-07-28 clients, and this run may not change that file. Include the file, then run \`mcp-migrate\` again.`,
});
