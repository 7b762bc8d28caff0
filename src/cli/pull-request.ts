// The command `pr`.
import fs from 'node:fs';
import path from 'node:path';
import { MigrationError } from '../engine/errors.js';
import { isWithin, join, relative, toPosix } from '../engine/paths.js';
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
import { logSafeLines, quotedOutput } from '../report/text.js';
import type { TrialOptions } from '../verify/trial.js';
import { withConfigOfBase } from './base-config.js';
import { assertNoUnusedConfig, warnOfUnmatchedGlobs, withConfig } from './config.js';
import type { PlanFlags, PullRequestFlags } from './flags.js';
import { assertWritable, showProgress, tell } from './output.js';
import { conventionsOf } from './proposal-options.js';
import { isStdoutTaken, prepareReport, type OnReport } from './report.js';
import { inMilliseconds, inputsOf, migrationOptionsOf, trialOptionsOf } from './settings.js';

/** Makes the paths in the flags start from `dir`, so that they mean the same in another checkout than the one at `top`. */
function fromFolder(dir: string, top: string, { ignore, ignoreFrom, configFile }: PlanFlags): PlanFlags {
  const fromDir = (name: string): string => relative(dir, toPosix(path.resolve(name))) || '.';
  const globFromDir = (glob: string): string =>
    glob.replace(/^(!?)(.*)/s, (_, sign: string, rest: string) =>
      isWithin(toPosix(rest), top) ? `${sign}./${fromDir(rest)}`.replace('./../', '../') : glob,
    );
  return {
    ...(ignore && { ignore: ignore.map(globFromDir) }),
    ...(ignoreFrom && { ignoreFrom: fromDir(ignoreFrom) }),
    ...(configFile && { configFile: fromDir(configFile) }),
  };
}

function openIn(
  worktree: Git,
  { top, cwd, paths }: Place,
  base: Branch,
  given: PullRequestFlags,
  trial: TrialOptions | undefined,
): Promise<CheckoutMigration> {
  const missing = paths.map((name) => join(cwd, name)).find((name) => !fs.existsSync(join(worktree.dir, name)));
  if (missing !== undefined)
    throw new MigrationError(
      `${missing} is not on \`${base.name}\`, the branch that \`pr\` migrates. Commit and push it first, or pass --base.`,
    );
  fs.mkdirSync(join(worktree.dir, cwd), { recursive: true });
  const flags = { ...given, ...fromFolder(join(top, cwd), top, given) };
  return CheckoutMigration.open(worktree, {
    migration: { ...migrationOptionsOf(flags), cwd: join(worktree.dir, cwd), paths, onProgress: showProgress },
    trial,
    lockfileTimeoutMs: inMilliseconds(flags.stepTimeout),
    onPlanned(migration) {
      warnOfUnmatchedGlobs(migration, flags);
      // A config need not be committed, and the base branch may have one that the user's checkout lacks.
      for (const checkout of [top, worktree.dir]) assertNoUnusedConfig(migration, flags, join(checkout, cwd));
    },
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
  if (flags.output !== undefined) assertWritable(flags.output, inputsOf(flags), given);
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
    const body = logSafeLines(formatMarkdown(plan, outcome));
    (isStdoutTaken(flags) ? process.stderr : process.stdout).write(`${body}\n`);
  }
  prepareReport(plan, outcome, flags)(proposal?.message ?? '');
  onReport?.(plan, outcome);
  return plan.verdict === 'manual' ? 1 : 0;
}
