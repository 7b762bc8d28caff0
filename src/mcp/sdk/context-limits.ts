// Where a handler context goes beyond what can be rewritten member by member.
import { closure, memoize } from '../../engine/collections.js';
import { ts } from '../../engine/syntax/compiler.js';
import {
  descendants,
  fileOf,
  inTypeScript,
  isAccess,
  isWritten,
  keyOf,
  literalText,
  unwrap,
} from '../../engine/syntax/nodes.js';
import { usesArguments } from '../../engine/syntax/scopes.js';
import { functionsIn } from '../call-graph.js';
import { ANY_KEY, type Value } from '../../analysis/flow/cells.js';
import { GLOBAL, type Read } from '../../analysis/flow/flow.js';
import { HELPERS } from '../helper-module.js';
import type { Program } from '../program.js';
import { CONTEXT_KEYS, isContextKey } from './context-keys.js';
import { contextReadsOf, literalOf } from './context-reads.js';
import { hasRole } from './roles.js';
import { isV1 } from './routes.js';

export interface Trouble {
  node: ts.Node;
  /** Completes "The handler context …". */
  why: string;
}

const isV1Context = (value: Value): boolean => hasRole(value, 'context') && isV1(value.module);

export const holdsV1Context = ({ flow }: Program, node: ts.Node): boolean => flow.lineageOf(node).some(isV1Context);

/** Whether the read is of a context or a fake, and of nothing else. */
export function isCertain(program: Program, { key, receiver }: Read): boolean {
  const fakes = fakesOf(program);
  return program.flow.lineageOf(receiver).every((value) => {
    if (hasRole(value, 'context') || value.kind === 'primitive' || fakes.has(value)) return true;
    const describesKey = value.declared.has(key) || Boolean(value.members.get(ANY_KEY)?.sources.size);
    return (value.kind === 'shape' || value.kind === 'object') && !describesKey;
  });
}

const fakesOf = memoize((program: Program) => new Set(contextReadsOf(program).fakes));

function troubleWithRead(program: Program, read: Read): string | undefined {
  const { node, key } = read;
  if (!isCertain(program, read)) return 'shares this place with other values, or with a type that lists its members';
  if (isAccess(node)) return isWritten(node) ? 'is written to' : undefined;
  return ts.isBindingElement(node) && key !== 'requestInfo' ? undefined : 'is taken apart here';
}

function troubleWithFake(program: Program, fake: Value): string | undefined {
  const { properties } = literalOf(fake)!;
  if (
    properties.some((member) => keyOf(member) === undefined || keyOf(member) === 'requestInfo' || ts.isAccessor(member))
  )
    return 'is imitated here in a way that cannot be regrouped';
  const takesItsTypes = (member: ts.Node): boolean =>
    descendants(member).some((node) => ts.isParameter(node) && !node.type && !ts.isCallExpression(node.parent.parent));
  if (inTypeScript(fake.node!) && properties.some(takesItsTypes))
    return 'is imitated here by functions that take their types from it';
  return program.inTest(fake.node!) || properties.every((member) => isContextKey(keyOf(member)))
    ? undefined
    : 'is used where this object is used too';
}

function troubleWithSyntax(program: Program, node: ts.Node): string | undefined {
  const holds = (part: ts.Node): boolean => holdsV1Context(program, part);
  if (ts.isElementAccessExpression(node))
    return keyOf(node) === undefined && holds(node.expression) ? 'is read by a computed key' : undefined;
  if (ts.isBindingElement(node))
    return node.dotDotDotToken && ts.isObjectBindingPattern(node.parent) && holds(node.parent)
      ? 'is taken apart here'
      : undefined;
  if (ts.isForInStatement(node)) return holds(node.expression) ? 'has its members listed' : undefined;
  if (ts.isBinaryExpression(node))
    return node.operatorToken.kind === ts.SyntaxKind.InKeyword &&
      literalText(node.left) !== 'sessionId' &&
      holds(node.right)
      ? 'is asked for a member by name'
      : undefined;
  if (ts.isObjectLiteralExpression(node))
    return node.properties.some((member) => CONTEXT_KEYS.has(keyOf(member) ?? '')) && holds(node)
      ? 'is copied with a member replaced'
      : undefined;
  const isMapped = ts.isTypeReferenceNode(node) && /^(Pick|Omit|Partial|Required)$/.test(node.typeName.getText());
  const operand = isMapped
    ? node.typeArguments?.[0]
    : ts.isTypeOperatorNode(node) && node.operator === ts.SyntaxKind.KeyOfKeyword
      ? node.type
      : undefined;
  if (ts.isIndexedAccessTypeNode(node) && /requestInfo|\|/.test(node.indexType.getText()) && holds(node.objectType))
    return 'has a type derived from it';
  return operand && holds(operand) ? 'has a type derived from it' : undefined;
}

