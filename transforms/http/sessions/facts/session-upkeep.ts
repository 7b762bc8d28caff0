// Code that does nothing but keep sessions. With no sessions, leaving it out changes nothing.
import { acceptedStartsOf, constantTextOf, startsOf } from '../../../../src/analysis/sources.js';
import { writeAt } from '../../../../src/analysis/writes.js';
import { getOrCreate, memoize } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  descendants,
  isAccess,
  isAssignment,
  isInvocation,
  isWritten,
  keyOf,
  methodCall,
  outermost,
  ownerOf,
  unwrap,
  valueOfMember,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import { calleesOf, eagerNodesOf } from '../../../../src/mcp/call-graph.js';
import { isInLogCall, isLogCall } from '../../../../src/mcp/logging.js';
import { onlyReads } from '../../../../src/mcp/only-reads.js';
import { isJump } from '../../../../src/mcp/origins.js';
import type { Program } from '../../../../src/mcp/program.js';
import type { Host } from '../../facts/endpoints.js';
import { NOTHING, sessionlessReachabilityOf, type Reachability } from '../../facts/reachability.js';
import { SESSION_HEADER, insertionAt, type SessionSigns } from '../../facts/session-signs.js';
import { gaugesOf } from './gauges.js';

export const isTimerStart = (node: ts.Node): node is ts.CallExpression =>
  ts.isCallExpression(node) && /^set(Interval|Timeout)$/.test(node.expression.getText());

export const isTimerStop = (node: ts.Node): node is ts.CallExpression =>
  ts.isCallExpression(node) && /^clear(Interval|Timeout)$/.test(node.expression.getText());

export class SessionUpkeep {
  private readonly program: Program;
  private readonly signs: SessionSigns;
  private readonly verdicts = new Map<ts.Node, boolean>();
  private readonly upkeepFunctions = new Map<ts.Node, boolean>();
  /** The functions that are being searched. One may call itself. */
  private readonly entered = new Set<ts.Node>();
  /** What is made for an option of sessions alone, such as an event store. */
  private readonly parts: Set<ts.Node>;

  constructor(private readonly reachability: Reachability) {
    this.signs = reachability.signs;
    this.program = this.signs.program;
    this.parts = new Set(this.signs.options.flatMap((member) => startsOf(this.program, valueOfMember(member))));
  }

  /** Whether evaluating some code changes nothing, once there are no sessions. */
  isIdle(code: ts.Node): boolean {
    return this.liveIn(descendants(code, true)).every((node) => !isJump(node) && !this.hasEffect(node));
  }

  /** Whether a statement is idle, and was there for sessions. */
  isUpkeepStatement(statement: ts.Node): boolean {
    return this.isIdle(statement) && descendants(statement, true).some((node) => this.servesSessions(node));
  }

  /** A function that keeps sessions, and at most logs besides. */
  isUpkeepFunction(fn: ts.Node): boolean {
    if (this.entered.has(fn) || !this.onlyLogs(fn)) return false;
    const known = this.upkeepFunctions.get(fn);
    if (known !== undefined) return known;
    this.entered.add(fn);
    const servesSessions = eagerNodesOf(fn).some((node) => this.servesSessions(node));
    this.entered.delete(fn);
    // Within another function's search, a "no" may only mean that the way back to that function was cut.
    if (servesSessions || this.entered.size === 0) this.upkeepFunctions.set(fn, servesSessions);
    return servesSessions;
  }

  onlyLogs(fn: ts.Node): boolean {
    return getOrCreate(this.verdicts, fn, () => {
      this.verdicts.set(fn, false);
      return this.liveIn(eagerNodesOf(fn)).every(
        (node) => isInLogCall(node) || this.isOwnWrite(node, fn) || !this.hasEffect(node),
      );
    });
  }

  private liveIn(nodes: readonly ts.Node[]): ts.Node[] {
    return nodes.filter((node) => !this.reachability.isDeadWithin(node));
  }

  private isOwnWrite(node: ts.Node, fn: ts.Node): boolean {
    if (isAccess(node)) return ts.isConstructorDeclaration(fn) && node.expression.kind === ts.SyntaxKind.ThisKeyword;
    return bindingOf(node)?.declarations.every((declaration) => ownerOf(declaration) === fn) ?? false;
  }

  private areUpkeepFunctions(source: ts.Node | undefined): boolean {
    const functions = source ? this.program.flow.functionsOf(source) : [];
    return functions.length > 0 && functions.every((fn) => this.isUpkeepFunction(fn));
  }

  /** The callback of an idle timer, which closes the transport that it was started for. */
  private endsSession(source: ts.Node | undefined): boolean {
    const { program, signs } = this;
    const closes = (node: ts.Node): boolean =>
      methodCall(node)?.name === 'close' && signs.isOwnTransport(program.flow.valuesOf(methodCall(node)!.receiver));
    const isHarmless = (node: ts.Node): boolean =>
      closes(node) || methodCall(node)?.name === 'catch' || isInLogCall(node) || !this.hasEffect(node);
    const bodies = (source ? program.flow.functionsOf(source) : []).map(eagerNodesOf);
    return bodies.length > 0 && bodies.every((nodes) => nodes.some(closes) && nodes.every(isHarmless));
  }

