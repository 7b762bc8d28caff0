// How long a server's lists stay true, and for whom.
import { isAsync } from '../analysis/downlevel.js';
import { Cell, type Value } from '../analysis/flow/cells.js';
import { forwardedFunction, ignoresCaller, unwrappedFunction } from '../analysis/forwarding.js';
import { activationOf, runsInPlace, stepsOfLocalWrite } from '../analysis/local-writes.js';
import { startsOf } from '../analysis/sources.js';
import { closure, memoize } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import {
  hasModifier,
  isAssignment,
  isInvocation,
  isWritten,
  methodCall,
  outermost,
  ownerOf,
  returnedBy,
  squeezed,
} from '../engine/syntax/nodes.js';
import {
  calleesOf,
  callersOf,
  callsLeadingTo,
  classesMadeBy,
  eagerNodesOf,
  functionsIn,
  isAwaited,
  laterFunctionsOf,
  reachOf,
  reachOfHooks,
  requestCodeOf,
} from './call-graph.js';
import { clientReadsOf, handlerOf, hookFunctionsOf, messageHooksOf } from './hooks.js';
import { ListState, accumulates, isInstanceField, runnerOf } from './list-state.js';
import { isInput, originsOf, type Origins } from './origins.js';
import { mayReadExternalState } from './outside-calls.js';
import type { Program, SdkCall } from './program.js';
import { requestsOf } from './question-sites.js';
import type { Kind } from './sdk/overloads.js';
import { methodHandlersOf, registrationsOf } from './sdk/registrations.js';
import { hasRole, outerServerOf } from './sdk/roles.js';
import { mayChooseServer, pickedCalleesOf } from './server-choice.js';
import { constructionsOf, serversIn, type Entry } from './serving.js';

/** `fixed`: by the code alone. `per-process`: by the environment at start. `changing`: while the server runs. */
export type Stability = 'fixed' | 'per-process' | 'changing';

const LISTS: readonly { method: string; kind: Kind; sender: string }[] = [
  { method: 'tools/list', kind: 'tool', sender: 'sendToolListChanged' },
  { method: 'prompts/list', kind: 'prompt', sender: 'sendPromptListChanged' },
  { method: 'resources/list', kind: 'resource', sender: 'sendResourceListChanged' },
  { method: 'resources/templates/list', kind: 'resource', sender: 'sendResourceListChanged' },
];

const UPDATES = ['enable', 'disable', 'update', 'remove'];

/** A call whose receiver is known only by its type may be on any server of its group of files. */
export function mayBeOnServer(program: Program, { call, owners }: SdkCall, server: Value): boolean {
  const made = owners
    .flatMap((owner) => (hasRole(owner, 'registered') ? (owner.owner ?? []) : owner))
    .map(outerServerOf)
    .filter(({ node }) => node && !program.inTest(node));
  if (program.inTest(call)) return false;
  return made.length > 0 ? made.includes(server) : program.inGroupOf(server.node!, call);
}

/** All that runs whenever a node does: its function, or the fields and the constructor of its class. */
function runnersWith(node: ts.Node): ts.Node[] {
  const runner = runnerOf(node);
  return ts.isClassLike(runner.parent ?? runner) && (isInstanceField(runner) || ts.isConstructorDeclaration(runner))
    ? (runner.parent as ts.ClassLikeDeclaration).members.filter(
        (member) => isInstanceField(member) || ts.isConstructorDeclaration(member),
      )
    : [runner];
}

class Catalogue {
  /** The calls on the way to building and serving the server. */
  private readonly startUp: Set<ts.Node>;
  private readonly startUpFunctions: Set<ts.Node>;
  private readonly servingCalls: ts.Node[];

  constructor(
    private readonly program: Program,
    private readonly server: Value,
    serving: readonly ts.CallExpression[],
    /** The functions that build a server anew for each request. */
    private readonly builders: ReadonlySet<ts.Node> = new Set(),
  ) {
    const constructions = constructionsOf(program, server);
    // A field is initialized when its class is constructed.
    const owners = program.invocations.filter((call) =>
      classesMadeBy(program, call).some((made) => constructions.some((node) => runnerOf(node).parent === made)),
    );
    this.startUp = callsLeadingTo(program, [...constructions, ...owners, ...serving]);
    this.startUpFunctions = new Set([...this.startUp].map(ownerOf));
    this.servingCalls = [...callsLeadingTo(program, serving)];
  }

