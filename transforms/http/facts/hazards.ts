// The proof that code which runs when a session opens may run for each request. It accepts only what is listed here.
import { Value } from '../../../src/analysis/flow/cells.js';
import { GLOBAL } from '../../../src/analysis/flow/flow.js';
import { ingredientsOf, textPartsOf } from '../../../src/analysis/ingredients.js';
import { isDynamicImport } from '../../../src/analysis/loads.js';
import { assignedBy, stepsOfLocalWrite } from '../../../src/analysis/local-writes.js';
import type { Memo } from '../../../src/analysis/memoization.js';
import { writeAt } from '../../../src/analysis/writes.js';
import { closure, memoize, unique } from '../../../src/engine/collections.js';
import { isIgnoredByComment } from '../../../src/engine/ignore-comments.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  bodyOf,
  contains,
  descendants,
  invocationOf,
  isAccess,
  isAssignment,
  isInvocation,
  isWritten,
  keyOf,
  literalText,
  methodCall,
  outermost,
  ownerOf,
  parametersOf,
  rootOf,
  squeezed,
  type Invocation,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf, isGlobal, isUseOfBinding } from '../../../src/engine/syntax/scopes.js';
import { calleesOf, callersOf } from '../../../src/mcp/call-graph.js';
import { isLogCall, isOnlyLogged } from '../../../src/mcp/logging.js';
import { conditionsOf } from '../../../src/mcp/origins.js';
import type { Program } from '../../../src/mcp/program.js';
import { onlyComputes } from '../../../src/mcp/purity.js';
import { hasRole, isServer } from '../../../src/mcp/sdk/roles.js';
import { isHttpTransport } from '../../../src/mcp/serving.js';
import { realValuesOf } from '../../questions/facts/constants.js';
import { effectOfCall, isOnSchema } from '../../stdio/facts/call-effects.js';
import {
  isOfClient,
  isOfFiles,
  isReadingMethod,
  makesNoState,
  outcomeOfLibraryCall,
  type Outcome,
} from '../../stdio/facts/libraries.js';
import { Rerun } from '../../stdio/facts/rerun.js';
import {
  fillsCache,
  identitiesOf,
  isCacheOfProcess,
  isPerRequest,
  isStartUp,
  readingAt,
  type Identity,
  type Reading,
} from './changing-state.js';
import { isTimerStart } from './machinery.js';
import { endsChain, isPassedOn, memberChainsOf, type MemberChain } from './member-chains.js';
import { holdsMessage, isSameForEachRequest, isUsedAsAnyMessage } from './opening-request.js';
import { insertionAt } from './session-signs.js';

export interface Hazard {
  node: ts.Node;
  /**
   * `lasting`: it is known to leave something behind, or to use something up. `unproven`: it is not known to be
   * harmless. `varying`: it reads what changes, such as the clock, a file or a list that handlers add to. `request`: it
   * reads a part of the request that later requests need not repeat. `held`: a function changes one of its variables
   * later.
   */
  kind: 'lasting' | 'unproven' | 'varying' | 'request' | 'held';
}

/** Whether a value, or what is read from it, ends up in log lines and nowhere else. */
export function isLogged(program: Program, node: ts.Node): boolean {
  const next = accessOn(node) ?? invocationOf(node);
  return isOnlyLogged(program, node) || (next !== undefined && isLogged(program, next));
}

const logCallsOf = memoize((program: Program) => program.invocations.filter(isLogCall));

const isMadeByCall = (made: Identity): made is ts.Node => !(made instanceof Value);

/** The package's own manifest ships with its code. */
const readsManifest = (program: Program, call: Invocation): boolean =>
  ingredientsOf(program, call.arguments?.slice(0, 1) ?? [], (node) =>
    isInvocation(node) ? (node.arguments ?? []) : textPartsOf(node),
  ).some((part) => literalText(part)?.endsWith('package.json'));

