// What TypeScript may have narrowed in some code, and would forget if that code moved into a function.
import { ts } from '../engine/syntax/compiler.js';
import { contains, descendants, inTypeScript, isAccess, isAssignment, ownerOf } from '../engine/syntax/nodes.js';
import { bindingOf } from '../engine/syntax/scopes.js';

/** Whether the code after it is reached either way, and so knows no more than the code before. Any call but a log may never return. */
const fallsThrough = (statement: ts.IfStatement): boolean =>
  descendants(statement, true).every((node) => {
    if (isAssignment(node)) return !statement.expression.getText().includes(node.left.getText());
    if (ts.isExpressionStatement(node) && ts.isCallExpression(node.expression))
      return /\.(log|trace|debug|info|warn|error)$/.test(node.expression.expression.getText());
    return !ts.isReturnStatement(node) && !ts.isThrowStatement(node) && !ts.isBreakOrContinueStatement(node);
  });

/** What the conditions and assertions before this code mention, and so may have narrowed. */
function testedBefore(roots: readonly ts.Node[]): Set<string> {
  const tests = descendants(roots[0]!.getSourceFile())
    .flatMap((node) =>
      (ts.isIfStatement(node) && (contains(node, roots[0]!) || !fallsThrough(node))) || ts.isSwitchStatement(node)
        ? [node.expression]
        : ts.isExpressionStatement(node) &&
            ts.isCallExpression(node.expression) &&
            /assert|invariant/i.test(node.expression.expression.getText())
          ? [...node.expression.arguments]
          : [],
    )
    .filter(
      (test) =>
        test.end <= roots.at(-1)!.pos &&
        contains(ownerOf(test), roots[0]!) &&
        !roots.some((root) => contains(root, test)),
    );
  return new Set(
    tests
      .flatMap((test) => descendants(test))
      .filter(
        (node) =>
          (isAccess(node) || bindingOf(node)) &&
          !(isAccess(node.parent) && node.parent.expression === node && !bindingOf(node)),
      )
      .map((node) => node.getText()),
  );
}

/** The names and members in some code whose types may be narrowed. `eagerOnly` leaves out the code's nested functions. */
export function narrowedIn(roots: readonly ts.Node[], eagerOnly: boolean): ts.Node[] {
  const tested = inTypeScript(roots[0]!) ? testedBefore(roots) : new Set();
  return roots
    .flatMap((root) => descendants(root, eagerOnly))
    .filter((node) => (isAccess(node) || bindingOf(node)) && tested.has(node.getText()));
}

/** An arrow function keeps the narrowing of these. */
export const isConstOrImport = (node: ts.Node): boolean =>
  bindingOf(node)?.declarations.every(
    (declaration) =>
      ts.isImportSpecifier(declaration) ||
      ts.isNamespaceImport(declaration) ||
      ts.isImportClause(declaration) ||
      ts.getCombinedNodeFlags(declaration) & ts.NodeFlags.Const,
  ) ?? false;
