// What is left to know or to do about a server with no SDK that now serves new clients.
import type { ts } from 'ts-morph';
import { basename } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { fileOf, literalText } from '../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../src/engine/syntax/parse.js';
import { manual, review, type Observation } from '../../src/engine/transform.js';
import { HELPER_FILE } from '../../src/mcp/helper-module.js';
import { describedAs, serverInfoFor } from './facts/description.js';
import { handshakeStateOf } from './facts/handshake.js';
import { outgoingOf, writeToOtherStream } from './facts/outgoing.js';
import type { RawServer } from './facts/servers.js';
import { MESSAGES } from './no-sdk-messages.js';

/** What new clients do not get of what the server sends. */
function notificationRemarks(server: RawServer): Observation[] {
  const usesOtherStream = server.http.some(({ handler }) => writeToOtherStream(server, handler));
  return outgoingOf(server).flatMap(({ node, method, kind }) => {
    if (kind === 'change') return manual(node, MESSAGES.notification(method));
    if (usesOtherStream) return manual(node, MESSAGES['other-stream'](method));
    return kind === 'log' ? review(node, MESSAGES.logging()) : [];
  });
}

/** A server of one file is often deployed by that file's name. */
function dockerfileRemarks({ program, http, stdin, adapters }: RawServer): Observation[] {
  const files = [...http.map(({ site }) => site), ...stdin, ...adapters].map(fileOf);
  const names = files.map((file) => basename(file));
  // The helpers often go in the server's own file, and then there is nothing more to copy.
  const stillApplies = ({ texts }: Project): boolean => files.some((file) => texts.get(file)?.includes(HELPER_FILE));
  return [...program.project.texts].flatMap(([file, text]) => {
    if (!/^dockerfile/i.test(basename(file)) || text.includes(HELPER_FILE)) return [];
    const copy = [...text.matchAll(/^[ \t]*(?:COPY|ADD)[ \t]+(?!.*--from)(.*)/gim)].find(([, paths]) =>
      paths!.split(/[\s",[\]]+/).some((path) => names.includes(basename(path))),
    );
    return copy ? { ...manual({ file, offset: copy.index }, MESSAGES.deployment()), stillApplies } : [];
  });
}

export function remarksOn(server: RawServer): Observation[] {
  const state = server.stdin.length > 0 && server.http.length === 0 ? handshakeStateOf(server) : undefined;
  const unnamed =
    server.adapters.length === 0 && server.http.some(({ site }) => !serverInfoFor(server, site.getSourceFile()));
  return [
    ...(unnamed ? describedAs(server, 'serverInfo').slice(0, 1) : []).map((node) =>
      review(node, MESSAGES['server-info'](node)),
    ),
    ...notificationRemarks(server),
    ...dockerfileRemarks(server),
    ...server.unknownEntries.map((node) => manual(node, MESSAGES['other-entry']())),
    ...(state ? [state] : []).map((node) => review(node, MESSAGES['handshake-made'](node))),
  ];
}

/** What `--legacy drop` leaves to do: code that could not go, and tests that speak as an old client. */
export function legacyRemarks({ program: { graph }, place }: RawServer, left: ts.Node | undefined): Observation[] {
  const tests = graph.groupOf(fileOf(place)).filter((file) => graph.isTest(file));
  const inTests = graph.sources
    .filter(({ fileName }) => tests.includes(fileName))
    .flatMap((source) => nodesOf(source).find((node) => literalText(node) === 'initialize') ?? []);
  return [
    ...(left ? [left] : []).map((node) => manual(node, MESSAGES['legacy-left'](node))),
    ...inTests.map((node) => manual(node, MESSAGES['legacy-test']())),
  ];
}