/** What a call does by itself, apart from the project's own code that it runs. */
export function outcomeOfCall(program: Program, call: Invocation): Outcome {
  const method = methodCall(call);
  const isUniversal = /^(bind|then|catch|finally)$/.test(method?.name ?? '');
  const isSuper = call.expression.kind === ts.SyntaxKind.SuperKeyword;
  if (
    isUniversal ||
    isSuper ||
    isDynamicImport(call) ||
    isOnSchema(program, call) ||
    rootOf(call).getText() === 'console'
  )
    return 'same';
  if (ts.isNewExpression(call) && program.withRole(call, 'transport').some(isHttpTransport)) return 'same';
  const callees = realValuesOf(program, /^(call|apply)$/.test(method?.name ?? '') ? method!.receiver : call.expression);
  if (callees.length === 0) return isReadingMethod(call) ? 'same' : 'unknown';
  const outcomes = callees.map((callee): Outcome => {
    if (callee.kind === 'external' || callee.kind === 'opaque') {
      const outcome = outcomeOfLibraryCall(callee, call);
      return outcome === 'varies' && isOfFiles(callee) && readsManifest(program, call) ? 'same' : outcome;
    }
    if (!hasRole(callee, 'member') || !callee.owner) return 'same';
    return hasRole(callee.owner, 'client') || effectOfCall(program, call) === 'fallible' ? 'unknown' : 'same';
  });
  return (['lasts', 'unknown', 'varies'] as const).find((outcome) => outcomes.includes(outcome)) ?? 'same';
}

/** Some code with all that it runs: its callbacks too, and whatever only looks like the filling of a cache. */
class Execution {
  readonly run: Rerun;
  private readonly skipped: Set<ts.Node>;

  constructor(
    private readonly program: Program,
    roots: readonly ts.Node[],
    private readonly left: ReadonlySet<ts.Node>,
  ) {
    this.skipped = new Set(left);
    this.run = new Rerun(program, this.skipped);
    const pending = [...roots];
    let memos = 0;
    for (const root of pending) {
      pending.push(...this.run.run(root).flatMap((node) => this.callbacksOf(node)));
      for (const memo of this.run.memos.slice(memos)) pending.push(...this.partsToRun(memo));
      memos = this.run.memos.length;
    }
  }

  private callbacksOf(node: ts.Node): ts.Node[] {
    const { program } = this;
    if (!isInvocation(node) || isTimerStart(node as ts.Node)) return [];
    const callees = realValuesOf(program, node.expression);
    // These keep a function for later. It then runs as often as it did.
    const keeps = (callee: Value): boolean =>
      callee.kind === 'modelled' || isOfClient(callee) || (callee.module !== GLOBAL && onlyComputes(callee));
    const isOwn = callees.every(({ kind }) => kind === 'function' || kind === 'class');
    const given =
      isOwn || callees.some(keeps)
        ? []
        : (node.arguments ?? []).flatMap((argument) => program.flow.functionsOf(argument));
    return [
      ...given,
      ...(isLogCall(node) && !node.arguments.some((argument) => this.left.has(argument))
        ? calleesOf(program, [node])
        : []),
    ].flatMap((fn) => [...parametersOf(fn), bodyOf(fn)!]);
  }

  private partsToRun(memo: Memo): ts.Node[] {
    if (isCacheOfProcess(this.program, memo)) return [];
    const parts = [memo.guard, ...memo.once].filter((part) => !this.left.has(part));
    for (const part of parts) this.skipped.delete(part);
    return parts.flatMap((part) => (isAssignment(part) ? [part.right, part.left] : part));
  }
}

class Proof {
  private readonly opening: Rerun;
  /** What loggers do, and what is worked out for them alone. */
  private readonly logging: Rerun;
  /** What every request works out, and the opening code then uses. */
  private readonly prepared: Rerun;
  /** The functions that are under way while the code runs. */
  private readonly around: Set<ts.Node>;

  constructor(
    private readonly program: Program,
    private readonly roots: readonly ts.Node[],
    private readonly skipped: ReadonlySet<ts.Node>,
  ) {
    const callersOrHolder = (fn: ts.Node): ts.Node[] => {
      const callers = callersOf(program, fn).map(ownerOf);
      return callers.length === 0 && bodyOf(fn) && isPerRequest(program, ownerOf(fn)) ? [ownerOf(fn)] : callers;
    };
    this.around = new Set(
      [...closure(roots.map(ownerOf), callersOrHolder)].filter((fn) => bodyOf(fn) && !isStartUp(program, fn)),
    );
    const unlogged = new Set([...skipped, ...logCallsOf(program).flatMap((call) => [...call.arguments])]);
    this.opening = new Execution(program, roots, unlogged).run;
    const logs = [...this.opening.nodes].filter(isLogCall);
    this.logging = new Execution(program, logs, skipped).run;
    this.prepared = new Execution(program, this.inputs(), unlogged).run;
  }

