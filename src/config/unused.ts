// Finds a config file whose folder a plan would migrate, though the run does not use that file.
import { groupBy, unique } from '../engine/collections.js';
import { ignoreMatcher } from '../engine/ignore-globs.js';
import { dirname, isWithin, join, relative } from '../engine/paths.js';
import type { Plan } from '../engine/plan.js';
import type { Migration } from '../migration.js';
import { nearestConfigFile, readConfig } from './files.js';

const pathsWithWorkOf = ({ files, findings }: Plan): string[] =>
  unique([
    ...files.map(({ path }) => path),
    ...findings.flatMap(({ level, file }) => (level === 'manual' ? file : [])),
  ]);

/** `inUse` and the result are relative to the plan's `cwd`. `dir` is that folder, in the checkout to search. */
export function unusedConfigFile(
  { plan, workspace }: Migration,
  inUse: string | undefined,
  dir: string = plan.cwd,
): string | undefined {
  const used = inUse === undefined ? undefined : join(dir, inUse);
  const byConfig = groupBy(groupBy(pathsWithWorkOf(plan), dirname), ([folder]) => nearestConfigFile(join(dir, folder)));
  for (const [config, folders] of byConfig) {
    if (config === undefined || config === used) continue;
    const name = relative(dir, config);
    if (used === undefined || !isWithin(used, dirname(config))) return name;
    // A package's own file takes the place of one above it, but not for what that one excludes outside the package.
    const isExcluded = ignoreMatcher(workspace, { ignore: readConfig(config, name).ignore, ignoreFrom: dirname(name) });
    if (folders.some(([, paths]) => paths.some((path) => isExcluded(join(plan.cwd, path))))) return name;
  }
  return undefined;
}
