// Which questions one call can ask before another. A call that returns a question runs the earlier ones again.
import { getOrCreate, memoize, unique } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { descendants } from '../../../src/engine/syntax/nodes.js';
import { precedingCodeOf, triesAround } from '../../../src/mcp/preceding-code.js';
import type { Program } from '../../../src/mcp/program.js';
import { askingPlacesOf, returnedQuestionsOf } from '../../../src/mcp/question-sites.js';
import { keptRootsNear } from '../../../src/mcp/roots.js';
import { callPathsOf } from '../../../src/mcp/call-paths.js';
import { promiseAllAround } from './promise-all.js';

/** For each call, the questions that it leads to. */
const questionsByStepOf = memoize((program: Program): Map<ts.Node, ts.Node[]> => {
  const found = new Map<ts.Node, ts.Node[]>();
  for (const question of askingPlacesOf(program)) {
    // Kept roots are asked for ahead of the call.
    if (keptRootsNear(program, question).includes(question)) continue;
    // The code after `if (!answer) return inputRequired(…)` has passed the test, and never the `return`.
    const test = returnedQuestionsOf(program).includes(question)
      ? ts.findAncestor(question, (outer) => (ts.isFunctionLike(outer) ? 'quit' : ts.isIfStatement(outer)))
      : undefined;
    for (const step of [
      ...callPathsOf(program)(question).steps,
      ...(test ? [(test as ts.IfStatement).expression] : []),
    ])
      getOrCreate(found, step, () => []).push(question);
  }
  return found;
});

/** The code of a step's function that has run when its question goes out. In a loop, that includes the step. */
function codeBefore(step: ts.Node): ts.Node[] {
  const promiseAll = promiseAllAround(step);
  const finals = triesAround(step).flatMap(({ finallyBlock }) => finallyBlock ?? []);
  const isMapped = promiseAll && !ts.isArrayLiteralExpression(step.parent);
  const beside = promiseAll && !isMapped ? descendants(step.parent, true).filter((node) => node !== step) : [];
  return [
    ...precedingCodeOf(step),
    ...descendants(step, true).slice(isMapped ? 0 : 1),
    ...beside,
    ...finals.flatMap((block) => descendants(block, true)),
  ];
}

/** The questions that a call can ask before this one, or in the same round. It can be among them itself. */
export const questionsBefore = memoize((program: Program) =>
  memoize((question: ts.Node): ts.Node[] =>
    unique(
      [...callPathsOf(program)(question).steps]
        .flatMap(codeBefore)
        .flatMap((node) => questionsByStepOf(program).get(node) ?? []),
    ),
  ),
);
