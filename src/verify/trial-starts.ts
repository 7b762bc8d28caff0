// The commands that may start a project's servers, read from its manifests and its code.
import { groupBy } from '../engine/collections.js';
import { MigrationError } from '../engine/errors.js';
import { dependencyNames } from '../engine/manifest.js';
import { isTypeScript, isWithin, join, relative } from '../engine/paths.js';
import { UNSHIPPED_FOLDER, fileRunBy, mainStartOf, otherStartsOf, scriptOf, type Start } from '../engine/scripts.js';
import { compilerPaths } from '../engine/tsconfig.js';
import { shown, type Package, type Workspace } from '../engine/workspace.js';
import type { EntryPoints, ServerProgram } from '../migration.js';

/** One program, with each command that runs it. */
export interface Launch {
  starts: Start[];
  /** Undefined if its source is not known, as for a server with no SDK. */
  program: ServerProgram | undefined;
  /** It is the package's main command. Another could do anything, so it is started only if its source shows that it serves. */
  isMain: boolean;
}

/** For a file that no manifest names. */
function startOfSource({ texts }: Workspace, found: Package, file: string): Start[] {
  const { dir, manifest } = found;
  if (UNSHIPPED_FOLDER.test(relative(dir, file))) return [];
  if (!isTypeScript(file)) return [{ dir, file }];
  const { outDir, rootDir = isWithin(file, join(dir, 'src')) ? join(dir, 'src') : dir } = compilerPaths(texts, dir);
  if (outDir && /\btsc\b/.test(scriptOf(found, 'build') ?? '') && isWithin(file, rootDir))
    return [{ dir, file: join(outDir, relative(rootDir, file)).replace(/\.([cm]?)tsx?$/, '.$1js') }];
  const start = { dir, line: `tsx ${relative(dir, file)}` };
  return dependencyNames(manifest).includes('tsx') && fileRunBy(start) === file ? [start] : [];
}

function launchesOf(workspace: Workspace, entries: EntryPoints, found: Package, isLibrary: boolean): Launch[] {
  const programOf = (start: Start): ServerProgram | undefined => entries.programAt(fileRunBy(start) ?? '');
  const main = mainStartOf(found, isLibrary);
  const roots = entries.roots.filter((file) => workspace.packageOf(file) === found);
  const named = [...(main ? [main] : []), ...otherStartsOf(found)];
  const unnamed = roots.filter((file) => !named.some((start) => programOf(start)?.file === file));
  const starts = [...named, ...unnamed.flatMap((file) => startOfSource(workspace, found, file))];
  const launches = [...groupBy(starts, programOf)].flatMap(([program, own]): Launch[] =>
    program ? [{ program, starts: own, isMain: own[0] === main }] : [],
  );
  if (!main || programOf(main)) return launches;
  // What the main command runs is bundled, or behind another tool.
  const product = roots.filter((file) => !UNSHIPPED_FOLDER.test(relative(found.dir, file)));
  const [only, ...others] = product.length > 0 ? product : roots;
  const program = only !== undefined && others.length === 0 ? entries.programAt(only) : undefined;
  return [{ starts: [main], program, isMain: true }, ...launches.filter((other) => other.program !== program)];
}

export function launchesFor(
  workspace: Workspace,
  entries: EntryPoints,
  changed: readonly Package[],
  given: string | undefined,
): Launch[] {
  if (given !== undefined) {
    const { installRoot } = changed[0]!;
    const start = { dir: isWithin(workspace.cwd, installRoot) ? workspace.cwd : installRoot, line: given };
    const [only, ...others] = entries.roots;
    const program = entries.programAt(fileRunBy(start) ?? (others.length === 0 ? only : undefined) ?? '');
    return [{ starts: [start], program, isMain: true }];
  }
  const used = new Set(changed.flatMap(({ manifest }) => dependencyNames(manifest)));
  const launches = changed.flatMap((found) =>
    launchesOf(workspace, entries, found, used.has(found.manifest.name ?? '')),
  );
  if (launches.length === 0)
    throw new MigrationError(
      `--verify cannot tell how to start the server: ${shown(workspace, join(changed[0]!.dir, 'package.json'))} has no \`bin\`, \`main\` or \`start\` script that runs it. Give the command, as in --start "node dist/index.js".`,
    );
  return launches;
}
