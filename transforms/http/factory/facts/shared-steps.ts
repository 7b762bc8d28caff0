// The statements that set the one server up at each of its references, and what runs after them.
import { closure, unique } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { bodyOf, contains, fileOf, ownerOf } from '../../../../src/engine/syntax/nodes.js';
import { callsLeadingTo, mentionsOf } from '../../../../src/mcp/call-graph.js';
import { Program } from '../../../../src/mcp/program.js';
import type { Holder } from '../../../stdio/facts/holder.js';
import { awaits } from '../../../stdio/facts/movable.js';
import { Blocker, blockerAt } from '../../../stdio/facts/blocker.js';
import { codeAfter, siblingsOf, statementOf, statementsAround } from '../../../stdio/facts/start-up.js';
import { stepsIn, timelineOf, type Steps } from '../../../stdio/facts/steps.js';
import { NO_STEPS } from '../../../stdio/facts/trace.js';
import type { BuildCode } from './repeatable-build.js';
import type { Uses } from './shared-build.js';
import type { ServerReference } from './shared-references.js';

type Test = (node: ts.Node) => boolean;

/** For a node that runs for each request, the start-up code that registers its route. Otherwise the node itself. */
function anchorOf(program: Program, node: ts.Node, isPerRequest: Test): ts.Node {
  if (!isPerRequest(node)) return node;
  const outward = closure([node], (inner) => {
    const fn = ownerOf(inner);
    if (!isPerRequest(inner) || ts.isSourceFile(fn)) return [];
    const mentions = mentionsOf(program).get(fn) ?? [];
    return (mentions.length > 0 ? mentions : [fn]).filter((found) => fileOf(found) === fileOf(node));
  });
  return [...outward].find((found) => !isPerRequest(found)) ?? node;
}

function timelineTo(program: Program, holder: Holder, use: ts.Node, isPerRequest: Test): ts.Statement[] {
  const anchor = anchorOf(program, use, isPerRequest);
  const leading = [...callsLeadingTo(program, [holder.source])].filter((node) => node !== holder.source);
  // No request comes before the block that makes the route ends, or waits.
  const route = statementsAround(anchor).find(
    ({ parent }) => anchor !== use && parent === statementOf(holder.source)?.parent,
  );
  const rest = route ? siblingsOf(route).filter(({ pos }) => pos >= route.end && pos >= holder.source.end) : [];
  const waiting = rest.findIndex((statement) => awaits([statement]));
  return unique([...timelineOf(program, holder, anchor), ...(waiting < 0 ? rest : rest.slice(0, waiting))]).filter(
    (statement) => !isPerRequest(statement) && !leading.some((call) => statementsAround(call).includes(statement)),
  );
}

const stepsTo = (program: Program, holder: Holder, references: ts.Node[], use: ts.Node, isPerRequest: Test): Steps =>
  stepsIn(program, { ...holder, references }, timelineTo(program, holder, use, isPerRequest));

function differenceOf(one: Steps, other: Steps): ts.Statement | undefined {
  const [ours, theirs] = [one.groups.flat(), other.groups.flat()];
  return [...ours, ...theirs].find((step) => !ours.includes(step) || !theirs.includes(step));
}

/** Whether a use at start-up gets the server as these steps leave it. */
export const hasSameSteps = (
  program: Program,
  holder: Holder,
  steps: Steps,
  references: ts.Node[],
  use: ts.Node,
): boolean =>
  differenceOf(
    steps,
    stepsTo(program, holder, references, use, () => false),
  ) === undefined;

function stepsOfParameter(
  program: Program,
  { node, outgoing }: ServerReference,
  references: ts.Node[],
  isPerRequest: Test,
): Steps {
  const body = bodyOf(node.parent)!;
  const statements = ts.isBlock(body) && outgoing.length > 0 && !isPerRequest(node) ? body.statements : [];
  const first = statements.findIndex((statement) => outgoing.some(({ reference }) => contains(statement, reference)));
  return stepsIn(
    program,
    { name: '', source: node, owner: undefined, references },
    statements.slice(0, Math.max(first, 0)),
  );
}

