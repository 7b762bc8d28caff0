// Checks and effects that a request meets only within a session. A request with none would slip past them.
import { recurse } from '../../../../src/engine/collections.js';
import { isInstanceOf } from '../../../../src/analysis/guards.js';
import { constantTextOf } from '../../../../src/analysis/sources.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  contains,
  descendants,
  fileOf,
  isAccess,
  isArgument,
  isAssignment,
  isEquality,
  isInvocation,
  isWritten,
  keyOf,
  methodCall,
  outermost,
  ownerOf,
  returnedBy,
  rootOf,
  squeezed,
  unwrap,
  type Invocation,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf, isUseOfBinding } from '../../../../src/engine/syntax/scopes.js';
import { calleesOf, callersOf, eagerNodesOf, isMadeForEffect, reachOf } from '../../../../src/mcp/call-graph.js';
import { isInLogCall, isOnlyLogged } from '../../../../src/mcp/logging.js';
import { isExit } from '../../../../src/mcp/origins.js';
import { isBookkeeping, isHandedIn } from '../../facts/bookkeeping.js';
import type { Host } from '../../facts/endpoints.js';
import { Reachability, inSessionReachabilityOf, isLogical } from '../../facts/reachability.js';
import { onlyRecords } from '../../facts/session-metrics.js';
import { messageTestedBy, sessionSignsOf } from '../../facts/session-signs.js';
import { isInExemptingList } from '../../host/facts/list-effect.js';
import { limitsUse, testsExpiry } from './expiry.js';
import { isTimerStart, sessionUpkeepOf } from './session-upkeep.js';
import { handlerNodesOf } from './session-state.js';

const testOf = (node: ts.Node): ts.Node | undefined =>
  ts.isIfStatement(node) ? node.expression : ts.isConditionalExpression(node) ? node.condition : undefined;

/** The operands of `&&`, `||` and `!`, also through a constant that holds the outcome. */
function operandsOf(test: ts.Node, isSettled: (node: ts.Node) => boolean): ts.Node[] {
  const node = unwrap(test);
  if (isSettled(node)) return [];
  if (isAssignment(node) && node.operatorToken.getText() === '=') return operandsOf(node.right, isSettled);
  const [declaration] = bindingOf(node)?.declarations ?? [];
  const isConstant = declaration && declaration.end <= node.pos && !bindingOf(node)!.references.some(isWritten);
  const held = isConstant && ts.isVariableDeclaration(declaration) ? declaration.initializer : undefined;
  const inner = isLogical(node)
    ? [node.left, node.right]
    : ts.isPrefixUnaryExpression(node)
      ? [node.operand]
      : ts.isAwaitExpression(node)
        ? [node.expression]
        : held && [held];
  return inner?.flatMap((operand) => operandsOf(operand, isSettled)) ?? [node];
}

class SessionOnlyCode {
  private readonly sessionless: Reachability;
  private readonly inSession: Reachability;
  private readonly candidates: ts.Node[];
  /** The tests and calls that the request which opens a session has to pass as well. */
  private readonly openingSteps: Set<string>;

  constructor(private readonly host: Host) {
    this.sessionless = new Reachability(sessionSignsOf(host), false, true);
    this.inSession = inSessionReachabilityOf(host);
    const { files, endpoints } = this.sessionless.signs;
    // What a handler does only within a session is its state.
    const inHandlers = new Set(handlerNodesOf(host.program, []));
    this.candidates = host.nodes.filter(
      (node) =>
        files.has(fileOf(node)) &&
        !inHandlers.has(node) &&
        (isInvocation(node) || testOf(node) || ts.isSwitchStatement(node) || isAssignment(node)),
    );
    const opening = this.candidates.filter(
      (node) =>
        !this.sessionless.isDead(node) &&
        this.inSession.isDead(node) &&
        endpoints.some(({ setUp }) => setUp?.nodes.has(node)),
    );
    this.openingSteps = new Set(
      opening.flatMap((node) => operandsOf(testOf(node) ?? node, () => false)).map((node) => this.textOf(node)),
    );
  }

