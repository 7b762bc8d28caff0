// The code that goes when a host has no sessions: what can no longer run, and what only that code used.
import { UnusedCode } from '../../../../src/analysis/unused-code.js';
import { unique } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  contains,
  descendants,
  isAssignment,
  isInlineFunction,
  isInvocation,
  isRepeatable,
  isWritten,
  keyOf,
  literalText,
  methodCall,
  outermost,
  ownerOf,
  returnedBy,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf, isGlobal, isUseOfBinding } from '../../../../src/engine/syntax/scopes.js';
import { callersOf } from '../../../../src/mcp/call-graph.js';
import { isLogCall, isOnlyLogged } from '../../../../src/mcp/logging.js';
import type { Host } from '../../facts/endpoints.js';
import { isLogical, sessionlessReachabilityOf, type Reachability } from '../../facts/reachability.js';
import { isSessionMethod, routesOf, type Route } from '../../facts/routes.js';
import { removeDeadModules } from './dead-modules.js';
import { truthOfHandshakeCheck } from './handshake-checks.js';
import { sessionUpkeepOf, type SessionUpkeep } from './session-upkeep.js';
import { messageLogsOf, withEmptiedCode } from './message-logs.js';
import { codeOfRoute } from './session-routes.js';

/** An `if`, a `?:` or a logical expression, of which one part is left, or none. */
export interface Fold {
  whole: ts.Node;
  kept: ts.Node | undefined;
}

/** A `let` that is now assigned once, and can be declared there. */
export interface Merge {
  declaration: ts.VariableDeclaration;
  assignment: ts.BinaryExpression;
}

/** A listener for a signal matters even when it is empty: it keeps the process alive. */
const CLOSE_HOOKS = /^(addHook (onClose|preClose)|(on|once) (close|finish|exit|beforeExit))$/;

/** Marks parts of log lines as removed in `unusedCode`, and returns the branches of an `if` that this empties. */
export function dropLogs(host: Host, parts: readonly ts.Node[], unusedCode: UnusedCode): Fold[] {
  return parts.flatMap((part) => {
    const code = ts.isStatement(part) ? withEmptiedCode(part, (test) => sessionUpkeepOf(host).isIdle(test)) : part;
    const isBranch = ts.isIfStatement(code.parent);
    if (isBranch) unusedCode.drop(code);
    else unusedCode.remove(code);
    return isBranch ? { whole: code, kept: undefined } : [];
  });
}

export class DeadCode {
  readonly unusedCode: UnusedCode;
  readonly folds: Fold[] = [];
  readonly merges: Merge[] = [];
  /** Counts of sessions, which are now 0. */
  readonly counts: ts.Node[] = [];
  /** The GET and DELETE routes that served only sessions. */
  readonly deadRoutes: Route[];
  private readonly reachability: Reachability;
  private readonly upkeep: SessionUpkeep;

  /** `keepsRoute` says which dead routes keep the rest of their handler. The caller replaces the other handlers. */
  constructor(
    readonly host: Host,
    keepsRoute: (route: Route) => boolean,
  ) {
    this.reachability = sessionlessReachabilityOf(host);
    this.upkeep = sessionUpkeepOf(host);
    this.unusedCode = new UnusedCode(host.program, (code) => this.upkeep.isIdle(code));
    this.deadRoutes = routesOf(host.program).filter((route) => this.isDeadRoute(route));
    for (const route of this.deadRoutes) if (!keepsRoute(route)) this.unusedCode.drop(route.call.arguments.at(-1)!);
    for (const member of this.reachability.signs.options) this.unusedCode.remove(member);
    if (!host.endpoints.some(({ isMigrated }) => isMigrated))
      this.folds.push(...dropLogs(host, messageLogsOf(host), this.unusedCode));
    for (const source of host.nodes.filter(ts.isSourceFile)) this.visit(source);
    this.unusedCode.sweep();
    this.findMerges();
    this.unusedCode.sweep();
    this.pruneClasses();
    this.removeStoreMembers();
    this.removeIdleSteps();
    removeDeadModules(host.program, this.unusedCode, (code) => this.upkeep.isIdle(code));
  }

  /** A use of sessions that would be left in code that runs, with nothing behind it. */
  get danglingUse(): ts.Node | undefined {
    const tests = [...this.reachability.signs.handshakeTests].filter((test) => !isOnlyLogged(this.host.program, test));
    return (
      tests.find((test) => !this.unusedCode.isGone(test) && !this.isUnreached(test)) ?? this.unusedCode.unremovable[0]
    );
  }

