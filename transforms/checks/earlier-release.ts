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
} from './facts/earlier-release.js';

const MIGRATE_AGAIN = 'restore your SDK v1 code and run `mcp-migrate` again';

const fault = (problem: string, remedy: string): string => `${problem} ${remedy}, or ${MIGRATE_AGAIN}.`;

const MESSAGES = defineMessages({
  'shared-caller': (read: ts.Node) =>
    fault(
      `${excerpt(read)} may tell users apart, but the \`principalOf\` helper from release 0.1 does not read it. One user can then resume or evict another's waiting call, or use their handle or task.`,
      'Add it to `principalOf`',
    ),
  'changes-across-users': (read: ts.Node) =>
    fault(
      `${excerpt(read)} may tell users apart, but the \`principalOf\` helper from release 0.1 does not read it. A new client can then be notified of another user's changes.`,
      'Add it to `principalOf`',
    ),
  'request-scope': (scope: ts.Node) =>
    fault(
      `${excerpt(scope)} releases something when the HTTP request ends. A new client's request ends at each question, while the \`withQuestions\` helper from release 0.1 keeps the handler waiting.`,
      'Acquire it in the handler after the question',
    ),
  'other-call': (name: string) =>
    fault(
      `\`${name}\` may run in a queue or a worker, where the \`withQuestions\` helper from release 0.1 can send its question on an unrelated call.`,
      'Ask before the work enters the queue',
    ),
  metered: (effect: ts.Node) =>
    fault(
      `${excerpt(effect)} runs for each request, and a new client repeats its call with each answer. If this bills or counts calls, a call with a question counts more than once.`,
      "Count in the tool's handler instead",
    ),
  'earlier-roots': fault(
    'The `withRoots` helper from release 0.1 keeps the roots of an earlier request, so a call that declares no roots runs with those.',
    'Call `listRoots()` in each handler that needs them',
  ),
  'hook-effect': (hook: string, effect: ts.Node) =>
    fault(
      `\`${hook}\` runs ${excerpt(effect)}, which used to happen once for each client. The \`withHandshake\` helper from release 0.1 runs it for each request of a new client.`,
      'Move it out of the hook',
    ),
  'holds-up-shutdown': (drain: ts.Node) =>
    fault(
      `${excerpt(drain)} waits for the \`subscriptions/listen\` streams of new clients, which the code from release 0.1 never ends.`,
      'Call `closeAllConnections()` after a grace period',
    ),
  buffered: (buffer: ts.Node) =>
    fault(
      `${excerpt(buffer)} waits for the end of the response, so it hangs when a new client sends \`subscriptions/listen\`, whose response stays open.`,
      'Give the handler `maxSubscriptions: 0`',
    ),
  'deleted-sessions': (state: ts.Node) =>
    fault(
      `${excerpt(state)} is now created for each request. If release 0.1 deleted this server's sessions, it used to last for a session, and old clients have lost it.`,
      'Have the client pass it as a tool argument',
    ),
  'unguarded-route': (test: ts.Node) =>
    fault(
      `${excerpt(test)} may let requests to the route that release 0.1 added beside HTTP+SSE skip a check of credentials.`,
      'Make the check cover that route',
    ),
  'piped-input': (file: string) =>
    fault(
      `${file} pipes requests into the server and then ends the input. With the code from release 0.1, the server drops their answers.`,
      'Keep the input open until they arrive',
    ),
  'old-helpers': (waiting: number) =>
    [
      'These helpers come from release 0.1 of `mcp-migrate`, and none of its known bugs affects this code.',
      waiting > 0 &&
        `\`withQuestions\` keeps the handlers of ${waiting === 1 ? 'one question' : `${waiting} questions`} waiting in one process, and will do so for any that you add.`,
      `To get the current rewrites, ${MIGRATE_AGAIN}.`,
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
  const isFixed = program.callsOfFunction('stdinWithoutEnd').some((found) => program.inGroupOf(call, found));
  const file = !isFixed && pipingFileOf(project, project.packageOf(fileOf(call)));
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
