// How the code that builds a connection's server can become a factory, or what keeps it from that.
import type { Value } from '../../../src/analysis/flow/cells.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { contains, fileOf, ownerOf, squeezed, unwrap, type Access } from '../../../src/engine/syntax/nodes.js';
import { deepReachOf } from '../../../src/mcp/call-graph.js';
import { isInLogCall } from '../../../src/mcp/logging.js';
import type { Program } from '../../../src/mcp/program.js';
import { constructionsOf, type Connection } from '../../../src/mcp/serving.js';
import { baseOf } from './holder.js';
import { isServedElsewhere, laterUsesOf, type LaterUses } from './later-uses.js';
import { canPassOn, leakedBy, liftBlockerOf } from './liftable.js';
import { canBeReadFirst, isEnvironmentRead, meansTheSameAt, widenedIn } from './movable.js';
import { Blocker, blockerAt } from './blocker.js';
import { backgroundCodeOf, clientCodeOf, isLoadedByTest, siblingsOf, statementOf } from './start-up.js';
import type { Steps } from './steps.js';
import { traceOf, type Trace } from './trace.js';
import { plainTransport, transportHooksOf } from './transport.js';

export interface Build extends LaterUses, Omit<Steps, 'timeline'>, Omit<Trace, 'steps' | 'run' | 'laterChange'> {
  /** Whether the holder's value is the whole build, and can be written again at `call`. */
  isOneExpression: boolean;
  /** Whether other code reads the holder, and so each build has to assign it. */
  isAssigned: boolean;
  /**
   * How many servers start-up builds: none if the delay cannot be observed, two if a later build would differ, and else
   * one.
   */
  prebuilt: 0 | 1 | 2;
  /** Whether the holder stays, with the server that is built at start-up. */
  keepsHolder: boolean;
  isServedElsewhere: boolean;
  /** The reads of `process.env` that an earlier check narrowed. They need a `!` inside a function. */
  checkedSettings: ts.Node[];
  /** The other members that were checked. A constant keeps the narrowed type of each for the factory. */
  checkedMembers: ts.Node[];
}

/** Whether a `close` is called on the very expression that is connected, where a handle beside the holder can be seen. */
function closesHolder({ parameterPath, holder, server, call }: Trace, closing: Access): boolean {
  if (parameterPath || !holder?.references.includes(baseOf(closing.expression)) || fileOf(closing) !== fileOf(call))
    return false;
  return (
    squeezed(unwrap(closing.expression)) === squeezed(unwrap(server)) && contains(holder.owner ?? closing, closing)
  );
}

function isOneExpression(program: Program, { holder, steps, call }: Trace, servers: readonly Value[]): boolean {
  if (!holder) return true;
  const [step, ...others] = steps.groups.flat();
  if (!step || others.length > 0 || step !== statementOf(holder.source)) return false;
  const isAlone = ts.isVariableStatement(step)
    ? step.declarationList.declarations.length === 1
    : holder.source.parent === step;
  // Other features add to the construction, so it has to stay in one place.
  const constructs = servers
    .flatMap((server) => constructionsOf(program, server))
    .some((made) => contains(holder.value, made));
  return isAlone && !constructs && meansTheSameAt(holder.value, call);
}

/** Whether nothing but the making of a transport comes between a step and a call. */
function isJustBefore(program: Program, connection: Connection, step: ts.Statement, call: ts.Node): boolean {
  const statement = statementOf(call);
  const transport = plainTransport(program, connection)?.statement;
  const between = siblingsOf(step).filter(({ pos, end }) => pos >= step.end && end <= statement.pos);
  return step.parent === statement.parent && between.every((sibling) => sibling === transport);
}

/** A hook sees `initialize` before the SDK has replaced the server that answered a probe. */
function readByTransportHook(
  program: Program,
  connection: Connection,
  readers: readonly ts.Node[],
): ts.Node | undefined {
  const hooks = deepReachOf(
    program,
    transportHooksOf(program, connection).flatMap((hook) => program.flow.functionsOf(hook)),
  );
  return readers.find((node) => hooks.has(ownerOf(node)) && !isInLogCall(node))?.parent;
}

