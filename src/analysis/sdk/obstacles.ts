// What a server does that needs a handshake, or a request from server to client. Revision 2026-07-28 has neither.
import { ts } from 'ts-morph';
import { memoize } from '../../engine/collections.js';
import { fileOf, isAccess, keyOf, literalText } from '../../engine/syntax/nodes.js';
import type { Value } from '../flow/cells.js';
import type { Read } from '../flow/flow.js';
import type { Program } from '../program.js';
import { methodHandlersOf } from './registrations.js';
import { hasRole, isServer } from './roles.js';

export interface Obstacle {
  node: ts.Node;
  topic: 'question' | 'handshake';
  reason: string;
  /** The member or method, for a message. */
  name: string;
}

const QUESTIONS = [
  'elicitInput',
  'createMessage',
  'requestSampling',
  'listRoots',
  'createElicitationCompletionNotifier',
  'sendRequest',
  'send',
  'request',
  'ping',
];
const HANDSHAKE_STATE = ['getClientCapabilities', 'getClientVersion', 'oninitialized'];

/** No other library has these, so they count even where the receiver cannot be traced. */
const DISTINCTIVE = new Set(['elicitInput', 'listRoots', 'requestSampling', ...HANDSHAKE_STATE]);

const QUESTION_METHODS = new Set(['elicitation/create', 'sampling/createMessage', 'roots/list']);

const REASON_OF_HANDLER = new Map([
  ['initialize', 'handshake-handler'],
  ['notifications/initialized', 'handshake-handler'],
  ['notifications/roots/list_changed', 'handshake-handler'],
  ['logging/setLevel', 'removed-method'],
  ['resources/subscribe', 'removed-method'],
  ['resources/unsubscribe', 'removed-method'],
]);

function readsFromServer(program: Program, { node, key, receiver }: Read): boolean {
  const owners = program.flow.lineageOf(receiver);
  const isClientSide = (module: string | undefined): boolean => /\/client\b/.test(module ?? '');
  if (key === 'send') return owners.some(({ path, module }) => path[0] === 'mcpReq' && !isClientSide(module));
  if (key === 'sendRequest')
    return owners.some((owner) => hasRole(owner, 'context', 'flat-context') && !isClientSide(owner.module));
  if (
    owners.some(
      (owner) => hasRole(owner, 'server') || (DISTINCTIVE.has(key) && (isServer(owner) || owner.path[0] === 'mcpReq')),
    )
  )
    return true;
  const isNamedLikeIt =
    DISTINCTIVE.has(key) || (key === 'createMessage' && isAccess(node) && keyOf(node.expression) === 'server');
  return isNamedLikeIt && program.flow.functionsOf(node).length === 0 && !ts.isImportSpecifier(node);
}

export const obstaclesOf = memoize((program: Program): Obstacle[] => {
  const members = program
    .readsOf(...QUESTIONS, ...HANDSHAKE_STATE)
    .filter((read) => readsFromServer(program, read))
    .map(({ node, key }): Obstacle =>
      QUESTIONS.includes(key)
        ? { node, topic: 'question', reason: 'asks-client', name: key }
        : { node, topic: 'handshake', reason: 'handshake-state', name: key },
    );
  const fields = program.nodes
    .filter(
      (node) => (ts.isPropertyDeclaration(node) || ts.isMethodDeclaration(node)) && keyOf(node) === 'oninitialized',
    )
    .map((node): Obstacle => ({ node, topic: 'handshake', reason: 'handshake-state', name: 'oninitialized' }));
  const handlers = methodHandlersOf(program).flatMap(({ key, method = '', owners }): Obstacle[] => {
    const reason = REASON_OF_HANDLER.get(method);
    return reason && owners.some(isServer) ? [{ node: key, topic: 'handshake', reason, name: method }] : [];
  });
  const urlErrors = program.invocations
    .filter(({ expression }) => program.sdkNameOf(expression) === 'UrlElicitationRequiredError')
    .map((node): Obstacle => ({ node, topic: 'question', reason: 'asks-client', name: 'UrlElicitationRequiredError' }));
  // A request that is built in one place and sent, out of sight, in another.
  const asked = new Set(
    members.filter(({ topic }) => topic === 'question').map(({ node }) => program.graph.groupOf(fileOf(node))),
  );
  const requests = program.nodes
    .filter(
      (node) =>
        ts.isPropertyAssignment(node) &&
        keyOf(node) === 'method' &&
        QUESTION_METHODS.has(literalText(node.initializer) ?? '') &&
        !asked.has(program.graph.groupOf(fileOf(node))),
    )
    .map((node): Obstacle => ({
      node,
      topic: 'question',
      reason: 'asks-client',
      name: literalText((node as ts.PropertyAssignment).initializer)!,
    }));
  return [...members, ...fields, ...handlers, ...urlErrors, ...requests].filter(({ node }) => !program.inTest(node));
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
