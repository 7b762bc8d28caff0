// Where a handler context leaves the code that the flow analysis follows.
import { closure, getOrCreate } from '../../engine/collections.js';
import { ts } from '../../engine/syntax/compiler.js';
import {
  isAccess,
  isAssignment,
  methodCall,
  ownerOf,
  parametersOf,
  unwrap,
  valueOfMember,
  type Invocation,
} from '../../engine/syntax/nodes.js';
import { isGlobal, usesArguments } from '../../engine/syntax/scopes.js';
import { asyncBodyRunBy } from '../../analysis/downlevel.js';
import { ITERATING_METHODS, collectionKindOf } from '../../analysis/flow/builtins.js';
import { GLOBAL, type Cell, type Value } from '../../analysis/flow/cells.js';
import { functionsIn } from '../call-graph.js';
import { HELPERS } from '../helper-module.js';
import type { Program } from '../program.js';
import { CONTEXT_KEYS } from './context-keys.js';
import { runsTool } from './internals-model.js';
import { isAddedMember } from './member-names.js';
import { appMethodOf } from './ext-apps.js';
import { hasRole } from './roles.js';
import { isSdk, isV1 } from './routes.js';

/** A use of the context that cannot be rewritten member by member. */
export interface UnsupportedUse {
  node: ts.Node;
  /** Completes "The handler context …". */
  why: string;
  /** What holds the context there. Undefined where the analysis loses track of it, so that any read may get it. */
  holders?: Cell[];
}

export interface Escapes {
  /** Expressions that hand a context to code which expects it as on v1. */
  boundaries: ts.Node[];
  unsupported: UnsupportedUse[];
}

/** What a call does with its arguments. `outside` is another package, and `inspects` looks at their members and keeps nothing. */
type Destination = 'followed' | 'inspects' | 'outside' | 'lost';

const INSPECTING_GLOBALS =
  /^(fetch|Request|URLSearchParams|JSON\.stringify|Object\.(keys|values|entries|hasOwn|getOwnPropertyNames)|Reflect\.(get|has|ownKeys))$/;

/** Those that the flow analysis models, and those to which the layout makes no difference. */
const FOLLOWED_GLOBALS =
  /^(console\.\w+|Boolean|String|Array\.(from|isArray)|Object\.(freeze|create|assign|fromEntries)|Promise\.(resolve|all)|structuredClone)$/;

/** These give the members of a container, which the flow analysis follows. */
const OPENING_GLOBALS = /^(Object\.(keys|values|entries|hasOwn)|Reflect\.\w+)$/;

const CONTAINERS = new Set(['object', 'list', 'map', 'instance']);

/** The parts of an argument that are handed over as they are. */
function handedOver(argument: ts.Node): ts.Node[] {
  const inner = unwrap(argument);
  if (ts.isObjectLiteralExpression(inner))
    return inner.properties.flatMap((member) =>
      handedOver(ts.isSpreadAssignment(member) ? member.expression : valueOfMember(member)),
    );
  if (ts.isSpreadElement(inner)) return [inner.expression];
  return ts.isArrayLiteralExpression(inner) ? inner.elements.flatMap(handedOver) : [inner];
}

const globalNameOf = (callee: Value): string =>
  callee.kind === 'external' && callee.module === GLOBAL ? callee.path.join('.') : '';

function destinationOf(callee: Value, call: Invocation): Destination | undefined {
  const { kind, module, node, path } = callee;
  if (kind === 'function') return usesArguments(node!) ? 'lost' : undefined;
  if (kind === 'builtin' || kind === 'class' || module === HELPERS) return 'followed';
  if (hasRole(callee, 'callback-type', 'flat-handler') || runsTool(callee)) return 'followed';
  if (hasRole(callee, 'member')) return callee.owner && isAddedMember(callee.owner, path[0]!) ? undefined : 'outside';
  if (kind !== 'external' && kind !== 'opaque') return undefined;
  if (ts.isNewExpression(call) && collectionKindOf(path.at(-1))) return 'followed';
  if (module !== GLOBAL) return 'outside';
  const name = globalNameOf(callee);
  return INSPECTING_GLOBALS.test(name) ? 'inspects' : FOLLOWED_GLOBALS.test(name) ? 'followed' : 'lost';
}

/** The function that a call runs, and what it passes: `f.call(self, x)` runs `f` with `x`. */
function partsOf(call: Invocation): { callee: ts.Node; given: readonly ts.Node[] } {
  const given = call.arguments ?? [];
  const method = methodCall(call);
  if (method?.name === 'apply' && isGlobal(method.receiver) && method.receiver.text === 'Reflect' && given[0])
    return { callee: given[0], given: given.slice(2) };
  const takesThis = /^(call|apply|bind)$/.test(method?.name ?? '');
  if (method?.name === 'bind') return { callee: call.expression, given: given.slice(1) };
  return takesThis ? { callee: method!.receiver, given: given.slice(1) } : { callee: call.expression, given };
}

