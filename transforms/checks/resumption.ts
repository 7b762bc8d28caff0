// In 2026-07-28 a broken stream cannot be picked up again.
import type { ts } from 'ts-morph';
import { programOf } from '../../src/mcp/program.js';
import { negotiatesNear, resumptionsOf } from './facts/resumption.js';
import { groupBy } from '../../src/engine/collections.js';
import { defineMessages } from '../../src/engine/messages.js';
import { excerpt, fileOf } from '../../src/engine/syntax/nodes.js';
import { manual, review } from '../../src/engine/transform.js';
import type { Migration } from '../../src/mcp/settings.js';

const ADVICE = 'When a stream breaks, send the request again, and make sure that it is safe to repeat.';

const relies = (use: ts.Node): string =>
  `${excerpt(use)} relies on resuming a stream, which protocol 2026-07-28 does not support.`;

const MESSAGES = defineMessages({
  'old-protocol': (use: ts.Node) =>
    `${relies(use)} It works only while the server keeps sessions for old clients. ${ADVICE}`,
  lost: (use: ts.Node) =>
    `${relies(use)} This client sets \`versionNegotiation\`, so a 2026-07-28 server sends it no event ids. ${ADVICE}`,
});

export const resumption: Migration = {
  id: 'resumption',
  after: ['notifications'],
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    return [...groupBy(resumptionsOf(program), fileOf).values()].map((places) => {
      const first = places.reduce((earliest, place) => (place.pos < earliest.pos ? place : earliest));
      return negotiatesNear(program, first)
        ? manual(first, MESSAGES.lost(first))
        : review(first, MESSAGES['old-protocol'](first));
    });
  },
};
