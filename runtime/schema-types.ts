import type {
  CallToolResult,
  GetPromptResult,
  ServerContext,
  StandardSchemaWithJSON,
} from '@modelcontextprotocol/server';
import type { ZodType } from 'zod';

export type AnySchema = ZodType;

export type AnyObjectSchema = ZodType;

export type ZodRawShapeCompat = Record<string, AnySchema>;

export type SchemaInput<Schema> = Schema extends { _input: infer Input } | { _zod: { input: infer Input } }
  ? Input
  : never;

export type SchemaOutput<Schema> = Schema extends { _output: infer Output } | { _zod: { output: infer Output } }
  ? Output
  : never;

export type ShapeOutput<Shape> = { [Key in keyof Shape]: SchemaOutput<Shape[Key]> };

/** What a handler is given for a zod schema, or for a plain object of them. */
export type ArgumentsOf<Schema> = Schema extends { safeParse(value: unknown): unknown }
  ? SchemaOutput<Schema>
  : ShapeOutput<Schema>;

export type AdaptedSchema<Schema> = StandardSchemaWithJSON<unknown, ArgumentsOf<Schema>>;

export type AdaptedConfig<Config> = {
  [Key in keyof Config]: Key extends 'inputSchema' | 'outputSchema' | 'argsSchema'
    ? AdaptedSchema<NonNullable<Config[Key]>>
    : Config[Key];
};

/** A handler, typed by a plain object of zod schemas. The SDK's own callback types take a whole schema. */
export type ShapeCallback<Args, Reply> = Args extends object
  ? (args: ArgumentsOf<Args>, ctx: ServerContext) => Reply | Promise<Reply>
  : (ctx: ServerContext) => Reply | Promise<Reply>;

export type ToolCallback<Args = undefined> = ShapeCallback<Args, CallToolResult>;

export type PromptCallback<Args = undefined> = ShapeCallback<Args, GetPromptResult>;

export function adaptSchemas<Config extends object>(
  config: Config,
  adapt: (schema: object) => unknown,
): AdaptedConfig<Config> {
  const entries = Object.entries(config).map(([key, value]) => [
    key,
    /^(input|output|args)Schema$/.test(key) ? adapt(value) : value,
  ]);
  return Object.fromEntries(entries);
}
