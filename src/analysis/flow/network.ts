import { Cell, NO_MEMBERS, nextSerial, type Listener, type Value } from './cells.js';
import { copyOf, including } from './few.js';

/** Carries values between cells until nothing new arrives anywhere. It can go back to a state that it has kept. */
export abstract class Network {
  maxSteps = 0;
  private steps = 0;
  private pendingListeners: Listener[] = [];
  private pendingValues: Value[] = [];
  private readonly deferred: (() => void)[] = [];
  /** The cells with a lower serial belong to the kept state. */
  private kept = { cells: 0, steps: 0 };
  private readonly changedSinceKept = new Set<Cell>();
  private readonly undoLog: (() => void)[] = [];

  /** Marks the present state as the one that `restore` goes back to. */
  keep(): void {
    this.kept = { cells: nextSerial(), steps: this.steps };
  }

  restore(): void {
    for (const undo of this.undoLog.splice(0).reverse()) undo();
    this.changedSinceKept.clear();
    this.steps = this.kept.steps;
  }

  private isKept(cell: Cell): boolean {
    return cell.serial < this.kept.cells;
  }

  private prepareToChange(cell: Cell): void {
    if (!this.isKept(cell) || this.changedSinceKept.has(cell)) return;
    this.changedSinceKept.add(cell);
    const { held, holdsPool, sources, listeners } = cell;
    this.undoLog.push(() => Object.assign(cell, { held, holdsPool, sources, listeners }));
    cell.held = copyOf(held);
    cell.sources = copyOf(sources);
    cell.listeners = listeners?.slice();
  }

  private enqueue(listener: Listener, value: Value): void {
    if (typeof listener !== 'function' && listener.held.has(value)) return;
    this.pendingListeners.push(listener);
    this.pendingValues.push(value);
  }

  /** Records how to undo a change to the value that owns the cell, if that is part of the kept state. */
  protected onRestore(cell: Cell, undo: () => void): void {
    if (this.isKept(cell)) this.undoLog.push(undo);
  }

  add(cell: Cell, value: Value): void {
    this.put(cell, value);
  }

  protected put(cell: Cell, value: Value): void {
    if (cell.held.has(value)) return;
    this.prepareToChange(cell);
    cell.held = cell.held.size === 0 ? (value.alone ??= including(cell.held, value)) : including(cell.held, value);
    if (value.isPool) cell.holdsPool = true;
    if (cell.listeners) for (const listener of cell.listeners) this.enqueue(listener, value);
  }

  holding(...values: Value[]): Cell {
    const cell = new Cell();
    for (const value of values) this.add(cell, value);
    return cell;
  }

  /** `isWanted` picks among the values that the cell already has. */
  on(cell: Cell, listener: Listener, isWanted?: (value: Value) => boolean): void {
    this.prepareToChange(cell);
    if (cell.listeners) cell.listeners.push(listener);
    else cell.listeners = [listener];
    if (cell.held.size > 0)
      cell.held.forEach((value) => (!isWanted || isWanted(value)) && this.enqueue(listener, value));
  }

  link(from: Cell, to: Cell, admits?: (value: Value) => boolean): void {
    if (from === to || to.sources.has(from)) return;
    this.prepareToChange(to);
    to.sources = including(to.sources, from);
    this.on(from, admits ? (value) => admits(value) && this.add(to, value) : to);
  }

  /** Like `on`, for each value and for everything that it inherits from. `visit` returns false to stop there. */
  onInherited(cell: Cell, visit: (value: Value) => boolean): void {
    // A cell serves as the set, because `restore` undoes changes to cells.
    const seen = new Cell();
    const inherit = (base: Value): void => {
      if (seen.held.has(base)) return;
      this.put(seen, base);
      step(base);
    };
    const step = (value: Value): void => {
      if (visit(value)) this.on(value.bases, inherit);
    };
    this.on(cell, step);
  }

  member(value: Value, key: string): Cell {
    const known = value.members.get(key);
    if (known) return known;
    const cell = new Cell();
    const members = value.members === NO_MEMBERS ? new Map<string, Cell>() : (value.members as Map<string, Cell>);
    value.members = members.set(key, cell);
    this.onRestore(value.contents, () => members.delete(key));
    this.memberMade(value, key, cell);
    return cell;
  }

  protected abstract memberMade(value: Value, key: string, cell: Cell): void;

  protected abstract limitError(): Error;

  /** Runs `task` once the network is at rest, for a decision that needs to see whole cells. */
  later(task: () => void): void {
    this.deferred.push(task);
  }

  /** Propagates values, and runs the deferred tasks, until a fixed point is reached. */
  settle(): void {
    while (this.pendingValues.length > 0 || this.deferred.length > 0) {
      if (this.pendingValues.length === 0) for (const task of this.deferred.splice(0)) task();
      const [listeners, values] = [this.pendingListeners, this.pendingValues];
      [this.pendingListeners, this.pendingValues] = [[], []];
      this.steps += values.length;
      for (let index = 0; index < values.length; index++) {
        if (this.steps + this.pendingValues.length > this.maxSteps) throw this.limitError();
        const listener = listeners[index]!;
        if (typeof listener === 'function') listener(values[index]!);
        else this.add(listener, values[index]!);
      }
    }
  }
}
