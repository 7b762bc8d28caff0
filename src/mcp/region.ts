// All the code that runs when some code does, before that returns, and the objects that it makes.
import { CallWalk, edgesAt } from '../analysis/callbacks.js';
import type { Value } from '../analysis/flow/cells.js';
import { closureInRounds, getOrCreate, memoize } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import { descendants, isInvocation, ownerOf } from '../engine/syntax/nodes.js';
import { classesMadeBy, eagerNodesOf } from './call-graph.js';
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
    const walk = new CallWalk(program, roots.map(ownerOf));
    const entered = new Set<ts.Node>();
    const enter = (fn: ts.Node): ts.Node[] => (entered.has(fn) || !entered.add(fn) ? [] : eagerNodesOf(fn));
    const calledAt = (node: ts.Node): ts.Node[] =>
      edgesAt(program, node).flatMap((edge) => (walk.follow(edge) ? enter(edge.callee) : []));
    this.nodes = closureInRounds(
      roots.flatMap((root) => descendants(root, true)),
      (node) => (isInvocation(node) ? [...calledAt(node), ...this.fieldsMadeBy(node)] : []),
      () => walk.callbacks().flatMap(enter),
    );
  }

  private fieldsMadeBy(node: ts.Node): ts.Node[] {
    const classes = classesMadeBy(this.program, node);
    for (const declaration of classes) this.classes.add(declaration);
    return classes.flatMap(({ members }) =>
      members.filter(ts.isPropertyDeclaration).flatMap((field) => descendants(field, true)),
    );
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