  /** With those in the functions that the code only creates, since these hold on to them. */
  private namesIn(code: ts.Node): ts.Node[] {
    const isLeft = (node: ts.Node): boolean => !ts.findAncestor(node, (outer) => this.skipped.has(outer));
    return descendants(code).filter(
      (node) => isUseOfBinding(node) && !isWritten(node) && isLeft(node) && !isLogged(this.program, node),
    );
  }

  /** The expressions that gave their values to the request's variables which the code reads. */
  private inputs(): ts.Node[] {
    const { program, opening, around } = this;
    const givenTo = (declaration: ts.Node): ts.Node[] => {
      const variable = ts.findAncestor(
        declaration,
        (outer) => ts.isVariableDeclaration(outer) || ts.isParameter(outer),
      );
      if (!variable || opening.nodes.has(declaration) || !around.has(ownerOf(declaration))) return [];
      if (!ts.isParameter(variable)) return [(variable as ts.VariableDeclaration).initializer ?? []].flat();
      const position = parametersOf(variable.parent).indexOf(variable);
      return callersOf(program, variable.parent).flatMap((call) => (call as Invocation).arguments?.[position] ?? []);
    };
    const sourcesOf = (name: ts.Node): ts.Node[] => {
      const { declarations, references } = bindingOf(name)!;
      const isOfRequest = declarations.some((declaration) => around.has(ownerOf(declaration)));
      const writes = isOfRequest ? references.filter(isWritten).map((target) => outermost(target).parent) : [];
      return [
        ...declarations.flatMap(givenTo),
        ...writes.filter((write) => !opening.nodes.has(write)).flatMap((write) => [write, ...conditionsOf(write)]),
      ];
    };
    const sources = closure<ts.Node>(this.roots, (code) =>
      this.namesIn(code)
        .filter((name) => !holdsMessage(program, name))
        .flatMap(sourcesOf),
    );
    return [...sources].filter(
      (code) => !this.roots.includes(code) && !ts.findAncestor(code, (outer) => this.skipped.has(outer)),
    );
  }

  private requestChainsOf(node: ts.Node): MemberChain[] {
    const values = realValuesOf(this.program, node);
    if (values.length > 0 && !values.some(({ kind }) => kind === 'opaque' || kind === 'string' || kind === 'primitive'))
      return [];
    return memberChainsOf(this.program)(node).filter(
      ({ root }) => ts.isParameter(root) && this.around.has(root.parent),
    );
  }

  /** A call on the request or the response, or on what such a call gave. */
  private isOnRequest(node: ts.Node): boolean {
    return (
      this.requestChainsOf(node).length > 0 || (rootOf(node) !== node && this.requestChainsOf(rootOf(node)).length > 0)
    );
  }

  private isOwn(made: Identity): boolean {
    const runs = [this.opening, this.logging, this.prepared];
    return isMadeByCall(made)
      ? this.around.has(ownerOf(made)) || runs.some(({ nodes }) => nodes.has(made))
      : runs.some((run) => run.makes(made));
  }

  /** A variable of the request may take the new session, or a value that only the same code reads. */
  private staysWithin(name: ts.Node): boolean {
    const { program, opening, logging } = this;
    const holdsSession = program.flow
      .lineageOf(name)
      .some((value) => [value, ...value.contents.values].some((part) => isServer(part) || hasRole(part, 'transport')));
    const isInside = (use: ts.Node): boolean =>
      ts.findAncestor(
        use,
        (outer) => opening.nodes.has(outer) || logging.nodes.has(outer) || this.skipped.has(outer),
      ) !== undefined;
    return (
      holdsSession ||
      bindingOf(name)!.references.every((use) => isWritten(use) || isInside(use) || isLogged(program, use))
    );
  }

