// Everything that has a say in what some code evaluates to, or in whether it runs.
import { ts } from 'ts-morph';
import { closure, memoize } from '../engine/collections.js';
import { contains, descendants, isAccess, isInvocation, isWritten, ownerOf } from '../engine/syntax/nodes.js';
import { bindingOf, isGlobal } from '../engine/syntax/scopes.js';
import { calleesOf, callersOf, eagerNodesOf } from './call-graph.js';
import { Cell } from './flow/cells.js';
import { GLOBAL } from './flow/flow.js';
import { loadsOf } from './loads.js';
import type { Program } from './program.js';
import { onlyComputes } from './purity.js';
import { hasRole } from './sdk/roles.js';
import { writesTo } from './writes.js';

const isJump = (node: ts.Node): boolean => ts.isReturnStatement(node) || ts.isContinueStatement(node) || ts.isBreakStatement(node);

const conditionsOfJumps = memoize((block: ts.Node): ts.Node[] =>
  (block as ts.Block).statements.flatMap((statement) => (ts.isIfStatement(statement) && descendants(statement, true).some(isJump) ? descendants(statement, true).filter(ts.isIfStatement).map(({ expression }) => expression) : [])),
);

function conditionsOn(child: ts.Node): ts.Node[] {
  const { parent } = child;
  if (ts.isConditionalExpression(parent) || ts.isForStatement(parent)) return parent.condition ? [parent.condition] : [];
  if (ts.isIfStatement(parent) || ts.isSwitchStatement(parent) || ts.isIterationStatement(parent, false)) return [(parent as ts.IfStatement).expression];
  if (ts.isBinaryExpression(parent)) return /^(&&|\|\||\?\?)/.test(parent.operatorToken.getText()) ? [parent.left] : [];
  // Whether a `catch`, or the rest of a `try`, runs depends on all that can fail before it.
  if (ts.isTryStatement(parent)) return [parent.tryBlock];
  return ts.isBlock(parent) ? conditionsOfJumps(parent).filter(({ end }) => end <= child.pos) : [];
}

/** The expressions in its own function that decide whether a node runs. */
function conditionsOf(node: ts.Node): ts.Node[] {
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

export interface Origins {
  nodes: ts.Node[];
  /** The assignments and calls that change something among the nodes. */
  writes: ts.Node[];
}

/** `values` matter for what they evaluate to, and `sites` for whether they run, up to the calls in `certain`. */
export function originsOf(program: Program, values: readonly ts.Node[], sites: readonly ts.Node[] = [], certain: ReadonlySet<ts.Node> = new Set()): Origins {
  const { flow } = program;
  const siteOf = memoize((node: ts.Node) => new Site(node));
  const writes = new Set<ts.Node>();
  const next = (item: ts.Node | Cell | Site): (ts.Node | Cell | Site)[] => {
    if (item instanceof Cell) return [...item.sources].flatMap((source): (ts.Node | Cell)[] => (!source.node ? [source] : program.inTest(source.node) ? [] : [source.node]));
    if (item instanceof Site) {
      if (certain.has(item.node)) return [];
      const callers = callersOf(program, ownerOf(item.node));
      const iterated = callers.flatMap((call) => (ts.isCallExpression(call) && isAccess(call.expression) && call.arguments.some((argument) => argument === ownerOf(item.node)) ? [call.expression] : []));
      return [...conditionsOf(item.node), ...iterated, ...callers.map(siteOf)];
    }
    if (ts.isFunctionLike(item) || ts.isClassLike(item) || ts.isTypeNode(item) || loadsOf(item.getSourceFile()).some(({ node }) => node === item)) return [];
    const parts: ts.Node[] = [];
    ts.forEachChild(item, (child) => void (!(ts.isIdentifier(child) && !bindingOf(child) && !isGlobal(child)) && parts.push(child)));
    if (ts.isBindingElement(item)) parts.push(item.parent.parent);
    if (ts.isVariableDeclaration(item) && !item.initializer) parts.push(...conditionsOn(item.parent));
    const changes = isWritten(item) ? [] : writesTo(program, item);
    for (const change of changes) writes.add(change);
    const returns = isInvocation(item) ? calleesOf(program, [item]).flatMap(eagerNodesOf).filter(ts.isReturnStatement) : [];
    return [...parts, flow.cell(item), ...changes, ...changes.map(siteOf), ...returns, ...returns.flatMap(conditionsOf)];
  };
  const reached = [...closure<ts.Node | Cell | Site>([...values, ...sites.map(siteOf)], next)];
  return { nodes: reached.filter((item): item is ts.Node => !(item instanceof Cell || item instanceof Site)), writes: [...writes] };
}

/** Whether a node brings in something from outside the code: the environment, a file, the network, the clock, the caller. */
export function isInput({ flow }: Program, node: ts.Node): boolean {
  if (ts.isMetaProperty(node)) return true;
  if (ts.isPropertyAccessExpression(node) && node.getText() === 'Math.random') return true;
  if (!ts.isIdentifier(node)) return false;
  return flow.valuesOf(node).some((value) => hasRole(value, 'context', 'flat-context') || ((value.kind === 'external' || (value.kind === 'opaque' && value.module !== GLOBAL)) && !onlyComputes(value)));
}
