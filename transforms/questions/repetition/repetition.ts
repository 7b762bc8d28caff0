// Whether some code of a handler is safe to run twice: it computes, logs and reads, and changes nothing.
import { ITERATING_METHODS } from '../../../src/analysis/flow/builtins.js';
import type { Value } from '../../../src/analysis/flow/cells.js';
import { memoize, recurse } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  invocationOf,
  isAccess,
  isArgument,
  isInlineFunction,
  isInvocation,
  isWritten,
  keyOf,
  methodCall,
  outermost,
  ownerOf,
  rootOf,
  type Invocation,
} from '../../../src/engine/syntax/nodes.js';
import { isGlobal } from '../../../src/engine/syntax/scopes.js';
import { callersOf, eagerNodesOf, gettersOf } from '../../../src/mcp/call-graph.js';
import {
  changesWhileServing,
  isFreshCopy,
  realValuesOf,
  startUpOf,
  writtenValueOf,
} from '../../../src/mcp/constants.js';
import { holdersOf } from '../../../src/mcp/context-passing/holders.js';
import { isDecided } from '../../../src/mcp/decisions.js';
import { HELPERS } from '../../../src/mcp/helper-module.js';
import { isLegacyOnly } from '../../../src/mcp/legacy-only.js';
import { isLogCall, isOnlyLogged } from '../../../src/mcp/logging.js';
import { LOG, sendsOf } from '../../../src/mcp/notifications/sends.js';
import { originsOf } from '../../../src/mcp/origins.js';
import type { Program } from '../../../src/mcp/program.js';
import { onlyComputes, variesByCall } from '../../../src/mcp/purity.js';
import { isInHelper } from '../../../src/mcp/helper-inlined.js';
import { hasRole, isZod } from '../../../src/mcp/sdk/roles.js';
import { Computation, askingCallsOf, perRoundReadsOf } from './computation.js';
import { hasHiddenEffect } from './hidden-effects.js';
import { isDataMethod, isKnownRead, isOverHttp, writesToLog } from './known-reads.js';

const SCHEMA_CALLBACKS = /^(default|prefault|catch|transform|refine|superRefine|check|overwrite|preprocess|custom)$/;
const SERVER_READS = ['getClientVersion', 'getCapabilities', 'isConnected'];

/** Those that ask, or read the request. The others may notify the client. */
const READING_HELPERS =
  /^(answer|assert|client|from|kept|latest)[A-Z]|^(allAnswered|asSchema|capabilitiesOf|flatContext|hasEnvelope|hasModernClient|ifConnected|logsOf|unlessModern|nextKey|questionKey|requireCapability)$/;

/** The logs that go to the client. It hears each round's lines with that round. */
const clientLogsOf = memoize(
  (program: Program) =>
    new Set<ts.Node>([
      ...sendsOf(program).flatMap(({ call, methods }) => (methods.join() === LOG ? call : [])),
      ...program
        .readsOf('log')
        .flatMap(({ node }) => (isAccess(node) && keyOf(node.expression) === 'mcpReq' && invocationOf(node)) || []),
    ]),
);

const isForeign = ({ kind }: Value): boolean => kind === 'external' || kind === 'opaque';

/** `list.map((item) => …)`, whatever the list is. The callback is judged like the code around it. */
function iterates(call: Invocation): boolean {
  const [callback] = call.arguments ?? [];
  return ITERATING_METHODS.has(methodCall(call)?.name ?? '') && callback !== undefined && isInlineFunction(callback);
}

export class Repetition extends Computation {
  /** Its requests over HTTP. Known once it has been judged. */
  readonly fetches = new Set<ts.Node>();
  private readonly callByNode = new Map<ts.Node, ts.Node>();

  /** `assumed` are calls that count as safe, as if they had the comment. */
  constructor(
    program: Program,
    private readonly assumed: readonly ts.Node[],
  ) {
    super(program);
  }

  isTakenAsSafe(node: ts.Node): boolean {
    return isDecided(node, 'safe-to-repeat') || this.assumed.includes(node);
  }

  /** A node, and then each call by which it comes to run. */
  pathTo(node: ts.Node): ts.Node[] {
    const call = this.callByNode.get(node);
    return [node, ...(call ? this.pathTo(call) : [])];
  }

  /** The call in the code that was added, by which a node comes to run. */
  outermostCallOf(node: ts.Node): ts.Node {
    return this.pathTo(node).at(-1)!;
  }

  /** Adds what an input schema runs. It may be built from anything but the clock, chance and changing state. */
  addSchema(schema: ts.Node): void {
    const { program } = this;
    const { nodes } = originsOf(program, [schema], [], startUpOf(program));
    const isForeignCallback = (node: ts.Node): boolean =>
      isArgument(node) &&
      SCHEMA_CALLBACKS.test(methodCall(outermost(node).parent)?.name ?? '') &&
      realValuesOf(program, node).some((value) => isForeign(value) && !onlyComputes(value));
    const varies = (node: ts.Node): boolean =>
      isForeignCallback(node) ||
      changesWhileServing(program, node) ||
      (isInvocation(node) && realValuesOf(program, node.expression).some(variesByCall));
    if (nodes.some(varies)) this.addConstant(schema);
    else this.add(nodes.filter(bodyOf).flatMap(eagerNodesOf));
  }

