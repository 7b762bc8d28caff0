// Servers on Cloudflare's `agents`. They move to the SDK's own `createMcpHandler`, which works with any zod and with every helper.
import { agentTiesOf, sessionTestsOf } from './facts/agent-ties.js';
import { agentsHomeOf, agentsUsesOf, mayPinSdk } from '../../src/mcp/sdk/agents-package.js';
import { agentsOf, baseOf, bindingsOf, setUpOf, type Agent } from './facts/agents.js';
import type { Tie } from './facts/lifetime.js';
import { optionsIn } from './facts/options.js';
import { workerHandlerTiesOf } from './facts/worker-handlers.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import type { Load } from '../../src/analysis/loads.js';
import type { Program } from '../../src/mcp/program.js';
import { AGENTS_MCP } from '../../src/mcp/sdk/frameworks.js';
import { SERVER } from '../../src/mcp/sdk/routes.js';
import { agentsHandlersOf } from '../../src/mcp/serving.js';
import { groupBy } from '../../src/engine/collections.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import {
  importedName,
  namedImportsOf,
  requestImport,
  type ImportRequest,
  type ImportedMember,
} from '../../src/engine/syntax/imports.js';
import { contains, excerpt, fileOf, invocationOf } from '../../src/engine/syntax/nodes.js';
import { removeStatement } from '../../src/engine/syntax/rewrite.js';
import { bindingOf } from '../../src/engine/syntax/scopes.js';
import { fixed, manual, review, type Fix, type Observation } from '../../src/engine/transform.js';
import { shown } from '../../src/engine/workspace.js';
import { renamedBase, retypedContext, withServe, withoutExpectedError } from './frameworks-agent.js';
import { repeatedReads, type Move } from './frameworks-move.js';
import { withFactory } from './frameworks-worker-handler.js';

const AUTH_EXPORTS = ['getMcpAuthContext', 'McpAuthContext'];

const membersImportedBy = ({ node }: Load): readonly ImportedMember[] | undefined =>
  namedImportsOf(node.getSourceFile()).find(({ statement }) => contains(statement, node))?.braces.elements;

const usesOf = (member: ImportedMember): readonly ts.Node[] => bindingOf(member.name)?.references ?? [];

/** The uses of `agents/mcp` that have no counterpart. */
function strayUses(load: Load, calls: readonly ts.Node[]): Tie[] {
  const isKnown = (name: string, use: ts.Node): boolean =>
    name === 'McpAgent'
      ? ts.isExpressionWithTypeArguments(use.parent) || ts.isTypeReferenceNode(use.parent)
      : AUTH_EXPORTS.includes(name) || calls.includes(invocationOf(use)!);
  const members = load.module === AGENTS_MCP ? membersImportedBy(load) : undefined;
  const strays = members?.flatMap((member) => usesOf(member).filter((use) => !isKnown(importedName(member)!, use)));
  return (strays ?? [load.node]).map((node) => ({
    node,
    reason: 'other-use',
    message: `${excerpt(node)} has no counterpart here on SDK v2. Of \`${AGENTS_MCP}\`, import by name only \`McpAgent\` to extend, \`createMcpHandler\` and \`getMcpAuthContext\`.`,
  }));
}

/** A release of `agents` that pins the SDK has to go with the move. */
function pinning(program: Program, { node }: Load): Tie[] {
  const { project, graph } = program;
  const home = agentsHomeOf(project, project.packageOf(fileOf(node)));
  if (!home || !mayPinSdk(project, home)) return [];
  const group = graph.groupOf(fileOf(node));
  const other = agentsUsesOf(project, home).find(({ file, module }) => module !== AGENTS_MCP || !group.includes(file));
  const message = `${other && shown(project, other.file)} needs \`agents\` too, and this release of it pins an older \`${SERVER}\` than the migration needs. Move that code to a package of its own, or move this server to \`agents/mcp/server\` by hand.`;
  return other ? [{ node, reason: 'pinned-sdk', message }] : [];
}

