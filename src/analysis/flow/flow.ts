// Which values can reach which places, across files. The order of statements and the caller are not taken into account.
import { closure, getOrCreate, groupBy, unique } from '../../engine/collections.js';
import { TooComplexError } from '../../engine/errors.js';
import { basename } from '../../engine/paths.js';
import { ts } from '../../engine/syntax/compiler.js';
import { fileOf } from '../../engine/syntax/nodes.js';
import { bindingOf, type Binding } from '../../engine/syntax/scopes.js';
import type { Load } from '../loads.js';
import { Cell, GLOBAL, Value, type ValueKind } from './cells.js';
import { LayeredMap, LayeredSets } from './layered-map.js';
import { PoolingNetwork } from './pools.js';

/** One call: of the user's code, or one that a library makes on its behalf. */
export interface Call {
  node: ts.Node;
  /** Past the last argument, an empty cell. */
  argument(index: number): Cell;
  count: number;
  result: Cell;
  receiver?: Cell | undefined;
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
  /** The project's files that a load may stand for. */
  targetsOf(load: Load): readonly string[];
  /** The name under which the model knows those files, if it describes them as it does a package. */
  modelledModuleOf(load: Load): string | undefined;
  inTest(node: ts.Node): boolean;
  /** Whether `export *` from a package provides a name. Undefined when the package is unknown. */
  exports(module: string, name: string): boolean | undefined;
  construct(flow: Flow, external: Value, node: ts.Node): Value | undefined;
  /** What a place holds that is declared with an external type. */
  declared(flow: Flow, external: Value, node: ts.Node): Value | undefined;
  member(flow: Flow, modelled: Value, key: string): Value | undefined;
  /** Whether a modelled value keeps what the code writes under this key, as any object does. */
  keepsWritten(modelled: Value, key: string): boolean;
  /** Whether it knows what assigning to this expression, or declaring this member, does. That is then not followed. */
  describesWrite(target: ts.Node): boolean;
  /** Returns whether it knows the callee. */
  call(flow: Flow, callee: Value, call: Call): boolean;
  /** A function is declared with a modelled type. */
  conform(flow: Flow, fn: Value, modelled: Value): void;
  /** Whether it is one of the library's objects, for which a test may pass a literal. */
  canBeFaked(value: Value): boolean;
  /** Whether an argument keeps its identity in a parameter that has a declared type. */
  admits(flow: Flow, argument: Value, parameter: ts.ParameterDeclaration, call: Call): boolean;
}

type Slot = 'returns' | 'this' | 'exports';

const { Identifier, ParenthesizedExpression, NonNullExpression, AwaitExpression, SatisfiesExpression } = ts.SyntaxKind;

export class Flow extends PoolingNetwork {
  readonly string = new Value('string');
  readonly primitive = new Value('primitive');
  readonly reads: Read[] = [];
  /** The project's functions that each call or `new` runs, and the other way round. */
  readonly callees = new LayeredSets<ts.Node, ts.Node>();
  readonly callers = new LayeredSets<ts.Node, ts.Node>();
  /** The functions that are passed to code outside the project, each with a call that passes it. */
  readonly handedOut = new LayeredMap<ts.Node, { call: ts.Node; callee: Value }>();
  /** For each type, the values that have been given it. */
  readonly conformed = new LayeredSets<Value, Value>();
  private readonly cells = new LayeredMap<ts.Node | Binding | string, Cell>();
  private readonly slots = new Map<Slot, LayeredMap<ts.Node, Cell>>();
  private readonly interned = new Map<string, LayeredMap<unknown, Value>>();
  private readonly derivations = new Map<string, LayeredMap<Cell, Cell>>();
  private keptReads = { count: 0, byKey: new Map<string, Read[]>() };
  private laterReads: Map<string, Read[]> | undefined;

  constructor(public model: Model) {
    super();
  }

  private get layers(): LayeredMap<unknown, unknown>[] {
    const { callees, callers, handedOut, conformed, cells, slots, interned, derivations } = this;
    return [
      this.departures,
      this.pools,
      callees,
      callers,
      handedOut,
      conformed,
      cells,
      ...slots.values(),
      ...interned.values(),
      ...derivations.values(),
    ];
  }

  override keep(): void {
    super.keep();
    for (const layer of this.layers) layer.keep();
    this.keptReads = { count: this.reads.length, byKey: groupBy(this.reads, ({ key }) => key) };
  }

  override restore(): void {
    super.restore();
    for (const layer of this.layers) layer.restore();
    this.reads.length = this.keptReads.count;
    this.laterReads = undefined;
  }

