// Code that cannot work on SDK v2 as it stands, and that no rewrite fixes.
import { loadsOf } from '../../src/analysis/loads.js';
import { groupBy } from '../../src/engine/collections.js';
import { packageNameOf } from '../../src/engine/manifest.js';
import type { Project } from '../../src/engine/project.js';
import { fileOf } from '../../src/engine/syntax/nodes.js';
import type { Observation } from '../../src/engine/transform.js';
import { hold } from '../../src/mcp/hold.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { isFrameworkOnV1 } from '../../src/mcp/sdk/framework-releases.js';
import { isHost } from '../../src/mcp/sdk/frameworks.js';
import { ignoredArgumentOf } from '../../src/mcp/sdk/overloads.js';
import { patchedModulesIn, patchesOf } from '../../src/mcp/sdk/patches.js';
import { registrationsOf } from '../../src/mcp/sdk/registrations.js';
import { isV1 } from '../../src/mcp/sdk/routes.js';
import type { Migration } from '../../src/mcp/settings.js';
import { worksOnV2 } from './facts/ext-apps.js';
import { honoTransportOf } from './facts/hono.js';
import { computedMembers } from './v1-only-computed.js';
import { escapes } from './v1-only-escapes.js';
import { changedMethods, fallbacks, inDeclarations, privateMembers, type Found } from './v1-only-members.js';
import { MESSAGES } from './v1-only-messages.js';

/** One finding for each framework in each file. The `frameworks` transform sees to those that can be moved. */
function inLoads(program: Program): Found[] {
  const { project, graph } = program;
  const loads = graph.sources
    .flatMap(loadsOf)
    .filter(
      ({ node, module, kind }) => kind !== 'mock' && !isHost(module) && isFrameworkOnV1(project, fileOf(node), module),
    )
    .filter((load) => !honoTransportOf(load) && !worksOnV2(project, load));
  return [...groupBy(loads, ({ node, module }) => `${fileOf(node)} ${packageNameOf(module!)}`).values()].map(
    ([first]) => [first!.node, MESSAGES.framework(first!.module!)],
  );
}

/** One finding for each patch, which holds every user of the package. */
function inPatches(project: Project, program: Program): Observation[] {
  return patchesOf(project, program).flatMap(({ file, module, users }) => {
    const held = users
      .filter((user) => project.packageOf(fileOf(user)).selected)
      .map((user) => hold(project, user, MESSAGES['patched-sdk'](patchedModulesIn(project.texts.get(file)!))));
    const at = { file, offset: Math.max(0, project.texts.get(file)!.indexOf(module)) };
    return isV1(module) && held[0] ? { ...held[0], at, holds: held.flatMap(({ holds = [] }) => holds) } : [];
  });
}

/** `registration` has removed those that have no effect. */
const afterHandlers = (program: Program): Found[] =>
  registrationsOf(program)
    .filter(({ isVariadic }) => isVariadic)
    .flatMap(({ call, name }): Found[] => {
      const extra = ignoredArgumentOf(program.flow, call);
      return extra ? [[extra, MESSAGES['stray-argument'](extra, name)]] : [];
    });

export const v1Only: Migration = {
  id: 'v1-only',
  after: ['tasks'],
  role: 'always',
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    const found = [
      privateMembers,
      computedMembers,
      changedMethods,
      fallbacks,
      inDeclarations,
      afterHandlers,
      escapes,
      inLoads,
    ]
      .flatMap((find) => find(program))
      .filter(([node]) => program.graph.usesV1(fileOf(node)));
    return [...found.map(([node, message]) => hold(project, node, message)), ...inPatches(project, program)];
  },
};