/** The import gives up its names, so the new ones can be the same. */
function withoutImport(program: Program, load: Load, agents: readonly Agent[]): Fix {
  const { statement } = namedImportsOf(load.node.getSourceFile()).find((found) =>
    contains(found.statement, load.node),
  )!;
  const replacements = membersImportedBy(load)!.flatMap((member): Fix => {
    const name = importedName(member)!;
    if (AUTH_EXPORTS.includes(name))
      return [
        { ...requestHelper(program.project, member, name, name === 'McpAuthContext'), local: member.name.getText() },
      ];
    const extending = (use: ts.Node): Agent[] =>
      agents.filter(({ lineage }) => lineage.some((made) => baseOf(made)?.expression === use));
    return name === 'McpAgent' ? usesOf(member).flatMap((use) => renamedBase(program, use, extending(use))) : [];
  });
  // An import that the renaming alone leaves unused goes by itself, once the new ones have taken its place.
  const isOrphaned = membersImportedBy(load)!.every(
    (member) => importedName(member) === 'McpAgent' && usesOf(member)[0],
  );
  return [...(isOrphaned ? [] : [removeStatement(statement)]), ...replacements];
}

function createHandlerAt(near: ts.Node, loads: readonly Load[]): ImportRequest {
  const request = requestImport(near, SERVER, 'createMcpHandler');
  const isFreed = loads
    .filter(({ node }) => fileOf(node) === fileOf(near))
    .some((load) => membersImportedBy(load)?.some(({ name }) => name.getText() === request.name));
  return isFreed ? { ...request, local: request.name } : request;
}

function bindings(program: Program, agent: Agent): Observation[] {
  const { node, routes } = agent;
  const moves = (final: Project): boolean => final.texts.get(fileOf(node)) !== final.original.get(fileOf(node));
  const fate = routes.some(({ isSse }) => isSse)
    ? 'now only holds the streams of HTTP+SSE clients. An open stream keeps its object awake, which is billed.'
    : 'no longer needs a Durable Object. The binding, the migrations and the stored data are kept, and the class stays exported. Remove them when you choose: a `deleted_classes` migration erases the data.';
  // Each environment of a Worker repeats its bindings.
  return [...groupBy(bindingsOf(program, agent), ({ at, name }) => `${at.file} ${name}`).values()].map(([first]) => ({
    ...review(first!.at, 'binding', `\`${first!.name}\` binds \`${first!.className}\`, which ${fate}`),
    stillApplies: moves,
  }));
}

/** `loads` are those of one group of files. */
export function moveFromAgents(program: Program, loads: readonly Load[]): Move {
  const { project } = program;
  const at = loads[0]!.node;
  const classes = agentsOf(program).filter(({ node }) => program.inGroupOf(at, node));
  const isBase = ({ node, routes }: Agent): boolean =>
    routes.length === 0 && classes.some(({ lineage }) => lineage.indexOf(node) > 0);
  const agents = classes.filter((agent) => !isBase(agent));
  const calls = agentsHandlersOf(program).filter((call) => program.inGroupOf(at, call) && !program.inTest(call));
  const strays = loads.flatMap((load) => strayUses(load, calls));
  const ties = [
    ...strays,
    ...pinning(program, loads[0]!),
    ...agents.flatMap((agent) => agentTiesOf(program, agent)),
    ...calls.flatMap((call) => workerHandlerTiesOf(program, call)),
  ];
  const remarks = agents.flatMap((agent) => [
    ...bindings(program, agent),
    ...sessionTestsOf(program, agent).map((node) =>
      manual(
        node,
        'test',
        'This test uses a session or its Durable Object, and the server has neither now. Bring it up to date.',
      ),
    ),
    ...repeatedReads(program, setUpOf(program, agent)),
  ]);
  if (strays.length > 0) return { ties, observations: remarks };
  const readsAuth = loads.some((load) =>
    membersImportedBy(load)!.some((member) => importedName(member) === AUTH_EXPORTS[0]),
  );
  const fix = [
    ...loads.flatMap((load) => withoutImport(program, load, agents)),
    ...classes.flatMap(({ node }) => retypedContext(program, node)),
    ...agents.flatMap((agent) => withServe(program, agent, createHandlerAt(agent.node, loads))),
    ...agents.flatMap(({ routes }) => routes).flatMap(({ node }) => withoutExpectedError(node)),
    ...calls.flatMap((call) =>
      withFactory(
        project,
        call,
        createHandlerAt(call, loads),
        readsAuth || !!optionsIn(program, call.arguments[1])?.has('authContext'),
      ),
    ),
  ];
  const message =
    "The SDK's `createMcpHandler` builds a server for each request, at the same path and behind the same guards.";
  return { ties, observations: [fixed(at, 'stateless', message, fix), ...remarks] };
}
