// Brings the committed lockfiles of a checkout up to date with a plan that has been written to it.
import fs from 'node:fs';
import { installCommandOf, packageManagerOf } from '../engine/package-manager.js';
import { basename, dirname, join, relative } from '../engine/paths.js';
import { findingAtTopOf, type Finding, type Plan } from '../engine/plan.js';
import type { Git } from '../git/git.js';
import type { Submodule } from '../report/proposal.js';
import {
  ALL_LOCKFILES,
  LOCKFILES_BY_MANAGER,
  lockfileVersionOf,
  runRefresh,
  type RefreshFailure,
} from './lockfile-commands.js';
import { withSubmodules } from './submodules.js';

export interface Refresh {
  /** The new contents, by absolute path. */
  lockfiles: Map<string, Buffer>;
  findings: Finding[];
  /** What the package managers that failed have printed. */
  output: string;
}

async function refreshOne(
  manager: string,
  file: string,
  before: Buffer,
  timeoutMs: number,
): Promise<RefreshFailure | undefined> {
  const failure = await runRefresh(manager, dirname(file), before.toString(), timeoutMs);
  if (failure) return failure;
  if (!fs.existsSync(file)) return { why: `the installed ${manager} replaces it with another file`, output: '' };
  const [was, now] = [lockfileVersionOf(before.toString()), lockfileVersionOf(fs.readFileSync(file, 'utf8'))];
  return was === undefined || was === now
    ? undefined
    : { why: `it has format ${was}, and the installed ${manager} writes format ${now}`, output: '' };
}

export async function refreshLockfiles(
  checkout: Git,
  plan: Plan,
  submodules: readonly Submodule[],
  timeoutMs: number,
): Promise<Refresh> {
  const refresh: Refresh = { lockfiles: new Map(), findings: [], output: '' };
  if (!plan.findings.some(({ transform, level }) => transform === 'dependencies' && level === 'fixed')) return refresh;
  const tracked = new Set((await checkout.run(['ls-files', '-z'])).split('\0').map((name) => join(checkout.dir, name)));
  const isRegularFile = (file: string): boolean => fs.lstatSync(file, { throwIfNoEntry: false })?.isFile() ?? false;
  const lockfilesIn = (dir: string, names: readonly string[]): string[] =>
    names.map((name) => join(dir, name)).filter((file) => tracked.has(file));
  const note = (file: string, reason: string, level: Finding['level'], message: string): void =>
    void refresh.findings.push(
      findingAtTopOf(relative(plan.cwd, file), { transform: 'lockfile', reason, level, message }),
    );

  const roots = plan.installIn.map((dir) => join(plan.cwd, dir));
  const members = plan.files
    .filter(({ path }) => basename(path) === 'package.json')
    .map(({ path }) => dirname(join(plan.cwd, path)));
  const concerned = [...roots, ...members].flatMap((dir) => lockfilesIn(dir, ALL_LOCKFILES));
  const before = new Map(concerned.filter(isRegularFile).map((file) => [file, fs.readFileSync(file)]));
  const unsettled = new Set(concerned);

  for (const root of roots) {
    const manager = await packageManagerOf(root);
    const [file] = lockfilesIn(root, LOCKFILES_BY_MANAGER[manager.name] ?? []).filter((name) => before.has(name));
    if (file === undefined) continue;
    const advice = `Run \`${installCommandOf(manager)}\` on this branch, and commit what it changes.`;
    const needed = submodules.filter(({ neededBy }) => neededBy.includes(root));
    const missing = needed.find(({ copy }) => copy === undefined);
    const failure = missing
      ? {
          why: `it needs the submodule \`${relative(checkout.dir, missing.dir)}\`, which could not be fetched`,
          output: '',
        }
      : await withSubmodules(needed, () => refreshOne(manager.name, file, before.get(file)!, timeoutMs));
    if (failure) {
      unsettled.delete(file);
      refresh.output += `${failure.output}\n`;
      note(file, 'not-refreshed', 'manual', `The lockfile is out of date, because ${failure.why}. ${advice}`);
    } else if (tracked.has(join(root, '.pnp.cjs')))
      note(file, 'committed-install', 'manual', `The committed \`.pnp.cjs\` lacks the new packages. ${advice}`);
  }
  for (const file of unsettled) {
    const after = isRegularFile(file) ? fs.readFileSync(file) : undefined;
    if (after && !before.get(file)?.equals(after)) {
      refresh.lockfiles.set(file, after);
      note(file, 'refreshed', 'fixed', 'The lockfile has the new dependencies.');
    } else
      note(
        file,
        'unchanged',
        'review',
        "The dependencies changed, and the project's package manager did not update this lockfile. If anything installs from it, refresh it on this branch.",
      );
  }
  return { ...refresh, output: refresh.output.trim() };
}
