// What a session keeps only as a cache. A request that finds it empty reads again, and gives the same answer.
import { Value } from '../../../../src/analysis/flow/cells.js';
import { stepsOfLocalWrite } from '../../../../src/analysis/local-writes.js';
import { closure, memoize, searchFor, unique } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  contains,
  descendants,
  invocationOf,
  isInvocation,
  isWritten,
  literalText,
  outermost,
  ownerOf,
  rootOf,
  squeezed,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf, isUseOfBinding } from '../../../../src/engine/syntax/scopes.js';
import { calleesOf, callersOf, eagerNodesOf, isDiscarded } from '../../../../src/mcp/call-graph.js';
import { realValuesOf } from '../../../../src/mcp/constants.js';
import { isOfClient, makesNoState } from '../../../../src/mcp/libraries.js';
import { isInLogCall, isOnlyLogged } from '../../../../src/mcp/logging.js';
import { conditionsOf } from '../../../../src/mcp/origins.js';
import type { Program } from '../../../../src/mcp/program.js';
import { variesByCall } from '../../../../src/mcp/purity.js';
import { calleeNameOf } from '../../host/facts/host-calls.js';
import {
  isEviction,
  isSamePlace,
  keysOf,
  localValueOf,
  lookupsIn,
  placeWrittenAt,
  readsClock,
  readsEntryOf,
  storedValuesOf,
  type Lookup,
} from './cache-lookups.js';
import { identitiesOf, isChangedWhileServing } from './changing-state.js';
import { isHarmlessCall } from './harmless-calls.js';
import { RepeatedCode } from './repeated-code.js';
import { effectsIn } from './repeated-effects.js';
import type { State } from './session-state.js';

/** The assignment or the call by which a use changes its state. */
function writeBy(program: Program, use: ts.Node): ts.Node | undefined {
  for (let node: ts.Node | undefined = use; node; node = accessOn(node)) {
    const { parent } = outermost(node);
    if (isWritten(node) || (invocationOf(node) && placeWrittenAt(program, parent))) return parent;
  }
  return undefined;
}

/** The functions of `oauth4webapi` take and return plain data. */
const isOfOAuth = ({ module }: Value): boolean => module === 'oauth4webapi';

const isInMiss = ({ miss }: Lookup, node: ts.Node): boolean => miss.some((part) => contains(part, node));

/** The other entries of a map, and their number, tell what earlier calls asked for. */
function readsOwnKey(lookup: Lookup, use: ts.Node): boolean {
  const keys = keysOf(lookup).map(squeezed);
  const [key] = ts.isElementAccessExpression(use) ? [use.argumentExpression] : (invocationOf(use)?.arguments ?? []);
  return (
    keys.length === 0 || (key !== undefined && keys.includes(squeezed(key)) && ownerOf(use) === ownerOf(lookup.guard))
  );
}

const dropsEntry = (site: ts.Node): boolean =>
  isEviction(site) && (isDiscarded(site) || ts.isArrowFunction(site.parent));

class SessionCaches {
  private readonly inHandlers: Set<ts.Node>;
  /** The assignments and calls that change one of the states. */
  private readonly writes: Set<ts.Node>;
  private readonly isProven = memoize((lookup: Lookup) => this.onlyCachesRead(lookup));

  constructor(
    private readonly program: Program,
    private readonly handlerNodes: readonly ts.Node[],
    private readonly states: readonly State[],
  ) {
    this.inHandlers = new Set(handlerNodes);
    this.writes = new Set(unique(states.flatMap(({ uses }) => uses)).flatMap((use) => writeBy(program, use) ?? []));
  }

  find(): State[] {
    const { program, states } = this;
    const owners = unique(states.flatMap(({ uses }) => uses.map(ownerOf)));
    const callers = owners.flatMap((fn) => callersOf(program, fn).map(ownerOf));
    const lookups = unique([...owners, ...callers]).flatMap(lookupsIn(program));
    const isOfLookup = memoize((use: ts.Node): boolean =>
      lookups.some((lookup) => this.covers(lookup, use) && this.isProven(lookup)),
    );
    return states.filter(({ uses }) => {
      const counted = uses.filter((use) => !isInLogCall(use) && !dropsEntry(writeBy(program, use) ?? use));
      return counted.some((use) => writeBy(program, use)) && counted.every(isOfLookup);
    });
  }

