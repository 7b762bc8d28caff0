// Revision 2026-07-28 has no requests from server to client.
import { programOf } from '../../src/analysis/program.js';
import { obstaclesOf } from '../../src/analysis/sdk/obstacles.js';
import { manual } from '../../src/engine/transform.js';
import type { Migration } from '../settings.js';

export const questions: Migration = {
  id: 'questions',
  run: (project) =>
    obstaclesOf(programOf(project))
      .filter(({ topic }) => topic === 'question')
      .map(({ node, reason, name }) =>
        manual(
          node,
          reason,
          `\`${name}\` asks the client, which fails for a 2026-07-28 client. Return \`inputRequired(...)\` from the handler, and read the answer when the request comes again.`,
        ),
      ),
};
