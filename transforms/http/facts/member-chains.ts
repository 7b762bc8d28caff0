// Where a value that the flow analysis cannot see into came from: the call or the parameter, and the members read since.
import type { Cell, Value } from '../../../src/analysis/flow/cells.js';
import { feedersOf, feedingOf } from '../../../src/analysis/sources.js';
import { closure, getOrCreate, groupBy, memoize, searchFor } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  contains,
  invocationOf,
  isAccess,
  isArgument,
  isAssignment,
  isInvocation,
  outermost,
  type Invocation,
} from '../../../src/engine/syntax/nodes.js';
import { isUseOfBinding } from '../../../src/engine/syntax/scopes.js';
import { calleesOf, callersOf } from '../../../src/mcp/call-graph.js';
import { isOnlyLogged } from '../../../src/mcp/logging.js';
import type { Program } from '../../../src/mcp/program.js';
import { isLogical } from './reachability.js';

export interface MemberChain {
  /** A call of code outside the project, or a parameter that such code fills. */
  root: Invocation | ts.ParameterDeclaration;
  /** The accesses and binding elements, from the root on. */
  steps: ts.Node[];
}

/** No rule for a library looks deeper than this, and a loop would otherwise never end. */
const MAX_STEPS = 6;

/** Whether a framework calls the function, and so gives it its arguments. */
export const isCalledFromOutside = (program: Program, fn: ts.Node): boolean =>
  program.flow.handedOut.has(fn) || callersOf(program, fn).length === 0;

const isUnseen = ({ kind, node }: Value): boolean =>
  ['opaque', 'external', 'string', 'shape'].includes(kind) || (node !== undefined && ts.isTypeNode(node));

/** One step back from a cell: what feeds it, the unseen object that it is a member of, and whether a chain starts here. */
const stepsBackOf = memoize((program: Program) =>
  memoize((cell: Cell): { feeders: Cell[]; whole: Cell | undefined; root: MemberChain['root'] | undefined } => {
    const { flow } = program;
    const { node } = cell;
    const feeders = feedersOf(program, cell);
    const whole = node && (isAccess(node) ? node.expression : ts.isBindingElement(node) ? node.parent : undefined);
    const owners = whole ? flow.lineageOf(whole) : [];
    const isRoot =
      node &&
      (ts.isParameter(node)
        ? isCalledFromOutside(program, node.parent)
        : isInvocation(node) && feeders.length === 0 && calleesOf(program, [node]).length === 0);
    return {
      feeders,
      whole: whole && (owners.length === 0 || owners.some(isUnseen)) ? flow.cell(whole) : undefined,
      root: isRoot ? (node as MemberChain['root']) : undefined,
    };
  }),
);

function cellsBefore(program: Program, cell: Cell): Cell[] {
  const { feeders, whole } = stepsBackOf(program)(cell);
  return whole ? [whole, ...feeders] : feeders;
}

export interface ChainSearch {
  hasChain: (start: ts.Node) => boolean;
  chainsOf: (start: ts.Node) => MemberChain[];
}

/** Finds the chains that start at a wanted root. The searches share what they learn of the cells that lead to none. */
export function chainSearchFor(program: Program, isWanted: (root: MemberChain['root']) => boolean): ChainSearch {
  const stepBack = stepsBackOf(program);
  const isWantedAt = (cell: Cell): boolean => stepBack(cell).root !== undefined && isWanted(stepBack(cell).root!);
  const leadsToRoot = searchFor(isWantedAt, (cell) => cellsBefore(program, cell));
  const chainsOf = (start: ts.Node): MemberChain[] => {
    const chains: MemberChain[] = [];
    const seen = new Map<Cell, Set<ts.Node | undefined>>();
    const pending: [Cell, ts.Node[]][] = [];
    const reach = (cell: Cell, steps: ts.Node[]): void => {
      if (seen.get(cell)?.has(steps[0]) || (!seen.has(cell) && !leadsToRoot([cell]))) return;
      getOrCreate(seen, cell, () => new Set()).add(steps[0]);
      pending.push([cell, steps]);
    };
    reach(program.flow.cell(start), []);
    for (const [cell, steps] of pending) {
      const { feeders, whole, root } = stepBack(cell);
      if (whole) reach(whole, [cell.node!, ...steps].slice(0, MAX_STEPS));
      if (isWantedAt(cell)) chains.push({ root: root!, steps });
      for (const feeder of feeders) reach(feeder, steps);
    }
    return chains;
  };
  return { hasChain: (start) => leadsToRoot([program.flow.cell(start)]), chainsOf: memoize(chainsOf) };
}

