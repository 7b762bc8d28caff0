// All the code that runs when some code does, before that returns, and the objects that it makes.
import type { Value } from '../analysis/flow/cells.js';
import { closure, getOrCreate, memoize } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import { descendants } from '../engine/syntax/nodes.js';
import { calleesOf, classesMadeBy, eagerNodesOf } from './call-graph.js';
import type { Program } from './program.js';
import { isServer, outerServerOf } from './sdk/roles.js';

const constructionsByClassOf = memoize((program: Program): Map<ts.Node | undefined, ts.Node[]> => {
  const found = new Map<ts.Node | undefined, ts.Node[]>();
  for (const call of program.invocations)
    if (ts.isNewExpression(call) && !program.inTest(call))
      for (const { node } of program.flow.lineageOf(call.expression)) getOrCreate(found, node, () => []).push(call);
  return found;
});

export class Region {
  readonly nodes: ReadonlySet<ts.Node>;
  /** The classes that the region constructs. */
  readonly classes = new Set<ts.Node>();

  constructor(
    protected readonly program: Program,
    roots: readonly ts.Node[],
  ) {
    this.nodes = closure(
      roots.flatMap((root) => descendants(root, true)),
      (node) => this.runBy(node),
    );
  }

  private runBy(node: ts.Node): ts.Node[] {
    const called = calleesOf(this.program, [node]).flatMap(eagerNodesOf);
    const classes = classesMadeBy(this.program, node);
    for (const declaration of classes) this.classes.add(declaration);
    return [
      ...called,
      ...classes.flatMap(({ members }) =>
        members.filter(ts.isPropertyDeclaration).flatMap((field) => descendants(field, true)),
      ),
    ];
  }

  /** Whether the value is made anew each time that the region runs. */
  makes(value: Value): boolean {
    const { node } = isServer(value) ? outerServerOf(value) : value;
    if (!node) return false;
    if (!ts.isClassLike(node)) return this.nodes.has(node);
    return (
      value.kind !== 'class' &&
      this.classes.has(node) &&
      (constructionsByClassOf(this.program).get(node) ?? []).every((call) => this.nodes.has(call))
    );
  }
}
