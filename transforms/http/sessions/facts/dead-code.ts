// The code that goes when a host has no sessions: what can no longer run, and what only that code used.
import { Leftovers } from '../../../../src/analysis/leftovers.js';
import { unique } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  contains,
  isAssignment,
  isInlineFunction,
  isWritten,
  keyOf,
  methodCall,
  outermost,
  ownerOf,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import { callersOf } from '../../../../src/mcp/call-graph.js';
import { isLogCall, isOnlyLogged } from '../../../../src/mcp/logging.js';
import type { Host } from '../../facts/endpoints.js';
import { isLogical, sessionlessOutlookOf, type Outlook } from '../../facts/outlook.js';
import { isSessionMethod, routesOf, type Route } from '../../facts/routes.js';
import { removeDeadModules } from './dead-modules.js';
import { truthOfHandshakeCheck } from './handshake-checks.js';
import { machineryOf, type Machinery } from './machinery.js';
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

export class DeadCode {
  readonly leftovers: Leftovers;
  readonly folds: Fold[] = [];
  readonly merges: Merge[] = [];
  /** Counts of sessions, which are now 0. */
  readonly counts: ts.Node[] = [];
  /** The GET and DELETE routes that served only sessions. */
  readonly deadRoutes: Route[];
  private readonly outlook: Outlook;
  private readonly machinery: Machinery;

  /** `keepsRoute` says which dead routes keep what is left of their handler. The caller replaces that of the others. */
  constructor(
    private readonly host: Host,
    keepsRoute: (route: Route) => boolean,
  ) {
    this.outlook = sessionlessOutlookOf(host);
    this.machinery = machineryOf(host);
    this.leftovers = new Leftovers(host.program, (code) => this.machinery.isIdle(code));
    this.deadRoutes = routesOf(host.program).filter((route) => this.isDeadRoute(route));
    for (const route of this.deadRoutes) if (!keepsRoute(route)) this.leftovers.drop(route.call.arguments.at(-1)!);
    for (const member of this.outlook.signs.options) this.leftovers.remove(member);
    for (const source of host.nodes.filter(ts.isSourceFile)) this.visit(source);
    this.findMerges();
    this.leftovers.sweep();
    this.thinClasses();
    this.removeStoreMembers();
    removeDeadModules(host.program, this.leftovers, (code) => this.machinery.isIdle(code));
  }

  /** A use of sessions that would be left in code that runs, with nothing behind it. */
  get loose(): ts.Node | undefined {
    const tests = [...this.outlook.signs.handshakeTests].filter((test) => !isOnlyLogged(this.host.program, test));
    return tests.find((test) => !this.leftovers.isGone(test) && !this.isUnreached(test)) ?? this.leftovers.stuck[0];
  }

  /** Whether code is in a function that stays, and that nothing calls any more. */
  isUnreached(node: ts.Node, seen: readonly ts.Node[] = []): boolean {
    const fn = ts.findAncestor(node, ts.isFunctionLike);
    if (!fn || seen.includes(fn)) return false;
    const calls = callersOf(this.host.program, fn);
    const isOver = (call: ts.Node): boolean => this.leftovers.isGone(call) || this.isUnreached(call, [...seen, fn]);
    return calls.length > 0
      ? calls.every(isOver)
      : isInlineFunction(fn)
        ? isOver(fn.parent)
        : !this.host.program.flow.handedOut.has(fn) && this.machinery.isMachinery(fn);
  }

  /** A class that is still in use loses the methods that only kept sessions, or else their work. */
  private thinClasses(): void {
    const { host, leftovers, machinery, outlook } = this;
    const { program } = host;
    const isInUse = (owner: ts.Node): boolean =>
      host.nodes.some(
        (node) =>
          ts.isNewExpression(node) &&
          !leftovers.isGone(node) &&
          program.flow.valuesOf(node).some((value) => value.node === owner),
      );
    const methods = host.nodes
      .filter((node) => (ts.isMethodDeclaration(node) || ts.isGetAccessor(node)) && ts.isClassLike(node.parent))
      .filter((method) => !(method.parent as ts.ClassLikeDeclaration).heritageClauses && keyOf(method) !== undefined)
      .filter((method) => (outlook.isDead(method) || machinery.isMachinery(method)) && isInUse(method.parent));
    for (const method of methods) {
      const uses = program
        .readsOf(keyOf(method)!)
        .filter(({ receiver }) => program.flow.lineageOf(receiver).some(({ node }) => node === method.parent));
      if (uses.length === 0 || leftovers.isGone(method)) continue;
      if (uses.every(({ node }) => leftovers.isGone(node) || this.counts.includes(node))) leftovers.remove(method);
      else if (!outlook.isDead(method) && !uses.some(({ node }) => program.inTest(node))) this.visit(bodyOf(method)!);
      leftovers.sweep();
    }
  }

  /** A store that is one member of an object, as in `{ streamable: {}, sse: {} }`, goes with its line in the type. */
  private removeStoreMembers(): void {
    const { host, leftovers } = this;
    for (const { node } of this.outlook.signs.stores.keys()) {
      const member = node && outermost(node).parent;
      const key = member && ts.isPropertyAssignment(member) && !leftovers.isGone(member) ? keyOf(member) : undefined;
      if (key === undefined || !host.program.readsOf(key).every((read) => leftovers.isGone(read.node))) continue;
      const isNamesake = (other: ts.Node): boolean =>
        other !== member && (ts.isObjectLiteralElement(other) || ts.isPropertySignature(other)) && keyOf(other) === key;
      const [signature, ...others] = host.program.nodes.filter(isNamesake);
      if (
        others.length > 0 ||
        (signature &&
          !(ts.isPropertySignature(signature) && host.program.flow.valuesOf(signature.type ?? signature).length > 0))
      )
        continue;
      for (const part of [member!, ...(signature ? [signature] : [])]) leftovers.remove(part);
      leftovers.sweep();
    }
  }

