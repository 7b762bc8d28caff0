// Whether some code of a handler only computes: run again, in any process, it gives the same and leaves no trace.
import { GLOBAL, type Value } from '../../../src/analysis/flow/cells.js';
import { writeAt } from '../../../src/analysis/writes.js';
import { closure, memoize } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  isAccess,
  isInvocation,
  isWritten,
  keyOf,
  methodCall,
  ownerOf,
  type Invocation,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf, isGlobal, isUseOfBinding } from '../../../src/engine/syntax/scopes.js';
import { calleesOf, classesMadeBy, eagerNodesOf, gettersOf } from '../../../src/mcp/call-graph.js';
import {
  chainFrom,
  changesWhileServing,
  constantOf,
  isFreshCopy,
  isGivenDate,
  realValuesOf,
} from '../../../src/mcp/constants.js';
import type { Program } from '../../../src/mcp/program.js';
import { onlyComputes, readsSettings } from '../../../src/mcp/purity.js';
import { capabilityChecksOf, isQuestion, requestsOf } from '../../../src/mcp/question-sites.js';
import { hasRole, isServer } from '../../../src/mcp/sdk/roles.js';
import { isSdk } from '../../../src/mcp/sdk/routes.js';

/** These differ between the rounds of one call. */
const PER_ROUND_KEYS = ['id', 'requestId', 'req', 'requestInfo', '_meta', 'sessionId'];

/** When all inputs are constant data, a method with a name from these prototypes is taken to be the built-in one. */
const DATA_PROTOTYPES = [String, Number, Array, Map, Set, RegExp, Promise, Date].map(
  ({ prototype }) => prototype as object,
);

function isOfData(call: Invocation): boolean {
  const name = methodCall(call)?.name ?? '';
  return (
    name === 'throwIfAborted' || (DATA_PROTOTYPES.some((prototype) => name in prototype) && !/^set[A-Z]/.test(name))
  );
}

export const askingCallsOf = memoize(
  (program: Program) =>
    new Set([...requestsOf(program).filter(isQuestion), ...capabilityChecksOf(program)].map(({ node }) => node)),
);

export const perRoundReadsOf = memoize(
  (program: Program) =>
    new Set(
      program
        .readsOf(...PER_ROUND_KEYS)
        .filter(({ receiver }) =>
          program.flow
            .lineageOf(receiver)
            .some((owner) => hasRole(owner, 'context', 'flat-context') || /^(mcpReq|http)$/.test(owner.path[0] ?? '')),
        )
        .map(({ node }) => node),
    ),
);

const isReference = (node: ts.Node): boolean => isGlobal(node) || isUseOfBinding(node);

export class Computation {
  readonly nodes = new Set<ts.Node>();
  private readonly functions = new Set<ts.Node>();
  /** The nodes whose calls have been followed. */
  private readonly whole = new Set<ts.Node>();
  /** The values from outside that may differ between processes, or over time. */
  private readonly inputs: ts.Node[] = [];

  constructor(protected readonly program: Program) {}

  /** Adds code with all that it calls. */
  add(seeds: readonly ts.Node[]): void {
    const unseen = (nodes: readonly ts.Node[]): ts.Node[] => nodes.filter((node) => !this.whole.has(node));
    for (const node of closure(unseen(seeds), (from) => unseen(this.runBy(from)))) {
      this.whole.add(node);
      this.addAlone(node);
    }
  }

  /** Adds a call without what it runs. */
  addAlone(node: ts.Node): void {
    this.nodes.add(node);
    this.functions.add(ownerOf(node));
  }

  /** Adds a value that was made before the request. The callbacks in it may run, as those of a schema do. */
  addConstant(value: ts.Node): void {
    const callbacks = constantOf(this.program)(value);
    if (callbacks) this.add(callbacks.flatMap(eagerNodesOf));
    else this.inputs.push(value);
  }

  protected runBy(node: ts.Node): ts.Node[] {
    if (!isInvocation(node)) return [];
    const { flow } = this.program;
    const callbacks = (node.arguments ?? []).flatMap((argument) => flow.functionsOf(argument));
    const fields = classesMadeBy(this.program, node).flatMap(({ members }) => members.filter(ts.isPropertyDeclaration));
    return [...calleesOf(this.program, [node]), ...callbacks, ...fields].flatMap(eagerNodesOf);
  }

