// Which files the globs of --ignore, or of a config, keep from being changed.
import picomatch from 'picomatch';
import { getOrCreate, unique } from './collections.js';
import { ancestorsOf, isWithin, join, relative } from './paths.js';
import type { Workspace } from './workspace.js';

export interface IgnoreOptions {
  ignore?: readonly string[] | undefined;
  ignoreFrom?: string | undefined;
}

interface Rule {
  pattern: string;
  isException: boolean;
  /** Whether it names this very file or folder, which is in the monorepo or package at `installRoot`. */
  matches(at: string, installRoot: string): boolean;
}

/** An escape, a class such as `[jt]`, a group such as `@(a|b)`, or a character that only a regular expression knows. */
const TOKEN = /\\.|\[+[^\]/]*\]+|[!@+*?]\((?:[^()/]|\([^()/]*\))*\)|[()|+"[\]]/g;

const escaped = (text: string): string => text.replace(/[^\w\s.\P{ASCII}-]/gu, '\\$&');

/** A class or a group is plain text if a path has it in its name, as with `[id]` in Next.js. */
const withLiterals = (glob: string, paths: readonly string[]): string =>
  glob.replace(TOKEN, (token) =>
    token.length === 1 || (token[0] !== '\\' && paths.some((path) => path.includes(token))) ? escaped(token) : token,
  );

/** A backslash separates folders, as on Windows. Before punctuation it may also be an escape, as in `\[id\]`. */
const readingsOf = (glob: string): string[] =>
  unique([glob.replace(/\\+/g, '/'), glob.replace(/\\+(?![-()[\]{}*?!+@|# \\])/g, '/')])
    .map((reading) => reading.replace(/\/+/g, '/').replace(/\/$/, ''))
    .filter(Boolean);

const isBelow = (at: string, dir: string): boolean => at !== dir && isWithin(at, dir);

const pathsOf = ({ texts, unreadable, links, closed }: Workspace): string[] =>
  [texts, unreadable, links, closed].flatMap((files) => [...files.keys()]);

function rulesOf(workspace: Workspace, { ignore = [], ignoreFrom }: IgnoreOptions): Rule[] {
  const { cwd } = workspace;
  const paths = pathsOf(workspace);
  const configDir = ignoreFrom === undefined ? [] : [join(cwd, ignoreFrom)];
  const compile = (globs: string[]): ((name: string) => boolean) =>
    picomatch(
      globs.map((glob) => withLiterals(glob, paths)),
      { dot: true, nonegate: true, posix: true, fastpaths: false },
    );
  return ignore.map((pattern) => {
    // `!(a|b)` is a glob of its own, unless a folder is called `(a|b)`.
    const group = /^!(\([^/\\]*\))/.exec(pattern)?.[1];
    const isException = group ? paths.some((path) => path.includes(`/${group}/`)) : pattern.startsWith('!');
    const [readings, isRooted] = [readingsOf(pattern.slice(Number(isException))), /^([a-z]:)?\//i];
    const rooted = readings.filter((glob) => isRooted.test(glob));
    const others = readings.filter((glob) => !isRooted.test(glob));
    const isAbsolute = compile(rooted);
    const isAnchored = compile(rooted.map((glob) => glob.slice(1)));
    const isRelative = compile(others.flatMap((glob) => (glob.includes('/') ? glob : [glob, `**/${glob}`])));
    const matches = (at: string, installRoot: string): boolean => {
      const bases = [cwd, installRoot, ...configDir];
      const namesFrom = (dirs: readonly string[]): string[] =>
        dirs.flatMap((dir) => (at !== dir && (isBelow(at, dir) || isBelow(at, installRoot)) ? relative(dir, at) : []));
      return (
        namesFrom(bases).some((name) => isRelative(name)) ||
        namesFrom(configDir.length > 0 ? configDir : bases).some((name) => isAnchored(name)) ||
        (bases.some((dir) => isBelow(at, dir)) && isAbsolute(at))
      );
    };
    return { pattern, isException, matches };
  });
}

/**
 * As in .gitignore, a pattern that matches a folder covers what is in it, one with no slash matches at any depth, a leading
 * slash anchors it, and one that starts with `!` takes back what earlier ones matched.
 */
export function ignoreMatcher(workspace: Workspace, options: IgnoreOptions): (file: string) => boolean {
  if (!options.ignore?.length) return () => false;
  const rules = rulesOf(workspace, options);
  const answers = new Map<string, boolean>();
  return (file) =>
    getOrCreate(answers, file, () => {
      const { installRoot } = workspace.packageOf(file);
      return ancestorsOf(file).some(
        (at) => rules.findLast(({ matches }) => matches(at, installRoot))?.isException === false,
      );
    });
}

/** The patterns that cover no file which was read. Each may be a typing mistake. */
export function unmatchedGlobs(workspace: Workspace, options: IgnoreOptions): string[] {
  if (!options.ignore?.length) return [];
  const paths = pathsOf(workspace);
  const covers = ({ matches }: Rule, file: string): boolean =>
    ancestorsOf(file).some((at) => matches(at, workspace.packageOf(file).installRoot));
  return rulesOf(workspace, options)
    .filter((rule) => !paths.some((file) => covers(rule, file)))
    .map(({ pattern }) => pattern);
}
