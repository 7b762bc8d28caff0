import {
  CLIENT_CAPABILITIES_META_KEY,
  ProtocolError,
  ProtocolErrorCode,
  SdkError,
  SdkErrorCode,
  specTypeSchemas,
  type ClientCapabilities,
  type ElicitRequest,
  type ElicitResult,
  type InputRequest,
  type ServerContext,
  type StandardSchemaV1,
} from '@modelcontextprotocol/server';
import { AjvJsonSchemaValidator } from '@modelcontextprotocol/server/validators/ajv';

/** What a 2026-07-28 request declares, read as a handshake would be: a bare `elicitation: {}` means forms. */
export function capabilitiesOf({ mcpReq }: ServerContext): ClientCapabilities {
  const envelope: Record<string, unknown> = { ...mcpReq.envelope };
  const parsed = specTypeSchemas.ClientCapabilities['~standard'].validate(envelope[CLIENT_CAPABILITIES_META_KEY]);
  return 'value' in parsed ? parsed.value : {};
}

export function canAnswer({ elicitation, sampling, roots }: ClientCapabilities, question: InputRequest): boolean {
  if (question.method === 'elicitation/create') return Boolean(elicitation?.[question.params.mode ?? 'form']);
  if (question.method !== 'sampling/createMessage') return question.method === 'roots/list' && Boolean(roots);
  return Boolean(question.params.tools || question.params.toolChoice ? sampling?.tools : sampling);
}

/**
 * The checked answer to a handler's one question. Undefined if a 2026-07-28 client has yet to give it: the handler then
 * returns the question under the key `answer`, and runs again. An older client is asked on the spot.
 */
export async function answerTo<Schema extends StandardSchemaV1>(
  question: InputRequest,
  schema: Schema,
  ctx: ServerContext,
): Promise<StandardSchemaV1.InferOutput<Schema> | undefined> {
  const { envelope, inputResponses, send } = ctx.mcpReq;
  if (!envelope) return send(question as { method: string }, schema);
  if (!canAnswer(capabilitiesOf(ctx), question))
    throw new ProtocolError(ProtocolErrorCode.MethodNotFound, 'Method not found');
  if (!inputResponses?.['answer']) return undefined;
  const parsed = await schema['~standard'].validate(inputResponses['answer']);
  if (parsed.issues || !('value' in parsed))
    throw new SdkError(SdkErrorCode.InvalidResult, `Invalid result for ${question.method}`);
  return parsed.value;
}

/** Like `answerTo`, for a question to the user. The content has to fit the form that was asked for. */
export async function userAnswerTo(question: InputRequest, ctx: ServerContext): Promise<ElicitResult | undefined> {
  const { params } = question as ElicitRequest;
  const { envelope, elicitInput } = ctx.mcpReq;
  if (!envelope) return elicitInput(params);
  if (!canAnswer(capabilitiesOf(ctx), question))
    throw new SdkError(SdkErrorCode.CapabilityNotSupported, `Client does not support ${params.mode} elicitation.`);
  const answer = await answerTo(question, specTypeSchemas.ElicitResult, ctx);
  if (params.mode === 'url' || answer?.action !== 'accept' || !answer.content) return answer;
  const { errorMessage } = new AjvJsonSchemaValidator().getValidator(params.requestedSchema as object)(answer.content);
  if (errorMessage === undefined) return answer;
  const message = `Elicitation response content does not match requested schema: ${errorMessage}`;
  throw new ProtocolError(ProtocolErrorCode.InvalidParams, message);
}
