// What `advice` reports.
import type { ts } from 'ts-morph';
import { unique } from '../../src/engine/collections.js';
import { codeList, defineMessages, inWords } from '../../src/engine/messages.js';
import { byCodeUnit } from '../../src/engine/plan.js';
import { excerpt } from '../../src/engine/syntax/nodes.js';
import { DECISIONS } from '../../src/mcp/decisions.js';

const MAX_NAMED = 8;

const listed = (items: readonly string[]): string => inWords(unique(items).sort(byCodeUnit), MAX_NAMED);

const DEPRECATIONS = {
  logging:
    'Protocol 2026-07-28 deprecates logging to the client. It still works, but plan to log to stderr or with OpenTelemetry instead.',
  sampling:
    "Protocol 2026-07-28 deprecates sampling. It still works, but plan to have the server call a model's API directly.",
  roots:
    'Protocol 2026-07-28 deprecates roots. They still work, but plan to pass folders as tool arguments or settings instead.',
  sse: 'The HTTP+SSE transport is deprecated, and supports only the old protocol. Remove it once the other side uses Streamable HTTP.',
};

export type DeprecatedFeature = keyof typeof DEPRECATIONS;

export const MESSAGES = defineMessages({
  'unknown-decision': `This comment has no effect. After \`mcp-migrate:\`, write one of ${codeList(DECISIONS)}.`,
  'token-passthrough': (token: ts.Node, files: readonly string[]) =>
    `The server passes the caller's token, from ${excerpt(token)}, on to another service in ${listed(files)}. The specification forbids that, because a token is issued for one server. Have this server get its own token for that service, for example by token exchange.`,
  'unconfirmed-destructive': (tools: readonly (string | undefined)[]) => {
    const names = tools.flatMap((name) => (name === undefined ? [] : `\`${name}\``));
    const which = names.length > 0 ? `: ${listed(names)}${names.length < tools.length ? ', among others' : ''}` : '';
    return `Some tools are marked destructive but ask for no confirmation${which}. Clients may ignore that hint. If a call cannot be undone, ask the user first with \`inputRequired\`.`;
  },
  'reserved-code': (codes: readonly string[]) =>
    `Protocol 2026-07-28 reserves the error codes from -32020 to -32099, so a new client may misread ${listed(codes)}. Choose codes outside -32768 to -32000.`,
  deprecated: (feature: DeprecatedFeature) => DEPRECATIONS[feature],
});
