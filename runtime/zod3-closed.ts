import { z } from 'zod/v3';
import type { AdaptedSchema } from './schema-types.js';
import { fromZod3 } from './zod3.js';

/** Like `fromZod3`. With no fields it still advertises that there are no others, as SDK v1 did before 1.23. */
export function fromClosedZod3<Schema extends object>(given: Schema): AdaptedSchema<Schema>;
export function fromClosedZod3<Schema extends object>(given: Schema | undefined): AdaptedSchema<Schema> | undefined;
export function fromClosedZod3(given: object | undefined): object | undefined {
  return fromZod3<object>(given && Object.keys(given).length === 0 ? z.object({}) : given);
}
