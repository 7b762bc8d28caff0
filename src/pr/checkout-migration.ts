// The migration of a checkout that is ours to change: its plan, and its commits.
import fs from 'node:fs';
import { getOrCreate } from '../engine/collections.js';
import { installsFor } from '../engine/package-manager.js';
import { join } from '../engine/paths.js';
import { withFindings, type Plan } from '../engine/plan.js';
import { declaresDependencies, type Workspace } from '../engine/workspace.js';
import { writePlan } from '../engine/write.js';
import type { Git } from '../git/git.js';
import { commitSealed } from '../git/sealed-commits.js';
import { openMigration, type Migration, type MigrationOptions } from '../migration.js';
import { formatMarkdown } from '../report/markdown.js';
import type { Outcome } from '../report/outcome.js';
import type { CommitOptions, Commits, ChangeStatus, Submodule } from '../report/proposal.js';
import type { TrialOptions } from '../verify/trial.js';
import { refreshLockfiles, type Refresh } from './lockfiles.js';
import { withoutWorkflows, workflowsIn } from './workflows.js';

export interface CheckoutOptions {
  /** Its `cwd` is in the checkout. Codemods are resolved from the working folder of the process. */
  migration: MigrationOptions;
  trial: TrialOptions | undefined;
  lockfileTimeoutMs: number;
  /** Sees the plan before it is tried or committed, and may refuse it by throwing. */
  onPlanned?: (migration: Migration) => void;
}

const SDK_MOVE = `Move to MCP SDK v2

SDK v1 cannot serve protocol revision 2026-07-28. This changes imports,
calls and dependencies, and leaves the protocol to a commit of its own.`;

const PROTOCOL_CHANGE = `Serve MCP 2026-07-28

Clients of this revision send no handshake and keep no session, and a
server cannot send them requests.`;

const STEP_PLACEHOLDER = '{step}';

/** A step's subject goes into the middle of the user's, as in `chore: move to MCP SDK v2`. */
function messageFor(step: string, template: string | undefined): string {
  const subject = step.split('\n')[0]!;
  const inLowerCase = subject[0]!.toLowerCase() + subject.slice(1);
  return template?.replaceAll(STEP_PLACEHOLDER, (_, index) => (index === 0 ? subject : inLowerCase)) ?? step;
}

const manifestsOf = ({ files }: Plan): string => JSON.stringify(files.filter(({ path }) => declaresDependencies(path)));

export class CheckoutMigration {
  /** What the package manager printed, if it failed. */
  lockfileOutput = '';
  private readonly refreshes = new Map<string, Promise<Refresh>>();
  /** The base commit and the plan from before the first call of `commit`, so that a second call can start again. */
  private start: { base: string; plan: Plan } | undefined;

  private constructor(
    private readonly checkout: Git,
    private readonly options: CheckoutOptions,
    private readonly planSdkMove: Migration['planSdkMove'],
    readonly workspace: Workspace,
    public plan: Plan,
    public outcome: Outcome,
  ) {}

  /** Plans the migration, and changes nothing in the checkout. */
  static async open(checkout: Git, options: CheckoutOptions): Promise<CheckoutMigration> {
    const migration = await openMigration(options.migration, process.cwd());
    options.onPlanned?.(migration);
    const { plan, sdkMove, trial } =
      options.trial && migration.plan.files.length > 0
        ? await (await import('../verify/trial.js')).tryPlan(migration, options.trial, migration.planSdkMove)
        : { plan: migration.plan, sdkMove: undefined, trial: undefined };
    const outcome = {
      isWritten: false,
      installs: await installsFor(plan),
      root: checkout.dir,
      trial,
      invocation: options,
    };
    const planSdkMove = sdkMove ? async () => sdkMove : migration.planSdkMove;
    return new CheckoutMigration(checkout, options, planSdkMove, migration.workspace, plan, outcome);
  }

  get changeStatus(): ChangeStatus {
    return this.outcome.trial?.isWorse ? 'refused' : this.plan.files.length > 0 ? 'changes' : 'nothing';
  }

  /** Each commit has the lockfile for its own manifests, so that each can be installed. A second call starts again. */
  async commit(commitOptions: CommitOptions, submodules: readonly Submodule[]): Promise<Commits> {
    const { checkout, options, refreshes } = this;
    const { message: template, maxBodyBytes, omitsWorkflows } = commitOptions;
    const { base, plan: planned } = (this.start ??= {
      base: await checkout.run(['rev-parse', 'HEAD']),
      plan: this.plan,
    });
    await checkout.run(['update-ref', '--no-deref', 'HEAD', base]);
    const pushable = (plan: Plan): Plan => (omitsWorkflows ? withoutWorkflows(plan, checkout.dir) : plan);
    const whole = pushable(planned);
    const hasSteps = template === undefined || template.includes(STEP_PLACEHOLDER);
    const steps = [
      ...(hasSteps ? [[SDK_MOVE, pushable(await this.planSdkMove())] as const] : []),
      [PROTOCOL_CHANGE, whole] as const,
    ];
    const refreshFor = (plan: Plan): Promise<Refresh> =>
      getOrCreate(refreshes, manifestsOf(plan), () => {
        options.migration.onProgress?.('Refreshing the lockfile');
        return refreshLockfiles(checkout, plan, submodules, options.lockfileTimeoutMs);
      });

    for (const [step, plan] of steps) {
      // Both plans start from the base.
      await checkout.run(['read-tree', '--reset', '-u', base]);
      await checkout.run(['clean', '-ffdxq']);
      await writePlan(plan);
      // Staged first, so that nothing else that the package manager changes is committed.
      await this.stage(plan.files.map(({ path }) => join(plan.cwd, path)));
      const { lockfiles } = await refreshFor(plan);
      for (const [file, contents] of lockfiles) fs.writeFileSync(file, contents);
      await this.stage([...lockfiles.keys()]);
      if (await checkout.run(['diff-index', '--cached', '--name-only', 'HEAD']))
        await commitSealed(checkout, base, messageFor(step, template));
    }

    const { findings, output } = await refreshFor(whole);
    this.lockfileOutput = output;
    this.plan = withFindings(whole, findings);
    this.outcome = { ...this.outcome, isWritten: true, installs: [] };
    return {
      tip: await checkout.run(['rev-parse', 'HEAD']),
      body: formatMarkdown(this.plan, this.outcome, maxBodyBytes),
      isManual: this.plan.verdict === 'manual',
      changesWorkflows: workflowsIn(whole, checkout.dir).length > 0,
    };
  }

  /** `git add` would refuse a new file that the user's own list of ignored files covers. */
  private async stage(files: readonly string[]): Promise<void> {
    await this.checkout.run(['update-index', '--add', '--remove', '-z', '--stdin'], {
      input: files.map((file) => `${file}\0`).join(''),
    });
  }
}
