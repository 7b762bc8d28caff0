import type { StandardSchemaWithJSON } from '@modelcontextprotocol/server';
import { z } from 'zod/v3';
import type { AdapterFor } from './schema-types.js';
import { fromZod3 } from './zod3.js';

// @short
/** `fromZod3` for the fields of a `z.object()`. Not needed once this project is on zod 4.2. */
export function fromShape<Shape extends z.ZodRawShape>(
  shape: Shape,
): StandardSchemaWithJSON<unknown, z.infer<z.ZodObject<Shape, 'strip'>>> {
  return fromZod3(z.object(shape));
}

// @short
/** `fromZod3` for a raw shape, any kind of schema, or none. Not needed once each tool has a `z.object()`. */
export function fromAnyZod3<Given extends object | undefined>(given: Given): AdapterFor<Given> {
  if (!given) return given as AdapterFor<Given> & Given;
  const adapter = fromZod3(('_def' in given ? given : z.object(given as z.ZodRawShape)) as z.ZodTypeAny);
  // SDK v1 listed no fields for an empty shape, a union or an effect.
  if (!('shape' in adapter && Object.keys(given).length > 0)) {
    const list = (): object => ({ type: 'object', properties: {} });
    Object.assign(adapter['~standard'].jsonSchema, { input: list, output: list });
  }
  return adapter as AdapterFor<Given>;
}

// @short
/** `fromZod3` for a raw shape, a schema, or none, as SDK 1.22 took them. Not needed once each tool has a `z.object()`. */
export function fromClosedZod3<Given extends object | undefined>(given: Given): AdapterFor<Given> {
  return (given &&
    fromZod3(('_def' in given ? given : z.object(given as z.ZodRawShape)) as z.ZodTypeAny)) as AdapterFor<Given>;
}

/** Keeps the description of a prompt's argument that shares its schema with another. Not needed on zod 4.2. */
export function fromZod3Prompt<Given extends object | undefined>(given: Given): AdapterFor<Given> {
  const adapter = fromAnyZod3(given) as AdapterFor<object | undefined>;
  if (adapter) {
    const fields = Object.entries((adapter as { shape?: z.ZodRawShape }).shape ?? {});
    const input = (): object => ({
      properties: Object.fromEntries(fields.map(([name, { description }]) => [name, { description }])),
      required: fields.filter(([, field]) => !field.isOptional()).map(([name]) => name),
    });
    Object.assign(adapter['~standard'].jsonSchema, { input });
  }
  return adapter as AdapterFor<Given>;
}