export const memberChainsOf = memoize((program: Program) => chainSearchFor(program, () => true).chainsOf);

/**
 * The chains from each wanted root to some uses. One value can be behind most of a program, so the search starts from the
 * roots, and gives a use only one chain of each `kindOf`. Chains of a kind have to stay so when they take the same step.
 */
export function chainsToUses(
  program: Program,
  uses: readonly ts.Node[],
  isWanted: (root: MemberChain['root']) => boolean,
  kindOf: (chain: MemberChain) => string,
): { use: ts.Node; chain: MemberChain }[] {
  const stepBack = stepsBackOf(program);
  const usesAt = groupBy(uses, (use) => program.flow.cell(use));
  const { cells, cellsAfter } = feedingOf([...usesAt.keys()], (cell) => cellsBefore(program, cell));
  return [...cells].flatMap((start) => {
    const { root } = stepBack(start);
    if (!root || !isWanted(root)) return [];
    const seen = new Map<string, Set<Cell>>();
    const seenWith = memoize((chain: MemberChain) => getOrCreate(seen, kindOf(chain), () => new Set<Cell>()));
    const reached: [Cell, MemberChain][] = [];
    const reach = (cell: Cell, chain: MemberChain): void => {
      if (seenWith(chain).has(cell)) return;
      seenWith(chain).add(cell);
      reached.push([cell, chain]);
    };
    reach(start, { root, steps: [] });
    for (const [cell, chain] of reached)
      for (const next of cellsAfter(cell)) {
        const isMember = stepBack(next).whole === cell;
        if (isMember) reach(next, { root, steps: [...chain.steps, next.node!] });
        if (!isMember || next.sources.has(cell)) reach(next, chain);
      }
    return reached.flatMap(([cell, chain]) => usesAt.get(cell)?.map((use) => ({ use, chain })) ?? []);
  });
}

/** The roots of an expression's chains. This is cheaper than `memberChainsOf`, because it visits each cell once. */
export const chainRootsOf = memoize((program: Program) =>
  memoize((start: ts.Node): MemberChain['root'][] => {
    const stepBack = stepsBackOf(program);
    const cells = closure([program.flow.cell(start)], (cell) => cellsBefore(program, cell));
    return [...cells].flatMap((cell) => stepBack(cell).root ?? []);
  }),
);

/** Whether a value only goes on to more of the project's code, where its uses are seen. */
export function isPassedOn(program: Program, node: ts.Node): boolean {
  const outer = outermost(node);
  const { parent } = outer;
  if (ts.isAwaitExpression(parent)) return isPassedOn(program, parent);
  if (isArgument(node)) return calleesOf(program, [parent]).some((callee) => !contains(parent, callee));
  if (ts.isPropertyAssignment(parent) || ts.isShorthandPropertyAssignment(parent))
    return isPassedOn(program, parent.parent);
  if (isLogical(parent) || ts.isConditionalExpression(parent)) return isPassedOn(program, parent);
  return (
    ts.isVariableDeclaration(parent) ||
    ts.isPropertyDeclaration(parent) ||
    ts.isParameter(parent) ||
    ts.isReturnStatement(parent) ||
    ts.isArrowFunction(parent) ||
    (isAssignment(parent) && parent.right === outer)
  );
}

/** A name or a member that is used as it is, and not for a member of its own. */
export const endsChain = (node: ts.Node): boolean => (isUseOfBinding(node) || isAccess(node)) && !accessOn(node);

/** Whether a value, or what is read from it, ends up in log lines and nowhere else. The uses in `excused` do not count. */
export function isLogged(program: Program, node: ts.Node, excused: readonly ts.Node[] = []): boolean {
  const next = accessOn(node) ?? invocationOf(node);
  return isOnlyLogged(program, node, new Set(excused)) || (next !== undefined && isLogged(program, next, excused));
}
