// What `client` reports.
import type { ts } from 'ts-morph';
import { defineMessages } from '../../src/engine/messages.js';
import { basename } from '../../src/engine/paths.js';
import { excerpt, fileOf } from '../../src/engine/syntax/nodes.js';

export const MESSAGES = defineMessages({
  'result-schema': '`callTool` no longer takes a result schema.',
  'own-result-schema': (schema: ts.Node) =>
    `\`callTool\` no longer takes a result schema, and would read ${excerpt(schema)} as its options. Remove it from the call, and parse the result with it instead.`,
  'unknown-tool': (name: string, isRewritten: boolean) =>
    `Calling an unknown or disabled tool, such as \`${name}\`, now fails with error -32602 instead of returning a result with \`isError\`. ${isRewritten ? 'The test now expects that error.' : 'Expect a `ProtocolError` with that code here.'}`,
  'refused-arguments': (name: string) =>
    `Calling \`${name}\` with invalid arguments now returns a result with \`isError\`. Before SDK 1.21 it failed with an error. Expect that result here.`,
  'structured-content': '`structuredContent` is `unknown` in SDK v2, so a cast gives it its old type here.',
  'loose-capability':
    'SDK v2 has a narrower type for capabilities, so a cast lets the client declare the same ones as before.',
  'result-union': (test: ts.Node) =>
    `With the types of SDK v2, ${excerpt(test)} is always true, so the branch for \`toolResult\` does not compile. Test for \`toolResult\` instead.`,
  'moved-options': (read: ts.Node) =>
    `\`callTool\` no longer takes a result schema, so its options are now the second argument. Update ${excerpt(read)} in this test.`,
  'client-behaviour':
    'An SDK v2 client throws an `SdkError` when a request is aborted or its result is invalid. Check any code that relies on the old errors.',
  'one-page': (access: ts.Node) =>
    `In SDK v2 ${excerpt(access)} fetches every page, so this call now sends a single request, as it did before.`,
  'whole-list': (access: ts.Node, method: string, fake: ts.Node | undefined) =>
    `Without a cursor, ${excerpt(access)} now fetches every page, returns no \`nextCursor\`, and fails after 64 pages. To fetch one page, call \`request({ method: '${method}', params })\`${fake ? `, and update the fake client in ${basename(fileOf(fake))}` : ''}. To fetch all pages, give the client \`listMaxPages: 0\`.`,
  'refreshed-list':
    'When a list changes, the client now fetches every page instead of the first, and fails after 64 pages. Set `listMaxPages: 0`, or set `autoRefresh: false` and fetch the list yourself.',
  dialects:
    'SDK v2 refuses to call a tool whose output schema declares an old JSON Schema dialect, so this client gets a validator that reads schemas as before.',
  'unclear-dialects':
    "SDK v2 refuses to call a tool whose output schema declares a dialect before draft-06, and `mcp-migrate` could not add a validator to this client's options. Set `jsonSchemaValidator` to an `AjvJsonSchemaValidator` with your own `Ajv`.",
  'cached-read': ({ isRewritten }: { isRewritten: boolean }) =>
    `SDK v2 answers \`readResource\` from a cache if the server sends \`ttlMs\`. ${isRewritten ? 'This call now bypasses the cache, so it still asks the server each time.' : "To ask the server each time, pass `cacheMode: 'bypass'`."}`,
  'read-after-close': (access: ts.Node) =>
    `${excerpt(access)} now returns \`undefined\` once the client is closed. Call it before \`close()\`.`,
  'overridden-header': (header: string) =>
    `The transport now replaces your \`${header}\` header with its own. Use its \`sessionId\` or \`protocolVersion\` option, or set the header in your own \`fetch\`.`,
  'oauth-client':
    'The OAuth client of SDK v2 refuses an authorization server whose metadata names a different issuer, or whose token endpoint is neither on HTTPS nor on localhost. Sign in once to each server that you use, to check that it still works.',
  'oauth-errors':
    'The OAuth client now throws `OAuthError` for every OAuth failure, so checks for these classes no longer match. Check for `OAuthError`, and compare its `code` with `OAuthErrorCode`.',
});