/** Whether code needs the holder to be filled before any client has spoken. */
function isNeededAtStart(program: Program, { holder, steps, call, run }: Trace, readers: readonly ts.Node[]): boolean {
  if (!holder) return false;
  const background = backgroundCodeOf(program, call);
  const isForClient = (fn: ts.Node): boolean => clientCodeOf(program).has(fn) && !background.has(fn);
  const isReadEarly = (node: ts.Node): boolean =>
    !run.nodes.has(node) && !ts.findAncestor(node, ts.isTypeNode) && !isForClient(ownerOf(node));
  const isDeclaredApart = holder.source !== holder.declaration && !holder.owner;
  const isTestedAlone = steps.groups.some(([step]) => fileOf(step!) !== fileOf(call) && isLoadedByTest(program, step!));
  return holder.isPublic || isDeclaredApart || isTestedAlone || readers.some(isReadEarly);
}

/** `isShared` says that the call goes on connecting other transports. */
export function buildOf(program: Program, connection: Connection, isShared: boolean): Build | Blocker {
  const trace = traceOf(program, connection, isShared);
  if (trace instanceof Blocker) return trace;
  const { steps, run, laterChange, ...traced } = trace;
  const { holder, parameterPath, server, call } = traced;
  const later = laterUsesOf(program, connection, trace, (closing) => closesHolder(trace, closing));
  if (later instanceof Blocker) return later;

  const all = steps.groups.flat();
  const canBeOne = isOneExpression(program, trace, connection.servers);
  // An expression that is written twice needs the holder for its own callbacks.
  const readers = (holder?.references ?? []).filter(
    (node) =>
      (canBeOne && contains(holder!.value, node)) || ![...all, ...later.closings].some((code) => contains(code, node)),
  );
  const leaked = holder ? leakedBy(steps, holder) : [];
  const isNeeded = isNeededAtStart(program, trace, [...readers, ...leaked]);
  const isPassedOn = parameterPath?.replacesServer === false || (isShared && holder !== undefined);
  // A test that fakes the SDK looks for the registrations as soon as it has run this code.
  const isEarly =
    laterChange !== undefined ||
    run.effect !== 'timeless' ||
    isNeeded ||
    isPassedOn ||
    isLoadedByTest(program, all[0] ?? call);
  const hasSeveralBlocks = steps.groups.length > 1;
  const isAssigned =
    readers.length + leaked.length > 0 ||
    isNeeded ||
    holder?.owner !== undefined ||
    (hasSeveralBlocks && (isEarly || !canPassOn(program, steps, holder!)));
  const liftBlocker = holder && liftBlockerOf(steps, holder, call, isAssigned, readers, leaked);
  const isLong = holder !== undefined && !holder.owner && /\n|.{45}/.test(holder.value.getText());
  const value = holder?.value ?? server;
  const servesInSameBlock = !parameterPath && statementOf(value).parent === statementOf(call).parent;
  const checkedMembers =
    canBeOne && servesInSameBlock && !laterChange
      ? widenedIn([value]).filter((node) => !isEnvironmentRead(node) && canBeReadFirst(node, value))
      : [];
  const isOne = canBeOne && (checkedMembers.length > 0 || !(isEarly && isLong && !liftBlocker));
  const prebuilt = laterChange ? 2 : isEarly || (isAssigned && (isOne || hasSeveralBlocks)) ? 1 : 0;
  const widened = (isOne ? [[value]] : steps.groups)
    .flatMap(widenedIn)
    .filter((node) => !checkedMembers.includes(node));

  const blocker =
    blockerAt('copied', readByTransportHook(program, connection, readers)) ??
    blockerAt('state-changes', isAssigned || isPassedOn || run.effect === 'observable' ? laterChange : undefined) ??
    blockerAt(
      'narrowed',
      widened.find((node) => !isEnvironmentRead(node)),
    ) ??
    blockerAt('immovable', prebuilt > 0 && ownerOf(statementOf(call)) !== ownerOf(call) ? call : undefined) ??
    (isOne ? undefined : liftBlocker);
  if (blocker) return blocker;
  return {
    ...traced,
    ...later,
    ...steps,
    isOneExpression: isOne,
    isAssigned,
    prebuilt,
    keepsHolder:
      isAssigned ||
      (prebuilt > 0 && holder !== undefined && (isPassedOn || !isJustBefore(program, connection, all.at(-1)!, call))),
    isServedElsewhere:
      (isShared || readers.length > 0 || holder?.isPublic === true) && isServedElsewhere(program, connection),
    checkedSettings: widened,
    checkedMembers,
  };
}
