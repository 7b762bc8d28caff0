// Whether some code only sets up a server, so that it may run later than it did, or twice, and nobody can tell.
import { ts } from '../engine/syntax/compiler.js';
import { isAccess, isInvocation, isWritten, keyOf, methodCall } from '../engine/syntax/nodes.js';
import { bindingOf } from '../engine/syntax/scopes.js';
import { gettersOf, requestCodeOf } from './call-graph.js';
import type { Value } from '../analysis/flow/cells.js';
import type { Program } from './program.js';
import { onlyComputes } from './purity.js';
import { Region } from './region.js';
import { KIND_OF_METHOD } from './sdk/handlers.js';
import { hasRole, isZod, outerServerOf } from './sdk/roles.js';
import { writeAt, writesTo } from '../analysis/writes.js';

const SET_UP_METHODS = new Set([
  ...KIND_OF_METHOD.keys(),
  'setRequestHandler',
  'setNotificationHandler',
  'registerCapabilities',
  'enable',
  'disable',
  'update',
]);

/** These fail on bad input, and a failure has to come at start, as it did. */
const THROWING = /^(parse|parseAsync|URL)$/;

class SetUp extends Region {
  /** A declared type adds values that nothing made, and so do tests. */
  private owns(target: ts.Node): boolean {
    const made = this.program.flow.valuesOf(target).filter((value) => {
      const node = (value.owner ?? value).node;
      return (
        value.kind === 'external' ||
        value.kind === 'opaque' ||
        (node && !ts.isTypeNode(node) && value.kind !== 'shape' && !this.program.inTest(node))
      );
    });
    return made.length > 0 && made.every((value) => this.makes(value));
  }

  private isSetUpCall(call: ts.CallExpression | ts.NewExpression): boolean {
    const { flow } = this.program;
    if (call.expression.kind === ts.SyntaxKind.SuperKeyword) return true;
    const method = methodCall(call);
    if (method?.name === 'bind') return true;
    const callees = flow
      .valuesOf(call.expression)
      .filter(
        ({ kind, node }) =>
          !(node && this.program.inTest(node)) && !(kind === 'function' && !(node as ts.FunctionLikeDeclaration).body),
      );
    const isKnown = (callee: Value): boolean => {
      if (['function', 'class', 'string', 'builtin', 'primitive', 'module'].includes(callee.kind)) return true;
      if (!hasRole(callee, 'member'))
        return (
          onlyComputes(callee) &&
          !THROWING.test(method?.name ?? callee.path.at(-1) ?? '') &&
          (isZod(callee.module) || !/^serve|Transport$/.test(callee.path.at(-1) ?? ''))
        );
      const server = hasRole(callee.owner!, 'registered') ? callee.owner!.owner : callee.owner;
      return SET_UP_METHODS.has(callee.path[0]!) && (!server || !outerServerOf(server).node || this.makes(server));
    };
    return callees.length > 0 && callees.every(isKnown);
  }

  hasEffect(node: ts.Node): boolean {
    if (
      ts.isAwaitExpression(node) ||
      ts.isYieldExpression(node) ||
      ts.isThrowStatement(node) ||
      ts.isTaggedTemplateExpression(node) ||
      ts.isDecorator(node)
    )
      return true;
    if (ts.isForOfStatement(node) && node.awaitModifier) return true;
    const write = writeAt(this.program, node);
    // The SDK closes the instance that answered a probe, which would run the hook.
    if (write) return write.key === 'onclose' || !this.owns(write.target);
    if (isInvocation(node)) return !this.isSetUpCall(node);
    if (isAccess(node) && gettersOf(this.program).has(keyOf(node) ?? '')) return true;
    if (ts.isIdentifier(node) && isWritten(node))
      return !bindingOf(node)?.declarations.every((declaration) => this.nodes.has(declaration));
    const isOutsideRegion = (site: ts.Node): boolean =>
      !this.nodes.has(site) && !requestCodeOf(this.program).has(ts.findAncestor(site, ts.isFunctionLike)!);
    return (ts.isIdentifier(node) || isAccess(node)) && writesTo(this.program, node).some(isOutsideRegion);
  }
}

/** Whether the code builds these servers anew, and does nothing else that could be observed. */
export function onlyBuilds(program: Program, roots: readonly ts.Node[], servers: readonly Value[]): boolean {
  const region = new SetUp(program, roots);
  return (
    servers.length > 0 &&
    servers.every((server) => region.makes(server)) &&
    ![...region.nodes].some((node) => region.hasEffect(node))
  );
}
