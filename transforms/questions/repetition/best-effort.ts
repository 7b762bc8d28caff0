// Writes that nothing depends on, such as a usage ping. Their owner may not mind them being sent twice.
import { isAsync } from '../../../src/analysis/downlevel.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  contains,
  descendants,
  isInlineFunction,
  isInvocation,
  keyOf,
  methodCall,
  outermost,
  ownerOf,
  returnedBy,
} from '../../../src/engine/syntax/nodes.js';
import { calleesOf } from '../../../src/mcp/call-graph.js';
import { declarationOf } from '../../../src/mcp/context-passing/declared-types.js';
import { triesAround } from '../../../src/mcp/preceding-code.js';
import type { Program } from '../../../src/mcp/program.js';

const throws = (code: ts.Node): boolean => descendants(code, true).some(ts.isThrowStatement);

const goesOnAfter = (clause: ts.CatchClause): boolean =>
  !throws(clause) && !descendants(clause, true).some((node) => ts.isReturnStatement(node) && node.expression);

/** Whether a call's result is unused, and its failure is swallowed or not waited for. */
export function isBestEffort(program: Program, call: ts.Node): boolean {
  const { parent } = outermost(call);
  const isUnused = (value: ts.Node): boolean => ts.isExpressionStatement(outermost(value).parent);
  if (!isInvocation(call)) return false;
  if (ts.isVoidExpression(parent)) return true;
  if (ts.isExpressionStatement(parent))
    return call.expression.getText() === 'fetch' || calleesOf(program, [call]).some(isAsync);
  if (ts.isAwaitExpression(parent)) {
    const isAlone = ({ tryBlock, catchClause }: ts.TryStatement): boolean =>
      catchClause !== undefined &&
      goesOnAfter(catchClause) &&
      contains(tryBlock.statements.at(-1) ?? catchClause, call);
    return isUnused(parent) && triesAround(call).slice(0, 1).some(isAlone);
  }
  const chained = methodCall(parent.parent);
  const [handler] = chained?.name === 'catch' ? chained.call.arguments : [];
  if (!handler || (isInlineFunction(handler) && throws(bodyOf(handler)!))) return false;
  const { parent: user } = outermost(chained!.call);
  return isUnused(ts.isAwaitExpression(user) || ts.isVoidExpression(user) ? user : chained!.call);
}

/** The named function that makes such a call and gives nothing back. One comment on it counts for all its callers. */
export function senderOf(call: ts.Node): ts.Node | undefined {
  const fn = ownerOf(call);
  return keyOf(declarationOf(fn)) !== undefined && returnedBy(fn).length === 0 ? fn : undefined;
}
