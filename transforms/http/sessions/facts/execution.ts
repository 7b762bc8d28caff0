// All that runs when some code does.
import { GLOBAL, type Value } from '../../../../src/analysis/flow/cells.js';
import type { Memo } from '../../../../src/analysis/memoization.js';
import { memoize } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { bodyOf, isAssignment, isInvocation, parametersOf } from '../../../../src/engine/syntax/nodes.js';
import { calleesOf } from '../../../../src/mcp/call-graph.js';
import { realValuesOf } from '../../../../src/mcp/constants.js';
import { isOfClient } from '../../../../src/mcp/libraries.js';
import { isLogCall } from '../../../../src/mcp/logging.js';
import type { Program } from '../../../../src/mcp/program.js';
import { onlyComputes } from '../../../../src/mcp/purity.js';
import { Rerun } from '../../../stdio/facts/rerun.js';
import { isCacheOfProcess } from './changing-state.js';
import { isTimerStart } from './session-upkeep.js';
import { handlersFor } from './session-state.js';

const allHandlersOf = memoize((program: Program) => new Set(handlersFor(program, [])));

/** Some code with all that it runs: its callbacks too, and whatever only looks like the filling of a cache. */
export class Execution {
  readonly run: Rerun;
  private readonly skipped: Set<ts.Node>;

  constructor(
    private readonly program: Program,
    roots: readonly ts.Node[],
    private readonly left: ReadonlySet<ts.Node>,
  ) {
    this.skipped = new Set(left);
    this.run = new Rerun(program, this.skipped);
    const pending = [...roots];
    let memos = 0;
    for (const root of pending) {
      pending.push(...this.run.run(root).flatMap((node) => this.callbacksOf(node)));
      for (const memo of this.run.memos.slice(memos)) pending.push(...this.partsToRun(memo));
      memos = this.run.memos.length;
    }
  }

  private callbacksOf(node: ts.Node): ts.Node[] {
    const { program } = this;
    if (!isInvocation(node) || isTimerStart(node as ts.Node)) return [];
    const callees = realValuesOf(program, node.expression);
    // These keep a function for later. It then runs as often as it did.
    const keeps = (callee: Value): boolean =>
      callee.kind === 'modelled' ||
      isOfClient(callee) ||
      callee.module?.startsWith('@modelcontextprotocol/') ||
      (callee.module !== GLOBAL && onlyComputes(callee));
    const isOwn = callees.every(({ kind }) => kind === 'function' || kind === 'class');
    const given =
      isOwn || callees.some(keeps)
        ? []
        : (node.arguments ?? []).flatMap((argument) => program.flow.functionsOf(argument));
    return [
      ...given,
      ...(isLogCall(node) && !node.arguments.some((argument) => this.left.has(argument))
        ? calleesOf(program, [node])
        : []),
    ]
      .filter((fn) => !program.inTest(fn) && !allHandlersOf(program).has(fn))
      .flatMap((fn) => [...parametersOf(fn), bodyOf(fn)!]);
  }

  private partsToRun(memo: Memo): ts.Node[] {
    if (isCacheOfProcess(this.program, memo)) return [];
    const parts = [memo.guard, ...memo.once].filter((part) => !this.left.has(part));
    for (const part of parts) this.skipped.delete(part);
    return parts.flatMap((part) => (isAssignment(part) ? [part.right, part.left] : part));
  }
}
