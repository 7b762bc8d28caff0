// Where a new client's request leaves the old transport's code, on an endpoint that makes a transport for each client.
import { areVisibleAt } from '../../../../src/analysis/visibility.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { descendants, hasModifier, isRepeatable, ownerOf, unwrap } from '../../../../src/engine/syntax/nodes.js';
import { eagerNodesOf } from '../../../../src/mcp/call-graph.js';
import { isInLogCall } from '../../../../src/mcp/logging.js';
import type { SdkCall } from '../../../../src/mcp/program.js';
import type { Endpoint, Host } from '../../facts/endpoints.js';
import { sessionlessReachabilityOf } from '../../facts/reachability.js';
import { watcherOf, type Watcher } from '../../facts/message-listeners.js';
import { idUseBefore } from './before-branch.js';
import { closeHooksOf, declaredBuildOf } from './builds.js';
import { requestPartsOf, type RequestParts } from './era-tests.js';
import { legacyStepsOf } from './legacy-steps.js';
import { argumentGivenFor, connectorBuildOf, type ConnectorBuild } from './connectors.js';
import {
  returnAfter,
  isForOtherMethods,
  isWholeStep,
  connectSitesOf,
  requestHandlingOf,
  branchPointOf,
  type ConnectSite,
  type RequestHandling,
} from './connect-sites.js';
import { optionNeedsOf } from './transport-options.js';

/** A connect site where a branch can send a new client's request to a handler. */
export interface Branch extends ConnectSite {
  parts: RequestParts;
  connectorBuild: ConnectorBuild | undefined;
  watcher: Watcher | undefined;
  /** How the request is handled, if the branch can do that itself and then return `result`. */
  serving: (RequestHandling & { result: ts.Expression | undefined }) | undefined;
  /** `const server = build()`, if the branch can run `build()` in its place. */
  declaredBuild: ReturnType<typeof declaredBuildOf>;
  hasCloseHooks: boolean;
  /** The transport, if its close hook has to run too. */
  closedTransport: ts.Node | undefined;
}

export type Problem =
  | 'unfollowed'
  | 'inseparable-build'
  | 'unnamed-request'
  | 'hidden-options'
  | 'unchecked-id'
  | 'close-hook'
  | 'hidden-watcher';

export interface Refusal {
  problem: Problem;
  node: ts.Node;
}

/** What a branch repeats of the code that handles the request. */
export const servingNeedsOf = (
  { preparations, result }: NonNullable<Branch['serving']>,
  { call }: SdkCall,
): ts.Node[] => [...preparations, ...call.arguments, ...(result ? [result] : [])];

/** Whether a request's session id has a say in whether the step opens one. The branch cannot go behind such a test. */
function testsIdWithin(host: Host, { step, connector }: ConnectSite): boolean {
  const reachability = sessionlessReachabilityOf(host);
  return [...descendants(step, true), ...(connector ? eagerNodesOf(connector) : [])].some(
    (node) =>
      ts.isExpression(node) &&
      reachability.valueOf(node) !== undefined &&
      reachability.signs.isId(node) &&
      !isInLogCall(node),
  );
}

function branchAt(host: Host, connectSite: ConnectSite): Branch | Refusal {
  const { endpoint, connection, call, step, connector, requests } = connectSite;
  const found = requestHandlingOf(host, connectSite);
  const ending = found && returnAfter(host, found.statement);
  const [request] = requests;
  const isAtHand = (code: readonly ts.Node[]): boolean => areVisibleAt(code, step);
  const whole = found && ending && { ...found, ...ending };
  const serving = whole && isAtHand(servingNeedsOf(whole, request!)) ? whole : undefined;
  const parts = requestPartsOf(endpoint, request!);
  const hasBody = parts?.body !== undefined && isAtHand([parts.body]);
  const canTest =
    parts &&
    isAtHand([parts.request]) &&
    (endpoint.kind !== 'web' || ((hasBody || !parts.body) && hasModifier(ownerOf(step), ts.SyntaxKind.AsyncKeyword)));
  if (!canTest) return { problem: 'unnamed-request', node: request!.call };
  const connectorBuild = connector && connectorBuildOf(host, connectSite);
  if (connector && !connectorBuild) return { problem: 'inseparable-build', node: call };
  const watcher = watcherOf(host.program, endpoint);
  if (watcher && (connector ?? !isAtHand(watcher.needs)))
    return { problem: 'hidden-watcher', node: watcher.accesses.at(-1)! };
  const passed = (connectorBuild?.parameters ?? []).flatMap(
    (parameter) => argumentGivenFor(connectSite, parameter) ?? [],
  );
  const isWhole = isWholeStep(call);
  const isOnlyCall = (isWhole && !connector) || legacyStepsOf(host).onlyCalls(step, call, connector ? passed : [call]);
  // Unless the branch returns, the code that follows runs for a new client too, and would miss what the call gives.
  if (!isOnlyCall || !(isWhole || serving)) return { problem: 'unfollowed', node: call };
  const idUse = testsIdWithin(host, connectSite)
    ? idUseBefore(host, [branchPointOf(host, step, [], undefined)])
    : undefined;
  if (idUse) return { problem: 'unchecked-id', node: idUse };
  const options = optionNeedsOf(host.program, endpoint);
  const hidden = options.find((option) => !isAtHand([option]));
  if (hidden) return { problem: 'hidden-options', node: hidden };
  const { onServer, onTransport } = closeHooksOf(host, endpoint);
  const transport = (connector ? call.arguments : [connection.transport])
    .map(unwrap)
    .find((given) => isRepeatable(given) && host.program.flow.valuesOf(given).includes(endpoint.transport));
  if (onTransport[0] && !transport) return { problem: 'close-hook', node: onTransport[0] };
  return {
    ...connectSite,
    parts: { request: parts.request, body: hasBody ? parts.body : undefined },
    connectorBuild,
    watcher,
    serving,
    declaredBuild: serving && !connector ? declaredBuildOf(host.program, connection.receiver) : undefined,
    hasCloseHooks: onServer || onTransport.length > 0,
    closedTransport: onTransport[0] && transport,
  };
}

export function branchesOf(host: Host, endpoint: Endpoint): (Branch | Refusal)[] {
  const connectSites = connectSitesOf(host, endpoint);
  if (!connectSites) return [{ problem: 'unfollowed', node: endpoint.connections[0]!.call }];
  return connectSites
    .filter(({ call }) => !isForOtherMethods(host, call))
    .map((connectSite) => branchAt(host, connectSite));
}

export const isRefusal = (found: object): found is Refusal => 'problem' in found;
