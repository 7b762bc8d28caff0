// Follows a connected server back to the code that builds it, and shows that this code may run again.
import type { Value } from '../../../src/analysis/flow/cells.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { contains, fileOf, isWritten, keyOf, unwrap, type Access } from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { loadsTwoCopies } from '../../../src/mcp/lifting.js';
import type { Program } from '../../../src/mcp/program.js';
import type { Connection } from '../../../src/mcp/serving.js';
import { harmfulCloseHookOf } from './close-hooks.js';
import { isFresh, mayHoldServer } from './fresh-value.js';
import { parameterPathTo, type ParameterPath } from './forwarded-parameters.js';
import { holderOf, type Holder } from './holder.js';
import { memberUsesOf, setsUp } from './later-uses.js';
import { LaterWrites } from './later-writes.js';
import { isShortCall } from './movable.js';
import { Blocker, blockerAt } from './blocker.js';
import { Rerun } from './rerun.js';
import { singletonIn, type Singleton } from './singleton.js';
import { backgroundCallbacksOf, codeAfter, codeBefore, statementOf } from './start-up.js';
import { stepsIn, timelineOf, type Steps } from './steps.js';

export interface Trace {
  /** The expression that is connected, or passed on to be, and the call that it is in. */
  server: ts.Expression;
  call: ts.CallExpression;
  parameterPath: ParameterPath | undefined;
  /** Undefined when `server` builds it. */
  holder: Holder | undefined;
  steps: Steps;
  /** The calls that set the server up in the function that is passed it, and connects it. */
  lastSteps: ts.ExpressionStatement[];
  singleton: Singleton | undefined;
  run: Rerun;
  /** A write after the build that a later build would see. */
  laterChange: ts.Node | undefined;
}

export const NO_STEPS: Steps = { timeline: [], groups: [], hoisted: [] };

export function overrideIn(
  program: Program,
  { receiver, call }: Connection,
  uses: readonly Access[],
): ts.Node | undefined {
  const isOwn = program.flow
    .lineageOf(receiver)
    .some(({ declared, node }) => declared.has('connect') && !program.inTest(node!));
  const isThis = [ts.SyntaxKind.ThisKeyword, ts.SyntaxKind.SuperKeyword].includes(unwrap(receiver).kind);
  return isOwn || isThis ? call : uses.find((use) => isWritten(use) && /^(connect|close)$/.test(keyOf(use)!))?.parent;
}

export function isBuiltBy(program: Program, server: ts.Node, servers: readonly Value[]): boolean {
  const run = new Rerun(program);
  run.run(server);
  return servers.some((value) => run.makes(value));
}

/**
 * Runs the steps in order. Returns the first conflict with the other statements, which would move in front of all
 * steps.
 */
export function runSteps({ timeline, groups }: Steps, run: Rerun, writes: LaterWrites): ts.Node | undefined {
  for (const statement of timeline) {
    if (groups.some((group) => group.includes(statement))) writes.noteReads(run.run(statement));
    else {
      const isPassed = groups.some(
        (group) => group[0]!.parent === statement.parent && group.at(-1)!.pos >= statement.end,
      );
      const conflict =
        writes.firstAtStartUp([statement]) ?? (isPassed ? writes.firstReadOfOverwritten(statement) : undefined);
      if (conflict) return conflict;
    }
  }
  return undefined;
}

/** With one connection at a time, the server may also pass through a variable or a field that each run assigns. */
function givesNewServer(program: Program, value: ts.Node, run: Rerun): boolean {
  const storesServer = (target: ts.Node): boolean => isWritten(target) && mayHoldServer(program, target);
  return isFresh(program, value, run) || run.overwritten.some(storesServer);
}

/** `isShared` says that the call goes on connecting other transports. */
export function traceOf(program: Program, connection: Connection, isShared: boolean): Trace | Blocker {
  const { servers, receiver, call: connect } = connection;
  const uses = memberUsesOf(program, servers);
  const refusal =
    blockerAt('two-copies', loadsTwoCopies(program, fileOf(connect)) ? connect : undefined) ??
    blockerAt('overridden', overrideIn(program, connection, uses));
  if (refusal) return refusal;

  const parameterPath = isShared ? undefined : parameterPathTo(program, receiver);
  const { call, server } = parameterPath ?? { call: connect, server: receiver };
  const isBuiltInPlace = isBuiltBy(program, server, servers);
  const holder = isBuiltInPlace ? undefined : holderOf(program, server);
  if (!isBuiltInPlace && !holder) return new Blocker('untraced', server);
  const steps = holder ? stepsIn(program, holder, timelineOf(program, holder, call), uses.filter(setsUp)) : NO_STEPS;
  const singleton = holder && singletonIn(program, holder.value);
  const inCallees = parameterPath ? codeBefore(program, connect, call) : [];
  const lastSteps = inCallees
    .filter(isShortCall)
    .filter(
      (step) =>
        step.parent === statementOf(connect).parent &&
        bindingOf(unwrap(receiver))!.references.some((node) => contains(step, node)),
    );

  const run = new Rerun(
    program,
    new Set([...steps.hoisted, ...(singleton ? [singleton.guard] : [])]),
    holder?.references,
  );
  const writes = new LaterWrites(program, run);
  if (singleton) writes.noteReads(run.run(singleton.construction));
  if (holder && ts.isPropertyDeclaration(holder.source)) writes.noteReads(run.run(holder.value));
  const conflict = runSteps(steps, run, writes);
  for (const code of [server, ...lastSteps]) writes.noteReads(run.run(code));
  const built = holder?.value ?? server;
  const blocker =
    blockerAt('state-changes', conflict) ??
    blockerAt('cached', run.memoHolding(servers)?.cache) ??
    blockerAt('untraced', servers.length > 0 && servers.every((value) => run.makes(value)) ? undefined : server) ??
    blockerAt('cached', singleton || givesNewServer(program, built, run) ? undefined : built) ??
    blockerAt('side-effect', run.firstWith('once')) ??
    blockerAt('close-hook', harmfulCloseHookOf(program, servers, uses, run));
  if (blocker) return blocker;

  const between = inCallees.filter((statement) => !lastSteps.some((step) => step === statement));
  const laterChange =
    writes.firstAtStartUp([...between, ...codeAfter(program, connect)]) ??
    writes.firstInBackground(backgroundCallbacksOf(program, connect));
  return { server, call, parameterPath, holder, steps, lastSteps, singleton, run, laterChange };
}
