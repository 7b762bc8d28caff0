// The part of `http-sessions` for a server with no SDK: its sessions go where that is proven to make no difference.
import { MigrationError } from '../../src/engine/errors.js';
import { defineMessages } from '../../src/engine/messages.js';
import type { ts } from '../../src/engine/syntax/compiler.js';
import { excerpt } from '../../src/engine/syntax/nodes.js';
import { fixed, manual, review, type Observation } from '../../src/engine/transform.js';
import type { Migration } from '../../src/mcp/settings.js';
import { blockerOf } from './facts/blockers.js';
import { rawServersOf, candidateFilesOf, type RawServer } from './facts/servers.js';
import { sessionLimitOf, sessionNeedOf, type SessionNeed } from './facts/session-needs.js';
import { SessionRemoval } from './facts/session-removal.js';
import { sessionValuesOf } from './facts/session-values.js';
import { removalEdits } from './no-sdk-session-edits.js';

const BECAUSE: Record<SessionNeed['kind'], string> = {
  stream: "serves a session's stream",
  opening: 'runs when a session opens, and may not be safe to repeat or remove',
  'in-session': 'treats requests within a session differently from `initialize`',
  shared: 'may protect more than the MCP endpoint',
  client: 'is used by a test or a client in this package',
  'remaining-use': 'cannot be removed safely',
};

const MESSAGES = defineMessages({
  removed:
    'The server no longer opens or checks sessions, because nothing needs them. Any instance can now answer any request.',
  kept: ({ node, kind }: SessionNeed) =>
    `Old clients keep their sessions, because ${excerpt(node)} ${BECAUSE[kind]}. With several instances, route their requests by \`Mcp-Session-Id\`.`,
  'session-limit': (limit: ts.Node) =>
    `${excerpt(limit)} limits the number of sessions. 2026-07-28 clients open none, so this limit does not apply to them. Add a limit on requests or users.`,
});

function migrate(server: RawServer): Observation[] {
  const [echo] = sessionValuesOf(server).echoes;
  if (!echo || server.http.length === 0 || server.adapters.length > 0 || blockerOf(server)) return [];
  const removal = new SessionRemoval(server);
  const need = sessionNeedOf(server, removal);
  if (!need) return [fixed(echo, MESSAGES.removed(), removalEdits(server, removal))];
  const limit = sessionLimitOf(server);
  return [limit ? manual(limit, MESSAGES['session-limit'](limit)) : review(need.node, MESSAGES.kept(need))];
}

export const noSdkSessions: Migration = {
  id: 'http-sessions',
  step: 'no-sdk-sessions',
  after: ['advice'],
  messages: MESSAGES,
  run(project, { legacy }) {
    // With `--legacy drop` they go with the rest of the old clients' code.
    const candidates = legacy === 'drop' ? [] : candidateFilesOf(project);
    const mayHaveSessions =
      candidates.length > 0 && [...project.sources.values()].some(({ text }) => /mcp-session-id/i.test(text));
    try {
      return mayHaveSessions ? rawServersOf(project).flatMap(migrate) : [];
    } catch (error) {
      // `no-sdk` meets the same limit, and reports it.
      if (error instanceof MigrationError) return [];
      throw error;
    }
  },
};
