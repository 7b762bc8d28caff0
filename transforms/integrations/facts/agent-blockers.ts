// Why an `McpAgent` has to stay a Durable Object.
import type { Cell } from '../../../src/analysis/flow/cells.js';
import { feedersOf } from '../../../src/analysis/sources.js';
import { closure, groupBy } from '../../../src/engine/collections.js';
import type { Message } from '../../../src/engine/messages.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { fileOf, isAccess, keyOf, literalText } from '../../../src/engine/syntax/nodes.js';
import { nodesOfAll } from '../../../src/engine/syntax/parse.js';
import { calleesOf } from '../../../src/mcp/call-graph.js';
import type { Program } from '../../../src/mcp/program.js';
import type { Region } from '../../../src/mcp/region.js';
import { AGENTS } from '../../../src/mcp/sdk/frameworks.js';
import { agentsHandlersOf } from '../../../src/mcp/serving.js';
import { reachesOnlyTelemetry } from '../../../src/mcp/telemetry-flow.js';
import { SESSION_HEADER, headerReadBy } from '../../http/facts/session-signs.js';
import { heldStateOf } from '../../http/sessions/facts/held-state.js';
import { MESSAGES } from '../frameworks-messages.js';
import { memberBlockersOf } from './agent-members.js';
import { agentsOf, bindingNamesOf, bindingsOf, isStatic, setUpOf, type Agent } from './agents.js';
import { storesServerOutside, sessionBlockersOf, setUpBlockersOf, type Blocker } from './lifetime.js';
import { isLazyCache, onlyDelaysRequests } from './module-caches.js';
import { optionsIn } from './options.js';

const packageNodesOf = ({ project, graph }: Program, { node }: Agent): readonly ts.Node[] =>
  nodesOfAll(graph.sources.filter(({ fileName }) => project.packageOf(fileName) === project.packageOf(fileOf(node))));

function bindingUsesOf(program: Program, agent: Agent): ts.Node[] {
  const names = [...bindingNamesOf(program, agent), ...bindingsOf(program, agent).map(({ name }) => name)];
  return packageNodesOf(program, agent).filter(
    (node) => (isAccess(node) || ts.isBindingElement(node)) && names.includes(keyOf(node) ?? ''),
  );
}

/** In each test, the first use of a session or of the binding. A Worker's test need not load the Worker. */
export function sessionTestsOf(program: Program, agent: Agent): ts.Node[] {
  const headers = packageNodesOf(program, agent).filter(
    (node) => ts.isStringLiteralLike(node) && SESSION_HEADER.test(node.text),
  );
  const uses = [...headers, ...bindingUsesOf(program, agent)].filter((node) => program.inTest(node));
  return [...groupBy(uses, fileOf).values()].map(([first]) => first!);
}

/** The ways to the Durable Object that do not lead through its routes. */
function usesOutsideRoutes(program: Program, agent: Agent): Blocker[] {
  const { flow } = program;
  const bound = bindingUsesOf(program, agent).filter((node) => !program.inTest(node));
  const isSelf = (argument: ts.Node): boolean =>
    flow.valuesOf(argument).some(({ node }) => agent.lineage.includes(node as ts.ClassLikeDeclaration));
  const calls = program.invocations.filter((call) => {
    if (program.inTest(call) || calleesOf(program, [call]).length > 0 || keyOf(call.expression) === 'bind')
      return false;
    const callees = flow.valuesOf(call.expression);
    const findsAgents = callees.some(
      ({ module, path }) => module === AGENTS && /^(routeAgent|getCurrentAgent)/.test(path[0] ?? ''),
    );
    const isForeign = callees.some(({ kind }) => kind === 'external' || kind === 'opaque');
    return findsAgents ? program.inGroupOf(agent.node, call) : isForeign && call.arguments?.some(isSelf);
  });
  return [...bound, ...calls].map((node) => ({
    node,
    message: MESSAGES['used-as-agent'](node, agent.node),
  }));
}

