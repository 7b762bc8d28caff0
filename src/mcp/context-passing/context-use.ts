// The calls to which the context of the request can be passed down from every handler.
import { closure } from '../../engine/collections.js';
import { isIgnoredByComment } from '../../engine/comment-markers.js';
import { ts } from '../../engine/syntax/compiler.js';
import { fileOf, isRepeatable, ownerOf } from '../../engine/syntax/nodes.js';
import type { Program } from '../program.js';
import { isWrappedNear } from '../sdk/stored-handlers.js';
import { waysOf } from '../ways.js';
import { isNamedInTests } from './other-users.js';
import { signatureOf, type Signature } from './signatures.js';

/** A call that needs the context of the request. */
export interface ContextUse {
  node: ts.CallExpression;
  /** Its own function, and each one on the way to it. */
  signatures: Signature[];
}

export const stepsOf = ({ node, signatures }: ContextUse): ts.CallExpression[] => [
  node,
  ...signatures.flatMap(({ calls }) => calls),
];

export function contextUseAt(program: Program, node: ts.Node, name: string): ContextUse | undefined {
  // A test that stands in for the method would no longer see it called.
  if (
    !ts.isCallExpression(node) ||
    !isRepeatable(node.expression) ||
    ts.isOptionalChain(node) ||
    isNamedInTests(program, node, name)
  )
    return undefined;
  const owners = closure([ownerOf(node)], (fn) => signatureOf(program)(fn)?.calls.map(ownerOf) ?? []);
  const signatures = [...owners].flatMap((fn) => signatureOf(program)(fn) ?? []);
  const steps: ts.Node[] = stepsOf({ node, signatures });
  const isWhole =
    signatures.length === owners.size && [...waysOf(program)(node).steps].every((step) => steps.includes(step));
  // Other code can call a handler through its registration, and would take the question for its result.
  const isCalledByOthers =
    isWrappedNear(program, node) ||
    program.readsOf('handler', 'callback').some(({ receiver }) => program.withRole(receiver, 'registered').length > 0);
  return isWhole && !isCalledByOthers ? { node, signatures } : undefined;
}

/** Whether the user lets this run change each function that a rewrite would. */
export function mayChange({ project }: Program, use: ContextUse, transform: string): boolean {
  return stepsOf(use).every(
    (step) =>
      project.packageOf(fileOf(step)).selected &&
      !project.isIgnored(fileOf(step)) &&
      !isIgnoredByComment(step.getSourceFile(), step.getStart(), transform),
  );
}
