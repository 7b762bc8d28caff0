// The calls that read what a client declared in its handshake.
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  descendants,
  invocationOf,
  isAccess,
  isRepeatable,
  methodCall,
  outermost,
  squeezed,
} from '../../../src/engine/syntax/nodes.js';
import { holdersOf } from '../../../src/mcp/context-passing/holders.js';
import { getterReadsOf } from '../../../src/mcp/hooks.js';
import { isLegacyOnly } from '../../../src/mcp/legacy-only.js';
import type { Program } from '../../../src/mcp/program.js';
import { askingPlacesOf } from '../../../src/mcp/question-sites.js';
import { keptRootsNear } from '../../../src/mcp/roots.js';
import { isServer } from '../../../src/mcp/sdk/roles.js';
import { checksWithinCallsOf } from '../../questions/facts/problems.js';
import { runsBeforeAnyClient } from './start-up-uses.js';

export interface ClientRead {
  /** `server.getClientVersion()`, or `server.getClientVersion.bind(server)`. */
  call: ts.CallExpression;
  receiver: ts.Expression;
  getter: 'getClientVersion' | 'getClientCapabilities';
  isBound: boolean;
}

/** The call of a getter, or the one that binds it to its own server. */
export function readingCallAt(getter: ts.Node): ts.CallExpression | undefined {
  if (!isAccess(getter) || getter.expression.kind === ts.SyntaxKind.SuperKeyword) return undefined;
  const call = invocationOf(getter);
  if (call) return ts.isCallExpression(call) ? call : undefined;
  const binding = methodCall(accessOn(getter)?.parent ?? getter);
  const [bound, ...others] = binding?.name === 'bind' ? binding.call.arguments : [];
  const isToItself =
    bound && others.length === 0 && isRepeatable(bound) && squeezed(bound) === squeezed(getter.expression);
  return isToItself ? binding!.call : undefined;
}

/** `typeof server.getClientVersion`, or the getter as a condition. */
export function isPresenceTest(getter: ts.Node): boolean {
  const outer = outermost(getter);
  const { parent } = outer;
  return (
    ts.isTypeOfExpression(parent) ||
    ts.isIfStatement(parent) ||
    (ts.isConditionalExpression(parent) && parent.condition === outer) ||
    (ts.isBinaryExpression(parent) && parent.operatorToken.getText() === '&&' && parent.left === outer)
  );
}

/** Whether an expression is a server, with the SDK's own type for it. A read on any other has to keep its own type. */
export function isPlainServer(program: Program, receiver: ts.Expression): boolean {
  const values = program.flow.valuesOf(receiver);
  const hasOwnType = (node: ts.Node): boolean =>
    [(node as ts.ParameterDeclaration).type, (node.parent as ts.AsExpression | undefined)?.type].some(
      (type) => type && !ts.isFunctionLike(type.parent) && !descendants(type).some(ts.isTypeReferenceNode),
    );
  return (
    values.length > 0 &&
    values.every((value) => value.kind === 'instance' || isServer(value)) &&
    !holdersOf(program, receiver).some(hasOwnType)
  );
}

/** The reads in a group of files, except the checks that belong to its questions. */
export function clientReadsNear(program: Program, near: ts.Node): ClientRead[] {
  const kept = keptRootsNear(program, near);
  const hasQuestions = askingPlacesOf(program).some((node) => program.inGroupOf(near, node) && !kept.includes(node));
  return getterReadsOf(program).flatMap(({ node, key }) => {
    const call = program.inGroupOf(near, node) ? readingCallAt(node) : undefined;
    if (!call || isLegacyOnly(program, call) || (hasQuestions && checksWithinCallsOf(program).includes(call)))
      return [];
    if (call === invocationOf(node) && runsBeforeAnyClient(program, call)) return [];
    const receiver = (node as ts.PropertyAccessExpression).expression;
    return { call, receiver, getter: key as ClientRead['getter'], isBound: call !== invocationOf(node) };
  });
}