  private isDeadRoute(route: Route): boolean {
    const { method } = route;
    if (!isSessionMethod(method)) return false;
    const reach = codeOfRoute(this.host.program, route);
    const isReached = (node: ts.Node): boolean => reach.has(ts.findAncestor(node, ts.isFunctionLike)!);
    const { endpoints, headerReads } = this.outlook.signs;
    const served = this.host.endpoints
      .flatMap(({ made, requests }) => [made, ...requests.map((found) => found.call)])
      .filter(isReached);
    const endsSession = method === 'delete' && [...headerReads].some(isReached) && endpoints.length > 0;
    const isOver = (node: ts.Node): boolean =>
      this.outlook.isDead(node) || this.outlook.valueOf(methodCall(node)?.receiver ?? node) !== undefined;
    return (served.length > 0 || endsSession) && served.every(isOver);
  }

  private fold(whole: ts.Node, kept: ts.Node | undefined): void {
    this.folds.push({ whole, kept });
    const dropOthers = (node: ts.Node): void => {
      if (node === kept) return;
      if (kept && contains(node, kept)) ts.forEachChild(node, dropOthers);
      else this.leftovers.drop(node);
    };
    ts.forEachChild(whole, dropOthers);
    if (kept) this.visit(kept);
  }

  /** The branch that runs, through any `else if`. */
  private branchOf(statement: ts.Statement | undefined): ts.Statement | undefined {
    if (!statement || !ts.isIfStatement(statement) || !this.isSettled(statement.expression)) return statement;
    const taken = this.truthOf(statement.expression) ? statement.thenStatement : statement.elseStatement;
    return taken && ts.isBlock(taken) && taken.statements.length === 0 ? undefined : this.branchOf(taken);
  }

  private truthOf(test: ts.Node): boolean | undefined {
    return this.outlook.truthOf(test) ?? truthOfHandshakeCheck(this.outlook, test);
  }

  private isSettled(test: ts.Node): boolean {
    return this.truthOf(test) !== undefined && this.machinery.isIdle(test);
  }

  private visit(node: ts.Node, isLogged = false): void {
    const { outlook, machinery, leftovers } = this;
    if (leftovers.isGone(node) || ts.isTypeNode(node)) return;
    // These are left whole, or go whole once nothing uses them.
    if (bodyOf(node) && (outlook.isDead(node) || (!isInlineFunction(node) && machinery.isMachinery(node)))) return;
    const isListed =
      ts.isBlock(node.parent ?? node) ||
      ts.isSourceFile(node.parent ?? node) ||
      ts.isCaseOrDefaultClause(node.parent ?? node);
    if (isListed && ts.isStatement(node) && !ts.isFunctionDeclaration(node) && !ts.isClassDeclaration(node)) {
      const isDeclaration = ts.isVariableStatement(node) || ts.isExportAssignment(node) || ts.isImportDeclaration(node);
      if (outlook.isDead(node) || (!isDeclaration && machinery.isMachineryStatement(node)))
        return leftovers.remove(node);
    } else if (node.parent && outlook.isDead(node)) return;

    if (ts.isIfStatement(node) && this.branchOf(node) !== node) {
      const kept = this.branchOf(node);
      return !kept && isListed ? leftovers.remove(node) : this.fold(node, kept);
    }
    if (ts.isPropertyAccessExpression(node) && outlook.valueOf(node)?.value === 0 && machinery.isIdle(node)) {
      this.counts.push(node);
      return leftovers.drop(node.expression);
    }
    const kept = isLogged ? undefined : this.partLeftOf(node);
    if (kept) this.fold(node, kept);
    else ts.forEachChild(node, (child) => this.visit(child, isLogged || isLogCall(node)));
  }

  private partLeftOf(node: ts.Node): ts.Node | undefined {
    const { outlook } = this;
    if (!(ts.isConditionalExpression(node) || isLogical(node)) || outlook.valueOf(node)) return undefined;
    if (ts.isConditionalExpression(node))
      return this.isSettled(node.condition)
        ? this.truthOf(node.condition)
          ? node.whenTrue
          : node.whenFalse
        : undefined;
    if (outlook.valueOf(node.left) && this.isSettled(node.left)) return node.right;
    const isNeutral =
      outlook.truthOf(node.right) === (node.operatorToken.kind === ts.SyntaxKind.AmpersandAmpersandToken);
    return isNeutral && this.isSettled(node.right) ? node.left : undefined;
  }

  /** The block that a statement ends up in. */
  private blockOf(statement: ts.Node): ts.Node {
    const fold = this.folds.find(({ kept }) => kept === statement || kept === statement.parent);
    return fold ? this.blockOf(fold.whole) : statement.parent;
  }

  private findMerges(): void {
    const { leftovers } = this;
    const assigned = this.host.nodes.flatMap((node) => (isAssignment(node) ? (bindingOf(node.left) ?? []) : []));
    const thinned = unique(assigned).filter(
      ({ declarations: [declaration], references }) =>
        references.some((reference) => isWritten(reference) && leftovers.isGone(reference)) ||
        this.outlook.valueOf((declaration as ts.VariableDeclaration).initializer ?? declaration!),
    );
    for (const {
      declarations: [declaration],
      references,
    } of thinned) {
      const [first, ...later] = references.filter((reference) => !leftovers.isGone(reference));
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
        !this.machinery.isIdle(declaration)
      )
        continue;
      this.merges.push({ declaration, assignment });
      leftovers.remove(statement, ts.isNewExpression(assignment.right) ? undefined : declaration.type);
    }
  }
}
