import { memoize } from '../../engine/collections.js';
import type { Project } from '../../engine/project.js';
import { ts } from '../../engine/syntax/compiler.js';
import { nodesOf } from '../../engine/syntax/parse.js';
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

// Most servers take under 2 steps for each node. Where data floods, pools keep it under 10. Only functions that are
// passed to each other can still make the work grow with the cube of the code.
const STEPS_PER_NODE = 20;
const FREE_STEPS = 2_000_000;

/** The nodes of a file that each round has to look at. Most files are the same in the next stage. */
const partsOf = memoize((source: ts.SourceFile) => {
  const loads = new Set(loadsOf(source).map(({ node }) => node));
  const named = nodesOf(source).filter(({ kind }) => kind !== Identifier);
  const calls = named.filter(
    (node) => node.kind >= CallExpression && node.kind <= TaggedTemplateExpression && !loads.has(node),
  );
  return { named, calls };
});

const isPlainExpression = ({ kind }: ts.Node): boolean =>
  kind < FirstKeyword ||
  (kind >= ArrayLiteralExpression && kind <= ParenthesizedExpression) ||
  kind === BinaryExpression;

/** Three rounds, each at rest before the next: modules, then types and plain data, then calls, which consult types. */
function addSources(flow: Flow, project: Project, sources: readonly ts.SourceFile[]): void {
  for (const source of sources) addModule(flow, project, source);
  flow.settle();
  for (const source of sources)
    for (const node of partsOf(source).named) {
      if (!isPlainExpression(node)) {
        addTypeNode(flow, node);
        addDeclaration(flow, node);
      }
      addExpression(flow, node);
    }
  flow.settle();
  for (const source of sources) for (const node of partsOf(source).calls) addCall(flow, node);
  flow.settle();
}

const stepsFor = (sources: readonly ts.SourceFile[]): number =>
  sources.reduce((steps, source) => steps + STEPS_PER_NODE * nodesOf(source).length, FREE_STEPS);

export function solve(project: Project, sources: readonly ts.SourceFile[], model: Model): Flow {
  const flow = new Flow(model);
  flow.maxSteps = stepsFor(sources);
  addSources(flow, project, sources);
  return flow;
}

/** For each migration, the flow whose kept state is the solution for its plain files alone. */
const keptFlows = new WeakMap<Project['original'], { plain: readonly ts.SourceFile[]; flow: Flow }>();

/**
 * Like `solve`, for a project that is rewritten in stages. The `plain` files seldom change, so they are solved once, and
 * each stage builds on that. It reuses the previous stage's flow, so that stage can no longer be queried.
 */
export function solveNextStage(
  project: Project,
  plain: readonly ts.SourceFile[],
  changing: readonly ts.SourceFile[],
  model: Model,
): Flow {
  const last = keptFlows.get(project.original);
  const isSame = last?.plain.length === plain.length && plain.every((source, index) => source === last.plain[index]);
  keptFlows.delete(project.original);
  const flow = isSame ? last.flow : new Flow(model);
  Object.assign(flow, { model, maxSteps: stepsFor([...plain, ...changing]) });
  if (isSame) flow.restore();
  else {
    addSources(flow, project, plain);
    flow.keep();
  }
  addSources(flow, project, changing);
  keptFlows.set(project.original, { plain, flow });
  return flow;
}
