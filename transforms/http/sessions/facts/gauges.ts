// Numbers that go up when a session opens and down when it closes. They are counts of sessions, as a store's size is.
import { memoize } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  isAccess,
  isAssignment,
  isWritten,
  keyOf,
  outermost,
  squeezed,
  type Access,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf, isUseOfBinding } from '../../../../src/engine/syntax/scopes.js';
import { eagerNodesOf, isDiscarded } from '../../../../src/mcp/call-graph.js';
import type { Program } from '../../../../src/mcp/program.js';
import type { SessionSigns } from '../../facts/session-signs.js';

export interface Gauge {
  /** Where it starts at 0. */
  declaration: ts.Node;
  steps: ts.Node[];
  reads: ts.Node[];
}

/** 1 or -1, for a write to a place that counts up or down. */
function stepOf(place: ts.Node): number | undefined {
  const site = outermost(place).parent;
  const operator = squeezed(site).replace(squeezed(place), '');
  return isDiscarded(site) ? { '++': 1, '+=1': 1, '--': -1, '-=1': -1 }[operator] : undefined;
}

/** The declaration of a variable or of an object's member, and its uses. */
function usesOf(program: Program, place: ts.Node): [ts.Node | undefined, ts.Node[]] {
  const binding = bindingOf(place);
  if (binding) return [binding.declarations[0], [...binding.references]];
  const key = keyOf(place) ?? '';
  const [holder, ...others] = program.flow
    .valuesOf((place as Access).expression)
    .filter(({ kind }) => kind !== 'shape');
  const members: readonly ts.Node[] =
    others.length === 0 && holder?.node && (ts.isObjectLiteralExpression(holder.node) || ts.isClassLike(holder.node))
      ? ts.isClassLike(holder.node)
        ? holder.node.members
        : holder.node.properties
      : [];
  const uses = program.nodes.filter(
    (node) =>
      keyOf(node) === key &&
      (isAccess(node) || ts.isBindingElement(node)) &&
      program.flow.valuesOf(isAccess(node) ? node.expression : node.parent).includes(holder!),
  );
  return [members.find((member) => keyOf(member) === key), uses];
}

export const gaugesOf = memoize((signs: SessionSigns): Gauge[] => {
  const { program, host } = signs;
  const codeOf = (hooks: readonly ts.Node[]): ts.Node[] => hooks.flatMap(eagerNodesOf);
  const onClose = host.nodes
    .filter(isAssignment)
    .filter(
      ({ left }) =>
        isAccess(left) && keyOf(left) === 'onclose' && signs.isOwnTransport(program.flow.valuesOf(left.expression)),
    )
    .flatMap(({ right }) => program.flow.functionsOf(right));
  const opening = codeOf(signs.hooks('onsessioninitialized'));
  const closing = codeOf([...signs.hooks('onsessionclosed'), ...onClose]);
  return opening
    .filter((node) => (isUseOfBinding(node) || isAccess(node)) && isWritten(node) && stepOf(node) === 1)
    .flatMap((place) => {
      const [declaration, uses] = usesOf(program, place);
      const writes = uses.filter(isWritten);
      const isGauge =
        (declaration as ts.VariableDeclaration | undefined)?.initializer?.getText() === '0' &&
        !(ts.getCombinedModifierFlags(declaration as ts.Declaration) & ts.ModifierFlags.Export) &&
        writes.some((write) => stepOf(write) === -1) &&
        writes.every(
          (write) => stepOf(write) !== undefined && (stepOf(write) === 1 ? opening : closing).includes(write),
        );
      const steps = writes.map((write) => outermost(write).parent);
      return isGauge ? { declaration: declaration!, steps, reads: uses.filter((use) => !isWritten(use)) } : [];
    });
});
