import { fleetOf } from '../../dist/src/batch/results.js';
import { FILE, TOOL } from './markup.js';

const blocker = (transform: string, places: number) => ({ transform, reason: 'held', places, message: TOOL });

/** Its names and messages have markup. */
export const FLEET = fleetOf(
  [
    { repo: 'acme/a', status: 'ready', files: 2, outputs: { patch: 'repos/a/migration.patch' } },
    { repo: 'acme/b', status: 'manual', blockers: [blocker('v1-only', 9), blocker('session-state', 1)] },
    { repo: 'acme/c', status: 'manual', blockers: [blocker('session-state', 2), blocker('questions', 1)] },
    { repo: FILE, status: 'failed', cause: TOOL },
    { repo: 'acme/d', status: 'review', pullRequest: { state: 'opened', message: TOOL, url: 'javascript:alert(1)' } },
    { repo: 'acme/e', status: 'no-server' },
    { repo: 'acme/f', status: 'up-to-date' },
  ].map((result) => ({ outputs: {}, ...result })),
);
