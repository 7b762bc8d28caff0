// Runs the project's own formatter on a plan's texts. They go through its stdin, so it writes no file itself.
import fs from 'node:fs';
import os from 'node:os';
import { text as textOf } from 'node:stream/consumers';
import pLimit from 'p-limit';
import { lineEndingOf } from '../engine/edits.js';
import { dependencyNames } from '../engine/manifest.js';
import { ancestorsOf, dirname, isWithin, join, relative } from '../engine/paths.js';
import type { FileChange, Plan } from '../engine/plan.js';
import { Running, lastLinesOf, within, type Command } from '../engine/processes.js';
import { changesBetween, withRewrittenFiles } from '../engine/rewritten-plan.js';
import type { Package, Workspace } from '../engine/workspace.js';
import { writePlan } from '../engine/write.js';
import { scriptsOf } from '../engine/scripts.js';

interface Formatter {
  name: string;
  packageName: string;
  config: RegExp;
  /** The options of a script's command that change how it formats. */
  options: RegExp;
  /** The arguments of each way to run it, the most thorough first. */
  modes: (file: string, cwd: string) => string[][];
}

/** Prettier is last, as a project that has another may keep it for other kinds of file. */
const FORMATTERS: readonly Formatter[] = [
  {
    name: 'biome',
    packageName: '@biomejs/biome',
    config: /^\.?biome\.jsonc?$/,
    options: /--config-path[ =][\w./-]+/g,
    // `biome check` also wants the imports in its order.
    modes: (file, cwd) =>
      [['check', '--write', '--linter-enabled=false'], ['format']].map((args) => [
        ...args,
        `--stdin-file-path=${relative(cwd, file)}`,
      ]),
  },
  {
    name: 'dprint',
    packageName: 'dprint',
    config: /^\.?dprint\.jsonc?$/,
    options: /--config[ =][\w./-]+/g,
    modes: (file) => [['fmt', '--stdin', file]],
  },
  {
    name: 'oxfmt',
    packageName: 'oxfmt',
    config: /^(\.oxfmtrc\.jsonc?|oxfmt\.config\.\w+)$/,
    options: /--config[ =][\w./-]+/g,
    modes: (file) => [['--stdin-filepath', file]],
  },
  {
    name: 'prettier',
    packageName: 'prettier',
    config: /^(\.prettierrc(\.\w+)?|prettier\.config\.\w+)$/,
    options:
      /--(config|ignore-path|plugin|tab-width|print-width|trailing-comma|arrow-parens|end-of-line)[ =][\w@./-]+|--(single-quote|use-tabs|no-semi|no-bracket-spacing)\b/g,
    modes: (file) => [['--ignore-unknown', '--stdin-filepath', file]],
  },
];

export interface Formatting {
  workspace: Workspace;
  /** Where a file of the workspace is, with the project's packages installed around it. */
  pathOf: (file: string) => string;
  timeoutMs: number;
  onProgress: (step: string) => void;
}

/** A formatter that gave an error for a file. */
export interface FormatFailure {
  /** It could read the file before the migration. */
  isNew: boolean;
  output: string;
}

export interface Formatted {
  plan: Plan;
  /** For each formatter that was run, its failure, if any. One that the migration caused wins over an older one. */
  outcomes: Map<string, FormatFailure | undefined>;
}

type Installed = Command & { cwd: string; formatter: Formatter };

/** The copy that the project declares and has installed, if it has a config or a script for it. Never one on the PATH. */
function installedFor(file: string, formatter: Formatter, { workspace, pathOf }: Formatting): Installed[] {
  const { name, packageName, config, options } = formatter;
  const { installRoot } = workspace.packageOf(file);
  const dirs = ancestorsOf(dirname(file)).filter((dir) => isWithin(dir, installRoot));
  const owners = dirs.flatMap((dir) => workspace.packages.filter((found) => found.dir === dir));
  const commandIn = (found: Package): string | undefined =>
    scriptsOf(found)
      .flatMap(([, line]) => line.split(/[&|;]/))
      .find((command) => command.split(' ').includes(name));
  const declaring = owners.find(({ manifest }) => dependencyNames(manifest).includes(packageName));
  const scripted = owners.find(commandIn);
  const isConfigured =
    owners.some(({ manifest }) => name in manifest) ||
    dirs.map(pathOf).some((dir) => fs.existsSync(dir) && fs.readdirSync(dir).some((entry) => config.test(entry)));
  if (!declaring || !(scripted || isConfigured)) return [];
  const cwd = pathOf((scripted ?? declaring).dir);
  const args = (scripted && commandIn(scripted)!.match(options))?.flatMap((option) => option.split(/[ =]/)) ?? [];
  const program = dirs.map((dir) => pathOf(join(dir, 'node_modules/.bin', name))).find((bin) => fs.existsSync(bin));
  if (program) return [{ formatter, program, args, cwd }];
  return fs.existsSync(pathOf(join(installRoot, '.pnp.cjs')))
    ? [{ formatter, program: 'yarn', args: ['run', '--binaries-only', name, ...args], cwd }]
    : [];
}

