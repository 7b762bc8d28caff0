// The compiler's errors in the migrated project that it did not give before.
import { configsFor } from '../../../src/analysis/compiler/builds.js';
import { CompilerFiles, ownFilesOf } from '../../../src/analysis/compiler/files.js';
import { withImporters } from '../../../src/analysis/importers.js';
import { getOrCreate, groupBy, memoize } from '../../../src/engine/collections.js';
import type { Project } from '../../../src/engine/project.js';
import { methodCall } from '../../../src/engine/syntax/nodes.js';
import { buildsOf, type Build } from './builds.js';
import { compile, optionsThatCheck, type Trees } from './compilation.js';
import { errorsIn, markedBy, misfitCallOf, withoutLayout, type CompilerError } from './errors.js';

const isChanged = ({ texts, original }: Project, file: string): boolean => texts.get(file) !== original.get(file);

export const changedFilesOf = (project: Project): string[] =>
  [...project.texts.keys()].filter((file) => isChanged(project, file));

/** The files that have changed, and those that may load one. */
export const reachedByChanges = memoize((project: Project) => withImporters(project, changedFilesOf(project)));

/** A registration is known by its first argument, which no rewrite changes. */
function registrationOf(error: CompilerError): string | undefined {
  const call = misfitCallOf(error);
  const method = call && methodCall(call)?.name;
  const kind = /^(?:register)?(tool|prompt|resource)$/i.exec(method ?? '')?.[1];
  return kind && `${kind.toLowerCase()} ${withoutLayout(call!.arguments![0]?.getText() ?? '')}`;
}

/** From the surest sign that two errors are one. A rewrite moves code, and changes the marked code or the names of its types. */
const LIKENESSES: ((error: CompilerError) => string | undefined)[] = [
  (error) => `${error.code} ${markedBy(error)} ${error.lines.join()}`,
  (error) => `${error.code} ${markedBy(error)}`,
  ({ code, lines }) => `${code} ${lines.join()}`,
  registrationOf,
];

/** Each old error excuses one. */
function without(errors: CompilerError[], old: CompilerError[]): CompilerError[] {
  for (const likeness of LIKENESSES) {
    const unmatched = groupBy(old, likeness);
    errors = errors.filter((error) => likeness(error) === undefined || !unmatched.get(likeness(error))?.pop());
    old = [...unmatched.values()].flat();
  }
  return errors;
}

/** "Cannot find name" and "Cannot find namespace", in their several wordings. */
const isUnknownName = ({ code }: CompilerError): boolean => [2304, 2503, 2552, 2580, 2582, 2591, 2593].includes(code);

interface Sides {
  before: CompilerFiles;
  after: CompilerFiles;
}

/** `claim` says whether this build is to check a file. The old code is compiled only where the new has errors. */
function newErrorsOf(sides: Sides, build: Build, claim: (file: string) => boolean): CompilerError[] {
  const { project, readsInstalled } = sides.after;
  const trees: Trees = new Map();
  const after = compile(sides.after, build, trees);
  // Before an install, these are the globals of a package, such as a test runner.
  const mayBeNew = (error: CompilerError): boolean =>
    readsInstalled || isChanged(project, error.source.fileName) || !isUnknownName(error);
  const errors = after
    .getSourceFiles()
    .filter(({ fileName }) => claim(fileName))
    .flatMap(({ fileName }) => errorsIn(after, fileName, isChanged(project, fileName)))
    .filter(mayBeNew);
  if (errors.length === 0) return [];
  const earlier = buildsOf(sides.before).find(({ config, home }) => config === build.config && home === build.home);
  const before = compile(sides.before, { ...build, options: (earlier ?? build).options }, trees);
  return [...groupBy(errors, ({ source }) => source.fileName)].flatMap(([file, found]) => {
    const old = errorsIn(before, file, isChanged(project, file));
    const unknown = new Set(old.filter(isUnknownName).map(markedBy));
    return without(found, old).filter((error) => !isUnknownName(error) || !unknown.has(markedBy(error)));
  });
}

/** Builds that have the same one find the same errors in a file. */
const signatureOf = ({ options }: Build): string =>
  JSON.stringify(Object.entries({ ...optionsThatCheck(options), configFilePath: undefined }).sort());

/** What fits in Node's default heap, checked twice. */
export const MAX_BUILD_MIB = 48;

/** Its errors are undefined if it is too large, or nested too deeply, for the compiler. */
export interface CheckedBuild {
  build: Build;
  errors: CompilerError[] | undefined;
}

function withinLimits(sides: Sides, build: Build, claim: (file: string) => boolean): CheckedBuild['errors'] {
  const size = build.roots.reduce((sum, file) => sum + (sides.after.texts.get(file)?.length ?? 0), 0);
  try {
    return size > MAX_BUILD_MIB * 1024 * 1024 ? undefined : newErrorsOf(sides, build, claim);
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

/** One build at a time, as an error keeps its whole program in memory. */
function* newErrorsAcross(
  sides: Sides,
  builds: readonly Build[],
  isWanted: (file: string) => boolean,
): Generator<CheckedBuild> {
  const { project } = sides.after;
  const checked = new Map<string, Set<string>>();
  const given = new Set<string>();
  const isFirst = ({ source, start, code }: CompilerError): boolean =>
    given.size < given.add(`${source.fileName} ${start} ${code}`).size;
  for (const build of builds) {
    const done = getOrCreate(checked, signatureOf(build), () => new Set());
    // A config at the top of a monorepo is a base for those of its packages.
    const isOfAnother = (file: string): boolean =>
      project.packageOf(file) !== build.home &&
      configsFor(sides.after, file).some((config) => project.packageOf(config.file) === project.packageOf(file));
    const isLeft = (file: string): boolean => project.texts.has(file) && !done.has(file) && !isOfAnother(file);
    const claim = (file: string): boolean => isLeft(file) && isWanted(file) && Boolean(done.add(file));
    if (build.roots.some((file) => isLeft(file) && reachedByChanges(project).has(file)))
      yield { build, errors: withinLimits(sides, build, claim)?.filter(isFirst) };
  }
}

/** In every build that a change can reach. */
export function allNewErrors(project: Project, readsInstalled: boolean): Iterable<CheckedBuild> {
  const after = new CompilerFiles(project, project.texts, readsInstalled);
  const before = new CompilerFiles(project, project.original, readsInstalled);
  return newErrorsAcross({ before, after }, buildsOf(after), () => true);
}

/** In some files, whatever is installed. */
export function newErrorsIn(project: Project, files: ReadonlySet<string>): Iterable<CheckedBuild> {
  const sides = { before: new CompilerFiles(project, project.original, false), after: ownFilesOf(project) };
  const leading = withImporters(project, files);
  const builds = buildsOf(sides.after).flatMap((build) => {
    const included = build.roots.filter((file) => files.has(file));
    const isComplete = included.length === [...files].filter((file) => project.packageOf(file) === build.home).length;
    const roots = isComplete ? included : build.roots.filter((file) => leading.has(file));
    const declarations = build.roots.filter((file) => /\.d\.[cm]?ts$/.test(file));
    return roots.length > 0 ? { ...build, roots: [...roots, ...declarations] } : [];
  });
  return newErrorsAcross(sides, builds, (file) => files.has(file));
}
