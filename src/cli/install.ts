// `--install`: the project's package manager, and then its formatter.
import { x } from 'tinyexec';
import { MigrationError, messageOf } from '../engine/errors.js';
import type { Install } from '../engine/package-manager.js';
import { join } from '../engine/paths.js';
import type { Plan } from '../engine/plan.js';
import { readWorkspace } from '../engine/workspace.js';
import { quotedOutput } from '../report/text.js';
import { showLongStep, showProgress, tell } from './output.js';

export async function runInstall(cwd: string, { dir, command }: Install): Promise<void> {
  const [program, ...args] = command.split(' ') as [string, ...string[]];
  try {
    // Its output goes to stderr, so that stdout holds the report alone.
    await x(program, args, {
      throwOnError: true,
      nodePath: false,
      nodeOptions: { cwd: join(cwd, dir), stdio: ['ignore', 2, 2] },
    });
  } catch (error) {
    throw new MigrationError(
      `The migration is written, but \`${command}\` failed in ${dir} (${messageOf(error).split('\n')[0]}). Run it again yourself.`,
    );
  }
}

/** Gives the plan as it is then on disk. */
export async function formatWritten(written: Plan, paths: readonly string[], timeoutMs: number): Promise<Plan> {
  const { formatInPlace } = await import('../verify/formatters.js');
  const workspace = readWorkspace(written.cwd, paths.length > 0 ? paths : ['.'], () => false);
  const formatting = { workspace, pathOf: (file: string) => file, timeoutMs, onProgress: showLongStep };
  const { plan, outcomes } = await formatInPlace(written, formatting)
    .catch((error: unknown) => {
      throw new MigrationError(`The migration is written, but it could not be formatted (${messageOf(error)}).`);
    })
    .finally(() => showProgress(''));
  for (const [name, failure] of outcomes)
    if (failure) [`\`${name}\` could not format every changed file:`, ...quotedOutput(failure.output)].forEach(tell);
  return plan;
}
