// Whether the code that built the one server may run for every HTTP request, while other such servers live.
import { GLOBAL, Value } from '../../../../src/analysis/flow/cells.js';
import { isDynamicImport } from '../../../../src/analysis/loads.js';
import { writesTo } from '../../../../src/analysis/writes.js';
import { closure, unique } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  contains,
  invocationOf,
  isAccess,
  isAssignment,
  isInvocation,
  isWritten,
  methodCall,
  outermost,
} from '../../../../src/engine/syntax/nodes.js';
import { isAwaited, requestCodeOf } from '../../../../src/mcp/call-graph.js';
import { isInLogCall } from '../../../../src/mcp/logging.js';
import { Program } from '../../../../src/mcp/program.js';
import { onlyComputes, variesByCall } from '../../../../src/mcp/purity.js';
import { Region } from '../../../../src/mcp/region.js';
import { harmfulCloseHookOf } from '../../../stdio/facts/close-hooks.js';
import { memberUsesOf } from '../../../stdio/facts/later-uses.js';
import { LaterWrites } from '../../../stdio/facts/later-writes.js';
import { Blocker, blockerAt } from '../../../stdio/facts/blocker.js';
import { Rerun } from '../../../stdio/facts/rerun.js';
import { backgroundCallbacksOf } from '../../../stdio/facts/start-up.js';
import type { Steps } from '../../../stdio/facts/steps.js';
import { runSteps } from '../../../stdio/facts/trace.js';
import { heldStateOf } from '../../sessions/facts/held-state.js';

/** Code that builds a server, in the order in which it runs. */
export interface BuildCode {
  /** The statements that use the server, for each place that holds it. */
  steps: Steps[];
  /** The expressions that build it and are in no such statement. */
  values: ts.Node[];
  /** The places that name the server's variables and fields. */
  holders: ts.Node[];
  /** The assignments that store the server. */
  sources: ts.Node[];
  /** The expressions in that code that only fetch the server. */
  skipped: ts.Node[];
  /** What start-up runs after the build. */
  later: ts.Node[];
  connects: ts.Node[];
}

/** Whether a node calls another service. Each request would wait for its answer, and might get a different one. */
function asksAnotherService(program: Program, node: ts.Node): boolean {
  if (!ts.isCallExpression(node) || isDynamicImport(node)) return false;
  return program.flow.valuesOf(node.expression).some((callee) => {
    if (callee.kind !== 'external' && callee.kind !== 'opaque') return false;
    if (callee.module === GLOBAL) return callee.path[0] === 'fetch';
    const isWaitedFor = isAwaited(node) || methodCall(node.parent.parent)?.name === 'then';
    return isWaitedFor && !onlyComputes(callee) && !/^(node:)?fs\b/.test(callee.module ?? '');
  });
}

/** A write to what outlives the build must leave the same there each time, and undo nobody else's. */
function harmfulWriteOf(program: Program, run: Rerun): ts.Node | undefined {
  const varies = (): boolean =>
    [...run.nodes].some(
      (node) => isInvocation(node) && !isInLogCall(node) && program.flow.valuesOf(node.expression).some(variesByCall),
    );
  const siteOf = (target: ts.Node): ts.Node =>
    isWritten(target) ? outermost(target).parent : (invocationOf(accessOn(target) ?? target) ?? target.parent);
  const isHarmful = (target: ts.Node): boolean => {
    const site = siteOf(target);
    const given = isAssignment(site) ? [site.right] : ts.isCallExpression(site) ? site.arguments : [];
    const stored = closure(
      given.flatMap((node) => program.flow.lineageOf(node)),
      ({ contents }) => contents.values,
    );
    const isOfServer = (value: Value): boolean =>
      run.makes(value) || (value.owner !== undefined && run.makes(value.owner));
    const others = writesTo(program, isWritten(target) && isAccess(target) ? target.expression : target);
    return [...stored].some(isOfServer) || others.some((other) => !run.nodes.has(other)) || varies();
  };
  const found = run.overwritten.find((target) => !run.proven.has(target) && isHarmful(target));
  return found && siteOf(found);
}

/** The state that each build would make anew. */
export function ownStateOf(
  program: Program,
  { steps, values, sources, skipped }: BuildCode,
  servers: readonly Value[],
): ts.Node[] {
  // Storing the one server is no sign that what it holds is kept for the process.
  const roots = [...values, ...steps.flatMap(({ groups }) => groups.flat())].flatMap((root) => {
    const source = sources.find((found) => contains(root, found));
    if (skipped.some((node) => source && contains(source, node))) return [];
    return source && isAssignment(source) ? source.right : root;
  });
  return heldStateOf(program, servers, new Region(program, roots)).map(({ node }) => node);
}

/** Returns the code as it runs again, or what keeps it from that. */
export function repeatedBuildOf(program: Program, code: BuildCode, servers: readonly Value[]): Rerun | Blocker {
  const { steps, values, holders, skipped, later, connects } = code;
  const hoisted = steps.flatMap((found) => found.hoisted);
  const run = new Rerun(program, new Set([...hoisted, ...skipped]), holders);
  const writes = new LaterWrites(program, run);
  for (const value of values) writes.noteReads(run.run(value));
  const conflict = steps.map((found) => runSteps(found, run, writes)).find(Boolean);

  const background = unique([
    ...connects.flatMap((call) => backgroundCallbacksOf(program, call)),
    ...requestCodeOf(program),
  ]);
  const isMade = servers.length > 0 && servers.every((server) => run.makes(server));
  return (
    blockerAt('cached', run.memoHolding(servers)?.cache) ??
    blockerAt('untraced', isMade ? undefined : connects[0]) ??
    blockerAt(
      'side-effect',
      run.firstWith('once') ??
        [...run.nodes].find((node) => !run.proven.has(node) && asksAnotherService(program, node)),
    ) ??
    blockerAt('overwrites', harmfulWriteOf(program, run)) ??
    blockerAt('own-state', ownStateOf(program, code, servers)[0]) ??
    blockerAt('close-hook', harmfulCloseHookOf(program, servers, memberUsesOf(program, servers), run)) ??
    blockerAt('state-changes', conflict ?? writes.firstAtStartUp(later) ?? writes.firstInBackground(background)) ??
    run
  );
}
