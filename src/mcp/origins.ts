// Everything that has a say in what some code evaluates to, or in whether it runs.
import { closure, memoize } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import {
  bodyOf,
  contains,
  descendants,
  isAccess,
  isAssignment,
  isInvocation,
  isWritten,
  keyOf,
  outermost,
  ownerOf,
  sourceOf,
} from '../engine/syntax/nodes.js';
import { bindingOf } from '../engine/syntax/scopes.js';
import { calleesOf, callersOf, eagerNodesOf } from './call-graph.js';
import { ITERATING_METHODS } from '../analysis/flow/builtins.js';
import { GLOBAL, Cell, type Value } from '../analysis/flow/cells.js';
import { loadsOf } from '../analysis/loads.js';
import type { Program } from './program.js';
import { onlyComputes } from './purity.js';
import { hasRole } from './sdk/roles.js';
import { writesTo } from '../analysis/writes.js';

export const isJump = (node: ts.Node): boolean =>
  ts.isReturnStatement(node) || ts.isContinueStatement(node) || ts.isBreakStatement(node);

export const isExit = (node: ts.Node): boolean => isJump(node) || ts.isThrowStatement(node);

/** Whether the statement after this one is never reached from it. */
export function alwaysLeaves(statement: ts.Statement | undefined): boolean {
  if (!statement) return false;
  if (ts.isBlock(statement)) return alwaysLeaves(statement.statements.at(-1));
  if (!ts.isTryStatement(statement)) return isExit(statement);
  return alwaysLeaves(statement.tryBlock) && alwaysLeaves(statement.catchClause?.block ?? statement.tryBlock);
}

/** The clauses before this one that run on into it. */
export function clausesFallingInto(clause: ts.CaseOrDefaultClause): ts.CaseOrDefaultClause[] {
  const earlier = clause.parent.clauses.slice(0, clause.parent.clauses.indexOf(clause));
  return earlier.slice(earlier.findLastIndex(({ statements }) => alwaysLeaves(statements.at(-1))) + 1);
}

const conditionsOfJumps = memoize((block: ts.Node): ts.Node[] =>
  (block as ts.Block).statements.flatMap((statement) =>
    ts.isIfStatement(statement) && descendants(statement, true).some(isJump)
      ? descendants(statement, true)
          .filter(ts.isIfStatement)
          .map(({ expression }) => expression)
      : [],
  ),
);

function conditionsOn(child: ts.Node): ts.Node[] {
  const { parent } = child;
  if (ts.isConditionalExpression(parent) || ts.isForStatement(parent))
    return parent.condition ? [parent.condition] : [];
  if (ts.isIfStatement(parent) || ts.isSwitchStatement(parent) || ts.isIterationStatement(parent, false))
    return [(parent as ts.IfStatement).expression];
  if (ts.isBinaryExpression(parent)) return /^(&&|\|\||\?\?)/.test(parent.operatorToken.getText()) ? [parent.left] : [];
  // Whether a `catch`, or the rest of a `try`, runs depends on all that can fail before it.
  if (ts.isTryStatement(parent)) return [parent.tryBlock];
  return ts.isBlock(parent) ? conditionsOfJumps(parent).filter(({ end }) => end <= child.pos) : [];
}

/** The expressions in its own function that decide whether a node runs. */
export function conditionsOf(node: ts.Node): ts.Node[] {
  const found: ts.Node[] = [];
  for (let child = node; child.parent && !ts.isFunctionLike(child.parent); child = child.parent) {
    for (const condition of conditionsOn(child)) {
      if (!ts.isBlock(condition)) found.push(condition);
      else found.push(...condition.statements.filter((statement) => statement.end <= node.pos));
    }
  }
  return found.filter((condition) => !contains(condition, node));
}

/** A node whose running matters, as opposed to its value. */
class Site {
  constructor(readonly node: ts.Node) {}
}

/** An object that is only read from by key: which one it is matters, and its other members do not. */
class Identity {
  constructor(readonly of: ts.Node | Cell) {}
}

type Item = ts.Node | Cell | Site | Identity;

export interface Origins {
  nodes: ts.Node[];
  /** The assignments and calls that change something among the nodes. */
  writes: ts.Node[];
}

class BackwardSlice {
  readonly writes = new Set<ts.Node>();
  readonly siteOf = memoize((node: ts.Node) => new Site(node));
  private readonly keysSeenOf = memoize<Value, Set<string>>(() => new Set());
  private readonly identityOf = memoize((of: ts.Node | Cell) => new Identity(of));

  constructor(
    private readonly program: Program,
    private readonly certain: ReadonlySet<ts.Node>,
    private readonly isWithin: (node: ts.Node) => boolean,
  ) {}

  next(item: Item): Item[] {
    const node = item instanceof Site ? item.node : item instanceof Identity ? item.of : item;
    if (!(node instanceof Cell) && !this.isWithin(node)) {
      if (!(item instanceof Site)) this.changing([...this.assignmentsOf(node), ...this.exportedWritesTo(node)]);
      return [];
    }
    if (item instanceof Site) return this.behindSite(item.node);
    if (!(item instanceof Identity)) return item instanceof Cell ? this.behindCell(item) : this.behindNode(item);
    if (!(item.of instanceof Cell) && (ts.isObjectLiteralExpression(item.of) || ts.isNewExpression(item.of)))
      return this.assigning(item.of);
    const behind = item.of instanceof Cell ? this.behindCell(item.of) : this.behindNode(item.of, false);
    return behind.map((found) =>
      !(found instanceof Site || found instanceof Identity) && this.holdsRecords(found)
        ? this.identityOf(found)
        : found,
    );
  }

