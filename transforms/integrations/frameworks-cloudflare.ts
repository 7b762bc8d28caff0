// Servers on Cloudflare's `agents`. They move to the SDK's own `createMcpHandler`, which works with any zod and with every helper.
import { agentBlockersOf, sessionIdReadsNear, sessionTestsOf } from './facts/agent-blockers.js';
import { agentsHomeOf, agentsUsesOf, mayPinSdk } from '../../src/mcp/sdk/agents-package.js';
import { agentsOf, baseOf, bindingsOf, setUpOf, type Agent } from './facts/agents.js';
import type { Blocker } from './facts/lifetime.js';
import { optionsIn } from './facts/options.js';
import { workerHandlerBlockersOf } from './facts/worker-handlers.js';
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
import { contains, fileOf, invocationOf } from '../../src/engine/syntax/nodes.js';
import { removeStatement } from '../../src/engine/syntax/rewrite.js';
import { bindingOf } from '../../src/engine/syntax/scopes.js';
import { fixed, manual, review, type Fix, type Observation } from '../../src/engine/transform.js';
import { shown } from '../../src/engine/workspace.js';
import { renamedBase, retypedContext, withServe, withoutExpectedError } from './frameworks-agent.js';
import { repeatedReads, type Move } from './frameworks-move.js';
import { withFactory } from './frameworks-worker-handler.js';
import { MESSAGES } from './frameworks-messages.js';

const AUTH_EXPORTS = ['getMcpAuthContext', 'McpAuthContext'];

const membersImportedBy = ({ node }: Load): readonly ImportedMember[] | undefined =>
  namedImportsOf(node.getSourceFile()).find(({ statement }) => contains(statement, node))?.braces.elements;

const usesOf = (member: ImportedMember): readonly ts.Node[] => bindingOf(member.name)?.references ?? [];

/** The uses of `agents/mcp` that have no counterpart. */
function unsupportedUses(load: Load, calls: readonly ts.Node[]): Blocker[] {
  const isKnown = (name: string, use: ts.Node): boolean =>
    name === 'McpAgent'
      ? ts.isExpressionWithTypeArguments(use.parent) || ts.isTypeReferenceNode(use.parent)
      : AUTH_EXPORTS.includes(name) || calls.includes(invocationOf(use)!);
  const members = load.module === AGENTS_MCP ? membersImportedBy(load) : undefined;
  const unsupported = members?.flatMap((member) =>
    usesOf(member).filter((use) => !isKnown(importedName(member)!, use)),
  );
  return (unsupported ?? [load.node]).map((node) => ({
    node,
    message: MESSAGES['other-use'](node, AGENTS_MCP),
  }));
}

/** A release of `agents` that pins the SDK has to go with the move. */
function pinnedSdkBlockers(program: Program, { node }: Load): Blocker[] {
  const { project, graph } = program;
  const home = agentsHomeOf(project, project.packageOf(fileOf(node)));
  if (!home || !mayPinSdk(project, home)) return [];
  const group = graph.groupOf(fileOf(node));
  const other = agentsUsesOf(project, home).find(({ file, module }) => module !== AGENTS_MCP || !group.includes(file));
  return other ? [{ node, message: MESSAGES['pinned-sdk'](shown(project, other.file)) }] : [];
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
  // Each environment of a Worker repeats its bindings.
  return [...groupBy(bindingsOf(program, agent), ({ at, name }) => `${at.file} ${name}`).values()].map(([first]) => ({
    ...review(
      first!.at,
      MESSAGES.binding(
        first!,
        routes.some(({ isSse }) => isSse),
      ),
    ),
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
  const unsupported = loads.flatMap((load) => unsupportedUses(load, calls));
  const blockers = [
    ...unsupported,
    ...pinnedSdkBlockers(program, loads[0]!),
    ...agents.flatMap((agent) => agentBlockersOf(program, agent)),
    ...calls.flatMap((call) => workerHandlerBlockersOf(program, call)),
  ];
  const findings = agents.flatMap((agent) => [
    ...bindings(program, agent),
    ...sessionTestsOf(program, agent).map((node) => manual(node, MESSAGES['session-test']())),
    ...repeatedReads(program, setUpOf(program, agent)),
  ]);
  if (agents.length > 0)
    findings.push(...sessionIdReadsNear(program, at).map((read) => review(read, MESSAGES.recorded(read, 'id'))));
  if (unsupported.length > 0) return { blockers, observations: findings };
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
  return { blockers, observations: [fixed(at, MESSAGES.stateless(), fix), ...findings] };
}
