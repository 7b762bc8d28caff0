// What `advice` reports.
import type { ts } from 'ts-morph';
import { unique } from '../../src/engine/collections.js';
import { defineMessages } from '../../src/engine/messages.js';
import { byCodeUnit } from '../../src/engine/plan.js';
import { excerpt } from '../../src/engine/syntax/nodes.js';
import { DECISIONS } from '../../src/mcp/decisions.js';

const MAX_NAMED = 8;

function listed(items: readonly string[]): string {
  const all = unique(items).sort(byCodeUnit);
  const rest = all.length - MAX_NAMED;
  return all.slice(0, MAX_NAMED).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

const DEPRECATIONS = {
  logging:
    'Logging to the client is deprecated in 2026-07-28, and still works. In time, log to stderr or with OpenTelemetry.',
  sampling: "Sampling is deprecated in 2026-07-28, and still works. In time, servers call a model's API directly.",
  roots: 'Roots are deprecated in 2026-07-28, and still work. In time, folders are passed as arguments or settings.',
  sse: 'The HTTP+SSE transport is deprecated, and carries only the old protocol. Remove it once the other side speaks Streamable HTTP.',
};

export type DeprecatedFeature = keyof typeof DEPRECATIONS;

export const MESSAGES = defineMessages({
  'unknown-decision': `This comment has no effect. After \`mcp-migrate:\`, write one of ${DECISIONS.map((name) => `\`${name}\``).join(', ')}.`,
  'token-passthrough': (token: ts.Node, files: readonly string[]) =>
    `The server sends the caller's token, from ${excerpt(token)}, on to another service in ${listed(files)}. The specification forbids that, as a token is meant for one server. Have this server get a token of its own for that service, as by token exchange.`,
  'unconfirmed-destructive': (tools: readonly (string | undefined)[]) => {
    const names = tools.flatMap((name) => (name === undefined ? [] : `\`${name}\``));
    const which = names.length > 0 ? `: ${listed(names)}${names.length < tools.length ? ', and others' : ''}` : '';
    return `Tools that are marked destructive ask for no confirmation${which}. A client is free to ignore the hint. Where a call cannot be undone, ask the user first with \`inputRequired\`.`;
  },
  'reserved-code': (codes: readonly string[]) =>
    `2026-07-28 keeps the error codes from -32020 to -32099 for itself, so a new client may misread ${listed(codes)}. Choose codes outside -32768 to -32000.`,
  deprecated: (feature: DeprecatedFeature) => DEPRECATIONS[feature],
});
