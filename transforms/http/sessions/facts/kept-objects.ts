// The objects that a handler can reach without having made them. Any other object ends with the call that made it.
import type { Value } from '../../../../src/analysis/flow/cells.js';
import { closure, memoize } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { invocationOf, ownerOf } from '../../../../src/engine/syntax/nodes.js';
import { bindingOf, isUseOfBinding } from '../../../../src/engine/syntax/scopes.js';
import { mentionsOf } from '../../../../src/mcp/call-graph.js';
import type { Program } from '../../../../src/mcp/program.js';
import type { HandlerCode } from './session-state.js';

/** What handlers reach from a variable of another function or of a module, or from a `this` that no call of theirs gives. */
export function longLivedObjectsOf(program: Program, { entries, nodes }: HandlerCode): Set<Value> {
  const { flow } = program;
  const starts = new Set(entries);
  const getsReceiverByCall = memoize(
    (fn: ts.Node): boolean =>
      ts.isClassElement(fn) &&
      !starts.has(fn) &&
      (ts.isConstructorDeclaration(fn) || (mentionsOf(program).get(fn) ?? []).every(invocationOf)),
  );
  const isFound = (node: ts.Node): boolean =>
    node.kind === ts.SyntaxKind.ThisKeyword
      ? !getsReceiverByCall(ownerOf(node))
      : isUseOfBinding(node) &&
        bindingOf(node)!.declarations.some(
          (declaration) =>
            ownerOf(declaration) !== ownerOf(node) || (ts.isParameter(declaration) && starts.has(declaration.parent)),
        );
  const cells = new Set(nodes.filter(isFound).map((node) => flow.cell(node)));
  return closure(
    [...cells].flatMap((cell) => flow.valuesOf(cell)),
    ({ contents, bases }) => [...contents.values, ...bases.values],
  );
}