  find(): ts.Node[] {
    const { sessionless, inSession } = this;
    return this.candidates.filter(
      (node) =>
        !inSession.isDead(node) &&
        (sessionless.isDead(node) ? !this.isHarmless(node) : this.isSkippedWithoutSession(node)) &&
        this.isReachedInSession(node),
    );
  }

  /** The text by which two steps count as the same. It leaves out a wrapper's callback, which is checked separately. */
  private textOf(node: ts.Node): string {
    if (!ts.isCallExpression(node) || calleesOf(this.host.program, [node]).length === 0) return squeezed(node);
    const isOwnCode = (given: ts.Node): boolean => {
      const functions = this.host.program.flow.functionsOf(given);
      return (
        functions.length > 0 && functions.every((fn) => ownerOf(fn) === ownerOf(node) && fn.parameters.length === 0)
      );
    };
    // The same check may also be passed the session, where there is one.
    const isRecord = (given: ts.Node): boolean =>
      this.isOfSession(given) && this.sessionless.valueOf(given)!.value === undefined;
    const given = node.arguments.slice(0, node.arguments.findLastIndex((argument) => !isRecord(argument)) + 1);
    const texts = given.map((argument) => (isOwnCode(argument) ? '' : squeezed(argument)));
    return given.length > 0 ? `${squeezed(node.expression)}(${texts.join()})` : squeezed(node);
  }

  private isOfSession(node: ts.Node): boolean {
    return this.sessionless.valueOf(node) !== undefined;
  }

  /** A callee in a file with session code is checked separately. */
  private isLookedAt(callee: ts.Node): boolean {
    return this.sessionless.signs.files.has(fileOf(callee)) && this.sessionless.isDead(callee);
  }

  /** A constant for what a function gave for the id alone. The `if`s by which it chose are judged where they stand. */
  private holdsLookUp(name: ts.Node): boolean {
    const [call] = operandsOf(name, () => false);
    if (!call || !ts.isCallExpression(call) || call.arguments.length === 0) return false;
    const callees = calleesOf(this.host.program, [call]);
    const choosesByIf = (callee: ts.Node): boolean =>
      !eagerNodesOf(callee).some((node) => ts.isConditionalExpression(node) || ts.isTryStatement(node)) &&
      !returnedBy(callee).some(isLogical);
    return (
      call.arguments.every((argument) => this.sessionless.signs.isId(argument)) &&
      callees.length > 0 &&
      callees.every((callee) => this.isLookedAt(callee) && choosesByIf(callee))
    );
  }

  /** A test of the session's own record or id: whose it is, which kind, or how old. With no session there is nothing to ask. */
  private asksAboutSession(node: ts.Node): boolean {
    if (isInvocation(node)) {
      const known = this.sessionless.valueOf(node);
      const given = node.arguments ?? [];
      const takesOnlySession = given.every((argument) => this.isOfSession(argument));
      const callees = calleesOf(this.host.program, [node]);
      if (callees.some(limitsUse)) return false;
      if (callees.length > 0 && callees.every((fn) => testsExpiry(this.sessionless.signs, fn))) return true;
      return known
        ? known.value === undefined || takesOnlySession
        : given.length > 0 && takesOnlySession && sessionUpkeepOf(this.host).isIdle(node);
    }
    if (!ts.isBinaryExpression(node)) return this.isOfSession(node);
    if (isInstanceOf(node) && this.holdsLookUp(node.left)) return true;
    const isCompared =
      isEquality(node) ||
      node.operatorToken.kind === ts.SyntaxKind.InstanceOfKeyword ||
      /\bDate\b|\bnow\b|\.length\b/.test(node.getText());
    return isCompared && descendants(node).some((part) => this.isOfSession(part));
  }

