import { MigrationError } from '../../engine/errors.js';
import { Cell, NO_MEMBERS, nextSerial, type Listener, type Value } from './cells.js';
import { copyOf, including } from './few.js';

const TOO_TANGLED =
  'The values in this code are too tangled to follow. That happens in a bundle, or where many hundreds of handlers share their helpers. List bundled and generated files in .gitignore, and run again.';

/** Carries values between cells until nothing new arrives anywhere. It can go back to a state that it has kept. */
export class Network {
  maxSteps = 0;
  private steps = 0;
  private pendingListeners: Listener[] = [];
  private pendingValues: Value[] = [];
  private readonly deferred: (() => void)[] = [];
  /** The cells with a lower serial belong to the kept state. */
  private kept = { cells: 0, steps: 0 };
  private readonly changedSinceKept = new Set<Cell>();
  private readonly undoings: (() => void)[] = [];

  keep(): void {
    this.kept = { cells: nextSerial(), steps: this.steps };
  }

  restore(): void {
    for (const undo of this.undoings.splice(0).reverse()) undo();
    this.changedSinceKept.clear();
    this.steps = this.kept.steps;
  }

  private isKept(cell: Cell): boolean {
    return cell.serial < this.kept.cells;
  }

  private prepareToChange(cell: Cell): void {
    if (!this.isKept(cell) || this.changedSinceKept.has(cell)) return;
    this.changedSinceKept.add(cell);
    const { values, sources, listeners } = cell;
    this.undoings.push(() => Object.assign(cell, { values, sources, listeners }));
    cell.values = copyOf(values);
    cell.sources = copyOf(sources);
    cell.listeners = listeners?.slice();
  }

  private tell(listener: Listener, value: Value): void {
    this.pendingListeners.push(listener);
    this.pendingValues.push(value);
  }

  add(cell: Cell, value: Value): void {
    if (cell.values.has(value)) return;
    this.prepareToChange(cell);
    cell.values =
      cell.values.size === 0 ? (value.alone ??= including(cell.values, value)) : including(cell.values, value);
    if (cell.listeners) for (const listener of cell.listeners) this.tell(listener, value);
  }

  holding(...values: Value[]): Cell {
    const cell = new Cell();
    for (const value of values) this.add(cell, value);
    return cell;
  }

  on(cell: Cell, listener: Listener): void {
    this.prepareToChange(cell);
    if (cell.listeners) cell.listeners.push(listener);
    else cell.listeners = [listener];
    if (cell.values.size > 0) cell.values.forEach((value) => this.tell(listener, value));
  }

  link(from: Cell, to: Cell, admits?: (value: Value) => boolean): void {
    if (from === to || to.sources.has(from)) return;
    this.prepareToChange(to);
    to.sources = including(to.sources, from);
    this.on(from, admits ? (value) => admits(value) && this.add(to, value) : to);
  }

  /** Like `on`, for each value and for everything that it inherits from. `visit` returns false to stop there. */
  onInherited(cell: Cell, visit: (value: Value) => boolean): void {
    // A cell for a set, so that `restore` covers it.
    const seen = new Cell();
    const step = (value: Value): void => {
      if (seen.values.has(value)) return;
      this.add(seen, value);
      if (visit(value)) this.on(value.bases, step);
    };
    this.on(cell, step);
  }

  member(value: Value, key: string): Cell {
    const known = value.members.get(key);
    if (known) return known;
    const cell = new Cell();
    const members = value.members === NO_MEMBERS ? new Map<string, Cell>() : (value.members as Map<string, Cell>);
    value.members = members.set(key, cell);
    if (this.isKept(value.contents)) this.undoings.push(() => members.delete(key));
    this.link(cell, value.contents);
    return cell;
  }

  /** Runs `task` once the network is at rest, for a decision that needs to see whole cells. */
  later(task: () => void): void {
    this.deferred.push(task);
  }

  settle(): void {
    while (this.pendingValues.length > 0 || this.deferred.length > 0) {
      if (this.pendingValues.length === 0) for (const task of this.deferred.splice(0)) task();
      const [listeners, values] = [this.pendingListeners, this.pendingValues];
      [this.pendingListeners, this.pendingValues] = [[], []];
      this.steps += values.length;
      for (let index = 0; index < values.length; index++) {
        if (this.steps + this.pendingValues.length > this.maxSteps) throw new MigrationError(TOO_TANGLED);
        const listener = listeners[index]!;
        if (typeof listener === 'function') listener(values[index]!);
        else this.add(listener, values[index]!);
      }
    }
  }
}
