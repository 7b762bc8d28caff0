// The code of a server with no SDK that is removed with its sessions.
import { UnusedCode } from '../../../src/analysis/unused-code.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { contains, descendants, isEquality, keyOf, literalText, ownerOf } from '../../../src/engine/syntax/nodes.js';
import { clausesFallingInto } from '../../../src/mcp/origins.js';
import { isSessionMethod, routesOf } from '../../http/facts/routes.js';
import type { Fold } from '../../http/sessions/facts/dead-code.js';
import { removeDeadModules } from '../../http/sessions/facts/dead-modules.js';
import { isTimerStart } from '../../http/sessions/facts/session-upkeep.js';
import { nodesReachedFrom } from './branches.js';
import { hasWayForHandshake } from './era-tests.js';
import type { RawServer } from './servers.js';
import { sessionCodeOf } from './session-code.js';
import { sessionValuesOf } from './session-values.js';

const verbOf = (test: ts.Node): string | undefined =>
  ts.isCaseClause(test)
    ? literalText(test.expression)
    : isEquality(test)
      ? literalText((test as ts.BinaryExpression).right)
      : undefined;

/** The routes, branches and exports that answer GET or DELETE for a session, and nothing else. */
function sessionRoutesOf(server: RawServer): ts.Node[] {
  const { program, nodes } = server;
  const needsSession = (code: ts.Node): boolean => {
    const reached = nodesReachedFrom(program, [code]);
    const hasOwnPaths = reached.some((node) => literalText(node)?.startsWith('/'));
    return !hasOwnPaths && reached.some((node) => sessionValuesOf(server).missing.has(node));
  };
  const routes = routesOf(program).filter(
    ({ method, call, app, handlers }) =>
      isSessionMethod(method) &&
      ts.isExpressionStatement(call.parent) &&
      !ts.isCallExpression(app) &&
      handlers.some(needsSession),
  );
  const isBranch = (node: ts.Node): boolean => {
    if (ts.isCaseClause(node))
      return isSessionMethod(verbOf(node)) && clausesFallingInto(node).length === 0 && needsSession(node);
    if (!ts.isIfStatement(node) || /!|\|\|/.test(node.expression.getText())) return false;
    return descendants(node.expression).map(verbOf).some(isSessionMethod) && needsSession(node.thenStatement);
  };
  // Those verbs then get what any other does, which needs a test for POST.
  const branches = nodes.filter((node) => isBranch(node) && descendants(ownerOf(node)).map(verbOf).includes('POST'));
  const exported = nodes.filter((node) => ts.isFunctionDeclaration(node) && /^(GET|DELETE)$/.test(keyOf(node) ?? ''));
  return [...routes.map(({ call }) => call.parent), ...branches, ...exported.filter(needsSession)];
}

export class SessionRemoval {
  readonly unusedCode: UnusedCode;
  readonly folds: Fold[] = [];
  readonly routes: ts.Node[];

  constructor(protected readonly server: RawServer) {
    const code = sessionCodeOf(server);
    this.unusedCode = new UnusedCode(server.program, (node) => code.isIdle(node));
    this.routes = sessionRoutesOf(server);
    for (const statement of [...code.upkeepCode.flat(), ...this.expiryTimers()]) this.fold(statement, undefined);
    for (const route of this.routes) this.fold(route, ts.isIfStatement(route) ? route.elseStatement : undefined);
    for (const { whole, kept, skipped } of code.gates) {
      this.fold(whole, kept);
      for (const later of skipped) if (!contains(whole, later)) this.fold(later, undefined);
    }
    for (const echo of sessionValuesOf(server).echoes) this.removeEcho(echo);
    this.unusedCode.sweep();
    removeDeadModules(server.program, this.unusedCode, (node) => code.isIdle(node));
  }

  /** What stands in the way of taking any of it out. */
  get blocker(): ts.Node | undefined {
    const { server } = this;
    return (
      server.unknownEntries[0] ??
      sessionCodeOf(server).gates.find((gate) => hasWayForHandshake(server, gate))?.test ??
      this.unusedCode.unremovable[0]
    );
  }

  /** Session code that stays. It does no harm. */
  get remainingUse(): ts.Node | undefined {
    const values = sessionValuesOf(this.server);
    return this.server.nodes.find(
      (node) =>
        (values.reads.has(node) || values.echoes.has(node) || (ts.isExpression(node) && values.isStore(node))) &&
        !this.unusedCode.isGone(node),
    );
  }

  /** Leaves only `kept` of some code. */
  protected fold(whole: ts.Node, kept: ts.Node | undefined): void {
    if (!kept && (ts.isCaseClause(whole) || 'statements' in whole.parent)) return this.unusedCode.remove(whole);
    this.folds.push({ whole, kept });
    ts.forEachChild(whole, (child) => (child === kept ? undefined : this.unusedCode.drop(child)));
  }

  private removeEcho(echo: ts.Node): void {
    if (!ts.isPropertyAssignment(echo) || this.unusedCode.isGone(echo)) return;
    const isAlone = echo.parent.properties.length === 1;
    const spread = ts.findAncestor(echo.parent.parent, (outer) =>
      ts.isObjectLiteralExpression(outer) || ts.isStatement(outer) ? 'quit' : ts.isSpreadAssignment(outer),
    );
    const members = spread ? descendants(spread).filter(ts.isObjectLiteralElement) : [];
    this.unusedCode.remove(isAlone && spread && members.length === 2 ? spread : echo);
  }

  /** Timers that only throw out old sessions. */
  private expiryTimers(): ts.Node[] {
    return this.server.nodes.filter(
      (node) =>
        ts.isExpressionStatement(node) &&
        descendants(node, true).some(isTimerStart) &&
        sessionValuesOf(this.server).isMentionedIn(node) &&
        sessionCodeOf(this.server).isIdle(node),
    );
  }
}