  /** Whether a write happens only on a miss, or a read finds the cache as the lookup leaves it. */
  private covers(lookup: Lookup, use: ts.Node): boolean {
    const { program } = this;
    const { guard, tested, missNodes } = lookup;
    const getter = ownerOf(guard);
    if (writeBy(program, use)) return this.runsOnlyIn(use, (node) => isInMiss(lookup, node));
    if (!readsOwnKey(lookup, use)) return false;
    if (contains(guard.parent, use) && ts.isIfStatement(guard.parent) && !isInMiss(lookup, use)) return true;
    if (tested.includes(use)) return this.runsOnlyIn(use, (node) => ownerOf(node) === getter && tested.includes(node));
    const writes = descendants(ownerOf(use)).filter((site) => site.end <= use.pos && this.changesState(site));
    // What is read before the fill is the last entry, which a new client's request lacks.
    if (missNodes.has(use) && this.runsOnlyIn(use, (node) => isInMiss(lookup, node))) return writes.length > 0;
    const follows = (step: ts.Node): boolean =>
      step.end <= use.pos && conditionsOf(step).every((test) => conditionsOf(use).includes(test));
    return ownerOf(use) === getter
      ? follows(guard)
      : eagerNodesOf(ownerOf(use)).some((call) => calleesOf(program, [call]).includes(getter) && follows(call));
  }

  private runsOnlyIn(start: ts.Node, isInside: (node: ts.Node) => boolean): boolean {
    const callsOf = (node: ts.Node): ts.Node[] =>
      isInside(node) ? [] : callersOf(this.program, ownerOf(node)).filter((call) => this.inHandlers.has(call));
    return !searchFor<ts.Node>((node) => !isInside(node) && callsOf(node).length === 0, callsOf)([start]);
  }

  private changesState(site: ts.Node): boolean {
    return this.writes.has(site) && placeWrittenAt(this.program, site) !== undefined;
  }

  private onlyCachesRead(lookup: Lookup): boolean {
    return (
      this.hidesMiss(lookup) &&
      this.dependsOnlyOnKey(lookup) &&
      storedValuesOf(lookup).every((value) => this.isData(value)) &&
      this.onlyReads(lookup)
    );
  }

  /** Nothing tells the code after the lookup whether it missed. */
  private hidesMiss(lookup: Lookup): boolean {
    const { program } = this;
    const { guard, tested, cache, miss } = lookup;
    const isEntry = (name: ts.Node): boolean => readsEntryOf(cache, name);
    const isOuterLocal = (name: ts.Node): boolean =>
      bindingOf(name)?.declarations.some((found) => this.inHandlers.has(found) && !isInMiss(lookup, found)) ?? false;
    const changed = miss.flatMap((part) => descendants(part)).flatMap((site) => placeWrittenAt(program, site) ?? []);
    const derivedLocals = tested.filter(
      (name) =>
        ownerOf(name) === ownerOf(guard) &&
        descendants(localValueOf(name) ?? name).some((part) => part !== name && isEntry(part)) &&
        ts.isIdentifier(name),
    );
    const staysInside = (name: ts.Node): boolean =>
      bindingOf(name)!.references.every(
        (use) => tested.includes(use) || isInLogCall(use) || (isEntry(name) && use.pos >= guard.end),
      );
    return (
      changed.map(rootOf).every((name) => !isOuterLocal(name) || isEntry(name)) && derivedLocals.every(staysInside)
    );
  }

  /** An entry is made from its key and from what lasts, and not from whichever call came first. */
  private dependsOnlyOnKey(lookup: Lookup): boolean {
    const { program, inHandlers } = this;
    const chainOf = (name: ts.Node): ts.Node => {
      const access = accessOn(name);
      return access && !invocationOf(access) ? chainOf(access) : name;
    };
    const namesIn = (code: ts.Node): ts.Node[] =>
      descendants(code).filter(
        (name) =>
          isUseOfBinding(name) &&
          !isInLogCall(name) &&
          !readsEntryOf(lookup.cache, name) &&
          bindingOf(name)!.declarations.some((found) => inHandlers.has(found) && !isInMiss(lookup, found)),
      );
    const behind = (name: ts.Node): ts.Node[] => (localValueOf(name) ? namesIn(localValueOf(name)!) : []);
    const keys = new Set([...closure(keysOf(lookup).flatMap(namesIn), behind)].map((name) => squeezed(chainOf(name))));
    const isLasting = (name: ts.Node): boolean => {
      const values = realValuesOf(program, chainOf(name));
      return values.length > 0 && values.every(({ kind, node }) => kind === 'instance' && !this.isMadeInCall(node!));
    };
    const isSettled = (name: ts.Node): boolean => {
      if (keys.has(squeezed(name)) || keys.has(squeezed(chainOf(name))) || isLasting(name)) return true;
      const value = localValueOf(name);
      const isClock = value !== undefined && readsClock(value) && lookup.tested.includes(value);
      return (
        isClock || (value !== undefined && !descendants(value).some(isInvocation) && behind(name).every(isSettled))
      );
    };
    return lookup.miss.flatMap(namesIn).every(isSettled);
  }

  private isMadeInCall(type: ts.Node): boolean {
    const { program } = this;
    return this.handlerNodes.some(
      (node) => ts.isNewExpression(node) && program.flow.valuesOf(node).some((made) => made.node === type),
    );
  }