  protected override limitError(): Error {
    const work = new Map<string, number>();
    for (const [key, { held }] of this.cells) {
      if (typeof key === 'string' || held.size < 2) continue;
      const file = fileOf('kind' in key ? key : key.declarations[0]!);
      work.set(file, (work.get(file) ?? 0) + held.size);
    }
    const [file] = [...work].reduce((most, entry) => (entry[1] > most[1] ? entry : most));
    const millions = Math.round(this.maxSteps / 1e6);
    return new TooComplexError(
      `Following the values of ${basename(file)} takes more than ${millions} million steps.`,
      file,
    );
  }

  /** Once all the code has been added. */
  readsOf(key: string): Read[] {
    this.laterReads ??= groupBy(this.reads.slice(this.keptReads.count), (read) => read.key);
    return [...(this.keptReads.byKey.get(key) ?? []), ...(this.laterReads.get(key) ?? [])];
  }

  /** The cell of an expression, a declaration or a type. */
  cell(node: ts.Node): Cell {
    const { kind } = node;
    if (
      kind === ParenthesizedExpression ||
      kind === NonNullExpression ||
      kind === AwaitExpression ||
      kind === SatisfiesExpression
    )
      return this.cell((node as ts.ParenthesizedExpression).expression);
    if (kind !== Identifier) return this.cells.get(node) ?? this.cells.set(node, new Cell(node));
    const binding = bindingOf(node);
    if (binding) return this.cells.get(binding) ?? this.cells.set(binding, new Cell());
    const { text } = node as ts.Identifier;
    return getOrCreate(this.cells, text, () =>
      this.holding(text === 'undefined' ? this.primitive : this.external(GLOBAL, [text])),
    );
  }

  /** A further cell that belongs to a node. A promise stands for what it resolves to. */
  slot(name: Slot, node: ts.Node): Cell {
    const cells = getOrCreate(this.slots, name, () => new LayeredMap<ts.Node, Cell>());
    return cells.get(node) ?? cells.set(node, new Cell());
  }

  /** The same cell for the same source and name. `fill` runs once. */
  derived(source: Cell, name: string, fill: (cell: Cell) => void): Cell {
    const cells = getOrCreate(this.derivations, name, () => new LayeredMap<Cell, Cell>());
    const known = cells.get(source);
    if (known) return known;
    const cell = cells.set(source, new Cell());
    fill(cell);
    return cell;
  }

  /** The same value for the same anchor and name. */
  intern(anchor: unknown, name: string, create: () => Value): Value {
    const values = getOrCreate(this.interned, name, () => new LayeredMap<unknown, Value>());
    return values.get(anchor) ?? values.set(anchor, create());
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
    return {
      node,
      argument: (index) => cells[index] ?? new Cell(),
      count: cells.length,
      result,
      receiver: undefined,
      isCallback: true,
    };
  }

  /** What an expression can be, once the network has settled. */
  valuesOf(source: ts.Node | Cell): Value[] {
    const found: Value[] = [];
    const { values } = source instanceof Cell ? source : this.cell(source);
    values.forEach((value) => value.kind !== 'type-name' && found.push(value));
    return found;
  }

  /** The values that a write to the expression may change. Elsewhere, `valuesOf` may give a pooled one or its pool. */
  aliasesOf(target: ts.Node): Value[] {
    const values = this.valuesOf(target);
    const pools = unique(values.flatMap(({ pool }) => pool ?? []));
    if (pools.length === 0) return values;
    const aliases = values.filter(({ pool }) => !pool);
    for (const pool of pools) {
      aliases.push(pool.whole);
      if (values.includes(pool.whole)) pool.values.held.forEach((value) => aliases.push(value));
      else aliases.push(...values.filter((value) => value.pool === pool));
    }
    return aliases;
  }

  /** Its values, with all that those values extend or spread. */
  lineageOf(source: ts.Node | Cell): Value[] {
    const values = this.valuesOf(source);
    return values.some(({ bases }) => bases.held.size > 0) ? [...closure(values, ({ bases }) => bases.values)] : values;
  }

  valuesOfKind(kind: 'function' | 'external' | 'modelled', source: ts.Node | Cell): Value[] {
    const found: Value[] = [];
    (source instanceof Cell ? source : this.cell(source)).held.forEach(
      (value) => value.kind === kind && found.push(value),
    );
    return found;
  }

  functionsOf(source: ts.Node | Cell): ts.FunctionLikeDeclaration[] {
    const functions = this.valuesOfKind('function', source).map(({ node }) => node as ts.FunctionLikeDeclaration);
    return functions.filter(({ body }) => body);
  }
}
