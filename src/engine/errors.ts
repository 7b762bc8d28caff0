/** The run cannot go on, for a reason that the user can act on. Its message is shown without a stack trace. */
export class MigrationError extends Error {
  override name = 'MigrationError';
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
