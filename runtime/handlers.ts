import type { Result, StandardSchemaV1 } from '@modelcontextprotocol/server';

/** Lets the params of a method of your own through, for its own schema to check. */
export function anyParameters(): { params: StandardSchemaV1 } {
  return { params: { '~standard': { version: 1, vendor: 'none', validate: (value) => ({ value }) } } };
}

/** SDK v2 gives the handler of a method of your own only the params. This gives it the parsed request, as v1 did. */
export function wholeRequest<Message, Context>(
  method: string,
  schema: { parse(message: unknown): Message },
  handler: (request: Message, context: Context) => unknown,
): (parameters: unknown, context: Context) => Result {
  return (parameters, context) => handler(schema.parse({ method, params: parameters }), context) as Result;
}

/** SDK v2 gives the handler of a notification of your own only the params. This gives it all of it, as v1 did. */
export function wholeNotification<Message>(
  method: string,
  schema: { parse(message: unknown): Message },
  handler: (notification: Message) => void | Promise<void>,
): (parameters: unknown) => void | Promise<void> {
  return (parameters) => handler(schema.parse({ method, params: parameters }));
}
