// Whether a handler can run up to a question twice, with nobody able to tell.
import { ts } from '../../../src/engine/syntax/compiler.js';
import { contains, descendants, ownerOf } from '../../../src/engine/syntax/nodes.js';
import { stepsOf } from '../../../src/mcp/context-passing/context-use.js';
import { precursorsOf, triesAround } from '../../../src/mcp/precursors.js';
import type { Program } from '../../../src/mcp/program.js';
import { sitesByHandlerOf } from '../../../src/mcp/ways.js';
import { schemaAt } from '../facts/replay.js';
import type { ReturnedQuestion } from '../returned/returnable.js';
import { Repetition } from './repetition.js';

/** Whether all that runs in the round that asks can run again in the round that answers. */
export function isSafeToRepeat(program: Program, question: ReturnedQuestion): boolean {
  const repeated = new Repetition(program);
  const { params } = question.given!;
  for (const step of stepsOf(question)) {
    const finals = triesAround(step).flatMap(({ finallyBlock }) => finallyBlock ?? []);
    if (finals.some((block) => contains(block, step) || descendants(block, true).some(ts.isReturnStatement)))
      return false;
    const operands = step === question.node ? [params ?? []].flat() : [step.expression, ...step.arguments];
    repeated.add([...precursorsOf(step), ...[...operands, ...finals].flatMap((code) => descendants(code, true))]);
    repeated.addAlone(step);
    for (const schema of (sitesByHandlerOf(program).get(ownerOf(step)) ?? []).flatMap(schemaAt))
      repeated.addConstant(schema);
  }
  // A page can differ each time that it is fetched, and a model would then be asked about it for ever.
  return repeated.leavesNoTrace() && !(repeated.fetches && question.methods[0] === 'sampling/createMessage');
}
