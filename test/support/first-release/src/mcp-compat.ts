// Helpers for MCP 2026-07-28, written by mcp-migrate. This file is yours: edit it, and delete what you stop using.

import type { StandardSchemaWithJSON } from '@modelcontextprotocol/server';
import { zodToJsonSchema } from 'zod-to-json-schema';
import { z } from 'zod';

export type SchemaOutput<Schema> = Schema extends { _output: infer Output } | { _zod: { output: infer Output } }
  ? Output
  : never;

export type ShapeOutput<Shape> = { [Key in keyof Shape]: SchemaOutput<Shape[Key]> };

/** What a handler is given for a zod schema, or for a plain object of them. */
export type ArgumentsOf<Schema> = Schema extends { safeParse(value: unknown): unknown }
  ? SchemaOutput<Schema>
  : ShapeOutput<Schema>;

export type AdaptedSchema<Schema> = StandardSchemaWithJSON<unknown, ArgumentsOf<Schema>>;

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
