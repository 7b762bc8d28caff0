// The command `pr`.
import fs from 'node:fs';
import { MigrationError } from '../engine/errors.js';
import { join } from '../engine/paths.js';
import { Git } from '../git/git.js';
import type { Branch } from '../git/remote.js';
import { inTemporaryWorktree } from '../git/temporary-worktree.js';
import { GitHub } from '../github/api.js';
import { hostFromEnvironment } from '../github/host.js';
import { CheckoutMigration } from '../pr/checkout-migration.js';
import { propose } from '../pr/propose.js';
import { localStart, placeOf, remoteStart, type Place } from '../pr/user-repository.js';
import { formatMarkdown } from '../report/markdown.js';
import { inert, quotedOutput } from '../report/text.js';
import type { TrialOptions } from '../verify/trial.js';
import type { PullRequestFlags } from './flags.js';
import { assertWritable, showProgress, tell } from './output.js';
import { isStdoutTaken, prepareReport, type OnReport } from './report.js';
import { inMilliseconds, migrationOptionsOf, trialOptionsOf } from './settings.js';

function openIn(
  worktree: Git,
  { cwd, paths }: Place,
  base: Branch,
  flags: PullRequestFlags,
  trial: TrialOptions | undefined,
): Promise<CheckoutMigration> {
  const missing = paths.map((name) => join(cwd, name)).find((name) => !fs.existsSync(join(worktree.dir, name)));
  if (missing !== undefined)
    throw new MigrationError(`${missing} is not on \`${base.name}\`, which is what is migrated.`);
  fs.mkdirSync(join(worktree.dir, cwd), { recursive: true });
  return CheckoutMigration.open(worktree, {
    migration: { ...migrationOptionsOf(flags), cwd: join(worktree.dir, cwd), paths, onProgress: showProgress },
    trial,
    lockfileTimeoutMs: inMilliseconds(flags.stepTimeout),
  });
}

/** Returns the exit status. */
export async function pullRequest(
  given: readonly string[],
  flags: PullRequestFlags,
  onReport?: OnReport,
): Promise<number> {
  const github = new GitHub(hostFromEnvironment(), tell);
  const place = placeOf(given);
  const trial = await trialOptionsOf(place.paths, flags);
  if (flags.output !== undefined) assertWritable(flags.output, [flags.calls, ...(flags.transform ?? [])]);
  const git = new Git(place.top, { isAttended: true });
  const { base, destination } = await (flags.push ? remoteStart(git, github, flags) : localStart(git, flags.base));
  if (base.commit !== (await git.commitAt('HEAD')))
    tell(`Migrating \`${base.name}\` at ${base.commit.slice(0, 7)}, which is not the commit that is checked out.`);

  const { migration, proposal } = await inTemporaryWorktree(git, base.commit, async (worktree) => {
    const migration = await openIn(worktree, place, base, flags, trial);
    const proposing = { git, base, isBaseChosen: flags.base !== undefined, destination, prospect: migration.prospect };
    const proposal = flags.dryRun ? undefined : await propose({ ...proposing, commit: () => migration.commit() });
    return { migration, proposal };
  }).finally(() => showProgress(''));

  const plan = { ...migration.plan, cwd: join(place.top, place.cwd) };
  const invocation = { ...migration.outcome.invocation!, skipsOwnConfig: flags.config !== undefined };
  const outcome = { ...migration.outcome, root: place.top, proposal, invocation };
  if (migration.lockfileOutput !== '')
    process.stderr.write(['The package manager said:', ...quotedOutput(migration.lockfileOutput), ''].join('\n'));
  if (proposal?.state === 'pushed') {
    const body = formatMarkdown(plan, outcome).split('\n').map(inert).join('\n');
    (isStdoutTaken(flags) ? process.stderr : process.stdout).write(`${body}\n`);
  }
  prepareReport(plan, outcome, flags)(proposal?.message ?? '');
  onReport?.(plan, outcome);
  return plan.verdict === 'manual' ? 1 : 0;
}
