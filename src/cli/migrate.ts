// The main command.
import picocolors from 'picocolors';
import { MigrationError } from '../engine/errors.js';
import { JOURNAL, undoUnfinishedWrite, unfinishedWrites } from '../engine/journal.js';
import { join, relative } from '../engine/paths.js';
import type { Plan } from '../engine/plan.js';
import { uncommittedAmong, workTreeOf } from '../git/work-tree.js';
import { formatPatch, planMigration, writePlan } from '../index.js';
import { formatDiffs, formatSummary, inert } from '../report/terminal.js';
import { installsFor, runInstall } from './install.js';
import type { Flags } from './options.js';

/** One line that is rewritten in place, and cleared by an empty step. */
function showProgress(step: string): void {
  if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${step}`);
}

/** picocolors also turns colour on wherever `CI` is set, which would put it into redirected output. */
const colorsFor = (stream: NodeJS.WriteStream): ReturnType<typeof picocolors.createColors> =>
  picocolors.createColors(
    process.env['FORCE_COLOR'] === '0'
      ? false
      : picocolors.isColorSupported && (stream.isTTY || Boolean(process.env['FORCE_COLOR'])),
  );

function recover(paths: readonly string[], isDryRun: boolean): void {
  for (const dir of unfinishedWrites(process.cwd(), paths.length > 0 ? paths : ['.'])) {
    if (isDryRun)
      throw new MigrationError(
        `An earlier run was killed while it wrote, and left ${join(dir, JOURNAL)}. A run without --dry-run first puts those files back.`,
      );
    undoUnfinishedWrite(dir);
    process.stderr.write(`An earlier run was killed while it wrote to ${inert(dir)}. Its changes were undone.\n`);
  }
}

function assertCommitted({ cwd, files }: Plan): void {
  const dirty = uncommittedAmong(
    files.filter(({ before }) => before !== undefined).map(({ path }) => join(cwd, path)),
  ).map((file) => relative(cwd, file));
  if (dirty.length === 0) return;
  const names = dirty.slice(0, 5).join(', ') + (dirty.length > 5 ? ` and ${dirty.length - 5} more` : '');
  throw new MigrationError(
    `There are uncommitted changes in ${names}, so nothing was written. Commit or stash them, or pass --allow-dirty.`,
  );
}

/** Returns the exit status. */
export async function migrate(paths: readonly string[], flags: Flags): Promise<number> {
  const isDryRun = flags.dryRun ?? false;
  recover(paths, isDryRun);
  const plan = await planMigration({ ...flags, paths, onProgress: showProgress }).finally(() => showProgress(''));
  if (!isDryRun && !flags.allowDirty) assertCommitted(plan);
  const patch = flags.format === 'diff' ? formatPatch(plan, workTreeOf(plan.cwd)) : undefined;
  if (!isDryRun) await writePlan(plan);

  const installs = await installsFor(plan);
  const reader = patch === undefined ? process.stdout : process.stderr;
  process.stdout.write(patch ?? (isDryRun ? formatDiffs(plan, colorsFor(reader)) : ''));
  if (patch === undefined || plan.verdict !== 'ready')
    reader.write(formatSummary(plan, { isDryRun, installs: flags.install ? [] : installs }, colorsFor(reader)));
  for (const install of flags.install ? installs : []) await runInstall(plan.cwd, install);
  return plan.verdict === 'manual' ? 1 : 0;
}
