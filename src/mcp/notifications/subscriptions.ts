// What a server's handlers for `resources/subscribe` do, and where other code reads what they keep.
import { writeAt } from '../../analysis/writes.js';
import { memoize } from '../../engine/collections.js';
import { ts } from '../../engine/syntax/compiler.js';
import {
  accessOn,
  contains,
  descendants,
  fileOf,
  isAccess,
  isInvocation,
  isWritten,
  keyOf,
  methodCall,
  outermost,
  unwrap,
} from '../../engine/syntax/nodes.js';
import { bindingOf, isUseOfBinding } from '../../engine/syntax/scopes.js';
import { calleesOf, callsLeadingTo, deepReachOf, eagerNodesOf } from '../call-graph.js';
import { SUBSCRIBING, handlerOf, serverHandlersOf } from '../hooks.js';
import { isInLogCall } from '../logging.js';
import type { Program } from '../program.js';
import { guardsOf, type Term } from './guards.js';
import { isLog, sendsOf } from './sends.js';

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

export interface Subscriptions {
  /** The code of the handlers that subscribe and unsubscribe. */
  code: ReadonlySet<ts.Node>;
  /** Where subscribing notes a subscription. */
  writes: ts.Node[];
  /** Whether subscribing may throw, which refuses it. */
  mayRefuse: boolean;
  /** Whether it makes a call that may start some work, such as a watcher. */
  startsWork: boolean;
  /** Whether a subscription may be accepted, and yet not be noted as it was asked for. */
  isSelective: boolean;
  /** Where other code looks at what was noted, but for logs. */
  reads: ts.Node[];
}

const LOOKS_UP = /^(has|get|includes|indexOf|keys|values|entries|startsWith|endsWith)$/;

export const isOnlyForLogs = (program: Program, node: ts.Node): boolean =>
  isInLogCall(node) || sendsOf(program).some((send) => isLog(send) && contains(send.call, node));

/** Whether a node stands for a collection, a variable or a member that these writes change. */
function stateTestOf(
  program: Program,
  writes: readonly ts.Node[],
  code: ReadonlySet<ts.Node>,
): (node: ts.Node) => boolean {
  const { flow } = program;
  const variables = writes.flatMap((write) => bindingOf(write) ?? []);
  const changed = writes.flatMap((write) => writeAt(program, write) ?? []);
  const isChanged = (node: ts.Node, key: string | undefined): boolean =>
    changed.some(
      (write) =>
        write.key === key &&
        (flow.aliasesOf(write.target).some((value) => value.node && flow.valuesOf(node).includes(value)) ||
          (!code.has(bindingOf(node)?.declarations[0] ?? write.target) && bindingOf(node) === bindingOf(write.target))),
    );
  return (node) =>
    (isUseOfBinding(node) || isAccess(node)) &&
    (variables.includes(bindingOf(node)!) ||
      isChanged(node, undefined) ||
      (isAccess(node) && keyOf(node) !== undefined && isChanged(node.expression, keyOf(node))));
}

/** Whether a use reads the state. Passing a collection on, or changing it, does not. */
function isLookedAt(program: Program, node: ts.Node): boolean {
  const { parent } = outermost(node);
  const access = accessOn(node);
  if (isWritten(node) || (access && (writeAt(program, access) ?? writeAt(program, access.parent)))) return false;
  const isCollection = program.flow.valuesOf(node).some(({ kind }) => ['list', 'map', 'object'].includes(kind));
  const isHandedOn =
    ts.isVariableDeclaration(parent) ||
    ts.isObjectLiteralElement(parent) ||
    ts.isReturnStatement(parent) ||
    ts.isExportSpecifier(parent) ||
    (ts.isBinaryExpression(parent) && parent.operatorToken.kind === ts.SyntaxKind.EqualsToken) ||
    calleesOf(program, [parent]).length > 0;
  return !(isCollection && isHandedOn);
}