/** A route served the class that its binding names, whichever class it was called on. */
function inBindings(program: Program, agent: Agent): Blocker[] {
  const others = agentsOf(program).flatMap(({ node }) => (keyOf(node) === keyOf(agent.node) ? [] : [keyOf(node)]));
  return bindingsOf(program, agent)
    .filter(
      ({ name, className, isRemote }) =>
        bindingNamesOf(program, agent).includes(name) && (isRemote || others.includes(className)),
    )
    .map((binding) => ({
      node: agent.routes[0]!.node,
      message: MESSAGES['other-class'](binding),
    }));
}

export const sessionIdReadsNear = (program: Program, near: ts.Node): ts.Node[] =>
  program.nodes.filter(
    (read) =>
      SESSION_HEADER.test(headerReadBy(program, read) ?? '') && !program.inTest(read) && program.inGroupOf(near, read),
  );

function inRoutes(program: Program, { node, routes }: Agent): Blocker[] {
  const unknown = routes.filter(({ call }) => {
    const options = call && optionsIn(program, call.arguments?.[1]);
    const isKnown = ([key, value]: [string, ts.Node]): boolean =>
      ['binding', 'corsOptions'].includes(key) || (key === 'transport' && literalText(value) === 'streamable-http');
    return !options || ![...options].every(isKnown);
  });
  const ids = sessionIdReadsNear(program, node).filter((read) => !reachesOnlyTelemetry(program, read));
  return [
    ...unknown.map(({ node: at }) => ({
      node: at,
      message: MESSAGES.options('serve'),
    })),
    ...ids.map((at) => ({
      node: at,
      message: MESSAGES['session-id'](at),
    })),
  ];
}

/** One session stayed in one isolate, so even a module's variable lasted as long. */
function inModules(program: Program, agent: Agent): Blocker[] {
  const { graph, project } = program;
  const modules = [...graph.reach(fileOf(agent.node))].flatMap((file) => project.sources.get(file) ?? []);
  return heldStateOf(program, agent.servers, setUpOf(program, agent, modules))
    .filter(
      (state) => state.form === 'held' && !isLazyCache(program, agent, state) && !onlyDelaysRequests(program, state),
    )
    .map(({ node }) => ({
      node,
      message: MESSAGES['module-state'](node),
    }));
}

/** Whether the set-up makes the server, and it passes through no variable that outlasts an instance. */
function buildsOwnServer(program: Program, { cell, servers }: Agent, setUp: Region): boolean {
  const isLasting = ({ node }: Cell): boolean =>
    node !== undefined && (ts.isVariableDeclaration(node) ? !setUp.nodes.has(node) : isStatic(node));
  const carriers = closure([cell], (from) => feedersOf(program, from));
  return (
    servers.length > 0 &&
    servers.every(({ node }) => setUp.nodes.has(node!) || setUp.classes.has(node!)) &&
    ![...carriers].some(isLasting) &&
    !storesServerOutside(program, setUp)
  );
}

function inServing(program: Program, agent: Agent): Blocker[] {
  const { node, routes, servers } = agent;
  const setUp = setUpOf(program, agent);
  const blocker = (message: Message): Blocker[] => [{ node, message }];
  if (!buildsOwnServer(program, agent, setUp)) return blocker(MESSAGES['shared-server'](node));
  if (routes.length === 0) return blocker(MESSAGES['not-served'](node));
  if (routes.every(({ isSse }) => isSse) && !agentsHandlersOf(program).some((call) => program.inGroupOf(node, call)))
    return blocker(MESSAGES['sse-only'](node));
  return [
    ...setUpBlockersOf(program, servers, setUp),
    ...inModules(program, agent),
    ...sessionBlockersOf(program, servers, node),
  ];
}

export const agentBlockersOf = (program: Program, agent: Agent): Blocker[] =>
  [memberBlockersOf, usesOutsideRoutes, inBindings, inRoutes, inServing].flatMap((find) => find(program, agent));