  private isSweep(node: ts.Node): boolean {
    const method = methodCall(node);
    if (method && /^(unref|refresh)$/.test(method.name)) return this.holdsSweep(method.receiver);
    return isTimerStart(node)
      ? this.areUpkeepFunctions(node.arguments[0]) || this.endsSession(node.arguments[0])
      : isTimerStop(node) && this.holdsSweep(node.arguments[0] ?? node);
  }

  private holdsSweep(node: ts.Node): boolean {
    const mayBeTimer = (start: ts.Node): boolean => isInvocation(start) || ts.isParameter(start);
    const isSweep = (timer: ts.Node): boolean =>
      isTimerStart(timer) && (this.reachability.isDead(timer) || this.isSweep(timer));
    const starts = acceptedStartsOf(this.program, node, (start) => !mayBeTimer(start) || isSweep(start));
    return starts?.some(mayBeTimer) ?? false;
  }

  /** An assignment or a call that matters only to sessions, whatever else is in it. */
  isUpkeep(node: ts.Node): boolean {
    const { program, signs, reachability } = this;
    if (gaugesOf(signs).some(({ steps }) => steps.includes(node))) return true;
    if (isAssignment(node)) {
      const target = unwrap(node.left);
      if (isAccess(target) && keyOf(target) === 'onclose') {
        const hooks = program.flow.functionsOf(node.right);
        const isOnTransport = signs.isOwnTransport(program.flow.valuesOf(target.expression));
        return isOnTransport
          ? hooks.length > 0 && hooks.every((hook) => this.onlyLogs(hook))
          : this.areUpkeepFunctions(node.right);
      }
      const known = reachability.valueOf(node.right);
      if ((ts.isIdentifier(target) && known && known.value === undefined) || this.holdsSweep(target)) return true;
    }
    const method = methodCall(node);
    const [first, second] = method?.call.arguments ?? [];
    if (second && SESSION_HEADER.test(constantTextOf(program, first) ?? '')) return true;
    if (/^(on|once)$/.test(method?.name ?? '') && /^(close|finish)$/.test(constantTextOf(program, first) ?? ''))
      return this.areUpkeepFunctions(second);
    return this.isSweep(node) || this.changesStore(node);
  }

  private changesStore(node: ts.Node): boolean {
    const { program, signs } = this;
    const removed = ts.isDeleteExpression(node) ? unwrap(node.expression) : undefined;
    const method = methodCall(node);
    const { target, key } =
      insertionAt(node) ??
      (removed && ts.isElementAccessExpression(removed)
        ? { target: removed.expression, key: removed.argumentExpression }
        : { target: method && writeAt(program, node)?.target, key: method?.call.arguments[0] });
    const stores = target ? signs.storesIn(target) : [];
    return (
      stores.length > 0 &&
      (stores.every(({ isForSessionsOnly }) => isForSessionsOnly) || (key !== undefined && signs.isId(key)))
    );
  }

  private servesSessions(node: ts.Node): boolean {
    if (this.isUpkeep(node) || this.signs.storesIn(node).length > 0) return true;
    const method = methodCall(node);
    if (method && this.reachability.valueOf(method.receiver)) return true;
    return calleesOf(this.program, [node]).some((callee) => this.onlyLogs(callee) && this.isUpkeepFunction(callee));
  }

  private hasEffect(node: ts.Node): boolean {
    if (ts.isThrowStatement(node) || ts.isYieldExpression(node) || ts.isTaggedTemplateExpression(node)) return true;
    if ((ts.isIdentifier(node) || isAccess(node)) && isWritten(node)) return !this.isUpkeep(outermost(node).parent);
    if (!isInvocation(node) || this.parts.has(node) || this.signs.isIdSource(node) || this.isUpkeep(node)) return false;
    const method = methodCall(node);
    const receiver = method && this.reachability.valueOf(method.receiver);
    if (receiver && (receiver.value === NOTHING || receiver.value === undefined)) return false;
    const callees = calleesOf(this.program, [node]);
    const isOwnClass = this.program.flow
      .lineageOf(node.expression)
      .every(({ kind }) => kind === 'class' || kind === 'function');
    if (callees.length === 0) return !(ts.isNewExpression(node) && isOwnClass) && !onlyReads(this.program, node);
    const isQuiet = (callee: ts.Node): boolean =>
      this.onlyLogs(callee) && (this.isUpkeepFunction(callee) || !eagerNodesOf(callee).some(isLogCall));
    return !callees.every(isQuiet) || !(isOwnClass || onlyReads(this.program, node));
  }
}

export const sessionUpkeepOf = memoize((host: Host) => new SessionUpkeep(sessionlessReachabilityOf(host)));
