// A logger or a sanitizer gets most of a program's data, and each of its cells would hold all of it. Data that has left
// such cells often enough goes on as one value, a pool, which has the members of all. That keeps the work linear.
import { ANY_KEY, Cell, GLOBAL, UNKNOWN, Value, type Listener, type Pool, type ValueKind } from './cells.js';
import { LayeredMap } from './layered-map.js';
import { Network } from './network.js';

/** A cell with this many values is crowded. Each time it passes a value to a listener counts as one departure. */
const CROWD = 16;
/** Nothing is pooled until values have left crowded cells this often, which in most programs they never do. */
const EXACT_DEPARTURES = 300_000;
/** After this many departures a value joins a pool. One that holds code, such as a table of tools, is followed for longer. */
const MAX_DEPARTURES = 100;
const MAX_DEPARTURES_WITH_CODE = 20 * MAX_DEPARTURES;
/** A pooled value is still told apart in a cell with fewer values than this. */
const FEW = 4;
const MAX_TABLE_DEPTH = 4;

export const isData = ({ kind }: Value): boolean =>
  kind === 'object' || kind === 'list' || kind === 'map' || kind === 'shape';

const isCode = ({ kind }: Value): boolean => kind === 'function' || kind === 'class' || kind === 'module';

/** The values that a pool does not track, and replaces with `UNKNOWN`. */
const isLost = (value: Value): boolean => isCode(value) || ['opaque', 'external', 'instance'].includes(value.kind);

/** Whether code, or a package's object such as a schema, is written into it at some depth. */
function holdsCode(value: Value, depth: number = 0): boolean {
  if (isCode(value) || value.kind === 'modelled') return value.role !== 'payload';
  if (value.kind === 'opaque') return value !== UNKNOWN && value.module !== GLOBAL;
  if (!isData(value) || value.isPool || depth === MAX_TABLE_DEPTH) return false;
  const members =
    value.kind === 'object' ? [...value.declared].map((key) => value.members.get(key)!) : [value.contents];
  return members.some((cell) => !cell.holdsPool && [...cell.held].some((held) => holdsCode(held, depth + 1)));
}

/** A pool gives functions only by name, so a list or a map of them stays out. */
function collectsCode({ kind, members, contents }: Value): boolean {
  const entries = [...((kind === 'object' ? members.get(ANY_KEY) : contents)?.held ?? [])];
  return entries.filter(isCode).length > entries.filter(isData).length;
}

export abstract class PoolingNetwork extends Network {
  protected readonly departures = new LayeredMap<Value, number>();
  protected readonly pools = new LayeredMap<ValueKind, Pool>();
  private allDepartures = 0;
  private keptDepartures = 0;

  override keep(): void {
    super.keep();
    this.keptDepartures = this.allDepartures;
  }

  override restore(): void {
    super.restore();
    this.allDepartures = this.keptDepartures;
  }

  isCrowded({ held, holdsPool }: Cell): boolean {
    return holdsPool || (held.size >= CROWD && this.allDepartures > EXACT_DEPARTURES);
  }

  override add(cell: Cell, value: Value): void {
    if (cell.held.has(value)) return;
    const count = cell.listeners?.length ?? 1;
    if (cell.held.size >= CROWD) this.allDepartures += count;
    const isCounted = this.isCrowded(cell) || (value.pool && cell.held.size >= FEW);
    this.put(cell, isCounted ? this.depart(cell, value, count) : value);
  }

  override on(cell: Cell, listener: Listener): void {
    if (cell.held.size >= CROWD) this.allDepartures += cell.held.size;
    if (!this.isCrowded(cell)) return super.on(cell, listener);
    const replaced = new Set<Value>();
    cell.held.forEach((value) => {
      const leaving = this.depart(cell, value, 1);
      if (leaving === value) return;
      replaced.add(value);
      this.put(cell, leaving);
    });
    super.on(cell, listener, (value) => !replaced.has(value));
  }

  /** Counts a departure. Returns the value, or the pool or `UNKNOWN` that is passed on in its place. */
  private depart(cell: Cell, value: Value, count: number): Value {
    if (value.pool) return value.pool.whole;
    if (!(isData(value) || (cell.holdsPool && isLost(value)))) return value;
    const before = this.departures.get(value) ?? 0;
    const after = this.departures.set(value, before + count);
    if (!isData(value)) return after < MAX_DEPARTURES_WITH_CODE ? value : UNKNOWN;
    const passes = (limit: number): boolean => before < limit && limit <= after;
    const joins = passes(MAX_DEPARTURES_WITH_CODE)
      ? !collectsCode(value)
      : passes(MAX_DEPARTURES) && !holdsCode(value) && !collectsCode(value);
    return joins ? this.join(value) : value;
  }

  /** The member that a write goes to. What is written to a pool may be in any of its values. */
  writtenMember(value: Value, key: string): Cell {
    return value.isPool ? this.member(value.pool!.writes, key) : this.member(value, key);
  }

  writtenBases(value: Value): Cell {
    return (value.isPool ? value.pool!.written : value).bases;
  }

  protected override memberMade(value: Value, key: string, cell: Cell): void {
    const { pool } = value;
    if (!pool) return this.link(cell, value.contents);
    if (value.isPool) return this.linkData(cell, value.contents);
    const isWrites = value === pool.writes;
    if (!isWrites) this.link(cell, value.contents);
    const target = this.member(isWrites ? pool.written : pool.whole, key);
    if (key === ANY_KEY) this.linkData(cell, target);
    else this.link(cell, target);
  }

  /**
   * Without a key to tell them apart, the pool's functions would reach every place that reads it, and each such place
   * would have the whole program among its sources. So they become unknown, as if from another package.
   */
  private linkData(from: Cell, to: Cell): void {
    this.on(from, (value) => this.add(to, isLost(value) ? UNKNOWN : value));
  }

  private poolFor({ kind, node }: Value): Pool {
    const known = this.pools.get(kind);
    if (known) return known;
    // As if it were made at the top of a file: it may last as long as the process.
    const made = (): Value => new Value(kind, { node: node?.getSourceFile() });
    const pool = { whole: made(), writes: made(), written: made(), values: new Cell() };
    pool.whole.pool = pool.writes.pool = pool;
    return this.pools.set(kind, pool);
  }

  private join(value: Value): Value {
    const pool = this.poolFor(value);
    const { whole, written, values } = pool;
    value.pool = pool;
    this.onRestore(value.contents, () => (value.pool = undefined));
    this.put(values, value);
    for (const [key, cell] of value.members) this.memberMade(value, key, cell);
    this.linkData(value.bases, whole.bases);
    if (value.kind === 'list' || value.kind === 'map') this.linkData(written.contents, this.member(value, ANY_KEY));
    if (value.kind === 'object') {
      this.put(value.bases, written);
      for (const key of value.declared) this.link(this.member(written, key), this.member(value, key));
    }
    return whole;
  }
}
