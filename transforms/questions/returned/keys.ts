// Whether a question needs a digest for its key, so that an answer counts only for the wording that was shown.
import { ts } from '../../../src/engine/syntax/compiler.js';
import { descendants, ownerOf } from '../../../src/engine/syntax/nodes.js';
import { isGlobal, isUseOfBinding } from '../../../src/engine/syntax/scopes.js';
import { precedingCodeOf } from '../../../src/mcp/preceding-code.js';
import type { Program } from '../../../src/mcp/program.js';
import { sitesByHandlerOf, callPathsOf } from '../../../src/mcp/call-paths.js';
import { Computation } from '../repetition/computation.js';
import { schemaAt } from '../repetition/safe-to-repeat.js';
import type { ReturnedQuestion } from './returnable.js';

const isReference = (node: ts.Node): boolean =>
  isUseOfBinding(node) || isGlobal(node) || node.kind === ts.SyntaxKind.ThisKeyword;

/** Whether it reads the same in each round: it is fixed text, or computed from the arguments and constants alone. */
export function hasFixedWording(program: Program, { node, given }: ReturnedQuestion): boolean {
  const { params } = given!;
  if (!params || !descendants(params, true).some(isReference)) return true;
  const computation = new Computation(program);
  for (const step of callPathsOf(program)(node).steps) {
    const operands = descendants(step === node ? params : step, true).filter((part) => part !== step);
    computation.add([...precedingCodeOf(step), ...operands]);
    computation.addAlone(step);
    for (const schema of (sitesByHandlerOf(program).get(ownerOf(step)) ?? []).flatMap((site) =>
      schemaAt(program, site),
    ))
      computation.addConstant(schema);
  }
  return computation.isPure();
}
