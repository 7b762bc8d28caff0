// What works as before and is worth changing. None of it alters the exit status.
import { markersOf } from '../../src/engine/comment-markers.js';
import { basename } from '../../src/engine/paths.js';
import { fileOf } from '../../src/engine/syntax/nodes.js';
import { review, type Observation } from '../../src/engine/transform.js';
import { DECISIONS } from '../../src/mcp/decisions.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import type { Migration } from '../../src/mcp/settings.js';
import { deprecations } from './advice-deprecations.js';
import { MESSAGES } from './advice-messages.js';
import { byServer } from './by-server.js';
import { unconfirmedToolsOf } from './facts/destructive-tools.js';
import { reservedCodesOf } from './facts/error-codes.js';
import { passthroughsOf } from './facts/token-passthrough.js';

const passthroughs = (program: Program): Observation[] =>
  byServer(program, passthroughsOf(program)).map((found) =>
    review(
      found[0].node,
      MESSAGES['token-passthrough'](
        found[0].node,
        found.map(({ site }) => basename(fileOf(site))),
      ),
    ),
  );

const unconfirmedTools = (program: Program): Observation[] =>
  byServer(program, unconfirmedToolsOf(program)).map((tools) =>
    review(tools[0].node, MESSAGES['unconfirmed-destructive'](tools.map(({ name }) => name))),
  );

const reservedCodes = (program: Program): Observation[] =>
  byServer(program, reservedCodesOf(program)).map((codes) =>
    review(codes[0], MESSAGES['reserved-code'](codes.map((code) => code.getText()))),
  );

/** A misspelt decision would otherwise do nothing, unseen. */
const unknownDecisions = ({ graph }: Program): Observation[] =>
  graph.sources.flatMap((source) =>
    markersOf(source)
      .filter(({ kind, words }) => kind === 'decision' && !DECISIONS.some((known) => known === words[0]))
      .map(({ position }) => review({ file: source.fileName, offset: position }, MESSAGES['unknown-decision']())),
  );

export const advice: Migration = {
  id: 'advice',
  after: ['notifications'],
  messages: MESSAGES,
  run(project, settings) {
    const program = programOf(project);
    return [passthroughs, unconfirmedTools, reservedCodes, deprecations, unknownDecisions].flatMap((find) =>
      find(program, settings),
    );
  },
};
