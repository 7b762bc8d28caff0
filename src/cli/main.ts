import { CommanderError } from 'commander';
import { MigrationError, ProgramError, messageOf } from '../engine/errors.js';
import { inert, quotedOutput } from '../report/text.js';
import { createCommand, type Actions } from './options.js';

const COULD_NOT_RUN = 2;

/** Each is loaded late, so that --help does not wait for the compiler. */
const ACTIONS: Actions = {
  migrate: async (paths, flags) => (await import('./migrate.js')).migrate(paths, flags),
  verify: async (command, flags) => (await import('./verify.js')).verifyServer(command, flags),
  list: async (format) => (await import('./explain.js')).list(format),
  explain: async (id) => (await import('./explain.js')).explain(id),
};

function linesFor(error: unknown): string[] {
  if (error instanceof ProgramError && error.output !== '')
    return [inert(error.message), ...quotedOutput(error.output)];
  if (process.env['MCP_MIGRATE_DEBUG'] && error instanceof Error) return [String(error.stack)];
  const fault = `mcp-migrate failed, through a fault of its own: ${messageOf(error)}. Set MCP_MIGRATE_DEBUG=1 for the details to report.`;
  return [inert(error instanceof MigrationError ? error.message : fault)];
}

/** Takes the arguments after the program's name, and returns the exit status. */
export async function main(args: readonly string[]): Promise<number> {
  // A reader such as `head` may leave early.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
  try {
    let status = 0;
    await createCommand(ACTIONS, (given) => (status = given)).parseAsync(args, { from: 'user' });
    return status;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : COULD_NOT_RUN;
    process.stderr.write(`${linesFor(error).join('\n')}\n`);
    return COULD_NOT_RUN;
  }
}
