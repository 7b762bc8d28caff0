// Every read of a handler context's members, and the objects that tests pass in its place.
import { closure, getOrCreate, memoize } from '../../engine/collections.js';
import { ts } from '../../engine/syntax/compiler.js';
import { isAccess, keyOf, unwrap } from '../../engine/syntax/nodes.js';
import type { Value } from '../../analysis/flow/cells.js';
import type { Read } from '../../analysis/flow/flow.js';
import type { Program } from '../program.js';
import { CONTEXT_KEYS, isContextKey } from './context-keys.js';
import { hasRole } from './roles.js';

export const literalOf = ({ kind, node }: Value): ts.ObjectLiteralExpression | undefined =>
  kind === 'object' && node && ts.isObjectLiteralExpression(node) ? node : undefined;

/** A handler that a test took back out of a mock, where the analysis cannot follow it. */
function isCapturedHandler({ flow }: Program, callee: ts.Node): boolean {
  const isMethod =
    isAccess(unwrap(callee)) && !/^(\d+|handler|callback|cb|readCallback)$/.test(keyOf(unwrap(callee)) ?? '0');
  return (
    !isMethod &&
    flow
      .valuesOf(callee)
      .every(
        (value) =>
          value.kind !== 'opaque' &&
          value.kind !== 'external' &&
          !(value.node as ts.FunctionLikeDeclaration | undefined)?.body,
      )
  );
}

function fakesForCapturedHandlers(program: Program): Value[] {
  return program.invocations.flatMap((call) => {
    const last = call.arguments?.at(-1);
    if (!last || !ts.isCallExpression(call) || !program.inTest(call) || !isCapturedHandler(program, call.expression))
      return [];
    return program.flow.valuesOf(last).filter((value) => {
      const keys = [...value.declared];
      return (
        literalOf(value) &&
        keys.every(isContextKey) &&
        (keys.some((key) => CONTEXT_KEYS.has(key)) || call.arguments.length > 1)
      );
    });
  });
}

export interface ContextReads {
  reads: Read[];
  /** Object literals that stand in for a context. */
  fakes: Value[];
}

export const contextReadsOf = memoize((program: Program): ContextReads => {
  const { flow } = program;
  const readsOfValue = new Map<Value, Read[]>();
  for (const read of program.readsOf(...CONTEXT_KEYS.keys()))
    for (const value of flow.lineageOf(read.receiver)) getOrCreate(readsOfValue, value, () => []).push(read);
  const contexts = [...readsOfValue.keys()].filter((value) => hasRole(value, 'context'));
  const isStandIn = (value: Value): boolean =>
    literalOf(value) !== undefined && !program.withRole(flow.holding(value), 'context').length;

  // An object that is declared to be a context is a fake, even if nothing reads it.
  const declared = program.nodes.flatMap((node) =>
    (ts.isVariableDeclaration(node) || ts.isAsExpression(node) || ts.isParameter(node)) &&
    node.type &&
    program.withRole(node.type, 'context').length > 0
      ? flow.valuesOf(node).filter(isStandIn)
      : [],
  );
  const captured = contexts.length > 0 ? fakesForCapturedHandlers(program) : [];
  const values = closure([...contexts, ...declared, ...captured], (value) =>
    (readsOfValue.get(value) ?? []).flatMap(({ receiver }) => flow.lineageOf(receiver).filter(isStandIn)),
  );
  return {
    reads: [...new Set([...values].flatMap((value) => readsOfValue.get(value) ?? []))],
    fakes: [...values].filter(isStandIn),
  };
});
