// The transport of `@hono/mcp` gives way to the SDK's own, which the protocol stages know.
import { STRICT_ACCEPT, WEB_TRANSPORT, honoServerOf, honoTiesOf, type HonoServer } from './facts/hono.js';
import { optionsIn } from './facts/options.js';
import type { Load } from '../../src/analysis/loads.js';
import type { Program } from '../../src/mcp/program.js';
import { HONO_MCP } from '../../src/mcp/sdk/frameworks.js';
import { SERVER } from '../../src/mcp/sdk/routes.js';
import { unique } from '../../src/engine/collections.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { requestImport } from '../../src/engine/syntax/imports.js';
import { fileOf } from '../../src/engine/syntax/nodes.js';
import { removeAll } from '../../src/engine/syntax/removal.js';
import { replace, wrap } from '../../src/engine/syntax/rewrite.js';
import { fixed, review, type Fix } from '../../src/engine/transform.js';
import type { Move } from './frameworks-move.js';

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
  const message = `The SDK's \`${WEB_TRANSPORT}\` takes the place of the transport of \`${HONO_MCP}\`, which is on SDK v1.`;
  const remark = `The SDK's transport answers a malformed request itself, with its own status. \`${HONO_MCP}\` threw, so this handler no longer sees those.`;
  return {
    ties: honoTiesOf(program, server),
    observations: [
      fixed(server.at, 'transport', message, withWebTransport(program, server)),
      ...server.calls.filter(({ name }) => name === 'onError').map(({ call }) => review(call, 'error-handler', remark)),
    ],
  };
}
