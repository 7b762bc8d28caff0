// `--verify`: the project is installed, built, tested, asked and linted in a copy, before the migration and after it.
import { groupBy, unique } from '../engine/collections.js';
import { MigrationError, ProgramError } from '../engine/errors.js';
import { join } from '../engine/paths.js';
import { findingAtTopOf, withFindings, type Finding, type Plan } from '../engine/plan.js';
import { lastLinesOf, runWithin } from '../engine/processes.js';
import { rootOf } from '../engine/roots.js';
import { readWorkspace, shown, type Workspace } from '../engine/workspace.js';
import { writePlan } from '../engine/write.js';
import { trackedFilesAround } from '../git/work-tree.js';
import type { Migration, ServingSite } from '../migration.js';
import type { Baseline } from './baseline.js';
import type { Expectations } from './checks.js';
import { concealerFor } from './endpoint.js';
import { formatInPlace, formatPlan } from './formatters.js';
import { ServerUnavailable, describeEntry, orUnavailable, type Check, type Step, type Trial } from './results.js';
import { Copy } from './trial-copy.js';
import { findEntryPoints, type EntryPoint, type Search } from './trial-entries.js';
import {
  judgeFormatter,
  judgeRun,
  judgeServer,
  judgeUnasked,
  judgeUnstarted,
  type Judgement,
  type Run,
} from './trial-judge.js';
import { launchesFor, type Launch } from './trial-starts.js';
import { tasksFor, type Task } from './trial-steps.js';
import { record, verify, type Target } from './verify.js';

export interface TrialOptions extends Search, Omit<Expectations, 'baseline'> {
  paths: readonly string[];
  stepTimeoutMs: number;
}

export interface Tried {
  /** With its texts as the project's formatter leaves them, and with what was found added to its findings. */
  plan: Plan;
  /** The move to SDK v2 alone, formatted too. Only if it was asked for, and the project has a formatter. */
  sdkMove: Plan | undefined;
  trial: Trial;
}

interface Recording {
  target: Target;
  baseline: Baseline;
  checks: Check[];
}

type Judged = Judgement & Pick<Step, 'name' | 'dir' | 'command' | 'transport' | 'route'> & { site?: ServingSite };

const SKIPPED: Run = { result: 'skipped', output: '' };

/** These may rewrite the copy, as `eslint --fix` does, so they come after all that has to see the plan's own texts. */
const LAST: readonly Task['name'][] = ['format', 'lint'];

class TrialRun {
  private readonly runs = { Before: new Map<Task, Run>(), After: new Map<Task, Run>() };
  readonly judged: Judged[] = [];
  sdkMove: Plan | undefined;

  constructor(
    private readonly workspace: Workspace,
    private readonly copy: Copy,
    private readonly tasks: readonly Task[],
    private readonly options: TrialOptions,
  ) {}

  private placeOf(dir: string): string {
    return dir === this.workspace.cwd ? '' : ` in ${shown(this.workspace, dir)}`;
  }

  /** Gives the install that failed, if one did. Nothing follows it. */
  private async runTasks(side: 'Before' | 'After', names: readonly Task['name'][]): Promise<Task | undefined> {
    const { copy, options } = this;
    for (const task of this.tasks.filter(({ name }) => names.includes(name))) {
      const [program, ...args] = task.words;
      options.onProgress(`${side} the migration: \`${task.words.join(' ')}\`${this.placeOf(task.dir)}`);
      // With CI set, a test runner does not watch.
      const command = { program: program!, args, cwd: copy.pathOf(task.dir), env: { CI: 'true' } };
      const { isSuccess, ending, output } = await runWithin(options.stepTimeoutMs, command);
      const printed = concealerFor(options)(`${output}\nIt ${ending}.`.trimStart());
      this.runs[side].set(task, { result: isSuccess ? 'passed' : 'failed', output: printed });
      if (task.name === 'install' && !isSuccess) return task;
    }
    return undefined;
  }

  private async recordServer({ target, ...entry }: EntryPoint): Promise<Recording> {
    if (target instanceof ServerUnavailable) throw target;
    const { script, legacy, onProgress } = this.options;
    onProgress(`Before the migration: recording ${describeEntry(entry)}${this.placeOf(entry.dir)}`);
    const baseline = await record(target, script);
    const expectations = { script: { ...script, calls: [] }, baseline: undefined, legacy };
    const before = await orUnavailable(verify(target, expectations));
    return { target, baseline, checks: before instanceof ServerUnavailable ? [] : before.checks };
  }

  async before(launches: readonly Launch[]): Promise<Map<EntryPoint, Recording | ServerUnavailable>> {
    this.copy.reset();
    const broken = await this.runTasks('Before', ['install']);
    if (broken)
      throw new ProgramError(
        `\`${broken.words.join(' ')}\` fails before the migration, so nothing could be verified or was written.`,
        lastLinesOf(this.runs.Before.get(broken)!.output),
      );
    await this.runTasks('Before', ['build', 'typecheck', 'test']);
    const recordings = new Map<EntryPoint, Recording | ServerUnavailable>();
    for (const entry of await findEntryPoints(launches, this.copy, this.options))
      recordings.set(entry, await orUnavailable(this.recordServer(entry)));
    await this.runTasks('Before', LAST);
    return recordings;
  }

