// What a server tells its client unasked: changes, logs and progress.
import { memoize } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import { descendants, literalText, methodCall, valueUnder } from '../engine/syntax/nodes.js';
import { deepReachOf, eagerNodesOf } from './call-graph.js';
import type { Program, SdkCall } from './program.js';
import { handlerOf, serverHandlersOf } from './hooks.js';

const ANNOUNCERS = [
  'sendLoggingMessage',
  'sendResourceUpdated',
  'sendResourceListChanged',
  'sendToolListChanged',
  'sendPromptListChanged',
  'notification',
];

const LOG = 'notifications/message';
const CHANGE = /^notifications\/((tools|prompts|resources)\/list_changed|resources\/updated)$/;

/** The calls of a server's own methods for this, outside tests. */
export const announcersOf = memoize((program: Program): SdkCall[] =>
  program.callsOfMethod(ANNOUNCERS, 'mcp-server', 'server').filter(({ call }) => !program.inTest(call)),
);

/** The `method` of each notification that is written out, to be sent by the server or by a handler's context. */
const writtenOutOf = memoize((program: Program): ts.StringLiteralLike[] =>
  program.nodes
    .filter(ts.isStringLiteralLike)
    .filter((node) => node.text.startsWith('notifications/') && valueUnder(node.parent.parent, 'method') === node)
    .filter((node) => !program.inTest(node)),
);

/** A whole JSON-RPC message goes to a transport or a stream, past the server. */
const isRaw = (method: ts.Node): boolean => valueUnder(method.parent.parent, 'jsonrpc') !== undefined;

export const rawAnnouncementsOf = (program: Program): { node: ts.Node; isLog: boolean }[] =>
  writtenOutOf(program)
    .filter((node) => isRaw(node) && (node.text === LOG || CHANGE.test(node.text)))
    .map((node) => ({ node, isLog: node.text === LOG }));

export const isChangeCall = ({ name, call }: SdkCall): boolean =>
  name === 'notification'
    ? CHANGE.test(literalText(valueUnder(call.arguments[0], 'method')) ?? '')
    : name !== 'sendLoggingMessage';

export interface Announcements {
  logs: ts.Node[];
  changes: ts.Node[];
  /** Progress and the like, sent by the server and not by a handler's context. */
  others: ts.Node[];
}

export function announcementsNear(program: Program, near: ts.Node): Announcements {
  const calls = announcersOf(program).filter(({ call }) => program.inGroupOf(near, call));
  const literals = writtenOutOf(program).filter((node) => !isRaw(node) && program.inGroupOf(near, node));
  const accesses = (isWanted: (call: SdkCall) => boolean): ts.Node[] =>
    calls.filter(isWanted).map(({ access }) => access);
  return {
    logs: [...accesses(({ name }) => name === 'sendLoggingMessage'), ...literals.filter(({ text }) => text === LOG)],
    changes: [...accesses(isChangeCall), ...literals.filter(({ text }) => CHANGE.test(text))],
    others: accesses((found) => found.name === 'notification' && !isChangeCall(found)),
  };
}

/** All that the handlers of these methods run. */
export const codeOfHandlers = (program: Program, near: ts.Node, ...methods: string[]): ts.Node[] =>
  [
    ...deepReachOf(
      program,
      serverHandlersOf(program, ...methods)
        .filter(({ call }) => program.inGroupOf(near, call))
        .flatMap((found) => program.flow.functionsOf(handlerOf(found))),
    ),
  ].flatMap(eagerNodesOf);

/** Whether a value only decides if a change is announced, or which. */
export function onlyGatesAnnouncing(program: Program, use: ts.Node): boolean {
  const announces = (code: ts.Node): boolean =>
    descendants(code).some((node) => {
      const callees = [...deepReachOf(program, program.flow.callees.get(node) ?? [])];
      return [node, ...callees.flatMap(eagerNodesOf)].some((call) =>
        /^(sendResourceUpdated|notification|notify)$/.test(methodCall(call)?.name ?? ''),
      );
    });
  const step = ts.findAncestor(use, (outer) => ts.isStatement(outer) || ts.isFunctionLike(outer))!;
  if (ts.isExpressionStatement(step)) return announces(step);
  if (ts.isForOfStatement(step)) return announces(step.statement);
  if (!ts.isIfStatement(step) || step.elseStatement) return false;
  const givesResult = descendants(step, true).some(
    (node) => ts.isThrowStatement(node) || (ts.isReturnStatement(node) && node.expression && !announces(node)),
  );
  const skips = /^\{?\s*(return|continue);?\s*\}?$/.test(step.thenStatement.getText());
  return !givesResult && announces(skips ? step.parent : step.thenStatement);
}
