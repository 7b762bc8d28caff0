// What `client` reports.
import type { ts } from 'ts-morph';
import { defineMessages } from '../../src/engine/messages.js';
import { basename } from '../../src/engine/paths.js';
import { excerpt, fileOf } from '../../src/engine/syntax/nodes.js';

export const MESSAGES = defineMessages({
  'result-schema': '`callTool` no longer takes a result schema.',
  'own-result-schema': (schema: ts.Node) =>
    `\`callTool\` no longer takes a result schema. Remove ${excerpt(schema)} here, and parse the result with it.`,
  'unknown-tool': (name: string, isRewritten: boolean) =>
    `A call of an unknown or disabled tool, such as \`${name}\`, now fails with error -32602. It used to give a result with \`isError\`. ${isRewritten ? 'The test expects that error.' : 'Expect the error here.'}`,
  'refused-arguments': (name: string) =>
    `If the arguments do not fit the schema of \`${name}\`, the call now gives a result with \`isError\`. Before SDK 1.21 it failed with an error. Expect the result here.`,
  'structured-content': '`structuredContent` is `unknown` in SDK v2, and keeps its old type here.',
  'loose-capability': 'SDK v2 has a narrower type for capabilities. The client declares these as before, with a cast.',
  'result-union': (test: ts.Node) =>
    `${excerpt(test)} is always true by the types of SDK v2, so the code for \`toolResult\` does not compile. Test for \`toolResult\` first.`,
  'moved-options': (read: ts.Node) =>
    `\`callTool\` no longer takes a result schema, so its options are now the second argument. Update ${excerpt(read)} in this test.`,
  'client-behaviour':
    'A client of SDK v2 throws an `SdkError` for a request that is aborted or whose result is invalid. Check what relies on the old errors.',
  'one-page': (access: ts.Node) => `In SDK v2 ${excerpt(access)} fetches every page. This call still fetches one.`,
  'whole-list': (access: ts.Node, method: string, fake: ts.Node | undefined) =>
    `Without a cursor, ${excerpt(access)} now fetches every page, gives no \`nextCursor\`, and fails after 64 pages. For one page, call \`request({ method: '${method}', params })\`${fake ? `, and update the fake client in ${basename(fileOf(fake))}` : ''}. For all of them, give the client \`listMaxPages: 0\`.`,
  'refreshed-list':
    'After a change, the client now fetches every page of the list, and fails after 64. It used to fetch the first. Set `listMaxPages: 0`, or `autoRefresh: false` and fetch the list yourself.',
  dialects: 'SDK v2 refuses a tool whose output schema declares an old dialect. This client reads schemas as it did.',
  'unclear-dialects':
    "SDK v2 refuses a tool whose output schema declares a dialect before draft-06, and this client's options could not be followed. Give it a `jsonSchemaValidator` that is made from your own `Ajv`.",
  'cached-read': ({ isRewritten }: { isRewritten: boolean }) =>
    `SDK v2 answers \`readResource\` from a cache if the server sends \`ttlMs\`. ${isRewritten ? 'This call still asks each time.' : "To ask each time, pass `cacheMode: 'bypass'`."}`,
  'read-after-close': (access: ts.Node) =>
    `${excerpt(access)} now gives \`undefined\` once the client is closed. Read it before \`close()\`.`,
  'overridden-header': (header: string) =>
    `The transport now replaces a \`${header}\` header of yours with its own. Use its \`sessionId\` or \`protocolVersion\` option, or set the header in a \`fetch\` of your own.`,
  'oauth-client':
    'The OAuth client of SDK v2 refuses an authorization server whose metadata names another issuer, or whose token endpoint has no TLS and is not on localhost. Sign in once to each server that you use.',
  'oauth-errors':
    'The OAuth client now throws one `OAuthError` with a `code`, which these classes do not match. Test for that class and its code.',
});
