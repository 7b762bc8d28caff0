// How long a server's lists stay true, and for whom.
import { memoize } from '../engine/collections.js';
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
} from '../engine/syntax/nodes.js';
import { callsLeadingTo, functionsIn, laterFunctionsOf, reachOf, reachOfHooks } from './call-graph.js';
import { isAsync } from '../analysis/downlevel.js';
import { ITERATING_METHODS } from '../analysis/flow/builtins.js';
import type { Value } from '../analysis/flow/cells.js';
import { clientReadsOf, handlerOf, hookFunctionsOf } from './hooks.js';
import { isInput, originsOf } from './origins.js';
import type { Program, SdkCall } from './program.js';
import { onlyComputes, readsSettings } from './purity.js';
import { requestsOf } from './question-sites.js';
import type { Kind } from './sdk/overloads.js';
import { methodHandlersOf, registrationsOf } from './sdk/registrations.js';
import { hasRole, outerServerOf } from './sdk/roles.js';
import { constructionsOf, standInsIn, type Entry } from './serving.js';

/** `fixed`: by the code alone. `per-process`: by the environment at start. `changing`: while the server runs. */
export type Stability = 'fixed' | 'per-process' | 'changing';

const LISTS: readonly { method: string; kind: Kind; announcer: string }[] = [
  { method: 'tools/list', kind: 'tool', announcer: 'sendToolListChanged' },
  { method: 'prompts/list', kind: 'prompt', announcer: 'sendPromptListChanged' },
  { method: 'resources/list', kind: 'resource', announcer: 'sendResourceListChanged' },
  { method: 'resources/templates/list', kind: 'resource', announcer: 'sendResourceListChanged' },
];

const UPDATES = ['enable', 'disable', 'update', 'remove'];

/** A call on a value that only a type accounts for may be on any server. */
export function concerns(program: Program, { call, owners }: SdkCall, server: Value): boolean {
  const made = owners
    .flatMap((owner) => (hasRole(owner, 'registered') ? (owner.owner ?? []) : owner))
    .map(outerServerOf)
    .filter(({ node }) => node && !program.inTest(node));
  if (program.inTest(call)) return false;
  return made.length > 0 ? made.includes(server) : program.inGroupOf(server.node!, call);
}

/** The callback of a `forEach` runs when that call does, also on a list that another package made. */
const runsInPlace = (fn: ts.Node): boolean =>
  !ts.isSourceFile(fn) && !isAsync(fn) && ITERATING_METHODS.has(methodCall(outermost(fn).parent)?.name ?? '');

const isInstanceField = (node: ts.Node): boolean =>
  ts.isPropertyDeclaration(node) && !hasModifier(node, ts.SyntaxKind.StaticKeyword);

