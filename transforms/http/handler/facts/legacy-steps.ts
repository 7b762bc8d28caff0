// The steps of a route that serve only the old transport. A request that goes to a handler can leave them out.
import { writeAt } from '../../../../src/analysis/writes.js';
import { getOrCreate, memoize } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  contains,
  descendants,
  isAccess,
  isAssignment,
  isInvocation,
  isRepeatable,
  isWritten,
  keyOf,
  literalText,
  methodCall,
  outermost,
  ownerOf,
  unwrap,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import { calleesOf, eagerNodesOf } from '../../../../src/mcp/call-graph.js';
import { isInLogCall, isLogCall } from '../../../../src/mcp/logging.js';
import { isJump } from '../../../../src/mcp/origins.js';
import { serversIn } from '../../../../src/mcp/serving.js';
import { isHandedIn } from '../../facts/bookkeeping.js';
import type { Host } from '../../facts/endpoints.js';
import { isLogical, sessionlessReachabilityOf, type Reachability } from '../../facts/reachability.js';
import { isBalanced, onlyRecords } from '../../facts/session-metrics.js';
import { headerReadBy } from '../../facts/session-signs.js';
import { sessionUpkeepOf } from '../../sessions/facts/session-upkeep.js';

export const isLogStatement = (node: ts.Node): boolean => ts.isExpressionStatement(node) && isLogCall(node.expression);

/** The listener that `res.on('close', …)` adds. */
export function endListenerAt(node: ts.Node): ts.Node | undefined {
  const adding = methodCall(node);
  const [event, listener] = adding && /^(on|once)$/.test(adding.name) ? adding.call.arguments : [];
  return /^(close|finish)$/.test(literalText(event) ?? '') && listener && bodyOf(listener) ? listener : undefined;
}

class LegacySteps {
  private readonly reachability: Reachability;
  private readonly verdicts = new Map<ts.Node, boolean>();

  constructor(private readonly host: Host) {
    this.reachability = sessionlessReachabilityOf(host);
  }

  /** A log line, a plain declaration, or a step for the transport or its session that does nothing else. */
  canSkip(step: ts.Node): boolean {
    if (isLogStatement(step) || ts.isEmptyStatement(step) || this.reachability.isDead(step)) return true;
    const nodes = this.liveIn(descendants(step, true));
    const onlyNames =
      ts.isVariableStatement(step) &&
      nodes.filter(isInvocation).every(({ expression }) => /^Date(\.now)?$/.test(expression.getText()));
    return (onlyNames || this.concernsTransport(step)) && nodes.every((node) => !isJump(node) && !this.hasEffect(node));
  }

  /** Whether a step does no more than make a call, and does so for every request that opens a session. The branch evaluates `repeated` too. */
  onlyCalls(step: ts.Node, call: ts.CallExpression, repeated: readonly ts.Node[]): boolean {
    const isOpen = (node: ts.Node): boolean => {
      const test = ts.isIfStatement(node)
        ? node.expression
        : ts.isConditionalExpression(node)
          ? node.condition
          : isLogical(node)
            ? node.left
            : undefined;
      return test !== undefined && contains(node, call) && !contains(test, call) && !this.onlyAsksForSession(test);
    };
    return this.liveIn(descendants(step, true)).every(
      (node) =>
        node === call ||
        repeated.some((code) => contains(code, node)) ||
        (!isOpen(node) && !isJump(node) && !this.hasEffect(node)),
    );
  }

  /** `if (!transport) …`, which a new transport gets past. */
  asksForTransport(step: ts.Node): boolean {
    const test = ts.isIfStatement(step) && !step.elseStatement ? unwrap(step.expression) : undefined;
    return (
      test !== undefined &&
      ts.isPrefixUnaryExpression(test) &&
      isRepeatable(test.operand) &&
      this.isTransport(test.operand)
    );
  }

