/** The zod schema that an adapter keeps, or inherits from. Not needed once the project has no adapter. */
export function zodSchemaOf<Schema>(schema: Schema): Schema {
  const parent = Object.getPrototypeOf(schema ?? {}) as Schema;
  const isAdapter = Object.keys(parent ?? {}).includes('_def');
  return isAdapter ? parent : ((schema as { source?: Schema } | undefined)?.source ?? schema);
}
