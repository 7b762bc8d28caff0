// Where the helpers of an earlier release do a feature's work, so that today's rewrite must not be added to it.
import type { ts } from 'ts-morph';
import { memoize } from '../engine/collections.js';
import type { Project } from '../engine/project.js';
import { ownerOf } from '../engine/syntax/nodes.js';
import { isHelper } from './helper-library.js';
import type { Program } from './program.js';

/** With these, a shared instance answers through a second server, which only the other helpers of release 0.1 can reach. */
const STAND_INS = ['standInFor', 'keepConnected'];

/** The helpers of release 0.1 that a project's own code calls, by the feature that they serve. */
const EARLIER_HELPERS = {
  questions: ['withQuestions', 'relayQuestions', ...STAND_INS],
  handshake: ['withHandshake', 'onHandshake', 'withRoots', 'alsoOnNewRoots', ...STAND_INS],
  logs: ['withLogs', ...STAND_INS],
  changes: [
    'withChanges',
    'alsoOnListen',
    'alsoAfterListen',
    'listenOnStdio',
    'serveStdioWithListens',
    'createListeningHandler',
    ...STAND_INS,
  ],
};

export type Feature = keyof typeof EARLIER_HELPERS;

/** The calls, in the group of files of `near`, of those of some helpers that this release no longer writes. */
export const retiredCallsAt = (program: Program, near: ts.Node, names: readonly string[]): ts.CallExpression[] =>
  names
    .filter((name) => !isHelper(name))
    .flatMap((name) => program.callsOfFunction(name))
    .filter((call) => !program.inTest(call) && program.inGroupOf(near, call));

/** `near` is any node of the server's code: an entry's call, a question, a hook. */
export const isServedByEarlierHelpers = (program: Program, near: ts.Node, feature: Feature): boolean =>
  retiredCallsAt(program, near, EARLIER_HELPERS[feature]).length > 0;

/** Whether it was release 0.1 that had a handler return this question. */
export const isAnsweredByEarlierHelper = (program: Program, question: ts.Node): boolean =>
  retiredCallsAt(program, question, ['answerTo', 'userAnswerTo']).some((call) => ownerOf(call) === ownerOf(question));

const faultyModules = memoize<Project['original'], Set<string>>(() => new Set());

/** The modules near which this run has found a fault. Their old helpers are how the next run knows to look again. */
export const faultyModulesOf = (project: Project): Set<string> => faultyModules(project.original);
