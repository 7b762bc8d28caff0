// Why an `McpAgent` has to stay a Durable Object.
import { closure, groupBy } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { excerpt, fileOf, isAccess, keyOf, literalText } from '../../../src/engine/syntax/nodes.js';
import { nodesOfAll } from '../../../src/engine/syntax/parse.js';
import { calleesOf } from '../../../src/mcp/call-graph.js';
import type { Cell } from '../../../src/analysis/flow/cells.js';
import { heldStateOf } from '../../http/facts/held-state.js';
import { SESSION_HEADER, headerReadBy } from '../../http/facts/session-signs.js';
import type { Program } from '../../../src/mcp/program.js';
import type { Region } from '../../../src/mcp/region.js';
import { AGENTS } from '../../../src/mcp/sdk/frameworks.js';
import { agentsHandlersOf } from '../../../src/mcp/serving.js';
import { feedersOf } from '../../../src/analysis/sources.js';
import { memberTiesOf } from './agent-members.js';
import { agentsOf, bindingNamesOf, bindingsOf, isStatic, setUpOf, type Agent } from './agents.js';
import { WAIVER, nameOfState, putsServerAway, sessionTiesOf, setUpTiesOf, type Tie } from './lifetime.js';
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
function inOtherWays(program: Program, agent: Agent): Tie[] {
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
    reason: 'durable-object',
    message: `${excerpt(node)} may need \`${keyOf(agent.node) ?? 'this class'}\` to be an \`McpAgent\`, which stays on SDK v1. If it does not, ${WAIVER}.`,
  }));
}

/** A route served the class that its binding names, whichever class it was called on. */
function inBindings(program: Program, agent: Agent): Tie[] {
  const others = agentsOf(program).flatMap(({ node }) => (keyOf(node) === keyOf(agent.node) ? [] : [keyOf(node)]));
  return bindingsOf(program, agent)
    .filter(
      ({ name, className, isRemote }) =>
        bindingNamesOf(program, agent).includes(name) && (isRemote || others.includes(className)),
    )
    .map(({ name, className, isRemote }) => ({
      node: agent.routes[0]!.node,
      reason: 'durable-object',
      message: `This route serves \`${className}\`${isRemote ? ' of another Worker' : ''}, which \`${name}\` binds. Call \`serve\` on the class that is to answer, with its own binding.`,
    }));
}

function inRoutes(program: Program, { node, routes }: Agent): Tie[] {
  const unknown = routes.filter(({ call }) => {
    const options = call && optionsIn(program, call.arguments?.[1]);
    const isKnown = ([key, value]: [string, ts.Node]): boolean =>
      ['binding', 'corsOptions'].includes(key) || (key === 'transport' && literalText(value) === 'streamable-http');
    return !options || ![...options].every(isKnown);
  });
  const ids = program.nodes.filter(
    (read) =>
      SESSION_HEADER.test(headerReadBy(program, read) ?? '') && !program.inTest(read) && program.inGroupOf(node, read),
  );
  return [
    ...unknown.map(({ node: at }) => ({
      node: at,
      reason: 'options',
      message: `The options of ${excerpt(at)} cannot be read, or need a Durable Object, as \`jurisdiction\` does. Write them out, with no more than \`binding\` and \`corsOptions\`.`,
    })),
    ...ids.map((at) => ({
      node: at,
      reason: 'session',
      message: `${excerpt(at)} would be empty, as no client would get a session. Do without it, or ${WAIVER}.`,
    })),
  ];
}

/** One session stayed in one isolate, so even a module's variable lasted as long. */
function inModules(program: Program, agent: Agent): Tie[] {
  const { graph, project } = program;
  const modules = [...graph.reach(fileOf(agent.node))].flatMap((file) => project.sources.get(file) ?? []);
  return heldStateOf(program, agent.servers, setUpOf(program, agent, modules))
    .filter(({ form }) => form === 'held')
    .map(({ node }) => ({
      node,
      reason: 'state',
      message: `${nameOfState(node)} is kept in a module. A session stayed in one isolate, and its requests may now reach different ones. Move it to storage. If it is only a cache, ${WAIVER}.`,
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
    !putsServerAway(program, setUp)
  );
}

function inServing(program: Program, agent: Agent): Tie[] {
  const { node, routes, servers } = agent;
  const setUp = setUpOf(program, agent);
  const name = `\`${keyOf(node) ?? 'This class'}\``;
  const tie = (reason: string, message: string): Tie[] => [{ node, reason, message }];
  if (!buildsOwnServer(program, agent, setUp))
    return tie(
      'shared-server',
      `${name} is not seen to build a server of its own, and each request would need one. Construct the server in the class.`,
    );
  if (routes.length === 0)
    return tie(
      'durable-object',
      `Nothing here calls \`serve\` on ${name}, so it may be reached as a Durable Object. Migrate it together with the code that serves it.`,
    );
  if (routes.every(({ isSse }) => isSse) && !agentsHandlersOf(program).some((call) => program.inGroupOf(node, call)))
    return tie(
      'sse-only',
      `${name} serves only HTTP+SSE, which new clients do not speak. Add a route for \`serve('/mcp')\` behind the same guards, and run again.`,
    );
  return [
    ...setUpTiesOf(program, servers, setUp),
    ...inModules(program, agent),
    ...sessionTiesOf(program, servers, node),
  ];
}

export const agentTiesOf = (program: Program, agent: Agent): Tie[] =>
  [memberTiesOf, inOtherWays, inBindings, inRoutes, inServing].flatMap((find) => find(program, agent));
