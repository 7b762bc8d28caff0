// Code that cannot work on SDK v2 as it stands, and that no rewrite mends.
import { builtinModules } from 'node:module';
import type { Value } from '../../src/analysis/flow/cells.js';
import { GLOBAL } from '../../src/analysis/flow/flow.js';
import { honoTransportOf } from '../../src/analysis/frameworks/hono.js';
import { adviceOn, isFrameworkOnV1 } from '../../src/analysis/frameworks/releases.js';
import { isTelemetry } from '../../src/analysis/frameworks/telemetry.js';
import { HELPERS } from '../../src/analysis/helper-module.js';
import { loadsOf } from '../../src/analysis/loads.js';
import { programOf, type Program } from '../../src/analysis/program.js';
import { hostNameOf, isFramework, isHost } from '../../src/analysis/sdk/frameworks.js';
import { patchesOf } from '../../src/analysis/sdk/patches.js';
import { isV1Object } from '../../src/analysis/sdk/roles.js';
import { isSdk, isV1, packageNameOf } from '../../src/analysis/sdk/routes.js';
import { connectionsOf } from '../../src/analysis/sdk/serving.js';
import { groupBy } from '../../src/engine/collections.js';
import { basename } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { excerpt, fileOf, methodCall } from '../../src/engine/syntax/nodes.js';
import type { Observation } from '../../src/engine/transform.js';
import { hold } from '../hold.js';
import type { Migration } from '../settings.js';
import { changedMethods, fallbacks, inDeclarations, privateMembers, type Found } from './v1-only-members.js';

function isOtherPackage(value: Value): boolean {
  const { kind, module = GLOBAL } = value;
  const isOurs =
    /McpHandler$/.test(hostNameOf(value) ?? '') ||
    isTelemetry(value) ||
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
      return [
        [
          call.expression,
          'foreign-server',
          `The server in ${excerpt(call.expression)} comes from \`${name}\`, so it is not known which SDK it is from. Give it the SDK's type, or move that package to SDK v2.`,
        ],
      ];
    // The release of a known framework says which SDK it needs.
    if (isFramework(other.module) && !isHost(other.module)) return [];
    const isInOptions = (argument: ts.Node): boolean =>
      /mcp|modelcontext/i.test(name) &&
      flow.valuesOf(argument).some(({ contents }) => flow.lineageOf(contents).some(isOfV1));
    const handed = given.find((argument) => flow.lineageOf(argument).some(isOfV1) || isInOptions(argument));
    const message = `is handed to \`${name}\`, which may need an object of SDK v1. If it accepts one of v2, put \`// mcp-migrate-ignore v1-only\` on this call.`;
    return handed ? [[handed, 'handed-to-package', `${excerpt(handed)} ${message}`]] : [];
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
    .map(([first]) => [first!.node, 'framework', adviceOn(first!.module!)]);
}

/** One finding for each patch, in a server if one loads the package. It holds every user. */
function inPatches(project: Project, program: Program): Observation[] {
  const isServing = (user: ts.Node): boolean =>
    connectionsOf(program).some(({ call }) => program.inGroupOf(user, call));
  return patchesOf(project, program)
    .filter(({ module, users }) => isV1(module) && users.length > 0)
    .map(({ file, users }) => {
      const message = `The project patches SDK v1 (${basename(file)}), and the patch would be lost. Delete it if SDK v2 does not need it.`;
      const held = (node: ts.Node): Observation => hold(project, node, 'patched-sdk', message);
      return { ...held(users.find(isServing) ?? users[0]!), holds: users.flatMap((user) => held(user).holds ?? []) };
    });
}

export const v1Only: Migration = {
  id: 'v1-only',
  role: 'always',
  run(project) {
    const program = programOf(project);
    const found = [privateMembers, changedMethods, fallbacks, inDeclarations, inCalls, inLoads]
      .flatMap((find) => find(program))
      .filter(([node]) => program.graph.usesV1(fileOf(node)));
    return [
      ...found.map(([node, reason, message]) => hold(project, node, reason, message)),
      ...inPatches(project, program),
    ];
  },
};