  /** Whether a write counts, or uses something up, as opposed to setting the same again. */
  private accumulates(site: ts.Node): boolean {
    const { program } = this;
    const target = assignedBy(site);
    const name = methodCall(site)?.name;
    const value = isAssignment(site) ? site.right : insertionAt(site)?.value;
    if (value && program.withRole(value, 'mcp-server', 'server', 'transport').length > 0) return false;
    if (
      target &&
      bindingOf(target)?.references.every((use) => (isWritten(use) && !isReadToo(use)) || isLogged(program, use))
    )
      return false;
    if (name ? !/^(set|add|assign|sort)$/.test(name) : !isAssignment(site) || site.operatorToken.getText() !== '=')
      return true;
    const marks =
      name === 'add' ||
      (value !== undefined && /^(true|false|\d+|Date\.now\(\)|newDate\(\))$|[-+]1$/.test(squeezed(value)));
    return marks && this.readings().some(({ changes }) => changes.includes(site));
  }

  private effectAt(node: ts.Node, run: Rerun): Hazard | undefined {
    const { program } = this;
    const ofWrite = (site: ts.Node): Hazard | undefined =>
      fillsCache(program, site) && !run.memos.some((memo) => memo.once.some((part) => contains(part, site)))
        ? undefined
        : { node: site, kind: this.accumulates(site) ? 'lasting' : 'unproven' };
    if (isUseOfBinding(node) && isWritten(node)) {
      const site = outermost(node).parent;
      if (!run.isOuterVariable(node)) return undefined;
      if (!bindingOf(node)!.declarations.every((declaration) => this.isOwn(declaration))) return ofWrite(site);
      return this.staysWithin(node) ? undefined : { node: site, kind: 'unproven' };
    }
    if (isGlobal(node) && isWritten(node)) return ofWrite(outermost(node).parent);
    if (ts.isTaggedTemplateExpression(node))
      return realValuesOf(program, node.tag).every((tag) => tag.kind === 'external' && makesNoState(tag))
        ? undefined
        : { node, kind: 'unproven' };
    if (isInvocation(node) && (isLogCall(node) || isOnSchema(program, node) || this.isOnRequest(node.expression)))
      return undefined;
    const write = writeAt(program, node);
    if (write) {
      const { site, target, key } = write;
      if (this.isOnRequest(target)) return key === 'statusCode' ? undefined : { node: site, kind: 'unproven' };
      const objects = identitiesOf(program, target);
      const isOwn =
        methodCall(site)?.name === 'sort' ||
        run.isNewObject(target) ||
        program.withRole(target, 'mcp-server', 'server', 'transport').length > 0 ||
        stepsOfLocalWrite(program, site) !== undefined ||
        (objects.length > 0 &&
          objects.every(
            (made) => this.isOwn(made) || (!isMadeByCall(made) && !made.node && !run.isOuterVariable(rootOf(target))),
          ));
      if (!isOwn) return ofWrite(site);
      if (!isInvocation(node) || objects.some((made) => !isMadeByCall(made))) return undefined;
    }
    if (!isInvocation(node) || this.configuresOwnClient(node)) return undefined;
    const outcome = outcomeOfCall(program, node);
    return outcome === 'lasts'
      ? { node, kind: 'lasting' }
      : outcome === 'unknown'
        ? { node, kind: 'unproven' }
        : undefined;
  }

  private configuresOwnClient(call: Invocation): boolean {
    const { program } = this;
    const client = realValuesOf(program, call.expression).find(isOfClient);
    const chains = client ? memberChainsOf(program)(call.expression) : [];
    return (
      chains.length > 0 &&
      chains.every(
        ({ root, steps }) =>
          this.isOwn(root) && /^(interceptors|defaults|use|setHeaders?)$/.test(keyOf(steps[0] ?? root) ?? ''),
      )
    );
  }

  private readings(): Reading[] {
    return (this.found ??= this.evaluated().flatMap(
      (node) => readingAt(this.program, node, (made) => this.isOwn(made)) ?? [],
    ));
  }
  private found: Reading[] | undefined;

  private evaluated(): ts.Node[] {
    return unique([...this.opening.nodes, ...this.prepared.nodes]);
  }

  /** A property of an object that another package keeps up to date, such as the size of a pool. */
  private readsForeignState(node: ts.Node): boolean {
    const { program } = this;
    const isStateful = (value: Value): boolean =>
      value.kind === 'opaque' && !value.node && !makesNoState(value) && !isOfClient(value);
    return (
      isAccess(node) &&
      !invocationOf(node) &&
      endsChain(node) &&
      realValuesOf(program, node.expression).some(isStateful) &&
      memberChainsOf(program)(node).some(
        ({ root, steps }) => ts.isNewExpression(root) && steps.length > 0 && !this.isOwn(root),
      )
    );
  }

