// State in a Worker's module that gives a caller the same answers in whichever isolate it lands.
import { derivesFrom } from '../../../src/analysis/derivation.js';
import { feedersAndWholeOf } from '../../../src/analysis/sources.js';
import { type Write, writesOf } from '../../../src/analysis/writes.js';
import { closure } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  contains,
  descendants,
  isAccess,
  isAssignment,
  isWritten,
  keyOf,
  outermost,
  ownerOf,
  unwrap,
  type Invocation,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf, isGlobal, isUseOfBinding } from '../../../src/engine/syntax/scopes.js';
import { isMadeForEffect } from '../../../src/mcp/call-graph.js';
import type { Program } from '../../../src/mcp/program.js';
import { isTelemetryCall } from '../../../src/mcp/telemetry-calls.js';
import { firstNonTelemetryUseOf } from '../../../src/mcp/telemetry-flow.js';
import { handlersFor, type State } from '../../http/sessions/facts/session-state.js';
import type { Agent } from './agents.js';

/** The variables of which a test shows one to be empty: `!a`, `a === null || !b`. Empty for any other test. */
function emptyIn(condition: ts.Node): ts.Node[] {
  const test = unwrap(condition);
  if (ts.isPrefixUnaryExpression(test)) return test.getText().startsWith('!') ? [test.operand] : [];
  if (!ts.isBinaryExpression(test)) return [];
  const operator = test.operatorToken.getText();
  if (operator === '||') {
    const sides = [test.left, test.right].map(emptyIn);
    return sides.every((side) => side.length > 0) ? sides.flat() : [];
  }
  return /^===?$/.test(operator) && /^(null|undefined)$/.test(test.right.getText()) ? [test.left] : [];
}

/** The `if (!cache) { … }` or the `cache ??= …` in which a use of the variable is the test. */
function fillAt(use: ts.Node): ts.Node | undefined {
  const { parent } = outermost(use);
  const statement = ts.findAncestor(use, ts.isStatement)!;
  if (statement.parent.parent !== ownerOf(use)) return undefined;
  if (isAssignment(parent)) return /^(\?\?|\|\|)=$/.test(parent.operatorToken.getText()) ? parent : undefined;
  const isFill = ts.isIfStatement(statement) && !statement.elseStatement && emptyIn(statement.expression).includes(use);
  return isFill ? statement : undefined;
}

/** A variable that one function fills on first use, from nothing that a caller gave, and that is read only after that. */
export function isLazyCache(program: Program, { servers }: Agent, { node }: State): boolean {
  const { flow } = program;
  const uses = ts.isVariableDeclaration(node) ? (bindingOf(node.name)?.references ?? []) : [];
  const fill = uses[0] && fillAt(uses[0]);
  if (!fill || ts.getCombinedModifierFlags(node as ts.Declaration) & ts.ModifierFlags.Export) return false;
  const handlers = new Set(handlersFor(program, servers));
  const isOfCaller = derivesFrom(
    program,
    (source) => (ts.isParameter(source) && handlers.has(source.parent)) || keyOf(source) === 'props',
  );
  const inputs = descendants(fill).filter((part) =>
    isUseOfBinding(part)
      ? !uses.includes(part as ts.Identifier) && !contains(fill, bindingOf(part)!.declarations[0]!)
      : isAccess(part) && part.expression.kind === ts.SyntaxKind.ThisKeyword,
  );
  const isInCache = ({ target }: Write): boolean =>
    closure([flow.cell(target)], (cell) => feedersAndWholeOf(program, cell)).has(flow.cell(node));
  return (
    uses.every((use) => contains(ownerOf(fill), use) && (!isWritten(use) || contains(fill, use))) &&
    !inputs.some(isOfCaller) &&
    writesOf(program).every((write) => contains(fill, write.site) || !isInCache(write))
  );
}

/** `new Promise((resolve) => setTimeout(resolve, ms))`, or the timer in it. */
function isWait(call: Invocation): boolean {
  const callee = unwrap(call.expression);
  const [first] = call.arguments ?? [];
  if (!isGlobal(callee) || !first) return false;
  if (callee.text === 'Promise') return isMadeForEffect(call) && ts.isArrowFunction(first);
  const executor = ownerOf(call);
  return (
    callee.text === 'setTimeout' &&
    ts.isArrowFunction(executor) &&
    executor.parameters[0]?.name.getText() === first.getText() &&
    ts.isNewExpression(executor.parent) &&
    isWait(executor.parent)
  );
}

/** A count or a time that decides only how long a request waits, as a rate limit's does. */
export const onlyDelaysRequests = (program: Program, { uses }: State): boolean =>
  uses.every(
    (use) =>
      (isWritten(use) && ts.isExpressionStatement(outermost(use).parent.parent)) ||
      !firstNonTelemetryUseOf(program, use, (call) => isWait(call) || isTelemetryCall(program, call), false),
  );
