// The calls to which the context of the request can be passed down from every handler.
import { closure, unique } from '../../engine/collections.js';
import { isIgnoredByComment } from '../../engine/comment-markers.js';
import { ts } from '../../engine/syntax/compiler.js';
import { contains, fileOf, isRepeatable, parametersOf, rootOf } from '../../engine/syntax/nodes.js';
import { bindingOf } from '../../engine/syntax/scopes.js';
import type { Program } from '../program.js';
import { hasHandlerWrapperNear } from '../sdk/stored-handlers.js';
import { callPathsOf } from '../call-paths.js';
import { canReadContext, contextOwnerOf, signatureOf, type Signature } from './signatures.js';
import { isCalledInTests, isNamedInTests, mayBeMocked } from './tests.js';

/** A call that needs the context of the request. */
export interface ContextUse {
  node: ts.CallExpression;
  /** Those of its own function, and of each function on the path from a handler. */
  signatures: Signature[];
  /** Tests mock the method, or run the code with no real context. The old call has to stay, for old clients. */
  keepsCall: boolean;
}

export const stepsOf = ({ node, signatures }: Pick<ContextUse, 'node' | 'signatures'>): ts.CallExpression[] =>
  unique([node, ...signatures.flatMap(({ calls }) => calls)]);

/** Why the context cannot be passed down to a call, and where it stops. */
export interface NoContext {
  reason: 'tested' | 'fixed-signature' | 'indirect';
  at: ts.Node;
}

/** Whether the receiver of the call is taken out of the context by a parameter's pattern, which the call would leave unused. */
function readsPattern(call: ts.CallExpression, { fn, position, isPassed, context }: Signature): boolean {
  const pattern = isPassed && !context ? parametersOf(fn)[position] : undefined;
  return (
    pattern !== undefined &&
    (bindingOf(rootOf(call.expression))?.declarations ?? []).some((own) => contains(pattern, own))
  );
}

/** `name` is the method that the call goes through. */
export function passContextTo(program: Program, node: ts.Node, name: string): ContextUse | NoContext {
  if (!ts.isCallExpression(node) || !isRepeatable(node.expression) || ts.isOptionalChain(node))
    return { reason: 'indirect', at: node };
  const owners = closure([contextOwnerOf(node)], (fn) => signatureOf(program)(fn)?.calls.map(contextOwnerOf) ?? []);
  const fixed = [...owners].find((fn) => !signatureOf(program)(fn));
  if (fixed) return { reason: 'fixed-signature', at: fixed };
  const signatures = [...owners].map((fn) => signatureOf(program)(fn)!);
  const readers = closure([signatures[0]!], ({ isPassed, calls }) =>
    isPassed ? [] : calls.map((call) => signatureOf(program)(contextOwnerOf(call))!),
  );
  const unread = [...readers].find((signature) => !canReadContext(signature) || readsPattern(node, signature));
  if (unread) return { reason: 'fixed-signature', at: unread.fn };
  const mocked = signatures.find(({ fn, calls }) => calls.length > 0 && mayBeMocked(program, fn));
  if (mocked) return { reason: 'tested', at: mocked.fn };

  const steps = stepsOf({ node, signatures });
  const isSeen = (step: ts.Node): boolean =>
    owners.has(contextOwnerOf(step)) && steps.some((own) => contains(step, own));
  const unseen = [...callPathsOf(program)(node).steps].find((step) => !isSeen(step));
  // Other code can call a handler through its registration, with no context, and would take a question for its result.
  const reads = program
    .readsOf('handler', 'callback')
    .filter(({ receiver }) => program.withRole(receiver, 'registered').length > 0);
  if (unseen || hasHandlerWrapperNear(program, node) || reads.some((read) => !program.inTest(read.node)))
    return { reason: 'indirect', at: unseen ?? node };
  const keepsCall =
    reads.length > 0 ||
    isNamedInTests(program, node, name) ||
    signatures.some(({ fn, isOptional }) => isOptional || isCalledInTests(program, fn));
  return { node, signatures, keepsCall };
}

/** For a rewrite that replaces the call. */
export function contextUseAt(program: Program, node: ts.Node, name: string): ContextUse | undefined {
  const use = passContextTo(program, node, name);
  return 'reason' in use || use.keepsCall ? undefined : use;
}

/** Whether the user lets this run change each function that a rewrite would. */
export function mayChange({ project }: Program, use: ContextUse, transform: string): boolean {
  return [...stepsOf(use), ...use.signatures.flatMap(({ types }) => types)].every(
    (step) =>
      project.packageOf(fileOf(step)).selected &&
      !project.isIgnored(fileOf(step)) &&
      !isIgnoredByComment(step.getSourceFile(), step.getStart(), transform),
  );
}
