import { CommanderError } from 'commander';
import { MigrationError, messageOf } from '../engine/errors.js';
import { inert } from '../report/terminal.js';
import { createCommand, type Flags } from './options.js';

const COULD_NOT_RUN = 2;

/** Takes the arguments after the program's name, and returns the exit status. */
export async function main(args: readonly string[]): Promise<number> {
  // A reader such as `head` may leave early.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
  try {
    const command = createCommand().parse(args, { from: 'user' });
    // Loaded late, so that --help does not wait for the compiler.
    const { migrate } = await import('./migrate.js');
    return await migrate(command.args, command.opts<Flags>());
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : COULD_NOT_RUN;
    const isDebugging = Boolean(process.env['MCP_MIGRATE_DEBUG']);
    const fault = `mcp-migrate failed, through a fault of its own: ${messageOf(error)}. Set MCP_MIGRATE_DEBUG=1 for the details to report.`;
    process.stderr.write(
      `${isDebugging && error instanceof Error ? error.stack : inert(error instanceof MigrationError ? error.message : fault)}\n`,
    );
    return COULD_NOT_RUN;
  }
}
