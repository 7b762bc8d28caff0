import type { Project } from '../../engine/project.js';
import { ts } from '../../engine/syntax/compiler.js';
import { nodesOfAll } from '../../engine/syntax/parse.js';
import { loadsOf } from '../loads.js';
import { addDeclaration } from './declarations.js';
import { addCall, addExpression } from './expressions.js';
import { Flow, type Model } from './flow.js';
import { addModule } from './modules.js';
import { addTypeNode } from './types.js';

// Most nodes are names, literals and plain expressions. Sorting them out by number halves the time.
const {
  Identifier,
  FirstKeyword,
  ArrayLiteralExpression,
  ParenthesizedExpression,
  BinaryExpression,
  CallExpression,
  TaggedTemplateExpression,
} = ts.SyntaxKind;

// At worst the work grows with the cube of the code. Servers written by hand take 1 to 7 steps for each node.
const STEPS_PER_NODE = 10;
const FREE_STEPS = 2_000_000;

/** Three rounds, each at rest before the next: modules, then types and plain data, then calls, which consult types. */
export function solve(project: Project, sources: readonly ts.SourceFile[], model: Model): Flow {
  const nodes = nodesOfAll(sources);
  const flow = new Flow(model, FREE_STEPS + STEPS_PER_NODE * nodes.length);
  for (const source of sources) addModule(flow, project, source);
  flow.settle();
  for (const node of nodes) {
    const { kind } = node;
    if (kind === Identifier) continue;
    const isPlainExpression =
      kind < FirstKeyword ||
      (kind >= ArrayLiteralExpression && kind <= ParenthesizedExpression) ||
      kind === BinaryExpression;
    if (!isPlainExpression) {
      addTypeNode(flow, node);
      addDeclaration(flow, node);
    }
    addExpression(flow, node);
  }
  flow.settle();
  const loads = new Set(sources.flatMap(loadsOf).map(({ node }) => node));
  for (const node of nodes)
    if (node.kind >= CallExpression && node.kind <= TaggedTemplateExpression && !loads.has(node)) addCall(flow, node);
  flow.settle();
  return flow;
}