  private isNear(node: ts.Node): boolean {
    return this.program.inGroupOf(this.server.node!, node);
  }

  /** Whether a call hands over another server, and not this one. */
  private isForOtherServer(call: ts.Node): boolean {
    const given = isInvocation(call) ? (call.arguments ?? []) : [];
    const servers = given.flatMap((argument) => serversIn(this.program, argument));
    return servers.length > 0 && !servers.includes(this.server);
  }

  private followsServing(site: ts.Node): boolean {
    const activation = activationOf(site);
    return (
      !this.startUp.has(site) &&
      this.servingCalls.some((call) => activationOf(call) === activation && call.end <= site.pos)
    );
  }

  /** Whether a node runs at a time of its own. What precedes the first `await` of a function runs when that is called. */
  private startsLater(site: ts.Node): boolean {
    const { program } = this;
    const owner = ownerOf(site);
    if (!laterFunctionsOf(program).has(owner) || this.startUpFunctions.has(owner) || runsInPlace(owner)) return false;
    const callers = callersOf(program, owner);
    const isOnlyCalled =
      callers.length > 0 &&
      callers.every(
        (call) => isInvocation(call) && program.flow.functionsOf(call.expression).some((fn) => fn === owner),
      ) &&
      !program.flow.handedOut.has(owner) &&
      !requestCodeOf(program).has(owner) &&
      !messageHooksOf(program).some((hook) => hook === owner);
    const loop = ts.findAncestor(site, (node) => (node === owner ? 'quit' : ts.isIterationStatement(node, false)));
    const waits = (node: ts.Node): boolean =>
      (ts.isAwaitExpression(node) ||
        ts.isYieldExpression(node) ||
        (ts.isForOfStatement(node) && !!node.awaitModifier)) &&
      node.pos < (loop ?? site).end;
    return !isOnlyCalled || !hasModifier(owner, ts.SyntaxKind.AsyncKeyword) || eagerNodesOf(owner).some(waits);
  }

  /** Whether any of the sites can run for this server once a client may have seen the list. */
  runsLate(sites: readonly ts.Node[]): boolean {
    const steps = closure(sites, (site) =>
      callersOf(this.program, ownerOf(site)).filter((call) => !this.isForOtherServer(call)),
    );
    return [...steps].some((site) => this.startsLater(site) || this.followsServing(site));
  }

  /** Whether a write can change what a client has seen. */
  private changesLate(write: ts.Node): boolean {
    const { program } = this;
    // The order of a list is no part of what a client keeps.
    if (methodCall(write)?.name === 'sort') return false;
    const steps = stepsOfLocalWrite(program, write);
    const isLeftRunning = (step: ts.Node): boolean =>
      step !== write && calleesOf(program, [step]).some(isAsync) && !isAwaited(step);
    if (steps) return steps.some((step) => this.followsServing(step) || isLeftRunning(step));
    return (
      (this.builders.has(runnerOf(write)) && accumulates(program, write, this.builders)) ||
      [...callsLeadingTo(program, [write])].some((site) => this.startsLater(site) || this.followsServing(site))
    );
  }

  /** What is evaluated once, at start, stays as it is: only code that runs for each request can see a change. */
  private canChange(state: ListState, listers: readonly ts.Node[]): boolean {
    const { program } = this;
    const perRequest = reachOf(program, listers);
    const nodes = new Set(state.nodes);
    const asksAgain = (node: ts.Node): boolean =>
      isInvocation(node) &&
      (perRequest.has(ownerOf(node)) || ts.isGetAccessor(ownerOf(node)) || this.builders.has(runnerOf(node))) &&
      mayReadExternalState(program, node);
    return (
      state.nodes.some(asksAgain) ||
      [...clientReadsOf(program), ...requestsOf(program)].some(({ node }) => nodes.has(node)) ||
      state.writes.some((write) => this.changesLate(write))
    );
  }

