// The transport of `@hono/mcp` gives way to the SDK's own, which the protocol stages know.
import { honoServerOf, honoBlockersOf, type HonoServer } from './facts/hono.js';
import { STRICT_ACCEPT, WEB_TRANSPORT, optionsIn } from './facts/options.js';
import type { Load } from '../../src/analysis/loads.js';
import type { Program } from '../../src/mcp/program.js';
import { SERVER } from '../../src/mcp/sdk/routes.js';
import { unique } from '../../src/engine/collections.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { requestImport } from '../../src/engine/syntax/imports.js';
import { fileOf } from '../../src/engine/syntax/nodes.js';
import { removeAll } from '../../src/engine/syntax/removal.js';
import { replace, wrap } from '../../src/engine/syntax/rewrite.js';
import { fixed, review, type Fix } from '../../src/engine/transform.js';
import type { Move } from './frameworks-move.js';
import { MESSAGES } from './frameworks-messages.js';

function withWebTransport(program: Program, { uses, made, requests }: HonoServer): Fix {
  const isOnlyType = (near: ts.Node): boolean => !made.some((node) => fileOf(node) === fileOf(near));
  const strictness = made.flatMap((node) => optionsIn(program, node.arguments?.[0])?.get(STRICT_ACCEPT)?.parent ?? []);
  return [
    ...uses.flatMap((use) => {
      const request = requestImport(use, SERVER, WEB_TRANSPORT, isOnlyType(use));
      return [request, replace(use, request.local)];
    }),
    ...removeAll(unique(strictness)),
    ...requests.flatMap(({ call }) => {
      const [context, body] = call.arguments;
      return [...(context ? wrap(context, '', '.req.raw') : []), ...(body ? wrap(body, '{ parsedBody: ', ' }') : [])];
    }),
  ];
}

/** `loads` are those of one group of files. */
export function moveFromHono(program: Program, loads: readonly Load[]): Move {
  const server = honoServerOf(program, loads);
  return {
    blockers: honoBlockersOf(program, server),
    observations: [
      fixed(server.at, MESSAGES.transport(), withWebTransport(program, server)),
      ...server.calls
        .filter(({ name }) => name === 'onError')
        .map(({ call }) => review(call, MESSAGES['error-handler']())),
    ],
  };
}