/** The function or the field that a node runs in. A field is set for each instance, and not when its file loads. */
const runnerOf = (node: ts.Node): ts.Node =>
  ts.findAncestor(node.parent, (at) => ts.isFunctionLike(at) || isInstanceField(at)) ?? node.getSourceFile();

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

  constructor(
    private readonly program: Program,
    private readonly server: Value,
    private readonly serving: readonly ts.CallExpression[],
    /** The functions that build a server anew for each request. */
    private readonly builders: ReadonlySet<ts.Node> = new Set(),
  ) {
    this.startUp = callsLeadingTo(program, [...constructionsOf(program, server), ...serving]);
    this.startUpFunctions = new Set([...this.startUp].map(ownerOf));
  }

  private isNear(node: ts.Node): boolean {
    return this.program.inGroupOf(this.server.node!, node);
  }

  /** Whether any of the sites can run once a client may have seen the list. */
  runsLate(sites: readonly ts.Node[]): boolean {
    const serving = [...callsLeadingTo(this.program, this.serving)];
    return [...callsLeadingTo(this.program, sites)].some((site) => {
      const owner = ownerOf(site);
      if (laterFunctionsOf(this.program).has(owner) && !this.startUpFunctions.has(owner) && !runsInPlace(owner))
        return true;
      return !this.startUp.has(site) && serving.some((call) => ownerOf(call) === owner && call.end <= site.pos);
    });
  }

  /** Whether a call can give another answer the next time. */
  private asksOutside(call: ts.CallExpression | ts.NewExpression): boolean {
    const { flow } = this.program;
    const callees = flow.valuesOf(call.expression);
    // Only a type says that there is a function here: the users of a library supply it.
    if (callees.some(({ kind }) => kind === 'function') && flow.functionsOf(call.expression).length === 0) return true;
    return callees.some((callee) => {
      return (
        (callee.kind === 'external' || (callee.kind === 'opaque' && !callee.node)) &&
        !onlyComputes(callee) &&
        !readsSettings(callee)
      );
    });
  }

  stabilityOf(values: readonly ts.Node[], sites: readonly ts.Node[] = [], listers: readonly ts.Node[] = []): Stability {
    const { program } = this;
    const returned = listers.flatMap(returnedBy);
    const { nodes, writes } = originsOf(program, [...values, ...returned], [...sites, ...returned], this.startUp);
    const perRequest = reachOf(program, listers);
    const isLocal = (write: ts.Node): boolean =>
      perRequest.has(ownerOf(write)) && this.changesOnlyItsOwn(write, perRequest);
    const readsAgain = nodes.some(
      (node) =>
        isInvocation(node) &&
        (perRequest.has(ownerOf(node)) || this.builders.has(runnerOf(node))) &&
        this.asksOutside(node),
    );
    const readsClient = [...clientReadsOf(program), ...requestsOf(program)].some(({ node }) => nodes.includes(node));
    if (readsAgain || readsClient || this.runsLate([...sites, ...writes.filter((write) => !isLocal(write))]))
      return 'changing';
    return nodes.some((node) => isInput(program, node)) ? 'per-process' : 'fixed';
  }

  /** A handler that fills a list of its own, each time, changes nothing that lasts. */
  private changesOnlyItsOwn(write: ts.Node, perRequest: ReadonlySet<ts.Node>): boolean {
    let target = write;
    while (!ts.isIdentifier(target) && target.getChildCount() > 0)
      target = target.getChildren().find(ts.isExpression) ?? target.getChildAt(0);
    const made = this.program.flow
      .valuesOf(target)
      .flatMap(({ kind, node }) => (node && kind !== 'shape' && !ts.isTypeNode(node) ? [node] : []));
    const declarations = [...this.program.flow.cell(target).sources].flatMap(({ node }) =>
      node && ts.isVariableDeclaration(node) ? [node] : [],
    );
    return (
      made.length + declarations.length > 0 && [...made, ...declarations].every((node) => perRequest.has(ownerOf(node)))
    );
  }

  listStability({ method, kind, announcer }: (typeof LISTS)[number]): Stability | undefined {
    const { program, server } = this;
    const own = <Call extends SdkCall>(calls: Call[]): Call[] =>
      calls.filter((call) => concerns(program, call, server));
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
    const announcements = own(program.callsOfMethod([announcer], 'mcp-server', 'server'));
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
        ...registrations.flatMap(({ call }) => call.arguments.slice(0, -1)),
        ...updates.flatMap(({ call }) => call.arguments),
        ...assignments.filter(isAssignment).map(({ right }) => right),
      ],
      [...[...registrations, ...handlers, ...updates, ...announcements].map(({ call }) => call), ...assignments],
      [...handlers.map(handlerOf), ...templates.map(({ cell }) => cell)].flatMap((handler) =>
        functionsIn(program, handler),
      ),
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
    .filter((found) => concerns(program, found, server))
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
export function stabilitiesOf(program: Program, server: Value, entries: readonly Entry[]): Map<string, Stability> {
  const builders = entries.some(({ isHttp, served }) => isHttp && !standInsIn(program, served)[0])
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
  const found = new Map<string, Stability>([['server/discover', identity === 'fixed' ? 'fixed' : 'per-process']]);
  for (const list of LISTS) {
    const stability = catalogue.listStability(list);
    if (stability) found.set(list.method, stability);
  }
  return found;
}
