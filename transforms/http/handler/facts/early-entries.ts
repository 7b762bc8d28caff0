// Entries that are stored under a session's id before the session exists. After a request with no session, nothing
// removes them.
import { writeAt } from '../../../../src/analysis/writes.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  descendants,
  isInvocation,
  isWritten,
  keyOf,
  memberNamed,
  ownerOf,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import { isOnlyLogged } from '../../../../src/mcp/logging.js';
import type { Host } from '../../facts/endpoints.js';
import { sessionlessReachabilityOf } from '../../facts/reachability.js';
import { sessionSignsOf, type Insertion, type Store } from '../../facts/session-signs.js';

export interface EarlyEntry {
  site: ts.Node;
  /** The options of the transport, if the entry can as well be made in an `onsessioninitialized` there. */
  options: ts.ObjectLiteralExpression | undefined;
}

/** Nobody knows the id before the session opens, so only the set-up itself, or a count, could miss the entry. */
function optionsToWaitIn(host: Host, store: Store, { site, key, value }: Insertion): EarlyEntry['options'] {
  const signs = sessionSignsOf(host);
  const statement = site.parent;
  const made = signs.endpoints.find(
    ({ made }) => ts.findAncestor(made, ts.isStatement)!.parent === statement.parent,
  )?.made;
  const options = made?.arguments?.[0];
  if (!options || !ts.isObjectLiteralExpression(options) || !ts.isExpressionStatement(statement)) return undefined;
  const isSettled = (node: ts.Node): boolean =>
    !isInvocation(node) && !ts.isAwaitExpression(node) && !bindingOf(node)?.references.some(isWritten);
  const missesEntry = (use: ts.Node): boolean => {
    const access = accessOn(use);
    const counts = !access || /^(size|length)$/.test(keyOf(access) ?? '');
    const isPassedOn = !access && host.program.flow.callees.has(use.parent);
    if (!ts.isIdentifier(use) || !bindingOf(use)?.references.includes(use) || isOnlyLogged(host.program, use))
      return false;
    return (counts && !isPassedOn) || (ownerOf(use) === ownerOf(site) && use.pos >= site.end);
  };
  const canWait =
    key !== undefined &&
    signs.isId(key) &&
    !memberNamed(options, 'onsessioninitialized') &&
    !options.properties.some(ts.isSpreadAssignment) &&
    [key, value].flatMap((part) => descendants(part)).every(isSettled) &&
    bindingOf(site.getFirstToken()!) !== undefined &&
    !host.nodes.some((node) => signs.storesIn(node).includes(store) && missesEntry(node));
  return canWait ? options : undefined;
}

export function earlyEntriesOf(host: Host): EarlyEntry[] {
  const reachability = sessionlessReachabilityOf(host);
  const { signs } = reachability;
  return [...signs.stores.values()].flatMap((store) => {
    const early = store.insertions.find(
      ({ site }) => !reachability.isDead(site) && signs.endpoints.some(({ setUp }) => setUp?.nodes.has(site)),
    );
    const isRemoved = host.nodes.some((node) => {
      const write = early && writeAt(host.program, node);
      const isRemoval = write && !store.insertions.some(({ site }) => site === write.site);
      return isRemoval && signs.storesIn(write.target).includes(store) && !reachability.isDead(node);
    });
    return early && !isRemoved ? { site: early.site, options: optionsToWaitIn(host, store, early) } : [];
  });
}
