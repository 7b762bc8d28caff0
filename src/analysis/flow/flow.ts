// Which values can reach which places, across files. The order of statements and the caller are not taken into account.
import { closure, getOrCreate } from '../../engine/collections.js';
import { ts } from '../../engine/syntax/compiler.js';
import { bindingOf, type Binding } from '../../engine/syntax/scopes.js';
import { Cell, Network, Value, type ValueKind } from './cells.js';

export const GLOBAL = 'globalThis';

/** One call: of the user's code, or one that a library makes on its behalf. */
export interface Call {
  node: ts.Node;
  /** Past the last argument, an empty cell. */
  argument(index: number): Cell;
  count: number;
  result: Cell;
  receiver?: Cell;
  /** Made by a library, not written out at `node`. */
  isCallback?: boolean;
}

export interface Read {
  /** An access, a binding element, a qualified name, an import type, or an import or export specifier. */
  node: ts.Node;
  key: string;
  receiver: Cell;
}

/** What the analysis is told about a library. */
export interface Model {
  /** Whether `export *` from a package provides a name. Undefined when the package is unknown. */
  exports(module: string, name: string): boolean | undefined;
  construct(flow: Flow, external: Value, node: ts.Node): Value | undefined;
  /** What a place holds that is declared with an external type. */
  declared(flow: Flow, external: Value, node: ts.Node): Value | undefined;
  member(flow: Flow, modelled: Value, key: string): Value | undefined;
  /** Returns whether it knows the callee. */
  call(flow: Flow, callee: Value, call: Call): boolean;
  /** A function is declared with a modelled type. */
  conform(flow: Flow, fn: Value, modelled: Value): void;
  /** Whether an argument keeps its identity in a parameter that has a declared type. */
  admits(flow: Flow, argument: Value, parameter: ts.ParameterDeclaration, call: Call): boolean;
}

export class Flow extends Network {
  readonly string = new Value('string');
  readonly primitive = new Value('primitive');
  readonly reads: Read[] = [];
  /** The project's functions that each call or `new` runs, and the other way round. */
  readonly callees = new Map<ts.Node, Set<ts.Node>>();
  readonly callers = new Map<ts.Node, Set<ts.Node>>();
  /** The functions that are passed to code outside the project, each with a call that passes it. */
  readonly handedOut = new Map<ts.Node, { call: ts.Node; callee: Value }>();
  private readonly cells = new Map<ts.Node | Binding | string, Cell>();
  private readonly slots = new Map<string, Map<ts.Node, Cell>>();
  private readonly interned = new Map<unknown, Map<string, Value>>();

  constructor(
    readonly model: Model,
    maxSteps: number,
  ) {
    super(maxSteps);
  }

  /** The cell of an expression, a declaration or a type. */
  cell(node: ts.Node): Cell {
    if (
      ts.isParenthesizedExpression(node) ||
      ts.isNonNullExpression(node) ||
      ts.isAwaitExpression(node) ||
      ts.isSatisfiesExpression(node)
    )
      return this.cell(node.expression);
    if (!ts.isIdentifier(node)) return getOrCreate(this.cells, node, () => new Cell(node));
    const binding = bindingOf(node);
    if (binding) return getOrCreate(this.cells, binding, () => new Cell());
    return getOrCreate(this.cells, node.text, () =>
      this.holding(node.text === 'undefined' ? this.primitive : this.external(GLOBAL, [node.text])),
    );
  }

  /** A further cell that belongs to a node. A promise stands for what it resolves to. */
  slot(name: 'returns' | 'this' | 'exports', node: ts.Node): Cell {
    return getOrCreate(
      getOrCreate(this.slots, name, () => new Map<ts.Node, Cell>()),
      node,
      () => new Cell(),
    );
  }

  /** The same value for the same anchor and name. */
  intern(anchor: unknown, name: string, create: () => Value): Value {
    return getOrCreate(
      getOrCreate(this.interned, anchor, () => new Map<string, Value>()),
      name,
      create,
    );
  }

  madeBy(node: ts.Node, kind: ValueKind): Value {
    return this.intern(node, kind, () => new Value(kind, { node }));
  }

  external(module: string, path: readonly string[]): Value {
    return this.intern(module, `.${path.join('.')}`, () => new Value('external', { module, path }));
  }

  opaque(module: string): Value {
    return this.intern(module, 'opaque', () => new Value('opaque', { module }));
  }

  callOf(node: ts.Node, cells: readonly Cell[], result: Cell = new Cell()): Call {
    return { node, argument: (index) => cells[index] ?? new Cell(), count: cells.length, result, isCallback: true };
  }

  /** What an expression can be, once the network has settled. */
  valuesOf(source: ts.Node | Cell): Value[] {
    return [...(source instanceof Cell ? source : this.cell(source)).values].filter(({ kind }) => kind !== 'type-name');
  }

  /** The same, with all that those values extend or spread. */
  lineageOf(source: ts.Node | Cell): Value[] {
    return [...closure(this.valuesOf(source), ({ bases }) => bases.values)];
  }

  functionsOf(source: ts.Node | Cell): ts.FunctionLikeDeclaration[] {
    return this.valuesOf(source).flatMap(({ kind, node }) =>
      kind === 'function' && (node as ts.FunctionLikeDeclaration).body ? [node as ts.FunctionLikeDeclaration] : [],
    );
  }
}
