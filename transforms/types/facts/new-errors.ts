// The errors of one build that the migration has brought.
import type { CompilerFiles } from '../../../src/analysis/compiler/files.js';
import type { Observation } from '../../../src/engine/transform.js';
import { buildsOf, type Build } from './builds.js';
import { changedFilesOf, isChanged } from './changes.js';
import { compile, type Compilation, type Trees } from './compilation.js';
import { errorsIn, type CompilerError } from './errors.js';
import { fingerprintOf, isUnknownName, withoutOld, type Fingerprint } from './old-errors.js';
import { filesInReach } from './reach.js';

export interface BeforeAndAfter {
  before: CompilerFiles;
  after: CompilerFiles;
  /** Whether the old errors of this config's build count too. */
  countsOldErrors?: (config: string) => boolean;
}

/** What is said or done about some errors. It counts if they are all new. */
export interface Response {
  errors: readonly CompilerError[];
  observation: Observation;
}

export interface ErrorHandler {
  /** Whether this build is to check a file. */
  claim(file: string): boolean;
  /** The errors are those of one file. */
  respond(errors: readonly CompilerError[]): Response[];
}

interface CheckedFile {
  file: string;
  errors: Fingerprint[];
  responses: { errors: Fingerprint[]; observation: Observation }[];
}

function checkMigrated(
  files: CompilerFiles,
  after: Compilation,
  before: Compilation,
  changed: readonly string[],
  handler: ErrorHandler,
): CheckedFile[] {
  const { project, readsInstalled } = files;
  return [...filesInReach(before, after, changed)]
    .filter((file) => after.program.getSourceFile(file) && handler.claim(file))
    .flatMap((file) => {
      // Before an install, the unknown names of old code are the globals of a package, such as a test runner.
      const found = errorsIn(project, after.program, file).filter(
        (error) => readsInstalled || isChanged(project, file) || !isUnknownName(error),
      );
      const prints = new Map(found.map((error) => [error, fingerprintOf(error)]));
      const responses = (found.length > 0 ? handler.respond(found) : []).map(({ errors, observation }) => ({
        errors: errors.map((error) => prints.get(error)!),
        observation,
      }));
      return responses.length > 0 ? { file, errors: [...prints.values()], responses } : [];
    });
}

/** The old code is checked only where the new has errors, and one checker lives at a time. */
export function respondToNewErrors(sides: BeforeAndAfter, build: Build, handler: ErrorHandler): Observation[] {
  const { project } = sides.after;
  const trees: Trees = new Map();
  const earlier = buildsOf(sides.before).find(({ config, home }) => config === build.config && home === build.home);
  const old = { ...build, options: (earlier ?? build).options };
  let before = compile(sides.before, old, trees);
  const countsOld = build.config !== undefined && sides.countsOldErrors?.(build.config);
  const changed = [...changedFilesOf(project), ...(countsOld ? build.roots : [])];
  const checked = checkMigrated(sides.after, compile(sides.after, build, trees), before, changed, handler);
  const oldErrorsIn = (file: string): Fingerprint[] =>
    errorsIn(project, before.program, file)
      .filter((error) => !countsOld || (!sides.after.readsInstalled && isUnknownName(error)))
      .map(fingerprintOf);
  for (const one of checked) one.errors = withoutOld(one.errors, oldErrorsIn(one.file));

  // With no types of SDK v1, its values were `any`. A later release of it shows which were `unknown` all along.
  const doubtful = checked.filter(({ errors }) => errors.some(({ isAboutUnknown }) => isAboutUnknown));
  if (doubtful.length > 0 && before.lacksV1) {
    before = compile(sides.before, old, trees, { takesAnyV1: true });
    for (const one of doubtful)
      one.errors = withoutOld(
        one.errors,
        oldErrorsIn(one.file).filter(({ isAboutUnknown }) => isAboutUnknown),
        1,
      );
  }
  return checked.flatMap(({ errors, responses }) => {
    const fresh = new Set(errors);
    return responses.flatMap((response) =>
      response.errors.every((one) => fresh.has(one)) ? response.observation : [],
    );
  });
}