/** A call that may run code of two kinds can be given neither layout. */
function destinationAt({ flow }: Program, call: Invocation, callee: ts.Node): Destination {
  const found = new Set(flow.valuesOf(callee).flatMap((value) => destinationOf(value, call) ?? []));
  if (flow.callees.has(call) && flow.valuesOf(callee).some(({ kind }) => kind === 'function')) found.add('followed');
  return found.size === 1 ? [...found][0]! : 'lost';
}

/** An expression whose value gets to a place from which the analysis does not follow it. */
interface Exit {
  node: ts.Node;
  destination: Destination;
  /** Whether it matters only if the value is the context itself, and not if it contains one. */
  isShallow?: boolean;
}

function exitsAtCall(program: Program, call: Invocation): Exit[] {
  if (asyncBodyRunBy(call) || call.expression.kind === ts.SyntaxKind.SuperKeyword) {
    const isFollowed = asyncBodyRunBy(call) || program.flow.callees.has(call);
    return isFollowed ? [] : (call.arguments ?? []).map((node) => ({ node, destination: 'lost' }));
  }
  const { callee, given } = partsOf(call);
  const destination = destinationAt(program, call, callee);
  const callees = program.flow.valuesOf(callee);
  if (callees.map(globalNameOf).includes('Object.assign') && given[0] && !keepsMembers(program, given[0]))
    return given.map((node) => ({ node, destination: 'lost' }));
  if (destination === 'followed') {
    // The analysis knows neither `this` of `f.call(context)` nor the position of what follows a spread.
    const spreadAt = given.findIndex(ts.isSpreadElement);
    const self = callee === call.expression ? [] : (call.arguments ?? []).filter((node) => !given.includes(node));
    const unplaced = [...self, ...(spreadAt < 0 ? [] : given.slice(spreadAt + 1))];
    return unplaced.map((node) => ({ node, destination: 'lost', isShallow: true }));
  }
  // A callback of `map` or `then` is followed, whatever the receiver is.
  const name = methodCall(call)?.name ?? '';
  const isFollowedCallback = (node: ts.Node): boolean =>
    (ITERATING_METHODS.has(name) || /^(then|catch|finally)$/.test(name)) && program.flow.functionsOf(node).length > 0;
  // The SDK calls the handlers that it is given as the model says, and looks for a `signal` only in its options.
  const isShallow =
    callees.length > 0 &&
    callees.every(
      (value) =>
        hasRole(value, 'member') ||
        isSdk(value.module) ||
        appMethodOf(value) ||
        OPENING_GLOBALS.test(globalNameOf(value)),
    );
  return given
    .filter((node) => !isFollowedCallback(node))
    .flatMap(handedOver)
    .map((node) => ({ node, destination, isShallow }));
}

/** Whether the analysis records what is written to a member of this expression. */
function keepsMembers({ flow }: Program, target: ts.Node): boolean {
  const kinds = flow.valuesOf(target).map(({ kind }) => kind);
  return (
    kinds.some((kind) => CONTAINERS.has(kind) || kind === 'class' || kind === 'function') &&
    !kinds.some((kind) => kind === 'external' || kind === 'opaque' || kind === 'modelled')
  );
}

function exitsAt(program: Program, node: ts.Node): Exit[] {
  const lost = (...nodes: ts.Node[]): Exit[] => nodes.map((part) => ({ node: part, destination: 'lost' }));
  if (ts.isCallExpression(node) || ts.isNewExpression(node)) return exitsAtCall(program, node);
  if (ts.isThrowStatement(node)) return lost(node.expression);
  if (ts.isYieldExpression(node))
    return node.expression && !asyncBodyRunBy(ownerOf(node).parent) ? lost(node.expression) : [];
  if (ts.isTaggedTemplateExpression(node) && ts.isTemplateExpression(node.template))
    return lost(...node.template.templateSpans.map(({ expression }) => expression));
  if (!isAssignment(node)) return [];
  const target = unwrap(node.left);
  if (/^(module\.)?exports\b/.test(target.getText())) return [];
  const isKept = isAccess(target) ? keepsMembers(program, target.expression) : !isGlobal(target);
  return isKept ? [] : lost(node.right);
}

/** What code can get out of a value that it is given: its members, and what it returns. */
function partsOfValue({ flow }: Program, value: Value): Value[] {
  if (value.kind === 'function') return flow.valuesOf(flow.slot('returns', value.node!));
  return CONTAINERS.has(value.kind) ? [...flow.valuesOf(value.contents), ...flow.valuesOf(value.bases)] : [];
}

class EscapeAnalysis {
  private readonly exits: Exit[];
  /** All that gets to code which the analysis does not follow. */
  private readonly exposed: Set<Value>;
  /** Those of them that contain a context. */
  private readonly carriers: Set<Value>;

