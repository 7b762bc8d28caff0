// Where the test goes: beside the tests that the runner already picks up, under a name like theirs.
import fs from 'node:fs';
import { isGitIgnoredSync } from 'globby';
import picomatch from 'picomatch';
import { configsInUse } from '../../src/analysis/compiler/builds.js';
import type { CompilerConfig } from '../../src/analysis/compiler/config.js';
import { ownFilesOf } from '../../src/analysis/compiler/files.js';
import { resolverOf } from '../../src/analysis/resolve.js';
import { groupBy, unique } from '../../src/engine/collections.js';
import {
  ancestorsOf,
  basename,
  dirname,
  isCode,
  isTypeScript,
  isWithin,
  join,
  relative,
} from '../../src/engine/paths.js';
import { byCodeUnit } from '../../src/engine/plan.js';
import { withTexts, type Project } from '../../src/engine/project.js';
import { lintConfigNames } from '../../src/engine/style/linters.js';
import type { Package } from '../../src/engine/workspace.js';
import type { Runner } from './runner.js';
import { operandsOf, selectionOf } from './selection.js';

export const TEST_NAMES = ['protocol-eras', 'mcp-protocol-eras'];

export interface Placement {
  file: string;
  /** The text of a test nearby, whose habits the new one follows. */
  example: string | undefined;
  /** False if a script has to name the file. */
  isPickedUp: boolean;
}

const TEST_CALL = /\b(it|test)(\.\w+)?\(/;
const SUFFIX = /([._-](test|spec)(\.[a-z\d]+)?)?\.[cm]?[jt]s$/;
const SPECIAL_PURPOSE = /\b(e2e|integration|int|live|manual|evals?|perf\w*|fixtures|helpers|scripts|eslint\S*)\b/i;
const USUAL_FOLDERS = ['test', 'tests', 'src', 'src/__tests__', 'src/tests', '.'];

const depthOf = (file: string): number => file.split('/').length;

/** Whether the path is unused, and leads through real folders only. A link could leave the project. */
function isFree(file: string): boolean {
  const first = ancestorsOf(file).findLast((path) => !fs.lstatSync(path, { throwIfNoEntry: false })?.isDirectory());
  return first !== undefined && !fs.lstatSync(first, { throwIfNoEntry: false });
}

const configsIncluding = (project: Project, file: string): CompilerConfig[] =>
  configsInUse(ownFilesOf(withTexts(project, new Map([[file, '']])))).filter(({ files }) => files.includes(file));

/** A linter that reads types refuses a file that no tsconfig.json includes. */
const escapesLinter = (project: Project, file: string): boolean =>
  isTypeScript(file) &&
  lintConfigNames(project, file, /\bproject(Service)?['"]?\s*:/) &&
  configsIncluding(project, file).length === 0;

/** A build that takes in a file from outside its root fails, or moves all its output one folder down. */
function disturbsBuild(project: Project, file: string): boolean {
  return configsIncluding(project, file).some(({ options, files }) => {
    if (options.rootDir !== undefined) return !isWithin(file, options.rootDir);
    const others = files.filter((other) => other !== file && !other.endsWith('.d.ts'));
    const root = ancestorsOf(others[0] ?? file).find((dir) => others.every((other) => isWithin(dirname(other), dir)));
    return options.outDir !== undefined && !options.noEmit && !isWithin(file, root ?? '/');
  });
}

/** The names that the project's tests and the runner's patterns suggest, the likeliest first. */
function candidatesFor(owner: Package, tests: readonly string[], folders: readonly string[], ending: string): string[] {
  const suffixOf = (file: string): string => SUFFIX.exec(basename(file))?.[0] ?? `.test.${ending}`;
  const suffixes = [...groupBy(tests, suffixOf)].sort(([, a], [, b]) => b.length - a.length).map(([suffix]) => suffix);
  // A test of the whole server belongs above the tests of its parts.
  const above = tests.flatMap((file) =>
    ancestorsOf(dirname(file))
      .filter((dir) => isWithin(dir, owner.dir) && (dir !== owner.dir || dir === dirname(file)))
      .reverse(),
  );
  const dirs = unique([...above, ...folders, ...USUAL_FOLDERS.map((name) => join(owner.dir, name))]);
  const endings = unique([...suffixes, `.test.${ending}`, `.spec.${ending}`, '.test.js', '.test.mjs']);
  return endings.flatMap((suffix) =>
    dirs.filter((dir) => isWithin(dir, owner.dir)).flatMap((dir) => TEST_NAMES.map((name) => join(dir, name + suffix))),
  );
}

export function placementFor(project: Project, owner: Package, runner: Runner, entry: string): Placement | undefined {
  const selection = selectionOf(runner);
  const { outDir, rootDir = join(owner.dir, 'src') } = resolverOf(project).compilerPaths(owner);
  const builtFrom = (file: string): string[] =>
    outDir && runner.followsBuild && isWithin(file, rootDir)
      ? [join(outDir, relative(rootDir, file)).replace(/ts$/, 'js')]
      : [];
  const isPickedUp = (file: string): boolean =>
    [file, ...builtFrom(file)].some((name) => selection.picksUp(relative(runner.home.dir, name)));
  const rankOf = (file: string): number => depthOf(file) + (SPECIAL_PURPOSE.test(relative(owner.dir, file)) ? 100 : 0);
  const tests = [...project.original]
    .filter(([file, text]) => isCode(file) && project.packageOf(file) === owner && TEST_CALL.test(text))
    .filter(([file]) => isPickedUp(file))
    .map(([file]) => file)
    .sort((a, b) => rankOf(a) - rankOf(b) || byCodeUnit(a, b));
  const folders = selection.patterns.map((pattern) => join(runner.home.dir, picomatch.scan(pattern).base, '.'));
  // With no script, nothing says that the runner can load TypeScript. Node's own gets a loader from us.
  const loadsTypeScript = runner.script !== undefined || runner.name === 'vitest' || runner.name === 'node:test';
  const ending = isTypeScript(entry) && loadsTypeScript ? 'ts' : 'js';
  const usable = candidatesFor(
    owner,
    tests,
    folders.filter((dir) => dir !== owner.dir && !isCode(dir)),
    ending,
  );
  const isGitIgnored = isGitIgnoredSync({ cwd: owner.installRoot, suppressErrors: true });
  const isOutput = (file: string): boolean => outDir !== undefined && outDir !== owner.dir && isWithin(file, outDir);
  const isAccepted = (file: string): boolean =>
    isFree(file) &&
    project.packageOf(file) === owner &&
    !project.isIgnored(file) &&
    !isGitIgnored(file) &&
    !isOutput(file) &&
    !disturbsBuild(project, file);
  // Where there are tests, the linter has been told what to do with their folder.
  const bestOf = (files: readonly string[]): string | undefined =>
    (tests.length === 0 ? files.find((file) => isAccepted(file) && !escapesLinter(project, file)) : undefined) ??
    files.find(isAccepted);
  const operands = operandsOf(runner);
  const listsFiles = operands.length > 0 && operands.every((name) => isCode(name) && !name.includes('*'));
  const found = runner.script === undefined ? undefined : bestOf(usable.filter(isPickedUp));
  const file = found ?? (runner.script === undefined || listsFiles ? bestOf(usable) : undefined);
  const example = tests.find((test) => file && isTypeScript(test) === isTypeScript(file));
  return file ? { file, example: example && project.original.get(example), isPickedUp: file === found } : undefined;
}
