// A project that release 0.1 migrated keeps its helpers. This tells its owner of the faults that they have there.
import { hasOption } from '../../src/analysis/sources.js';
import { groupBy } from '../../src/engine/collections.js';
import { defineMessages } from '../../src/engine/messages.js';
import type { Project } from '../../src/engine/project.js';
import type { ts } from '../../src/engine/syntax/compiler.js';
import { excerpt, fileOf, keyOf } from '../../src/engine/syntax/nodes.js';
import { manual, placeOf, review, type Observation } from '../../src/engine/transform.js';
import { shown } from '../../src/engine/workspace.js';
import { faultyModulesOf, isAnsweredByEarlierHelper, retiredCallsAt } from '../../src/mcp/helper-earlier.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { requestsOf, returnedQuestionsOf } from '../../src/mcp/question-sites.js';
import { hasRole } from '../../src/mcp/sdk/roles.js';
import { entriesOf, type Entry } from '../../src/mcp/serving.js';
import type { Migration } from '../../src/mcp/settings.js';
import { hookRunsNear, setUpWithHooksAt } from '../http/facts/hook-runs.js';
import { drainsOf } from '../http/host/facts/drains.js';
import { metersOf } from '../http/host/facts/metering.js';
import { bufferOf } from '../http/host/facts/open-streams.js';
import { requestScopesOf } from '../http/host/facts/request-scope.js';
import { hostsServing, type ServedHost } from '../http/host/facts/served-hosts.js';
import { jobsAround, sharedWorkOf } from '../questions/suspended/async-context.js';
import { waitingAmong } from '../questions/suspended/serving.js';
import { pipingFileOf } from '../stdio/piped-input.js';
import {
  outdatedCopiesIn,
  outdatedCopiesNear,
  partialCheckOf,
  stateOfDeletedSessions,
  unseenCredentialOf,
} from './facts/first-release.js';

const MIGRATE_ANEW = "To get today's form, go back to the code for SDK v1 and run `mcp-migrate` again.";

const fault = (text: string): string => `${text} ${MIGRATE_ANEW}`;

const MESSAGES = defineMessages({
  'shared-caller': (read: ts.Node) =>
    fault(
      `${excerpt(read)} may tell users apart, and release 0.1's \`principalOf\` does not read it. One user can then resume or evict another's waiting call, or use their handle or task. Have it read that.`,
    ),
  'changes-across-users': (read: ts.Node) =>
    fault(
      `${excerpt(read)} may tell users apart, and release 0.1's \`principalOf\` does not read it. A new client that listens can then hear another user's changes. Have it read that.`,
    ),
  'request-scope': (scope: ts.Node) =>
    fault(
      `${excerpt(scope)} ties something to the HTTP request. A new client's request ends at a question, so it is released while release 0.1's \`withQuestions\` keeps the handler waiting.`,
    ),
  'other-call': (name: string) =>
    fault(
      `\`${name}\` may run in a queue or a worker. Release 0.1's \`withQuestions\` can then send its question on an unrelated call.`,
    ),
  metered: (effect: ts.Node) =>
    fault(
      `${excerpt(effect)} runs for each request, and a new client sends its call again with each answer. If it bills or counts calls, one with a question counts more than once.`,
    ),
  'earlier-roots': fault(
    "Release 0.1's `withRoots` keeps the roots of an earlier request, so a call that declares none runs with them.",
  ),
  'hook-effect': (hook: string, effect: ts.Node) =>
    fault(
      `\`${hook}\` runs ${excerpt(effect)}, which happened once for each client. Release 0.1's \`withHandshake\` runs it for each request of a new client.`,
    ),
  'holds-up-shutdown': (drain: ts.Node) =>
    fault(`${excerpt(drain)} waits for new clients' \`subscriptions/listen\` streams, which release 0.1 does not end.`),
  buffered: (buffer: ts.Node) =>
    fault(
      `${excerpt(buffer)} waits for the end of a response. That of \`subscriptions/listen\` stays open, and release 0.1 invites new clients to send it.`,
    ),
  'deleted-sessions': (state: ts.Node) =>
    fault(
      `${excerpt(state)} is made anew for each request. If release 0.1 deleted this server's sessions, it lasted for one, and old clients have lost it.`,
    ),
  'unguarded-route': (test: ts.Node) =>
    fault(
      `${excerpt(test)} may keep a check of credentials off the route that release 0.1 added beside HTTP+SSE. Call that route without credentials to see.`,
    ),
  'piped-input': (file: string) =>
    fault(`${file} pipes requests in and ends the input. As release 0.1 left it, the server then drops their answers.`),
  'old-helpers': (waiting: number) =>
    [
      'These helpers are of release 0.1, and none of its known faults was found here.',
      waiting > 0 &&
        `\`withQuestions\` has the handlers of ${waiting === 1 ? 'one question' : `${waiting} questions`} wait in one process, and does so for any that you add.`,
      MIGRATE_ANEW,
    ]
      .filter(Boolean)
      .join(' '),
});

const calls = (program: Program, near: ts.Node, ...names: string[]): boolean =>
  retiredCallsAt(program, near, names).length > 0;

const waitingNear = (program: Program, near: ts.Node): ReturnType<typeof requestsOf> =>
  calls(program, near, 'withQuestions')
    ? waitingAmong(program, requestsOf(program)).filter(({ node }) => program.inGroupOf(near, node))
    : [];

