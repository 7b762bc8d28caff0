import { NOTHING, copyOf, including, type Few } from './few.js';

/** A map that can forget what it was given since `keep`. */
export class LayeredMap<Key, Item> {
  private kept = new Map<Key, Item>();
  protected added = new Map<Key, Item>();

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

  /** Call it only once: it replaces what was kept before. */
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

/** A layered map with a set for each key. */
export class LayeredSets<Key, Item> extends LayeredMap<Key, Few<Item>> {
  add(key: Key, item: Item): void {
    const known = this.added.get(key) ?? copyOf(this.get(key) ?? NOTHING);
    if (!known.has(item)) this.set(key, including(known, item));
  }
}
