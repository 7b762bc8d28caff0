// Objects that another package makes for each session. They keep state, unless a table of libraries says otherwise.
import type { Value } from '../../../../src/analysis/flow/cells.js';
import { hasOption } from '../../../../src/analysis/sources.js';
import { groupBy, unique } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  invocationOf,
  isArgument,
  isInvocation,
  keyOf,
  outermost,
  type Invocation,
} from '../../../../src/engine/syntax/nodes.js';
import { realValuesOf } from '../../../../src/mcp/constants.js';
import { isClientRequest, isOfClient, makesNoState } from '../../../../src/mcp/libraries.js';
import { isOnlyLogged } from '../../../../src/mcp/logging.js';
import type { Program } from '../../../../src/mcp/program.js';
import type { Region } from '../../../../src/mcp/region.js';
import { endsChain, isPassedOn, memberChainsFrom, type MemberChain } from '../../facts/member-chains.js';

const isMethodOfData = (name: string): boolean =>
  !/^(push|pop|shift|unshift|splice)$/.test(name) &&
  (name in Array.prototype || name in String.prototype || name in Promise.prototype);

/** The objects of the standard library that are made like data, and that these methods change. */
const CHANGES_DATA = /^(append|update)$/;

/** What the request itself gives, such as a header, comes again with each request. */
const makersIn = (program: Program, { expression }: Invocation): Value[] =>
  realValuesOf(program, expression).filter(({ kind, node }) => kind === 'external' || (kind === 'opaque' && !node));

/** Whether this use may leave something in the object, or find what another call left. */
function mayKeepState(program: Program, use: ts.Node, { root, steps }: MemberChain): boolean {
  const maker = root as Invocation;
  const keys = steps.map(keyOf);
  const isCalled = invocationOf(use) !== undefined;
  const isGivenAway = !isCalled && !isPassedOn(program, use) && isInArgument(use);
  return makersIn(program, maker).some((library) => {
    if (makesNoState(library)) return isCalled && CHANGES_DATA.test(keys.at(-1) ?? '');
    if (!isOfClient(library))
      return isCalled
        ? !isMethodOfData(keys.at(-1) ?? '')
        : isGivenAway && keys.length === 0 && ts.isNewExpression(maker);
    const keepsCookies = ['jar', 'cookieJar'].some((key) => hasOption(program, maker, 0, key));
    return (
      keepsCookies ||
      ((isCalled || isGivenAway) && !isClientRequest(library, keys) && !isMethodOfData(keys.at(-1) ?? ''))
    );
  });
}

function isInArgument(node: ts.Node): boolean {
  const { parent } = outermost(node);
  return isArgument(node) || (ts.isObjectLiteralElement(parent) && isInArgument(parent.parent));
}

/** For each such object that the set-up makes, all its uses in handlers. */
export function foreignObjectsOf(
  program: Program,
  handlerNodes: readonly ts.Node[],
  setUp: Region,
): Map<ts.Node, ts.Node[]> {
  const inHandlers = new Set(handlerNodes);
  const chainsTo = memberChainsFrom(
    program,
    (root) =>
      isInvocation(root) && setUp.nodes.has(root) && !inHandlers.has(root) && makersIn(program, root).length > 0,
  );
  const uses = handlerNodes
    .filter(
      (node) =>
        endsChain(node) &&
        program.flow.valuesOf(node).some(({ kind }) => kind === 'opaque') &&
        !isOnlyLogged(program, node),
    )
    .flatMap((use) => chainsTo(use).map((chain) => ({ use, chain })));
  return new Map(
    [...groupBy(uses, ({ chain }) => chain.root)]
      .filter(([, found]) => found.some(({ use, chain }) => mayKeepState(program, use, chain)))
      .map(([maker, found]) => [maker, unique(found.map(({ use }) => use))]),
  );
}
