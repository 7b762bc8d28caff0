// What the flow analysis is told about the private members that SDK v2 has as v1 had them.
import { ts } from '../../engine/syntax/compiler.js';
import { isAssignment, outermost } from '../../engine/syntax/nodes.js';
import { invoke } from '../../analysis/flow/calls.js';
import type { Value } from '../../analysis/flow/cells.js';
import type { Call, Flow } from '../../analysis/flow/flow.js';
import type { Kind } from './overloads.js';
import { hasRole, modelled } from './roles.js';

/** The objects in which an `McpServer` keeps, by name, the handles that it returned. */
export const REGISTRIES: ReadonlyMap<string, Kind> = new Map([
  ['_registeredTools', 'tool'],
  ['_registeredPrompts', 'prompt'],
  ['_registeredResources', 'resource'],
  ['_registeredResourceTemplates', 'resource'],
]);

/** The name of the member of an SDK object that a value stands for. */
export const memberNameOf = (value: Value): string | undefined =>
  hasRole(value, 'member') && value.owner ? value.path[0] : undefined;

/** The private methods that run a registered tool, with the context that they are given. */
export const runsTool = (value: Value): boolean =>
  /^(executeToolHandler|handleAutomaticTaskPolling)$/.test(memberNameOf(value) ?? '');

/** A handle that was taken from the SDK's private members, where no type of the SDK describes it. */
export const isPrivateHandle = (value: Value): boolean => hasRole(value, 'registered') && value.path[1] === 'private';

/** What `_requestHandlers.get()` gives. `node` is that call. */
export const isStoredHandler = (value: Value): boolean => hasRole(value, 'callback-type') && value.owner !== undefined;

/** The `handler` of a handle. */
export const isRegisteredHandler = (value: Value): boolean =>
  hasRole(value, 'callback-type') && value.path[1] === 'registered';

/** The handler that a wrapper around a server's method is given. */
export const isWrappedHandler = (value: Value): boolean =>
  hasRole(value, 'callback-type') && value.path[1] === 'wrapped';

const handleOf = (flow: Flow, server: Value, kind: Kind): Value =>
  modelled(flow, 'registered', { owner: server, module: server.module!, path: [kind, 'private'] });

/** The SDK calls whatever replaces `validateToolInput` with the tool, its arguments and its name. */
function callValidators(flow: Flow, method: Value): void {
  const given = [handleOf(flow, method.owner!, 'tool'), modelled(flow, 'payload'), flow.string];
  const cells = given.map((value) => flow.holding(value));
  for (const { node, key } of flow.reads) {
    const { parent } = key === 'validateToolInput' ? outermost(node) : { parent: undefined };
    if (parent && isAssignment(parent) && flow.cell(parent.left).values.has(method))
      invoke(flow, flow.cell(parent.right), flow.callOf(node.getSourceFile(), cells));
  }
}

/** A member of an SDK object, with what is in it if it holds more of the SDK's values. */
export function fillInternal(flow: Flow, member: Value): Value {
  const [server, name] = [member.owner!, member.path[0]!];
  // A tool's `handler` is the function that was registered, and takes the context as that one does.
  if (name === 'handler' && hasRole(server, 'registered'))
    return modelled(flow, 'callback-type', { module: server.module!, path: ['1', 'registered'] });
  if (!hasRole(server, 'mcp-server')) return member;
  const kind = REGISTRIES.get(name);
  if (kind) flow.add(member.contents, handleOf(flow, server, kind));
  if (name === 'validateToolInput') flow.later(() => callValidators(flow, member));
  return member;
}

export function memberOfInternal(flow: Flow, internal: Value, key: string): Value | undefined {
  const name = memberNameOf(internal) ?? '';
  if (name === '_requestHandlers' && key === 'get')
    return modelled(flow, 'handler-lookup', { owner: internal.owner!, module: internal.module! });
  return REGISTRIES.has(name) ? flow.valuesOf(internal.contents)[0] : undefined;
}

/** Returns whether it knows the callee. */
export function callInternal(flow: Flow, callee: Value, { node, result }: Call): boolean {
  const { owner, module } = callee;
  if (isStoredHandler(callee)) flow.add(result, modelled(flow, 'payload'));
  else if (hasRole(callee, 'handler-lookup') && ts.isCallExpression(node))
    flow.add(result, modelled(flow, 'callback-type', { node, owner: owner!, module: module!, path: ['1'] }));
  else return false;
  return true;
}
