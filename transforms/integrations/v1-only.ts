// Code that cannot work on SDK v2 as it stands, and that no rewrite fixes.
import { builtinModules } from 'node:module';
import type { Value } from '../../src/analysis/flow/cells.js';
import { GLOBAL } from '../../src/analysis/flow/flow.js';
import { loadsOf } from '../../src/analysis/loads.js';
import { groupBy } from '../../src/engine/collections.js';
import { packageNameOf } from '../../src/engine/manifest.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { fileOf, methodCall } from '../../src/engine/syntax/nodes.js';
import type { Observation } from '../../src/engine/transform.js';
import { HELPERS } from '../../src/mcp/helper-module.js';
import { hold } from '../../src/mcp/hold.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { isFrameworkOnV1 } from '../../src/mcp/sdk/framework-releases.js';
import { hostNameOf, isHost } from '../../src/mcp/sdk/frameworks.js';
import { handlerIn } from '../../src/mcp/sdk/overloads.js';
import { patchesOf } from '../../src/mcp/sdk/patches.js';
import { isV1Object } from '../../src/mcp/sdk/roles.js';
import { isSdk, isV1 } from '../../src/mcp/sdk/routes.js';
import { isTelemetry } from '../../src/mcp/sdk/telemetry.js';
import type { Migration } from '../../src/mcp/settings.js';
import { isMcpToTool } from './facts/genai.js';
import { honoTransportOf } from './facts/hono.js';
import { changedMethods, fallbacks, inDeclarations, privateMembers, type Found } from './v1-only-members.js';
import { MESSAGES } from './v1-only-messages.js';

function isOtherPackage(value: Value): boolean {
  const { kind, module = GLOBAL } = value;
  const isOurs =
    /McpHandler$/.test(hostNameOf(value) ?? '') ||
    isTelemetry(value) ||
    isMcpToTool(value) ||
    [GLOBAL, HELPERS].includes(module) ||
    isSdk(module) ||
    /^(node:|\.|\()/.test(module) ||
    builtinModules.includes(module);
  return (kind === 'external' || kind === 'opaque') && !isOurs;
}

/** Instrumentation is given a whole module, and patches the classes in it. */
const isOfV1 = (value: Value): boolean =>
  isV1Object(value) || (value.kind === 'external' && isV1(value.module) && value.path.length === 0);

function inCalls(program: Program): Found[] {
  const { flow } = program;
  return program.invocations.flatMap((call): Found[] => {
    const given = call.arguments ?? [];
    const other = flow.valuesOf(call.expression).find(isOtherPackage);
    // What a dependency-injection container gives back is the project's own.
    const isOwnMethod = other?.kind === 'opaque' && program.declaresMethod(methodCall(call)?.name ?? '');
    if (!other || isOwnMethod || program.inTest(call) || flow.callees.has(call)) return [];
    const name = packageNameOf(other.module!);
    if (
      /^(register(Tool|Prompt|Resource)|setRequestHandler)$/.test(methodCall(call)?.name ?? '') &&
      given.length > 1 &&
      !program.withRole(call.expression, 'member').length
    )
      return [[call.expression, MESSAGES['foreign-server'](call.expression, name)]];
    // `inLoads` reports the framework itself.
    if (!isHost(other.module) && isFrameworkOnV1(program.project, fileOf(call), other.module)) return [];
    const isInOptions = (argument: ts.Node): boolean =>
      /mcp|modelcontext/i.test(name) &&
      flow.valuesOf(argument).some(({ contents }) => flow.lineageOf(contents).some(isOfV1));
    const handed = given.find((argument) => flow.lineageOf(argument).some(isOfV1) || isInOptions(argument));
    if (handed && name === 'fastify' && /^decorate(Request|Reply)?$/.test(methodCall(call)?.name ?? ''))
      return [[handed, MESSAGES.decorator(handed)]];
    return handed ? [[handed, MESSAGES['handed-to-package'](handed, name)]] : [];
  });
}

/** One finding for each framework in each group. The `frameworks` transform sees to those that can be moved. */
function inLoads(program: Program): Found[] {
  const { project, graph } = program;
  const loads = graph.sources
    .flatMap(loadsOf)
    .filter(
      ({ node, module, kind }) => kind !== 'mock' && !isHost(module) && isFrameworkOnV1(project, fileOf(node), module),
    )
    .filter((load) => !honoTransportOf(load))
    .sort((a, b) => Number(program.inTest(a.node)) - Number(program.inTest(b.node)));
  return [...groupBy(loads, ({ node }) => graph.groupOf(fileOf(node))).values()]
    .flatMap((ofGroup) => [...groupBy(ofGroup, ({ module }) => packageNameOf(module!)).values()])
    .map(([first]) => [first!.node, MESSAGES.framework(first!.module!)]);
}

/** One finding for each patch, which holds every user of the package. */
function inPatches(project: Project, program: Program): Observation[] {
  return patchesOf(project, program).flatMap(({ file, module, users }) => {
    const held = users
      .filter((user) => project.packageOf(fileOf(user)).selected)
      .map((user) => hold(project, user, MESSAGES['patched-sdk']()));
    const at = { file, offset: Math.max(0, project.texts.get(file)!.indexOf(module)) };
    return isV1(module) && held[0] ? { ...held[0], at, holds: held.flatMap(({ holds = [] }) => holds) } : [];
  });
}

/** SDK v1 found the handler by counting from the front. */
const afterHandlers = (program: Program): Found[] =>
  program.callsOfMethod(['tool', 'prompt', 'resource'], 'mcp-server').flatMap(({ call, name }): Found[] => {
    const extra = call.arguments[call.arguments.indexOf(handlerIn(program.flow, call)) + 1];
    return extra ? [[extra, MESSAGES['stray-argument'](extra, name)]] : [];
  });

export const v1Only: Migration = {
  id: 'v1-only',
  after: ['tasks'],
  role: 'always',
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    const found = [privateMembers, changedMethods, fallbacks, inDeclarations, afterHandlers, inCalls, inLoads]
      .flatMap((find) => find(program))
      .filter(([node]) => program.graph.usesV1(fileOf(node)));
    return [...found.map(([node, message]) => hold(project, node, message)), ...inPatches(project, program)];
  },
};