  /** Whether code is in a function that stays, and that nothing calls any more. */
  isUnreached(node: ts.Node, seen: readonly ts.Node[] = []): boolean {
    const fn = ts.findAncestor(node, ts.isFunctionLike);
    if (!fn || seen.includes(fn)) return false;
    const calls = callersOf(this.host.program, fn);
    const isOver = (call: ts.Node): boolean => this.unusedCode.isGone(call) || this.isUnreached(call, [...seen, fn]);
    return calls.length > 0
      ? calls.every(isOver)
      : isInlineFunction(fn)
        ? isOver(fn.parent)
        : !this.host.program.flow.handedOut.has(fn) && this.upkeep.isUpkeepFunction(fn);
  }

  /** A class that is still in use loses the methods that only kept sessions, or else the dead code in them. */
  private pruneClasses(): void {
    const { host, unusedCode, upkeep, reachability } = this;
    const { program } = host;
    const isInUse = (owner: ts.Node): boolean =>
      host.nodes.some(
        (node) =>
          ts.isNewExpression(node) &&
          !unusedCode.isGone(node) &&
          program.flow.valuesOf(node).some((value) => value.node === owner),
      );
    const methods = host.nodes
      .filter((node) => (ts.isMethodDeclaration(node) || ts.isGetAccessor(node)) && ts.isClassLike(node.parent))
      .filter((method) => !(method.parent as ts.ClassLikeDeclaration).heritageClauses && keyOf(method) !== undefined)
      .filter((method) => (reachability.isDead(method) || upkeep.isUpkeepFunction(method)) && isInUse(method.parent));
    const usesOf = (method: ts.Node): ts.Node[] =>
      program
        .readsOf(keyOf(method)!)
        .filter(({ receiver }) => program.flow.lineageOf(receiver).some(({ node }) => node === method.parent))
        .map(({ node }) => node);
    const used = methods.filter((method) => usesOf(method).length > 0);
    const removeUnused = (): void => {
      unusedCode.sweep();
      const unused = used.find(
        (method) =>
          !unusedCode.isGone(method) &&
          usesOf(method).every((use) => unusedCode.isGone(use) || this.counts.includes(use)),
      );
      if (!unused) return;
      unusedCode.remove(unused);
      removeUnused();
    };
    const constructors = host.nodes
      .filter(ts.isConstructorDeclaration)
      .filter((made) => made.body && !unusedCode.isGone(made) && upkeep.isUpkeepFunction(made) && isInUse(made.parent));
    for (const { body } of constructors) this.visit(body!);
    removeUnused();
    for (const method of used) {
      if (unusedCode.isGone(method) || reachability.isDead(method) || usesOf(method).some((use) => program.inTest(use)))
        continue;
      this.visit(bodyOf(method)!);
      removeUnused();
    }
    for (const made of constructors)
      if (!made.modifiers && [...made.parameters, ...made.body!.statements].every((part) => unusedCode.isGone(part)))
        unusedCode.remove(made);
  }

  /** A store that is one member of an object, as in `{ streamable: {}, sse: {} }`, goes with its line in the type. */
  private removeStoreMembers(): void {
    const { host, unusedCode } = this;
    for (const { node } of this.reachability.signs.stores.keys()) {
      const member = node && outermost(node).parent;
      const key = member && ts.isPropertyAssignment(member) && !unusedCode.isGone(member) ? keyOf(member) : undefined;
      if (key === undefined || !host.program.readsOf(key).every((read) => unusedCode.isGone(read.node))) continue;
      const isNamesake = (other: ts.Node): boolean =>
        other !== member && (ts.isObjectLiteralElement(other) || ts.isPropertySignature(other)) && keyOf(other) === key;
      const [signature, ...others] = host.program.nodes.filter(isNamesake);
      if (
        others.length > 0 ||
        (signature &&
          !(ts.isPropertySignature(signature) && host.program.flow.valuesOf(signature.type ?? signature).length > 0))
      )
        continue;
      for (const part of [member!, ...(signature ? [signature] : [])]) unusedCode.remove(part);
      unusedCode.sweep();
    }
  }