  /** Whether an entry stays as it was stored. A list that tools add to, or a browser, is state. */
  private isData(stored: ts.Node): boolean {
    const { program } = this;
    const values = closure(realValuesOf(program, stored), ({ contents, kind }) =>
      kind === 'instance' ? [...contents.values].filter((part) => part.kind !== 'function') : contents.values,
    );
    const keepsNothing = (value: Value): boolean => makesNoState(value) || isOfClient(value) || isOfOAuth(value);
    const staysUnchanged = (made: Value | ts.Node): boolean =>
      !isChangedWhileServing(program, made) &&
      (made instanceof Value
        ? made.kind !== 'function' && made.kind !== 'modelled' && (made.kind !== 'opaque' || keepsNothing(made))
        : !ts.isNewExpression(made) || realValuesOf(program, made.expression).every(keepsNothing));
    const parts = descendants(stored, true).filter(ts.isExpression);
    const isIterator = (node: ts.Node): boolean =>
      calleesOf(program, [node]).some((fn) => (fn as ts.FunctionDeclaration).asteriskToken) ||
      (isInvocation(node) && /^(values|keys|entries)$/.test(calleeNameOf(node)) && !node.arguments?.length);
    return [...values, ...identitiesOf(program, stored)].every(staysUnchanged) && !parts.some(isIterator);
  }

  /** OAuth's `client_credentials` grant gives a token at any time, and has no side effect. */
  private asksForToken(call: ts.Node): boolean {
    const namesGrant = (node: ts.Node): boolean =>
      /\bclient_credentials\b/.test(literalText(node) ?? (ts.isTemplateHead(node) ? node.text : '')) ||
      (isInvocation(node) && /^clientCredentialsGrant/.test(calleeNameOf(node)));
    const isHttp = (callee: Value): boolean => callee.path[0] === 'fetch' || isOfOAuth(callee);
    return (
      isInvocation(call) &&
      realValuesOf(this.program, call.expression).some((callee) => isHttp(callee) || isOfClient(callee)) &&
      eagerNodesOf(ownerOf(call)).some(namesGrant)
    );
  }

  /** A miss reads something outside the process that no tool compares with, and does no more. */
  private onlyReads(lookup: Lookup): boolean {
    const { program } = this;
    const { miss, missNodes, tested } = lookup;
    const expires = tested.some(readsClock);
    const isUnique = (node: ts.Node): boolean =>
      isInvocation(node) &&
      realValuesOf(program, node.expression).some(variesByCall) &&
      !(expires && readsClock(node)) &&
      !isOnlyLogged(program, node);
    const isOwnName = (name: ts.Node): boolean =>
      bindingOf(name)?.declarations.some((at) => missNodes.has(at)) ?? false;
    const calls = miss.flatMap((part) => descendants(part)).filter((node) => isInvocation(node) && !isInLogCall(node));
    const reads = calls.filter(
      (call) => !isOwnName(rootOf(call)) && !readsClock(call) && !this.changesState(call) && !ts.isNewExpression(call),
    );
    const texts = new Set(reads.map(squeezed));
    const names = new Set(reads.filter(isInvocation).map(calleeNameOf));
    const isReadAfresh = (node: ts.Node): boolean =>
      isInvocation(node) && !missNodes.has(node) && names.has(calleeNameOf(node)) && texts.has(squeezed(node));
    if (calls.every(readsClock) || [...missNodes].some(isUnique) || this.handlerNodes.some(isReadAfresh)) return false;

    const code = new RepeatedCode(program, miss, new Set());
    const logged = (node: ts.Node): boolean => !code.opening.nodes.has(node);
    const isEntryWrite = (site: ts.Node): boolean =>
      this.changesState(site) || readsEntryOf(lookup.cache, placeWrittenAt(program, site) ?? site);
    const isOfCaches = ({ changes }: { changes: ts.Node[] }): boolean =>
      changes.every(
        (site) => this.changesState(site) || isSamePlace(placeWrittenAt(program, site) ?? site, lookup.cache),
      );
    return (
      code.readings.every(isOfCaches) &&
      effectsIn(code).every(
        ({ node }) =>
          logged(node) ||
          isEntryWrite(node) ||
          this.asksForToken(node) ||
          (isInvocation(node) ? isHarmlessCall(program, node) : stepsOfLocalWrite(program, node) !== undefined),
      )
    );
  }
}

/** The states that only cache what a read gave. */
export function cachesAmong(program: Program, handlerNodes: readonly ts.Node[], states: readonly State[]): State[] {
  const held = states.filter(({ form, needsRealSession }) => form === 'held' && !needsRealSession);
  return held.length > 0 ? new SessionCaches(program, handlerNodes, held).find() : [];
}
