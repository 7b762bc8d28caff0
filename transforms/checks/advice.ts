// What works as before and is worth changing. None of it alters the exit status.
import { passthroughsOf } from './facts/token-passthrough.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { unconfirmedToolsOf } from './facts/destructive-tools.js';
import { reservedCodesOf } from './facts/error-codes.js';
import { unique } from '../../src/engine/collections.js';
import { basename } from '../../src/engine/paths.js';
import { byCodeUnit } from '../../src/engine/plan.js';
import { excerpt, fileOf } from '../../src/engine/syntax/nodes.js';
import { review, type Observation } from '../../src/engine/transform.js';
import type { Migration } from '../../src/mcp/settings.js';
import { deprecations } from './advice-deprecations.js';
import { byServer } from './by-server.js';

const MAX_NAMED = 8;

function listed(items: readonly string[]): string {
  const all = unique(items).sort(byCodeUnit);
  const rest = all.length - MAX_NAMED;
  return all.slice(0, MAX_NAMED).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

const passthroughs = (program: Program): Observation[] =>
  byServer(program, passthroughsOf(program)).map((found) =>
    review(
      found[0].node,
      'token-passthrough',
      `The caller's token, from ${excerpt(found[0].node)}, is sent on to another service in ${listed(found.map(({ site }) => basename(fileOf(site))))}. The specification forbids that, as a token is meant for one server. Have this server get a token of its own for that service, as by token exchange.`,
    ),
  );

const unconfirmedTools = (program: Program): Observation[] =>
  byServer(program, unconfirmedToolsOf(program)).map((tools) => {
    const names = tools.flatMap(({ name }) => (name === undefined ? [] : `\`${name}\``));
    const which = names.length > 0 ? `: ${listed(names)}${names.length < tools.length ? ', and others' : ''}` : '';
    return review(
      tools[0].node,
      'unconfirmed-destructive',
      `Tools that are marked destructive ask for no confirmation${which}. A client is free to ignore the hint. Where a call cannot be undone, ask the user first with \`inputRequired\`.`,
    );
  });

const reservedCodes = (program: Program): Observation[] =>
  byServer(program, reservedCodesOf(program)).map((codes) =>
    review(
      codes[0],
      'reserved-code',
      `2026-07-28 keeps the error codes from -32020 to -32099 for itself, so a new client may misread ${listed(codes.map((code) => code.getText()))}. Choose codes outside -32768 to -32000.`,
    ),
  );

export const advice: Migration = {
  id: 'advice',
  after: ['notifications'],
  run(project, settings) {
    const program = programOf(project);
    return [passthroughs, unconfirmedTools, reservedCodes, deprecations].flatMap((find) => find(program, settings));
  },
};
