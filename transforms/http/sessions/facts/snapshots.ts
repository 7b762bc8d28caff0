// What a session notes of changing state when it opens. With no session, a handler would find it as it is now.
import { Value } from '../../../../src/analysis/flow/cells.js';
import { searchForIngredient } from '../../../../src/analysis/ingredients.js';
import { memosOf } from '../../../../src/analysis/memoization.js';
import { startsOf } from '../../../../src/analysis/sources.js';
import { groupBy, memoize, searchFor } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  contains,
  descendants,
  invocationOf,
  isInvocation,
  ownerOf,
  squeezed,
  type Invocation,
} from '../../../../src/engine/syntax/nodes.js';
import { callersOf } from '../../../../src/mcp/call-graph.js';
import { realValuesOf } from '../../../../src/mcp/constants.js';
import { isOfFiles } from '../../../../src/mcp/libraries.js';
import { isLogCall } from '../../../../src/mcp/logging.js';
import type { Program } from '../../../../src/mcp/program.js';
import { variesByCall } from '../../../../src/mcp/purity.js';
import type { Region } from '../../../../src/mcp/region.js';
import { isCalledFromOutside } from '../../facts/member-chains.js';
import { outcomeOfCall } from './call-outcome.js';
import { declarationAround } from './captured-state.js';
import { Captures } from './captures.js';
import { isCacheOfProcess, readingAt, type Identity } from './changing-state.js';
import { handlerNodesOf, isOnlyRecorded, type State } from './session-state.js';

/** The caller's own record is looked up by what the request brings, and each request brings that again. */
function callerLookupTestFor(program: Program, setUp: Region): (read: ts.Node) => boolean {
  const partsOf = (node: ts.Node): readonly ts.Node[] =>
    setUp.nodes.has(node) ? descendants(node).filter((part) => part !== node && ts.isExpression(part)) : [];
  const comesFromRequest = searchForIngredient(
    program,
    (node) => ts.isParameter(node) && setUp.nodes.has(node) && isCalledFromOutside(program, node.parent),
    (node) => (ts.isBindingElement(node) ? [node.parent] : partsOf(node)),
  );
  return (read) =>
    comesFromRequest(
      ts.isElementAccessExpression(read)
        ? [read.argumentExpression]
        : ((isInvocation(read) ? read : invocationOf(read))?.arguments ?? []),
    );
}

/** What names the file of a call of `fs`: its text, and the declarations that it is made from. */
function fileNamesOf(program: Program, call: Invocation): unknown[] {
  const [path] = call.arguments ?? [];
  if (!path || !realValuesOf(program, call.expression).some(isOfFiles)) return [];
  return [squeezed(path), ...startsOf(program, path).map(squeezed)];
}

export function snapshotsOf(program: Program, servers: readonly Value[], setUp: Region): State[] {
  const nodes = handlerNodesOf(program, servers);
  const inHandlers = new Set(nodes);
  const handledFiles = new Set(
    nodes
      .filter(isInvocation)
      .filter((call) => !setUp.nodes.has(call) || outcomeOfCall(program, call) === 'varies')
      .flatMap((call) => fileNamesOf(program, call)),
  );
  const isOwn = (made: Identity): boolean => (made instanceof Value ? setUp.makes(made) : setUp.nodes.has(made));
  // A file that no handler touches holds settings.
  const asksOutside = (node: ts.Node): boolean => {
    if (!isInvocation(node) || isLogCall(node) || outcomeOfCall(program, node) !== 'varies') return false;
    if (realValuesOf(program, node.expression).some((callee) => callee.node || variesByCall(callee))) return false;
    const names = fileNamesOf(program, node);
    return names.length === 0 || names.some((name) => handledFiles.has(name));
  };
  const isCallerLookup = callerLookupTestFor(program, setUp);
  const sources = [...setUp.nodes]
    .flatMap((node) => (asksOutside(node) ? node : (readingAt(program, node, isOwn)?.node ?? [])))
    .filter((source) => !isCallerLookup(source) && !cacheFillingOf(program)([source]));
  const captures = new Captures(program, setUp, inHandlers, sources);
  const uses = nodes.flatMap((use) => {
    const source = captures.sourceOf(use);
    return source && !isOnlyRecorded(program, use) && captures.isReachedFromSession(use) ? { use, source } : [];
  });
  return [...groupBy(uses, ({ source }) => declarationAround(source))].map(([node, found]) => ({
    node,
    form: 'held',
    uses: found.map(({ use }) => use),
    needsRealSession: false,
  }));
}

/** Whether the code runs only to fill a cache of the process. */
const cacheFillingOf = memoize((program: Program): ((nodes: ts.Node[]) => boolean) =>
  searchFor<ts.Node>(
    (step) =>
      memosOf(program)(ownerOf(step)).some(
        (memo) => memo.once.some((part) => contains(part, step)) && isCacheOfProcess(program, memo),
      ),
    (step) => callersOf(program, ownerOf(step)),
  ),
);
