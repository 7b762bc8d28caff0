// Whether an expression can be written at another place, and mean the same there.
import { ts } from '../engine/syntax/compiler.js';
import { contains, descendants, ownerOf } from '../engine/syntax/nodes.js';
import { bindingOf, isGlobal, isUseOfBinding, scopesOf } from '../engine/syntax/scopes.js';

const isScope = (node: ts.Node): boolean =>
  ts.isBlock(node) ||
  ts.isFunctionLike(node) ||
  ts.isSourceFile(node) ||
  ts.isCaseBlock(node) ||
  ts.isCatchClause(node) ||
  ts.isIterationStatement(node, false);

const scopeOf = (declaration: ts.Node): ts.Node => ts.findAncestor(declaration.parent, isScope)!;

/** What gives `this` its meaning: a class, or a function that is no arrow. */
export function thisScopeOf(node: ts.Node): ts.Node | undefined {
  const scope = ts.findAncestor(
    node.parent,
    (outer) => ts.isClassElement(outer) || (ts.isFunctionLike(outer) && !ts.isArrowFunction(outer)),
  );
  return scope && ts.isClassElement(scope) ? scope.parent : scope;
}

/** The names, and each `this`, that some code takes from around it. */
export const freeNamesIn = (code: ts.Node): ts.Node[] =>
  descendants(code).filter((node) =>
    node.kind === ts.SyntaxKind.ThisKeyword
      ? !contains(code, thisScopeOf(node) ?? node.getSourceFile())
      : isGlobal(node) ||
        (isUseOfBinding(node) && !bindingOf(node)!.declarations.every((declared) => contains(code, declared))),
  );

/** The declaration that a name has at a place. */
function declarationAt(name: string, place: ts.Node): ts.Node | undefined {
  return scopesOf(place.getSourceFile())
    .bindings.filter((binding) => binding.name === name)
    .map(({ declarations }) => declarations[0]!)
    .filter((declaration) => scopeOf(declaration) !== place && contains(scopeOf(declaration), place))
    .sort((a, b) => scopeOf(b).pos - scopeOf(a).pos || scopeOf(a).end - scopeOf(b).end)[0];
}

/** Whether a name can be read just before `place`. With `isDeferred` it is read later, in a callback. */
export function isVisibleAt(name: ts.Node, place: ts.Node, isDeferred = false): boolean {
  if (name.kind === ts.SyntaxKind.ThisKeyword) return thisScopeOf(name) === thisScopeOf(place);
  const [declaration] = bindingOf(name)?.declarations ?? [];
  if (declarationAt(name.getText(), place) !== declaration) return false;
  return (
    !declaration ||
    isDeferred ||
    ts.isFunctionDeclaration(declaration) ||
    ownerOf(declaration) !== ownerOf(place) ||
    declaration.end <= place.pos
  );
}

export const areVisibleAt = (code: readonly ts.Node[], place: ts.Node, isDeferred = false): boolean =>
  code.flatMap(freeNamesIn).every((name) => isVisibleAt(name, place, isDeferred));
