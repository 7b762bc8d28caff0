import type { ts } from 'ts-morph';
import { defineMessages } from '../../src/engine/messages.js';
import { basename } from '../../src/engine/paths.js';
import { excerpt, fileOf } from '../../src/engine/syntax/nodes.js';
import type { Cause, Blocker } from './facts/blocker.js';

export const CAUSES: Record<Cause, (code: string) => string> = {
  'side-effect': (code) => `${code} is part of building it, and may not run twice`,
  'state-changes': (code) => `${code} shares changing state with the build`,
  'own-state': (code) => `${code} is made along with it, and each build would start afresh`,
  overwrites: (code) => `${code} is part of building it, and would replace what other clients use`,
  untraced: (code) => `the code that builds ${code} cannot be told apart from the rest`,
  cached: (code) => `${code} keeps the first server`,
  immovable: (code) => `${code} cannot move into a function`,
  narrowed: (code) => `${code} would lose its narrowed type inside a function`,
  'shared-variable': (code) => `${code} is made with the server, and used outside the build`,
  'late-set-up': (code) => `${code} sets the server up outside the build`,
  'early-message': (code) => `${code} may send before any client has spoken`,
  'not-connected': (code) => `${code} would find no connection until a client has spoken`,
  'left-alone': (code) => `${code} is built in a file that this run leaves alone`,
  copied: (code) => `${code} would go on using the first server`,
  'close-hook': (code) => `${code} would also run for a server that only answered a probe`,
  'closed-elsewhere': (code) => `${code} would leave stdin open if no client has spoken`,
  overridden: (code) => `${code} is not the SDK's own method of a server that a factory can return`,
  'two-copies': () => 'the project loads the SDK both with `import` and with `require`',
};

const because = ({ cause, node }: Blocker): string => CAUSES[cause](`${excerpt(node)} in ${basename(fileOf(node))}`);

const whenBuilt = (isEarly: boolean): string => (isEarly ? ' The first server is still built at start-up.' : '');

export const MESSAGES = defineMessages({
  factory: (isEarly: boolean) =>
    `\`serveStdio\` serves clients of both eras, from the code that builds the server.${whenBuilt(isEarly)}`,
  lifted: (isEarly: boolean) =>
    `The code that builds the server is now a factory, from which \`serveStdio\` serves clients of both eras.${whenBuilt(isEarly)}`,
  assigned: (holder: string, isEarly: boolean) =>
    `\`serveStdio\` serves clients of both eras. The factory assigns \`${holder}\`, which other code goes on using.${whenBuilt(isEarly)}`,
  instance: (blocker: Blocker) =>
    `\`serveInstance\` serves the one server to clients of both eras. \`serveStdio\` needs a factory, but ${because(blocker)}.`,
  listener: "Before a new client's first request, this is given an `initialize` with what that request declares.",
  'piped-input': (file: string) =>
    `${file} pipes requests in and closes stdin. SDK v2 would drop those that are still running, so the transport is not told of the end.`,
  'old-protocol': (names: readonly string[]) =>
    `This server stays on the old protocol, because it relies on ${names.join(', ')}. New clients would see it behave differently. Resolve the findings about that, then run \`mcp-migrate\` again.`,
  'unclear-connection': (call: ts.Node) =>
    `${excerpt(call)} cannot be replaced as it stands, so the server speaks only the old protocol. Give stdio a plain \`server.connect(transport)\` of its own, and run again.`,
  'unknown-transport': (transport: ts.Node) =>
    `${excerpt(transport)} is not a transport of the SDK that can be traced, so the server speaks only the old protocol over it. On stdio, use \`serveStdio\`.`,
  'not-served':
    'Nothing here connects this server, so it speaks only the old protocol. Have the code that hosts it use `serveStdio` or `createMcpHandler`.',
  'raw-transport':
    'This code takes messages from stdio itself, with no server of the SDK. Check that it answers or passes on the requests of 2026-07-28, which come with no handshake.',
  'mocked-connection': ({ isRewritten }: { isRewritten: boolean }) =>
    isRewritten
      ? 'This test gets a `serveStdio` that builds the server and connects it, as the code did.'
      : 'This test stands in for the server or its connection to stdio, which `serveStdio` or `serveInstance` now makes. Have it mock that function.',
  'failing-connection':
    'This test has `connect` fail or hang. `serveStdio` returns at once, and gives its errors to its `onerror` option. Delete the case, or handle and test the failure there.',
});