  private gettersRunBy(node: ts.Node): ts.Node[] {
    const isRead = (isAccess(node) && !isWritten(node)) || ts.isBindingElement(node);
    return (isRead && gettersOf(this.program).get(keyOf(node) ?? '')) || [];
  }

  protected override runBy(node: ts.Node): ts.Node[] {
    const run = [...super.runBy(node), ...this.gettersRunBy(node).flatMap(eagerNodesOf)].filter(
      (inner) => !isInHelper(inner),
    );
    if (run.length > 0 && this.isTakenAsSafe(node)) return [];
    for (const inner of run)
      if (!this.nodes.has(inner) && !this.callByNode.has(inner) && inner !== this.outermostCallOf(node))
        this.callByNode.set(inner, node);
    return run;
  }

  /** Any value may be read. What is done with it is judged at each call. */
  protected override addOuterValue(): void {}

  protected override owns(target: ts.Node): boolean {
    const root = rootOf(target);
    const made = writtenValueOf(root);
    const isOwnAddress =
      ts.isNewExpression(made) &&
      isGlobal(made.expression) &&
      /^(URL|URLSearchParams|Headers)$/.test(made.expression.text) &&
      this.nodes.has(made);
    // What an earlier call made in the same place may have been kept outside.
    const isKeptOutside = (node: ts.Node): boolean =>
      node.kind === ts.SyntaxKind.ThisKeyword
        ? !ts.isConstructorDeclaration(ownerOf(node))
        : (ts.isVariableDeclaration(node) || ts.isParameter(node)) && !this.nodes.has(node);
    return (
      isOwnAddress ||
      isFreshCopy(this.program, target) ||
      (super.owns(target) && !holdersOf(this.program, target).some(isKeptOutside))
    );
  }

  /**
   * Whether a value that differs in each round reaches only logs. In the question, it would make the client be asked
   * for ever.
   */
  private staysInLog(node: ts.Node): boolean {
    const isInLogger = (): boolean =>
      recurse<ts.Node, boolean>(ownerOf(node), false, (fn, isLogger) => {
        const calls = callersOf(this.program, fn).filter((call) => this.nodes.has(call));
        return (
          calls.length > 0 &&
          calls.every((call) => (isLogCall(call) && !ts.isArrowFunction(call.parent)) || isLogger(ownerOf(call)))
        );
      });
    return isOnlyLogged(this.program, node) || isInLogger();
  }

  protected override computes(callee: Value, call: Invocation): boolean {
    if (callee.module === HELPERS && callee.kind === 'external') return READING_HELPERS.test(callee.path[0] ?? '');
    if (super.computes(callee, call)) return true;
    if (hasRole(callee, 'member') && SERVER_READS.includes(callee.path[0]!)) return true;
    if (!isForeign(callee)) return false;
    if (variesByCall(callee)) return this.staysInLog(call);
    if (isOverHttp(callee)) this.fetches.add(call);
    const isOnResult = callee.kind === 'opaque' && (isDataMethod(call) || iterates(call));
    return isOnResult || isKnownRead(this.program, callee, call) || writesToLog(callee, call);
  }

  /** As in `list.forEach(db.save)`, where no call of it is written. */
  private runsForeignCallback(call: Invocation): boolean {
    const name = methodCall(call)?.name ?? call.expression.getText();
    const given = call.arguments ?? [];
    const takesCallbacks = ITERATING_METHODS.has(name) || /^(then|catch|finally|Promise)$/.test(name);
    const callbacks = takesCallbacks
      ? given.slice(0, name === 'then' ? 2 : 1)
      : /^(from|replace(All)?)$/.test(name)
        ? given.slice(1)
        : [];
    return callbacks
      .filter((callback) => isAccess(callback) || ts.isIdentifier(callback))
      .flatMap((callback) => realValuesOf(this.program, callback))
      .some((value) => isForeign(value) && !onlyComputes(value) && !writesToLog(value, call));
  }

  protected override isComputingCall(call: Invocation): boolean {
    if (askingCallsOf(this.program).has(call)) return true;
    if (clientLogsOf(this.program).has(call)) return true;
    if (this.runsForeignCallback(call)) return false;
    const method = methodCall(call);
    const callees = realValuesOf(this.program, call.expression);
    if (method && callees.length === 0 && (isDataMethod(call) || iterates(call) || method.name === 'throwIfAborted'))
      return true;
    // A method's name proves something only on constant data. A regular expression keeps `lastIndex`, and a schema has
    // callbacks.
    const dependsOnReceiver =
      callees.length === 0 ||
      (/^(test|exec)$/.test(method?.name ?? '') &&
        !callees.some((callee) => isKnownRead(this.program, callee, call))) ||
      (/parse/i.test(method?.name ?? '') && callees.some(({ module }) => isZod(module)));
    if (method && dependsOnReceiver) this.addConstant(method.receiver);
    return super.isComputingCall(call);
  }

  protected override hasEffect(node: ts.Node): boolean {
    if (this.isTakenAsSafe(node)) return false;
    if (this.gettersRunBy(node).length > 0 && !perRoundReadsOf(this.program).has(node)) return false;
    if (isInvocation(node) && isLegacyOnly(this.program, node)) return false;
    if (ts.isForOfStatement(node) && node.awaitModifier) return true;
    if (hasHiddenEffect(this.program, node, this.nodes)) return true;
    return perRoundReadsOf(this.program).has(node) ? !this.staysInLog(node) : super.hasEffect(node);
  }
}
