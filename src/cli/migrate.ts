// The main command.
import { MigrationError } from '../engine/errors.js';
import { JOURNAL, undoUnfinishedWrite, unfinishedWrites } from '../engine/journal.js';
import { inWords } from '../engine/messages.js';
import { installsFor } from '../engine/package-manager.js';
import { join, relative } from '../engine/paths.js';
import type { Plan } from '../engine/plan.js';
import { writePlan } from '../engine/write.js';
import { uncommittedAmong, workTreeOf } from '../git/work-tree.js';
import { openMigration } from '../migration.js';
import type { Format } from '../report/formats.js';
import type { Outcome } from '../report/outcome.js';
import { logSafe } from '../report/text.js';
import { assertNoUnusedConfig, warnOfUnmatchedGlobs } from './config.js';
import type { Flags } from './flags.js';
import { formatWritten, runInstall } from './install.js';
import { assertWritable, showProgress } from './output.js';
import { formatChosenBy, prepareReport, type OnReport } from './report.js';
import { inMilliseconds, inputsOf, migrationOptionsOf, trialOptionsOf } from './settings.js';

/** These name files, or the working folder, from the top of the work tree. */
const FOR_GIT: readonly Format[] = ['diff', 'sarif', 'github', 'markdown', 'brief'];

function recover(paths: readonly string[], isDryRun: boolean): void {
  for (const dir of unfinishedWrites(process.cwd(), paths.length > 0 ? paths : ['.'])) {
    if (isDryRun)
      throw new MigrationError(
        `An earlier run was killed while it wrote, and left ${join(dir, JOURNAL)}. A run without --dry-run first puts those files back.`,
      );
    undoUnfinishedWrite(dir);
    process.stderr.write(`An earlier run was killed while it wrote to ${logSafe(dir)}. Its changes were undone.\n`);
  }
}

function assertCommitted({ cwd, files }: Plan): void {
  const dirty = uncommittedAmong(
    files.filter(({ before }) => before !== undefined).map(({ path }) => join(cwd, path)),
  ).map((file) => relative(cwd, file));
  if (dirty.length === 0) return;
  throw new MigrationError(
    `There are uncommitted changes in ${inWords(dirty, 5)}, so nothing was written. Commit or stash them, or pass --allow-dirty.`,
  );
}

/** Returns the exit status. */
export async function migrate(paths: readonly string[], flags: Flags, onReport?: OnReport): Promise<number> {
  const isDryRun = Boolean(flags.dryRun || flags.check);
  const trialOptions = await trialOptionsOf(paths, flags);
  recover(paths, isDryRun);
  const options = { ...migrationOptionsOf(flags), paths };
  const migration = await openMigration({ ...options, onProgress: showProgress }).finally(() => showProgress(''));
  const { plan: planned } = migration;
  warnOfUnmatchedGlobs(migration, flags);
  assertNoUnusedConfig(migration, flags);
  if (!isDryRun && !flags.allowDirty) assertCommitted(planned);
  if (flags.output !== undefined)
    assertWritable(flags.output, [...inputsOf(flags), ...planned.files.map(({ path }) => path)], paths);

  const { plan: tried, trial } =
    trialOptions && planned.files.length > 0
      ? await (await import('../verify/trial.js')).tryPlan(migration, trialOptions).finally(() => showProgress(''))
      : { plan: planned, trial: undefined };
  const installs = await installsFor(tried);
  const isWritten = !isDryRun && !trial?.isWorse;
  const root = (FOR_GIT.includes(formatChosenBy(flags)) ? workTreeOf(tried.cwd) : undefined) ?? tried.cwd;
  const invocation = { migration: options, trial: trialOptions, skipsOwnConfig: flags.config !== undefined };
  const outcome: Outcome = { isWritten, installs: flags.install ? [] : installs, root, trial, invocation };

  if (isWritten) await writePlan(tried);
  let plan = tried;
  try {
    if (flags.install && isWritten) {
      for (const install of installs) await runInstall(plan.cwd, install);
      // A trial has formatted it already.
      if (!trial && plan.files.length > 0) plan = await formatWritten(plan, paths, inMilliseconds(flags.stepTimeout));
    }
  } finally {
    prepareReport(plan, outcome, flags)(isWritten ? 'The migration is written.' : '');
    onReport?.(plan, outcome);
  }
  return plan.verdict === 'manual' || (flags.check && plan.files.length > 0) ? 1 : 0;
}
