import {
  INVALID_PARAMS,
  MissingRequiredClientCapabilityError,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  fromJsonSchema,
  specTypeSchemas,
  type ElicitResult,
  type RequestOptions,
  type ServerContext,
  type StandardSchemaV1,
} from '@modelcontextprotocol/server';
import { capabilitiesOf } from './answers.js';

export interface Question {
  method: string;
  params?: { mode?: string; tools?: unknown; toolChoice?: unknown };
}

export function resultSchemaOf({ method, params }: Question): StandardSchemaV1 {
  if (method === 'elicitation/create') return specTypeSchemas.ElicitResult;
  if (method === 'roots/list') return specTypeSchemas.ListRootsResult;
  return specTypeSchemas[params?.tools ? 'CreateMessageResultWithTools' : 'CreateMessageResult'];
}

/** Throws in the words of an older client's failure, for a `catch` to read. Uncaught, it is error -32021. */
export function requireSupport(context: ServerContext, { method, params }: Question): void {
  const [name = ''] = method.split('/');
  const tools = (params?.tools ?? params?.toolChoice) ? 'tools' : undefined;
  const part = name === 'elicitation' ? (params?.mode ?? 'form') : tools;
  const declared = (capabilitiesOf(context) as Record<string, Record<string, unknown> | undefined>)[name];
  if (part ? declared?.[part] : declared) return;
  const lacking = part === 'tools' ? 'sampling tools capability' : part && `${part} elicitation`;
  throw new MissingRequiredClientCapabilityError(
    { requiredCapabilities: { [name]: part ? { [part]: {} } : {} } },
    lacking ? `Client does not support ${lacking}.` : 'Method not found',
  );
}

/** Sends a question as a round's result, and gives the raw answer. */
export type WaitForAnswer = (question: Question, options?: RequestOptions) => Promise<unknown>;

/** As `elicitInput` does for an older client, and in its words, since a `catch` or the client may read them. */
export async function checkedAnswer(answer: ElicitResult, form: object | undefined): Promise<ElicitResult> {
  if (answer.action !== 'accept' || !answer.content || !form) return answer;
  const { issues } = await fromJsonSchema(form)['~standard'].validate(answer.content);
  if (!issues?.[0]) return answer;
  throw new ProtocolError(
    INVALID_PARAMS,
    `Elicitation response content does not match requested schema: ${issues[0].message}`,
  );
}

/** The context's `elicitInput`, with the checks that the SDK makes for an older client. Other questions need `askingMethods`. */
export function elicitingMethods(context: ServerContext, wait: WaitForAnswer): object {
  return {
    async elicitInput(
      { mode = 'form', ...form }: { mode?: 'form' | 'url'; requestedSchema?: object },
      options?: object,
    ) {
      if (!capabilitiesOf(context).elicitation?.[mode])
        throw new MissingRequiredClientCapabilityError(
          { requiredCapabilities: { elicitation: { [mode]: {} } } },
          `Client does not support ${mode} elicitation.`,
        );
      const answer = await wait({ method: 'elicitation/create', params: { ...form, mode } }, options);
      const parsed = specTypeSchemas.ElicitResult['~standard'].validate(answer);
      if ('value' in parsed) return checkedAnswer(parsed.value, form.requestedSchema);
      throw new SdkError(SdkErrorCode.InvalidResult, 'Invalid result for elicitation/create');
    },
  };
}

/** All the context's ways to ask, with the checks that the SDK makes for an older client. */
export function askingMethods(context: ServerContext, wait: WaitForAnswer): object {
  async function send(question: Question, schema?: object, options?: RequestOptions): Promise<unknown> {
    if (!schema || !('~standard' in schema)) return send(question, resultSchemaOf(question), schema);
    requireSupport(context, question);
    const parsed = await (schema as StandardSchemaV1)['~standard'].validate(await wait(question, options));
    if (!parsed.issues && 'value' in parsed) return parsed.value;
    throw new SdkError(SdkErrorCode.InvalidResult, `Invalid result for ${question.method}`);
  }
  return {
    send,
    requestSampling: (given: object, options?: object) =>
      send({ method: 'sampling/createMessage', params: given }, options),
    async elicitInput({ mode = 'form', ...form }: { mode?: string; requestedSchema?: object }, options?: object) {
      const answer = await send({ method: 'elicitation/create', params: { ...form, mode } }, options);
      return checkedAnswer(answer as ElicitResult, form.requestedSchema);
    },
  };
}