  /** The functions that make a list, and the wrappers that may hand them what they list. */
  private listCodeOf(handlers: readonly (ts.Node | Cell)[]): { listers: ts.Node[]; suppliers: ts.Node[] } {
    const { program } = this;
    const listers = handlers
      .map((handler) => (handler instanceof Cell ? handler : unwrappedFunction(program, handler)))
      .flatMap((handler) => functionsIn(program, handler))
      .map((lister) => forwardedFunction(program, lister));
    const callers = listers.flatMap((lister) => (ignoresCaller(lister) ? [] : callersOf(program, lister)));
    const suppliers = [...callsLeadingTo(program, callers)].map(ownerOf).filter((fn) => requestCodeOf(program).has(fn));
    return { listers, suppliers };
  }

  /** Over HTTP, a framework may inject the request anywhere, and a route may choose among the calls that build a server. */
  private mayBeGivenAnything(parameter: ts.ParameterDeclaration): boolean {
    const { program } = this;
    const fn = parameter.parent;
    const isOnHttp = this.builders.size > 0;
    if (callersOf(program, fn).length === 0)
      return this.startUpFunctions.has(fn) || (isOnHttp && !requestCodeOf(program).has(fn));
    return isOnHttp && this.startUpFunctions.has(fn) && new Set(startsOf(program, parameter).map(squeezed)).size > 1;
  }

  /** Whether another process, or another caller, may get another list. */
  private mayDiffer({ nodes, writes }: Origins, state: ListState): boolean {
    const { program } = this;
    const ofClient = new Set([...clientReadsOf(program), ...requestsOf(program)].map(({ node }) => node));
    // The first caller decides what a cache holds.
    const fillsCache = (node: ts.Node): boolean =>
      state.isMemoized && ts.isIdentifier(node) && program.withRole(node, 'payload').length > 0;
    const isHandedIn = (node: ts.Node): boolean => ts.isParameter(node) && this.mayBeGivenAnything(node);
    return (
      nodes.some((node) => isInput(program, node) || ofClient.has(node) || fillsCache(node) || isHandedIn(node)) ||
      writes.some((write) => !state.fillsCache(write) && this.changesLate(write))
    );
  }

  /** `given` is what the SDK is given to list, by the calls in `changes`. `handlers` make a list when it is asked for. */
  stabilityOf(
    given: readonly ts.Node[],
    changes: readonly ts.Node[] = [],
    handlers: readonly (ts.Node | Cell)[] = [],
  ): Stability {
    const { program } = this;
    if (this.runsLate(changes)) return 'changing';
    const { listers, suppliers } = this.listCodeOf(handlers);
    const results = listers.flatMap(returnedBy);
    const values = [...given, ...results];
    // With one result there is nothing to choose, whatever else is tested on the way to it.
    const sites = [...changes, ...(results.length > 1 ? results : [])];
    const others = [...callsLeadingTo(program, changes)].filter((call) => this.isForOtherServer(call));
    const certain = new Set([...this.startUp, ...others]);
    // The code that leads to a server for each request runs for each request too.
    const hosts = this.builders.size > 0 ? [...this.startUpFunctions].filter((fn) => !ts.isSourceFile(fn)) : [];
    const roots = [...listers, ...suppliers, ...this.builders, ...hosts];
    const state = new ListState(program, roots, values, sites, certain);
    if (this.canChange(state, [...listers, ...suppliers])) return 'changing';
    const picked = pickedCalleesOf(program, [...callsLeadingTo(program, changes), ...this.startUp]);
    return this.mayDiffer(
      originsOf(program, [...values, ...(this.builders.size > 0 ? picked : [])], sites, certain),
      state,
    )
      ? 'per-process'
      : 'fixed';
  }

