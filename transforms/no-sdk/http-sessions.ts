// The part of `http-sessions` for a server with no SDK: its sessions go where that is proven to make no difference.
import { MigrationError } from '../../src/engine/errors.js';
import { defineMessages } from '../../src/engine/messages.js';
import type { ts } from '../../src/engine/syntax/compiler.js';
import { excerpt } from '../../src/engine/syntax/nodes.js';
import { fixed, manual, review, type Observation } from '../../src/engine/transform.js';
import type { Migration } from '../../src/mcp/settings.js';
import { blockerOf } from './facts/blockers.js';
import { rawServersOf, suspectsOf, type RawServer } from './facts/servers.js';
import { sessionLimitOf, sessionNeedOf, type SessionNeed } from './facts/session-needs.js';
import { SessionRemoval } from './facts/session-removal.js';
import { sessionValuesOf } from './facts/session-values.js';
import { removalEdits } from './no-sdk-sessions.js';

const BECAUSE: Record<SessionNeed['kind'], string> = {
  stream: 'is for the stream of a session',
  opening: 'runs when one opens, and is not known to make no difference',
  'in-session': 'sets the requests in a session apart from `initialize`',
  shared: 'may guard more than the messages of MCP',
  client: 'is used by a test or a client of this package',
  remnant: 'cannot be taken out',
};

const MESSAGES = defineMessages({
  removed: 'The server no longer opens or checks sessions. Any instance can answer any request.',
  kept: ({ node, kind }: SessionNeed) =>
    `Old clients keep their sessions, because ${excerpt(node)} ${BECAUSE[kind]}. They have to reach the same instance each time.`,
  'session-limit': (limit: ts.Node) =>
    `${excerpt(limit)} limits the sessions of old clients. A new client has none, so it is not counted. Limit requests or users as well.`,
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
    const suspects = legacy === 'drop' ? [] : suspectsOf(project);
    const mayHaveSessions =
      suspects.length > 0 && [...project.sources.values()].some(({ text }) => /mcp-session-id/i.test(text));
    try {
      return mayHaveSessions ? rawServersOf(project).flatMap(migrate) : [];
    } catch (error) {
      // `no-sdk` meets the same limit, and reports it.
      if (error instanceof MigrationError) return [];
      throw error;
    }
  },
};