  constructor(
    private readonly program: Program,
    private readonly isContext: (value: Value) => boolean,
  ) {
    this.exits = program.nodes.flatMap((node) => exitsAt(program, node)).filter(({ node }) => !program.inTest(node));
    const holdersOf = new Map<Value, Value[]>();
    this.exposed = closure(
      this.exits.flatMap(({ node, isShallow }) => (isShallow ? [] : program.flow.valuesOf(node))),
      (value) => {
        const parts = partsOfValue(program, value);
        for (const part of parts) getOrCreate(holdersOf, part, () => []).push(value);
        return parts;
      },
    );
    this.carriers = closure([...this.exposed].filter(isContext), (value) => holdersOf.get(value) ?? []);
  }

  private holds(source: ts.Node | Cell): boolean {
    return this.program.flow.lineageOf(source).some(this.isContext);
  }

  private takesContext(fn: ts.Node): boolean {
    return parametersOf(fn).some((parameter) => this.holds(parameter));
  }

  private unsupportedAt({ node, destination, isShallow }: Exit): UnsupportedUse[] {
    const { flow } = this.program;
    const why = 'goes to code that cannot be followed';
    if (this.holds(node)) return destination === 'lost' ? [{ node, why }] : [];
    const containers = isShallow ? [] : flow.valuesOf(node).filter((value) => this.carriers.has(value));
    if (containers.length === 0) return [];
    const holders = containers.map(({ contents }) => contents);
    return destination === 'inspects' && holders.every((holder) => this.holds(holder))
      ? [{ node, why: 'has its members listed', holders }]
      : [{ node, why }];
  }

  /** A package that gets a flattened context may hand it to any function that it can reach. */
  private returnPaths(): UnsupportedUse[] {
    const { flow, nodes } = this.program;
    const isForeign = ({ kind, module }: Value): boolean => kind === 'opaque' && module !== GLOBAL;
    const overriding = nodes
      .filter(ts.isMethodDeclaration)
      .filter(
        (method) =>
          ts.isClassLike(method.parent) &&
          (ts.getDecorators(method)?.length || flow.lineageOf(flow.slot('this', method.parent)).some(isForeign)),
      );
    return [...[...this.exposed].flatMap(({ kind, node }) => (kind === 'function' ? [node!] : [])), ...overriding]
      .filter((fn) => !this.program.inTest(fn) && this.takesContext(fn))
      .map((node) => ({ node, why: 'goes to another package, which may hand it back to this function' }));
  }

  private unfollowedHandlers(): UnsupportedUse[] {
    const { program } = this;
    return program.model.handlerSites.flatMap(({ handler, positions, module, owner }): UnsupportedUse[] => {
      if (!isV1(module) || positions.length === 0 || program.inTest(handler) || !owner || hasRole(owner, 'registered'))
        return [];
      const values = program.flow.valuesOf(handler);
      const functions = functionsIn(program, handler);
      if (values.some((value) => hasRole(value, 'flat-handler'))) return [];
      const isForeign = values.some(({ kind }) => kind === 'opaque' || kind === 'external');
      return functions.length === 0 || isForeign || functions.some(usesArguments)
        ? [{ node: handler, why: 'goes to a handler that cannot be followed' }]
        : [];
    });
  }

  /** An untraced read of a member that nothing else has means that a context was lost on the way. */
  private untracedReads(): UnsupportedUse[] {
    const { program } = this;
    const { flow } = program;
    // A decorator or a proxy gets the arguments of a function by no call that the analysis sees.
    const intercepted = program.nodes.flatMap((node): ts.Node[] => {
      if (ts.isDecorator(node)) return ts.isClassLike(node.parent) ? [...node.parent.members] : [node.parent];
      const target = ts.isNewExpression(node) && node.expression.getText() === 'Proxy' && node.arguments?.[0];
      return target ? flow.functionsOf(target) : [];
    });
    const isIntercepted = intercepted.some((fn) => ts.isFunctionLike(fn) && this.takesContext(fn));
    const untraced = (keys: Iterable<string>, isUnknown: (value: Value) => boolean): ts.Node[] =>
      program
        .readsOf(...keys)
        .flatMap(({ node, receiver }) => (flow.lineageOf(receiver).every(isUnknown) ? [node] : []));
    return [
      ...untraced(['sendNotification', 'authInfo', 'requestInfo'], ({ kind, node }) => kind === 'opaque' && !!node),
      ...untraced(isIntercepted ? CONTEXT_KEYS.keys() : [], ({ kind }) => kind === 'primitive'),
    ]
      .filter((node) => !program.inTest(node))
      .map((node) => ({ node, why: 'may reach this place by a path that cannot be followed' }));
  }

  escapes(): Escapes {
    const crossings = this.exits.filter(({ node, destination }) => destination !== 'lost' && this.holds(node));
    return {
      boundaries: crossings.map(({ node }) => node),
      unsupported: [
        ...this.exits.flatMap((exit) => this.unsupportedAt(exit)),
        ...(crossings.some(({ destination }) => destination === 'outside') ? this.returnPaths() : []),
        ...this.unfollowedHandlers(),
        ...this.untracedReads(),
      ],
    };
  }
}

export const escapesOf = (program: Program, isContext: (value: Value) => boolean): Escapes =>
  new EscapeAnalysis(program, isContext).escapes();
