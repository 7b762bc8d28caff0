import type { StandardSchemaWithJSON } from '@modelcontextprotocol/server';
import { zodToJsonSchema } from 'zod-to-json-schema';
import type { ZodTypeAny } from 'zod/v3';

// @short
/** Hands a zod 3 schema to SDK v2. Not needed once this project is on zod 4.2. */
export function fromZod3<S extends ZodTypeAny>(schema: S): StandardSchemaWithJSON<S['_input'], S['_output']> {
  const describe = (pipeStrategy: string) => () =>
    (zodToJsonSchema as (schema: unknown, options: object) => Record<string, unknown>)(schema, {
      strictUnions: true,
      pipeStrategy,
    });
  return Object.assign(Object.create(schema) as object, {
    '~standard': {
      version: 1 as const,
      vendor: 'zod',
      jsonSchema: { input: describe('input'), output: describe('output') },
      async validate(value: unknown) {
        const parsed = await schema.safeParseAsync(value);
        return parsed.success ? { value: parsed.data as unknown } : { issues: parsed.error.issues };
      },
    },
  });
}
