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

/** What runs in the round that asks, and is not proven safe to run again in the round that answers. */
export function unprovenBefore(program: Program, question: ReturnedQuestion): ts.Node[] {
  const repeated = new Repetition(program);
  const { params } = question.given!;
  for (const step of stepsOf(question)) {
    const finals = triesAround(step).flatMap(({ finallyBlock }) => finallyBlock ?? []);
    if (finals.some((block) => contains(block, step) || descendants(block, true).some(ts.isReturnStatement)))
      return [step];
    const operands = step === question.node ? [params ?? []].flat() : [step.expression, ...step.arguments];
    repeated.add([...precursorsOf(step), ...[...operands, ...finals].flatMap((code) => descendants(code, true))]);
    repeated.addAlone(step);
    for (const schema of (sitesByHandlerOf(program).get(ownerOf(step)) ?? []).flatMap(schemaAt))
      repeated.addConstant(schema);
  }
  const unproven = [...repeated.unproven()];
  // A page can differ each time that it is fetched, and a model would then be asked about it for ever.
  return repeated.fetches && question.methods[0] === 'sampling/createMessage' ? [...unproven, question.node] : unproven;
}
