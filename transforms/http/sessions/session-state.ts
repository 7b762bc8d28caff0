// A 2026-07-28 client has no session. What depends on one refuses it or takes a handle, so that no state is shared or forgotten unseen.
import { groupBy, unique } from '../../../src/engine/collections.js';
import { defineMessages } from '../../../src/engine/messages.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import type { ImportRequest } from '../../../src/engine/syntax/imports.js';
import { excerpt, literalText, ownerOf } from '../../../src/engine/syntax/nodes.js';
import { replaceRange } from '../../../src/engine/syntax/rewrite.js';
import { styleAt } from '../../../src/engine/syntax/style.js';
import { fixed, manual, review, type Observation } from '../../../src/engine/transform.js';
import { headersArgumentAt } from '../../../src/mcp/credentials.js';
import { commentFor } from '../../../src/mcp/decisions.js';
import { listOf, dependentsLiteralOf, namesOf, someNamesOf, someOf } from '../../../src/mcp/dependents-text.js';
import type { Dependents } from '../../../src/mcp/dependents.js';
import { requestHelper } from '../../../src/mcp/helper-imports.js';
import { programOf, type Program } from '../../../src/mcp/program.js';
import { plansOf, type ServerPlan } from '../../../src/mcp/server-plan.js';
import { addWrapper, allOf, type Addition } from '../../../src/mcp/serving-site.js';
import { helperCallsFor } from '../../../src/mcp/serving.js';
import type { Migration, Settings } from '../../../src/mcp/settings.js';
import { hostBlockersOf, sharesServer } from '../facts/blockers.js';
import { endpointsToMigrateOf, hostsOf, serversAt, type Host } from '../facts/endpoints.js';
import { handlePlanOf, type HandlePlan } from './facts/handles.js';
import { sessionStateOf } from './facts/session-needs.js';
import { nameOfState, usersOf, type State } from './facts/session-state.js';
import { liftedRefusalsOf } from './session-state-release.js';

const WHAT: Readonly<Record<State['form'], readonly [one: string, several: string]>> = {
  keyed: ['is used to look up state by session', 'are used to look up state by session'],
  held: ['keeps state for one session', 'keep state for one session'],
  catalogue: ['changes what the server offers to one session', 'change what the server offers to one session'],
  foreign: ['is created for each session, and may keep state inside another package', ''],
};

const ADVICE: Readonly<Record<State['form'], string>> = {
  keyed: 'Key the state by the signed-in user (`ctx.http.authInfo`), or by an id that the tool takes as an argument.',
  held: 'Move the state out of the code that builds the server, and key it by the signed-in user (`ctx.http.authInfo`) or by a tool argument.',
  catalogue:
    'Decide what to offer while the server is built, for example from the `authInfo` that `createMcpHandler` passes to its factory.',
  foreign: `If it keeps nothing between calls, put ${commentFor('stateless')} above it and run \`mcp-migrate\` again. Otherwise, keep one for each signed-in user.`,
};

function describe(
  states: readonly State[],
  dependents: Dependents,
  couldTakeHandles: boolean,
  staysOld: boolean,
): string {
  const { form } = states[0]!;
  const names = unique(states.map((state) => excerpt(nameOfState(state))));
  const refusal =
    dependents.size > 0
      ? `so they get an error from ${someNamesOf(dependents)}`
      : 'so their lists never show the change';
  const release =
    staysOld || form === 'foreign' ? '' : ' Then remove the names that no longer need a session from `requireSession`.';
  const alternative = couldTakeHandles
    ? ' Or run `mcp-migrate --session-state handle`, which gives new clients a session through a tool argument.'
    : '';
  return `${someOf(names)} ${WHAT[form][Number(names.length > 1)]}. 2026-07-28 clients have no session, ${staysOld ? 'so they would lose that state or share it' : refusal}. ${ADVICE[form]}${release}${alternative}`;
}

/**
 * The states that have one cause: the fields of a class, the locals of a function, or a member that the same code
 * changes in many objects, as a wrapper does with every result. Another package's objects are decided one by one.
 */
function byCause(states: readonly State[]): State[][] {
  const homeOf = ({ form, node }: State): ts.Node =>
    form === 'foreign' ? node : (ts.findAncestor(node, ts.isClassLike) ?? ownerOf(node));
  const isLiteral = ({ node }: State): boolean =>
    [node, node.parent].some((part) => ts.isObjectLiteralExpression(part) || ts.isArrayLiteralExpression(part));
  const alike = [...groupBy(states, (state) => (state.form === 'foreign' ? state : state.uses[0])).values()].flatMap(
    (used) => [...groupBy(used, (state) => (isLiteral(state) ? '' : nameOfState(state).getText())).values()],
  );
  return [...groupBy(alike, ([first]) => homeOf(first!)).values()].map((related) => related.flat());
}

const MESSAGES = defineMessages({
  keyed: describe,
  held: describe,
  catalogue: describe,
  foreign: describe,
  refused:
    '`requireSession` returns an error to 2026-07-28 clients from the tools, prompts and resources that need a session.',
  handles: (tools: string) =>
    `2026-07-28 clients now pass a \`sessionHandle\` argument to ${tools}. A handle expires after an hour without use, and works only on the instance that issued it. When it expires, \`onclose\` runs and \`onsessionclosed\` does not.`,
  released: (names: string) =>
    `2026-07-28 clients can now use ${names}, because a ${commentFor('stateless')} comment says that no session is needed.`,
  'still-refused':
    '`requireSession` still returns an error to 2026-07-28 clients, but `mcp-migrate` finds nothing here that needs a session. Remove the call, and keep the server that it wraps.',
});

