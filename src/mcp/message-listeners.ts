// Functions that are set as a transport's `onmessage` in order to watch its messages.
import type { Value } from '../analysis/flow/cells.js';
import { feedersAndWholeOf } from '../analysis/sources.js';
import { writeAt } from '../analysis/writes.js';
import { closure } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import {
  contains,
  isAccess,
  isAssignment,
  isInvocation,
  isWritten,
  keyOf,
  methodCall,
  outermost,
  ownerOf,
  rootOf,
  squeezed,
  unwrap,
} from '../engine/syntax/nodes.js';
import { bindingOf, isGlobal } from '../engine/syntax/scopes.js';
import { calleesOf, deepReachOf, eagerNodesOf } from './call-graph.js';
import { isReadingMethod } from './libraries.js';
import { onlyReads } from './only-reads.js';
import type { Program } from './program.js';
import { isTelemetryCall } from './telemetry-calls.js';

/** The code that runs only once something has been waited for, with all that it calls. */
function delayedCodeIn(program: Program, functions: ReadonlySet<ts.Node>): ts.Node[] {
  const resumed = [...functions].flatMap((fn) => {
    const nodes = eagerNodesOf(fn);
    const waits = nodes.filter(
      (node) => ts.isAwaitExpression(node) || (ts.isForOfStatement(node) && node.awaitModifier),
    );
    const loopAround = (node: ts.Node): ts.Node | undefined =>
      ts.findAncestor(node, (outer) => (outer === fn ? 'quit' : ts.isIterationStatement(outer, false)));
    // `x = await …` is written once the wait is over.
    const siteOf = (node: ts.Node): ts.Node => (isWritten(node) ? outermost(node).parent : node);
    return nodes.filter((node) =>
      waits.some((wait) => node.pos >= (loopAround(wait)?.pos ?? wait.end) || contains(siteOf(node), wait)),
    );
  });
  const chained = [...functions]
    .flatMap(eagerNodesOf)
    .flatMap((node) =>
      /^(then|catch|finally)$/.test(methodCall(node)?.name ?? '') ? methodCall(node)!.call.arguments : [],
    )
    .flatMap((callback) => program.flow.functionsOf(callback));
  return [...resumed, ...[...deepReachOf(program, [...calleesOf(program, resumed), ...chained])].flatMap(eagerNodesOf)];
}

const isOpaque = ({ kind }: Value): boolean => kind === 'opaque';

/** Whether a step leaves nothing in the process that a request could find, or miss by coming first. */
function leavesNothing(program: Program, node: ts.Node): boolean {
  if (ts.isIdentifier(node))
    return (
      !isWritten(node) || (bindingOf(node)?.declarations.every((found) => ownerOf(found) === ownerOf(node)) ?? false)
    );
  if (writeAt(program, node)) return false;
  if (!isInvocation(node) || calleesOf(program, [node]).length > 0) return true;
  const root = rootOf(node.expression);
  return (
    isTelemetryCall(program, node) ||
    (onlyReads(program, node) && (isReadingMethod(node) || !program.flow.valuesOf(node.expression).some(isOpaque))) ||
    (isGlobal(root) && /^(fetch|AbortSignal|setTimeout|clearTimeout)$/.test(root.text))
  );
}

/**
 * Whether a listener leaves each message as it is, sends none, and has made all its changes when it returns.
 * `forwarding` is the call by which it passes the message on.
 */
export function onlyWatches(program: Program, listener: ts.FunctionLikeDeclaration, forwarding?: ts.Node): boolean {
  const { flow } = program;
  const [message] = listener.parameters;
  const isOfMessage = (target: ts.Node): boolean =>
    [...closure([flow.cell(target)], (cell) => feedersAndWholeOf(program, cell))].some(
      ({ node }) => node && node === message,
    );
  const functions = deepReachOf(program, [listener]);
  const passesOn = (node: ts.Node): boolean =>
    node !== forwarding &&
    /^(send|onmessage|close)$/.test(methodCall(node)?.name ?? '') &&
    (calleesOf(program, [node]).length === 0 || methodCall(node)!.name === 'onmessage');
  return (
    [...functions].flatMap(eagerNodesOf).every((node) => {
      const write = writeAt(program, node);
      return !passesOn(node) && !(write && isOfMessage(write.target));
    }) && delayedCodeIn(program, functions).every((node) => leavesNothing(program, node))
  );
}

/** `const inner = transport.onmessage; transport.onmessage = (message) => { …; inner(message); }` */
export interface ChainedListener {
  /** The declaration of `inner`. */
  saved: ts.VariableDeclaration;
  listener: ts.ArrowFunction | ts.FunctionExpression;
  /** The statement that passes each message on, unchanged. It is the listener's last. */
  forwarding: ts.Statement;
}

/** The call that is all of a statement, also behind `if (callee)`. */
function callMadeBy(statement: ts.Node): ts.CallExpression | undefined {
  if (ts.isBlock(statement))
    return statement.statements.length === 1 ? callMadeBy(statement.statements[0]!) : undefined;
  if (ts.isIfStatement(statement)) {
    const call = statement.elseStatement ? undefined : callMadeBy(statement.thenStatement);
    return call && squeezed(rootOf(call)) === squeezed(statement.expression) ? call : undefined;
  }
  const made = (ts.isExpressionStatement(statement) || ts.isReturnStatement(statement)) && statement.expression;
  return made && ts.isCallExpression(made) ? made : undefined;
}

/** The listener that an assignment to `onmessage` makes, if it only watches and then calls the function that it replaces. */
export function chainedListenerAt(program: Program, target: ts.Node): ChainedListener | undefined {
  const { parent: assignment } = outermost(target);
  const listener = isAssignment(assignment) && isWritten(target) ? unwrap(assignment.right) : undefined;
  if (!listener || !(ts.isArrowFunction(listener) || ts.isFunctionExpression(listener)) || !ts.isBlock(listener.body))
    return undefined;
  const forwarding = listener.body.statements.at(-1);
  const last = forwarding && callMadeBy(forwarding);
  if (!last) return undefined;
  const isBound = methodCall(last)?.name === 'call';
  const binding = bindingOf(unwrap(isBound ? methodCall(last)!.receiver : last.expression));
  const passed = last.arguments.slice(isBound ? 1 : 0);
  const saved = binding?.declarations.find(ts.isVariableDeclaration);
  const read = saved?.initializer && unwrap(saved.initializer);
  const source = read && methodCall(read)?.name === 'bind' ? unwrap(methodCall(read)!.receiver) : read;
  const isSame = source && isAccess(source) && keyOf(source) === 'onmessage' && squeezed(source) === squeezed(target);
  const passesAll =
    passed.length > 0 &&
    passed.every(
      (given, index) =>
        ts.isIdentifier(given) &&
        given.text === listener.parameters[index]?.name.getText() &&
        !bindingOf(given)!.references.some(isWritten),
    );
  const leavesEarly = eagerNodesOf(listener).some(
    (node) => (ts.isReturnStatement(node) || ts.isThrowStatement(node)) && !contains(forwarding, node),
  );
  const isOnlyUse = binding?.references.every((reference) => contains(forwarding, reference));
  return isSame && passesAll && !leavesEarly && isOnlyUse && onlyWatches(program, listener, last)
    ? { saved: saved!, listener, forwarding }
    : undefined;
}
