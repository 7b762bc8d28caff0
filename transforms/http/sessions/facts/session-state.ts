// What lives as long as a session, and one request leaves for another to find.
import type { Value } from '../../../../src/analysis/flow/cells.js';
import type { Read } from '../../../../src/analysis/flow/flow.js';
import { groupBy, memoize, unique } from '../../../../src/engine/collections.js';
import { isIgnoredByComment } from '../../../../src/engine/comment-markers.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  isWritten,
  isAssignment,
  isInvocation,
  methodCall,
  outermost,
  type Invocation,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import { calleesOf, deepReachOf, eagerNodesOf, functionsIn } from '../../../../src/mcp/call-graph.js';
import { isDecided } from '../../../../src/mcp/decisions.js';
import { dependentsOf, type Dependents } from '../../../../src/mcp/dependents.js';
import { hookFunctionsOf } from '../../../../src/mcp/hooks.js';
import { implementationsOf } from '../../../../src/mcp/injection.js';
import { isOnlyLogged } from '../../../../src/mcp/logging.js';
import type { Program } from '../../../../src/mcp/program.js';
import { SdkModel } from '../../../../src/mcp/sdk/model.js';
import { hasRole, outerServerOf } from '../../../../src/mcp/sdk/roles.js';
import { isTelemetryCall } from '../../../../src/mcp/telemetry-calls.js';
import { firstNonTelemetryUseOf, reachesOnlyTelemetry } from '../../../../src/mcp/telemetry-flow.js';
import { SESSION_HEADER, headerReadBy } from '../../facts/session-signs.js';

export interface State {
  /** Its declaration, or the place that makes it. */
  node: ts.Node;
  /**
   * `keyed`: handlers look it up by the session's id. `held`: it is made or reset with the session's server.
   * `catalogue`: a handler changes what the server offers. `foreign`: an object of another package, which may keep
   * state.
   */
  form: 'keyed' | 'held' | 'catalogue' | 'foreign';
  /** The places in handlers that read or change it. */
  uses: ts.Node[];
  /** A handle cannot stand in: the state hangs on the transport or a list, or each new session resets it. */
  needsRealSession: boolean;
}

/** The name by which the project's code knows a state. */
export function nameOfState({ node }: State): ts.Node {
  const nameOf = (holder: ts.Node): ts.Node | undefined =>
    isAssignment(holder)
      ? holder.left
      : ts.isPropertyAccessExpression(holder)
        ? holder
        : (holder as ts.NamedDeclaration).name;
  return nameOf(node) ?? (ts.isCallExpression(node) ? undefined : nameOf(node.parent)) ?? node;
}

/** Whether the owner says that this keeps nothing for a session. */
export const isDeclaredStateless = (node: ts.Node): boolean =>
  isDecided(node, 'stateless') || isIgnoredByComment(node.getSourceFile(), node.getStart(), 'session-state');

export const handlerSitesFor = (program: Program, servers: readonly Value[]): SdkModel['handlerSites'] =>
  program.model.handlerSites.filter(({ owner, handler }) => {
    const server = owner && outerServerOf(hasRole(owner, 'registered') ? (owner.owner ?? owner) : owner);
    const isNear = servers.length === 0 || servers.some(({ node }) => program.inGroupOf(node!, handler));
    return !program.inTest(handler) && (server?.node && servers.length > 0 ? servers.includes(server) : isNear);
  });

/** The functions that answer the requests of these servers. */
export const handlersFor = (program: Program, servers: readonly Value[]): ts.Node[] =>
  handlerSitesFor(program, servers)
    .flatMap(({ cell }) => functionsIn(program, cell))
    .filter((fn) => !hookFunctionsOf(program).has(fn));

export interface HandlerCode {
  /** The handlers, and the functions that they call by a type alone. */
  entries: ts.Node[];
  functions: Set<ts.Node>;
  nodes: ts.Node[];
}

const knownCodeOf = memoize<Program, { servers: readonly Value[]; code: HandlerCode }[]>(() => []);

function codeFrom(program: Program, entries: ts.Node[]): HandlerCode {
  const functions = deepReachOf(program, entries);
  const nodes = [...functions].flatMap(eagerNodesOf);
  const hidden = nodes
    .flatMap((node) =>
      isInvocation(node) && calleesOf(program, [node]).length === 0 ? implementationsOf(program, node) : [],
    )
    .filter((fn) => !functions.has(fn));
  return hidden.length > 0 ? codeFrom(program, unique([...entries, ...hidden])) : { entries, functions, nodes };
}

/** All that may run when these servers answer a request. */
export function handlerCodeOf(program: Program, servers: readonly Value[]): HandlerCode {
  const known = knownCodeOf(program);
  const isSame = (others: readonly Value[]): boolean =>
    others.length === servers.length && others.every((server) => servers.includes(server));
  let found = known.find((entry) => isSame(entry.servers));
  if (!found) known.push((found = { servers, code: codeFrom(program, handlersFor(program, servers)) }));
  return found.code;
}