  /** Whether a test asks something that still matters with no session, and that is not asked when one opens. */
  private isGuard(test: ts.Node): boolean {
    const { host } = this;
    const isRouting = (node: ts.Node): boolean =>
      descendants(node).some((part) => constantTextOf(host.program, part)?.startsWith('/'));
    const open = operandsOf(test, (node) => this.inSession.valueOf(node) !== undefined);
    const others = open.filter(
      (node) =>
        !this.asksAboutSession(node) &&
        !this.openingSteps.has(this.textOf(node)) &&
        !(isEquality(node) && isRouting(node)),
    );
    // A setting may switch a question about the session on or off.
    return open.some((node) => this.asksAboutSession(node))
      ? others.some((node) => descendants(node).some((part) => isHandedIn(host, part)))
      : others.length > 0;
  }

  /** A check that every request comes to, and that has its answer at once where there is no session. */
  private isSkippedWithoutSession(node: ts.Node): boolean {
    const test = testOf(node);
    if (!test || !this.isOfSession(test)) return false;
    const steers = (part: ts.Node): boolean =>
      !contains(test, part) && !isInLogCall(part) && (isExit(part) || isInvocation(part) || isAssignment(part));
    return descendants(node, true).some(steers) && this.isGuard(test);
  }

  private isHarmless(node: ts.Node): boolean {
    const { host } = this;
    const test = testOf(node);
    if (test) {
      const refuses = (part: ts.Node): boolean =>
        ts.isReturnStatement(part) || ts.isThrowStatement(part) || (isInvocation(part) && isHandedIn(host, part));
      return !descendants(node, true).some(refuses) || !this.isGuard(test);
    }
    if (this.openingSteps.has(this.textOf(node))) return true;
    if (isAssignment(node))
      return (
        !isAccess(node.left) ||
        !isHandedIn(host, node.left) ||
        this.isOfSession(node.left.expression) ||
        keyOf(node.left) === 'statusCode' ||
        descendants(node.right).some((part) => this.isOfSession(part))
      );
    if (!isInvocation(node)) return false;
    const callees = calleesOf(host.program, [node]);
    return (
      // The test that leads to a `throw` is checked separately.
      ts.isThrowStatement(outermost(node).parent) ||
      isBookkeeping(host, node) ||
      onlyRecords(host, node) ||
      this.onlyKeepsSession(node) ||
      (callees.length > 0 &&
        (callees.every((callee) => this.isLookedAt(callee)) || this.inSession.valueOf(node) !== undefined))
    );
  }

  /** A call that is given nothing but the session, and only notes something down, as when it refreshes an idle timer. */
  private onlyKeepsSession(call: Invocation): boolean {
    const { host } = this;
    const { signs } = this.sessionless;
    const callees = calleesOf(host.program, [call]);
    const given = call.arguments ?? [];
    const isSession = (node: ts.Node): boolean =>
      this.isOfSession(node) || signs.isId(node) || signs.storesIn(node).length > 0;
    const isNote = (node: ts.Node): boolean =>
      !ts.isThrowStatement(node) &&
      (!isInvocation(node) ||
        calleesOf(host.program, [node]).length > 0 ||
        onlyRecords(host, node) ||
        (isBookkeeping(host, node) && !isHandedIn(host, node)) ||
        signs.storesIn(methodCall(node)?.receiver ?? node).length > 0);
    return (
      callees.length > 0 &&
      isMadeForEffect(call) &&
      (given.some(isSession) || this.isOfSession(rootOf(call))) &&
      given.every((node) => isSession(node) || !descendants(node).some((part) => isHandedIn(host, part))) &&
      [...reachOf(host.program, callees)].every((fn) =>
        eagerNodesOf(fn).every((node) => isInLogCall(node) || isNote(node)),
      )
    );
  }

  /** Code that runs only on the answer to a question about the session, or as upkeep of the store. */
  private isExcused(node: ts.Node): boolean {
    const { sessionless, inSession } = this;
    const excuses = (outer: ts.Node): boolean | 'quit' => {
      if (!sessionless.isDead(outer)) return 'quit';
      if (ts.isIfStatement(outer) && testsExpiry(sessionless.signs, ownerOf(outer))) return true;
      if (ts.isIfStatement(outer) && !inSession.valueOf(outer.expression)) return !this.isGuard(outer.expression);
      const isLoop =
        ts.isIterationStatement(outer.parent, false) ||
        (ts.isFunctionLike(outer) && this.isOfSession(methodCall(outer.parent)?.receiver ?? outer));
      return isLoop || ts.isCatchClause(outer) || isTimerStart(outer) || this.isRunByTimer(outer);
    };
    return ts.findAncestor(node, excuses) !== undefined;
  }

