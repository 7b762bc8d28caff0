// The packages whose migration would be lost if a run on other paths replaced the branch.
import fs from 'node:fs';
import { groupBy } from '../engine/collections.js';
import { ancestorsOf, basename, dirname, isCode, isWithin, join, relative } from '../engine/paths.js';
import type { Plan } from '../engine/plan.js';
import type { Git } from '../git/git.js';
import { openMigration, type Migration } from '../migration.js';
import { ALL_LOCKFILES } from './lockfile-commands.js';

/** What an earlier run committed, and the commit that it started from. */
export interface EarlierRun {
  base: string;
  tip: string;
}

const filesOf = ({ cwd, files }: Plan): Set<string> => new Set(files.map(({ path }) => join(cwd, path)));

async function changesBetween(checkout: Git, from: string, to: string): Promise<Set<string>> {
  const names = await checkout.run(['diff-tree', '-r', '-z', '--name-only', '--no-renames', from, to]);
  return new Set(names.split('\0').flatMap((name) => (name ? join(checkout.dir, name) : [])));
}

/** A file that is in no package goes by its nearest folder that still exists. */
function packageDirOf(file: string, top: string): string {
  const folders = ancestorsOf(dirname(file)).filter((dir) => isWithin(dir, top) && fs.existsSync(dir));
  return folders.find((dir) => fs.existsSync(join(dir, 'package.json'))) ?? folders[0]!;
}

/** `checkout` is at the present base, and `plan` was made in it. The result is relative to the plan's `cwd`. */
export async function droppedPackages(
  checkout: Git,
  { plan, workspace }: Pick<Migration, 'plan' | 'workspace'>,
  earlier: EarlierRun,
): Promise<string[]> {
  const [planned, notOnBase] = [filesOf(plan), await changesBetween(checkout, 'HEAD', earlier.tip)];
  const dropped = [...(await changesBetween(checkout, earlier.base, earlier.tip))].filter(
    (file) => notOnBase.has(file) && !planned.has(file) && !ALL_LOCKFILES.includes(basename(file)),
  );
  if (dropped.length === 0) return [];

  const { targets, packageOf } = workspace;
  const isAskedAbout = (file: string): boolean => packageOf(file).selected && isWithin(file, packageOf(file).dir);
  // The workflows and the manifest at the top of a monorepo change for the sake of its members.
  const isShared = (file: string): boolean =>
    !isCode(file) &&
    (isWithin(file, join(checkout.dir, '.github')) ||
      targets.some((target) => isWithin(target, packageDirOf(file, checkout.dir))));
  const ofOthers = dropped.filter((file) => !isAskedAbout(file) && !isShared(file));

  const changedOnBase = await changesBetween(checkout, earlier.base, 'HEAD');
  // Where the base has changed the files too, only a plan shows whether they are migrated there by now.
  const isStillNeeded = async (dir: string, files: readonly string[]): Promise<boolean> => {
    if (!files.some((file) => changedOnBase.has(file))) return true;
    const needed = filesOf((await openMigration({ cwd: dir, typeCheck: false })).plan);
    return files.some((file) => needed.has(file));
  };
  const dirs: string[] = [];
  for (const [dir, files] of groupBy(ofOthers, (file) => packageDirOf(file, checkout.dir)))
    if (await isStillNeeded(dir, files)) dirs.push(relative(plan.cwd, dir) || '.');
  return dirs;
}
