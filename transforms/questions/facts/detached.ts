// The questions that nothing waits for, and whose failure the code catches.
import { isAsync } from '../../../src/analysis/downlevel.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  bodyOf,
  contains,
  descendants,
  invocationOf,
  isArgument,
  keyOf,
  outermost,
  ownerOf,
} from '../../../src/engine/syntax/nodes.js';
import { isAwaitedOrReturned } from '../../../src/mcp/awaiting.js';
import { callersOf } from '../../../src/mcp/call-graph.js';
import { isInLogCall, isLogCall } from '../../../src/mcp/logging.js';
import type { Program } from '../../../src/mcp/program.js';
import type { Request } from '../../../src/mcp/question-sites.js';
import { callPathsOf } from '../../../src/mcp/call-paths.js';

/** The code that gets a step's failure, and whether its function ends there. */
interface Recovery {
  code: ts.Node;
  isLast: boolean;
}

function recoveryInChain(promise: ts.Node): Recovery | undefined {
  const access = accessOn(promise);
  const call = access && /^(then|catch|finally)$/.test(keyOf(access) ?? '') ? invocationOf(access) : undefined;
  if (!call) return undefined;
  const code = keyOf(access!) === 'finally' ? undefined : call.arguments?.[keyOf(access!) === 'then' ? 1 : 0];
  return code ? { code, isLast: !accessOn(call) && !isAwaitedOrReturned(call) } : recoveryInChain(call);
}

function recoveryInTry(step: ts.Node): Recovery | undefined {
  const owner = ownerOf(step);
  const isAround = (outer: ts.Node): boolean | 'quit' =>
    outer === owner ? 'quit' : ts.isTryStatement(outer) && !!outer.catchClause && contains(outer.tryBlock, step);
  const statement = ts.findAncestor(step, isAround) as ts.TryStatement | undefined;
  if (!statement || !ts.isAwaitExpression(outermost(step).parent)) return undefined;
  const { block } = statement.catchClause!;
  const isLast = (bodyOf(owner) as ts.Block | undefined)?.statements?.at(-1) === statement;
  return { code: block, isLast: isLast || block.statements.some(ts.isReturnStatement) };
}

const onlyLogs = (code: ts.Node): boolean =>
  /^console\.\w+$/.test(code.getText()) ||
  ((ts.isBlock(code) || ts.isFunctionLike(code)) &&
    descendants(code).every(
      (node) =>
        !(ts.isCallExpression(node) || ts.isNewExpression(node) || ts.isBinaryExpression(node)) ||
        isLogCall(node) ||
        isInLogCall(node),
    ));

/**
 * For a new client such a question fails, as it does for an old one without the capability. Roots and sampling may have
 * any fallback. An elicitation may ask for consent, and a ping may decide on closing, so only a log may follow their failure.
 */
export function isDetached(program: Program, { node, name, methods }: Request): boolean {
  const { steps, firstSteps, unawaited, inHook } = callPathsOf(program)(node);
  const mustStop = methods.length === 0 || !methods.every((method) => /^(roots|sampling)\//.test(method));
  const mayThrow = (code: ts.Node): boolean =>
    [code, ...program.flow.functionsOf(code)]
      .flatMap((part) => descendants(part))
      .some((part) => ts.isThrowStatement(part) || /^(reject|exit)$/.test(keyOf(part) ?? ''));
  const stepsAbove = (step: ts.Node): ts.Node[] => {
    const owner = ownerOf(step);
    const callers = ts.isSourceFile(owner) ? [] : callersOf(program, owner).filter((call) => steps.has(call));
    return callers.length === 0 && isArgument(owner) ? [outermost(owner).parent] : callers;
  };
  const isHandled = (step: ts.Node, wasCaught: boolean, trail: readonly ts.Node[]): boolean => {
    if (trail.includes(step)) return true;
    if (trail.length > 8 || !steps.has(step)) return false;
    // What goes on after a failure that was caught further down may be what the user was asked about.
    if (wasCaught && mustStop) return unawaited.has(step) && !accessOn(step) && isStatementOfItsOwn(step);
    // The methods that take a whole request throw at once, before there is a promise to catch on.
    const hasPromise = !/^(request|send|sendRequest)$/.test(name) || trail.some((below) => isAsync(ownerOf(below)));
    const recovery = wasCaught ? undefined : ((hasPromise ? recoveryInChain(step) : undefined) ?? recoveryInTry(step));
    const isCaught = wasCaught || (recovery !== undefined && !mayThrow(recovery.code));
    if (recovery && mustStop && !(recovery.isLast && onlyLogs(recovery.code))) return false;
    if (unawaited.has(step)) return isCaught;
    const above = stepsAbove(step);
    return (
      !firstSteps.has(step) && above.length > 0 && above.every((next) => isHandled(next, isCaught, [...trail, step]))
    );
  };
  return !inHook && isHandled(node, false, []);
}

function isStatementOfItsOwn(step: ts.Node): boolean {
  const { parent } = outermost(step);
  return ts.isExpressionStatement(parent) || ts.isVoidExpression(parent);
}
