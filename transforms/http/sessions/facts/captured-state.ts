// Values that a session's set-up makes and no handler writes, and that still differ from one session to the next.
import type { Value } from '../../../../src/analysis/flow/cells.js';
import { groupBy, memoize } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  isAccess,
  isAssignment,
  isInvocation,
  isWritten,
  methodCall,
  outermost,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import type { Program } from '../../../../src/mcp/program.js';
import { variesByCall } from '../../../../src/mcp/purity.js';
import type { Region } from '../../../../src/mcp/region.js';
import { hasRole } from '../../../../src/mcp/sdk/roles.js';
import { SESSION_HEADER, headerReadBy } from '../../facts/session-signs.js';
import { Captures } from './captures.js';
import { foreignObjectsOf } from './foreign-state.js';
import { isOnlyRecorded, isTransport, type State } from './session-state.js';

/** The nearest declaration that holds what some code makes. */
export const declarationAround = (node: ts.Node): ts.Node =>
  ts.findAncestor(node, (outer) =>
    ts.isStatement(outer)
      ? 'quit'
      : ts.isVariableDeclaration(outer) || ts.isPropertyDeclaration(outer) || ts.isPropertyAssignment(outer),
  ) ?? node;

const isSessionId = (program: Program, node: ts.Node): boolean =>
  SESSION_HEADER.test(headerReadBy(program, node) ?? '') ||
  (isAccess(node) &&
    program.flow
      .valuesOf(node)
      .some(({ path, owner }) => path[0] === 'sessionId' && owner && hasRole(owner, 'transport')));

/** The id of the session, the clock, chance, or a counter of the process. */
function isUnique(program: Program, node: ts.Node, setUp: Region): boolean {
  if (isSessionId(program, node)) return true;
  if (ts.isPrefixUnaryExpression(node) || ts.isPostfixUnaryExpression(node))
    return (
      isWritten(node.operand) &&
      !bindingOf(node.operand)?.declarations.some((declaration) => setUp.nodes.has(declaration))
    );
  if (!isInvocation(node) || (node.expression.getText() === 'Date' && node.arguments?.length)) return false;
  return program.flow
    .valuesOf(node.expression)
    .some((callee) => variesByCall(callee) || /^mkdtemp/.test(callee.path.at(-1) ?? ''));
}

const makersOf = memoize((values: ReadonlySet<Value>) => new Set([...values].map(({ node }) => node)));

/** Whether what some code makes is put away for the whole process, directly or as a member. */
export function isKeptForProcess(program: Program, source: ts.Node, kept: ReadonlySet<Value>): boolean {
  const { parent } = outermost(ts.isAwaitExpression(source.parent) ? source.parent : source);
  const owner = ts.findAncestor(source, (outer) => ts.isClassLike(outer) || ts.isObjectLiteralExpression(outer));
  return (
    (owner !== undefined && makersOf(kept).has(owner)) ||
    (isAssignment(parent) && program.flow.valuesOf(source).some((value) => kept.has(value)))
  );
}

export function capturedStateOf(
  program: Program,
  handlerNodes: readonly ts.Node[],
  setUp: Region,
  isPerSession: (value: Value) => boolean,
  kept: ReadonlySet<Value>,
): State[] {
  const sources = [...setUp.nodes].filter((node) => isUnique(program, node, setUp));
  const inHandlers = new Set(handlerNodes);
  const captures = new Captures(program, setUp, inHandlers, sources);
  const foreign = [...foreignObjectsOf(program, handlerNodes, setUp)].flatMap(([source, uses]) =>
    uses.map((use) => ({ use, source, form: 'foreign' as const })),
  );
  const found = handlerNodes.flatMap((use): { use: ts.Node; source: ts.Node; form: State['form'] }[] => {
    const method = methodCall(use);
    const [key] = method && /^(get|set|has)$/.test(method.name) ? method.call.arguments : [];
    if (
      key &&
      program.flow
        .valuesOf(key)
        .some((value) => isPerSession(value) || (hasRole(value, 'member') && value.path[0] === 'transport'))
    )
      if (program.flow.valuesOf(method!.access).some(({ kind }) => kind === 'builtin'))
        return [{ use, source: bindingOf(method!.receiver)?.declarations[0] ?? method!.receiver, form: 'keyed' }];
    const source = captures.sourceOf(use);
    const isHeld =
      source && !isOnlyRecorded(program, use) && (!inHandlers.has(source) || captures.isReachedFromSession(use));
    return isHeld ? [{ use, source, form: 'held' }] : [];
  });
  return [
    ...groupBy(
      [...found, ...foreign].filter(({ source }) => !isKeptForProcess(program, source, kept)),
      ({ source }) => declarationAround(source),
    ),
  ].map(([node, uses]) => ({
    node,
    form: uses[0]!.form,
    uses: uses.map(({ use }) => use),
    needsRealSession: uses.some(
      ({ use, source }) =>
        isSessionId(program, source) ||
        (methodCall(use)?.call.arguments ?? []).some((key) => program.flow.valuesOf(key).some(isTransport)),
    ),
  }));
}
