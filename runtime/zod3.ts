import { zodToJsonSchema } from 'zod-to-json-schema';
import { z } from 'zod/v3';
import { adaptSchemas, type AdaptedConfig, type AdaptedSchema } from './schema-types.js';

/** Hands a zod 3 schema, or a plain object of them, to the SDK. It is advertised and parsed as on SDK v1. */
export function fromZod3<Schema extends object>(given: Schema, $refStrategy?: 'none'): AdaptedSchema<Schema>;
export function fromZod3<Schema extends object>(
  given: Schema | undefined,
  $refStrategy?: 'none',
): AdaptedSchema<Schema> | undefined;
export function fromZod3(given: object | undefined, $refStrategy: 'root' | 'none' = 'root'): object | undefined {
  if (!given) return undefined;
  const schema = ('_def' in given ? given : z.object(given as z.ZodRawShape)) as z.AnyZodObject;
  const convert = zodToJsonSchema as (schema: unknown, options: object) => object;
  const hasFields = Boolean(schema.shape) && Object.keys(given).length > 0;
  const describe = (pipeStrategy: 'input' | 'output') => () =>
    hasFields
      ? convert(schema, { strictUnions: true, pipeStrategy, $refStrategy })
      : { type: 'object', properties: {} };
  return {
    // The SDK finds completable() arguments here.
    shape: schema.shape,
    source: schema,
    '~standard': {
      version: 1,
      vendor: 'zod',
      jsonSchema: { input: describe('input'), output: describe('output') },
      async validate(value: unknown) {
        const parsed = await schema.safeParseAsync(value);
        return parsed.success ? { value: parsed.data } : { issues: parsed.error.issues };
      },
    },
  };
}

/** Applies `fromZod3` to the schemas in a tool's or a prompt's configuration. */
export function withZod3Schemas<Config extends object>(config: Config, $refStrategy?: 'none'): AdaptedConfig<Config> {
  return adaptSchemas(config, (schema) => fromZod3(schema, $refStrategy));
}