  listStability({ method, kind, sender }: (typeof LISTS)[number]): Stability | undefined {
    const { program, server } = this;
    const own = <Call extends SdkCall>(calls: Call[]): Call[] =>
      calls.filter((call) => mayBeOnServer(program, call, server));
    const registrations = own(registrationsOf(program)).filter((found) => found.kind === kind);
    const handlers = own(methodHandlersOf(program)).filter((found) => found.method === method);
    if (registrations.length + handlers.length === 0) return undefined;
    const updates = own(program.callsOfMethod(UPDATES, 'registered')).filter(({ owners }) =>
      owners.some(({ path }) => path[0] === kind),
    );
    // The list follows `handle.enabled = false` too, though nothing is announced.
    const assignments = program
      .readsOf('enabled', 'description', 'title', 'annotations')
      .filter(
        ({ node, receiver }) =>
          isWritten(node) &&
          !program.inTest(node) &&
          this.isNear(node) &&
          program.withRole(receiver, 'registered').some(({ path }) => path[0] === kind),
      )
      .map(({ node }) => outermost(node).parent);
    const sends = own(program.callsOfMethod([sender], 'mcp-server', 'server'));
    const templates =
      method === 'resources/list' && registrations.length > 0
        ? program.model.handlerSites.filter(
            ({ owner, handler }) => !owner && !program.inTest(handler) && this.isNear(handler),
          )
        : [];
    const announcedByHand = program.nodes.some(
      (node) =>
        ts.isStringLiteralLike(node) &&
        node.text === `notifications/${kind}s/list_changed` &&
        !program.inTest(node) &&
        this.isNear(node),
    );
    if (announcedByHand) return 'changing';
    return this.stabilityOf(
      [
        ...registrations.flatMap(({ inputs }) => inputs.slice(0, -1)),
        ...updates.flatMap(({ call }) => call.arguments),
        ...assignments.filter(isAssignment).map(({ right }) => right),
      ],
      [...[...registrations, ...handlers, ...updates, ...sends].map(({ call }) => call), ...assignments],
      [...handlers.map(handlerOf), ...templates.map(({ cell }) => cell)],
    );
  }
}

export const catalogueChangesOf = (program: Program): SdkCall[] => [
  ...registrationsOf(program),
  ...program.callsOfMethod(UPDATES, 'registered'),
];

/** The calls that add, change or remove a tool, prompt or resource after the handshake, which the SDK announces. */
export function lateChangesOf(program: Program, server: Value, serving: readonly ts.CallExpression[]): ts.Node[] {
  const catalogue = new Catalogue(program, server, serving);
  return catalogueChangesOf(program)
    .filter((found) => mayBeOnServer(program, found, server))
    .map(({ call }) => call)
    .filter((call) => !hookRegistrationsOf(program).includes(call) && catalogue.runsLate([call]));
}

/** The calls that add, change or remove a tool, prompt or resource in a hook of the handshake. */
export const hookRegistrationsOf = memoize((program: Program): ts.Node[] => {
  const inHooks = reachOfHooks(program, hookFunctionsOf(program));
  return catalogueChangesOf(program)
    .map(({ call }) => call)
    .filter((call) => inHooks.has(ownerOf(call)));
});

/** The stability of `server/discover`, and of each list that the server offers. */
export function stabilitiesOf(program: Program, server: Value, all: readonly Entry[]): Map<string, Stability> {
  const entries = all.filter(({ servers }) => servers.includes(server));
  const builders = entries.some(({ isHttp }) => isHttp)
    ? [
        ...constructionsOf(program, server).flatMap(runnersWith),
        ...entries.flatMap(({ served }) => program.flow.functionsOf(served)),
      ]
    : [];
  const catalogue = new Catalogue(
    program,
    server,
    entries.map(({ call }) => call),
    reachOf(program, builders),
  );
  const identity = catalogue.stabilityOf(constructionsOf(program, server).flatMap((call) => call.arguments ?? []));
  const isChosen = entries.some((entry) => entry.isHttp && mayChooseServer(program, entry, all));
  const fixed = isChosen ? 'per-process' : 'fixed';
  const found = new Map<string, Stability>([['server/discover', identity === 'fixed' ? fixed : 'per-process']]);
  for (const list of LISTS) {
    const stability = catalogue.listStability(list);
    if (stability) found.set(list.method, stability === 'fixed' ? fixed : stability);
  }
  return found;
}
