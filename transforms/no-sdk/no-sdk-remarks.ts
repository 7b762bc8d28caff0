// What is left to know or to do about a server with no SDK that now serves new clients.
import type { ts } from 'ts-morph';
import { HELPER_FILE } from '../../src/mcp/helper-module.js';
import { handshakeStateOf } from './facts/handshake.js';
import { outgoingOf, writeToOtherStream } from './facts/outgoing.js';
import type { RawServer } from './facts/servers.js';
import { basename } from '../../src/engine/paths.js';
import { excerpt, fileOf, literalText } from '../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../src/engine/syntax/parse.js';
import { manual, review, type Observation } from '../../src/engine/transform.js';

/** What new clients do not get of what the server sends. */
function notifications(server: RawServer): Observation[] {
  const usesOtherStream = server.http.some(({ handler }) => writeToOtherStream(server, handler));
  return outgoingOf(server).flatMap(({ node, method, kind }) => {
    if (kind === 'change')
      return manual(
        node,
        'notification',
        `New clients hear \`${method}\` only through \`subscriptions/listen\`, which this server does not answer. They are told to keep nothing that changes, and have to ask again. To tell them, move the server onto the SDK.`,
      );
    if (usesOtherStream)
      return manual(
        node,
        'notification',
        `\`${method}\` may go out on a stream that new clients do not open. Send it in the response to the request that it is about.`,
      );
    return kind === 'log'
      ? review(node, 'logging', 'A new client gets a log message only during a request that names a log level.')
      : [];
  });
}

/** A server of one file is often deployed by that file's name. */
function images({ program, http, stdin, adapters }: RawServer): Observation[] {
  const names = [...http.map(({ site }) => site), ...stdin, ...adapters].map((site) => basename(fileOf(site)));
  return [...program.project.texts].flatMap(([file, text]) => {
    if (!/^dockerfile/i.test(basename(file)) || text.includes(HELPER_FILE)) return [];
    const copy = [...text.matchAll(/^[ \t]*(?:COPY|ADD)[ \t]+(?!.*--from)(.*)/gim)].find(([, paths]) =>
      paths!.split(/[\s",[\]]+/).some((path) => names.includes(basename(path))),
    );
    const message = `This copies the server by its file's name, and the server now loads \`${HELPER_FILE}\`. Copy that file too.`;
    return copy ? manual({ file, offset: copy.index }, 'deployment', message) : [];
  });
}

export function remarksOn(server: RawServer): Observation[] {
  const state = server.stdin.length > 0 && server.http.length === 0 ? handshakeStateOf(server) : undefined;
  return [
    ...notifications(server),
    ...images(server),
    ...server.foreign.map((node) =>
      manual(
        node,
        'transport',
        'Messages also come in here, by a way that is not known, and only old clients are served on it. Call the dispatch from a handler of node:http, Express, Hono, Fastify or `fetch`.',
      ),
    ),
    ...(state ? [state] : []).map((node) =>
      review(
        node,
        'handshake-made',
        `${excerpt(node)} is set by the handshake. For a new client the helper makes one, with the name and the capabilities from its first request.`,
      ),
    ),
  ];
}

/** What `--legacy drop` leaves to do: code that could not go, and tests that speak as an old client. */
export function legacyRemarks({ program: { graph }, place }: RawServer, left: ts.Node | undefined): Observation[] {
  const tests = graph.groupOf(fileOf(place)).filter((file) => graph.isTest(file));
  const inTests = graph.sources
    .filter(({ fileName }) => tests.includes(fileName))
    .flatMap((source) => nodesOf(source).find((node) => literalText(node) === 'initialize') ?? []);
  return [
    ...(left ? [left] : []).map((node) =>
      manual(
        node,
        'legacy-left',
        `Old clients are refused, but ${excerpt(node)} keeps some of their code in place. Remove what is left of the handshake and the sessions.`,
      ),
    ),
    ...inTests.map((node) =>
      manual(
        node,
        'legacy-left',
        'This test speaks as an old client, which is now refused. Send `server/discover`, and `_meta` with each request.',
      ),
    ),
  ];
}
