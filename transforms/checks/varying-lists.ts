// In 2026-07-28 a list may differ by the caller's authorization, and not by connection.
import type { ts } from 'ts-morph';
import { defineMessages } from '../../src/engine/messages.js';
import { excerpt, fileOf } from '../../src/engine/syntax/nodes.js';
import { manual, review, type Observation } from '../../src/engine/transform.js';
import { namesOf } from '../../src/mcp/dependents-text.js';
import { dependentsOf } from '../../src/mcp/dependents.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import type { Migration } from '../../src/mcp/settings.js';
import { migratableHostsOf } from '../http/facts/blockers.js';
import { sessionStateOf } from '../http/sessions/facts/session-needs.js';
import {
  registrationsBySessionOf,
  sessionIdsInListsOf,
  sideEffectsOnListsOf,
} from '../http/sessions/facts/varying-lists.js';
import { byServer } from './by-server.js';

const BY_CALLER = "Decide by the caller's authorization (`authInfo`), or list the same for everyone.";

const MESSAGES = defineMessages({
  'session-list': (id: ts.Node) =>
    `This list depends on ${excerpt(id)}. New clients have no session, and protocol 2026-07-28 forbids lists that vary by connection. ${BY_CALLER}`,
  'session-registration': (call: ts.Node) =>
    `${excerpt(call)} depends on the session id. New clients have no session, and protocol 2026-07-28 forbids lists that vary by connection. ${BY_CALLER}`,
  'side-effect': (names: string) =>
    `A request for ${names} can change which tools or prompts are listed. That still works, but protocol 2026-07-28 forbids it. List them all from the start, and have each one tell the caller what to do first.`,
});

function sideEffects(program: Program, reported: ReadonlySet<ts.Node>): Observation[] {
  return byServer(program, sideEffectsOnListsOf(program))
    .filter((calls) => !calls.some((call) => reported.has(call)))
    .map((calls) => review(calls[0], MESSAGES['side-effect'](namesOf(dependentsOf(program, calls)))));
}

export const varyingLists: Migration = {
  id: 'varying-lists',
  after: ['shared-stdio'],
  messages: MESSAGES,
  run(project, settings) {
    const program = programOf(project);
    // Only a list that may vary is worth the search for state.
    const mayVary = sessionIdsInListsOf(program).length + sideEffectsOnListsOf(program).length > 0;
    const states = (mayVary ? migratableHostsOf(program, settings) : []).flatMap(sessionStateOf);
    const reported = new Set(states.flatMap(({ uses }) => uses));
    return [
      ...sessionIdsInListsOf(program)
        .filter((id) => !reported.has(id))
        .map((id) => manual(id, MESSAGES['session-list'](id))),
      ...registrationsBySessionOf(program).map((call) => manual(call, MESSAGES['session-registration'](call))),
      ...sideEffects(program, reported),
    ].filter(({ at }) => !program.graph.usesV1(fileOf(at as ts.Node)));
  },
};
