// Whether an HTTP endpoint may pick its server, or the way to build it, by who is calling.
import type { Cell } from '../analysis/flow/cells.js';
import { ingredientsOf } from '../analysis/ingredients.js';
import { feedersOf } from '../analysis/sources.js';
import { closure } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import { keyOf, methodCall, squeezed } from '../engine/syntax/nodes.js';
import { calleesOf } from './call-graph.js';
import type { Program } from './program.js';
import { serversIn, type Entry } from './serving.js';

/** Whether the served value can come by more than one way, as in `isStaff ? withAdminTools(build()) : build()`. */
function hasSeveralSources(program: Program, { served }: Entry): boolean {
  const { flow } = program;
  const factories = flow.functionsOf(served);
  const starts = factories.length > 0 ? factories.map((factory) => flow.slot('returns', factory)) : [flow.cell(served)];
  const carriers = (cell: Cell): Cell[] =>
    feedersOf(program, cell).filter((feeder) => serversIn(program, feeder).length > 0);
  // The two clients' paths may build their server with the same code.
  const ways = (cell: Cell): number => new Set(carriers(cell).map((way) => (way.node ? squeezed(way.node) : way))).size;
  return starts.length > 1 || [...closure(starts, carriers)].some((cell) => ways(cell) > 1);
}

/** `all` are the entries of the project. A route may choose among those of its program. */
export const mayChooseServer = (program: Program, entry: Entry, all: readonly Entry[]): boolean =>
  entry.servers.length > 1 ||
  hasSeveralSources(program, entry) ||
  all.some(
    (other) =>
      other.isHttp &&
      program.inGroupOf(entry.call, other.call) &&
      (squeezed(other.served) !== squeezed(entry.served) || other.servers[0] !== entry.servers[0]),
  );

/** The callees that are picked at run time, as in `plugins[name](server)`. What picks them has a say in the lists. */
export const pickedCalleesOf = (program: Program, calls: Iterable<ts.Node>): ts.Node[] =>
  [...calls].filter(ts.isCallExpression).flatMap((call) => {
    const isLookUp = (node: ts.Node): boolean =>
      (ts.isElementAccessExpression(node) && keyOf(node) === undefined) ||
      /^(get|find|at)$/.test(methodCall(node)?.name ?? '');
    const holders = [call.expression, ...(methodCall(call) ? [methodCall(call)!.receiver] : [])];
    const callees = calleesOf(program, [call]);
    const isPicked = callees.length > 1 || ts.isOptionalChain(call) || ingredientsOf(program, holders).some(isLookUp);
    return callees.length > 0 && isPicked ? [call.expression] : [];
  });
