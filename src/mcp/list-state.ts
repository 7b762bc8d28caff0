// The code that runs each time a list is asked for, and the state that it reads.
import { closure, memoize, searchFor, unique } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import {
  contains,
  descendants,
  isAccess,
  isAssignment,
  isInvocation,
  keyOf,
  methodCall,
  ownerOf,
  squeezed,
} from '../engine/syntax/nodes.js';
import { bindingOf } from '../engine/syntax/scopes.js';
import { isAsync } from '../analysis/downlevel.js';
import type { Cell, Value } from '../analysis/flow/cells.js';
import { assignedBy, objectChangedBy } from '../analysis/local-writes.js';
import { memosOf, type Memo } from '../analysis/memoization.js';
import { writesByValue, writesOf, writesTo } from '../analysis/writes.js';
import { calleesOf, eagerNodesOf, gettersOf } from './call-graph.js';
import { conditionsOf, originsOf } from './origins.js';
import type { Program } from './program.js';

const CONTAINERS = new Set(['object', 'list', 'map', 'instance']);

/** The members of a tool, a prompt or a resource, and of their schemas. */
const LISTED_KEYS = /^(name|title|description|uri|arguments|annotations|_meta|\w+Schema|properties|required|enum)$/;

/** The function that a node runs in, or its field, which is set for each instance. */
export const runnerOf = (node: ts.Node): ts.Node =>
  ts.findAncestor(node.parent, (at) => ts.isFunctionLike(at) || isInstanceField(at)) ?? node.getSourceFile();

export const isInstanceField = (node: ts.Node): boolean =>
  ts.isPropertyDeclaration(node) && !(ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Static);

/** Whether two expressions may name the same variable or field. */
const isSamePlace = (one: ts.Node, other: ts.Node): boolean =>
  isAccess(one) ? isAccess(other) && keyOf(one) === keyOf(other) : bindingOf(one) === bindingOf(other);

/** Whether a variable or a field is still there when the next request comes. */
function outlasts({ flow, invocations }: Program, place: ts.Node, perRequest: ReadonlySet<ts.Node>): boolean {
  const makersOf = (holder: Value): ts.Node | ts.Node[] =>
    holder.kind === 'instance'
      ? invocations.filter((call) => ts.isNewExpression(call) && flow.lineageOf(call).includes(holder))
      : (holder.node ?? []);
  const makers = isAccess(place)
    ? flow.valuesOf(place.expression).flatMap(makersOf)
    : (bindingOf(place)?.declarations ?? []);
  return makers.length > 0 && makers.every((node) => !perRequest.has(runnerOf(node)));
}

/** Whether a write that each request makes builds on what the last one left, as `count++` and `push` do. */
export function accumulates(program: Program, write: ts.Node, perRequest: ReadonlySet<ts.Node>): boolean {
  const method = methodCall(write);
  const place = method?.receiver ?? assignedBy(write);
  if (!place || (method && !/^(push|pop|shift|unshift|splice)$/.test(method.name))) return false;
  const overwrites =
    isAssignment(write) &&
    /^(\?\?|\|\|)?=$/.test(write.operatorToken.getText()) &&
    !descendants(write.right).some((node) => node.kind === place.kind && squeezed(node) === squeezed(place));
  return !overwrites && outlasts(program, place, perRequest);
}

export class ListState {
  /** The expressions that are evaluated for each request, and have a say in the list. */
  readonly nodes: ts.Node[];
  /** The writes that can change what they read, but for those that fill a cache which they read through. */
  readonly writes: ts.Node[];
  readonly isMemoized: boolean;
  /** The caches that outlast a request. */
  private readonly memos: Memo[];

  /** `roots` run for each request. `values` are what is listed, and `sites` decide what is. */
  constructor(
    private readonly program: Program,
    roots: readonly ts.Node[],
    values: readonly ts.Node[],
    sites: readonly ts.Node[],
    certain: ReadonlySet<ts.Node>,
  ) {
    const reached = this.codeFrom(roots, []);
    const first = originsOf(program, values, sites, certain, (node) => reached.has(runnerOf(node)));
    const involved = [...first.nodes, ...first.writes];
    this.memos = [...reached]
      .flatMap(memosOf(program))
      .filter(({ filling }) => filling.some((part) => involved.some((node) => contains(part, node))))
      .filter(({ cache }) => outlasts(program, cache, reached));
    this.isMemoized = this.memos.length > 0;
    const code = this.isMemoized ? this.codeFrom(roots, this.memos) : reached;
    const repeats = (node: ts.Node): boolean => code.has(runnerOf(node)) && !this.memoAround(node);
    // Whether a cache gets filled has a say too, and so has whatever empties it.
    const guards = this.memos.flatMap(({ guard }) => conditionsOf(guard));
    const { nodes, writes } = this.isMemoized
      ? originsOf(program, [...values, ...guards], sites, certain, repeats)
      : first;
    const cacheWrites = this.memos.flatMap(({ cache }) =>
      writesTo(program, isAccess(cache) ? cache.expression : cache),
    );
    this.nodes = nodes.filter(repeats);
    this.writes = unique([
      ...writes,
      ...cacheWrites,
      ...this.writesWithin(values),
      ...this.writesToForeignData(),
    ]).filter((write) => !this.fillsCache(write));
  }

