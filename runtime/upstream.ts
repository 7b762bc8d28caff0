import type {
  CallToolRequest,
  CallToolResult,
  Client,
  ListToolsRequest,
  ListToolsResult,
  RequestOptions,
  Tool,
} from '@modelcontextprotocol/client';
import { Ajv, AjvJsonSchemaValidator, addFormats } from '@modelcontextprotocol/client/validators/ajv';

// @short
/** Reads every schema as draft-07, whatever it declares. It can go once your servers all name a dialect from draft-06 on. */
export function draft7Validator(): AjvJsonSchemaValidator {
  const ajv = new Ajv({ strict: false, validateSchema: false, allErrors: true });
  const extend = addFormats as (target: unknown) => void;
  extend(ajv);
  return new AjvJsonSchemaValidator(ajv);
}

/** The tools on the page that each client listed last. */
export const listedTools: WeakMap<object, Tool[]> = new WeakMap<object, Tool[]>();

/** One page of tools. It can go, with `callListedTool`, if you want all pages at once from `client.listTools()`. */
export async function listToolsPage(
  client: Pick<Client, 'request'>,
  parameters?: ListToolsRequest['params'],
  options?: RequestOptions,
): Promise<ListToolsResult> {
  const page = await client.request({ method: 'tools/list', ...(parameters && { params: parameters }) }, options);
  listedTools.set(client, page.tools);
  return page;
}

/** Calls a tool, and checks its result against the output schema that `listToolsPage` found. */
export function callListedTool(
  client: Pick<Client, 'callTool'>,
  parameters: CallToolRequest['params'],
  options?: RequestOptions,
): Promise<CallToolResult> {
  const toolDefinition = listedTools.get(client)?.find(({ name }) => name === parameters.name);
  return client.callTool(parameters, toolDefinition ? { ...options, toolDefinition } : options);
}
