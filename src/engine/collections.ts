export function getOrCreate<Key, Item>(
  map: { get(key: Key): Item | undefined; set(key: Key, item: Item): unknown },
  key: Key,
  create: () => Item,
): Item {
  let item = map.get(key);
  if (item === undefined) map.set(key, (item = create()));
  return item;
}

export function groupBy<Key, Item>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) getOrCreate(groups, keyOf(item), () => []).push(item);
  return groups;
}

export const unique = <Item>(items: Iterable<Item>): Item[] => [...new Set(items)];

/** How many items have a key of at most `limit`. They are sorted by it. */
export function countUpTo<Item>(sorted: readonly Item[], limit: number, keyOf: (item: Item) => number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (keyOf(sorted[middle]!) <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The seeds and everything that `next` leads to from them. */
export function closure<Item>(seeds: Iterable<Item>, next: (item: Item) => Iterable<Item>): Set<Item> {
  const reached = new Set(seeds);
  for (const item of reached) for (const found of next(item)) reached.add(found);
  return reached;
}

/** Like `closure`, but whenever `next` leads no further, `more` may give items to go on from. */
export function closureInRounds<Item>(
  seeds: Iterable<Item>,
  next: (item: Item) => Iterable<Item>,
  more: () => Iterable<Item>,
): Set<Item> {
  const reached = new Set(seeds);
  let visited = 0;
  for (const item of reached) {
    for (const found of next(item)) reached.add(found);
    if (++visited === reached.size) for (const found of more()) reached.add(found);
  }
  return reached;
}

/** Tells whether a goal can be reached from some seeds. Each search builds on what the earlier ones have found. */
export function searchFor<Item>(
  isGoal: (item: Item) => boolean,
  next: (item: Item) => Iterable<Item>,
): (seeds: Iterable<Item>) => boolean {
  const leadsToGoal = new Map<Item, boolean>();
  return (seeds) => {
    const reachedFrom = new Map<Item, Item | undefined>([...seeds].map((seed) => [seed, undefined]));
    for (const item of reachedFrom.keys()) {
      const known = leadsToGoal.get(item);
      if (known === false) continue;
      if (known ?? isGoal(item)) {
        for (let on: Item | undefined = item; on !== undefined; on = reachedFrom.get(on)) leadsToGoal.set(on, true);
        return true;
      }
      for (const found of next(item)) if (!reachedFrom.has(found)) reachedFrom.set(found, item);
    }
    for (const item of reachedFrom.keys()) leadsToGoal.set(item, false);
    return false;
  };
}

/** Computes once for each object that it is asked about. */
export function memoize<Key extends object, Result>(compute: (key: Key) => Result): (key: Key) => Result {
  const results = new WeakMap<Key, Result>();
  return (key) => {
    if (!results.has(key)) results.set(key, compute(key));
    return results.get(key) as Result;
  };
}

/** Computes once for each object and key. */
export function memoizeByKey<Owner extends object, Key, Result>(
  compute: (owner: Owner, key: Key) => Result,
): (owner: Owner, key: Key) => Result {
  const resultsOf = memoize<Owner, Map<Key, Result>>(() => new Map());
  return (owner, key) => getOrCreate(resultsOf(owner), key, () => compute(owner, key));
}

/**
 * A recursion over a graph that works each item out once, however many paths lead to it. An item that leads back to
 * itself is `inCycle` there.
 */
export function recurse<Item, Result>(
  start: Item,
  inCycle: Result,
  compute: (item: Item, resultOf: (next: Item) => Result) => Result,
): Result {
  const results = new Map<Item, Result>();
  const resultOf = (item: Item): Result => {
    if (!results.has(item)) results.set(item, inCycle).set(item, compute(item, resultOf));
    return results.get(item) as Result;
  };
  return resultOf(start);
}
