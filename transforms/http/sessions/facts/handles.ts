// Which of a host's session state a handle can stand for.
import { memoize, unique } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { ANY_PREFIX, addDependents, type Dependents } from '../../../../src/mcp/dependents.js';
import { endpointsToMigrateOf, serversAt, type Host } from '../../facts/endpoints.js';
import { sessionSignsOf } from '../../facts/session-signs.js';
import { sessionUpkeepOf } from './session-upkeep.js';
import { sessionStateOf } from './session-needs.js';
import { handlerNodesOf, usersOf, type State } from './session-state.js';

type Tools = Set<string> | 'all';

export interface HandlePlan {
  /** The tools that take a handle. */
  handled: Tools | undefined;
  refused: Dependents;
  /** The state that nothing is refused for. */
  settled: Set<State>;
}

/** Whether the host files something under a session's id as it opens. Under a handle, the handlers would find nothing. */
const preparesSessions = memoize((host: Host): boolean => {
  const signs = sessionSignsOf(host);
  const nodes = new Set(handlerNodesOf(host.program, unique(endpointsToMigrateOf(host).flatMap(serversAt))));
  const stores = [...nodes].flatMap((node) => signs.storesIn(node));
  return (
    stores.some(({ insertions }) => insertions.some(({ site }) => !nodes.has(site))) ||
    signs.hooks('onsessioninitialized').some((hook) => !sessionUpkeepOf(host).onlyLogs(hook))
  );
});

const usesHandleName = memoize((host: Host): boolean =>
  host.nodes.some((node) => (ts.isIdentifier(node) || ts.isStringLiteralLike(node)) && node.text === 'sessionHandle'),
);

/** A handle goes by a tool's whole name. */
const isPrefixed = (names: Tools): boolean => names !== 'all' && [...names].some((name) => name.startsWith(ANY_PREFIX));

const includes = (tools: Tools, names: Tools): boolean =>
  tools === 'all' || (names !== 'all' && [...names].every((name) => tools.has(name)));

/** `allowed` are the tools that may be given a handle. */
export function handlePlanOf(host: Host, allowed: Tools): HandlePlan {
  const [handled, refused]: [Dependents, Dependents] = [new Map(), new Map()];
  const settled = new Set<State>();
  for (const state of sessionStateOf(host)) {
    const isPortable =
      !usesHandleName(host) && !state.needsRealSession && !(state.form === 'keyed' && preparesSessions(host));
    const dependents = [...usersOf(host.program, [state])];
    const takesHandle = ([method, names]: (typeof dependents)[number]): boolean =>
      isPortable && method === 'tools/call' && !isPrefixed(names) && includes(allowed, names);
    for (const dependent of dependents) addDependents(takesHandle(dependent) ? handled : refused, ...dependent);
    if (dependents.length > 0 && dependents.every(takesHandle)) settled.add(state);
  }
  // A handle would get a tool past `requireSession`.
  const [wanted, barred = new Set<string>()] = [handled.get('tools/call'), refused.get('tools/call')];
  if (!wanted || barred === 'all' || isPrefixed(barred) || (wanted === 'all' && barred.size > 0))
    return {
      handled: undefined,
      refused: usersOf(host.program, sessionStateOf(host)),
      settled: new Set(),
    };
  const rest = wanted === 'all' ? wanted : new Set([...wanted].filter((name) => !barred.has(name)));
  return { handled: rest === 'all' || rest.size > 0 ? rest : undefined, refused, settled };
}
