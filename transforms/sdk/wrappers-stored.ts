// Code that swaps a stored handler for a wrapper around it now does so through a public method, which both SDKs have.
import { defineMessages } from '../../src/engine/messages.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { requestImport } from '../../src/engine/syntax/imports.js';
import {
  descendants,
  excerpt,
  inTypeScript,
  isAccess,
  isRepeatable,
  literalText,
  methodCall,
  invocationOf,
  isWritten,
  ownerOf,
  unwrap,
} from '../../src/engine/syntax/nodes.js';
import { renameKey, replace, replaceRange, wrap } from '../../src/engine/syntax/rewrite.js';
import { bindingOf } from '../../src/engine/syntax/scopes.js';
import { fixed, type Observation } from '../../src/engine/transform.js';
import { writtenValueOf } from '../../src/mcp/constants.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { memberNameOf } from '../../src/mcp/sdk/internals-model.js';
import { METHOD_OF_SCHEMA, V1, isV1 } from '../../src/mcp/sdk/routes.js';
import { methodOfStored, storedCallsOf } from '../../src/mcp/sdk/stored-handlers.js';
import type { Migration } from '../../src/mcp/settings.js';

const MESSAGES = defineMessages({
  'tool-handler': (handler: ts.Node) =>
    `Assigning to ${excerpt(handler)} has no effect in SDK v2, so the code now calls \`update()\`.`,
  'stored-handler': (method: string) =>
    `The code now sets the wrapper around \`${method}\` with \`setRequestHandler\`, so that SDK v2 still validates requests and adds cache fields.`,
});

/** `tool.handler = wrap(tool.handler)`. Before SDK 1.24 the member was `callback`. */
function toolHandlers(program: Program): Observation[] {
  const { flow } = program;
  const reads = program.readsOf('handler', 'callback').filter(({ node, receiver }) => {
    const handles = program.withRole(receiver, 'registered');
    return (
      isAccess(node) &&
      !program.inTest(node) &&
      handles.length > 0 &&
      handles.every(({ module, path }) => isV1(module) && path[0] === 'tool')
    );
  });
  return reads.flatMap(({ node, key, receiver }) => {
    const { parent } = node;
    const isReplaced = ts.isBinaryExpression(parent) && parent.left === node && parent.operatorToken.getText() === '=';
    // A type of the project's own would not have `update`.
    const hasOwnType = flow
      .lineageOf(receiver)
      .some(({ kind, declared }) => kind === 'shape' && !declared.has('update'));
    // Nor would an object of its own, or a test's fake.
    const hasOthers = flow.valuesOf(receiver).some(({ kind }) => kind === 'object' || kind === 'instance');
    if (!isReplaced || !ts.isExpressionStatement(parent.parent) || hasOwnType || hasOthers) return [];
    const others = reads.filter(
      (read) => read.key === 'callback' && read.node !== node && ownerOf(read.node) === ownerOf(node),
    );
    return fixed(node, MESSAGES['tool-handler'](node), [
      replaceRange(node, (node as ts.PropertyAccessExpression).expression.end, parent.right.getStart(), ''),
      ...wrap(parent.right, '.update({ callback: ', ' })'),
      ...(key === 'callback' ? others.map((read) => renameKey(read.node, 'handler')) : []),
    ]);
  });
}

/** The server of `server._requestHandlers`, if it can be written where that map is used. */
function serverBehind(map: ts.Node): string | undefined {
  const access = writtenValueOf(map);
  if (!isAccess(access)) return undefined;
  const [cast, server] = [access.expression, unwrap(access.expression)];
  const isPlain = (node: ts.Node): boolean =>
    isRepeatable(node) || (isAccess(node) && isPlain(unwrap(node.expression)));
  const staysTheSame = descendants(server).every((part) => !bindingOf(part)?.references.some(isWritten));
  if (!isPlain(server) || !staysTheSame || ownerOf(access) !== ownerOf(map)) return undefined;
  return (inTypeScript(map) && !/\bas any\)$/.test(cast.getText()) ? server : cast).getText();
}

/** `handlers.set('tools/call', wrapper)`, where the wrapper calls what `handlers.get('tools/call')` gave. */
function storedHandlers(program: Program): Observation[] {
  if (storedCallsOf(program).length === 0) return [];
  const wrapped = new Set(
    storedCallsOf(program).flatMap(({ call, handlers }) =>
      program.inTest(call) ? [] : handlers.map((handler) => methodOfStored(program, handler)),
    ),
  );
  return program.readsOf('set').flatMap(({ node, receiver }) => {
    const maps = program.flow.valuesOf(receiver).filter((value) => memberNameOf(value) === '_requestHandlers');
    const isFaked = program.flow.valuesOf(receiver).some(({ kind }) => kind === 'map');
    const found =
      !isFaked && maps.some(({ module }) => isV1(module)) ? methodCall(invocationOf(node) ?? node) : undefined;
    const [key, handler] = found?.call.arguments ?? [];
    const method = literalText(key && writtenValueOf(key));
    const schema = [...METHOD_OF_SCHEMA].find(([, name]) => name === method)?.[0];
    const isStatement = found && ts.isExpressionStatement(found.call.parent) && !program.inTest(node);
    const server = isStatement && handler && wrapped.has(method) ? serverBehind(found.receiver) : undefined;
    if (!server || !schema) return [];
    const imported = requestImport(node, `${V1}/types.js`, schema);
    return fixed(node, MESSAGES['stored-handler'](method!), [
      imported,
      replace(node, `${server}.setRequestHandler`),
      replace(key!, imported.local),
    ]);
  });
}

export const storedWrappers: Migration = {
  id: 'wrappers',
  step: 'stored-wrappers',
  role: 'needed',
  messages: MESSAGES,
  run: (project) => [toolHandlers, storedHandlers].flatMap((find) => find(programOf(project))),
};