  private holdsRecords(source: ts.Node | Cell): boolean {
    const values = this.program.flow.lineageOf(source).filter(({ kind }) => kind !== 'primitive');
    return (
      values.length > 0 &&
      values.every(({ kind }) => ['object', 'instance', 'class', 'module', 'shape', 'modelled'].includes(kind)) &&
      !this.program.withRole(source, 'context', 'flat-context').length
    );
  }

  private behindCell({ sources }: Cell): (ts.Node | Cell)[] {
    return [...sources].flatMap((source): (ts.Node | Cell)[] =>
      !source.node ? [source] : this.program.inTest(source.node) ? [] : [source.node],
    );
  }

  private behindSite(node: ts.Node): Item[] {
    if (this.certain.has(node)) return [];
    const owner = ownerOf(node);
    const callers = callersOf(this.program, owner);
    const iterated = callers.flatMap((call) =>
      ts.isCallExpression(call) && isAccess(call.expression) && ITERATING_METHODS.has(keyOf(call.expression) ?? '')
        ? [call.expression]
        : [],
    );
    return [...conditionsOf(node), ...iterated, ...callers.map(this.siteOf)];
  }

  private changing(sites: readonly ts.Node[]): Item[] {
    for (const site of sites) this.writes.add(site);
    return sites.map(this.siteOf);
  }

  private assignmentsOf(value: ts.Node): ts.Node[] {
    const { parent } = outermost(value);
    return isAssignment(parent) && parent.right === outermost(value) ? [parent] : [];
  }

  private assigning(node: ts.Node): Item[] {
    return this.changing(this.assignmentsOf(node));
  }

  /** The file that imports a variable shows none of the assignments to it. */
  private exportedWritesTo(node: ts.Node): ts.Node[] {
    const isShared = ts.isVariableDeclaration(node) && ts.isSourceFile(ownerOf(node));
    const references = (isShared && bindingOf(node.name)?.references) || [];
    const isExported = (): boolean =>
      (ts.getCombinedModifierFlags(node as ts.Declaration) & ts.ModifierFlags.Export) !== 0 ||
      references.some(({ parent }) => ts.isExportSpecifier(parent));
    return isShared && isExported() ? references.filter(isWritten).map((name) => outermost(name).parent) : [];
  }

  private behindNode(node: ts.Node, isWhole = true): Item[] {
    const { program } = this;
    if (
      ts.isFunctionLike(node) ||
      ts.isClassLike(node) ||
      ts.isTypeNode(node) ||
      loadsOf(sourceOf(node)).some((load) => load.node === node)
    )
      return [];
    const parts: Item[] = [];
    const receiver =
      isAccess(node) && keyOf(node) !== undefined && this.holdsRecords(node.expression) ? node.expression : undefined;
    ts.forEachChild(node, (child) => {
      const isName =
        (node as ts.NamedDeclaration).name === child &&
        !ts.isShorthandPropertyAssignment(node) &&
        !ts.isComputedPropertyName(child);
      if (!isName) parts.push(child === receiver ? this.identityOf(child) : child);
    });
    if (ts.isBindingElement(node)) parts.push(node.parent.parent);
    if (ts.isVariableDeclaration(node) && !node.initializer) parts.push(...conditionsOn(node.parent));
    const isNew = (value: Value, key: string | undefined): boolean => {
      const [seen, asked] = [this.keysSeenOf(value), `${isWhole} ${key === undefined ? '' : `.${key}`}`];
      return !seen.has(asked) && Boolean(seen.add(asked));
    };
    const changes = isWritten(node)
      ? []
      : [...(isWhole ? writesTo(program, node, isNew) : []), ...(receiver ? writesTo(program, receiver, isNew) : [])];
    const returns = isInvocation(node)
      ? calleesOf(program, [node]).flatMap((fn): ts.Node[] =>
          ts.isBlock(bodyOf(fn)!) ? eagerNodesOf(fn).filter(ts.isReturnStatement) : [bodyOf(fn)!],
        )
      : [];
    return [
      ...parts,
      program.flow.cell(node),
      ...changes,
      ...this.changing([...changes, ...this.exportedWritesTo(node)]),
      ...this.assigning(node),
      ...(isWhole ? returns : []),
      ...returns.flatMap(conditionsOf),
    ];
  }
}

/**
 * `values` matter for what they evaluate to, and `sites` for whether they run, up to the calls in `certain`. It does not
 * look behind a node that fails `isWithin`.
 */
export function originsOf(
  program: Program,
  values: readonly ts.Node[],
  sites: readonly ts.Node[],
  certain: ReadonlySet<ts.Node>,
  isWithin: (node: ts.Node) => boolean = () => true,
): Origins {
  const slice = new BackwardSlice(program, certain, isWithin);
  const reached = [...closure<Item>([...values, ...sites.map(slice.siteOf)], (item) => slice.next(item))];
  return { nodes: reached.filter((item): item is ts.Node => 'kind' in item), writes: [...slice.writes] };
}

/** Whether a node brings in something from outside the code: the environment, a file, the network, the clock, the caller. */
export function isInput({ flow }: Program, node: ts.Node): boolean {
  if (ts.isMetaProperty(node)) return true;
  if (ts.isPropertyAccessExpression(node) && node.getText() === 'Math.random') return true;
  if (!ts.isIdentifier(node)) return false;
  return flow
    .valuesOf(node)
    .some(
      (value) =>
        hasRole(value, 'context', 'flat-context') ||
        ((value.kind === 'external' || (value.kind === 'opaque' && value.module !== GLOBAL)) && !onlyComputes(value)),
    );
}
