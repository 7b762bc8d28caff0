// The code that only keeps sessions, and that a request with none has to get past.
import { writeAt } from '../../../src/analysis/writes.js';
import { getOrCreate, groupBy, memoize } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  contains,
  descendants,
  isAssignment,
  isInvocation,
  isWritten,
  methodCall,
  ownerOf,
  rootOf,
  squeezed,
  unwrap,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf, isUseOfBinding } from '../../../src/engine/syntax/scopes.js';
import { calleesOf, callersOf, classesMadeBy } from '../../../src/mcp/call-graph.js';
import { isLogCall } from '../../../src/mcp/logging.js';
import { onlyReads } from '../../../src/mcp/only-reads.js';
import { alwaysLeaves } from '../../../src/mcp/origins.js';
import { isTimerStart, isTimerStop } from '../../http/sessions/facts/session-upkeep.js';
import { nodesReachedFrom, runsAnyOf } from './branches.js';
import { isEraTest } from './requests.js';
import type { RawServer } from './servers.js';
import { sessionValuesOf, type SessionValues } from './session-values.js';
import { requestPathsOf, type RequestPaths } from './request-paths.js';

/** A test of the session with real work in one branch, so that it cannot be skipped as a whole. */
export interface Gate {
  whole: ts.IfStatement | ts.ConditionalExpression;
  test: ts.Expression;
  /** The outcome within a session. */
  passes: boolean;
  kept: ts.Node | undefined;
  /** The other branch, and what follows if the kept one leaves. */
  skipped: ts.Node[];
}

class SessionCode {
  /** Runs of statements that check, open, touch or name a session, and do nothing else. */
  readonly upkeepCode: ts.Statement[][];
  readonly gates: Gate[];
  /** The nodes of the upkeep code, and of the functions that only it calls. */
  readonly inUpkeepCode: ReadonlySet<ts.Node>;
  private readonly values: SessionValues;
  private readonly paths: RequestPaths;
  private readonly idleParts = new Map<ts.Node, boolean>();

  constructor(private readonly server: RawServer) {
    const values = (this.values = sessionValuesOf(server));
    const paths = (this.paths = requestPathsOf(server));
    const nodes = values.all.size > 0 ? server.nodes.filter((node) => !paths.isForOtherVerbs(node)) : [];
    const found = nodes.filter(ts.isStatement).filter((node) => !ts.isBlock(node) && this.isUpkeepPart(node));
    const outer = found.filter((node) => !found.some((other) => other !== node && contains(other, node)));
    const isCalledByOthers = (node: ts.Node): boolean =>
      paths.withOwnCallees(outer.filter((other) => other !== node)).has(node);
    const own = outer.filter((node) => !isCalledByOthers(node) && !ts.isSourceFile(node.parent));
    this.upkeepCode = [...groupBy(own, ({ parent }) => parent).values()].flatMap((siblings) => this.runsOf(siblings));
    this.inUpkeepCode = paths.withOwnCallees(this.upkeepCode.flat());
    this.gates = nodes
      .filter((node) => !this.inUpkeepCode.has(node))
      .flatMap((node) => this.gateAt(node) ?? [])
      .filter(({ whole }) => ts.isIfStatement(whole) || !this.isIdle(whole));
  }

  /** Whether code changes nothing but sessions, and cannot refuse a request that has one. */
  isIdle(code: ts.Node): boolean {
    const { program } = this.server;
    const { values } = this;
    const isOfSession = (target: ts.Node): boolean =>
      values.isStore(target) || values.all.has(rootOf(target)) || this.isSessionVariable(target);
    return descendants(code).every((node) => {
      if (this.isRefusal(node, code) || values.echoes.has(node)) return true;
      const write = writeAt(program, node);
      if (write)
        return isOfSession(write.target) || values.isMentionedIn(write.target) || values.echoes.has(write.site);
      if (ts.isIdentifier(node)) return !isWritten(node) || isOfSession(node);
      if (!isInvocation(node)) return !ts.isThrowStatement(node);
      const callees = calleesOf(program, [node]);
      const isTimer = isTimerStart(node) || isTimerStop(node);
      if (isTimer || isLogCall(node) || values.reads.has(node) || isEraTest(program, node)) return true;
      const fields = classesMadeBy(program, node).map(({ members }) => members.filter(ts.isPropertyDeclaration));
      if (callees.length + fields.length > 0)
        return [...callees, ...fields.flat()].every((part) => this.isIdlePart(part));
      const isOnText = /^(trim|toString|toISOString|getTime|slice|substring|unref)$/.test(methodCall(node)?.name ?? '');
      return isOnText || onlyReads(program, node);
    });
  }

  /** `if (!id) return null`, in a function that looks a session up. Its callers act on the result. */
  isEmptyLookupGuard(node: ts.Node): boolean {
    const { missing } = this.values;
    if (!ts.isIfStatement(node) || !missing.has(node.expression)) return false;
    const callers = callersOf(this.server.program, ownerOf(node));
    return (
      callers.length > 0 &&
      callers.every((call) => missing.has(call)) &&
      /^\{?return(null|false|undefined)?;?\}?$/.test(squeezed(node.thenStatement)) &&
      this.paths.inSession.truthOf(node.expression) === false
    );
  }

  /** Whether code has a part in describing the server, which `server/discover` needs. */
  describes(code: readonly ts.Node[]): boolean {
    return runsAnyOf(this.server.program, code, this.server.descriptions);
  }

