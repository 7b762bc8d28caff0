// What `errors` reports.
import type { ts } from 'ts-morph';
import { defineMessages } from '../../src/engine/messages.js';
import { excerpt } from '../../src/engine/syntax/nodes.js';

const matchedBoth = (guard: ts.Node): string =>
  `On SDK v1, ${excerpt(guard)} also matched a timeout or a closed connection`;

export const MESSAGES = defineMessages({
  'local-error': 'A timeout or a closed connection is now an `SdkError`, with a code from `SdkErrorCode`.',
  'local-code': (code: ts.Node) =>
    `In SDK v2 a timeout or a closed connection has a string code instead of a number. If ${excerpt(code)} means one of those, use \`SdkErrorCode.RequestTimeout\` or \`SdkErrorCode.ConnectionClosed\`.`,
  'wire-code': (code: ts.Node) =>
    `${excerpt(code)} is now written as a number, so that clients get the same code as before.`,
  'both-classes': (guard: ts.Node) => `${matchedBoth(guard)}. \`isMcpError\` still matches those.`,
  'split-class': (guard: ts.Node) =>
    `${matchedBoth(guard)}. SDK v2 throws an \`SdkError\` for those, which this check misses. If this code should handle them, add a branch for \`SdkError\`, whose codes are in \`SdkErrorCode\`.`,
  'http-error': 'The HTTP status has moved from `code` to `status`.',
  'http-error-constructed':
    '`SdkHttpError` replaces `StreamableHTTPError`, and takes different arguments. Pass it an `SdkErrorCode`, the message and `{ status }`.',
  'unclear-status':
    "The HTTP client of SDK v2 puts the HTTP status in an error's `status` instead of its `code`, so this check may no longer match. Read `status` if the error is an `SdkHttpError`.",
  'class-name': (name: string) => `The class is now called \`${name}\`.`,
  'message-prefix': ({ isRewritten }: { isRewritten: boolean }) =>
    `SDK v2 no longer puts \`MCP error <code>:\` before an error's message. ${isRewritten ? 'The test now expects the message without it.' : 'Check `error.code` instead, or match the rest of the message.'}`,
  'code-in-result': ({ isRewritten }: { isRewritten: boolean }) =>
    `SDK v2 no longer puts the code in the text of an error result. ${isRewritten ? "The test now expects the error's words instead." : "Match the error's words instead."}`,
  'reworded-error': (expected: ts.Node, answer: string) =>
    `SDK v2 answers with ${answer}, so this test has to expect that instead of ${excerpt(expected)}.`,
  'listed-execution': 'SDK v2 lists `execution` only for a task, so the test no longer expects it.',
  'listed-dialect':
    'SDK v2 lists zod 4 schemas as JSON Schema 2020-12, and this test expects draft-07. Update the test to match the new list.',
  'outdated-snapshot':
    'This snapshot contains `MCP error <code>:`, which SDK v2 no longer writes. Update the snapshot with your test runner.',
  'resource-not-found':
    'SDK v2 sends this error as -32602 instead of -32002, to old and new clients. Check any client that relies on the code.',
});
