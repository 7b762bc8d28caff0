import type { ts } from 'ts-morph';
import { moduleGraphOf } from '../src/analysis/module-graph.js';
import type { Project } from '../src/engine/project.js';
import { manual, placeOf, type Observation, type Place } from '../src/engine/transform.js';

/** Manual work that has to come first: until it is done, every file that shares SDK objects with this one stays on v1. */
export function hold(project: Project, at: ts.Node | Place, reason: string, message: string): Observation {
  const graph = moduleGraphOf(project);
  const { file } = placeOf(at);
  if (graph.isTest(file) || !graph.usesV1(file)) return manual(at, reason, message);
  return { ...manual(at, reason, `${message} Until then this server stays on SDK v1.`), holds: graph.groupOf(file) };
}
