// Every read of a handler context's members, with the objects and the types that share those reads.
import { closure, getOrCreate, memoize } from '../../engine/collections.js';
import { ts } from '../../engine/syntax/compiler.js';
import { isAccess, isRepeatable, keyOf, unwrap } from '../../engine/syntax/nodes.js';
import type { Cell, Value } from '../../analysis/flow/cells.js';
import type { Read } from '../../analysis/flow/flow.js';
import type { Program } from '../program.js';
import { CONTEXT_KEYS, hasMoved, isContextKey } from './context-keys.js';
import { canRegroupType, describes, listsMovedMembers } from './context-types.js';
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
      return literalOf(value) && keys.every(isContextKey) && (keys.some(hasMoved) || call.arguments.length > 1);
    });
  });
}

/** A variable, a parameter, a field or a cast, with the type that it is declared to have. */
type Declared = ts.Node & { type: ts.TypeNode };

const declarationsOf = memoize((program: Program): Declared[] =>
  program.nodes.filter(
    (node): node is Declared =>
      (ts.isVariableDeclaration(node) ||
        ts.isAsExpression(node) ||
        ts.isParameter(node) ||
        ts.isPropertyDeclaration(node)) &&
      node.type !== undefined,
  ),
);

/** The `extra` of `{ ...extra, signal }`: the only object that is spread, before any member that replaces one of its own. */
export function copiedContextOf(literal: ts.ObjectLiteralExpression): ts.Expression | undefined {
  const [spread, ...others] = literal.properties.filter(ts.isSpreadAssignment);
  const replaced = literal.properties.filter((member) => hasMoved(keyOf(member)));
  const isPlain = (member: ts.Node): boolean =>
    member.pos > spread!.pos && keyOf(member) !== 'requestInfo' && !ts.isAccessor(member);
  return spread && others.length === 0 && isRepeatable(spread.expression) && replaced.every(isPlain)
    ? spread.expression
    : undefined;
}

/** All that has to change its layout together with the values that count as a context. */
export class ContextReads {
  readonly reads: Read[];
  /** Object literals that are used in place of a context. */
  readonly fakes: Value[];
  /** Types of the project's own that list members of the context, and can be regrouped. */
  readonly ownTypes: Value[];
  /** The places that are declared with a type that lists members of the context, and hold one or share its type. */
  readonly declarations: Declared[];
  private readonly regrouped: ReadonlySet<Value>;

  constructor(
    private readonly program: Program,
    private readonly isContext: (value: Value) => boolean,
  ) {
    const { flow } = program;
    const isFake = memoize(
      (value: Value) => literalOf(value) !== undefined && !flow.lineageOf(flow.holding(value)).some(isContext),
    );
    const isOwnType = memoize((value: Value) => canRegroupType(program, value));
    const reads = program.readsOf(...CONTEXT_KEYS.keys());
    const ownTyped = declarationsOf(program).filter(({ type }) => flow.lineageOf(type).some(listsMovedMembers));
    const placesOf = new Map<Value, Cell[]>();
    for (const place of [...reads.map(({ receiver }) => receiver), ...ownTyped.map((node) => flow.cell(node))])
      for (const value of flow.lineageOf(place)) getOrCreate(placesOf, value, () => []).push(place);
    const contexts = [...placesOf.keys()].filter(isContext);

    // An object that is declared to be a context is a fake, even if nothing reads it.
    const declared = declarationsOf(program).flatMap((node) =>
      program.withRole(node.type, 'context').length > 0 ? flow.valuesOf(node).filter(isFake) : [],
    );
    const captured = contexts.length > 0 ? fakesForCapturedHandlers(program) : [];
    const places = new Set<Cell>();
    this.regrouped = closure([...contexts, ...declared, ...captured], (value) =>
      (placesOf.get(value) ?? [])
        .filter((place) => !places.has(place) && places.add(place))
        .flatMap((place) => flow.lineageOf(place).filter((other) => isFake(other) || isOwnType(other))),
    );
    this.reads = reads.filter(({ receiver }) => places.has(receiver));
    this.declarations = ownTyped.filter((node) => places.has(flow.cell(node)));
    this.fakes = [...this.regrouped].filter(isFake);
    this.ownTypes = [...this.regrouped].filter(isOwnType);
  }

  /** Whether the value is a fake, or a type of the project's own, that changes with the context. */
  includes(value: Value): boolean {
    return this.regrouped.has(value) && !this.isContext(value);
  }

  /** Whether every value of a place that has this member will have it where SDK v2 does. */
  isCertain(place: ts.Node | Cell, key: string): boolean {
    return this.program.flow.lineageOf(place).every((value) => {
      if (this.isContext(value) || value.kind === 'primitive' || this.regrouped.has(value)) return true;
      const copy = literalOf(value);
      if (copy && value.declared.has(key)) return copiedContextOf(copy) !== undefined;
      return (value.kind === 'shape' || value.kind === 'object') && !describes(value, key);
    });
  }
}

export const contextReadsOf = memoize(
  (program: Program): ContextReads => new ContextReads(program, (value) => hasRole(value, 'context')),
);
