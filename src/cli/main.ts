import fs from 'node:fs';
import { CommanderError, type Command } from 'commander';
import { MigrationError, ProgramError, explanationOf } from '../engine/errors.js';
import { tuneV8 } from '../engine/v8-flags.js';
import { logSafe, quotedOutput } from '../report/text.js';
import { createCommand } from './commands.js';
import type { Actions, PlanFlags } from './flags.js';
import type { OnReport } from './report.js';

const COULD_NOT_RUN = 2;

export interface Observer {
  onReport: OnReport;
  onFailure(message: string): void;
}

const configured = async <Given extends PlanFlags>(paths: readonly string[], flags: Given): Promise<Given> =>
  (await import('./config.js')).withConfig(paths, flags);

/** Each is loaded late, so that --help does not wait for the compiler. */
const actionsFor = (onReport: OnReport | undefined): Actions => ({
  migrate: async (paths, flags) =>
    (await import('./migrate.js')).migrate(paths, await configured(paths, flags), onReport),
  pullRequest: async (paths, flags) => (await import('./pull-request.js')).pullRequest(paths, flags, onReport),
  batch: async (list, flags) => (await import('./batch.js')).batch(list, flags),
  merge: async (dirs, out) => (await import('./batch.js')).merge(dirs, out),
  verify: async (command, flags) => (await import('./verify.js')).verifyServer(command, flags),
  list: async (format) => (await import('./explain.js')).list(format),
  explain: async (id) => (await import('./explain.js')).explain(id),
});

function linesFor(error: unknown): string[] {
  const explanation = explanationOf(error);
  const output = error instanceof ProgramError && error.output !== '' ? quotedOutput(error.output) : [];
  return [...(error instanceof MigrationError ? [explanation] : explanation.split('\n')).map(logSafe), ...output];
}

/** Any first word that is no command counts as a path, so commander has no suggestion for it. */
async function assertNoMistypedCommand(program: Command, [first = '']: readonly string[]): Promise<void> {
  const names = [...program.commands.map((command) => command.name()), 'help'];
  if (!/^[a-z]+$/i.test(first) || names.includes(first) || fs.existsSync(first)) return;
  const nearest = (await import('../engine/likeness.js')).nearestTo(first, names, 0.7);
  if (nearest)
    throw new MigrationError(
      `There is no command, file or folder called ${first}. Did you mean \`mcp-migrate ${nearest}\`?`,
    );
}

/** Takes the arguments after the program's name, and returns the exit status. */
export async function main(args: readonly string[], observer?: Observer): Promise<number> {
  tuneV8();
  // A reader such as `head` may leave early.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
  try {
    let status = 0;
    const program = createCommand(actionsFor(observer?.onReport), (given) => (status = given));
    await assertNoMistypedCommand(program, args);
    await program.parseAsync(args, { from: 'user' });
    return status;
  } catch (error) {
    if (error instanceof CommanderError && error.exitCode === 0) return 0;
    // Commander has printed its own.
    if (!(error instanceof CommanderError)) process.stderr.write(`${linesFor(error).join('\n')}\n`);
    observer?.onFailure(error instanceof CommanderError ? error.message : explanationOf(error));
    return COULD_NOT_RUN;
  }
}
