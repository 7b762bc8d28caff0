// Whether a question runs in the async context of the call that needs its answer.
import { ITERATING_METHODS } from '../../../src/analysis/flow/builtins.js';
import { GLOBAL, type Value } from '../../../src/analysis/flow/cells.js';
import { memoize, unique } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  descendants,
  inTypeScript,
  isAccess,
  isArgument,
  isAssignment,
  isInlineFunction,
  keyOf,
  methodCall,
  outermost,
  ownerOf,
  rootOf,
  unwrap,
  type Invocation,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { deepReachOf, mentionsOf, requestCodeOf } from '../../../src/mcp/call-graph.js';
import { isLogCall } from '../../../src/mcp/logging.js';
import { ancestorsInFunction } from '../../../src/mcp/preceding-code.js';
import type { Program } from '../../../src/mcp/program.js';
import { sitesByHandlerOf, callPathsOf } from '../../../src/mcp/call-paths.js';

/** These run a callback in the context in which they were given it: the language's own, and those of tracers. */
const KEEPS_CONTEXT =
  /^(then|catch|finally|Promise|from|set(Timeout|Immediate)|queueMicrotask|nextTick|startActiveSpan|startSpan|trace|with)$/;
const KEEPING_PACKAGES = /^(p-(retry|timeout|map)|async-retry)$/;

const callCodeOf = memoize((program: Program) => deepReachOf(program, requestCodeOf(program)));

/** Whether a call keeps none of its arguments, like `JSON.stringify`, `fetch` or a log. */
function onlyLooks(program: Program, call: Invocation): boolean {
  const callees = program.flow.valuesOf(call.expression);
  const isLooking = (callee: Value): boolean =>
    callee.module === GLOBAL &&
    /^(JSON|String|Array\.isArray|Object\.(keys|values|entries)|fetch)\b/.test(callee.path.join('.'));
  return isLogCall(call) || (callees.length > 0 && callees.every(isLooking));
}

function keepsContext(program: Program, call: Invocation): boolean {
  const callee = unwrap(call.expression);
  const name = (ts.isIdentifier(callee) ? callee.text : keyOf(callee)) ?? '';
  // What the project's own function does with a callback is judged at its parameter.
  if (program.flow.callees.has(call)) return true;
  return (
    ITERATING_METHODS.has(name) ||
    KEEPS_CONTEXT.test(name) ||
    onlyLooks(program, call) ||
    (name === 'run' && program.flow.valuesOf(callee).some(({ kind }) => kind === 'builtin')) ||
    program.sdkNameOf(callee) !== undefined ||
    program.flow.valuesOf(callee).some(({ module = '' }) => KEEPING_PACKAGES.test(module))
  );
}

/** Whether a function is put where another call, or a worker, can pick it up. */
function isHandedOver(program: Program, use: ts.Node): boolean {
  const { parent } = outermost(use);
  if (!callCodeOf(program).has(ownerOf(use))) return false;
  if (isArgument(use)) return !keepsContext(program, parent as Invocation);
  if (isAssignment(parent)) return parent.right === outermost(use) && isAccess(parent.left);
  const holder = ts.isObjectLiteralElement(parent) ? parent.parent : parent;
  if (ts.isObjectLiteralExpression(holder) || ts.isArrayLiteralExpression(holder))
    return isHandedOver(program, holder) || usesOfVariable(holder).some((name) => isHandedOver(program, name));
  return false;
}

function usesOfVariable(value: ts.Node): ts.Node[] {
  const { parent } = outermost(value);
  return (ts.isVariableDeclaration(parent) && bindingOf(parent.name)?.references) || [];
}

const isBound = (program: Program, { parent }: ts.Node): boolean =>
  ts.isCallExpression(parent) &&
  (program.sdkNameOf(parent.expression) === 'inThisCall' || parent.expression.getText() === 'AsyncResource.bind');

/** The functions on the way to a question that a queue, an emitter or a lock may run for another call. */
export function jobsAround(program: Program, question: ts.Node): ts.Node[] {
  const owners = unique([...callPathsOf(program)(question).steps].map(ownerOf));
  return owners.filter(
    (fn) =>
      !sitesByHandlerOf(program).has(fn) &&
      !ts.isSourceFile(fn) &&
      !isBound(program, fn) &&
      [...(isInlineFunction(fn) ? [fn] : []), ...(mentionsOf(program).get(fn) ?? [])].some((use) =>
        isHandedOver(program, use),
      ),
  );
}

/** A job that is written where it is handed over, within its own call. A wrapper could hide its parameters' types. */
export function canBind(program: Program, job: ts.Node): boolean {
  if (!isInlineFunction(job) || !callCodeOf(program).has(ownerOf(job))) return false;
  const entry = ts.isPropertyAssignment(job.parent) ? job.parent.parent : undefined;
  const isQueued = entry ? /^(push|unshift)$/.test(methodCall(entry.parent)?.name ?? '') : isArgument(job);
  return isQueued && (!inTypeScript(job) || job.parameters.every(({ type }) => type));
}

/** Where a loop on the way takes its work from a list that other calls fill, and asks about that work. */
export function sharedWorkOf(program: Program, question: ts.Node): ts.Node | undefined {
  const takesShared = (node: ts.Node): boolean => {
    const method = methodCall(node);
    if (!method || !/^(shift|pop)$/.test(method.name)) return false;
    const declarations = bindingOf(rootOf(method.receiver))?.declarations;
    return !declarations?.every((declaration) => callCodeOf(program).has(ownerOf(declaration)));
  };
  // A job that is a function is bound to its call, or is reported as such.
  const runsJob = (step: ts.Node): boolean =>
    [...(program.flow.callees.get(step) ?? [])].some((fn) => callCodeOf(program).has(ownerOf(fn)));
  return [...callPathsOf(program)(question).steps]
    .filter((step) => !runsJob(step))
    .flatMap(ancestorsInFunction)
    .filter((outer) => ts.isIterationStatement(outer, false))
    .flatMap((loop) => descendants(loop, true))
    .find(takesShared);
}
