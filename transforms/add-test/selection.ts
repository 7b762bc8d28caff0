// Which files a runner picks up, by its script, its config and its documented defaults.
import picomatch from 'picomatch';
import { extname, isWithin, join } from '../../src/engine/paths.js';
import { configOf, flagValuesOf } from './runner-config.js';
import type { Runner } from './runner.js';

/** Paths are relative to the folder in which the runner runs. */
export interface Selection {
  /** The globs and folders that it searches. They suggest where a first test goes. */
  patterns: string[];
  picksUp(file: string): boolean;
}

const CODE = '{js,mjs,cjs,jsx,ts,mts,cts,tsx}';

/** The flags whose value may follow as a word of its own. */
const WITH_VALUE =
  /^(-[crtuRgf]|--(config|require|import|loader|reporter|timeout|exclude|ignore|project|selectProjects|dir|root|rootDir|roots|extension|file|spec|ui|grep|pool|env|environment|mode|maxWorkers|preload|env-file|test-(reporter(-destination)?|concurrency|timeout|name-pattern)|test(Match|Regex|Timeout|Environment|Path\w+)))$/;

const stringsIn = (value: unknown): string[] => [value].flat().filter((item) => typeof item === 'string');

const firstGiven = (...lists: string[][]): string[] => lists.find((list) => list.length > 0) ?? [];

const matchesGlob = (globs: readonly string[], file: string): boolean =>
  globs.some((glob) => glob !== '' && picomatch.isMatch(file, glob.replace(/^\.\//, '')));

function matchesPattern(patterns: readonly string[], file: string): boolean {
  try {
    return patterns.some((pattern) => new RegExp(pattern.replace('<rootDir>', '^')).test(`/${file}`));
  } catch {
    return false;
  }
}

const isInAny = (dirs: readonly string[], file: string): boolean =>
  dirs.some((dir) => isWithin(join('/', file), join('/', dir, '.')));

/** The files, folders and filters that the script passes. In `sh`, a `**` with no quotes is one folder deep. */
export const operandsOf = ({ args, line }: Runner): string[] =>
  args
    .filter((arg, index) => !/^(-|\d?>|\|)/.test(arg) && !WITH_VALUE.test(args[index - 1] ?? ''))
    .map((arg) => (line.split(' ').includes(arg) ? arg.replaceAll('**', '*') : arg));

function ofVitest(runner: Runner): Selection {
  const config = configOf(runner);
  const [dir = '.'] = [...flagValuesOf(runner, '--dir', '--root'), ...stringsIn([config['dir'], config['root']])];
  const within = (globs: string[]): string[] => globs.map((glob) => join(dir, glob));
  const include = within(firstGiven(stringsIn(config['include']), [`**/*.{test,spec}.${CODE}`]));
  const exclude = within([...stringsIn(config['exclude']), ...flagValuesOf(runner, '--exclude')]);
  const filters = operandsOf(runner).map((filter) => join(filter));
  return {
    patterns: [...filters, ...include],
    picksUp: (file) =>
      matchesGlob(include, file) &&
      !matchesGlob([...exclude, ...exclude.map((glob) => `${glob}/**`)], file) &&
      (filters.length === 0 || filters.some((filter) => file.includes(filter))),
  };
}

function ofJest(runner: Runner): Selection {
  const config = configOf(runner);
  const option = (key: string, ...usual: string[]): string[] =>
    firstGiven(flagValuesOf(runner, `--${key}`), stringsIn(config[key]), usual);
  const [rootDir] = option('rootDir', '.');
  const rooted = (paths: string[]): string[] => paths.map((path) => join(path.replace('<rootDir>', rootDir!)));
  const roots = rooted(option('roots', '<rootDir>'));
  const globs = rooted(option('testMatch', '**/__tests__/**/*.[jt]s?(x)', '**/?(*.)+(spec|test).[jt]s?(x)'));
  const negated = globs.filter((glob) => glob.startsWith('!'));
  const include = globs.filter((glob) => !negated.includes(glob));
  const filters = [...operandsOf(runner), ...flagValuesOf(runner, '--testPathPattern', '--testPathPatterns')];
  return {
    patterns: [...filters, ...include, ...roots],
    picksUp: (file) =>
      isInAny(roots, file) &&
      (option('testRegex').length > 0 ? matchesPattern(option('testRegex'), file) : matchesGlob(include, file)) &&
      negated.every((glob) => matchesGlob([glob], file)) &&
      !matchesPattern(option('testPathIgnorePatterns'), file) &&
      (filters.length === 0 || matchesPattern(filters, file)),
  };
}

/** A folder stands for the files in it that match `inFolder`. */
function ofPaths(paths: readonly string[], inFolder: string): Selection {
  const excluded = paths.filter((path) => path.startsWith('!')).map((path) => path.slice(1));
  const patterns = paths
    .filter((path) => !path.startsWith('!'))
    .map((path) => (extname(path) === '' && !path.includes('*') ? join(path, inFolder) : path));
  return { patterns, picksUp: (file) => matchesGlob(patterns, file) && !matchesGlob(excluded, file) };
}

function ofMocha(runner: Runner): Selection {
  const config = configOf(runner);
  const specs = [...operandsOf(runner), ...flagValuesOf(runner, '--spec'), ...stringsIn(config['spec'])];
  const given = [...flagValuesOf(runner, '--extension'), ...stringsIn(config['extension'])];
  const endings = firstGiven(given, ['js', 'cjs', 'mjs']).flatMap((list) => list.replace(/^\./, '').split(','));
  return ofPaths(firstGiven(specs, ['test']), `*.@(${endings.join('|')})`);
}

function ofAva(runner: Runner): Selection {
  const usual = `**/*.{test,spec}.${CODE}`;
  const { picksUp, patterns } = ofPaths(firstGiven(stringsIn(configOf(runner)['files']), [usual]), usual);
  const filter = ofPaths(firstGiven(operandsOf(runner), [usual]), usual);
  return { patterns: [...filter.patterns, ...patterns], picksUp: (file) => picksUp(file) && filter.picksUp(file) };
}

function ofBun(runner: Runner): Selection {
  const roots = firstGiven(operandsOf(runner), stringsIn(configOf(runner)['root']), ['.']);
  return ofPaths(roots, `**/*{.,_}{test,spec}.${CODE}`);
}

/** Node 20 finds only JavaScript by itself. */
const ofNode = (runner: Runner): Selection => ofPaths(firstGiven(operandsOf(runner), ['.']), '**/*.test.{js,mjs,cjs}');

export const selectionOf = (runner: Runner): Selection =>
  ({ vitest: ofVitest, jest: ofJest, mocha: ofMocha, ava: ofAva, 'bun:test': ofBun, 'node:test': ofNode })[runner.name](
    runner,
  );
