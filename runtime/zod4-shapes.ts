import { z as z4 } from 'zod/v4';
import type { AdapterFor } from './schema-types.js';

// @short
/** Turns a raw shape into the schema that SDK v2 takes. Not needed once each tool has a `z.object()`. */
export function asSchema<Given extends object | undefined>(given: Given): AdapterFor<Given> {
  const schema: unknown = !given || '_zod' in given ? given : z4.object(given as z4.ZodRawShape);
  return schema as AdapterFor<Given>;
}

// @short
/** As SDK v1 did, lists an argument's description only if `describe()` comes last, and one with a default as required. */
export function asPromptSchema<Shape extends object>(shape: Shape): AdapterFor<Shape> {
  const fields = Object.entries(shape as Record<string, z4.ZodType>).map(
    ([name, field]) => [name, field.meta({ description: field.description })] as const,
  );
  const required = fields.flatMap(([name, field]) => (field.def.type === 'optional' ? [] : name));
  const schema: unknown = z4.object(Object.fromEntries(fields)).meta({ required });
  return schema as AdapterFor<Shape>;
}
