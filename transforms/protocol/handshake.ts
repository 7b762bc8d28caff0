// Revision 2026-07-28 has no handshake, and none of the state that hung on it.
import { programOf } from '../../src/analysis/program.js';
import { obstaclesOf, type Obstacle } from '../../src/analysis/sdk/obstacles.js';
import { entriesOf } from '../../src/analysis/sdk/serving.js';
import { manual, review } from '../../src/engine/transform.js';
import type { Migration } from '../settings.js';

function adviceFor({ reason, name }: Obstacle): string {
  if (reason === 'removed-method')
    return `A 2026-07-28 client never sends \`${name}\`. It asks for updates with \`subscriptions/listen\`, and for logs with a level in each request.`;
  if (name.startsWith('getClient'))
    return `\`${name}\` gives undefined for a 2026-07-28 client on stdio, so a check on it is skipped. Read \`ctx.mcpReq.envelope\` in the handler.`;
  return `\`${name}\` never runs for a 2026-07-28 client. Do its work before the first request that needs it.`;
}

export const handshake: Migration = {
  id: 'handshake',
  run(project) {
    const program = programOf(project);
    const logs = program
      .callsOfMethod(['sendLoggingMessage'], 'mcp-server', 'server')
      .filter(({ call }) => !program.inTest(call));
    return [
      ...obstaclesOf(program)
        .filter(({ topic }) => topic === 'handshake')
        .map((obstacle) => manual(obstacle.node, obstacle.reason, adviceFor(obstacle))),
      ...entriesOf(program)
        .filter(({ isHttp }) => !isHttp)
        .flatMap((entry) => {
          const first = logs.find(({ call }) => program.inGroupOf(entry.call, call));
          return first
            ? review(
                first.access,
                'log-level',
                'A 2026-07-28 client cannot set a log level for the connection, so it gets every message sent this way. `ctx.mcpReq.log` follows the level of the request.',
              )
            : [];
        }),
    ];
  },
};
