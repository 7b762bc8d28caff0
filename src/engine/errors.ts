/** The run cannot go on, for a reason that the user can act on. Its message is shown without a stack trace. */
export class MigrationError extends Error {
  override name = 'MigrationError';
}

/** One of the user's programs failed. `output` is the end of what it printed. */
export class ProgramError extends MigrationError {
  constructor(
    message: string,
    readonly output: string = '',
  ) {
    super(message);
  }
}

/** The analysis of some code passed its limit. `file` took the most of that work. */
export class TooComplexError extends MigrationError {
  constructor(
    message: string,
    readonly file: string,
  ) {
    super(message);
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** For the user. Any error but a `MigrationError` is a fault of ours. */
export function explanationOf(error: unknown): string {
  if (error instanceof MigrationError) return error.message;
  if (process.env['MCP_MIGRATE_DEBUG'] && error instanceof Error) return String(error.stack);
  return `mcp-migrate failed, through a fault of its own: ${messageOf(error)}. Set MCP_MIGRATE_DEBUG=1 for the details to report.`;
}
