// The findings that keep a server on SDK v1, or on the old protocol.
import type { ts } from 'ts-morph';
import { modulesNamedIn } from '../analysis/named-modules.js';
import { providersOf, specifierIn } from '../analysis/versions.js';
import type { Message } from '../engine/messages.js';
import type { Project } from '../engine/project.js';
import { fileOf } from '../engine/syntax/nodes.js';
import { manual, placeOf, type Observation, type Place } from '../engine/transform.js';
import type { Package } from '../engine/workspace.js';
import { moduleGraphOf } from './module-graph.js';
import { programOf } from './program.js';
import { V1, isV1 } from './sdk/routes.js';
import { serversOf } from './serving.js';

/**
 * The files that stay on v1 with this one: its group and, if that has a server, the files of the same manifest that
 * belong to no server. Moving only those is not worth installing a second SDK.
 */
function heldWith(project: Project, file: string): string[] {
  const program = programOf(project);
  const { graph } = program;
  const group = graph.groupOf(file);
  const serving = new Set(serversOf(program).flatMap(({ node }) => graph.groupOf(fileOf(node!))));
  const providerOf = (other: string): Package =>
    providersOf(project, project.packageOf(other)).find((provider) => specifierIn(provider, V1)) ??
    project.packageOf(other);
  const serverless = serving.has(file)
    ? graph.sources
        .map(({ fileName }) => fileName)
        .filter((other) => !serving.has(other) && providerOf(other) === providerOf(file))
    : [];
  return [...group, ...serverless];
}

/** Manual work that keeps a server on the old protocol, though it moves to SDK v2. */
export const protocolBlocker = (at: ts.Node, message: Message): Observation => ({
  ...manual(at, message),
  blocks: 'protocol',
});

/** Manual work that has to come first: until it is done, every file that shares SDK objects with this one stays on v1. */
export function hold(project: Project, at: ts.Node | Place, { reason, message }: Message): Observation {
  const graph = moduleGraphOf(project);
  const { file } = placeOf(at);
  // A later phase sees imports that have moved already.
  const wasOnV1 =
    graph.usesV1(file) ||
    graph.groupOf(file).some((other) => modulesNamedIn(project.original.get(other) ?? '').some(isV1));
  if (graph.isTest(file) || !wasOnV1) return manual(at, { reason, message });
  return {
    ...manual(at, { reason, message: `${message} Until then this server stays on SDK v1.` }),
    holds: heldWith(project, file),
  };
}
