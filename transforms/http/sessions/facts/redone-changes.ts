// Tools that a handler switches by a function which the set-up of each server calls too. A new server starts out the same.
import type { Value } from '../../../../src/analysis/flow/cells.js';
import { isAsync } from '../../../../src/analysis/downlevel.js';
import { unique } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  conjunctsOf,
  descendants,
  ownerOf,
  parametersOf,
  squeezed,
} from '../../../../src/engine/syntax/nodes.js';
import {
  calleesOf,
  callersOf,
  callsLeadingTo,
  deepReachOf,
  eagerNodesOf,
  isAwaited,
} from '../../../../src/mcp/call-graph.js';
import { conditionsOf } from '../../../../src/mcp/origins.js';
import type { Program, SdkCall } from '../../../../src/mcp/program.js';
import type { Region } from '../../../../src/mcp/region.js';
import { constructionsOf } from '../../../../src/mcp/serving.js';

/** Whether `enabled` is read only to skip a switch that would change nothing. A toggle depends on the earlier state. */
function ignoresEarlierState(program: Program, code: readonly ts.Node[], switches: readonly SdkCall[]): boolean {
  const tests = switches.map(({ call }) => {
    const choice = ts.findAncestor(call, ts.isIfStatement);
    return choice && choice.thenStatement.end >= call.end ? conjunctsOf(choice.expression) : [];
  });
  const sparing = tests.flatMap((terms) => (terms.length === 2 ? terms : [])).flatMap((term) => descendants(term));
  const reads = program
    .readsOf('enabled')
    .filter(({ node, receiver }) => code.includes(node) && program.withRole(receiver, 'registered').length > 0)
    .map(({ node }) => node);
  const wantedStates = tests.flat().filter((term) => !descendants(term).some((part) => reads.includes(part)));
  return (
    reads.length === 0 ||
    (reads.every((read) => sparing.includes(read)) &&
      wantedStates.every((wanted) =>
        wantedStates.some((other) => areOpposite(wanted, other) || areOpposite(other, wanted)),
      ))
  );
}

const areOpposite = (one: ts.Node, other: ts.Node): boolean => squeezed(one) === `!${squeezed(other)}`;

/** `isReachedWithout` tells whether a handler gets to a node by another way than through a function. */
export function isRedoneBySetUp(
  program: Program,
  { call }: SdkCall,
  servers: readonly Value[],
  setUp: Region,
  isReachedWithout: (node: ts.Node, fn: ts.Node) => boolean,
): boolean {
  const switches = program
    .callsOfMethod(['enable', 'disable'], 'registered')
    .filter((found) => setUp.nodes.has(found.call));
  if (!switches.some((found) => found.call === call)) return false;
  const builders = servers.flatMap((server) => constructionsOf(program, server)).map(ownerOf);
  const isSwitchedAfter = (step: ts.Node, fn: ts.Node): boolean => {
    const later = eagerNodesOf(ownerOf(step)).filter(({ pos }) => pos >= step.end);
    const called = deepReachOf(
      program,
      calleesOf(program, later).filter((callee) => callee !== fn),
      fn,
    );
    return switches.some((found) => later.includes(found.call) || called.has(ownerOf(found.call)));
  };
  const isSureStep = (step: ts.Node, fn: ts.Node): boolean =>
    builders.length > 0 &&
    builders.every((builder) => builder === ownerOf(step)) &&
    conditionsOf(step).length === 0 &&
    !isSwitchedAfter(step, fn) &&
    (isAwaited(step) || !isAsync(fn));
  return unique([...callsLeadingTo(program, [call])].map(ownerOf)).some((fn) => {
    if (!bodyOf(fn) || parametersOf(fn).length > 0 || isReachedWithout(call, fn)) return false;
    const code = [...deepReachOf(program, [fn])].flatMap(eagerNodesOf);
    const own = switches.filter((found) => code.includes(found.call));
    return (
      callersOf(program, fn).some((step) => isSureStep(step, fn)) &&
      unique(own.map(({ name }) => name)).length === 2 &&
      ignoresEarlierState(program, code, own)
    );
  });
}
