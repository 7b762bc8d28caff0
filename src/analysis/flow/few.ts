// Sets that mostly hold one item or none. There is one for most nodes, and a `Set` is several times as large.

export interface Few<Item> extends Iterable<Item> {
  readonly size: number;
  has(item: Item): boolean;
  forEach(visit: (item: Item) => void): void;
}

export const NOTHING: Few<never> = new Set();

class One<Item> implements Few<Item> {
  constructor(private readonly item: Item) {}

  get size(): number {
    return 1;
  }

  has(item: Item): boolean {
    return item === this.item;
  }

  forEach(visit: (item: Item) => void): void {
    visit(this.item);
  }

  [Symbol.iterator](): Iterator<Item> {
    return [this.item].values();
  }
}

/** Returns the set with the item added. A set of two or more items is changed in place. */
export const including = <Item>(few: Few<Item>, item: Item): Few<Item> =>
  few.size === 0 ? new One(item) : (few.size === 1 ? new Set(few) : (few as Set<Item>)).add(item);

/** A set of the same items that `including` can change without affecting the original. */
export const copyOf = <Item>(few: Few<Item>): Few<Item> => (few.size > 1 ? new Set(few) : few);
