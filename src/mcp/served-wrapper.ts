// The edits that pass a server through a helper where it is served.
import { isAsync } from '../analysis/downlevel.js';
import { requestHelper } from './helper-imports.js';
import { handlerOf } from './hooks.js';
import type { Program } from './program.js';
import { MCP_HANDLER } from './sdk/frameworks.js';
import type { MethodHandler } from './sdk/registrations.js';
import { entriesOf, serversIn, type Entry } from './serving.js';
import type { Edit } from '../engine/edits.js';
import type { Message } from '../engine/messages.js';
import { ts } from '../engine/syntax/compiler.js';
import { contains, isInlineFunction, parametersOf, returnedBy } from '../engine/syntax/nodes.js';
import { insertAt, wrap, wrapInCall } from '../engine/syntax/rewrite.js';
import { freeName } from '../engine/syntax/scopes.js';
import { fixed, type Observation } from '../engine/transform.js';
import { wrapInitializer } from './frameworks-initializer.js';

/** The calls of a helper that an entry's servers pass through: in the entry itself, or where they are built. */
export const helperCallsFor = (program: Program, { call, servers }: Entry, helper: string): ts.CallExpression[] =>
  program
    .callsOfFunction(helper)
    .filter(
      (found) =>
        contains(call, found) ||
        (servers.length > 0 &&
          servers.every((server) => serversIn(program, found).includes(server)) &&
          !entriesOf(program).some((entry) => contains(entry.call, found))),
    );

export function wrapServed(
  program: Program,
  { name, served, isFactory }: Entry,
  callee: string,
  otherArguments = '',
): Edit[] {
  const [open, close] = [`${callee}(`, `${otherArguments})`];
  if (name === MCP_HANDLER) return wrapInitializer(served, open, close);
  if (!isFactory) return wrap(served, open, close);
  const givesPromise = (fn: ts.Node): boolean =>
    isAsync(fn) || /\bPromise\b/.test((fn as ts.SignatureDeclaration).type?.getText() ?? '');
  const isPromise = (result: ts.Node): boolean => [...(program.flow.callees.get(result) ?? [])].some(givesPromise);
  if (isInlineFunction(served)) {
    const results = returnedBy(served);
    const needsAsync = !isAsync(served) && results.some(isPromise);
    return [
      ...(needsAsync ? [insertAt(served, served.getStart(), 'async ')] : []),
      ...results.flatMap((result) => wrap(result, isPromise(result) ? `${open}await ` : open, close)),
    ];
  }
  const factories = program.flow.functionsOf(served);
  const mayBePromise = factories.some((factory) => givesPromise(factory) || returnedBy(factory).some(isPromise));
  const context = factories.some((factory) => parametersOf(factory).length > 0)
    ? freeName(served.getSourceFile(), 'context')
    : '';
  return wrap(
    served,
    mayBePromise ? `async (${context}) => ${open}await ` : `(${context}) => ${open}`,
    `(${context})${close}`,
  );
}

/** Passes the handler of a method of the old protocol through a helper, which keeps it for new clients too. */
export function markHandler(program: Program, found: MethodHandler, name: string, message: Message): Observation[] {
  const handler = handlerOf(found);
  if (ts.isCallExpression(handler) && program.sdkNameOf(handler.expression) === name) return [];
  const helper = requestHelper(program.project, handler, name);
  return [fixed(found.key, message, [helper, ...wrapInCall(handler, helper.local, `, ${found.receiver.getText()}`)])];
}