/** The parts of an argument that are handed over as they are. */
function handedOver(argument: ts.Node): ts.Node[] {
  const inner = unwrap(argument);
  if (ts.isObjectLiteralExpression(inner))
    return inner.properties.flatMap((member) =>
      ts.isSpreadAssignment(member)
        ? handedOver(member.expression)
        : ts.isPropertyAssignment(member)
          ? handedOver(member.initializer)
          : ts.isShorthandPropertyAssignment(member)
            ? [member.name]
            : [],
    );
  return ts.isArrayLiteralExpression(inner) ? inner.elements.flatMap(handedOver) : [inner];
}

export interface ContextLimits {
  /** Expressions that hand a context to code which expects it as on v1. */
  boundaries: ts.Node[];
  troubles: Trouble[];
}

function limitsOfCalls(program: Program): ContextLimits {
  const { flow } = program;
  const limits: ContextLimits = {
    boundaries: [...program.model.structuralArguments].filter((node) => holdsV1Context(program, node)),
    troubles: [],
  };
  for (const call of program.invocations) {
    if (program.inTest(call)) continue;
    const callees = flow.valuesOf(call.expression);
    const isOutside = callees.some(
      (callee) =>
        ((callee.kind === 'external' || callee.kind === 'opaque') && callee.module !== HELPERS) ||
        hasRole(callee, 'member'),
    );
    const isFollowed =
      (flow.callees.has(call) && ![...flow.callees.get(call)!].some(usesArguments)) ||
      callees.some(
        (callee) => callee.kind === 'builtin' || callee.kind === 'class' || hasRole(callee, 'callback-type'),
      ) ||
      (callees.some(({ module }) => module === GLOBAL) && holdsV1Context(program, call));
    if (isFollowed && (!isOutside || callees.every(({ module }) => (module ?? GLOBAL) === GLOBAL))) continue;
    for (const part of call.arguments?.flatMap(handedOver) ?? []) {
      const container = ts.isSpreadElement(part) ? part.expression : part;
      const isInside = flow
        .valuesOf(container)
        .some(
          ({ kind, contents }) => (kind === 'object' || kind === 'list') && flow.valuesOf(contents).some(isV1Context),
        );
      const isDirect = holdsV1Context(program, part);
      if (isDirect && isOutside && !isFollowed) limits.boundaries.push(part);
      else if (isDirect || isInside) limits.troubles.push({ node: part, why: 'goes to code that cannot be followed' });
    }
  }
  return limits;
}

function troublesWithHandlers(program: Program): Trouble[] {
  const { flow } = program;
  return program.model.handlerSites.flatMap(({ handler, positions, module, owner }): Trouble[] => {
    if (!isV1(module) || positions.length === 0 || program.inTest(handler) || !owner || hasRole(owner, 'registered'))
      return [];
    const values = flow.valuesOf(handler);
    const functions = functionsIn(program, handler);
    if (values.some((value) => hasRole(value, 'flat-handler'))) return [];
    const isForeign = values.some(
      ({ kind, module: from }) => (kind === 'opaque' || kind === 'external') && from !== GLOBAL,
    );
    return functions.length === 0 || isForeign || functions.some(usesArguments)
      ? [{ node: handler, why: 'goes to a handler that cannot be followed' }]
      : [];
  });
}

/** Nothing else has these members, so an untraced read of one means that a context was lost on the way. */
function strayReads(program: Program): Trouble[] {
  return program
    .readsOf('sendNotification', 'authInfo', 'requestInfo')
    .filter(
      ({ node, receiver }) =>
        !program.inTest(node) &&
        program.flow.lineageOf(receiver).every(({ kind, node: maker }) => kind === 'opaque' && maker !== undefined),
    )
    .map(({ node }) => ({ node, why: 'seems to arrive here by a way that cannot be followed' }));
}

export const contextLimitsOf = memoize((program: Program): ContextLimits & { flatFiles: ReadonlySet<string> } => {
  const { graph } = program;
  const { reads, fakes } = contextReadsOf(program);
  const calls = limitsOfCalls(program);
  const troubles = [
    ...reads.map((read) => ({ node: read.node, why: troubleWithRead(program, read) })),
    ...fakes.map((fake) => ({ node: fake.node!, why: troubleWithFake(program, fake) })),
    ...program.nodes
      .filter((node) => troubleWithSyntax(program, node))
      .map((node) => ({ node, why: troubleWithSyntax(program, node) })),
    ...calls.troubles,
    ...troublesWithHandlers(program),
    ...strayReads(program),
  ].filter((found): found is Trouble => found.why !== undefined && graph.usesV1(fileOf(found.node)));
  const involved = new Set(reads.map(({ node }) => fileOf(node)));
  const seeds = new Set(troubles.map(({ node }) => fileOf(node)));
  const flatFiles = closure(seeds, (file) => (seeds.has(file) || involved.has(file) ? graph.groupOf(file) : []));
  return { boundaries: calls.boundaries, troubles, flatFiles };
});
