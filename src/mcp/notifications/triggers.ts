// What sets off the code that sends a notification.
import { ts } from '../../engine/syntax/compiler.js';
import { literalText, methodCall, outermost } from '../../engine/syntax/nodes.js';
import { callersOf, mentionsOf } from '../call-graph.js';
import { contextOwnerOf } from '../context-passing/signatures.js';
import type { Program } from '../program.js';
import { callPathsOf } from '../call-paths.js';

/** The `emit`s of the events that these calls add a listener for. */
export function emitsFor(program: Program, calls: Iterable<ts.Node>): ts.Node[] {
  const events = [...calls].flatMap((call) => {
    const method = methodCall(call);
    return (method && /^(on|once|addListener)$/.test(method.name) && literalText(method.call.arguments[0])) || [];
  });
  return (events.length > 0 ? program.invocations : []).filter(
    (call) =>
      methodCall(call)?.name === 'emit' &&
      events.includes(literalText(call.arguments?.[0]) ?? '') &&
      !program.inTest(call),
  );
}

/** The calls that run a step's function: its own, those that take it as a callback, and the `emit`s of its event. */
export function triggersOf(program: Program, step: ts.Node): ts.Node[] {
  const fn = contextOwnerOf(step);
  if (ts.isSourceFile(fn)) return [];
  const receivers = [fn, ...(mentionsOf(program).get(fn) ?? [])]
    .map((mention) => outermost(mention).parent)
    .filter((receivingCall) => callPathsOf(program)(step).steps.has(receivingCall));
  return [...callersOf(program, fn), ...receivers, ...emitsFor(program, receivers)];
}
