import { createHash } from 'node:crypto';
import {
  CLIENT_CAPABILITIES_META_KEY,
  INVALID_PARAMS,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  fromJsonSchema,
  inputRequired,
  isInputRequiredResult,
  isSpecType,
  specTypeSchemas,
  type ClientCapabilities,
  type ElicitRequestFormParams,
  type ElicitRequestParams,
  type ElicitResult,
  type InputRequest,
  type InputRequiredResult,
  type RequestOptions,
  type ServerContext,
  type SpecTypes,
  type StandardSchemaV1,
} from '@modelcontextprotocol/server';

/** What a 2026-07-28 request declares, read as a handshake would be: a bare `elicitation: {}` means forms. */
export function capabilitiesOf({ mcpReq }: ServerContext): ClientCapabilities {
  const envelope: Record<string, unknown> = { ...mcpReq.envelope };
  const parsed = specTypeSchemas.ClientCapabilities['~standard'].validate(envelope[CLIENT_CAPABILITIES_META_KEY]);
  return 'value' in parsed ? parsed.value : {};
}

/** What the client can do. A 2026-07-28 client says so in each request, and an older one in its handshake. */
export function clientCapabilities(
  server: { getClientCapabilities(): ClientCapabilities | undefined },
  context: ServerContext,
): ClientCapabilities | undefined {
  return context.mcpReq.envelope ? capabilitiesOf(context) : server.getClientCapabilities();
}

/** Throws as `elicitInput` does for a client that cannot show a form, so that a `catch` can take over. */
export function assertFormSupport(context: ServerContext): void {
  if (context.mcpReq.envelope && !capabilitiesOf(context).elicitation?.form)
    throw new Error('Client does not support form elicitation.');
}

// @short
/** Names a question by its content, so that the answer to another wording does not count. */
export function questionKey({ params }: InputRequest): string {
  const shown = JSON.stringify({ ...params, elicitationId: undefined });
  return createHash('sha256').update(shown).digest('hex');
}

// @short
/**
 * The user's answer, checked against the form, which the SDK does not do for `inputRequired`. Undefined until a
 * 2026-07-28 client sends it, and the handler runs again. An older client is asked on the spot.
 */
export async function answerToForm(
  { mcpReq }: ServerContext,
  key: string,
  { params }: InputRequest,
): Promise<ElicitResult | undefined> {
  const form = params as ElicitRequestFormParams;
  // Deprecated, and still the way to ask an older client.
  if (!mcpReq.envelope) return Reflect.get(mcpReq, 'elicitInput')(form);
  const answer = mcpReq.inputResponses?.[key] as ElicitResult;
  if (!isSpecType.ElicitResult(answer)) return undefined;
  if (answer.action !== 'accept' || !answer.content) return answer;
  const { issues } = await fromJsonSchema(form.requestedSchema as object)['~standard'].validate(answer.content);
  if (!issues?.[0]) return answer;
  // In the words of `elicitInput`, since a `catch` or the client may read them.
  throw new ProtocolError(
    INVALID_PARAMS,
    `Elicitation response content does not match requested schema: ${issues[0].message}`,
  );
}

/** Like `answerToForm`, for a question that may be a URL to open, or that has options for an older client. */
export async function answerToElicitation(
  context: ServerContext,
  key: string,
  question: InputRequest,
  options?: RequestOptions,
): Promise<ElicitResult | undefined> {
  const parameters = question.params as ElicitRequestParams;
  if (!context.mcpReq.envelope) return Reflect.get(context.mcpReq, 'elicitInput')(parameters, options);
  if (parameters.mode !== 'url') return answerToForm(context, key, question);
  const answer = context.mcpReq.inputResponses?.[key] as ElicitResult;
  return isSpecType.ElicitResult(answer) ? answer : undefined;
}

/**
 * The client's answer, checked against a schema, which the SDK does not do for `inputRequired`. Undefined until a
 * 2026-07-28 client sends it, and the handler runs again. An older client is asked on the spot.
 */
export async function answerToRequest<Schema extends StandardSchemaV1>(
  { mcpReq }: ServerContext,
  key: string,
  question: InputRequest,
  schema: Schema,
  options?: RequestOptions,
): Promise<StandardSchemaV1.InferOutput<Schema> | undefined> {
  if (!mcpReq.envelope) return mcpReq.send(question as { method: string }, schema, options);
  const answer = mcpReq.inputResponses?.[key];
  if (!answer) return undefined;
  const parsed = await schema['~standard'].validate(answer);
  if (parsed.issues || !('value' in parsed))
    throw new SdkError(SdkErrorCode.InvalidResult, `Invalid result for ${question.method}`);
  return parsed.value;
}

/** Like `answerToRequest`, for sampling with tools, which the SDK first checks that an older client supports. */
export function answerWithTools(
  context: ServerContext,
  key: string,
  question: InputRequest,
  options?: RequestOptions,
): Promise<SpecTypes['CreateMessageResultWithTools'] | undefined> {
  const sampling = question.params as SpecTypes['CreateMessageRequestParams'];
  if (!context.mcpReq.envelope) return Reflect.get(context.mcpReq, 'requestSampling')(sampling, options);
  return answerToRequest(context, key, question, specTypeSchemas.CreateMessageResultWithTools);
}

export type Answered<Pending> = {
  -readonly [Key in keyof Pending]: Exclude<Awaited<Pending[Key]>, InputRequiredResult>;
};

/** `Promise.all` for calls that may ask the client. The questions that are still open go out in one round. */
export async function allAnswered<Pending extends readonly unknown[] | []>(
  pending: Pending,
): Promise<Answered<Pending> | InputRequiredResult> {
  const results: readonly unknown[] = await Promise.all(pending);
  const open = results.flatMap((result) =>
    isInputRequiredResult(result) ? Object.entries(result.inputRequests ?? {}) : [],
  );
  return open.length > 0 ? inputRequired({ inputRequests: Object.fromEntries(open) }) : (results as Answered<Pending>);
}
