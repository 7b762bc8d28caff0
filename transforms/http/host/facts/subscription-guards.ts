// A host's checks that keep callers from subscribing to resources, and that `subscriptions/listen` would bypass.
import { derivationOf } from '../../../../src/analysis/derivation.js';
import { constantTextOf } from '../../../../src/analysis/sources.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { accessOn, isAccess, keyOf } from '../../../../src/engine/syntax/nodes.js';
import { isUseOfBinding } from '../../../../src/engine/syntax/scopes.js';
import { isInLogCall, isOnlyLogged } from '../../../../src/mcp/logging.js';
import { RESOURCE_UPDATED, changeMethodsNear } from '../../../../src/mcp/notifications/sends.js';
import type { Program } from '../../../../src/mcp/program.js';
import { effectOfList } from './list-effect.js';
import { isFromBody, listsWith, methodTestsOf } from './method-lists.js';
import { isOffMcpRoutes } from './route-scope.js';
import { dispatchesOf, type ServedHost } from './served-hosts.js';

/** Whether a listen could hear that a resource has changed. */
export const updatesResources = (program: Program, near: ts.Node): boolean =>
  changeMethodsNear(program, near).includes(RESOURCE_UPDATED);

/** A look at a request, before the SDK has it, that tells `resources/subscribe` from a listen, or goes by its `params.uri`. */
export function subscriptionGuardOf(host: ServedHost): ts.Node | undefined {
  const { program, nodes, entries } = host;
  const knowsListens = program.readsOf('resourceSubscriptions').some(({ node }) => host.has(node));
  if (knowsListens || !updatesResources(program, entries[0]!.call)) return undefined;

  const isUriOfRequest = (node: ts.Node): boolean =>
    (isAccess(node) || ts.isBindingElement(node)) &&
    keyOf(node) === 'uri' &&
    derivationOf(program, node).some((source) => keyOf(source) === 'params') &&
    isFromBody(program, node) &&
    !isInLogCall(node) &&
    !isOnlyLogged(program, node);
  const isSchemaTest = (node: ts.Node): boolean =>
    isUseOfBinding(node) && !!accessOn(node) && /^SubscribeRequest\w*Schema$/.test(program.sdkNameOf(node) ?? '');
  // A list that exempts the method treats a listen at least as strictly.
  const lists = listsWith(host, 'resources/subscribe').filter(
    (list) => effectOfList(program, list) === 'selecting' && !list.has('subscriptions/listen'),
  );
  // A part of the method's name, as in `method.split('/')[0] === 'resources'`.
  const partial = methodTestsOf(host).filter(({ names }) =>
    derivationOf(program, names).some((source) =>
      /^(resources(\/\*)?|\/?subscribe)$/.test(
        ts.isObjectLiteralExpression(source)
          ? (source.properties.map(keyOf).find((key) => key?.startsWith('resources')) ?? '')
          : (constantTextOf(program, source) ?? ''),
      ),
    ),
  );
  // The endpoint that a server on HTTP+SSE gets has no route yet.
  const isBeingAdded = dispatchesOf(host).length === 0;
  return [
    ...nodes.filter((node) => isUriOfRequest(node) || isSchemaTest(node)),
    ...lists.map(({ tests, entry }) => tests[0] ?? entry),
    ...partial.map(({ node }) => node),
  ].find((node) => isBeingAdded || !isOffMcpRoutes(host, node));
}
