/** A map that can forget what it was given since `keep`. */
export class LayeredMap<Key, Item> {
  private kept = new Map<Key, Item>();
  private added = new Map<Key, Item>();

  get(key: Key): Item | undefined {
    return this.added.get(key) ?? this.kept.get(key);
  }

  has(key: Key): boolean {
    return this.get(key) !== undefined;
  }

  set(key: Key, item: Item): Item {
    this.added.set(key, item);
    return item;
  }

  /** Called once. */
  keep(): void {
    [this.kept, this.added] = [this.added, new Map()];
  }

  restore(): void {
    this.added = new Map();
  }

  [Symbol.iterator](): Iterator<[Key, Item]> {
    return new Map([...this.kept, ...this.added]).entries();
  }
}

/** The same, with a set for each key. */
export class LayeredSets<Key, Item> extends LayeredMap<Key, ReadonlySet<Item>> {
  private readonly own = new Set<ReadonlySet<Item>>();

  add(key: Key, item: Item): void {
    const known = this.get(key);
    if (known?.has(item)) return;
    if (known && this.own.has(known)) (known as Set<Item>).add(item);
    else this.own.add(this.set(key, new Set(known).add(item)));
  }

  override keep(): void {
    super.keep();
    this.own.clear();
  }

  override restore(): void {
    super.restore();
    this.own.clear();
  }
}
