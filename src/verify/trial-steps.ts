// What `--verify` runs of a project, read from its manifests.
import { groupBy, unique } from '../engine/collections.js';
import { MigrationError } from '../engine/errors.js';
import { dependencyNames, isRecord, valueAt } from '../engine/manifest.js';
import { installCommandOf, packageManagerOf } from '../engine/package-manager.js';
import { isWithin, join } from '../engine/paths.js';
import { shown, type Package, type Workspace } from '../engine/workspace.js';
import type { Step } from './results.js';

export interface Task {
  name: Exclude<Step['name'], 'server'>;
  dir: string;
  words: string[];
}

/** A file for Node to run, or a line for the shell. */
export type Start = { dir: string } & ({ file: string } | { line: string });

const SCRIPTS = ['build', 'typecheck', 'test'] as const;

function scriptOf({ manifest }: Package, name: string): string | undefined {
  const script = valueAt(manifest, 'scripts', name);
  // `npm init` writes a test script that only fails.
  return typeof script === 'string' && !script.includes('no test specified') ? script : undefined;
}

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
    for (const name of SCRIPTS) {
      const owners = scriptOf(top, name) ? [top] : members.filter((member) => scriptOf(member, name));
      tasks.push(...owners.map(({ dir }) => ({ name, dir, words: [manager.name, 'run', name] })));
    }
  }
  return tasks;
}

/** Of several commands, `npx` runs the one with the package's name. The others could do anything. */
function binOf({ manifest: { bin, name } }: Package): unknown {
  if (!isRecord(bin)) return bin;
  const files = unique(Object.values(bin));
  return files.length === 1 ? files[0] : valueAt(bin, String(name).replace(/^@.*\//, ''));
}

function startOf(found: Package, isLibrary: boolean): Start[] {
  const { dir, manifest } = found;
  const file = binOf(found) ?? (isLibrary || manifest['bin'] !== undefined ? undefined : manifest['main']);
  const line = isLibrary ? undefined : scriptOf(found, 'start');
  // `npm init` also writes a `main`, whether or not there is such a file.
  const isDefault = manifest['bin'] === undefined && file === 'index.js';
  if (typeof file === 'string' && !(isDefault && line)) return [{ dir, file: join(dir, file) }];
  return line ? [{ dir, line }] : [];
}

export function startsFor(workspace: Workspace, changed: readonly Package[], given: string | undefined): Start[] {
  if (given !== undefined) {
    const { installRoot } = changed[0]!;
    return [{ dir: isWithin(workspace.cwd, installRoot) ? workspace.cwd : installRoot, line: given }];
  }
  const used = new Set(changed.flatMap(({ manifest }) => dependencyNames(manifest)));
  const starts = changed.flatMap((found) => startOf(found, used.has(found.manifest.name ?? '')));
  if (starts.length === 0)
    throw new MigrationError(
      `--verify cannot tell how to start the server: ${shown(workspace, join(changed[0]!.dir, 'package.json'))} has no single \`bin\`, no \`main\` and no \`start\` script. Give the command, as in --start "node dist/index.js".`,
    );
  return starts;
}
