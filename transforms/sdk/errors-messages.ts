// What `errors` reports.
import type { ts } from 'ts-morph';
import { defineMessages } from '../../src/engine/messages.js';
import { excerpt } from '../../src/engine/syntax/nodes.js';

const matchedBoth = (guard: ts.Node): string =>
  `${excerpt(guard)} also matched a request that timed out or lost its connection`;

export const MESSAGES = defineMessages({
  'local-error': 'A timeout or a closed connection is now an `SdkError`, with a code from `SdkErrorCode`.',
  'local-code': (code: ts.Node) =>
    `In SDK v2 a timeout or a closed connection has a string code. If ${excerpt(code)} stands for one of those, use \`SdkErrorCode\`.`,
  'wire-code': (code: ts.Node) => `${excerpt(code)} keeps the number that clients have been getting.`,
  'both-classes': (guard: ts.Node) => `${matchedBoth(guard)}, and still does.`,
  'split-class': (guard: ts.Node) =>
    `${matchedBoth(guard)}. SDK v2 raises those as \`SdkError\`, with an \`SdkErrorCode\`. If they belong here, give that class a branch of its own.`,
  'http-error': 'The HTTP status has moved from `code` to `status`.',
  'http-error-constructed':
    '`SdkHttpError` takes an `SdkErrorCode`, a message and `{ status }`. Choose the code that fits.',
  'unclear-status':
    "The HTTP client of SDK v2 puts an error's status in `status`, and no longer in `code`. Wherever this code reads the status of such an error, read `status` too.",
  'class-name': (name: string) => `The class is now called \`${name}\`.`,
  'message-prefix': ({ isRewritten }: { isRewritten: boolean }) =>
    `In SDK v2 a message has no \`MCP error <code>:\` before it. ${isRewritten ? 'The test expects the same error without that.' : 'Match on `error.code`.'}`,
  'code-in-result': ({ isRewritten }: { isRewritten: boolean }) =>
    `In SDK v2 the text of an error result has no code in it. ${isRewritten ? 'The test expects the words that go with it.' : 'Match on its words.'}`,
  'reworded-error': (expected: ts.Node, answer: string) =>
    `SDK v2 answers with ${answer}, which this test needs in place of ${excerpt(expected)}.`,
  'listed-execution': 'SDK v2 lists no `execution` for a tool that is no task, and the test no longer expects one.',
  'listed-dialect':
    'SDK v2 lists the schemas of zod 4 as JSON Schema 2020-12, and this test expects draft-07. Update it from the new list.',
  'outdated-snapshot':
    'This snapshot has an error with `MCP error <code>:`, which SDK v2 does not write. Run the test, and update the snapshot.',
  'resource-not-found': 'SDK v2 sends -32602 in place of -32002, to clients of both eras.',
});
