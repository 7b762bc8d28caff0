// What makes the list of tools, prompts or resources differ from one connection to the next.
import { ingredientsOf, operandsOf } from '../../../../src/analysis/ingredients.js';
import { closure, memoize } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { ownerOf } from '../../../../src/engine/syntax/nodes.js';
import { callersOf, deepReachOf, functionsIn, reachOf, requestCodeOf } from '../../../../src/mcp/call-graph.js';
import { catalogueChangesOf } from '../../../../src/mcp/catalogue.js';
import { startUpOf } from '../../../../src/mcp/constants.js';
import { handlerOf } from '../../../../src/mcp/hooks.js';
import { conditionsOf } from '../../../../src/mcp/origins.js';
import type { Program, SdkCall } from '../../../../src/mcp/program.js';
import { methodHandlersOf, registrationAt } from '../../../../src/mcp/sdk/registrations.js';
import { connectionsOf, entriesOf } from '../../../../src/mcp/serving.js';
import { callPathsOf } from '../../../../src/mcp/call-paths.js';
import { hostsOf } from '../../facts/endpoints.js';
import { headerReadBy, sessionSignsOf } from '../../facts/session-signs.js';
import { keyedStateOf } from './session-state.js';

const isIdHeader = (program: Program, node: ts.Node): boolean => headerReadBy(program, node) === 'mcp-session-id';

/** Where nothing makes sessions, `sessionId` is undefined for every caller. */
function mayHaveSessions(program: Program, near: ts.Node): boolean {
  const isServedHere = [...connectionsOf(program), ...entriesOf(program)].some(({ call }) =>
    program.inGroupOf(call, near),
  );
  return (
    !isServedHere ||
    hostsOf(program).some((host) => host.has(near) && host.endpoints.some(({ hasSessions }) => hasSessions))
  );
}

/** The places where a handler of a list uses the session's id. */
export function sessionIdsInListsOf(program: Program): ts.Node[] {
  const listers = [
    ...methodHandlersOf(program)
      .filter(({ method }) => /^(tools|prompts|resources(\/templates)?)\/list$/.test(method ?? ''))
      .map(handlerOf)
      .filter((handler) => !program.inTest(handler)),
    ...program.model.handlerSites
      .filter(({ owner, handler }) => !owner && !program.inTest(handler))
      .map(({ cell }) => cell),
  ].flatMap((handler) => functionsIn(program, handler));
  if (listers.length === 0) return [];
  const listing = deepReachOf(program, listers);
  return keyedStateOf(program, [])
    .flatMap(({ uses }) => uses)
    .filter((id) => listing.has(ownerOf(id)) && (isIdHeader(program, id) || mayHaveSessions(program, id)));
}

const changesOf = (program: Program): SdkCall[] =>
  catalogueChangesOf(program).filter(({ call }) => !program.inTest(call));

/** What decides whether a call runs once there is a server. A test before that, as for a new session, is about routing. */
function conditionsWithinSetUp(program: Program, call: ts.Node): ts.Node[] {
  // A server in a field is made by the constructor.
  const builderOf = (build: ts.Node): ts.Node =>
    ts.findAncestor(build, (outer) => (ts.isFunctionLike(outer) ? 'quit' : ts.isPropertyDeclaration(outer)))?.parent ??
    ownerOf(build);
  const buildsIn = (fn: ts.Node): ts.Node[] =>
    [...startUpOf(program)].filter((build) =>
      [fn, ts.isConstructorDeclaration(fn) && fn.parent].includes(builderOf(build)),
    );
  const steps = closure([call], (step) =>
    buildsIn(ownerOf(step)).length > 0 ? [] : callersOf(program, ownerOf(step)),
  );
  return [...steps]
    .flatMap(conditionsOf)
    .filter((condition) => buildsIn(ownerOf(condition)).every(({ end }) => end <= condition.pos));
}

/** The registrations in a server's set-up whose name, or whether they run, follows from the session's id. */
export const registrationsBySessionOf = memoize((program: Program): ts.Node[] => {
  const inputsOf = ({ call, name }: SdkCall): ts.Node[] => [
    ...conditionsWithinSetUp(program, call),
    ...(registrationAt(program, call)?.inputs ?? call.arguments).slice(0, name === 'registerResource' ? 2 : 1),
  ];
  return hostsOf(program).flatMap((host) => {
    const isId = (node: ts.Node): boolean => sessionSignsOf(host).isIdSource(node) || isIdHeader(program, node);
    const followsId = (calls: SdkCall[]): boolean =>
      ingredientsOf(program, calls.flatMap(inputsOf), operandsOf).some(isId);
    const calls = changesOf(program).filter(({ call }) => host.endpoints.some(({ setUp }) => setUp?.nodes.has(call)));
    return followsId(calls) ? calls.filter((call) => followsId([call])).map(({ call }) => call) : [];
  });
});

/** A handler that builds a server of its own, as an agent does, changes no list that its caller sees. */
function isSetUpOfInnerServer(program: Program, call: ts.Node): boolean {
  const builders = [...startUpOf(program)].map(ownerOf).filter((builder) => requestCodeOf(program).has(builder));
  return reachOf(program, builders).has(ownerOf(call));
}

/** The calls by which a tool, prompt or resource changes the list of tools or prompts, or says that it has. */
export function sideEffectsOnListsOf(program: Program): ts.Node[] {
  const isOfResource = ({ name, owners }: SdkCall): boolean =>
    name === 'registerResource' || owners.some(({ path }) => path[0] === 'resource');
  return [
    ...changesOf(program).filter((change) => !isOfResource(change)),
    ...program.callsOfMethod(['sendToolListChanged', 'sendPromptListChanged'], 'mcp-server', 'server'),
  ]
    .map(({ call }) => call)
    .filter((call) => requestCodeOf(program).has(ownerOf(call)) && !isSetUpOfInnerServer(program, call))
    .filter((call) => callPathsOf(program)(call).firstSteps.size > 0);
}
