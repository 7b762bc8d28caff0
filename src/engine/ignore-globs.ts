// Which files the globs of --ignore, or of a config, keep from being changed.
import picomatch from 'picomatch';
import { ancestorsOf, isWithin, join, relative } from './paths.js';
import type { Workspace } from './workspace.js';

export interface IgnoreOptions {
  ignore?: readonly string[] | undefined;
  ignoreFrom?: string | undefined;
}

/**
 * As in .gitignore, a pattern that matches a folder covers what is in it, one with no slash matches at any depth, and one
 * that starts with `!` takes back what earlier ones matched.
 */
export function ignoreMatcher(
  workspace: Workspace,
  { ignore = [], ignoreFrom = '.' }: IgnoreOptions,
): (file: string) => boolean {
  const rules = ignore.flatMap((pattern) => {
    // `!(a|b)` is a glob of its own.
    const isException = /^!(?!\()/.test(pattern);
    const glob = pattern.slice(Number(isException)).replace(/\/+$/, '');
    const globs = glob.includes('/') ? [glob] : [glob, `**/${glob}`];
    return glob === '' ? [] : { isException, matches: picomatch(globs, { dot: true, nonegate: true }) };
  });
  if (rules.length === 0) return () => false;
  const isIgnored = (names: readonly string[]): boolean =>
    rules.findLast(({ matches }) => names.some((name) => name !== '' && matches(name)))?.isException === false;
  return (file) => {
    const { installRoot } = workspace.packageOf(file);
    const bases = [workspace.cwd, join(workspace.cwd, ignoreFrom), installRoot];
    return ancestorsOf(file).some(
      (at) =>
        at !== installRoot && isWithin(at, installRoot) && isIgnored([at, ...bases.map((base) => relative(base, at))]),
    );
  };
}
