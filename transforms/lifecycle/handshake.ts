// Revision 2026-07-28 has no handshake. Each request says who is calling, and the first one runs the hooks.
import { groupBy } from '../../src/engine/collections.js';
import { basename } from '../../src/engine/paths.js';
import type { ts } from '../../src/engine/syntax/compiler.js';
import { fileOf, invocationOf } from '../../src/engine/syntax/nodes.js';
import { manual, review, type Observation } from '../../src/engine/transform.js';
import { isServedByEarlierHelpers } from '../../src/mcp/helper-earlier.js';
import { getterReadsOf } from '../../src/mcp/hooks.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { listsWithoutRootsOf } from '../../src/mcp/roots.js';
import { plansOf, type ServerPlan } from '../../src/mcp/server-plan.js';
import { connectionsOf } from '../../src/mcp/serving.js';
import type { Migration } from '../../src/mcp/settings.js';
import { handshakeBlockersOf, type HandshakeBlocker } from './facts/blockers.js';
import { hooksByNeed } from './facts/logging-hooks.js';
import { isOnV2 } from './facts/on-v2.js';
import { runsBeforeAnyClient } from './facts/start-up-uses.js';
import { MESSAGES } from './handshake-messages.js';
import { rewriteReads } from './handshake-reads.js';
import { rewriteRoots } from './handshake-roots.js';
import { hasWrapper, removeUnneeded, runHooks, wrapWith } from './handshake-serving.js';

/** Over HTTP the SDK fills in the getters, and `transforms/http/hooks.ts` handles the hooks. */
function migrate(program: Program, plans: readonly ServerPlan[]): Observation[] {
  const { call } = plans[0]!.entry;
  const onStdio = plans.filter(({ entry }) => !entry.isHttp);
  if (onStdio.length === 0) return rewriteRoots(program, call);
  const { needed, logging } = hooksByNeed(program, call);
  const { found, needsMemory } = rewriteReads(program, call, needed.length > 0, logging);
  const serve = (plan: ServerPlan): Observation[] => {
    if (needed.length > 0) return runHooks(program, plan);
    return needsMemory ? wrapWith(program, plan, 'rememberClient', MESSAGES.remembered('served')) : [];
  };
  const isLeft = plans.length === onStdio.length && !hasWrapper(program, plans[0]!.entry, 'withInitializedSync');
  const reviews = (isLeft ? logging : []).map(({ node, name }) => review(node, MESSAGES['only-logs'](name)));
  return [...onStdio.flatMap(serve), ...found, ...rewriteRoots(program, call), ...reviews];
}

function report(program: Program, { node, reason, name }: HandshakeBlocker): Observation[] {
  if (reason !== 'left-alone') return [manual(node, MESSAGES[reason](name))];
  // A finding in a file that is left alone is not shown.
  const place = [...connectionsOf(program), ...plansOf(program).map(({ entry }) => entry)].find(({ call }) =>
    program.inGroupOf(call, node),
  );
  return place ? [manual(place.call, MESSAGES[reason](name, basename(fileOf(node))))] : [];
}

export const handshake: Migration = {
  id: 'handshake',
  after: ['http-sessions'],
  role: 'needed',
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    const isOurs = (node: ts.Node): boolean => !isServedByEarlierHelpers(program, node, 'handshake');
    const plans = plansOf(program).filter(({ entry }) => isOurs(entry.call));
    const isServed = (node: ts.Node): boolean => plans.some(({ entry }) => program.inGroupOf(entry.call, node));
    const groups = groupBy(plans, ({ entry }) => program.graph.groupOf(fileOf(entry.call)));
    return [
      ...handshakeBlockersOf(program)
        .filter(({ node }) => isOurs(node) && isOnV2(program, node))
        // `handshake-handlers` has already reported the handlers that it could not convert.
        .filter(({ reason, node }) => reason !== 'handshake-handler' || isServed(node))
        .flatMap((blocker) => report(program, blocker)),
      ...getterReadsOf(program)
        .flatMap(({ node }) => invocationOf(node) ?? [])
        .filter((read) => isServed(read) && runsBeforeAnyClient(program, read))
        .map((read) => review(read, MESSAGES['never-known'](read))),
      ...listsWithoutRootsOf(program)
        .filter(isServed)
        .map((list) => manual(list, MESSAGES['list-without-roots']())),
      ...plans.flatMap((plan) => removeUnneeded(program, plan)),
      ...[...groups.values()].flatMap((group) => migrate(program, group)),
    ];
  },
};