  private async format(plan: Plan, planSdkMove: Migration['planSdkMove'] | undefined): Promise<Plan> {
    const { workspace, copy, options } = this;
    const pathOf = (file: string): string => copy.pathOf(file);
    const formatting = { workspace, pathOf, timeoutMs: options.stepTimeoutMs, onProgress: options.onProgress };
    const { plan: formatted, outcomes } = await formatInPlace(plan, formatting);
    for (const [command, failure] of outcomes)
      this.judged.push({ name: 'format', dir: workspace.cwd, command, ...judgeFormatter(command, failure) });
    if (planSdkMove && outcomes.size > 0) this.sdkMove = (await formatPlan(await planSdkMove(), formatting)).plan;
    return formatted;
  }

  private async checkServer(entry: EntryPoint, recording: Recording | ServerUnavailable): Promise<Judgement> {
    const label = describeEntry(entry);
    if (recording instanceof ServerUnavailable) return judgeUnstarted(label, recording);
    const { target, baseline, checks } = recording;
    this.options.onProgress(`After the migration: checking ${label}${this.placeOf(entry.dir)}`);
    return judgeServer(label, checks, await orUnavailable(verify(target, { ...this.options, baseline })));
  }

  async after(
    planned: Plan,
    recordings: ReadonlyMap<EntryPoint, Recording | ServerUnavailable>,
    planSdkMove: Migration['planSdkMove'] | undefined,
  ): Promise<Plan> {
    let plan = planned;
    this.copy.reset();
    await writePlan({ ...plan, cwd: this.copy.pathOf(plan.cwd) });
    if (!(await this.runTasks('After', ['install']))) {
      plan = await this.format(plan, planSdkMove);
      await this.runTasks('After', ['build', 'typecheck', 'test']);
      for (const [entry, recording] of recordings) {
        const { dir, command, transport, route, sites } = entry;
        const judgement = await this.checkServer(entry, recording);
        this.judged.push({ name: 'server', dir, command, transport, route, site: sites[0], ...judgement });
      }
      await this.runTasks('After', LAST);
    }
    this.judged.unshift(
      ...this.tasks.map((task): Judged => {
        const command = task.words.join(' ');
        const judgement = judgeRun(`\`${command}\``, this.runs.Before.get(task)!, this.runs.After.get(task) ?? SKIPPED);
        return { name: task.name, dir: task.dir, command, ...judgement };
      }),
    );
    return plan;
  }
}

/** A step for each file and transport that no command reached. */
function unaskedAmong(sites: ServingSite[], entries: EntryPoint[], workspace: Workspace, isGiven: boolean): Judged[] {
  // A command whose source is not known may have run any of its package.
  const isCovered = (site: ServingSite): boolean =>
    entries.some(({ sites: own, transport, dir }) =>
      own.length > 0 ? own.includes(site) : transport === site.transport && dir === workspace.packageOf(site.file).dir,
    );
  const left = sites.filter((site) => !isCovered(site));
  return [...groupBy(left, ({ file, transport }) => `${transport} ${file}`).values()].map(([site]) => {
    const { file, transport } = site!;
    const judgement = judgeUnasked(describeEntry({ file: shown(workspace, file), transport }), isGiven);
    return { name: 'server', dir: workspace.packageOf(file).dir, transport, site, ...judgement };
  });
}

function findingsOf({ dir, site, remarks }: Judged, workspace: Workspace, plan: Plan): Finding[] {
  const manifest = join(workspace.packageOf(dir).dir, 'package.json');
  const file = site?.file ?? (workspace.texts.has(manifest) ? manifest : join(plan.cwd, plan.files[0]!.path));
  return remarks.map((remark) => findingAtTopOf(shown(workspace, file), { transform: 'verify', ...remark }));
}

/** It writes nothing to the project. `planSdkMove` is for a caller that commits that move by itself. */
export async function tryPlan(
  { plan: planned, findEntryPoints: findPrograms }: Pick<Migration, 'plan' | 'findEntryPoints'>,
  options: TrialOptions,
  planSdkMove?: Migration['planSdkMove'],
): Promise<Tried> {
  const { cwd } = planned;
  const workspace = readWorkspace(cwd, options.paths.length > 0 ? options.paths : ['.'], () => false);
  const changed = unique(planned.files.map(({ path }) => workspace.packageOf(join(cwd, path))));
  const programs = await findPrograms();
  const launches = launchesFor(workspace, programs, changed, options.start);
  const hasSeveral = unique(launches.map(({ starts }) => starts[0]!.dir)).length > 1;
  if (hasSeveral && (options.urls.length > 0 || options.script.calls.length > 0))
    throw new MigrationError(
      'There are several servers here, and --url and --calls are for one. Name it with --start.',
    );
  const roots = unique(workspace.targets.map(rootOf));
  const tasks = await tasksFor(workspace, changed);
  const copy = new Copy(cwd, roots, roots.flatMap(trackedFilesAround));
  const run = new TrialRun(workspace, copy, tasks, options);
  try {
    const recordings = await run.before(launches);
    const plan = await run.after(planned, recordings, planSdkMove);
    const sites = programs.sites.filter(({ file }) => changed.includes(workspace.packageOf(file)));
    const isGiven = options.start !== undefined || options.urls.length > 0;
    const judged = [...run.judged, ...unaskedAmong(sites, [...recordings.keys()], workspace, isGiven)];
    const steps = judged.map(
      ({ name, dir, command, transport, route, site, before, after, isWorse, unasked, output }): Step => ({
        ...{ name, dir: shown(workspace, dir), command, transport, route, file: site && shown(workspace, site.file) },
        ...{ before, after, isWorse, unasked, output },
      }),
    );
    const findings = judged.flatMap((step) => findingsOf(step, workspace, planned));
    const trial = { steps, isWorse: steps.some(({ isWorse }) => isWorse) };
    return { plan: withFindings(plan, findings), sdkMove: run.sdkMove, trial };
  } finally {
    copy.remove();
  }
}
