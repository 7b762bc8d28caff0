import type { ts } from 'ts-morph';
import { getOrCreate } from '../../engine/collections.js';
import { MigrationError } from '../../engine/errors.js';

export type ValueKind =
  | 'function'
  | 'class'
  | 'instance'
  | 'object'
  | 'list'
  | 'map'
  | 'module'
  | 'string'
  | 'primitive'
  /** What a declared object type promises. */
  | 'shape'
  /** The name of a type. Its `bases` are the values of that type. */
  | 'type-name'
  /** An export of another package, or a global, at `path`. */
  | 'external'
  /** Anything made by another package. */
  | 'opaque'
  /** A method of a list or map. */
  | 'builtin'
  /** Defined by the model, and told apart by `role`. */
  | 'modelled';

/** The member that stands for every computed key. */
export const ANY_KEY = '*';

const NOTHING: ReadonlySet<never> = new Set();

type Listener = (value: Value) => void;

/** Every value that one place in the code can hold. Most cells stay empty, so their sets are made on first use. */
export class Cell {
  values: ReadonlySet<Value> = NOTHING;
  /** The cells that feed this one. */
  sources: ReadonlySet<Cell> = NOTHING;
  listeners: Listener[] | undefined;

  constructor(readonly node?: ts.Node) {}
}

const including = <Item>(set: ReadonlySet<Item>, item: Item): Set<Item> =>
  (set === NOTHING ? new Set<Item>() : (set as Set<Item>)).add(item);

/** Everything that one piece of code creates, however often it runs. */
export class Value {
  node?: ts.Node;
  module?: string;
  role?: string;
  path: readonly string[] = [];
  /** The value that a method was read from. */
  owner?: Value;
  /** Shared by all the cells that hold only this value. */
  alone?: ReadonlySet<Value>;
  readonly members = new Map<string, Cell>();
  /** Members that hide those of the bases. */
  readonly declared = new Set<string>();
  /** What it extends, spreads or re-exports. */
  readonly bases = new Cell();
  /** The values of all its members. */
  readonly contents = new Cell();

  constructor(
    readonly kind: ValueKind,
    details: Partial<Pick<Value, 'node' | 'module' | 'role' | 'path' | 'owner'>> = {},
  ) {
    Object.assign(this, details);
  }
}

const TOO_TANGLED =
  'The values in this code are too tangled to follow. That happens in a bundle, or where many hundreds of handlers share their helpers. List bundled and generated files in .gitignore, and run again.';

/** Carries values between cells until nothing new arrives anywhere. */
export class Network {
  private pending: [Listener, Value][] = [];
  private readonly deferred: (() => void)[] = [];
  private steps = 0;

  constructor(private readonly maxSteps: number) {}

  add(cell: Cell, value: Value): void {
    if (cell.values.has(value)) return;
    if (cell.values === NOTHING) cell.values = value.alone ??= new Set([value]);
    else cell.values = (cell.values.size === 1 ? new Set(cell.values) : (cell.values as Set<Value>)).add(value);
    for (const listener of cell.listeners ?? []) this.pending.push([listener, value]);
  }

  holding(...values: Value[]): Cell {
    const cell = new Cell();
    cell.values = new Set(values);
    return cell;
  }

  on(cell: Cell, listener: (value: Value) => void): void {
    if (cell.listeners) cell.listeners.push(listener);
    else cell.listeners = [listener];
    for (const value of cell.values) this.pending.push([listener, value]);
  }

  link(from: Cell, to: Cell, admits?: (value: Value) => boolean): void {
    if (from === to || to.sources.has(from)) return;
    to.sources = including(to.sources, from);
    this.on(from, (value) => admits?.(value) !== false && this.add(to, value));
  }

  /** Like `on`, for each value and for everything that it inherits from. `visit` returns false to stop there. */
  onInherited(cell: Cell, visit: (value: Value) => boolean): void {
    let seen: ReadonlySet<Value> = NOTHING;
    const step = (value: Value): void => {
      if (seen.has(value)) return;
      seen = including(seen, value);
      if (visit(value)) this.on(value.bases, step);
    };
    this.on(cell, step);
  }

  member(value: Value, key: string): Cell {
    return getOrCreate(value.members, key, () => {
      const cell = new Cell();
      this.link(cell, value.contents);
      return cell;
    });
  }

  /** Runs `task` once the network is at rest, for a decision that needs to see whole cells. */
  later(task: () => void): void {
    this.deferred.push(task);
  }

  settle(): void {
    while (this.pending.length > 0 || this.deferred.length > 0) {
      if (this.pending.length === 0) for (const task of this.deferred.splice(0)) task();
      const batch = this.pending;
      this.pending = [];
      this.steps += batch.length;
      for (const [listener, value] of batch) {
        if (this.steps + this.pending.length > this.maxSteps) throw new MigrationError(TOO_TANGLED);
        listener(value);
      }
    }
  }
}
