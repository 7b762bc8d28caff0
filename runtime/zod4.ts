import { isCompletable } from '@modelcontextprotocol/server';
import { z as z4 } from 'zod/v4';
import { adaptSchemas, type AdaptedConfig, type AdaptedSchema } from './schema-types.js';

/**
 * Hands a zod 4 schema, or a plain object of them, to the SDK. Without it, zod before 4.2 loses its descriptions,
 * async refinements run twice, and an optional() inside completable() gets no completions.
 * A `prompt` lists an argument's description only if `describe()` comes last, as on SDK v1.
 */
export function fromZod4<Schema extends object>(given: Schema, use?: 'prompt'): AdaptedSchema<Schema>;
export function fromZod4<Schema extends object>(
  given: Schema | undefined,
  use?: 'prompt',
): AdaptedSchema<Schema> | undefined;
export function fromZod4(given: object | undefined, use?: 'prompt'): object | undefined {
  if (!given) return undefined;
  const schema = ('_zod' in given ? given : z4.object(given as z4.ZodRawShape)) as z4.ZodObject;
  const { shape } = schema._zod.def;
  const describe = (io: 'input' | 'output') => () => {
    const json = shape ? z4.toJSONSchema(schema, { target: 'draft-7', io }) : { type: 'object', properties: {} };
    for (const [name, property] of Object.entries((use && json.properties) ?? {}))
      Object.assign(property as object, { description: (shape[name] as z4.ZodType).description });
    return json;
  };
  // The SDK looks past a field whose `type` is optional, and so past the completer on it.
  const fields = Object.entries(shape ?? {}).map(([name, field]) => [
    name,
    isCompletable(field) ? Object.create(field, { type: {} }) : field,
  ]);
  return {
    shape: Object.fromEntries(fields),
    source: schema,
    '~standard': {
      version: 1,
      vendor: 'zod',
      jsonSchema: { input: describe('input'), output: describe('output') },
      async validate(value: unknown) {
        const { data, error } = await z4.safeParseAsync(schema, value);
        return error ? { issues: error.issues } : { value: data };
      },
    },
  };
}

/** Applies `fromZod4` to the schemas in a tool's or a prompt's configuration. */
export function withZod4Schemas<Config extends object>(config: Config): AdaptedConfig<Config> {
  return adaptSchemas(config, fromZod4);
}