const subscriptionsIn = memoize((program: Program) =>
  memoize((group: readonly string[]): Subscriptions => {
    const near = program.project.sources.get(group[0]!)!;
    const code = new Set(codeOfHandlers(program, near, ...SUBSCRIBING));
    const nodes = codeOfHandlers(program, near, 'resources/subscribe').filter((node) => !isOnlyForLogs(program, node));
    const logs = sendsOf(program).flatMap((send) => (isLog(send) ? send.call : []));
    const isLocal = (node: ts.Node): boolean => bindingOf(node)?.declarations.every((one) => code.has(one)) ?? false;
    // What a logger does inside is no part of subscribing.
    const steps = nodes.filter((node) =>
      [...callsLeadingTo(program, [node])].every((step) => !code.has(step) || !isInLogCall(step)),
    );
    const writes = steps.filter(
      (node) => writeAt(program, node) ?? (ts.isIdentifier(node) && isWritten(node) && !isLocal(node)),
    );
    const isState = stateTestOf(program, writes, code);
    const onlyNotes = (call: ts.CallExpression | ts.NewExpression): boolean =>
      calleesOf(program, [call]).length > 0 ||
      writes.includes(call) ||
      ts.findAncestor(call, ts.isThrowStatement) !== undefined ||
      logs.some((log) => contains(call, log)) ||
      /^(Set|Map|String|Promise\.resolve)$/.test(call.expression.getText()) ||
      (LOOKS_UP.test(methodCall(call)?.name ?? '') &&
        program.flow
          .valuesOf(call.expression)
          .every(({ kind }) => kind !== 'external' && (kind !== 'opaque' || /With$/.test(methodCall(call)!.name))));
    const isSelective = writes.some((write) =>
      [...callsLeadingTo(program, [write])]
        .filter((step) => code.has(step))
        .flatMap(guardsOf)
        .some(({ terms, iterable }) => iterable ?? terms.some(({ node }) => !descendants(node).some(isState))),
    );
    const files = new Set(writes.length > 0 ? group : []);
    return {
      code,
      writes,
      mayRefuse: steps.some(ts.isThrowStatement),
      startsWork: steps.some((node) => isInvocation(node) && !onlyNotes(node)),
      isSelective,
      reads: program.nodes.filter(
        (node) =>
          files.has(fileOf(node)) &&
          !code.has(node) &&
          isState(node) &&
          !program.inTest(node) &&
          isLookedAt(program, node) &&
          !isOnlyForLogs(program, node),
      ),
    };
  }),
);

export const subscriptionsNear = (program: Program, near: ts.Node): Subscriptions =>
  subscriptionsIn(program)(program.graph.groupOf(fileOf(near)));

export const readsSubscriptions = ({ reads }: Subscriptions, code: ts.Node): boolean =>
  reads.some((read) => contains(code, read));

/** The side of `test || hasModernClient(server)`, or of its negation, that an earlier run added. */
export function modernTestIn(program: Program, { node }: Term): ts.Node | undefined {
  const added = ts.isBinaryExpression(node) ? node.right : undefined;
  const call = added && ts.isPrefixUnaryExpression(added) ? added.operand : added;
  return call && ts.isCallExpression(call) && program.sdkNameOf(call.expression) === 'hasModernClient'
    ? added
    : undefined;
}

/** Whether a term holds just when there is a subscription: `watched.has(uri)`, `watched.size > 0`, a flag. */
export function isSubscriptionTest(program: Program, subscriptions: Subscriptions, term: Term): boolean {
  const holds = (test: ts.Node, isNegated: boolean): boolean => {
    const node = unwrap(test);
    if (ts.isPrefixUnaryExpression(node) && node.operator === ts.SyntaxKind.ExclamationToken)
      return holds(node.operand, !isNegated);
    if (ts.isBinaryExpression(node)) {
      const comparison = `${node.operatorToken.getText()}${node.right.getText()}`;
      return /^(>|!==?|===?)0$/.test(comparison) && holds(node.left, isNegated !== comparison.startsWith('='));
    }
    const method = methodCall(node);
    const holder = method ? /^(has|includes)$/.test(method.name) && method.receiver : node;
    return (
      !isNegated && holder && readsSubscriptions(subscriptions, holder) && !descendants(node).some(ts.isFunctionLike)
    );
  };
  return holds(modernTestIn(program, term) ? (term.node as ts.BinaryExpression).left : term.node, term.isNegated);
}
