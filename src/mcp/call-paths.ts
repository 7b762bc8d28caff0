// How a piece of code comes to run: under which handlers, and whether they wait for it.
import type { Value } from '../analysis/flow/cells.js';
import { getOrCreate, groupBy, memoize } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import {
  isAccess,
  isArgument,
  isAssignment,
  isInvocation,
  keyOf,
  methodCall,
  outermost,
  ownerOf,
  unwrap,
  type Invocation,
} from '../engine/syntax/nodes.js';
import { bindingOf } from '../engine/syntax/scopes.js';
import { isAwaitedOrReturned, promiseResolvedAround } from './awaiting.js';
import { callersOf, functionsIn, isDiscarded, isUnused, mentionsOf } from './call-graph.js';
import { realValuesOf } from './constants.js';
import { HELPERS } from './helper-module.js';
import { hookFunctionsOf } from './hooks.js';
import type { Program } from './program.js';
import type { HandlerSite } from './sdk/handlers.js';
import { methodHandlersOf, registrationAt } from './sdk/registrations.js';
import { hasRole } from './sdk/roles.js';

export interface CallPaths {
  /** The code itself, and each call that leads to it. */
  steps: Set<ts.Node>;
  /** The steps that are directly in the body of a handler for a tool, a prompt or a resource. */
  firstSteps: Set<ts.Node>;
  /** The start of a path that is outside every handler. */
  outside: ts.Node | undefined;
  /** The starts of the paths in handlers of methods that cannot return `input_required`. */
  inOtherMethods: Set<ts.Node>;
  /** The start of a path that is in a hook of the handshake. */
  inHook: ts.Node | undefined;
  /** The steps whose result nothing waits for. */
  unawaited: Set<ts.Node>;
}

/** The methods whose handlers may return `input_required`. */
export const ASKABLE_METHODS = ['tools/call', 'prompts/get', 'resources/read'];

export const sitesByHandlerOf = memoize((program: Program): Map<ts.Node, HandlerSite[]> => {
  const found = new Map<ts.Node, HandlerSite[]>();
  for (const site of program.model.handlerSites)
    if (!program.inTest(site.handler))
      for (const fn of functionsIn(program, site.cell)) getOrCreate(found, fn, () => []).push(site);
  return found;
});

export function canAsk(program: Program, { handler, owner }: HandlerSite): boolean {
  if (owner && hasRole(owner, 'registered')) return true;
  if (registrationAt(program, handler.parent)) return true;
  return methodHandlersOf(program).some(
    ({ call, method = '' }) => call === handler.parent && ASKABLE_METHODS.includes(method),
  );
}

const isCompleter = (program: Program, mention: ts.Node): boolean =>
  ts.findAncestor(mention.parent, (outer) =>
    ts.isStatement(outer)
      ? 'quit'
      : keyOf(outer) === 'complete' || (isInvocation(outer) && program.sdkNameOf(outer.expression) === 'completable'),
  ) !== undefined;

const unresolvedCallsOf = memoize((program: Program): Map<string | undefined, ts.Node[]> =>
  groupBy(
    program.invocations.filter(
      (call) => isAccess(unwrap(call.expression)) && !program.inTest(call) && program.isUnresolved(call.expression),
    ),
    (call) => keyOf(unwrap(call.expression)),
  ),
);

/** The call runs code of another package, or of unknown origin. */
function callsUnknownCode(program: Program, call: Invocation): boolean {
  const isForeign = ({ kind, module }: Value): boolean =>
    (kind === 'external' || kind === 'opaque') && module !== HELPERS;
  if (program.flow.callees.has(call) || methodCall(call)?.name === 'bind' || registrationAt(program, call))
    return false;
  return program.isUnresolved(call.expression) || program.flow.valuesOf(call.expression).some(isForeign);
}

/** A member that is picked by a computed name may be any, so a function among its values need not be a callback. */
const mayBeData = (program: Program, node: ts.Node): boolean =>
  realValuesOf(program, node).some(({ kind }) => ['string', 'object', 'list', 'instance'].includes(kind));

/** The object of options that a callback is written in, or else the callback. */
const withItsOptions = (node: ts.Node): ts.Node =>
  ts.isObjectLiteralElement(node.parent) || ts.isObjectLiteralExpression(node.parent)
    ? withItsOptions(outermost(node.parent))
    : node;

/** A function that was reached through a parameter of `wrapper`. Only the calls that pass it lead on. */
interface Passed {
  fn: ts.Node;
  wrapper: ts.Node;
}

class CallPathSearch implements CallPaths {
  readonly steps = new Set<ts.Node>();
  readonly firstSteps = new Set<ts.Node>();
  outside: ts.Node | undefined;
  readonly inOtherMethods = new Set<ts.Node>();
  inHook: ts.Node | undefined;
  readonly unawaited = new Set<ts.Node>();
  private readonly seen = new Map<ts.Node, Set<ts.Node | undefined>>();

