import type { AuthInfo, RequestOptions, ServerContext, StandardSchemaV1 } from '@modelcontextprotocol/server';

export type IsomorphicHeaders = Record<string, string | string[] | undefined>;

export interface RequestInfo {
  headers: IsomorphicHeaders;
  url?: URL;
}

/** The HTTP request with its headers as a plain object, which can be indexed, spread and listed. */
export function plainRequestInfo(request: Request | undefined): RequestInfo | undefined {
  if (!request) return undefined;
  // Without `dom.iterable`, the compiler's own type of the headers cannot be iterated.
  const headers: unknown = request.headers;
  return { headers: Object.fromEntries(headers as Iterable<[string, string]>), url: new URL(request.url) };
}

/** The handler context, laid out as on SDK v1. Unlike an interface, it passes for a `Record<string, unknown>`. */
export type FlatContext = {
  signal: AbortSignal;
  requestId: ServerContext['mcpReq']['id'];
  _meta?: NonNullable<ServerContext['mcpReq']['_meta']>;
  sendRequest: <Schema extends StandardSchemaV1>(
    request: { method: string; params?: Record<string, unknown> },
    result: Schema,
    options?: RequestOptions,
  ) => Promise<StandardSchemaV1.InferOutput<Schema>>;
  sendNotification: ServerContext['mcpReq']['notify'];
} & {
  sessionId?: string;
  authInfo?: AuthInfo;
  requestInfo?: RequestInfo;
  closeSSEStream?: () => void;
  closeStandaloneSSEStream?: () => void;
};

export type Flattened<Value> = Value extends { mcpReq: object } ? FlatContext : Value;

/** For code that expects the context of SDK v1. Anything that is not a context passes through. */
export function flatContext<Value>(value: Value): Flattened<Value> {
  const { mcpReq, http, ...rest } = (value ?? {}) as Partial<ServerContext>;
  if (typeof mcpReq?.notify !== 'function') return value as Flattened<Value>;
  return {
    ...rest,
    signal: mcpReq.signal,
    requestId: mcpReq.id,
    _meta: mcpReq._meta,
    sendRequest: mcpReq.send,
    sendNotification: mcpReq.notify,
    authInfo: http?.authInfo,
    requestInfo: plainRequestInfo(http?.req),
    closeSSEStream: http?.closeSSE,
    closeStandaloneSSEStream: http?.closeStandaloneSSE,
  } as Flattened<Value>;
}

/** With no schema there is nothing to infer `Args` from, and the context comes alone. */
export type FlatArguments<Inputs extends unknown[]> = Inputs extends [...infer Leading, unknown]
  ? [...Leading, FlatContext]
  : [FlatContext];

export type FlatCallback<Callback> = Callback extends (...inputs: infer Inputs) => infer Reply
  ? (...inputs: FlatArguments<Inputs>) => Reply
  : never;

/** Calls a handler with the context of SDK v1. */
export function withFlatContext<Inputs extends unknown[], Reply>(
  handler: (...inputs: FlatArguments<Inputs>) => Reply,
): (...inputs: Inputs) => Reply {
  return (...inputs) => handler(...(inputs.map((input) => flatContext(input)) as FlatArguments<Inputs>));
}