export const handlerNodesOf = (program: Program, servers: readonly Value[]): readonly ts.Node[] =>
  handlerCodeOf(program, servers).nodes;

/** The collection that an id is the key of, which is how its author thinks of the state. */
function keyedBy(id: ts.Node): ts.Node {
  const name = ts.isBindingElement(id)
    ? id.name
    : ts.isVariableDeclaration(outermost(id).parent)
      ? (outermost(id).parent as ts.VariableDeclaration).name
      : undefined;
  const collections = ((name && bindingOf(name)?.references) ?? [id]).flatMap((use) => {
    const { parent } = outermost(ts.isBinaryExpression(outermost(use).parent) ? outermost(use).parent : use);
    return ts.isElementAccessExpression(parent)
      ? parent.expression
      : isInvocation(parent) && /^(get|set|has|delete)$/.test(methodCall(parent)?.name ?? '')
        ? methodCall(parent)!.receiver
        : [];
  });
  return collections.flatMap((collection) => bindingOf(collection)?.declarations ?? [])[0] ?? id;
}

/** Whether a value shows only in logs and telemetry. */
export const isOnlyRecorded = (program: Program, value: ts.Node): boolean =>
  isOnlyLogged(program, value) || reachesOnlyTelemetry(program, value);

const makesError = (program: Program, call: Invocation): boolean =>
  ts.isNewExpression(call) &&
  program.flow
    .lineageOf(call.expression)
    .some(({ kind, path }) => kind === 'external' && /Error$/.test(path.at(-1) ?? ''));

/** Whether a session's id only labels logs, telemetry and errors. For a new client, those rightly have no id. */
function onlyLabels(program: Program, id: ts.Node, inHandlers: ReadonlySet<ts.Node>): boolean {
  const isLabel = (call: Invocation): boolean => isTelemetryCall(program, call) || makesError(program, call);
  // What a `catch` takes out of an error cannot be traced to where it went in.
  const isUntraced = ({ node, receiver }: Read): boolean =>
    inHandlers.has(node) && !receiver.values.size && !isOnlyRecorded(program, node);
  return (
    reachesOnlyTelemetry(program, id) ||
    (!firstNonTelemetryUseOf(program, id, isLabel) && !program.readsOf('sessionId').some(isUntraced))
  );
}

/** What has to refuse new clients on account of some state. */
export const usersOf = (program: Program, states: readonly State[]): Dependents =>
  dependentsOf(
    program,
    states.flatMap(({ uses }) => uses),
    { byEnding: true },
  );

export const isTransport = (value: Value): boolean =>
  hasRole(value, 'transport') || (hasRole(value, 'member') && value.path[0] === 'transport');

/** The properties that the project puts on a session's transport. A new client's request comes on another. */
const keysAddedToTransports = memoize((program: Program): string[] =>
  program.readsOf('transport').length === 0
    ? []
    : unique(
        program.flow.reads.flatMap(({ node, key, receiver }) =>
          !/^(on[a-z]+|send|close|start|sessionId)$/.test(key) &&
          isWritten(node) &&
          program.flow.lineageOf(receiver).some(isTransport)
            ? key
            : [],
        ),
      ),
);

/** State that handlers find by the id of the session. */
export function keyedStateOf(program: Program, servers: readonly Value[]): State[] {
  const nodes = handlerNodesOf(program, servers);
  const inHandlers = new Set(nodes);
  const idsOn = (isOwner: (owner: Value) => boolean, ...others: string[]): ts.Node[] =>
    program
      .readsOf('sessionId', ...others)
      .filter(({ node, receiver }) => inHandlers.has(node) && program.flow.lineageOf(receiver).some(isOwner))
      .map(({ node }) => node);
  const ofTransport = idsOn(isTransport, ...keysAddedToTransports(program));
  const ids = unique([...idsOn((owner) => hasRole(owner, 'context', 'flat-context')), ...ofTransport]);
  const headers = nodes.filter((node) => SESSION_HEADER.test(headerReadBy(program, node) ?? ''));
  const statementOf = (node: ts.Node): ts.Node | undefined => ts.findAncestor(node, ts.isStatement);
  // `typeof ctx.sessionId === 'string' ? ctx.sessionId : …` is one use.
  const isTypeTest = (id: ts.Node): boolean =>
    ts.isTypeOfExpression(id.parent) &&
    used.some((other) => other.pos > id.pos && statementOf(other) === statementOf(id));
  const used = [...ids, ...headers].filter((id) => !isOnlyLogged(program, id) && !onlyLabels(program, id, inHandlers));
  const uses = used.filter((id) => !isTypeTest(id));
  return [...groupBy(uses, keyedBy)].map(([node, found]) => ({
    node,
    form: 'keyed',
    uses: found,
    needsRealSession: found.some((id) => ofTransport.includes(id)),
  }));
}