/** `references` are those that may set the server up. */
export function stepsAt(
  program: Program,
  serverReference: ServerReference,
  references: ts.Node[],
  isPerRequest: Test,
): Steps | Blocker {
  if (serverReference.kind === 'parameter') return stepsOfParameter(program, serverReference, references, isPerRequest);
  if (serverReference.kind === 'getter' && serverReference.lazy?.steps.length)
    return { timeline: serverReference.lazy.steps, groups: [serverReference.lazy.steps], hoisted: [] };
  if (serverReference.kind !== 'holder') return NO_STEPS;

  const { holder, outgoing } = serverReference;
  if (isPerRequest(holder.source)) return new Blocker('cached', holder.source);
  const [steps, ...others] = outgoing.map(({ reference }) =>
    stepsTo(program, holder, references, reference, isPerRequest),
  ) as [Steps, ...Steps[]];
  return blockerAt('late-set-up', others.map((other) => differenceOf(steps, other)).find(Boolean)) ?? steps;
}

/** The modules that load a file, and whose own code therefore runs after its. */
function loadersOf({ graph, project }: Program, file: string): ts.Statement[] {
  const loading = graph
    .groupOf(file)
    .filter((other) => other !== file && !graph.isTest(other) && graph.reach(other).has(file));
  return loading.flatMap((other) => [...(project.sources.get(other)?.statements ?? [])]);
}

export function buildCodeOf(
  program: Program,
  uses: readonly Uses[],
  connects: ts.Node[],
  isPerRequest: Test,
): BuildCode {
  const serverReferences = uses.map(({ serverReference }) => serverReference);
  const steps = uses.map((found) => found.steps);
  const timeline = steps.flatMap((found) => found.timeline);
  const links = serverReferences.flatMap(({ outgoing }) => outgoing);
  const lazy = serverReferences.flatMap(
    (serverReference) => (serverReference.kind === 'getter' && serverReference.lazy) || [],
  );
  const origins = serverReferences
    .filter(({ incoming, kind }) => incoming.length === 0 && kind !== 'getter')
    .map(({ node }) => node);

  const anchors = links
    .map(({ reference }) => anchorOf(program, reference, isPerRequest))
    .filter((node) => !isPerRequest(node));
  const onTheWay = [
    ...callsLeadingTo(program, [...origins, ...anchors, ...steps.flatMap(({ groups }) => groups.flat())]),
  ];
  const around = [
    ...[...origins, ...anchors].flatMap((node) => codeAfter(program, node)),
    ...origins.filter((node) => ts.isSourceFile(ownerOf(node))).flatMap((node) => loadersOf(program, fileOf(node))),
    ...links.flatMap(({ from, reference }) =>
      from.kind === 'parameter' ? statementsAround(anchorOf(program, reference, isPerRequest)).flatMap(siblingsOf) : [],
    ),
  ];
  // A statement that leads to the server is left out, because its later parts are listed separately.
  const later = unique(around).filter(
    (node) =>
      !timeline.includes(node as ts.Statement) &&
      !onTheWay.some((found) => statementsAround(found).includes(node as ts.Statement)),
  );

  return {
    steps,
    values: [
      ...serverReferences.flatMap((serverReference) => {
        if (serverReference.kind === 'built') return serverReference.node;
        return serverReference.kind === 'holder' &&
          ts.isPropertyDeclaration(serverReference.node) &&
          serverReference.incoming.length === 0
          ? serverReference.holder.value
          : [];
      }),
      ...lazy.flatMap(({ source, guard }) => (guard ? [] : source.right)),
    ],
    holders: [
      ...serverReferences.filter(({ kind }) => kind !== 'built').flatMap(({ references }) => references),
      ...lazy.flatMap(({ references }) => references),
    ],
    sources: [
      ...serverReferences.filter(({ kind }) => kind === 'holder').map(({ node }) => node),
      ...lazy.map(({ source }) => source),
    ],
    skipped: [...links.filter(({ from }) => from.kind !== 'built').map(({ reference }) => reference)],
    later,
    connects,
  };
}