/** The tools that a call of `withSessionHandles` lists. */
export function toolsIn({ arguments: [, list] }: ts.CallExpression): Set<string> | 'all' {
  return list && ts.isArrayLiteralExpression(list)
    ? new Set(list.elements.flatMap((name) => literalText(name) ?? []))
    : 'all';
}

/** The helpers that a server passes through, from the inside out. */
function layersFor(
  program: Program,
  near: ts.Node,
  { handled, refused }: HandlePlan,
): { helper: ImportRequest; list: string }[] {
  const style = styleAt(near);
  return [
    ...(handled
      ? [{ name: 'withSessionHandles', list: listOf(handled, style) + headersArgumentAt(program, near) }]
      : []),
    ...(refused.size > 0 ? [{ name: 'requireSession', list: dependentsLiteralOf(refused, style) }] : []),
  ].map(({ name, list }) => ({ list: `, ${list}`, helper: requestHelper(program.project, near, name) }));
}

function guardFor(program: Program, plan: ServerPlan, handlePlan: HandlePlan): Addition {
  const layers = layersFor(program, plan.entry.call, handlePlan);
  return allOf(layers.map(({ helper, list }) => addWrapper(program, plan, helper, list)));
}

/** Gives handles where a run without them wrote `requireSession`. */
function withHandles(program: Program, refusing: ts.CallExpression, handlePlan: HandlePlan): Addition {
  const layers = layersFor(program, refusing, handlePlan);
  const open = layers.map(({ helper }) => `${helper.local}(`).toReversed();
  const inner = refusing.arguments[0]!;
  return {
    fix: [
      ...layers.map(({ helper }) => helper),
      replaceRange(refusing, refusing.getStart(), inner.getStart(), open.join('')),
      replaceRange(refusing, inner.end, refusing.end, layers.map(({ list }) => `${list})`).join('')),
    ],
  };
}

function migrate(host: Host, { sessionState }: Settings): Observation[] {
  const { program } = host;
  const callsOf = (name: string): ts.CallExpression[] => program.callsOfFunction(name).filter(host.has);
  const [refusing, handling] = [callsOf('requireSession'), callsOf('withSessionHandles')];
  const possible = handlePlanOf(host, 'all');
  const handlePlan = handlePlanOf(
    host,
    handling[0] ? toolsIn(handling[0]) : sessionState === 'handle' ? 'all' : new Set(),
  );
  const staysOld = hostBlockersOf(host, sessionState).length > 0;
  const couldTakeHandles = (state: State): boolean => possible.settled.has(state) && handling.length === 0;
  const unsettled = sessionStateOf(host).filter((state) => !handlePlan.settled.has(state));
  const remarks = byCause(unsettled)
    .flatMap((related) => [...groupBy(related, (state) => `${state.form} ${couldTakeHandles(state)}`).values()])
    .map((related) => {
      const states = related.toSorted((a, b) => a.node.pos - b.node.pos);
      const [first] = states as [State];
      return manual(
        first.node,
        MESSAGES[first.form](states, usersOf(program, staysOld ? [] : states), couldTakeHandles(first), staysOld),
      );
    });
  if (staysOld) return remarks;
  if (!handlePlan.handled && handlePlan.refused.size === 0) return remarks;
  const servers = endpointsToMigrateOf(host).flatMap((endpoint) => (endpoint.hasSessions ? serversAt(endpoint) : []));
  const unguarded = plansOf(program).filter(
    ({ entry }) =>
      entry.isHttp &&
      host.has(entry.call) &&
      (servers.length === 0 || entry.servers.some((server) => servers.includes(server))) &&
      ['requireSession', 'withSessionHandles'].every((name) => helperCallsFor(program, entry, name).length === 0),
  );
  const converted = handlePlan.handled && handling.length === 0 ? refusing : [];
  const finding = (at: ts.Node): Observation =>
    handlePlan.handled
      ? review(at, MESSAGES.handles(namesOf(new Map([['tools/call', handlePlan.handled]]))))
      : fixed(at, MESSAGES.refused(), []);
  return [
    ...remarks,
    ...unguarded.map((plan) => ({ ...finding(plan.entry.call), ...guardFor(program, plan, handlePlan) })),
    ...converted.map((call) => ({ ...finding(call), ...withHandles(program, call, handlePlan) })),
  ];
}

export const sessionState: Migration = {
  id: 'session-state',
  after: ['http-sessions'],
  role: 'needed',
  messages: MESSAGES,
  run(project, settings) {
    const program = programOf(project);
    const separate = hostsOf(program).filter((host) => !sharesServer(host));
    const hosts = separate.filter((host) => sessionStateOf(host).length > 0);
    const lifted = separate.flatMap(liftedRefusalsOf);
    const earlier = program
      .callsOfFunction('requireSession')
      .filter((call) => !hosts.some((host) => host.has(call)) && !lifted.some((refusal) => refusal.call === call));
    return [
      ...lifted.map(({ call, released, fix }) => fixed(call, MESSAGES.released(namesOf(released)), fix)),
      ...hosts.flatMap((host) => migrate(host, settings)),
      ...earlier.map((call) => manual(call, MESSAGES['still-refused']())),
    ];
  },
};
