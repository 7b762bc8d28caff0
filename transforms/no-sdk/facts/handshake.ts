// What the handshake of a server with no SDK does, beyond describing the server.
import { writeAt } from '../../../src/analysis/writes.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  isAccess,
  isAssignment,
  isInvocation,
  isWritten,
  keyOf,
  methodCall,
  outermost,
  ownerOf,
  parametersOf,
  rootOf,
  type Invocation,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf, isGlobal, isUseOfBinding } from '../../../src/engine/syntax/scopes.js';
import { calleesOf, callersOf, deepReachOf, isAwaited, isMadeForEffect } from '../../../src/mcp/call-graph.js';
import { isInLogCall, isOnlyLogged } from '../../../src/mcp/logging.js';
import type { Program } from '../../../src/mcp/program.js';
import { isLogged } from '../../http/facts/member-chains.js';
import { outcomeOfCall } from '../../http/sessions/facts/call-outcome.js';
import { effectsOf, type UnsafeStep } from '../../http/sessions/facts/unsafe-steps.js';
import { aliasesOf, expressionsBehind } from './requests.js';
import type { RawServer } from './servers.js';
import { sessionCodeOf } from './session-code.js';
import { sessionValuesOf } from './session-values.js';
import { requestPathsOf } from './request-paths.js';

/** A parameter of `initialize` that is the server's own invention, and that new clients have no place for. */
export function ownParameterOf(server: RawServer): ts.Node | undefined {
  const { program } = server;
  return [...requestPathsOf(server).handshake].find((node) => {
    const holder = isAccess(node) ? node.expression : ts.isBindingElement(node) ? node.parent : undefined;
    return (
      holder &&
      !/^(protocolVersion|capabilities|clientInfo)$/.test(keyOf(node) ?? '') &&
      expressionsBehind(program, holder).some((feeder) => keyOf(feeder) === 'params' && !ts.isParameter(feeder)) &&
      !isOnlyLogged(program, node)
    );
  });
}

/** The functions that run for each request. */
export const requestCodeOf = ({ program, http, branches }: RawServer): Set<ts.Node> =>
  deepReachOf(program, [
    ...http.map(({ handler }) => handler),
    ...branches
      .filter(({ method }) => method === 'initialize' || method.endsWith('/list'))
      .flatMap(({ code }) => code.map((part) => (ts.isFunctionLike(part) ? part : ownerOf(part))))
      .filter(ts.isFunctionLike),
  ]);

/** Whether what is written to was made for this call, or handed in with the request. */
export function lastsOneRequest(program: Program, target: ts.Node, requestCode: ReadonlySet<ts.Node>): boolean {
  const declaration = bindingOf(rootOf(target))?.declarations[0];
  const home = declaration && ownerOf(declaration);
  if (!home || !requestCode.has(home)) return false;
  // A function that the project calls by itself may outlive the one that made it.
  const outlives = (outer: ts.Node): boolean | 'quit' =>
    outer === home ? 'quit' : callersOf(program, outer).length > 0 && ts.isFunctionLike(outer);
  const isFresh = (made: ts.Node): boolean =>
    ownerOf(made) === home || (requestCode.has(ownerOf(made)) && !isAssignment(outermost(made).parent));
  const values = program.flow.valuesOf(rootOf(target)).filter(({ kind }) => /^(object|instance|list|map)$/.test(kind));
  const isVariable = ts.isIdentifier(target) && isWritten(target);
  return !ts.findAncestor(target, outlives) && (isVariable || values.every(({ node }) => !node || isFresh(node)));
}

/** Something that the handshake writes and that other code reads. */
export function handshakeStateOf(server: RawServer): ts.Node | undefined {
  const { program, nodes } = server;
  const { handshake } = requestPathsOf(server);
  const values = sessionValuesOf(server);
  const requestCode = requestCodeOf(server);
  const isRead = (use: ts.Node): boolean => !handshake.has(use) && !isWritten(use) && !isOnlyLogged(program, use);
  return [...handshake].find((node) => {
    const write = writeAt(program, node);
    const target = write?.target ?? (ts.isIdentifier(node) && isWritten(node) ? node : undefined);
    if (!target || lastsOneRequest(program, target, requestCode)) return false;
    if (!write) return bindingOf(node)?.references.some(isRead) ?? true;
    if (values.isStore(target) || values.all.has(rootOf(target))) return false;
    // Other packages read the environment and the globals too.
    if (isGlobal(rootOf(target))) return true;
    if (write.key !== undefined) return program.readsOf(write.key).some((read) => isRead(read.node));
    const changed = values.collectionsIn(target);
    const isSame = (use: ts.Node): boolean =>
      (isAccess(use) || isUseOfBinding(use)) && values.collectionsIn(use).some((value) => changed.includes(value));
    return changed.length === 0 || nodes.some((use) => isSame(use) && isRead(use));
  });
}

/** The calls of other packages' code that the handshake makes, other than to answer and to keep a session. */
export function outsideCallsIn(server: RawServer, code: Iterable<ts.Node>): Invocation[] {
  const { program } = server;
  const responses = aliasesOf(
    program,
    server.http.flatMap(({ handler }) => parametersOf(handler).map(({ name }) => name)),
  );
  const answers = (call: ts.CallExpression | ts.NewExpression): boolean =>
    /^(Next)?Response$|^Headers$/.test(rootOf(call.expression).getText()) ||
    sessionValuesOf(server).echoes.has(call) ||
    ((responses.has(bindingOf(rootOf(call))!) ||
      program.flow.valuesOf(rootOf(call)).some(({ node, kind }) => kind === 'opaque' && node)) &&
      /^(status|sendStatus|code|json|send|text|body|end|write|writeHead|set|setHeader|header|type)$/.test(
        methodCall(call)?.name ?? '',
      )) ||
    /^(console\.\w+|next)$/.test(call.expression.getText());
  return [...code]
    .filter(isInvocation)
    .filter((call) => calleesOf(program, [call]).length === 0 && !isInLogCall(call) && !writeAt(program, call))
    .filter((call) => !answers(call) && !sessionCodeOf(server).isIdle(call));
}

/** The calls in the handshake that are known to leave something behind, or that are made for nothing but an effect. */
export function handshakeEffectsOf(server: RawServer): UnsafeStep[] {
  const { program } = server;
  const { handshake } = requestPathsOf(server);
  const calls = outsideCallsIn(server, handshake);
  if (calls.length === 0) return [];
  const roots = [...handshake].filter((node) => !handshake.has(node.parent)).map((root) => bodyOf(root) ?? root);
  const isForEffect = (call: ts.Node): boolean =>
    isMadeForEffect(call) || isLogged(program, isAwaited(call) ? outermost(call).parent : call);
  const effects = effectsOf(program, roots);
  // What a timer or a listener does later is not among the effects.
  const later = calls.filter((call) => isMadeForEffect(call) && outcomeOfCall(program, call) !== 'same');
  return [
    ...effects.filter(
      ({ node, kind }) => calls.includes(node as Invocation) && (kind === 'lasting' || isForEffect(node)),
    ),
    ...later.map((node): UnsafeStep => ({ node, kind: 'unproven' })),
  ];
}
