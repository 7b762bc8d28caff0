// Request handlers that the code takes out of a server's private `_requestHandlers`, and calls.
import { memoize, unique } from '../../engine/collections.js';
import { ts } from '../../engine/syntax/compiler.js';
import {
  isAccess,
  isInlineFunction,
  literalText,
  methodCall,
  ownerOf,
  squeezed,
  valueUnder,
} from '../../engine/syntax/nodes.js';
import { bindingOf, usesArguments } from '../../engine/syntax/scopes.js';
import type { Value } from '../../analysis/flow/cells.js';
import type { Program } from '../program.js';
import { literalOf } from './context-reads.js';
import { isStoredHandler } from './internals-model.js';
import { WRAPPABLE_METHODS, methodWrapperAt, type MethodWrapper } from './method-wrappers.js';
import { soleDefinitionOf } from './registrations.js';
import { METHOD_OF_SCHEMA } from './routes.js';

export interface StoredCall {
  call: ts.CallExpression;
  handlers: Value[];
  /** Whether one of them may handle a method for which SDK v2 calls `requestState()` on the context. */
  readsRequestState: boolean;
}

/** The method in `CallToolRequestSchema.shape.method.value`. */
export function methodReadFromSchema(program: Program, node: ts.Node): string | undefined {
  if (!isAccess(node) || !squeezed(node).endsWith('.shape.method.value')) return undefined;
  const schema = ((node.expression as typeof node).expression as typeof node).expression;
  return METHOD_OF_SCHEMA.get(program.sdkNameOf(schema) ?? '');
}

export const keyOfStored = ({ node }: Value): ts.Node | undefined => (node as ts.CallExpression).arguments[0];

/** Undefined when the code does not tell. */
export function methodOfStored(program: Program, handler: Value): string | undefined {
  const key = keyOfStored(handler);
  const definition = key && soleDefinitionOf(program, key);
  return definition && (literalText(definition) ?? methodReadFromSchema(program, definition));
}

export const storedCallsOf = memoize((program: Program): StoredCall[] =>
  program.readsOf('_requestHandlers').length === 0
    ? []
    : program.invocations.filter(ts.isCallExpression).flatMap((call) => {
        const handlers = program.flow.valuesOf(call.expression).filter(isStoredHandler);
        // A test's helper takes any method, and the request says which one this is.
        const requested = program.flow
          .valuesOf(call.arguments[0] ?? call)
          .map((request) => methodOfRequest(program, request));
        const methods = handlers.flatMap(
          (handler) => methodOfStored(program, handler) ?? (requested.length > 0 ? requested : undefined),
        );
        const readsRequestState = methods.some(
          (method) => method === undefined || /^(tools\/call|prompts\/get|resources\/read)$/.test(method),
        );
        return handlers.length > 0 ? [{ call, handlers, readsRequestState }] : [];
      }),
);

function methodOfRequest(program: Program, request: Value): string | undefined {
  const method = valueUnder(literalOf(request), 'method');
  return method && literalText(soleDefinitionOf(program, method));
}

/** The objects that a test gives as the context, or undefined if there is one that is not written out. */
export function fakesGivenTo(
  { flow }: Program,
  { arguments: [, context] }: ts.CallExpression,
): ts.ObjectLiteralExpression[] | undefined {
  const values = context ? flow.valuesOf(context).filter(({ kind }) => kind !== 'shape' && kind !== 'modelled') : [];
  const literals = values.flatMap((value) => literalOf(value) ?? []);
  return literals.length > 0 && values.every((value) => literalOf(value) ?? value.kind === 'primitive')
    ? literals
    : undefined;
}

/** The calls by which a `tools/call` handler of the project's own runs a registered tool. */
export const toolRunsOf = (program: Program): ts.CallExpression[] =>
  program.callsOfMethod(['executeToolHandler'], 'mcp-server').map(({ call }) => call);

export const methodWrappersOf = memoize((program: Program): MethodWrapper[] =>
  unique(
    program
      .readsOf(...WRAPPABLE_METHODS)
      .filter(
        ({ node, receiver }) => !program.inTest(node) && program.withRole(receiver, 'mcp-server', 'server').length > 0,
      )
      .flatMap(({ node }) => methodWrapperAt(node) ?? methodWrapperAt(ownerOf(node)) ?? []),
  ),
);

/** Whether a handler of the project's own wraps the one for `tools/call`, and so sees each tool's result. */
export const hasHandlerWrapperNear = (program: Program, node: ts.Node): boolean =>
  toolRunsOf(program).some((call) => !program.inTest(call) && program.inGroupOf(node, call)) ||
  methodWrappersOf(program).some(
    ({ target, replacements }) => replacements.length > 0 && program.inGroupOf(node, target),
  ) ||
  storedCallsOf(program).some(
    ({ call, readsRequestState }) => readsRequestState && !program.inTest(call) && program.inGroupOf(node, call),
  );

/** Whether a handler does nothing with its context but pass it to a stored one. It then needs no flat context. */
export function onlyForwardsContext(program: Program, handler: ts.Node): boolean {
  if (!isInlineFunction(handler) || methodCall(handler.parent)?.name !== 'setRequestHandler') return false;
  const [, context] = handler.parameters;
  const uses = context && !context.type && !usesArguments(handler) ? bindingOf(context.name)?.references : undefined;
  const isForwarded = (use: ts.Node): boolean => storedCallsOf(program).some(({ call }) => call.arguments[1] === use);
  return uses !== undefined && uses.length > 0 && uses.every(isForwarded);
}
