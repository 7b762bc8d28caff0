// Goes through the builds that a change can reach, so that each file is checked once for each set of options.
import { configsFor } from '../../../src/analysis/compiler/builds.js';
import { CompilerFiles, ownFilesOf } from '../../../src/analysis/compiler/files.js';
import { withImporters } from '../../../src/analysis/importers.js';
import { getOrCreate, groupBy } from '../../../src/engine/collections.js';
import { isCode } from '../../../src/engine/paths.js';
import type { Project } from '../../../src/engine/project.js';
import { placeOf, type Observation } from '../../../src/engine/transform.js';
import { buildsOf, type Build } from './builds.js';
import { changedFilesOf, hasNewCompiler, reachedByChanges } from './changes.js';
import { optionsThatCheck } from './compilation.js';
import { respondToNewErrors, type ErrorHandler, type BeforeAndAfter } from './new-errors.js';

/** What fits in Node's default heap. */
export const MAX_BUILD_MIB = 48;

export interface Checked {
  observations: Observation[];
  /** Those that are too large, or nested too deeply, for the compiler. */
  unchecked: Build[];
}

function withinLimits(sides: BeforeAndAfter, build: Build, handler: ErrorHandler): Observation[] | undefined {
  const size = build.roots.reduce((sum, file) => sum + (sides.after.texts.get(file)?.length ?? 0), 0);
  try {
    return size > MAX_BUILD_MIB * 1024 * 1024 ? undefined : respondToNewErrors(sides, build, handler);
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

/** Builds that have the same one find the same errors in a file. */
const signatureOf = ({ options }: Build): string =>
  JSON.stringify(Object.entries({ ...optionsThatCheck(options), configFilePath: undefined }).sort());

function check(sides: BeforeAndAfter, builds: readonly Build[], { claim, respond }: ErrorHandler): Checked {
  const { project } = sides.after;
  const changedPackages = new Set(changedFilesOf(project).filter(isCode).map(project.packageOf));
  const mayBeReached = (file: string): boolean =>
    changedPackages.has(project.packageOf(file)) || reachedByChanges(project).has(file);
  const claimed = new Map<string, Set<string>>();
  const results = builds.map((build) => {
    const done = getOrCreate(claimed, signatureOf(build), () => new Set());
    // A config at the top of a monorepo is a base for those of its packages.
    const isOfAnother = (file: string): boolean =>
      project.packageOf(file) !== build.home &&
      configsFor(sides.after, file).some((config) => project.packageOf(config.file) === project.packageOf(file));
    const isLeft = (file: string): boolean => project.texts.has(file) && !done.has(file) && !isOfAnother(file);
    if (!build.roots.some((file) => isLeft(file) && mayBeReached(file))) return [];
    return withinLimits(sides, build, { claim: (file) => isLeft(file) && claim(file) && !!done.add(file), respond });
  });
  const byPlace = groupBy(
    results.flatMap((found) => found ?? []),
    ({ at, reason }) => JSON.stringify([placeOf(at), reason]),
  );
  return {
    observations: [...byPlace.values()].map(([first]) => first!),
    unchecked: builds.filter((_, index) => !results[index]),
  };
}

export function checkAll(project: Project, readsInstalled: boolean, respond: ErrorHandler['respond']): Checked {
  const after = new CompilerFiles(project, project.texts, readsInstalled);
  const before = new CompilerFiles(project, project.original, readsInstalled);
  const countsOldErrors = (config: string): boolean => hasNewCompiler(project, config);
  return check({ before, after, countsOldErrors }, buildsOf(after), { claim: () => true, respond });
}

/** Whatever is installed. Only what leads to these files, and what they lead to, is loaded. */
export function checkFiles(project: Project, files: ReadonlySet<string>, respond: ErrorHandler['respond']): Checked {
  const sides = { before: new CompilerFiles(project, project.original, false), after: ownFilesOf(project) };
  const builds = buildsOf(sides.after).flatMap((build) => {
    const included = new Set(build.roots);
    const imported = [...files].filter((file) => !included.has(file) && project.packageOf(file) === build.home);
    const roots = [...files, ...withImporters(project, imported)].filter((file) => included.has(file));
    const declarations = build.roots.filter((file) => /\.d\.[cm]?ts$/.test(file));
    return roots.length > 0 ? { ...build, roots: [...roots, ...declarations] } : [];
  });
  return check(sides, builds, { claim: (file) => files.has(file), respond });
}
