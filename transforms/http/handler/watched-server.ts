// Passes a new client's requests to the listener that watches the old transport's messages.
import { ts } from '../../../src/engine/syntax/compiler.js';
import { indentOf } from '../../../src/engine/syntax/style.js';
import type { Fix } from '../../../src/engine/transform.js';
import { requestHelper } from '../../../src/mcp/helper-imports.js';
import type { Program } from '../../../src/mcp/program.js';
import type { Watcher } from '../facts/message-listeners.js';
import type { ServerCode } from './facts/builds.js';

/** The listener, without the parameters and the statement that only pass a message on. */
function textOf({ listener, forwarding }: Watcher): string {
  if (!forwarding || !ts.isFunctionLike(listener)) return listener.getText();
  const { text } = listener.getSourceFile();
  const { parameters } = listener;
  return (
    text.slice(listener.getStart(), parameters[0]!.end) +
    text.slice(parameters.end, forwarding.pos) +
    text.slice(forwarding.end, listener.end)
  );
}

export function withWatchRequests(
  program: Program,
  server: ServerCode,
  watcher: Watcher,
): { server: ServerCode; fix: Fix } {
  const helper = requestHelper(program.project, watcher.listener, 'watchRequests');
  const listener = textOf(watcher).replaceAll(`\n${indentOf(watcher.listener)}`, '\n');
  return {
    server: {
      ...server,
      text: `${helper.local}(${server.text}, ${listener})`,
      needs: [...server.needs, ...watcher.needs],
    },
    fix: [helper],
  };
}
