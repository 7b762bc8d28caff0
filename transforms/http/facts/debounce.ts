// A variable that only holds the timer of a debounce.
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  contains,
  descendants,
  isAssignment,
  isWritten,
  outermost,
  ownerOf,
  unwrap,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { guardedBy } from '../../../src/analysis/guards.js';
import type { Program } from '../../../src/mcp/program.js';
import { startsOf } from '../../../src/analysis/sources.js';
import { isTimerStart, isTimerStop } from './machinery.js';

/** A client pauses this long between two calls all the time, so nothing can rely on a later call to stop the timer. */
const SHORT_DELAY_MS = 2000;

function isShortTimeout(program: Program, node: ts.Node): boolean {
  const delay = isTimerStart(node) && node.expression.getText() === 'setTimeout' ? node.arguments[1] : undefined;
  const starts = delay ? startsOf(program, delay) : [];
  return (
    starts.length > 0 && starts.every((start) => ts.isNumericLiteral(start) && Number(start.text) <= SHORT_DELAY_MS)
  );
}

/** Whether a timer takes along a parameter or a local of the call that starts it. Then only the last call's counted. */
function carriesCallData(timer: ts.Node, holder: ts.Node): boolean {
  const home = bindingOf(holder)?.declarations[0];
  const isOfCall = (declaration: ts.Node): boolean => {
    const owner = ownerOf(declaration);
    return !ts.isSourceFile(owner) && !contains(timer, declaration) && !(home && contains(owner, home));
  };
  return descendants(timer).some((node) => bindingOf(node)?.declarations.some(isOfCall));
}

/** Whether these uses only stop a short timer and start it again. With one for each request, it fires more often. */
export function isDebounce(program: Program, uses: readonly ts.Node[]): boolean {
  const starts = uses.filter((use) => {
    const { parent } = outermost(use);
    return (
      isWritten(use) &&
      isAssignment(parent) &&
      isShortTimeout(program, unwrap(parent.right)) &&
      !carriesCallData(parent.right, use)
    );
  });
  const isRestarted = (use: ts.Node): boolean =>
    isTimerStop(outermost(use).parent) &&
    starts.some((start) => ownerOf(start) === ownerOf(use) && use.end <= start.pos);
  const guardsOnlyStop = (use: ts.Node): boolean => {
    const { parent } = outermost(use);
    const steps = guardedBy(use).flatMap((code) => descendants(code).filter(ts.isStatement));
    return (
      ts.isIfStatement(parent) &&
      !parent.elseStatement &&
      steps.every((step) => ts.isBlock(step) || (ts.isExpressionStatement(step) && isTimerStop(step.expression)))
    );
  };
  return starts.length > 0 && uses.every((use) => isWritten(use) || isRestarted(use) || guardsOnlyStop(use));
}