  /** A variable of the code's own that a function changes later, once the code has returned. */
  private heldAt(node: ts.Node): ts.Node | undefined {
    const references =
      ts.isVariableDeclaration(node) || ts.isParameter(node) ? (bindingOf(node.name)?.references ?? []) : [];
    const live = references.filter((use) => !ts.findAncestor(use, (outer) => this.skipped.has(outer)));
    const late = live.find((use) => isWritten(use) && ownerOf(use) !== ownerOf(node) && !this.opening.nodes.has(use));
    return late && live.some((use) => !isWritten(use) && !isLogged(this.program, use))
      ? outermost(late).parent
      : undefined;
  }

  effects(): Hazard[] {
    const { opening, logging } = this;
    return [
      ...[...opening.nodes].flatMap((node) => this.effectAt(node, opening) ?? []),
      ...[...logging.nodes]
        .flatMap((node) => this.effectAt(node, logging) ?? [])
        .map(({ node }): Hazard => ({ node, kind: 'unproven' })),
    ];
  }

  inputsAndState(): Hazard[] {
    const { program } = this;
    const used = this.evaluated().filter((node) => !isLogged(program, node));
    const varies = (node: ts.Node): boolean =>
      isInvocation(node)
        ? !isLogCall(node) &&
          !this.isOnRequest(node.expression) &&
          !this.configuresOwnClient(node) &&
          outcomeOfCall(program, node) !== 'same'
        : this.readsForeignState(node);
    const held = [...this.opening.nodes].filter(bodyOf).flatMap((fn) => (this.skipped.has(fn) ? [] : descendants(fn)));
    const isReadOnce = (node: ts.Node): boolean =>
      holdsMessage(program, node)
        ? !isPassedOn(program, node) && !isUsedAsAnyMessage(program, node)
        : endsChain(node) &&
          !(isPassedOn(program, node) && this.isWholeOfRequest(node)) &&
          this.requestChainsOf(node).some((chain) => !isSameForEachRequest(program, node, chain));
    const ofRequest = [...used, ...held].filter((node) => isReadOnce(node) && !isLogged(program, node));
    const as =
      (kind: Hazard['kind']) =>
      (node: ts.Node): Hazard => ({ node, kind });
    return [
      ...ofRequest.map((node) => invocationOf(node) ?? node).map(as('request')),
      ...this.readings()
        .map(({ node }) => node)
        .filter((node) => !isLogged(program, node))
        .map(as('varying')),
      ...used.filter(varies).map(as('varying')),
      ...[...this.opening.nodes].flatMap((node) => this.heldAt(node) ?? []).map(as('held')),
    ];
  }

  /** The request, its headers or its body. What is read from them is judged where that happens. */
  private isWholeOfRequest(node: ts.Node): boolean {
    return this.requestChainsOf(node).every(({ steps }) =>
      steps.every((step) => /^(req|raw|request|headers|body)$/.test(keyOf(step) ?? '')),
    );
  }
}

const isReadToo = (use: ts.Node): boolean => !ts.isExpressionStatement(outermost(outermost(use).parent).parent);

const NOTHING_SKIPPED: ReadonlySet<ts.Node> = new Set();

/** What some code does, besides computing, reading, logging and answering the request. `skipped` is not looked into. */
export const effectsOf = (program: Program, code: readonly ts.Node[], skipped = NOTHING_SKIPPED): Hazard[] =>
  new Proof(program, code, skipped).effects();

/**
 * What stands against running `opening` for each request, where it ran once for each session. With none, that is proven
 * safe. `skipped` is the code that goes with the sessions, or never runs without one: it is not looked into.
 */
export function hazardsOf(program: Program, opening: readonly ts.Node[], skipped = NOTHING_SKIPPED): Hazard[] {
  const proof = new Proof(program, opening, skipped);
  const all = [...proof.effects(), ...proof.inputsAndState()];
  return all.filter(
    ({ node }, index) =>
      all.findIndex((other) => other.node === node) === index &&
      !isIgnoredByComment(node.getSourceFile(), node.getStart(), 'session-state'),
  );
}
