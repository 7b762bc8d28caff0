// Uses of members that SDK v2 has dropped, hidden or given other arguments.
import type { Value } from '../../src/analysis/flow/cells.js';
import { groupBy } from '../../src/engine/collections.js';
import { isIgnoredByComment } from '../../src/engine/comment-markers.js';
import type { Message } from '../../src/engine/messages.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import {
  fileOf,
  invocationOf,
  isAccess,
  isWritten,
  keyOf,
  literalText,
  outermost,
} from '../../src/engine/syntax/nodes.js';
import type { Program } from '../../src/mcp/program.js';
import { literalOf } from '../../src/mcp/sdk/context-reads.js';
import { isPrivateHandle, isRegisteredHandler } from '../../src/mcp/sdk/internals-model.js';
import { PRIVATE_METHODS, isRemovedMethod } from '../../src/mcp/sdk/member-names.js';
import { configTypeIn, signatureCastOf } from '../../src/mcp/sdk/method-casts.js';
import { prototypePatchesOf } from '../../src/mcp/sdk/patches.js';
import { privateReadsOf } from '../../src/mcp/sdk/private-members.js';
import { differencesOf, isKeptInV2 } from '../../src/mcp/sdk/private-uses.js';
import { hasRole, isV1Object, isV1Prototype } from '../../src/mcp/sdk/roles.js';
import { isV1 } from '../../src/mcp/sdk/routes.js';
import { constructionsOf, serversIn } from '../../src/mcp/serving.js';
import { onlyThrows, unusedBindingOf } from '../sdk/facts/no-op-code.js';
import { isInMovableWrapper, isReturnTypeOfMethod } from '../sdk/facts/wrapped-methods.js';
import { MESSAGES } from './v1-only-messages.js';

export type Found = [node: ts.Node, message: Message];

const CHANGED_METHODS = /^(tool|prompt|resource|register(Tool|Prompt)|set(Request|Notification)Handler)$/;

const keepsHandle = (method: string): boolean => /^(register)?(tool|prompt)$/i.test(method);

const hasMethod = (owner: Value, name: string): boolean =>
  hasRole(owner, 'mcp-server') !== /^set(Request|Notification)Handler$/.test(name);

function handleMembers(program: Program): Found[] {
  return program
    .readsOf('handler', 'callback', 'inputSchema', 'outputSchema', 'argsSchema')
    .flatMap(({ node, key, receiver }): Found[] => {
      const handle = program
        .withRole(receiver, 'registered')
        .find((value) => isV1(value.module) && !isPrivateHandle(value));
      const isSame = key === 'handler' && !isWritten(node);
      return handle && !isSame ? [[node, MESSAGES['registered-member'](node, handle.path[0]!)]] : [];
    });
}

/** A context that the code makes up has the layout of v1, and the handler that gets it cannot be told. */
function madeUpContexts(program: Program): Found[] {
  const { flow } = program;
  if (program.readsOf('handler').length === 0) return [];
  return program.invocations.flatMap((call): Found[] => {
    const context = call.arguments?.[1];
    const isMadeUp =
      context &&
      !program.inTest(call) &&
      flow.valuesOf(call.expression).some((callee) => isRegisteredHandler(callee) && isV1(callee.module)) &&
      flow.valuesOf(context).some((value) => literalOf(value) && !program.inTest(value.node!));
    return isMadeUp ? [[call, MESSAGES['own-context'](call.expression)]] : [];
  });
}

/** One finding for each member and file, at the first place that has not been let through. */
function changedPrivateMembers(program: Program): Found[] {
  const isChecked = (node: ts.Node): boolean => isIgnoredByComment(node.getSourceFile(), node.getStart(), 'v1-only');
  const open = privateReadsOf(program, isV1).filter(({ node }) => !isChecked(node));
  const gone = open
    .filter((read) => !isKeptInV2(program, read))
    .map(({ node, key }) => ({
      node,
      member: key,
      message: MESSAGES['private-member'](key),
    }));
  const misused = (open.length > 0 ? differencesOf(program) : [])
    .filter(({ node }) => !isChecked(node) && open.some((read) => program.inGroupOf(read.node, node)))
    .map(({ node, member, why }) => ({ node, member, message: MESSAGES['changed-member'](node, why) }));
  return [...groupBy([...gone, ...misused], ({ node, member }) => `${fileOf(node)} ${member}`).values()].map(
    ([first]) => [first!.node, first!.message],
  );
}