  /** A log line that only gave the count, a hook for closing that is now empty, and a `return` that now ends its function. */
  private removeIdleSteps(): void {
    const { unusedCode, counts, folds } = this;
    const isLeft = (node: ts.Node): boolean => !unusedCode.isGone(node);
    const remove = (step: ts.Node): void => {
      if (ts.isStatement(step) && 'statements' in step.parent && isLeft(step)) unusedCode.remove(step);
    };
    for (const log of counts.flatMap((count) => ts.findAncestor(count, isLogCall) ?? [])) {
      const names = log.arguments
        .flatMap((given) => descendants(given))
        .filter((node) => isUseOfBinding(node) || isGlobal(node) || isInvocation(node));
      const isAlone =
        ts.isBlock(log.parent.parent) &&
        !ts.isFunctionLike(log.parent.parent.parent) &&
        log.parent.parent.statements.filter(isLeft).length === 1;
      if (
        !names.some(isLeft) &&
        !isAlone &&
        /session|transport|connection|client/i.test(
          log.arguments
            .flatMap((given) => descendants(given))
            .filter(ts.isTemplateLiteralToken)
            .map(({ text }) => text)
            .join() + (literalText(log.arguments[0]) ?? ''),
        )
      )
        remove(log.parent);
    }
    for (const fn of unique([...unusedCode.removed].map(ownerOf)).filter(isInlineFunction)) {
      const adding = methodCall(fn.parent);
      const event = adding && `${adding.name} ${literalText(adding.call.arguments[0])}`;
      const isEmptied = ts.isBlock(fn.body) && !fn.body.statements.some(isLeft) && fn.parameters.length === 0;
      if (isEmptied && CLOSE_HOOKS.test(event ?? '') && isRepeatable(adding!.receiver)) remove(fn.parent.parent);
    }
    for (const { kept } of folds) {
      const last = kept && ts.isBlock(kept) && kept.statements.length > 1 ? kept.statements.at(-1)! : undefined;
      if (last && ts.isReturnStatement(last) && !last.expression && this.endsFunction(last)) remove(last);
    }
    unusedCode.sweep();
  }

  /** Whether nothing is left to run after a statement. */
  private endsFunction(step: ts.Node): boolean {
    const { parent } = step;
    const fold = this.folds.find(({ kept }) => kept === step);
    if (fold) return this.endsFunction(fold.whole);
    if (ts.isTryStatement(parent)) return this.endsFunction(parent);
    return ts.isBlock(parent)
      ? parent.statements.every((other) => other.pos <= step.pos || this.unusedCode.isGone(other)) &&
          this.endsFunction(parent)
      : ts.isFunctionLike(parent) && !returnedBy(parent).some((result) => !this.unusedCode.isGone(result));
  }

  private isDeadRoute(route: Route): boolean {
    const { method } = route;
    if (!isSessionMethod(method)) return false;
    const reach = codeOfRoute(this.host.program, route);
    const isReached = (node: ts.Node): boolean => reach.has(ts.findAncestor(node, ts.isFunctionLike)!);
    const { endpoints, headerReads } = this.reachability.signs;
    const served = this.host.endpoints
      .flatMap(({ made, requests }) => [made, ...requests.map((found) => found.call)])
      .filter(isReached);
    const endsSession = method === 'delete' && [...headerReads].some(isReached) && endpoints.length > 0;
    const isOver = (node: ts.Node): boolean =>
      this.reachability.isDead(node) || this.reachability.valueOf(methodCall(node)?.receiver ?? node) !== undefined;
    return (served.length > 0 || endsSession) && served.every(isOver);
  }

  private fold(whole: ts.Node, kept: ts.Node | undefined): void {
    this.folds.push({ whole, kept });
    const dropOthers = (node: ts.Node): void => {
      if (node === kept) return;
      if (kept && contains(node, kept)) ts.forEachChild(node, dropOthers);
      else this.unusedCode.drop(node);
    };
    ts.forEachChild(whole, dropOthers);
    if (kept) this.visit(kept);
  }

  /** The branch that runs, through any `else if`. */
  private branchOf(statement: ts.Statement | undefined): ts.Statement | undefined {
    if (!statement || !ts.isIfStatement(statement) || !this.isSettled(statement.expression)) return statement;
    const taken = this.truthOf(statement.expression) ? statement.thenStatement : statement.elseStatement;
    return this.unusedCode.isGone(taken) || (taken && ts.isBlock(taken) && taken.statements.length === 0)
      ? undefined
      : this.branchOf(taken);
  }

  private truthOf(test: ts.Node): boolean | undefined {
    return this.reachability.truthOf(test) ?? truthOfHandshakeCheck(this.reachability, test);
  }