  protected isLocal(reference: ts.Node): boolean {
    return (
      bindingOf(reference)?.declarations.every(
        (declaration) => bodyOf(ownerOf(declaration)) && this.functions.has(ownerOf(declaration)),
      ) ?? false
    );
  }

  protected owns(target: ts.Node): boolean {
    const values = realValuesOf(this.program, target);
    const isOwn = (value: Value): boolean =>
      hasRole(value, 'payload') || (value.node !== undefined && this.nodes.has(value.node));
    const isUnderConstruction =
      target.kind === ts.SyntaxKind.ThisKeyword && ts.isConstructorDeclaration(ownerOf(target));
    return isUnderConstruction || isFreshCopy(this.program, target) || (values.length > 0 && values.every(isOwn));
  }

  protected computes(callee: Value, call: Invocation): boolean {
    const { kind, module, path } = callee;
    if (kind === 'function' || kind === 'class' || kind === 'builtin') return true;
    if (kind === 'string' || kind === 'primitive' || hasRole(callee, 'payload')) return isOfData(call);
    if (kind === 'opaque' && (module === GLOBAL || isSdk(module))) return isOfData(call);
    if (isSdk(module))
      return kind === 'external' && /Error$|Schema|^is[A-Z]|^input(Required|Response)$/.test(path[0] ?? '');
    return onlyComputes(callee) || readsSettings(callee);
  }

  protected isComputingCall(call: Invocation): boolean {
    if (askingCallsOf(this.program).has(call) || call.expression.kind === ts.SyntaxKind.SuperKeyword) return true;
    if (isGivenDate(methodCall(call)?.receiver ?? call.expression)) return true;
    const callees = realValuesOf(this.program, call.expression);
    return callees.length > 0 ? callees.every((callee) => this.computes(callee, call)) : isOfData(call);
  }

  protected hasEffect(node: ts.Node): boolean {
    if (ts.isYieldExpression(node) || ts.isTaggedTemplateExpression(node) || ts.isDecorator(node)) return true;
    if (perRoundReadsOf(this.program).has(node)) return true;
    const write = writeAt(this.program, node);
    if (write && !this.owns(write.target)) return true;
    if (isInvocation(node)) return !this.isComputingCall(node);
    if (isAccess(node) || ts.isBindingElement(node)) return gettersOf(this.program).has(keyOf(node) ?? '');
    return ts.isIdentifier(node) && isWritten(node) && isReference(node) && !this.isLocal(node);
  }

  /** Follows a name from outside through the members that are read of it. */
  protected addOuterValue(root: ts.Node): void {
    const chain = chainFrom(root);
    const last = chain.at(-1)!;
    const isOnly = (test: (value: Value) => boolean): boolean =>
      realValuesOf(this.program, last).length > 0 && realValuesOf(this.program, last).every(test);
    // What is done with a server is judged where it is called.
    if (isOnly((value) => isServer(value) || (hasRole(value, 'member') && isServer(value.owner ?? value)))) return;
    if (chain.some((link) => changesWhileServing(this.program, link))) this.inputs.push(last);
    else if (!isOnly(({ kind }) => kind === 'function' || kind === 'class')) this.addConstant(last);
  }

  /** The nodes that are not proven to leave no trace. */
  *unproven(): Generator<ts.Node> {
    yield* this.inputs.splice(0);
    // The set grows during the loop, because `addOuterValue` adds the callbacks in a value.
    for (const node of this.nodes) {
      const isThis = node.kind === ts.SyntaxKind.ThisKeyword && !ts.isConstructorDeclaration(ownerOf(node));
      if (isThis || ts.isMetaProperty(node) || (isReference(node) && !this.isLocal(node))) this.addOuterValue(node);
      const hasEffect = this.hasEffect(node);
      if (this.inputs.splice(0).length > 0 || hasEffect) yield node;
    }
  }

  isPure(): boolean {
    return this.unproven().next().done === true;
  }
}
