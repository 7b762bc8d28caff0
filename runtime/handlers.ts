import type { Result, StandardSchemaV1 } from '@modelcontextprotocol/server';

/**
 * Changes nothing at run time. SDK v1 let a low-level handler return any object, and SDK v2 checks the type.
 * Give the handler its result type, such as `Promise<CallToolResult>`, and this wrapper can go.
 */
export function looselyTyped<Args extends unknown[], Reply>(handler: (...args: Args) => unknown): (...args: Args) => Reply {
  return handler as (...args: Args) => Reply;
}

/** The arguments that register a method of your own, for a handler that takes the whole message as on SDK v1. */
export function customMethod<Message, Context, Reply = Result>(
  method: string,
  schema: { parse(message: unknown): Message },
  handler: (message: Message, ctx: Context) => unknown,
): [string, { params: StandardSchemaV1<object> }, (params: object, ctx: Context) => Reply] {
  const params: StandardSchemaV1<object> = { '~standard': { version: 1, vendor: 'none', validate: (value) => ({ value: value as object }) } };
  return [method, { params }, (given, ctx) => handler(schema.parse({ method, params: given }), ctx) as Reply];
}
