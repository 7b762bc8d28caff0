// The two parts of the flow analysis: a value stands for what some code creates, and a cell for a place that holds values.
import type { ts } from 'ts-morph';
import { NOTHING, including, type Few } from './few.js';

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

/** The module of the globals. */
export const GLOBAL = 'globalThis';

/** The member that stands for every computed key. */
export const ANY_KEY = '*';

export const NO_MEMBERS: ReadonlyMap<string, Cell> = new Map();

/** What gets each value of a cell: another cell, which adds it to its own, or a callback. */
export type Listener = Cell | ((value: Value) => void);

let cellsMade = 0;

/** The `serial` of the next cell. */
export const nextSerial = (): number => cellsMade;

/** Every value that one place in the code can hold. */
export class Cell {
  readonly serial = cellsMade++;
  held: Few<Value> = NOTHING;
  holdsPool = false;
  /** The cells that feed this one. */
  sources: Few<Cell> = NOTHING;
  listeners: Listener[] | undefined;

  constructor(readonly node?: ts.Node) {}

  get values(): Few<Value> {
    return this.holdsPool ? new WithPool(this.held) : this.held;
  }
}

/** Data that is too widespread to follow value by value. */
export interface Pool {
  /** Stands for all the values, and has the members of all. */
  whole: Value;
  /** Receives each write to `whole`. */
  writes: Value;
  /** Holds those writes, as far as they are followed. Each pooled object inherits from it. */
  written: Value;
  values: Cell;
}

/** A cell with a pool may hold any of the pool's values, and so nothing can be said of all that it holds. */
class WithPool implements Few<Value> {
  constructor(private readonly held: Few<Value>) {}

  get size(): number {
    return this.held.size + (this.held.has(UNKNOWN) ? 0 : 1);
  }

  has(value: Value): boolean {
    return value === UNKNOWN || this.held.has(value) || (value.pool !== undefined && this.held.has(value.pool.whole));
  }

  forEach(visit: (value: Value) => void): void {
    this.held.forEach(visit);
    if (!this.held.has(UNKNOWN)) visit(UNKNOWN);
  }

  [Symbol.iterator](): Iterator<Value> {
    return new Set([...this.held, UNKNOWN]).values();
  }
}

const NO_PATH: readonly string[] = [];

/** Everything that one piece of code creates, however often it runs. */
export class Value {
  readonly node: ts.Node | undefined;
  readonly module: string | undefined;
  readonly role: string | undefined;
  readonly path: readonly string[];
  /** The value that a method was read from. */
  readonly owner: Value | undefined;
  /** Shared by all the cells that hold only this value. */
  alone: Few<Value> | undefined;
  /** The pool that it has joined, or that it stands for. */
  pool: Pool | undefined;
  members: ReadonlyMap<string, Cell> = NO_MEMBERS;
  /** Members that hide those of the bases. */
  declared: Few<string> = NOTHING;
  /** What it extends, spreads or re-exports. */
  readonly bases = new Cell();
  /** The values of all its members. */
  readonly contents = new Cell();

  constructor(
    readonly kind: ValueKind,
    details: Partial<Pick<Value, 'node' | 'module' | 'role' | 'path' | 'owner'>> = {},
  ) {
    this.node = details.node;
    this.module = details.module;
    this.role = details.role;
    this.path = details.path ?? NO_PATH;
    this.owner = details.owner;
  }

  get isPool(): boolean {
    return this.pool?.whole === this;
  }

  declare(key: string): void {
    this.declared = including(this.declared, key);
  }
}

/** Stands for what was lost in a pool. As with another package's value, nothing is known of it. */
export const UNKNOWN = new Value('opaque', { module: 'shared data' });
