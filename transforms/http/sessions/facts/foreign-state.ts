// Objects that another package makes for each session. They keep state, unless a table of libraries says otherwise.
import type { Value } from '../../../../src/analysis/flow/cells.js';
import { hasOption } from '../../../../src/analysis/sources.js';
import { groupBy, memoize, unique } from '../../../../src/engine/collections.js';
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
import { chainsToUses, endsChain, isPassedOn, type MemberChain } from '../../facts/member-chains.js';

const isMethodOfData = (name: string): boolean =>
  !/^(push|pop|shift|unshift|splice)$/.test(name) &&
  (name in Array.prototype || name in String.prototype || name in Promise.prototype);

/** The methods that change an object of the standard library which otherwise counts as plain data. */
const CHANGES_DATA = /^(append|update)$/;

/** What the request itself gives, such as a header, comes again with each request. */
const makersIn = (program: Program, { expression }: Invocation): Value[] =>
  realValuesOf(program, expression).filter(({ kind, node }) => kind === 'external' || (kind === 'opaque' && !node));

/** Which uses at the end of a chain may leave something in the object, or find what another call left. */
interface Risk {
  ifCalled: boolean;
  ifGivenAway: boolean;
  /** With cookies, a client keeps state however it is used. */
  always: boolean;
  /** No further step makes it a client's plain request again. */
  isBeyondRequests: boolean;
}

function risksOf(program: Program, { root, steps }: MemberChain): Risk[] {
  const maker = root as Invocation;
  const keys = steps.map(keyOf);
  const last = keys.at(-1) ?? '';
  const none = { ifCalled: false, ifGivenAway: false, always: false, isBeyondRequests: false };
  return makersIn(program, maker).map((library) => {
    if (makesNoState(library)) return { ...none, ifCalled: CHANGES_DATA.test(last) };
    if (!isOfClient(library))
      return { ...none, ifCalled: !isMethodOfData(last), ifGivenAway: keys.length === 0 && ts.isNewExpression(maker) };
    const isBeyondRequests = !isClientRequest(library, keys);
    const isRisky = isBeyondRequests && !isMethodOfData(last);
    const always = ['jar', 'cookieJar'].some((key) => hasOption(program, maker, 0, key));
    return { ifCalled: isRisky, ifGivenAway: isRisky, always, isBeyondRequests };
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
  const isMaker = (root: ts.Node): boolean =>
    isInvocation(root) && setUp.nodes.has(root) && !inHandlers.has(root) && makersIn(program, root).length > 0;
  const unseen = handlerNodes.filter(
    (node) => endsChain(node) && program.flow.valuesOf(node).some(({ kind }) => kind === 'opaque'),
  );
  const order = new Map(unseen.map((use, index) => [use, index]));
  const inHandlerOrder = (one: ts.Node, other: ts.Node): number => order.get(one)! - order.get(other)!;
  const matters = memoize((use: ts.Node): boolean => !isOnlyLogged(program, use));
  const risksAt = memoize((chain: MemberChain): Risk[] => risksOf(program, chain));
  const mayKeepState = (use: ts.Node, { ifCalled, ifGivenAway, always }: Risk): boolean =>
    always || (invocationOf(use) ? ifCalled : ifGivenAway && isInArgument(use) && !isPassedOn(program, use));
  const chains = chainsToUses(program, unseen, isMaker, (chain) => JSON.stringify(risksAt(chain)));
  return new Map(
    [...groupBy(chains, ({ chain }) => chain.root)]
      .filter(([, found]) =>
        found.some(({ use, chain }) => risksAt(chain).some((risk) => mayKeepState(use, risk)) && matters(use)),
      )
      .map(([maker, found]) => [
        maker,
        unique(found.map(({ use }) => use))
          .filter(matters)
          .sort(inHandlerOrder),
      ]),
  );
}
