// A server that answers JSON-RPC itself gets a helper in front, which speaks 2026-07-28 to new clients for it.
import { unique } from '../../src/engine/collections.js';
import type { Edit } from '../../src/engine/edits.js';
import { MigrationError } from '../../src/engine/errors.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { memberNamed } from '../../src/engine/syntax/nodes.js';
import { appendMembers, replace } from '../../src/engine/syntax/rewrite.js';
import { quoted, styleAt } from '../../src/engine/syntax/style.js';
import { fixed, manual, type Fix, type Observation } from '../../src/engine/transform.js';
import type { Migration, Settings } from '../../src/mcp/settings.js';
import { MESSAGES as CORS_MESSAGES, allowNewHeaders } from '../http/host/cors.js';
import { blockerOf } from './facts/blockers.js';
import { meetsSessionHeader } from './facts/era-tests.js';
import { LegacyCode } from './facts/legacy-code.js';
import { rawServersOf, candidateFilesOf, type RawServer } from './facts/servers.js';
import { attachEdits } from './no-sdk-entries.js';
import { MESSAGES } from './no-sdk-messages.js';
import { legacyRemarks, remarksOn } from './no-sdk-remarks.js';
import { bypassEdits, legacyEdits } from './no-sdk-session-edits.js';

function bothErasEdits(server: RawServer, settings: Settings): Fix {
  const bypass = bypassEdits(server);
  const old = { hasHandshake: true, meetsSessions: meetsSessionHeader(server), isBypassed: bypass.length > 0 };
  return [...attachEdits(server, settings, old), ...bypass];
}

/** Changes the options that an earlier run wrote. */
function rejectionEdits(options: ts.ObjectLiteralExpression, legacy: LegacyCode, isInFront: boolean): Edit[] {
  const member = `legacy: ${quoted(styleAt(options), 'reject')}`;
  const handshake = legacy.blocker ? undefined : memberNamed(options, 'handshake');
  const isMarkNeeded = isInFront || memberNamed(options, 'sharesInput');
  const ofSessions =
    legacy.blocker || legacy.remainingUse ? [] : ['sessionHeader', ...(isMarkNeeded ? [] : ['marksRequests'])];
  for (const member of ofSessions.flatMap((key) => memberNamed(options, key) ?? [])) legacy.unusedCode.remove(member);
  if (handshake) legacy.unusedCode.drop(handshake);
  return handshake ? [replace(handshake, member)] : appendMembers(options, options.properties, [member]);
}

function dropLegacy(server: RawServer, settings: Settings): Observation[] {
  const { program, adapters, place } = server;
  const earlier = unique(adapters.flatMap((call) => program.flow.valuesOf(call.arguments.at(-1) ?? call)))
    .flatMap(({ node }) => (node && ts.isObjectLiteralExpression(node) ? [node] : []))
    .filter((options) => !memberNamed(options, 'legacy'));
  if (adapters.length > 0 && earlier.length === 0) return [];
  const legacy = new LegacyCode(server);
  const { blocker, remainingUse } = legacy;
  const isInFront = adapters.some(({ expression }) => program.sdkNameOf(expression)!.endsWith('Translation'));
  const serving =
    adapters.length > 0
      ? earlier.flatMap((options) => rejectionEdits(options, legacy, isInFront))
      : blocker
        ? bothErasEdits(server, settings)
        : attachEdits(server, settings, {
            hasHandshake: false,
            meetsSessions: remainingUse !== undefined,
            isBypassed: false,
          });
  const fix = [...serving, ...(blocker ? [] : legacyEdits(server, legacy))];
  return [fixed(place, MESSAGES.rejected(), fix), ...legacyRemarks(server, blocker ?? remainingUse)];
}

function serve(server: RawServer, settings: Settings): Observation[] {
  if (settings.legacy === 'drop') return dropLegacy(server, settings);
  return server.adapters.length > 0 ? [] : [fixed(server.place, MESSAGES.served(), bothErasEdits(server, settings))];
}

function migrate(server: RawServer, settings: Settings): Observation[] {
  const blocker = server.adapters.length > 0 ? undefined : blockerOf(server);
  if (blocker) return [manual(blocker.node, blocker.message)];
  return [
    ...serve(server, settings),
    ...(server.http.length > 0 ? allowNewHeaders(server.program, server.nodes, 'no-sdk') : []),
    ...remarksOn(server),
  ];
}

export const noSdk: Migration = {
  id: 'no-sdk',
  after: ['legacy', 'no-sdk-sessions'],
  messages: { ...MESSAGES, ...CORS_MESSAGES },
  run(project, settings) {
    const candidates = candidateFilesOf(project);
    if (candidates.length === 0) return [];
    try {
      return rawServersOf(project).flatMap((server) => migrate(server, settings));
    } catch (error) {
      if (!(error instanceof MigrationError)) throw error;
      return [manual(candidates[0]!, MESSAGES['not-analysed'](error.message))];
    }
  },
};