  /** A callback of the project's own wrapper around `setTimeout`. */
  private isRunByTimer(fn: ts.Node): boolean {
    const { flow } = this.host.program;
    const handedTo = flow.handedOut.get(fn)?.call;
    const starts = [...callersOf(this.host.program, fn), ...(handedTo ? [handedTo] : [])];
    return isArgument(fn) && starts.length > 0 && starts.every((start) => ts.findAncestor(start, isTimerStart));
  }

  /** Whether a request within a session comes to this code. */
  private isReachedInSession(start: ts.Node): boolean {
    const { flow } = this.host.program;
    return recurse<ts.Node, boolean>(start, false, (node, isReached) => {
      const owner = ownerOf(node);
      if (!ts.isFunctionLike(owner) || this.isExcused(node) || this.inSession.isDead(node)) return false;
      const calls = [...(flow.callers.get(owner) ?? [])];
      if (calls.length > 0 && !flow.handedOut.has(owner)) return calls.some(isReached);
      return owner.parameters.length > 0 || (isInvocation(owner.parent) && isReached(owner.parent));
    });
  }
}

export function sessionOnlyCode(host: Host): ts.Node[] {
  const found = new SessionOnlyCode(host).find();
  const isPartOf = (outer: ts.Node, node: ts.Node): boolean =>
    outer !== node &&
    (contains(outer, node) || calleesOf(host.program, descendants(outer, true)).includes(ownerOf(node)));
  const whole = found.filter((node) => !found.some((outer) => isPartOf(outer, node) && !isPartOf(node, outer)));
  return whole.map((node) => testOf(node) ?? node);
}

/** The tests for the handshake whose outcome goes where it cannot be followed, or that cannot be widened. */
export function untracedHandshakes(host: Host): ts.Node[] {
  const { program } = host;
  const { handshakeTests, files, endpoints } = sessionSignsOf(host);
  const isFollowed = (node: ts.Node): boolean => {
    const { parent } = outermost(node);
    if (isLogical(parent) || ts.isPrefixUnaryExpression(parent)) return isFollowed(parent);
    return (
      ts.isStatement(parent) ||
      ts.isConditionalExpression(parent) ||
      ts.isVariableDeclaration(parent) ||
      ts.isArrowFunction(parent) ||
      isOnlyLogged(program, node)
    );
  };
  const isOtherTest = (node: ts.Node): boolean =>
    ts.isStringLiteralLike(node)
      ? node.text === 'initialize' &&
        !ts.isVariableDeclaration(node.parent) &&
        !ts.isTypeNode(node.parent) &&
        !isOnlyLogged(program, node) &&
        !(ts.isPropertyAssignment(node.parent) && keyOf(node.parent) === 'method')
      : ts.isIdentifier(node) &&
        !ts.findAncestor(node, ts.isImportDeclaration) &&
        isUseOfBinding(node) &&
        /^(isInitializeRequest|InitializeRequestSchema)$/.test(program.sdkNameOf(node) ?? '');
  const isInTest = (node: ts.Node): boolean =>
    ts.findAncestor(node, (outer) => handshakeTests.has(outer)) !== undefined;
  const near = (node: ts.Node): boolean =>
    files.has(fileOf(node)) || endpoints.some(({ setUp }) => setUp?.nodes.has(node));
  return [
    ...[...handshakeTests].filter(
      (test) => !isOnlyLogged(program, test) && (!isFollowed(test) || !messageTestedBy(program, test)),
    ),
    ...host.nodes.filter(
      (node) => near(node) && isOtherTest(node) && !isInTest(node) && !isInExemptingList(host, node),
    ),
  ];
}