async function pipeThrough(command: Command, input: string, timeoutMs: number): Promise<string | Error> {
  const running = new Running(command);
  const output = textOf(running.child.stdout).catch(() => '');
  running.child.stdin.on('error', () => {}).end(input);
  const [ending = `was stopped after ${timeoutMs / 1000} s`, text] =
    (await within(timeoutMs, Promise.all([running.ended, output]))) ?? [];
  const isSuccess = running.child.exitCode === 0 && text !== undefined;
  await running.stop();
  return isSuccess ? text : new Error(`${lastLinesOf(running.output)}\nIt ${ending}.`.trimStart());
}

/** Undefined if the file is none of this formatter's. */
async function formatWith(
  { formatter, ...command }: Installed,
  file: string,
  { before, after }: FileChange,
  timeoutMs: number,
): Promise<string | FormatFailure | undefined> {
  // A formatter gives back a file that it ignores. These blank lines tell that from a file which it finds in order.
  const padding = lineEndingOf(after).repeat(3);
  let result: string | FormatFailure | undefined;
  for (const mode of formatter.modes(file, command.cwd)) {
    const format = (text: string): Promise<string | Error> =>
      pipeThrough({ ...command, args: [...command.args, ...mode] }, text, timeoutMs);
    const formatted = await format(after + padding);
    if (formatted instanceof Error) {
      const isNew = before !== undefined && !((await format(before)) instanceof Error);
      result ??= { isNew, output: formatted.message };
    } else if (formatted.endsWith(padding) || formatted.trim() === '') return undefined;
    else if (formatted === after || before === undefined || (await format(before)) === before) return formatted;
    else result = after;
  }
  return result;
}

/** A file that did not pass the formatter before keeps its layout. */
export async function formatPlan(plan: Plan, formatting: Formatting, changes = plan.files): Promise<Formatted> {
  const texts = new Map<string, string>();
  const outcomes: Formatted['outcomes'] = new Map();
  const seen: string[] = [];
  const formatFile = async (change: FileChange): Promise<void> => {
    const file = join(plan.cwd, change.path);
    for (const installed of FORMATTERS.flatMap((formatter) => installedFor(file, formatter, formatting))) {
      const { name } = installed.formatter;
      if (!outcomes.has(name)) formatting.onProgress(`Formatting the changed files with ${name}`);
      outcomes.set(name, outcomes.get(name));
      const result = await formatWith(installed, formatting.pathOf(file), change, formatting.timeoutMs);
      const failure = typeof result === 'object' ? result : undefined;
      if (!outcomes.get(name) || failure?.isNew) outcomes.set(name, failure);
      if (!failure) seen.push(file);
      if (typeof result === 'string') texts.set(change.path, result);
      if (result !== undefined) return;
    }
  };
  await pLimit(os.availableParallelism()).map(
    changes.filter(({ isDeleted }) => !isDeleted),
    formatFile,
  );
  const findings = plan.findings.filter(
    ({ transform, reason, file }) =>
      transform !== 'formatting' ||
      reason !== 'unread-config' ||
      !seen.some((formatted) => isWithin(formatted, dirname(join(plan.cwd, file)))),
  );
  return { plan: withRewrittenFiles({ ...plan, findings }, texts), outcomes };
}

/** Formats a plan that is written. A file that the install has changed since then is left as it is. */
export async function formatInPlace(written: Plan, formatting: Formatting): Promise<Formatted> {
  const cwd = formatting.pathOf(written.cwd);
  const isAsWritten = ({ path, after }: FileChange): boolean =>
    fs.existsSync(join(cwd, path)) && fs.readFileSync(join(cwd, path), 'utf8') === after;
  const formatted = await formatPlan(written, formatting, written.files.filter(isAsWritten));
  await writePlan({ ...changesBetween(written, formatted.plan), cwd });
  return formatted;
}
