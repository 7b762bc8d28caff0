// Caches of the process that repeated code looks in, also those whose entries expire.
import { writesTo } from '../../../../src/analysis/writes.js';
import { closure, unique } from '../../../../src/engine/collections.js';
import type { ts } from '../../../../src/engine/syntax/compiler.js';
import { descendants, isAccess, isInvocation, ownerOf } from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import { handlerNodesOf } from './session-state.js';
import { isEviction, keysOf, localValueOf, lookupsIn, storedValuesOf, type Lookup } from './cache-lookups.js';
import { identitiesOf } from './changing-state.js';
import type { RepeatedCode } from './repeated-code.js';

/** Whether an entry is still there for the next request: only a tool, or the lookup's test of its age, drops it. */
function outlastsRequest(code: RepeatedCode, lookup: Lookup, inHandlers: ReadonlySet<ts.Node>): boolean {
  const { program } = code;
  const { cache, tested } = lookup;
  const holders = bindingOf(cache)?.declarations ?? (isAccess(cache) ? identitiesOf(program, cache.expression) : []);
  const isDroppedByTool = (site: ts.Node): boolean =>
    tested.includes(site) || (inHandlers.has(site) && !lookup.missNodes.has(site) && !code.opening.nodes.has(site));
  const keyParts = closure(
    keysOf(lookup).flatMap((key) => descendants(key)),
    (part) => (localValueOf(part) ? descendants(localValueOf(part)!) : []),
  );
  return (
    holders.length > 0 &&
    !holders.some((holder) => code.isOwn(holder)) &&
    writesTo(program, cache).filter(isEviction).every(isDroppedByTool) &&
    ![...keyParts].some((part) => isInvocation(part) && /random|uuid|nanoid|now/i.test(part.expression.getText())) &&
    storedValuesOf(lookup).every((value) => program.withRole(value, 'mcp-server', 'server', 'transport').length === 0)
  );
}

/** The parts of the code that run only when a cache of the process misses. */
export function processCacheMissesIn(code: RepeatedCode): ts.Node[] {
  const { program, opening } = code;
  const lookups = unique([...opening.nodes].map(ownerOf))
    .flatMap(lookupsIn(program))
    .filter(({ guard }) => opening.nodes.has(guard));
  const inHandlers = new Set(lookups.length > 0 ? handlerNodesOf(program, []) : []);
  return lookups.filter((lookup) => outlastsRequest(code, lookup, inHandlers)).flatMap(({ miss }) => miss);
}
