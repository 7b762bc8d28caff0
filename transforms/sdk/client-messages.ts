// What `client` reports.
import type { ts } from 'ts-morph';
import { defineMessages } from '../../src/engine/messages.js';
import { excerpt } from '../../src/engine/syntax/nodes.js';

export const MESSAGES = defineMessages({
  'result-schema': '`callTool` no longer takes a result schema.',
  'own-result-schema': (schema: ts.Node) =>
    `\`callTool\` no longer takes a result schema. Remove ${excerpt(schema)} here, and parse the result with it.`,
  'unknown-tool': (name: string) =>
    `A call of a tool that does not exist, such as \`${name}\`, now rejects with code -32602. It used to give a result with \`isError\`.`,
  'structured-content': '`structuredContent` is `unknown` in SDK v2, and keeps its old type here.',
  'loose-capability': 'SDK v2 has a narrower type for capabilities. The client declares these as before, with a cast.',
  'result-union': (test: ts.Node) =>
    `${excerpt(test)} is always true by the types of SDK v2, so the code for \`toolResult\` does not compile. Test for \`toolResult\` first.`,
  'client-behaviour':
    'A client of SDK v2 gives an empty list where the server does not declare the capability, and an `SdkError` for a request that is aborted or whose result is invalid. Check what relies on the old errors.',
  'whole-list': (access: ts.Node) =>
    `Without a cursor, ${excerpt(access)} now fetches every page, and gives no \`nextCursor\`.`,
  'oauth-client':
    'The OAuth client of SDK v2 refuses an authorization server whose metadata names another issuer, or whose token endpoint has no TLS and is not on localhost. Sign in once to each server that you use.',
  'oauth-errors':
    'The OAuth client now throws one `OAuthError` with a `code`, which these classes do not match. Test for that class and its code.',
});
