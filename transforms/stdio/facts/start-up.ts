// The order in which start-up code runs, around the place where a server is connected.
import { isDynamicImport, loadsOf, type Load } from '../../../src/analysis/loads.js';
import { closure, groupBy, memoize, unique } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { bodyOf, contains, fileOf, methodCall, outermost, ownerOf } from '../../../src/engine/syntax/nodes.js';
import {
  calleesOf,
  callersOf,
  callsLeadingTo,
  deepReachOf,
  eagerNodesOf,
  laterFunctionsOf,
  reachOf,
  requestCodeOf,
} from '../../../src/mcp/call-graph.js';
import type { Program } from '../../../src/mcp/program.js';

export const isInBlock = ({ parent }: ts.Node): boolean =>
  parent !== undefined && (ts.isBlock(parent) || ts.isSourceFile(parent) || ts.isCaseOrDefaultClause(parent));

/** The innermost statement around a node that is a member of a block. */
export const statementOf = (node: ts.Node): ts.Statement => ts.findAncestor(node, isInBlock) as ts.Statement;

export const siblingsOf = (statement: ts.Statement): readonly ts.Statement[] =>
  (statement.parent as ts.Block).statements;

/** The statements around a node within its function, from the inside out. */
export function statementsAround(node: ts.Node): ts.Statement[] {
  const found: ts.Statement[] = [];
  for (let at = node; at.parent && !(at !== node && ts.isFunctionLike(at)); at = at.parent)
    if (isInBlock(at)) found.push(at as ts.Statement);
  return found;
}

/**
 * The statements that enclose a node or the calls that lead to it, outermost first. It follows each function's first
 * caller in the file.
 */
export function pathTo(program: Program, node: ts.Node, seen: readonly ts.Node[] = []): ts.Statement[] {
  const owner = ownerOf(node);
  const own = statementsAround(node).reverse();
  if (ts.isSourceFile(owner) || ts.isClassElement(owner) || seen.includes(owner)) return own;
  const [caller] = callersOf(program, owner)
    .filter((call) => fileOf(call) === fileOf(node))
    .sort((a, b) => a.pos - b.pos);
  const isNamed = ts.isFunctionDeclaration(owner) || ts.isVariableDeclaration(owner.parent);
  const next = isNamed ? caller : owner;
  return next ? [...pathTo(program, next, [...seen, owner]), ...own] : own;
}

/** The callbacks of the `then` and `finally` that are chained to a call. */
function chainedTo(call: ts.Node): ts.Node[] {
  const next = outermost(call).parent.parent && methodCall(outermost(call).parent.parent);
  if (!next || !contains(next.receiver, call) || !/^(then|catch|finally)$/.test(next.name)) return [];
  const [callback] = next.call.arguments;
  return [...(callback && next.name !== 'catch' ? [bodyOf(callback) ?? callback] : []), ...chainedTo(next.call)];
}

/** The statements of its function that can run after a node. None follows a `return`, unless an error is caught. */
function statementsAfter(node: ts.Node): ts.Statement[] {
  const around = statementsAround(node);
  const following = around.map((statement) => siblingsOf(statement).filter(({ pos }) => pos >= statement.end));
  const [own] = around;
  const next = own && ts.isExpressionStatement(own) ? following[0]![0] : own;
  const returns = next !== undefined && ts.isReturnStatement(next) && !around.some(ts.isTryStatement);
  return returns ? following[0]! : following.flat();
}

/** The code that start-up goes on to once a call has returned, in its function and in those that called it. */
export const codeAfter = (program: Program, call: ts.Node): ts.Node[] =>
  unique([...callsLeadingTo(program, [call])].flatMap((node) => [...chainedTo(node), ...statementsAfter(node)]));

/** The statements that run after `earlier` and before `call`, in the functions that lead to the call. */
export function codeBetween(program: Program, earlier: ts.Node, call: ts.Node): ts.Statement[] {
  const starts = [...callsLeadingTo(program, [earlier])].map(statementOf);
  return unique([...callsLeadingTo(program, [call])].flatMap(statementsAround)).flatMap((statement) => {
    const start = starts.find(({ parent }) => parent === statement.parent);
    return start ? siblingsOf(statement).filter(({ pos, end }) => pos >= start.end && end <= statement.pos) : [];
  });
}

