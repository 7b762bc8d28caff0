import type { Project } from '../../engine/project.js';
import { nodesOf } from '../../engine/syntax/parse.js';
import { loadsOf } from '../loads.js';
import { moduleGraphOf } from '../module-graph.js';
import { addDeclaration } from './declarations.js';
import { addCall, addExpression } from './expressions.js';
import { Flow, type Model } from './flow.js';
import { addModule } from './modules.js';
import { addTypeNode } from './types.js';

/** Three rounds, each at rest before the next: modules, then types and plain data, then calls, which consult types. */
export function solve(project: Project, model: Model): Flow {
  const flow = new Flow(model);
  const { sources } = moduleGraphOf(project);
  for (const source of sources) addModule(flow, project, source);
  flow.settle();
  for (const node of sources.flatMap(nodesOf)) {
    addTypeNode(flow, node);
    addDeclaration(flow, node);
    addExpression(flow, node);
  }
  flow.settle();
  const loads = new Set(sources.flatMap(loadsOf).map(({ node }) => node));
  for (const node of sources.flatMap(nodesOf)) if (!loads.has(node)) addCall(flow, node);
  flow.settle();
  return flow;
}
