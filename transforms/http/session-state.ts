// A 2026-07-28 client has no session. What depends on one refuses it or takes a handle, so that no state is shared or forgotten unseen.
import { requestHelper } from '../../src/mcp/helper-imports.js';
import { stateOfEveryTool, statefulHostsOf } from './facts/barriers.js';
import { frontsOf, type Host } from './facts/endpoints.js';
import { divideByHandles, type Division } from './facts/handles.js';
import { sessionStateOf } from './facts/session-needs.js';
import type { State } from './facts/session-state.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { dependentsOf, type Dependents } from '../../src/mcp/dependents.js';
import { unique } from '../../src/engine/collections.js';
import { defineMessages } from '../../src/engine/messages.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { excerpt, isAssignment, literalText } from '../../src/engine/syntax/nodes.js';
import { replaceRange, wrap } from '../../src/engine/syntax/rewrite.js';
import { styleAt } from '../../src/engine/syntax/style.js';
import { fixed, manual, review, type Fix, type Observation } from '../../src/engine/transform.js';
import type { Migration, Settings } from '../../src/mcp/settings.js';
import { listOf, literalOf, namesOf } from '../../src/mcp/dependents-text.js';

const WHAT: Readonly<Record<State['form'], string>> = {
  keyed: 'is looked up by session',
  held: 'lasts as long as a session',
  catalogue: 'changes what one session is offered',
  foreign: 'is made for each session by another package, and may keep state',
};

function describe({ node, form }: State, dependents: Dependents, couldTakeHandles: boolean, staysOld: boolean): string {
  const nameOf = (holder: ts.Node): ts.Node | undefined =>
    isAssignment(holder)
      ? holder.left
      : ts.isPropertyAccessExpression(holder)
        ? holder
        : (holder as ts.NamedDeclaration).name;
  const named = nameOf(node) ?? (ts.isCallExpression(node) ? undefined : nameOf(node.parent)) ?? node;
  const advice =
    form === 'foreign'
      ? 'If it keeps none, say so with a `mcp-migrate-ignore session-state` comment.'
      : 'Key it by the signed-in user, or pass it as an argument.';
  const refusal =
    dependents.size > 0 ? `so they are refused by ${namesOf(dependents)}` : 'so their lists show it as it starts';
  const alternative = couldTakeHandles ? ' Or run again with --session-state handle.' : '';
  if (staysOld) return `${excerpt(named)} ${WHAT[form]}. New clients have no session. ${advice}${alternative}`;
  return `${excerpt(named)} ${WHAT[form]}. New clients have no session, ${refusal}. ${advice} Then take it out of \`requireSession\`.${alternative}`;
}

const MESSAGES = defineMessages({
  keyed: describe,
  held: describe,
  catalogue: describe,
  foreign: describe,
  refused: 'What depends on a session refuses requests that have none.',
  handles: (tools: string) =>
    `New clients pass ${tools} a \`sessionHandle\`. It lasts an hour unused, and works only on the instance that minted it. \`onclose\` runs when it ends, and \`onsessionclosed\` does not.`,
  'still-refused': 'This refuses new clients what depends on a session. Once nothing does, remove the call.',
});

/** The tools that a call of `withSessionHandles` lists. */
function toolsIn({ arguments: [, list] }: ts.CallExpression): Set<string> | 'all' {
  return list && ts.isArrayLiteralExpression(list)
    ? new Set(list.elements.flatMap((name) => literalText(name) ?? []))
    : 'all';
}

/** `earlier` is a call of `requireSession` from a run without handles. */
function guardFix(program: Program, served: ts.Node, { handled, refused }: Division, earlier?: ts.CallExpression): Fix {
  const style = styleAt(served);
  const layers = [
    ...(handled ? [{ name: 'withSessionHandles', list: listOf(handled, style) }] : []),
    ...(refused.size > 0 ? [{ name: 'requireSession', list: literalOf(refused, style) }] : []),
  ].map(({ name, list }) => ({ list, helper: requestHelper(program.project, served, name) }));
  const open = layers
    .map(({ helper }) => `${helper.local}(`)
    .toReversed()
    .join('');
  const close = layers.map(({ list }) => `, ${list})`).join('');
  const inner = earlier?.arguments[0];
  return [
    ...layers.map(({ helper }) => helper),
    ...(earlier && inner
      ? [
          replaceRange(earlier, earlier.getStart(), inner.getStart(), open),
          replaceRange(earlier, inner.end, earlier.end, close),
        ]
      : wrap(served, open, close)),
  ];
}

function migrate(host: Host, { sessionState }: Settings): Observation[] {
  const { program } = host;
  const callsOf = (name: string): ts.CallExpression[] => program.callsOfFunction(name).filter(host.has);
  const [refusing, handling] = [callsOf('requireSession'), callsOf('withSessionHandles')];
  const possible = divideByHandles(host, 'all');
  const division = divideByHandles(
    host,
    handling[0] ? toolsIn(handling[0]) : sessionState === 'handle' ? 'all' : new Set(),
  );
  const staysOld = !division.handled && stateOfEveryTool(host) !== undefined;
  const remarks = sessionStateOf(host)
    .filter((state) => !division.settled.has(state))
    .map((state) => {
      const couldTakeHandles = possible.settled.has(state) && handling.length === 0;
      return manual(
        state.node,
        MESSAGES[state.form](state, dependentsOf(program, state.uses), couldTakeHandles, staysOld),
      );
    });
  if (staysOld) return remarks;
  const receivers = unique(frontsOf(host).flatMap(({ hasSessions, connections }) => (hasSessions ? connections : [])))
    .map(({ receiver }) => receiver)
    .filter((receiver) => ![...refusing, ...handling].includes(receiver as ts.CallExpression));
  const converted = division.handled && handling.length === 0 ? refusing : [];
  const guard = (served: ts.Node, earlier?: ts.CallExpression): Observation[] => {
    if (!division.handled && division.refused.size === 0) return [];
    const fix = guardFix(program, served, division, earlier);
    if (!division.handled) return [fixed(served, MESSAGES.refused(), fix)];
    const tools = namesOf(new Map([['tools/call', division.handled]]));
    return [review(served, MESSAGES.handles(tools), fix)];
  };
  return [
    ...remarks,
    ...receivers.flatMap((served) => guard(served)),
    ...converted.flatMap((call) => guard(call, call)),
  ];
}

export const sessionState: Migration = {
  id: 'session-state',
  after: ['shared-stdio'],
  role: 'needed',
  messages: MESSAGES,
  run(project, settings) {
    const program = programOf(project);
    const hosts = statefulHostsOf(program);
    const earlier = program.callsOfFunction('requireSession').filter((call) => !hosts.some((host) => host.has(call)));
    return [
      ...hosts.flatMap((host) => migrate(host, settings)),
      ...earlier.map((call) => manual(call, MESSAGES['still-refused']())),
    ];
  },
};
