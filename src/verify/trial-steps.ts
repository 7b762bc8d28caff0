// What `--verify` runs of a project, read from its manifests.
import { groupBy } from '../engine/collections.js';
import { dependencyNames } from '../engine/manifest.js';
import { installCommandOf, packageManagerOf } from '../engine/package-manager.js';
import { join } from '../engine/paths.js';
import type { ProjectCommand } from '../engine/plan.js';
import { scriptsOf } from '../engine/scripts.js';
import type { Package, Workspace } from '../engine/workspace.js';

export type Task = ProjectCommand;

const FORMAT_NAME = /\b(format|fmt|prettier)\b/;
const FORMAT_CHECK_NAME = /^(format|fmt|prettier)[:-]check$|^check[:-](format|fmt)$/;
const FORMAT_CHECK =
  /^(?!.* --(write|fix|apply)).*\b((prettier|oxfmt)\b.* (--check|--list-different|-c|-l)\b|biome (format|check|ci)|dprint check)/;

/** The scripts that may stand for each step. The first that a package has is run. */
const SCRIPTS: readonly [Task['name'], isWanted: (name: string, line: string) => boolean][] = [
  ['build', (name) => name === 'build'],
  ['typecheck', (name) => /^type-?check$/.test(name)],
  ['test', (name) => name === 'test'],
  ['format', (name, line) => FORMAT_CHECK_NAME.test(name) || (FORMAT_NAME.test(name) && FORMAT_CHECK.test(line))],
  ['lint', (name) => name === 'lint'],
];

/** The packages and the workspace members that they use, each after what it depends on. */
function inBuildOrder({ packages }: Workspace, changed: readonly Package[]): Package[] {
  const byName = groupBy(packages, ({ installRoot, manifest }) => `${installRoot} ${manifest.name}`);
  const [met, ordered] = [new Set<Package>(), [] as Package[]];
  const visit = (found: Package): void => {
    if (met.has(found)) return;
    met.add(found);
    for (const name of dependencyNames(found.manifest)) byName.get(`${found.installRoot} ${name}`)?.forEach(visit);
    ordered.push(found);
  };
  changed.forEach(visit);
  return ordered;
}

export async function tasksFor(workspace: Workspace, changed: readonly Package[]): Promise<Task[]> {
  const tasks: Task[] = [];
  for (const [root, members] of groupBy(inBuildOrder(workspace, changed), ({ installRoot }) => installRoot)) {
    const top = workspace.packageOf(root);
    // With no manifest there, a package manager would look for one in the folders above.
    if (!workspace.texts.has(join(root, 'package.json'))) continue;
    const manager = await packageManagerOf(root);
    tasks.push({ name: 'install', dir: root, words: installCommandOf(manager).split(' ') });
    for (const [name, isWanted] of SCRIPTS) {
      const taskIn = (owner: Package): Task[] => {
        const [script] = scriptsOf(owner).find((found) => isWanted(...found)) ?? [];
        return script === undefined ? [] : [{ name, dir: owner.dir, words: [manager.name, 'run', script] }];
      };
      tasks.push(...(taskIn(top).length > 0 ? taskIn(top) : members.flatMap(taskIn)));
    }
  }
  return tasks;
}
