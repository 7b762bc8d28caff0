// The calls to which the context of the request can be passed down from every handler.
import { closure } from '../../engine/collections.js';
import { isIgnoredByComment } from '../../engine/comment-markers.js';
import { ts } from '../../engine/syntax/compiler.js';
import { contains, fileOf, isRepeatable } from '../../engine/syntax/nodes.js';
import type { Program } from '../program.js';
import { isWrappedNear } from '../sdk/stored-handlers.js';
import { waysOf } from '../ways.js';
import { isNamedInTests } from './other-users.js';
import { contextOwnerOf, signatureOf, type Signature } from './signatures.js';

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

/** Why the context cannot be passed down to a call, and where it stops. */
export interface NoContext {
  reason: 'tested' | 'fixed-signature' | 'indirect';
  at: ts.Node;
}

/** `name` is the method that the call would no longer go through. */
export function passContextTo(program: Program, node: ts.Node, name: string): ContextUse | NoContext {
  if (!ts.isCallExpression(node) || !isRepeatable(node.expression) || ts.isOptionalChain(node))
    return { reason: 'indirect', at: node };
  // A test that stands in for the method would no longer see it called.
  if (isNamedInTests(program, node, name)) return { reason: 'tested', at: node };
  const owners = closure([contextOwnerOf(node)], (fn) => signatureOf(program)(fn)?.calls.map(contextOwnerOf) ?? []);
  const fixed = [...owners].find((fn) => !signatureOf(program)(fn));
  if (fixed) return { reason: 'fixed-signature', at: fixed };
  const use = { node, signatures: [...owners].map((fn) => signatureOf(program)(fn)!) };
  const isSeen = (step: ts.Node): boolean => stepsOf(use).some((own) => contains(step, own));
  const unseen = [...waysOf(program)(node).steps].find((step) => !isSeen(step) || !owners.has(contextOwnerOf(step)));
  // Other code can call a handler through its registration, with no context, and would take a question for its result.
  const isCalledByOthers =
    isWrappedNear(program, node) ||
    program.readsOf('handler', 'callback').some(({ receiver }) => program.withRole(receiver, 'registered').length > 0);
  return unseen || isCalledByOthers ? { reason: 'indirect', at: unseen ?? node } : use;
}

export function contextUseAt(program: Program, node: ts.Node, name: string): ContextUse | undefined {
  const use = passContextTo(program, node, name);
  return 'reason' in use ? undefined : use;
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
