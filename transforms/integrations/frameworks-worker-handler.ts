// The edits that turn `createMcpHandler(server)` of `agents` into that of the SDK.
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import type { ImportRequest } from '../../src/engine/syntax/imports.js';
import { descendants, keyOf, memberNamed, valueOfMember } from '../../src/engine/syntax/nodes.js';
import { removeMembers, replace, wrap } from '../../src/engine/syntax/rewrite.js';
import type { Fix } from '../../src/engine/transform.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import { responseModeFor } from '../http/handler/handler-code.js';
import { isUndefined } from './facts/options.js';
import { ROUTING_OPTIONS } from './facts/worker-handlers.js';

export function withFactory(
  project: Project,
  call: ts.CallExpression,
  createHandler: ImportRequest,
  hasAuth: boolean,
): Fix {
  const [server, options] = call.arguments;
  const literal = options && ts.isObjectLiteralExpression(options) ? options : undefined;
  const json = literal && memberNamed(literal, 'enableJsonResponse');
  const isJson = json && !isUndefined(valueOfMember(json));
  const wrapper = requestHelper(project, call, hasAuth ? 'workerHandlerWithAuth' : 'workerHandler');
  const handler = isJson ? requestHelper(project, call, 'createJsonHandler') : createHandler;
  const awaits = descendants(server!, true).some(ts.isAwaitExpression);
  const others = literal?.properties.filter((member) => !ROUTING_OPTIONS.includes(keyOf(member)!)) ?? [];
  return [
    wrapper,
    handler,
    replace(call.expression, wrapper.local),
    ...wrap(
      server!,
      `${handler.local}(${awaits ? 'async ' : ''}() => `,
      isJson ? `, { ${responseModeFor(valueOfMember(json))}, logger: {} })` : ')',
    ),
    ...(others.length > 0 ? removeMembers(literal!.properties, others) : []),
  ];
}
