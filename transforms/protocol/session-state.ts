// A 2026-07-28 client has no session. What depends on one refuses it, so that no state is shared or forgotten unseen.
import { ts } from 'ts-morph';
import { requestHelper } from '../../src/analysis/helper-imports.js';
import { clearHostsOf } from '../../src/analysis/http/barriers.js';
import { frontsOf, type Host } from '../../src/analysis/http/endpoints.js';
import { sessionStateOf } from '../../src/analysis/http/session-needs.js';
import type { State } from '../../src/analysis/http/session-state.js';
import { programOf } from '../../src/analysis/program.js';
import { dependentsOf, type Dependents } from '../../src/analysis/sdk/dependents.js';
import { unique } from '../../src/engine/collections.js';
import type { Project } from '../../src/engine/project.js';
import { excerpt, isAssignment, unwrap } from '../../src/engine/syntax/nodes.js';
import { wrapInCall } from '../../src/engine/syntax/rewrite.js';
import { styleAt } from '../../src/engine/syntax/style.js';
import { fixed, manual, type Observation } from '../../src/engine/transform.js';
import type { Migration } from '../settings.js';
import { literalOf, namesOf } from './dependents-text.js';

const WHAT: Readonly<Record<State['form'], string>> = {
  keyed: 'is looked up by session',
  held: 'lasts as long as a session',
  catalogue: 'changes what one session is offered',
  foreign: 'is made for each session by another package, and may keep state',
};

function describe({ node, form }: State, dependents: Dependents): string {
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
  return `${excerpt(named)} ${WHAT[form]}. New clients have no session, ${refusal}. ${advice} Then take it out of \`requireSession\`.`;
}

function migrate(project: Project, host: Host): Observation[] {
  const { program } = host;
  const states = sessionStateOf(host);
  const dependents = dependentsOf(
    program,
    states.flatMap(({ uses }) => uses),
  );
  const isGuarded = (receiver: ts.Node): boolean =>
    ts.isCallExpression(receiver) && program.sdkNameOf(receiver.expression) === 'requireSession';
  const receivers = unique(
    frontsOf(host).flatMap(({ hasSessions, connections }) => (hasSessions && dependents.size > 0 ? connections : [])),
  ).map(({ receiver }) => receiver);
  return [
    ...states.map((state) => manual(state.node, state.form, describe(state, dependentsOf(program, state.uses)))),
    ...receivers
      .filter((receiver) => !isGuarded(unwrap(receiver)))
      .map((receiver) => {
        const helper = requestHelper(project, receiver, 'requireSession');
        return fixed(receiver, 'refused', 'What depends on a session refuses requests that have none.', [
          helper,
          ...wrapInCall(receiver, helper.local, `, ${literalOf(dependents, styleAt(receiver))}`),
        ]);
      }),
  ];
}

export const sessionState: Migration = {
  id: 'session-state',
  role: 'needed',
  run(project) {
    const program = programOf(project);
    const hosts = clearHostsOf(program).filter((host) => sessionStateOf(host).length > 0);
    const earlier = program.callsOfFunction('requireSession').filter((call) => !hosts.some((host) => host.has(call)));
    return [
      ...hosts.flatMap((host) => migrate(project, host)),
      ...earlier.map((call) =>
        manual(
          call,
          'still-refused',
          'This refuses new clients what depends on a session. Once nothing does, remove the call.',
        ),
      ),
    ];
  },
};