  private isSettled(test: ts.Node): boolean {
    return this.truthOf(test) !== undefined && this.upkeep.isIdle(test);
  }

  private visit(node: ts.Node, isLogged = false): void {
    const { reachability, upkeep, unusedCode } = this;
    if (unusedCode.isGone(node) || ts.isTypeNode(node)) return;
    // These are left whole, or go whole once nothing uses them.
    if (bodyOf(node) && (reachability.isDead(node) || (!isInlineFunction(node) && upkeep.isUpkeepFunction(node))))
      return;
    const isListed =
      ts.isBlock(node.parent ?? node) ||
      ts.isSourceFile(node.parent ?? node) ||
      ts.isCaseOrDefaultClause(node.parent ?? node);
    if (isListed && ts.isStatement(node) && !ts.isFunctionDeclaration(node) && !ts.isClassDeclaration(node)) {
      const isDeclaration = ts.isVariableStatement(node) || ts.isExportAssignment(node) || ts.isImportDeclaration(node);
      if (reachability.isDead(node) || (!isDeclaration && upkeep.isUpkeepStatement(node)))
        return unusedCode.remove(node);
    } else if (node.parent && reachability.isDead(node)) return;

    if (ts.isIfStatement(node) && this.branchOf(node) !== node) {
      const kept = this.branchOf(node);
      return !kept && isListed ? unusedCode.remove(node) : this.fold(node, kept);
    }
    if (ts.isPropertyAccessExpression(node) && reachability.valueOf(node)?.value === 0 && upkeep.isIdle(node)) {
      this.counts.push(node);
      return unusedCode.drop(node.expression);
    }
    const kept = isLogged ? undefined : this.partLeftOf(node);
    if (kept) this.fold(node, kept);
    else ts.forEachChild(node, (child) => this.visit(child, isLogged || isLogCall(node)));
  }

  private partLeftOf(node: ts.Node): ts.Node | undefined {
    const { reachability } = this;
    if (!(ts.isConditionalExpression(node) || isLogical(node)) || reachability.valueOf(node)) return undefined;
    if (ts.isConditionalExpression(node))
      return this.isSettled(node.condition)
        ? this.truthOf(node.condition)
          ? node.whenTrue
          : node.whenFalse
        : undefined;
    if (reachability.valueOf(node.left) && this.isSettled(node.left)) return node.right;
    const isNeutral =
      reachability.truthOf(node.right) === (node.operatorToken.kind === ts.SyntaxKind.AmpersandAmpersandToken);
    return isNeutral && this.isSettled(node.right) ? node.left : undefined;
  }

  /** The block that a statement ends up in. */
  private blockOf(statement: ts.Node): ts.Node {
    const fold = this.folds.find(({ kept }) => kept === statement || kept === statement.parent);
    return fold ? this.blockOf(fold.whole) : statement.parent;
  }

  private findMerges(): void {
    const { unusedCode } = this;
    const assigned = this.host.nodes.flatMap((node) => (isAssignment(node) ? (bindingOf(node.left) ?? []) : []));
    const thinned = unique(assigned).filter(
      ({ declarations: [declaration], references }) =>
        references.some((reference) => isWritten(reference) && unusedCode.isGone(reference)) ||
        this.reachability.valueOf((declaration as ts.VariableDeclaration).initializer ?? declaration!),
    );
    for (const {
      declarations: [declaration],
      references,
    } of thinned) {
      const [first, ...later] = references.filter((reference) => !unusedCode.isGone(reference));
      if (!first || !isWritten(first) || later.some(isWritten) || !ts.isVariableDeclaration(declaration!)) continue;
      const assignment = outermost(first).parent as ts.BinaryExpression;
      const statement = declaration.parent.parent;
      const isAlone = ts.isVariableStatement(statement) && statement.declarationList.declarations.length === 1;
      const block = ts.isExpressionStatement(assignment.parent) ? this.blockOf(assignment.parent) : undefined;
      const isInReach =
        block &&
        (ts.isBlock(block) || ts.isSourceFile(block)) &&
        ownerOf(assignment) === ownerOf(statement) &&
        later.every((reference) => contains(block, reference));
      if (
        !isAlone ||
        !isInReach ||
        !isAssignment(assignment) ||
        assignment.operatorToken.getText() !== '=' ||
        !this.upkeep.isIdle(declaration)
      )
        continue;
      this.merges.push({ declaration, assignment });
      unusedCode.remove(statement, ts.isNewExpression(assignment.right) ? undefined : declaration.type);
    }
  }
}