  constructor(private readonly program: Program) {}

  /** False for a call of the wrapper that is seen to pass some other function. */
  private mayPass(call: ts.Node, passed: Passed | undefined): boolean {
    const { flow } = this.program;
    if (!passed || !isInvocation(call) || !flow.callees.get(call)?.has(passed.wrapper)) return true;
    return (call.arguments ?? []).some(
      (argument) => ts.isSpreadElement(argument) || flow.functionsOf(argument).some((fn) => fn === passed.fn),
    );
  }

  private passedBy(mention: ts.Node, fn: ts.Node): Passed | undefined {
    const parameter = bindingOf(unwrap(mention))?.declarations.find(ts.isParameter);
    return parameter && !parameter.dotDotDotToken ? { fn, wrapper: parameter.parent } : undefined;
  }

  from(step: ts.Node, passed?: Passed): void {
    const seen = getOrCreate(this.seen, step, () => new Set());
    if (seen.has(passed?.fn)) return;
    seen.add(passed?.fn);
    this.steps.add(step);
    const promise = promiseResolvedAround(step);
    if (promise) return this.from(promise, passed);
    if (!isAwaitedOrReturned(step)) this.unawaited.add(step);
    const fn = ownerOf(step);
    if (ts.isSourceFile(fn)) return void (this.outside ??= step);

    const { program } = this;
    const isHook = hookFunctionsOf(program).has(fn);
    if (isHook) this.inHook ??= step;
    const sites = isHook ? [] : (sitesByHandlerOf(program).get(fn) ?? []);
    for (const site of sites.filter(({ handler }) => this.mayPass(unwrap(handler), passed))) {
      if (canAsk(program, site)) this.firstSteps.add(step);
      else if (site.positions.length > 0 && !(site.owner && hasRole(site.owner, 'client')))
        this.inOtherMethods.add(step);
      else this.outside ??= step;
    }
    const name = ts.isFunctionDeclaration(fn) ? undefined : keyOf(ts.isMethodDeclaration(fn) ? fn : fn.parent);
    const callers = ts.isAccessor(fn)
      ? program.readsOf(keyOf(fn) ?? '').flatMap(({ node }) => (program.inTest(node) ? [] : node))
      : [...callersOf(program, fn), ...((name && unresolvedCallsOf(program).get(name)) || [])];
    const kept = passed?.wrapper === fn ? undefined : passed;
    for (const call of callers.filter((caller) => this.mayPass(caller, passed)))
      this.from(call, (isInvocation(call) && this.passedBy(call.expression, fn)) || kept);
    this.fromCallbackUses(fn, isHook || sites.length + callers.length > 0, kept);
  }

  /** Unknown code is assumed to run a callback before its own result is ready. */
  private fromCallbackUses(fn: ts.Node, isCalled: boolean, passed: Passed | undefined): void {
    const { program } = this;
    const mentions = [
      ...(mentionsOf(program).get(fn) ?? []),
      ...(ts.isExpression(fn) || ts.isMethodDeclaration(fn) ? [fn] : []),
    ].map(outermost);
    const isHook = ({ parent }: ts.Node): boolean =>
      isAssignment(parent) && /^on(?!initialized)[a-z]+$/.test(keyOf(parent.left) ?? '');
    // A call that gives the function back, wrapped, is followed where that is called.
    const isGivenBack = (call: ts.Node): boolean => program.flow.functionsOf(call).length > 0 && !isDiscarded(call);
    const callbackUses = mentions
      .filter((mention) => !mayBeData(program, mention))
      .map(withItsOptions)
      .filter(
        (mention) =>
          isArgument(mention) &&
          callsUnknownCode(program, mention.parent as Invocation) &&
          !(isCalled && (ts.isObjectLiteralExpression(mention) || isGivenBack(mention.parent))),
      );
    for (const mention of callbackUses) {
      if ([fn, mention].some((node) => isCompleter(program, node))) this.inOtherMethods.add(fn);
      else this.from(mention.parent, this.passedBy(mention, fn) ?? passed);
    }
    if (mentions.some(isHook)) this.outside ??= fn;
    if (isCalled || callbackUses.length > 0) return;
    if ([fn, ...mentions].some((mention) => isCompleter(program, mention))) this.inOtherMethods.add(fn);
    else if (!isUnused(program, fn)) this.outside ??= fn;
  }
}

export const callPathsOf = memoize((program: Program) =>
  memoize((node: ts.Node): CallPaths => {
    const search = new CallPathSearch(program);
    search.from(node);
    return search;
  }),
);
