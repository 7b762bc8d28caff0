import { z as z4 } from 'zod/v4';
import type { AdapterFor } from './schema-types.js';

// @short
/** Turns a raw shape into the schema that SDK v2 takes. Not needed once each tool has a `z.object()`. */
export function asSchema<Given extends object | undefined>(given: Given): AdapterFor<Given> {
  const schema: unknown = !given || '_zod' in given ? given : z4.object(given as z4.ZodRawShape);
  return schema as AdapterFor<Given>;
}
