// The main command.
import { MigrationError } from '../engine/errors.js';
import { JOURNAL, undoUnfinishedWrite, unfinishedWrites } from '../engine/journal.js';
import { join, relative } from '../engine/paths.js';
import type { Plan } from '../engine/plan.js';
import { uncommittedAmong, workTreeOf } from '../git/work-tree.js';
import { planMigration, writePlan } from '../index.js';
import { formatReport, type Format } from '../report/formats.js';
import type { Outcome } from '../report/outcome.js';
import { formatDiffs, formatFileList, formatSummary } from '../report/terminal.js';
import { inert } from '../report/text.js';
import type { TrialOptions } from '../verify/trial.js';
import { installsFor, runInstall } from './install.js';
import type { Flags } from './options.js';
import { assertWritable, colorsFor, formatFor, save, showProgress } from './output.js';

/** These name files from the top of the work tree. */
const FOR_GIT: readonly Format[] = ['diff', 'sarif', 'github', 'markdown'];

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

async function trialOptionsOf(paths: readonly string[], flags: Flags): Promise<TrialOptions | undefined> {
  const { start, url, sseUrl, header, calls, legacy } = flags;
  if (!flags.verify) {
    if ([start, url, sseUrl, header, calls].every((value) => value === undefined)) return undefined;
    throw new MigrationError('--start, --url, --sse-url, --header and --calls go with --verify.');
  }
  const { readServerFlags } = await import('./verify.js');
  const [timeoutMs, stepTimeoutMs] = [Math.ceil(flags.serverTimeout * 1000), Math.ceil(flags.stepTimeout * 1000)];
  return { ...readServerFlags(flags), paths, start, legacy, timeoutMs, stepTimeoutMs, onProgress: showProgress };
}

function print(plan: Plan, outcome: Outcome, report: string | undefined, format: Format, flags: Flags): void {
  if (report === undefined || flags.output !== undefined) {
    const colors = colorsFor(process.stdout);
    const changes = flags.check ? formatFileList(plan) : flags.dryRun && !report ? formatDiffs(plan, colors) : '';
    process.stdout.write(changes + formatSummary(plan, outcome, colors));
    return;
  }
  process.stdout.write(report);
  // The other formats hold the findings themselves.
  if ((format === 'diff' && plan.verdict !== 'ready') || outcome.trial?.isWorse)
    process.stderr.write(formatSummary(plan, outcome, colorsFor(process.stderr)));
}

/** Returns the exit status. */
export async function migrate(paths: readonly string[], flags: Flags): Promise<number> {
  const { output, format = formatFor(output), transform: codemods } = flags;
  const isDryRun = Boolean(flags.dryRun || flags.check);
  const trialOptions = await trialOptionsOf(paths, flags);
  recover(paths, isDryRun);
  const planned = await planMigration({ ...flags, paths, codemods, onProgress: showProgress }).finally(() =>
    showProgress(''),
  );
  if (!isDryRun && !flags.allowDirty) assertCommitted(planned);
  if (output !== undefined)
    assertWritable(output, [flags.calls, ...(codemods ?? []), ...planned.files.map(({ path }) => path)]);

  const { plan, trial } =
    trialOptions && planned.files.length > 0
      ? await (await import('../verify/trial.js')).tryPlan(planned, trialOptions).finally(() => showProgress(''))
      : { plan: planned, trial: undefined };
  const installs = await installsFor(plan);
  const isWritten = !isDryRun && !trial?.isWorse;
  const root = (FOR_GIT.includes(format) ? workTreeOf(plan.cwd) : undefined) ?? plan.cwd;
  const outcome: Outcome = { isWritten, installs: flags.install ? [] : installs, root, trial };
  const report = format === 'text' && output === undefined ? undefined : formatReport(plan, format, outcome);

  if (isWritten) await writePlan(plan);
  if (output !== undefined) save(output, report!, isWritten ? ' The migration is written.' : '');
  print(plan, outcome, report, format, flags);
  for (const install of flags.install && isWritten ? installs : []) await runInstall(plan.cwd, install);
  return plan.verdict === 'manual' || (flags.check && plan.files.length > 0) ? 1 : 0;
}