  private answers(code: readonly ts.Node[]): boolean {
    const { program, branches } = this.server;
    return runsAnyOf(
      program,
      code,
      branches.filter(({ method }) => method.endsWith('/list')),
    );
  }

  private gateAt(whole: ts.Node): Gate | undefined {
    const [test, yes, no] = ts.isIfStatement(whole)
      ? [whole.expression, whole.thenStatement, whole.elseStatement]
      : ts.isConditionalExpression(whole)
        ? [whole.condition, whole.whenTrue, whole.whenFalse]
        : [];
    const passes = test && this.values.missing.has(test) ? this.paths.inSession.truthOf(test) : undefined;
    if (
      passes === undefined ||
      this.paths.handshake.has(whole) ||
      this.isEmptyLookupGuard(whole) ||
      !this.isIdle(test!)
    )
      return undefined;
    const [kept, other] = passes ? [yes, no] : [no, yes];
    const leaves = kept && ts.isStatement(kept) && alwaysLeaves(kept) && ts.isBlock(whole.parent);
    const later = leaves
      ? (whole.parent as ts.Block).statements.filter((next) => next.pos >= whole.end && !ts.isFunctionDeclaration(next))
      : [];
    const skipped = [...(other ? [other] : []), ...later];
    // If the skipped branch does the work, this test refuses requests that have a session, so it is no gate.
    if (this.answers(skipped) && !this.answers(kept ? [kept] : [])) return undefined;
    return { whole: whole as Gate['whole'], test: test!, passes, kept, skipped };
  }

  /** Whether a node is in the branch of a gate within `code` that a request with a session does not take. */
  private isRefusal(node: ts.Node, code: ts.Node): boolean {
    const isSkipped = (outer: ts.Node): boolean | 'quit' =>
      outer === code
        ? 'quit'
        : ts.isIfStatement(outer.parent) &&
          outer !== outer.parent.expression &&
          this.gateAt(outer.parent)?.skipped.includes(outer) === true;
    return ts.findAncestor(node, isSkipped) !== undefined;
  }

  private isSessionVariable(node: ts.Node): boolean {
    return bindingOf(unwrap(node))?.declarations.some((declaration) => this.values.all.has(declaration)) ?? false;
  }

  /** For a function or a field. One that leads back to itself is not idle. */
  private isIdlePart(part: ts.Node): boolean {
    return getOrCreate(this.idleParts, part, () => {
      this.idleParts.set(part, false);
      return this.isIdle(bodyOf(part) ?? part);
    });
  }

  private isUpkeepPart(statement: ts.Statement): boolean {
    const { values } = this;
    if (!(ts.isIfStatement(statement) || ts.isExpressionStatement(statement))) return false;
    if (!this.isIdle(statement) || !(values.isMentionedIn(statement) || this.callsOnSessions(statement))) return false;
    const nodes = descendants(statement, true).filter((node) => !this.isRefusal(node, statement));
    const leaves = nodes.some((node) => ts.isReturnStatement(node) || ts.isBreakOrContinueStatement(node));
    // A line about the request is written for new clients too. One about a new session is not.
    const logs = nodes
      .filter(isLogCall)
      .filter((call) => !this.paths.handshake.has(call) || !values.isMentionedIn(call));
    const isPlainLog = logs.length > 0 && !(ts.isIfStatement(statement) && values.isMentionedIn(statement.expression));
    const copies = ts.isExpressionStatement(statement) && this.onlyCopies(statement.expression);
    return !leaves && !isPlainLog && !copies && !this.describes([statement]);
  }

  private callsOnSessions(statement: ts.Statement): boolean {
    const { program } = this.server;
    return (
      ts.isExpressionStatement(statement) &&
      nodesReachedFrom(program, [statement]).some((node) => this.values.isStore(node))
    );
  }

  /** `id = header`, which is as harmless as a declaration. */
  private onlyCopies(node: ts.Node): boolean {
    return isAssignment(node) && ts.isIdentifier(node.left) && this.values.reads.has(unwrap(node.right));
  }

  /** Neighbours make one run, with the declarations among and before them that nothing else uses. */
  private runsOf(upkeepCode: readonly ts.Statement[]): ts.Statement[][] {
    const { parent } = upkeepCode[0]!;
    if (!ts.isBlock(parent) && !ts.isCaseOrDefaultClause(parent)) return upkeepCode.map((upkeepPart) => [upkeepPart]);
    const runs: ts.Statement[][] = [[]];
    for (const statement of parent.statements.toReversed()) {
      const run = runs[0]!;
      const isOnlyForRun = (node: ts.Node): boolean =>
        isUseOfBinding(node) ||
        (bindingOf(node)?.references.every((use) => run.some((later) => contains(later, use))) ?? true);
      const isOwnDeclaration =
        run.length > 0 &&
        ts.isVariableStatement(statement) &&
        this.values.isMentionedIn(statement) &&
        descendants(statement, true).every(isOnlyForRun) &&
        this.isIdle(statement);
      if (upkeepCode.includes(statement) || isOwnDeclaration) run.unshift(statement);
      else if (run.length > 0) runs.unshift([]);
    }
    return runs.filter((run) => run.length > 0);
  }
}

export const sessionCodeOf = memoize((server: RawServer) => new SessionCode(server));
