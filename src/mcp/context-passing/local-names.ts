// Names for new variables and parameters, which neither hide nor are hidden by another.
import { ts } from '../../engine/syntax/compiler.js';
import { contains, descendants, ownerOf } from '../../engine/syntax/nodes.js';
import { bindingOf, firstFreeName, isGlobal, scopesOf } from '../../engine/syntax/scopes.js';

export class LocalNames {
  private readonly given: { scope: ts.Node; name: string }[] = [];

  add(scope: ts.Node, ...candidates: string[]): string {
    const inner = descendants(scope).flatMap((node) => bindingOf(node)?.name ?? (isGlobal(node) ? node.text : []));
    const outer = scopesOf(scope.getSourceFile())
      .bindings.filter(({ declarations }) => declarations.some((declaration) => contains(ownerOf(declaration), scope)))
      .map(({ name }) => name);
    const added = this.given
      .filter((other) => contains(other.scope, scope) || contains(scope, other.scope))
      .map(({ name }) => name);
    const taken = new Set([...inner, ...outer, ...added]);
    const name = firstFreeName(candidates, (candidate) => taken.has(candidate));
    this.given.push({ scope, name });
    return name;
  }
}
