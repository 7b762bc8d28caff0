/** The zod schema behind one that was adapted for the SDK. Anything else passes through. */
export function zodSchemaOf<Schema>(schema: Schema): Schema {
  return (schema as { source?: Schema } | undefined)?.source ?? schema;
}
