// Code that cannot work on SDK v2 as it stands, and that no rewrite mends.
import { builtinModules } from 'node:module';
import type { Value } from '../../src/analysis/flow/cells.js';
import { GLOBAL } from '../../src/analysis/flow/flow.js';
import { adviceOn, isFrameworkOnV1 } from '../../src/analysis/frameworks/releases.js';
import { HELPERS } from '../../src/analysis/helper-module.js';
import { loadsOf } from '../../src/analysis/loads.js';
import { programOf, type Program } from '../../src/analysis/program.js';
import { hostNameOf, isHost } from '../../src/analysis/sdk/frameworks.js';
import { patchesOf } from '../../src/analysis/sdk/patches.js';
import { isV1Object } from '../../src/analysis/sdk/roles.js';
import { isSdk, isV1, packageNameOf } from '../../src/analysis/sdk/routes.js';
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
    const isInOptions = (argument: ts.Node): boolean =>
      /mcp|modelcontext/i.test(name) &&
      flow.valuesOf(argument).some(({ contents }) => flow.lineageOf(contents).some(isOfV1));
    const handed = given.find((argument) => flow.lineageOf(argument).some(isOfV1) || isInOptions(argument));
    const message = `is handed to \`${name}\`, which may need an object of SDK v1. If it accepts one of v2, put \`// mcp-migrate-ignore v1-only\` on this call.`;
    return handed ? [[handed, 'handed-to-package', `${excerpt(handed)} ${message}`]] : [];
  });
}

/** The `frameworks` transform sees to the hosts. */
function inLoads({ project, graph }: Program): Found[] {
  return graph.sources
    .flatMap(loadsOf)
    .filter(
      ({ node, module, kind }) => kind !== 'mock' && !isHost(module) && isFrameworkOnV1(project, fileOf(node), module),
    )
    .map(({ node, module }) => [node, 'framework', adviceOn(module!)]);
}

function inPatches(project: Project, program: Program): Observation[] {
  return patchesOf(project, program)
    .filter(({ module }) => isV1(module))
    .flatMap(({ file, users }) => {
      const message = `The project patches SDK v1 (${basename(file)}), and the patch would be lost. Delete it if SDK v2 does not need it.`;
      return users.map((node) => hold(project, node, 'patched-sdk', message));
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
