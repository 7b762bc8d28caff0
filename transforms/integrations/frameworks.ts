// Moves the servers that Cloudflare's `agents`, `mcp-handler` or `@hono/mcp` host, or says why they stay.
import type { ts } from 'ts-morph';
import { loadsOf, type Load } from '../../src/analysis/loads.js';
import { groupBy } from '../../src/engine/collections.js';
import { isIgnoredByComment } from '../../src/engine/comment-markers.js';
import { packageNameOf } from '../../src/engine/manifest.js';
import { basename, isWithin } from '../../src/engine/paths.js';
import { fileOf } from '../../src/engine/syntax/nodes.js';
import { manual, review, type Observation } from '../../src/engine/transform.js';
import { shown } from '../../src/engine/workspace.js';
import { hold } from '../../src/mcp/hold.js';
import { hooksOf } from '../../src/mcp/hooks.js';
import { overrideOf } from '../../src/analysis/overrides.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { isFrameworkOnV1 } from '../../src/mcp/sdk/framework-releases.js';
import { AGENTS_MCP, HONO_MCP, isMcpHandler } from '../../src/mcp/sdk/frameworks.js';
import { agentsHandlersOf, pinnedEntriesOf } from '../../src/mcp/serving.js';
import type { Migration, Settings } from '../../src/mcp/settings.js';
import { recordedHandshakeOf } from '../lifecycle/facts/recorded-handshake.js';
import { sseRoutesOf } from './facts/agents.js';
import { honoTransportOf } from './facts/hono.js';
import { protocolBlockersOf, type Blocker } from './facts/lifetime.js';
import { moveFromAgents } from './frameworks-cloudflare.js';
import { moveFromHono } from './frameworks-hono.js';
import { moveMcpHandler } from './frameworks-mcp-handler.js';
import { MESSAGES } from './frameworks-messages.js';
import type { Move } from './frameworks-move.js';

const ID = 'frameworks';

const isSuppressed = (node: ts.Node): boolean => isIgnoredByComment(node.getSourceFile(), node.getStart(), ID);

/** The server cannot move without its framework, so ignoring cannot be allowed to take the fix away. */
function ignored({ project }: Program, loads: readonly Load[], { blockers, observations }: Move): Observation[] {
  const fix = observations.find((observation) => observation.fix)?.fix;
  const isLost = fix
    ? fix.some(({ file }) => project.isIgnored(file)) ||
      loads.some(({ node }) => isSuppressed(node) || project.isIgnored(fileOf(node)))
    : blockers.every(({ node }) => isSuppressed(node));
  const { fileName, end } = loads[0]!.node.getSourceFile();
  return isLost ? [hold(project, { file: fileName, offset: end }, MESSAGES.ignored(loads[0]!.module!))] : [];
}

function altered({ project }: Program, { node, module }: Load): Observation[] {
  const name = packageNameOf(module!);
  const { installRoot } = project.packageOf(fileOf(node));
  const patch = new RegExp(`^${name.replace('/', '(\\+|__|-)')}([-+@](npm-)?\\d.*)?\\.patch$`);
  const file =
    overrideOf(project, installRoot, name) ??
    [...project.texts.keys()].find((other) => patch.test(basename(other)) && isWithin(other, installRoot));
  return file ? [hold(project, node, MESSAGES.altered(shown(project, file), name))] : [];
}

function moveOf(program: Program, loads: readonly Load[], settings: Settings): Move {
  const { node, module } = loads[0]!;
  if (module === HONO_MCP) return moveFromHono(program, loads);
  const move = isMcpHandler(module) ? moveMcpHandler(program, loads, settings) : moveFromAgents(program, loads);
  const hooks = hooksOf(program).map((hook) => hook.node);
  const recorded = recordedHandshakeOf(program)
    .filter((use) => program.inGroupOf(node, use) && (module === AGENTS_MCP || hooks.includes(use)))
    .map((use) => review(use, MESSAGES.recorded(use, hooks.includes(use) ? 'hook' : 'read')));
  return {
    blockers: [...move.blockers, ...protocolBlockersOf(program, node)],
    observations: [...move.observations, ...recorded],
  };
}

/** One finding for each place, and for places in one file that would get the same words. */
function reportBlockers({ project }: Program, blockers: readonly Blocker[]): Observation[] {
  const open = [...groupBy(blockers, ({ node }) => node).values()]
    .map(([first]) => first!)
    .filter(({ node }) => !isSuppressed(node));
  return [...groupBy(open, ({ node, message }) => fileOf(node) + message.message).values()].map(
    ([first, ...others]) => {
      const more =
        others.length > 0
          ? ` This file has ${others.length} more ${others.length > 1 ? 'places' : 'place'} like it.`
          : '';
      const { reason, message } = first!.message;
      return hold(project, first!.node, { reason, message: message + more });
    },
  );
}

function migrate(program: Program, loads: readonly Load[], settings: Settings): Observation[] {
  const own = loads.filter(({ node }) => !program.inTest(node));
  if (!own[0]) return [];
  const move = moveOf(program, own, settings);
  const { blockers, observations } = move;
  const tests = loads.filter((load) => !own.includes(load)).map((load) => manual(load.node, MESSAGES.test(load)));
  return [
    ...ignored(program, own, move),
    ...altered(program, own[0]),
    ...reportBlockers(program, blockers),
    ...observations,
    ...tests,
  ];
}

export const frameworks: Migration = {
  id: ID,
  after: ['schemas'],
  role: 'needed',
  messages: MESSAGES,
  run(project, settings) {
    const program = programOf(project);
    const { graph } = program;
    const loads = graph.sdkSources.flatMap(loadsOf).filter(({ node }) => project.packageOf(fileOf(node)).selected);
    // What is on SDK v1 beside such a server is a client, such as that of a test.
    const hasMoved = (node: ts.Node): boolean =>
      !isFrameworkOnV1(project, fileOf(node), AGENTS_MCP) &&
      agentsHandlersOf(program).every(
        (call) => !program.inGroupOf(node, call) || pinnedEntriesOf(program).some((entry) => entry.call === call),
      );
    const moves = [
      loads.filter(({ node, module }) => isMcpHandler(module) && isFrameworkOnV1(project, fileOf(node), module)),
      loads.filter(({ node, module }) => module === AGENTS_MCP && graph.usesV1(fileOf(node)) && !hasMoved(node)),
      loads.filter(
        (load) =>
          (honoTransportOf(load) ?? (load.module === HONO_MCP && program.inTest(load.node))) &&
          graph.usesV1(fileOf(load.node)),
      ),
    ].flatMap((ofOne) =>
      [...groupBy(ofOne, ({ node }) => graph.groupOf(fileOf(node))).values()].flatMap((group) =>
        migrate(program, group, settings),
      ),
    );
    const streams = settings.legacy === 'drop' ? sseRoutesOf(program) : [];
    return [...moves, ...streams.map((node) => manual(node, MESSAGES['sse-left']()))];
  },
};
