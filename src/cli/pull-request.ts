// The command `pr`.
import fs from 'node:fs';
import { MigrationError } from '../engine/errors.js';
import { join } from '../engine/paths.js';
import { Forges } from '../forge/forges.js';
import { hostsFromEnvironment } from '../forge/hosts.js';
import { Git } from '../git/git.js';
import type { Branch } from '../git/remote.js';
import { inTemporaryWorktree } from '../git/temporary-worktree.js';
import { CheckoutMigration } from '../pr/checkout-migration.js';
import { droppedPackages } from '../pr/dropped-packages.js';
import { placeOf, type Place } from '../pr/place.js';
import { propose } from '../pr/propose.js';
import { localStart, remoteStart } from '../pr/start.js';
import { fetchSubmodules } from '../pr/submodules.js';
import { formatMarkdown } from '../report/markdown.js';
import type { CommitOptions, Commits, Submodule } from '../report/proposal.js';
import { logSafe, quotedOutput } from '../report/text.js';
import type { TrialOptions } from '../verify/trial.js';
import { withConfigOfBase } from './base-config.js';
import { withConfig } from './config.js';
import type { PullRequestFlags } from './flags.js';
import { assertWritable, showProgress, tell } from './output.js';
import { conventionsOf } from './proposal-options.js';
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
    throw new MigrationError(
      `${missing} is not on \`${base.name}\`, the branch that \`pr\` migrates. Commit and push it first, or pass --base.`,
    );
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
  givenFlags: PullRequestFlags,
  onReport?: OnReport,
): Promise<number> {
  const flags = withConfig(given, givenFlags);
  const forges = new Forges(hostsFromEnvironment(), tell);
  const { branch } = conventionsOf(flags);
  const place = placeOf(given);
  const trial = await trialOptionsOf(place.paths, flags);
  if (flags.output !== undefined) assertWritable(flags.output, [flags.calls, ...(flags.transform ?? [])]);
  const git = new Git(place.top, { isAttended: true });
  const options = { ...flags, branch };
  const { base, baseUrl, destination } = await (flags.push
    ? remoteStart(git, forges, options)
    : localStart(git, options));
  if (base.commit !== (await git.commitAt('HEAD')))
    tell(`Migrating \`${base.name}\` at ${base.commit.slice(0, 7)}, which is not the commit that is checked out.`);

  const { migration, proposal } = await inTemporaryWorktree(git, base.commit, async (worktree, scratch) => {
    const ofBase = withConfigOfBase(givenFlags, place, { name: base.name, dir: worktree.dir });
    const conventions = conventionsOf(ofBase ?? flags);
    const trialInUse = ofBase ? await trialOptionsOf(place.paths, ofBase) : trial;
    const migration = await openIn(worktree, place, base, ofBase ?? flags, trialInUse);
    let submodules: Submodule[] | undefined;
    const commit = async (commitOptions: CommitOptions): Promise<Commits> => {
      submodules ??= await fetchSubmodules(
        { git: worktree, url: baseUrl, localDir: place.top },
        forges.logins,
        scratch,
      );
      return migration.commit(commitOptions, submodules);
    };
    const proposing = { git, base, isBaseChosen: flags.base !== undefined, conventions, destination, commit };
    const proposal = flags.dryRun
      ? undefined
      : await propose({
          ...proposing,
          changeStatus: migration.changeStatus,
          packagesDroppedFrom: (earlier) => droppedPackages(worktree, migration, earlier),
        });
    return { migration, proposal };
  }).finally(() => showProgress(''));

  const plan = { ...migration.plan, cwd: join(place.top, place.cwd) };
  const invocation = { ...migration.outcome.invocation!, skipsOwnConfig: flags.config !== undefined };
  const outcome = { ...migration.outcome, root: place.top, proposal, invocation };
  if (migration.lockfileOutput !== '')
    process.stderr.write(['The package manager said:', ...quotedOutput(migration.lockfileOutput), ''].join('\n'));
  if (proposal?.state === 'pushed') {
    const body = formatMarkdown(plan, outcome).split('\n').map(logSafe).join('\n');
    (isStdoutTaken(flags) ? process.stderr : process.stdout).write(`${body}\n`);
  }
  prepareReport(plan, outcome, flags)(proposal?.message ?? '');
  onReport?.(plan, outcome);
  return plan.verdict === 'manual' ? 1 : 0;
}