  /** The functions, with all that they call or create, the getters that they read and the fields that they set up. */
  private codeFrom(roots: readonly ts.Node[], memos: readonly Memo[]): Set<ts.Node> {
    const { program } = this;
    return closure(roots, (fn) => {
      const once = memos.filter(({ guard }) => ownerOf(guard) === fn).flatMap((memo) => memo.once);
      const nodes = eagerNodesOf(fn).filter((node) => !once.some((part) => contains(part, node)));
      const getters = nodes.filter(isAccess).flatMap((node) => gettersOf(program).get(keyOf(node) ?? '') ?? []);
      const fields = nodes
        .filter(ts.isNewExpression)
        .flatMap(({ expression }) => program.flow.lineageOf(expression))
        .flatMap(({ kind, node }) => (kind === 'class' ? (node as ts.ClassLikeDeclaration).members : []))
        .filter(isInstanceField);
      const handedOut = nodes.filter((node) => program.flow.handedOut.has(node) && !this.isHandler(node));
      return [...calleesOf(program, nodes), ...getters, ...fields, ...handedOut];
    });
  }

  private isHandler(fn: ts.Node): boolean {
    return this.program.model.handlerSites.some(({ handler }) => contains(handler, fn));
  }

  private memoAround(node: ts.Node): Memo | undefined {
    return this.memos.find(({ once }) => once.some((part) => contains(part, node)));
  }

  /** Whether a write fills a cache that the list reads only after testing it, so that no client sees the earlier state. */
  fillsCache(write: ts.Node): boolean {
    const memo = this.memos.find(({ filling }) => filling.some((part) => contains(part, write)));
    if (!memo) return false;
    const assigned = assignedBy(write);
    const place = assigned && keyOf(assigned) === undefined && isAccess(assigned) ? assigned.expression : assigned;
    const target = place ?? objectChangedBy(this.program, write)!;
    const fn = ownerOf(memo.guard);
    const calls = [...(this.program.flow.callers.get(fn) ?? [])];
    const follows = (node: ts.Node): boolean =>
      ownerOf(node) === fn || calls.some((call) => finishesBefore(call, fn, node));
    return this.nodes.every((node) => !isSamePlace(target, node) || follows(node));
  }

  /** A list keeps the objects that it was made from, and shows what is written to them later. */
  private writesWithin(values: readonly ts.Node[]): ts.Node[] {
    const { flow } = this.program;
    const serialized = this.nodes.filter(isInvocation).filter((call) => !flow.callees.has(call));
    const kept = closure(
      [...values, ...serialized.flatMap((call) => call.arguments ?? [])].flatMap((node) => flow.valuesOf(node)),
      ({ kind, contents, bases }) =>
        CONTAINERS.has(kind) ? [contents, bases].flatMap((cell) => flow.valuesOf(cell)) : [],
    );
    return [...kept]
      .filter(({ kind }) => CONTAINERS.has(kind))
      .flatMap((value) => writesByValue(this.program).get(value) ?? [])
      .map(({ site }) => site);
  }

  /** The flow analysis merges the objects of another package, such as parsed settings. This tells them apart by the calls that made them. */
  private writesToForeignData(): ts.Node[] {
    const { flow } = this.program;
    const isForeign = memoize((cell: Cell) => flow.valuesOf(cell).some(({ kind }) => kind === 'opaque'));
    const foreignCellsOf = (nodes: readonly ts.Node[]): Cell[] =>
      nodes.map((node) => flow.cell(node)).filter(isForeign);
    const behind = ({ node, sources }: Cell): Cell[] =>
      [...sources, ...(node && isAccess(node) ? [flow.cell(node.expression)] : [])].filter(isForeign);
    const read = this.nodes.filter((node) => ts.isIdentifier(node) || isAccess(node));
    const makers = new Set(
      [...closure(foreignCellsOf(read), behind)].filter(
        ({ node }) => node && isInvocation(node) && !flow.callees.has(node),
      ),
    );
    const sharesMaker = searchFor((cell) => makers.has(cell), behind);
    const keys = new Set(this.nodes.filter((node) => isAccess(node) || ts.isBindingElement(node)).map(keyOf));
    const readsEnvironment = read.some((node) => squeezed(node) === 'process.env');
    return writesOf(this.program)
      .filter(({ key }) => key === undefined || keys.has(key) || keys.has(undefined) || LISTED_KEYS.test(key))
      .filter(
        ({ target }) =>
          (readsEnvironment && squeezed(target) === 'process.env') ||
          (makers.size > 0 && sharesMaker(foreignCellsOf([target]))),
      )
      .map(({ site }) => site);
  }
}

/** `await ensureLoaded();` as a statement of a block that the node is later in. */
function finishesBefore(call: ts.Node, callee: ts.Node, node: ts.Node): boolean {
  const isAwaited = ts.isAwaitExpression(call.parent);
  const statement = (isAwaited ? call.parent : call).parent;
  return (
    (isAwaited || !isAsync(callee)) &&
    ts.isExpressionStatement(statement) &&
    contains(statement.parent, node) &&
    statement.end <= node.pos
  );
}