export const privateMembers = (program: Program): Found[] => [
  ...handleMembers(program),
  ...madeUpContexts(program),
  ...changedPrivateMembers(program),
  ...prototypePatchesOf(program)
    .filter(({ module }) => isV1(module))
    .map(({ node }): Found => [node, MESSAGES['patched-class'](node)]),
];

export function changedMethods(program: Program): Found[] {
  return program.flow.reads.flatMap(({ node, key, receiver }): Found[] => {
    const owners = CHANGED_METHODS.test(key) && !program.inTest(node) ? program.flow.lineageOf(receiver) : [];
    // `prototypePatchesOf` has the writes.
    if (owners.some(isV1Prototype) && !isWritten(node)) return [[node, MESSAGES['indirect-method'](node)]];
    if (!owners.some((owner) => isV1Object(owner) && hasMethod(owner, key))) return [];
    if (isInMovableWrapper(program, node) || (isReturnTypeOfMethod(node) && keepsHandle(key))) return [];
    const isRenamed = !key.startsWith('register');
    if (
      isRenamed &&
      owners.some(({ kind, declared, node: type }) => kind === 'shape' && declared.has(key) && !program.inTest(type!))
    )
      return [[node, MESSAGES['own-server-type'](node)]];
    const cast = signatureCastOf(outermost(node));
    const isSpelledOut = cast?.type.parameters.some(
      ({ type }) => type && !/^(any|unknown|string)(\[\])?$/.test(type.getText()),
    );
    if (cast && isSpelledOut && (isRenamed || !configTypeIn(cast))) return [[node, MESSAGES['cast-method'](node)]];
    const isCalled = isAccess(node) && invocationOf(node) !== undefined;
    return isCalled ||
      (!isRemovedMethod(key) && unusedBindingOf(node)) ||
      (!isRenamed && ts.isTypeOfExpression(node.parent))
      ? []
      : [[node, MESSAGES['indirect-method'](node)]];
  });
}

/** An `McpServer` of SDK v2 answers the lists of every capability that it declares, before any fallback is asked. */
export function fallbacks(program: Program): Found[] {
  const declaresLists = (server: Value): boolean =>
    constructionsOf(program, server).some(
      ({ arguments: given }) =>
        given?.[1] && program.flow.lineageOf(given[1]).some(({ declared }) => declared.has('capabilities')),
    );
  return program
    .readsOf('fallbackRequestHandler')
    .filter(({ receiver }) =>
      serversIn(program, receiver).some(
        (server) => hasRole(server, 'mcp-server') && isV1(server.module) && declaresLists(server),
      ),
    )
    .map(({ node }) => [node, MESSAGES['shadowed-fallback']()]);
}

export function inDeclarations(program: Program): Found[] {
  const { flow } = program;
  return program.nodes.flatMap((node): Found[] => {
    const isMember =
      (ts.isMethodDeclaration(node) || ts.isPropertyDeclaration(node)) &&
      ts.isClassLike(node.parent) &&
      (CHANGED_METHODS.test(keyOf(node) ?? '') || PRIVATE_METHODS.test(keyOf(node) ?? ''));
    if (
      isMember &&
      !isInMovableWrapper(program, node) &&
      !(isRemovedMethod(keyOf(node)!) && onlyThrows(node)) &&
      flow.lineageOf(flow.slot('this', node.parent)).some((base) => isV1Object(base) && hasMethod(base, keyOf(node)!))
    )
      return [[node, MESSAGES['overridden-method'](node)]];
    const key =
      ts.isIndexedAccessTypeNode(node) && ts.isLiteralTypeNode(node.indexType)
        ? literalText(node.indexType.literal)
        : undefined;
    if (
      key &&
      CHANGED_METHODS.test(key) &&
      !(isReturnTypeOfMethod(node) && keepsHandle(key)) &&
      !isInMovableWrapper(program, node) &&
      flow.lineageOf((node as ts.IndexedAccessTypeNode).objectType).some(isV1Object)
    )
      return [[node, MESSAGES['derived-type'](node)]];
    const isProtocol =
      ts.isExpressionWithTypeArguments(node) &&
      flow.valuesOf(node.expression).some(({ module, path }) => isV1(module) && path.at(-1) === 'Protocol');
    return isProtocol ? [[node, MESSAGES['extends-protocol']()]] : [];
  });
}
