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

export type SchemaInput<Schema> = Schema extends { _input: unknown }
  ? Schema['_input']
  : Schema extends { _zod: { input: infer Input } }
    ? Input
    : never;

export type SchemaOutput<Schema> = Schema extends { _output: unknown }
  ? Schema['_output']
  : Schema extends { _zod: { output: infer Output } }
    ? Output
    : never;

export type ShapeOutput<Shape> = { [Key in keyof Shape]: SchemaOutput<Shape[Key]> };

/** What a handler is given for a zod schema, or for a raw shape. */
export type ArgumentsOf<S> = S extends { _output: unknown }
  ? S['_output']
  : S extends { _zod: { output: infer Output } }
    ? Output
    : { [Key in keyof S]: ArgumentsOf<S[Key]> };

/** One type for each member of a union, so that each tool of a table keeps its own arguments. */
export type AdapterFor<S> = S extends object ? StandardSchemaWithJSON<unknown, ArgumentsOf<S>> : undefined;

export type AdaptedSchema<Schema> = StandardSchemaWithJSON<unknown, ArgumentsOf<Schema>>;

export type AdaptedConfig<Config> = {
  [Key in keyof Config]: Key extends 'inputSchema' | 'outputSchema' | 'argsSchema'
    ? AdaptedSchema<NonNullable<Config[Key]>>
    : Config[Key];
};

/** A handler, typed by a raw shape. The SDK's own callback types take a whole schema. */
export type ShapeCallback<Inputs, Reply> = Inputs extends object
  ? (inputs: ArgumentsOf<Inputs>, context: ServerContext) => Reply | Promise<Reply>
  : (context: ServerContext) => Reply | Promise<Reply>;

export type BaseToolCallback<Reply, Context, Inputs = undefined> = Inputs extends object
  ? (inputs: ArgumentsOf<Inputs>, context: Context) => Reply | Promise<Reply>
  : (context: Context) => Reply | Promise<Reply>;

export type ToolCallback<Inputs = undefined> = ShapeCallback<Inputs, CallToolResult>;

export type PromptCallback<Inputs = undefined> = ShapeCallback<Inputs, GetPromptResult>;

/** Adapts the schemas in a tool's or a prompt's configuration. Not needed once each is a `z.object()` of zod 4.2. */
export function adaptSchemas<Config extends object>(
  config: Config,
  adapt: (schema: object) => unknown,
): AdaptedConfig<Config> {
  const entries = Object.entries(config as Record<string, object>).map(([key, value]) => [
    key,
    /^(input|output|args)Schema$/.test(key) ? adapt(value) : value,
  ]);
  return Object.fromEntries(entries) as AdaptedConfig<Config>;
}

/** Adapts a schema of a generic type, for which the compiler cannot resolve `AdapterFor`. It can go with `adapt`. */
export function adaptGeneric<Given extends object>(
  given: Given,
  adapt: (given: object) => unknown,
): AdaptedSchema<Given>;
export function adaptGeneric<Given extends object>(
  given: Given | undefined,
  adapt: (given: object) => unknown,
): AdaptedSchema<Given> | undefined;
export function adaptGeneric(given: object | undefined, adapt: (given: object) => unknown): unknown {
  return given && adapt(given);
}
