// What a server does that needs a handshake, or a question that no handler can return. Revision 2026-07-28 has neither.
import { ts } from 'ts-morph';
import { memoize } from '../../engine/collections.js';
import { fileOf, invocationOf, keyOf } from '../../engine/syntax/nodes.js';
import type { Value } from '../flow/cells.js';
import type { Read } from '../flow/flow.js';
import type { Program } from '../program.js';
import { asksNear, checksWithinCallsOf, isContained, problemsOf } from '../questions/problems.js';
import { capabilityChecksOf } from '../questions/sites.js';
import { methodHandlersOf } from './registrations.js';
import { isServer } from './roles.js';

export interface Obstacle {
  node: ts.Node;
  topic: 'question' | 'handshake';
  reason: string;
  /** The member or method, for a message. */
  name: string;
}

const HANDSHAKE_STATE = ['getClientCapabilities', 'getClientVersion', 'oninitialized'];

const REASON_OF_HANDLER = new Map([
  ['initialize', 'handshake-handler'],
  ['notifications/initialized', 'handshake-handler'],
  ['notifications/roots/list_changed', 'handshake-handler'],
  ['logging/setLevel', 'removed-method'],
  ['resources/subscribe', 'removed-method'],
  ['resources/unsubscribe', 'removed-method'],
]);

/** No other library has these members, so they count even where the receiver cannot be traced. */
const readsFromServer = (program: Program, { node, receiver }: Read): boolean =>
  program.flow.lineageOf(receiver).some(isServer) ||
  (program.flow.functionsOf(node).length === 0 && !ts.isImportSpecifier(node));

export const obstaclesOf = memoize((program: Program): Obstacle[] => {
  const checks = capabilityChecksOf(program).map(({ node }) => node);
  const areChecksServed = (near: ts.Node): boolean =>
    asksNear(program, near) &&
    checks.every((check) => !program.inGroupOf(near, check) || checksWithinCallsOf(program).includes(check));
  const isServed = (node: ts.Node): boolean =>
    checksWithinCallsOf(program).includes(invocationOf(node) ?? node) || (!invocationOf(node) && areChecksServed(node));
  const members = program
    .readsOf(...HANDSHAKE_STATE)
    .filter((read) => readsFromServer(program, read) && !(read.key === 'getClientCapabilities' && isServed(read.node)))
    .map(({ node, key }): Obstacle => ({ node, topic: 'handshake', reason: 'handshake-state', name: key }));
  const fields = program.nodes
    .filter(
      (node) => (ts.isPropertyDeclaration(node) || ts.isMethodDeclaration(node)) && keyOf(node) === 'oninitialized',
    )
    .map((node): Obstacle => ({ node, topic: 'handshake', reason: 'handshake-state', name: 'oninitialized' }));
  const handlers = methodHandlersOf(program).flatMap(({ key, method = '', owners }): Obstacle[] => {
    const reason = REASON_OF_HANDLER.get(method);
    return reason && owners.some(isServer) ? [{ node: key, topic: 'handshake', reason, name: method }] : [];
  });
  const questions = problemsOf(program)
    .filter((problem) => !isContained(problem))
    .map((problem): Obstacle => ({ ...problem, topic: 'question' }));
  return [...questions, ...members, ...fields, ...handlers].filter(({ node }) => !program.inTest(node));
});

/** Whether code that sees a transport's raw messages also looks for the handshake among them. */
export function readsHandshakeOffTheWire(program: Program, file: string, transports: readonly Value[]): boolean {
  const group = new Set(program.graph.groupOf(file));
  const isNear = (node: ts.Node): boolean => group.has(fileOf(node)) && !program.inTest(node);
  const seesMessages =
    transports.some(({ kind }) => kind === 'instance') || program.readsOf('onmessage').some(({ node }) => isNear(node));
  const namesHandshake = (node: ts.Node): boolean =>
    ts.isStringLiteralLike(node)
      ? REASON_OF_HANDLER.get(node.text) === 'handshake-handler'
      : ts.isIdentifier(node) && /^is.*Initialize/.test(program.sdkNameOf(node) ?? '');
  return seesMessages && program.nodes.some((node) => namesHandshake(node) && isNear(node));
}
