// In 2026-07-28 a broken stream cannot be picked up again.
import { programOf } from '../../src/mcp/program.js';
import { negotiatesNear, resumptionsOf } from './facts/resumption.js';
import { groupBy } from '../../src/engine/collections.js';
import { excerpt, fileOf } from '../../src/engine/syntax/nodes.js';
import { manual, review } from '../../src/engine/transform.js';
import type { Migration } from '../../src/mcp/settings.js';

const ADVICE = 'When a stream breaks, send the request again, and make sure that it is safe to repeat.';

export const resumption: Migration = {
  id: 'resumption',
  after: ['notifications'],
  run(project) {
    const program = programOf(project);
    return [...groupBy(resumptionsOf(program), fileOf).values()].map((places) => {
      const first = places.reduce((earliest, place) => (place.pos < earliest.pos ? place : earliest));
      const relies = `${excerpt(first)} relies on resuming a stream, which 2026-07-28 has removed.`;
      return negotiatesNear(program, first)
        ? manual(first, 'lost', `${relies} This client negotiates that revision, and then gets no event ids. ${ADVICE}`)
        : review(
            first,
            'old-protocol',
            `${relies} It works only while the server keeps sessions for old clients. ${ADVICE}`,
          );
    });
  },
};
