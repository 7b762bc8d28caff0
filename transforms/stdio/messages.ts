import type { ts } from 'ts-morph';
import { defineMessages } from '../../src/engine/messages.js';
import { basename } from '../../src/engine/paths.js';
import { excerpt, fileOf } from '../../src/engine/syntax/nodes.js';
import type { Cause, Blocker } from './facts/blocker.js';

export const CAUSES: Record<Cause, (code: string) => string> = {
  'side-effect': (code) => `${code} runs while the server is built, and may not be safe to run twice`,
  'state-changes': (code) => `${code} shares changing state with the code that builds the server`,
  'own-state': (code) => `${code} is created along with the server, and each new server would start it afresh`,
  overwrites: (code) => `${code} runs while the server is built, and would overwrite a value that other clients use`,
  untraced: (code) => `\`mcp-migrate\` cannot separate the code that builds ${code} from the rest`,
  cached: (code) => `${code} caches the first server`,
  immovable: (code) => `${code} cannot move into a function`,
  narrowed: (code) => `${code} would lose its narrowed type inside a function`,
  'shared-variable': (code) => `${code} is created along with the server, and other code uses it`,
  'late-set-up': (code) => `${code} changes the server after it is built`,
  'early-message': (code) => `${code} may send a message before any client has connected`,
  'not-connected': (code) => `${code} would find no connection until a client sends a message`,
  'left-alone': (code) => `${code} is built in a file that this run may not change`,
  copied: (code) => `${code} would keep using the first server`,
  'close-hook': (code) => `${code} would also run for a server that only answered \`server/discover\``,
  'closed-elsewhere': (code) => `${code} would leave stdin open if no client has sent a message`,
  overridden: (code) => `${code} is not the SDK's own method, called on a server that a factory can return`,
  'two-copies': () => 'the project loads the SDK with both `import` and `require`',
};

const because = ({ cause, node }: Blocker): string => CAUSES[cause](`${excerpt(node)} in ${basename(fileOf(node))}`);

const whenBuilt = (isEarly: boolean): string => (isEarly ? ' The first server is still built at start-up.' : '');

export const MESSAGES = defineMessages({
  factory: (isEarly: boolean) =>
    `\`serveStdio\` now serves both old and 2026-07-28 clients, using your function that builds the server.${whenBuilt(isEarly)}`,
  lifted: (isEarly: boolean) =>
    `The code that builds the server is now a factory, which \`serveStdio\` uses to serve both old and 2026-07-28 clients.${whenBuilt(isEarly)}`,
  assigned: (holder: string, isEarly: boolean) =>
    `\`serveStdio\` now serves both old and 2026-07-28 clients. Its factory assigns \`${holder}\`, so other code can still use the server.${whenBuilt(isEarly)}`,
  instance: (blocker: Blocker) =>
    `The \`serveInstance\` helper now serves this server to both old and 2026-07-28 clients. The SDK's \`serveStdio\` needs a factory, but ${because(blocker)}.`,
  listener:
    '2026-07-28 clients send no `initialize`, so `withHandshakeMessages` builds one from their first request and passes it to this listener.',
  'piped-input': (file: string) =>
    `${file} pipes requests in and then closes stdin, and SDK v2 would drop the requests that are still running. \`stdinWithoutEnd\` lets them finish.`,
  'old-protocol': (names: readonly string[]) =>
    `This server stays on the old protocol, because it relies on ${names.join(', ')} in a way that does not work for 2026-07-28 clients. Change that code, then run \`mcp-migrate\` again to add \`serveStdio\`.`,
  'unclear-connection': (call: ts.Node) =>
    `\`mcp-migrate\` cannot replace ${excerpt(call)} with \`serveStdio\`, so this server stays on the old protocol. Connect stdio with a plain \`server.connect(transport)\` statement, then run \`mcp-migrate\` again.`,
  'unknown-transport': (transport: ts.Node) =>
    `\`mcp-migrate\` cannot trace ${excerpt(transport)} to one of the SDK's transports, so this connection stays on the old protocol. Pass it to \`serveStdio\` as the \`transport\` option, or use \`createMcpHandler\` for HTTP.`,
  'not-served':
    '`mcp-migrate` found no code that connects this server, so it stays on the old protocol. Have the program that hosts it call `serveStdio` or `createMcpHandler` with a function that builds it.',
  'raw-transport':
    'This code reads messages from stdio without an SDK server, so `mcp-migrate` cannot tell whether it works for 2026-07-28 clients, which send no `initialize`. Make sure that it answers or forwards their requests, then put `// mcp-migrate-ignore serve-stdio` above this line.',
  'mocked-connection': ({ isRewritten }: { isRewritten: boolean }) =>
    isRewritten
      ? 'This test now mocks `serveStdio` with a function that builds the server and connects it, so its assertions still pass.'
      : 'This test mocks the server or its stdio connection, but `serveStdio` or `serveInstance` now makes that connection, so the test may fail. Mock that function, or call the server through a `Client`.',
  'failing-connection':
    'This test makes `connect` fail or hang, but `serveStdio` returns at once and passes errors to its `onerror` option. Delete the test, or handle and test the failure in `onerror`.',
});