function questionFaults(host: ServedHost): Observation[] {
  const { program, entries } = host;
  const isWaiting = waitingNear(program, entries[0]!.call).length > 0;
  const asks =
    isWaiting ||
    returnedQuestionsOf(program).some((node) => host.has(node) && isAnsweredByEarlierHelper(program, node));
  // A new client's request passes all the code of these hosts, for they have no branch on its era.
  const isDead = (): boolean => false;
  return [
    ...(isWaiting ? requestScopesOf(host, isDead) : []).map((scope) => manual(scope, MESSAGES['request-scope'](scope))),
    ...(asks ? metersOf(host, isDead) : [])
      .filter(({ isRateLimit }) => !isRateLimit)
      .map(({ at, effect }) => manual(at, MESSAGES.metered(effect))),
  ];
}

function callerFaults(host: ServedHost): Observation[] {
  const { program, entries } = host;
  const near = entries[0]!.call;
  const read = unseenCredentialOf(host);
  if (!read) return [];
  const holds = (name: RegExp): boolean => outdatedCopiesNear(program, near).some((copy) => name.test(copy.name));
  const isBound = waitingNear(program, near).length > 0 || holds(/^(withSessionHandles|ownerOfTasks)$/);
  return [
    ...(isBound ? [manual(read, MESSAGES['shared-caller'](read))] : []),
    ...(holds(/^listenOnHttp$/) ? [manual(read, MESSAGES['changes-across-users'](read))] : []),
  ];
}

function hookFaults({ program, entries }: ServedHost): Observation[] {
  const entry = entries.find(({ call }) => calls(program, call, 'withHandshake', 'withRoots'));
  const runs = entry && hookRunsNear(program, entry.call, setUpWithHooksAt(program, entry));
  return runs && 'effect' in runs ? [manual(runs.hook.node, MESSAGES['hook-effect'](runs.hook.name, runs.effect))] : [];
}

function listenFaults(host: ServedHost): Observation[] {
  const { program, entries, nodes } = host;
  // `McpServer` declares `listChanged` by itself.
  const takesListens = ({ call, servers }: Entry): boolean =>
    !hasOption(program, call, 1, 'maxSubscriptions') &&
    (servers.some((server) => hasRole(server, 'mcp-server')) ||
      nodes.some((node) => /^(listChanged|subscribe)$/.test(keyOf(node) ?? '')));
  if (!entries.some(takesListens)) return [];
  const [drain] = program.callsOfFunction('endListensOnClose').some(host.has) ? [] : drainsOf(host);
  const buffer = bufferOf(host);
  return [
    ...(drain ? [manual(drain.node, MESSAGES['holds-up-shutdown'](drain.node))] : []),
    ...(buffer ? [manual(buffer, MESSAGES.buffered(buffer))] : []),
  ];
}

function sessionFaults(host: ServedHost): Observation[] {
  const check = partialCheckOf(host);
  return [
    ...stateOfDeletedSessions(host).map((state) => manual(state, MESSAGES['deleted-sessions'](state))),
    ...(check ? [manual(check, MESSAGES['unguarded-route'](check))] : []),
  ];
}

function pipingFaults(program: Program, { call }: Entry): Observation[] {
  const { project } = program;
  const isMended = program.callsOfFunction('stdinWithoutEnd').some((found) => program.inGroupOf(call, found));
  const file = !isMended && pipingFileOf(project, project.packageOf(fileOf(call)));
  return file ? [manual(call, MESSAGES['piped-input'](shown(project, file)))] : [];
}

/** `entries` are those of one group of files. */
function faultsOf(program: Program, entries: readonly Entry[]): Observation[] {
  const near = entries[0]!.call;
  const stdio = entries.find(({ isHttp }) => !isHttp);
  // Over HTTP a call has a server of its own, which no other call's question reaches.
  const queued = (stdio || calls(program, near, 'standInFor') ? waitingNear(program, near) : []).filter(
    ({ node }) => sharedWorkOf(program, node) ?? jobsAround(program, node)[0],
  );
  return [
    ...hostsServing(program, entries).flatMap((host) =>
      [callerFaults, questionFaults, hookFaults, listenFaults, sessionFaults].flatMap((find) => find(host)),
    ),
    ...queued.map(({ node, name }) => manual(node, MESSAGES['other-call'](name))),
    ...retiredCallsAt(program, near, ['withRoots']).map((call) => manual(call, MESSAGES['earlier-roots']())),
    ...(stdio ? pipingFaults(program, stdio) : []),
  ];
}

export const earlierRelease: Migration = {
  id: 'earlier-release',
  after: ['notifications'],
  messages: MESSAGES,
  run(project) {
    const modules = [...project.sources.keys()].filter((file) => outdatedCopiesIn(project, file).length > 0);
    if (modules.length === 0) return [];
    const program = programOf(project);
    const groupOf = (file: string): readonly string[] => program.graph.groupOf(file);
    const entries = entriesOf(program).filter(({ call }) => outdatedCopiesNear(program, call).length > 0);
    const faults = [...groupBy(entries, ({ call }) => groupOf(fileOf(call))).values()].flatMap((own) =>
      faultsOf(program, own),
    );
    const sound = modules.filter((module) => !faults.some(({ at }) => groupOf(placeOf(at).file).includes(module)));
    for (const module of modules) if (!sound.includes(module)) faultyModulesOf(project).add(module);
    return [
      ...faults,
      ...sound.map((file) => ({
        ...review(
          { file, offset: 0 },
          MESSAGES['old-helpers'](waitingNear(program, project.sources.get(file)!).length),
        ),
        // This run may yet update or remove them all.
        stillApplies: (final: Project) => outdatedCopiesIn(final, file).length > 0,
      })),
    ];
  },
};
