// Whether anyone at all may call a server's HTTP endpoint.
import { GLOBAL } from '../../../src/analysis/flow/cells.js';
import { packageNameOf } from '../../../src/engine/manifest.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { fileOf, isAccess, keyOf, methodCall } from '../../../src/engine/syntax/nodes.js';
import type { Program } from '../../../src/mcp/program.js';
import { SCOPE } from '../../../src/mcp/sdk/routes.js';
import { routesOf } from './routes.js';
import { headerReadBy, headerTestAt } from './session-signs.js';

/** Frameworks, and middleware that lets every caller through. */
const OPEN_PACKAGE =
  /^(express|body-parser|cors|helmet|morgan|compression|pino-http|fastify|@fastify\/(cors|helmet)|@hono\/node-server)$/;
const OPEN_MODULE = /^hono(\/(cors|logger|body-limit|secure-headers))?$/;

const NEUTRAL_HEADER = /^(accept|content-(type|length)|host|origin|user-agent|last-event-id|mcp-.*)$/;

/** True unless the code shows that nothing tells one caller from another. */
export function mayBeGuarded(program: Program, near: ts.Node): boolean {
  const { flow, graph } = program;
  const files = new Set(graph.groupOf(fileOf(near)).filter((file) => !graph.isTest(file)));
  const nodes = program.nodes.filter((node) => files.has(fileOf(node)));
  const isFromCaller = (node: ts.Node): boolean => {
    const values = flow.valuesOf(node);
    return (
      values.length === 0 ||
      values.some((value) => (value.kind === 'opaque' && value.node) || value.kind === 'modelled')
    );
  };
  const identifies = (node: ts.Node): boolean => {
    if (ts.isNumericLiteral(node)) return /^40[13]$/.test(node.text);
    const header = headerReadBy(program, node);
    const holder =
      methodCall(node)?.name === 'header' ||
      /\bheaders\b/.test(
        header === undefined ? '' : ts.isBindingElement(node) ? node.parent.parent.getText() : node.getText(),
      ) ||
      methodCall(node)?.name === 'get';
    if (header !== undefined && holder && !NEUTRAL_HEADER.test(header))
      return (
        ts.isBindingElement(node) ||
        isFromCaller(
          headerTestAt(node)?.[0] ?? methodCall(node)?.receiver ?? (node as ts.ElementAccessExpression).expression,
        )
      );
    if (!isAccess(node) && !ts.isBindingElement(node)) return false;
    return (
      /^(auth|authInfo|authorization|user|cookies?|UNAUTHORIZED|FORBIDDEN)$/.test(keyOf(node) ?? '') &&
      (!isAccess(node) ||
        /^[A-Z]/.test(keyOf(node)!) ||
        (isFromCaller(node.expression) && program.withRole(node.expression, 'payload').length === 0))
    );
  };
  const plugins = nodes.flatMap((node) =>
    /^(register|addHook)$/.test(methodCall(node)?.name ?? '') ? [node as ts.CallExpression] : [],
  );
  const middleware = [...routesOf(program).map(({ call }) => call), ...plugins]
    .filter((call) => files.has(fileOf(call)))
    .flatMap((call) => [...call.arguments]);
  const isForeign = (argument: ts.Node): boolean => {
    if (
      ts.isCallExpression(argument) &&
      /HostValidation|hostHeaderValidation|[oO]riginValidation/.test(program.sdkNameOf(argument.expression) ?? '')
    )
      return false;
    const values = flow
      .valuesOf(argument)
      .flatMap((value) => (value.kind === 'list' || value.kind === 'object' ? [...value.contents.values] : value));
    return values.some(
      ({ kind, module = '' }) =>
        (kind === 'opaque' || kind === 'external') &&
        module !== GLOBAL &&
        (module.startsWith(SCOPE) || !(OPEN_PACKAGE.test(packageNameOf(module)) || OPEN_MODULE.test(module))),
    );
  };
  // If the project does not open the port, the platform that does may check callers.
  const listens = nodes.some(
    (node) => ts.isCallExpression(node) && /(^|\.)(listen|serve)$/.test(node.expression.getText()),
  );
  return !listens || nodes.some(identifies) || middleware.some(isForeign);
}
