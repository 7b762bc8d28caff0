import { isCompletable } from '@modelcontextprotocol/server';
import { z as z4 } from 'zod/v4';
import type { AdapterFor } from './schema-types.js';

/**
 * Hands a zod 4 schema, or a raw shape, to SDK v2. Not needed on zod 4.2, unless a refinement is async, which would run
 * twice, or completable() holds an optional(). A `prompt` lists its arguments as SDK v1 did.
 */
export function fromZod4<Given extends object | undefined>(given: Given, use?: 'prompt'): AdapterFor<Given> {
  if (!given) return given as AdapterFor<Given> & Given;
  const schema = ('_zod' in given ? given : z4.object(given as z4.ZodRawShape)) as z4.ZodObject;
  const { shape } = schema._zod.def as { shape?: Record<string, z4.ZodType> };
  const describe = (io: 'input' | 'output') => () => {
    const json = shape ? z4.toJSONSchema(schema, { target: 'draft-7', io }) : { type: 'object', properties: {} };
    for (const [name, property] of Object.entries((use && json.properties) ?? {}))
      Object.assign(property as object, { description: shape?.[name]?.description });
    const required = Object.keys(shape ?? {}).filter((name) => shape?.[name]?._zod.def.type !== 'optional');
    return use ? { ...json, required } : json;
  };
  const jsonSchema = { input: describe('input'), output: describe('output') };
  const validate = async (value: unknown): Promise<object> => {
    const { data, error } = await z4.safeParseAsync(schema, value);
    return error ? { issues: error.issues } : { value: data };
  };
  // The SDK looks past a field whose `type` is optional, and so past the completer on it.
  const fields = Object.entries(shape ?? {}).map(
    ([name, field]) => [name, isCompletable(field) ? (Object.create(field, { type: {} }) as object) : field] as const,
  );
  const standard = { version: 1, vendor: 'zod', validate, jsonSchema };
  return { shape: Object.fromEntries(fields), source: schema, '~standard': standard } as unknown as AdapterFor<Given>;
}
