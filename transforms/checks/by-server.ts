import type { ts } from 'ts-morph';
import type { Program } from '../../src/mcp/program.js';
import { serversOf } from '../../src/mcp/serving.js';
import { groupBy } from '../../src/engine/collections.js';

/** The places of each server, for what is said once and not at every place. */
export function byServer<Item extends ts.Node | { node: ts.Node }>(
  program: Program,
  items: readonly Item[],
): [Item, ...Item[]][] {
  const serverOf = (item: ts.Node | { node: ts.Node }): unknown =>
    serversOf(program).find(({ node }) => program.inGroupOf(node!, 'kind' in item ? item : item.node));
  return [...groupBy(items, serverOf).values()] as [Item, ...Item[]][];
}