  concernsTransport(step: ts.Node): boolean {
    const { signs } = this.reachability;
    return descendants(step).some(
      (node) =>
        (ts.isExpression(node) || ts.isVariableDeclaration(node)) &&
        (this.isTransport(node) ||
          signs.isIdSource(node) ||
          signs.storesIn(node).length > 0 ||
          this.reachability.valueOf(node) !== undefined ||
          this.isClosing(node)),
    );
  }

  /** A test that asks only whether there is a session, and so lets every request through that opens one. */
  onlyAsksForSession(test: ts.Node): boolean {
    return (
      this.reachability.valueOf(test) !== undefined && descendants(test, true).every((node) => !this.hasEffect(node))
    );
  }

  /** Whether a function does no more than log, close and keep sessions. */
  isQuiet(fn: ts.Node): boolean {
    return getOrCreate(this.verdicts, fn, () => {
      this.verdicts.set(fn, false);
      return this.liveIn(eagerNodesOf(fn)).every((node) => !this.hasEffect(node));
    });
  }

  isTransport(node: ts.Node): boolean {
    const { program, endpoints } = this.host;
    return program.flow.valuesOf(node).some((value) => endpoints.some(({ transport }) => transport === value));
  }

  /** `close()` of a transport, or of a server that has no `close` of its own. */
  isClosing(node: ts.Node): boolean {
    const { program } = this.host;
    const method = methodCall(node);
    return (
      method?.name === 'close' &&
      calleesOf(program, [node]).length === 0 &&
      (this.isTransport(method.receiver) || serversIn(program, method.receiver).length > 0)
    );
  }

  private liveIn(nodes: readonly ts.Node[]): ts.Node[] {
    return nodes.filter((node) => !this.reachability.isDeadWithin(node));
  }

  /**
   * Whether a node reads the number of open sessions. That is 0 for the first request, but may matter for later ones.
   */
  private isCount(node: ts.Node): boolean {
    return isAccess(node) && this.reachability.valueOf(node)?.value === 0;
  }

  private hasEffect(node: ts.Node): boolean {
    const { program, endpoints } = this.host;
    const upkeep = sessionUpkeepOf(this.host);
    if (isInLogCall(node)) return false;
    if (ts.isThrowStatement(node) || this.isCount(node)) return true;
    if (ts.isIdentifier(node) && isWritten(node)) {
      const isLocal = bindingOf(node)?.declarations.every((declaration) => ownerOf(declaration) === ownerOf(node));
      return !isLocal && !upkeep.isIdle(outermost(node).parent);
    }
    if (isAccess(node) && isWritten(node)) {
      const { parent } = outermost(node);
      if (!this.isTransport(unwrap(node.expression)) || !isAssignment(parent)) return !upkeep.isIdle(parent);
      const hooks = program.flow.functionsOf(parent.right);
      return keyOf(node) === 'onclose' && !(hooks.length > 0 && hooks.every((hook) => this.isQuiet(hook)));
    }
    if (!isInvocation(node) || endpoints.some(({ made }) => made === node) || this.isClosing(node)) return false;
    if (
      headerReadBy(program, node) !== undefined &&
      !writeAt(program, node) &&
      calleesOf(program, [node]).length === 0 &&
      isHandedIn(this.host, node)
    )
      return false;
    const hasSessions = this.reachability.signs.endpoints.length > 0;
    if (hasSessions && onlyRecords(this.host, node) && !isBalanced(this.host, node)) return false;
    const method = methodCall(node);
    if (method?.name === 'catch' && this.isClosing(method.receiver)) return false;
    if (/^Promise\.all(Settled)?$/.test(node.expression.getText())) return false;
    const listener = endListenerAt(node);
    if (listener) return !this.isQuiet(listener);
    const callees = calleesOf(program, [node]);
    const isQuiet = callees.length > 0 && !writeAt(program, node) && callees.every((callee) => this.isQuiet(callee));
    return !isQuiet && !upkeep.isIdle(node);
  }
}

export const legacyStepsOf = memoize((host: Host) => new LegacySteps(host));
