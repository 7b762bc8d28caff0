// `--verify`: the project is installed, built, tested and asked in a copy, before the migration and after it.
import { delimiter } from 'node:path';
import { unique } from '../engine/collections.js';
import { MigrationError, ProgramError } from '../engine/errors.js';
import { ancestorsOf, join } from '../engine/paths.js';
import { findingAtTopOf, withFindings, type Plan } from '../engine/plan.js';
import { rootOf } from '../engine/roots.js';
import { readWorkspace, shown } from '../engine/workspace.js';
import { writePlan } from '../engine/write.js';
import { trackedFilesAround } from '../git/work-tree.js';
import type { Baseline } from './baseline.js';
import type { Expectations } from './checks.js';
import { concealerFor } from './endpoint.js';
import { lastLinesOf, runWithin, type Command } from '../engine/processes.js';
import { ServerUnavailable, type Check, type Step, type Trial } from './results.js';
import { Copy } from './trial-copy.js';
import { judgeRun, judgeServer, judgeUnstarted, type Judgement, type Run } from './trial-judge.js';
import { startsFor, tasksFor, type Start, type Task } from './trial-steps.js';
import { locate } from './trial-target.js';
import { record, verify, type Target } from './verify.js';

export interface TrialOptions extends Omit<Target, 'command'>, Omit<Expectations, 'baseline'> {
  paths: readonly string[];
  start: string | undefined;
  stepTimeoutMs: number;
  onProgress: (step: string) => void;
}

interface Recording {
  target: Target;
  baseline: Baseline;
  checks: Check[];
}

const SKIPPED: Run = { result: 'skipped', output: '' };

const orUnavailable = <Value>(work: Promise<Value>): Promise<Value | ServerUnavailable> =>
  work.catch((error: unknown) => (error instanceof ServerUnavailable ? error : Promise.reject(error)));

async function runTask({ words: [program, ...args], dir }: Task, copy: Copy, timeoutMs: number): Promise<Run> {
  // With CI set, a test runner does not watch.
  const command = { program: program!, args, cwd: copy.pathOf(dir), env: { CI: 'true' } };
  const { isSuccess, ending, output } = await runWithin(timeoutMs, command);
  return { result: isSuccess ? 'passed' : 'failed', output: `${output}\nIt ${ending}.`.trimStart() };
}

/** Nothing follows an install that fails. */
async function runTasks(tasks: readonly Task[], copy: Copy, side: string, options: TrialOptions): Promise<Run[]> {
  const runs: Run[] = [];
  for (const task of tasks) {
    options.onProgress(`${side} the migration: ${task.name}`);
    const { result, output } = await runTask(task, copy, options.stepTimeoutMs);
    runs.push({ result, output: concealerFor(options)(output) });
    if (task.name === 'install' && result === 'failed') break;
  }
  return runs;
}

function commandOf(start: Start, copy: Copy): Command {
  const cwd = copy.pathOf(start.dir);
  if ('file' in start) return { program: process.execPath, args: [copy.pathOf(start.file)], cwd };
  // As in a script of package.json.
  const PATH = [...ancestorsOf(cwd).map((dir) => join(dir, 'node_modules/.bin')), process.env['PATH']].join(delimiter);
  return { program: start.line, args: [], isShellLine: true, cwd, env: { PATH } };
}

async function recordServer(command: Command, options: TrialOptions): Promise<Recording> {
  const { script, legacy } = options;
  const target = await locate({ ...options, command });
  const baseline = await record(target, script);
  const before = await orUnavailable(verify(target, { script: { ...script, calls: [] }, baseline: undefined, legacy }));
  return { target, baseline, checks: before instanceof ServerUnavailable ? [] : before.checks };
}

const failedInstallIn = (tasks: readonly Task[], runs: readonly Run[]): number =>
  runs.findIndex(({ result }, index) => result === 'failed' && tasks[index]!.name === 'install');

type Judged = Judgement & Pick<Step, 'name' | 'dir'>;

async function tryIn(copy: Copy, plan: Plan, tasks: Task[], starts: Start[], options: TrialOptions): Promise<Judged[]> {
  copy.reset();
  const before = await runTasks(tasks, copy, 'Before', options);
  const broken = failedInstallIn(tasks, before);
  if (broken >= 0)
    throw new ProgramError(
      `\`${tasks[broken]!.words.join(' ')}\` fails before the migration, so nothing could be verified or was written.`,
      lastLinesOf(before[broken]!.output),
    );
  options.onProgress('Before the migration: recording the server');
  const recordings: (Recording | ServerUnavailable)[] = [];
  for (const start of starts) recordings.push(await orUnavailable(recordServer(commandOf(start, copy), options)));

  copy.reset();
  await writePlan({ ...plan, cwd: copy.pathOf(plan.cwd) });
  const after = await runTasks(tasks, copy, 'After', options);
  const judged: Judged[] = tasks.map(({ name, dir, words }, index) => ({
    name,
    dir,
    ...judgeRun(`\`${words.join(' ')}\``, before[index]!, after[index] ?? SKIPPED),
  }));
  if (failedInstallIn(tasks, after) >= 0) return judged;
  options.onProgress('After the migration: checking the server');
  for (const [index, recording] of recordings.entries()) {
    const judgement =
      recording instanceof ServerUnavailable
        ? judgeUnstarted(recording)
        : judgeServer(
            recording.checks,
            await orUnavailable(verify(recording.target, { ...options, baseline: recording.baseline })),
          );
    judged.push({ name: 'server', dir: starts[index]!.dir, ...judgement });
  }
  return judged;
}

/** Gives back the plan with what was found added to its findings. It writes nothing to the project. */
export async function tryPlan(plan: Plan, options: TrialOptions): Promise<{ plan: Plan; trial: Trial }> {
  const { cwd } = plan;
  const workspace = readWorkspace(cwd, options.paths.length > 0 ? options.paths : ['.'], () => false);
  const changed = unique(plan.files.map(({ path }) => workspace.packageOf(join(cwd, path))));
  const starts = startsFor(workspace, changed, options.start);
  if (starts.length > 1 && (options.urls.length > 0 || options.script.calls.length > 0))
    throw new MigrationError(
      'There are several servers here, and --url and --calls are for one. Name it with --start.',
    );
  const tasks = await tasksFor(workspace, changed);
  const roots = unique(workspace.targets.map(rootOf));
  const copy = new Copy(cwd, roots, roots.flatMap(trackedFilesAround));
  const judged = await tryIn(copy, plan, tasks, starts, options).finally(() => copy.remove());

  const findings = judged.flatMap(({ dir, remarks }) => {
    const manifest = join(workspace.packageOf(dir).dir, 'package.json');
    const file = workspace.texts.has(manifest) ? shown(workspace, manifest) : plan.files[0]!.path;
    return remarks.map((remark) => findingAtTopOf(file, { transform: 'verify', ...remark }));
  });
  const steps = judged.map(({ name, dir, before, after, isWorse, output }): Step => ({
    name,
    dir: shown(workspace, dir),
    before,
    after,
    isWorse,
    output,
  }));
  return { plan: withFindings(plan, findings), trial: { steps, isWorse: steps.some(({ isWorse }) => isWorse) } };
}
