// The functions that a server runs on its client's handshake, and when the client's roots change.
import { GLOBAL, type Value } from '../analysis/flow/cells.js';
import type { Read } from '../analysis/flow/flow.js';
import { memoize } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import { bodyOf, invocationOf, isAssignment, isWritten, keyOf, outermost } from '../engine/syntax/nodes.js';
import { isInHelper } from './helper-inlined.js';
import type { Program } from './program.js';
import { methodHandlersOf, type MethodHandler } from './sdk/registrations.js';
import { isServer } from './sdk/roles.js';

export const HANDSHAKE = ['initialize', 'notifications/initialized'];
export const ROOTS_CHANGED = 'notifications/roots/list_changed';
export const SUBSCRIBING = ['resources/subscribe', 'resources/unsubscribe'];

/** The helpers that take a server and a hook, with the message that the hook is for. Release 0.1 wrote the last. */
const HOOK_HELPERS = { onInitialize: 'initialize', onRootsChanged: ROOTS_CHANGED, onHandshake: 'initialize' };

/** The helpers that give what a client declared, with no context. A wrapper has to note it. */
export const REMEMBERED_READS = ['latestClientVersion', 'latestCapabilities'];

export interface Hook {
  node: ts.Node;
  /** The member or method, for a message. */
  name: string;
  functions: ts.Node[];
}

/** Whether a member may be a function of the project's own. A test's mock and a type's signature are none. */
export const hasOwnImplementation = (program: Program, member: ts.Node): boolean =>
  program.flow.functionsOf(member).some((fn) => bodyOf(fn) && !program.inTest(fn));

/** A getter counts even where its receiver cannot be traced, unless that comes from a package with no part in MCP. */
function readsFromServer(program: Program, { node, receiver }: Read): boolean {
  const owners = program.flow.lineageOf(receiver);
  if (owners.some(isServer)) return true;
  const isForeign = ({ kind, module = GLOBAL }: Value): boolean =>
    (kind === 'external' || kind === 'opaque') &&
    !/mcp|modelcontextprotocol|^agents\b/.test(module) &&
    module !== GLOBAL;
  const isOfOtherLibrary = keyOf(node) === 'getClientVersion' && owners.length > 0 && owners.every(isForeign);
  const hasArguments = (invocationOf(node)?.arguments?.length ?? 0) > 0;
  return !hasOwnImplementation(program, node) && !ts.isImportSpecifier(node) && !isOfOtherLibrary && !hasArguments;
}

/** The handlers of servers for these methods, outside tests. */
export const serverHandlersOf = (program: Program, ...methods: string[]): MethodHandler[] =>
  methodHandlersOf(program).filter(
    ({ call, method = '', owners }) => methods.includes(method) && owners.some(isServer) && !program.inTest(call),
  );

export const handlerOf = ({ call }: MethodHandler): ts.Expression => call.arguments.at(-1)!;

export const hooksOf = memoize((program: Program): Hook[] => {
  const hook = (node: ts.Node, name: string, holder: ts.Node | undefined): Hook[] =>
    holder && !program.inTest(node)
      ? [{ node, name, functions: ts.isMethodDeclaration(holder) ? [holder] : program.flow.functionsOf(holder) }]
      : [];
  const members = program.nodes.filter(ts.isClassElement).filter((member) => keyOf(member) === 'oninitialized');
  return [
    ...program.readsOf('oninitialized').flatMap(({ node }) => {
      const { parent } = outermost(node);
      return hook(node, 'oninitialized', isWritten(node) && isAssignment(parent) ? parent.right : undefined);
    }),
    ...members.flatMap((member) =>
      hook(member, 'oninitialized', ts.isPropertyDeclaration(member) ? member.initializer : member),
    ),
    ...Object.entries(HOOK_HELPERS).flatMap(([helper, name]) =>
      program.callsOfFunction(helper).flatMap((call) => hook(call, name, call.arguments[1])),
    ),
    ...serverHandlersOf(program, 'initialize', 'notifications/initialized', ROOTS_CHANGED).flatMap((found) =>
      hook(found.key, found.method!, handlerOf(found)),
    ),
  ];
});

export const hooksNear = (program: Program, near: ts.Node): Hook[] =>
  hooksOf(program).filter(({ node }) => program.inGroupOf(near, node));

export const hookFunctionsOf = memoize(
  (program: Program): Set<ts.Node> => new Set(hooksOf(program).flatMap(({ functions }) => functions)),
);

/** The mentions of `getClientCapabilities` and `getClientVersion`, outside tests and helpers. */
export const getterReadsOf = memoize((program: Program): Read[] =>
  program
    .readsOf('getClientCapabilities', 'getClientVersion')
    .filter((read) => !program.inTest(read.node) && readsFromServer(program, read))
    .filter(({ node }) => !isInHelper(node)),
);

/** Those getters, and the calls of the helpers that replace them or that replace a `listRoots` whose answer is kept. */
export const clientReadsOf = memoize((program: Program): { node: ts.Node }[] => [
  ...getterReadsOf(program),
  ...['clientVersion', 'clientCapabilities', 'keptRoots', ...REMEMBERED_READS]
    .flatMap((name) => program.callsOfFunction(name))
    .flatMap((call) => (program.inTest(call) ? [] : { node: call.expression })),
]);

/** The functions that are set as a transport's `onmessage`. */
export const messageHooksOf = (program: Program): ts.Node[] =>
  program.readsOf('onmessage').flatMap(({ node }) => {
    const { parent } = outermost(node);
    return isWritten(node) && isAssignment(parent) ? program.flow.functionsOf(parent.right) : [];
  });