/** The statements that run before `call` in the functions between `outer` and it. */
export const codeBefore = (program: Program, call: ts.Node, outer: ts.Node): ts.Statement[] =>
  [...closure([call], (node) => callersOf(program, ownerOf(node)).filter((caller) => caller !== outer))]
    .flatMap(statementsAround)
    .flatMap((statement) => siblingsOf(statement).filter(({ end }) => end <= statement.pos));

const isRequiredAtOnce = ({ node, kind }: Load): boolean =>
  kind === 'load' && ts.isCallExpression(node) && !isDynamicImport(node) && ts.isSourceFile(ownerOf(node));

/** The project's modules that are evaluated before a file's own code, in their order. */
export function modulesBefore({ graph, project }: Program, entry: ts.SourceFile): ts.SourceFile[] {
  const order: ts.SourceFile[] = [];
  const seen = new Set([entry]);
  const visit = (source: ts.SourceFile): void => {
    for (const load of loadsOf(source)) {
      const { node } = load;
      const runs = ts.isImportDeclaration(node)
        ? !node.importClause?.isTypeOnly
        : ts.isExportDeclaration(node)
          ? !node.isTypeOnly
          : isRequiredAtOnce(load);
      for (const loaded of runs ? graph.targetsOf(load).flatMap((file) => project.sources.get(file) ?? []) : []) {
        if (seen.has(loaded)) continue;
        seen.add(loaded);
        visit(loaded);
        order.push(loaded);
      }
    }
  };
  visit(entry);
  return order;
}

/** The functions that run for a client's request, and the callbacks that they register. */
export const clientCodeOf = memoize((program: Program): Set<ts.Node> => deepReachOf(program, requestCodeOf(program)));

const callbacksByOwner = memoize((program: Program) =>
  groupBy(program.flow.handedOut, ([, { call }]) => ownerOf(call)),
);

/** The branches that a module's own code does not take on its way to a node. */
function otherBranchesOf(node: ts.Node): ts.Node[] {
  const found: ts.Node[] = [];
  for (let at = node; at.parent; at = at.parent) {
    const { parent } = at;
    // A later iteration of a loop may take the other branch.
    if (ts.isIterationStatement(at, false)) found.length = 0;
    else if (ts.isIfStatement(parent) && at !== parent.expression && ts.isSourceFile(ownerOf(parent)))
      found.push(...[parent.thenStatement, parent.elseStatement ?? at].filter((branch) => branch !== at));
  }
  return found;
}

function findBackgroundCallbacks(program: Program, call: ts.Node): ts.Node[] {
  const { graph, project } = program;
  const starters = closure<ts.Node>([ownerOf(call)], (fn) =>
    ts.isSourceFile(fn) ? [] : [fn, ...callersOf(program, fn)].map(ownerOf),
  );
  const loaders = graph
    .groupOf(fileOf(call))
    .filter((file) => !graph.isTest(file) && graph.reach(file).has(fileOf(call)));
  const modules = unique(loaders.flatMap((file) => [...graph.reach(file)])).flatMap(
    (file) => project.sources.get(file) ?? [],
  );
  const otherBranches = otherBranchesOf(call);
  const runs = (node: ts.Node): boolean => !otherBranches.some((branch) => contains(branch, node));
  const running = closure<ts.Node>([...modules, ...starters], (fn) =>
    [
      ...calleesOf(program, eagerNodesOf(fn).filter(runs)),
      ...(callbacksByOwner(program).get(fn) ?? []).flatMap(([given, handed]) => (runs(handed.call) ? [given] : [])),
    ].filter((next) => !program.inTest(next)),
  );
  return [...running].filter((fn) => laterFunctionsOf(program).has(fn) && !starters.has(fn));
}

const callbacksByCall = memoize((program: Program) =>
  memoize((call: ts.Node) => findBackgroundCallbacks(program, call)),
);

/** The callbacks that may run before any client has spoken: timers, signal handlers, listeners, work that nobody awaits. */
export const backgroundCallbacksOf = (program: Program, call: ts.Node): ts.Node[] => callbacksByCall(program)(call);

export const backgroundCodeOf = (program: Program, call: ts.Node): Set<ts.Node> =>
  reachOf(program, backgroundCallbacksOf(program, call));

export const isLoadedByTest = ({ graph }: Program, node: ts.Node): boolean =>
  graph.sources.some(({ fileName }) => graph.isTest(fileName) && graph.reach(fileName).has(fileOf(node)));
