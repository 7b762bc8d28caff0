// Mends the new errors whose kinds recur. Each repair changes only types or comments, and none depends on what is installed.
import { groupBy } from '../../src/engine/collections.js';
import { isCode } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import type { Observation } from '../../src/engine/transform.js';
import type { Migration } from '../../src/mcp/settings.js';
import type { CompilerError } from './facts/errors.js';
import { changedFilesOf, newErrorsIn, reachedByChanges } from './facts/new-errors.js';
import { MESSAGES } from './messages.js';
import { OF_GENERIC_ARGUMENTS } from './repairs-context.js';
import { OF_DIRECTIVES } from './repairs-directives.js';
import { OF_JSON } from './repairs-json.js';
import { OF_OPEN_TYPES } from './repairs-open-types.js';

export interface Repair {
  /** Told from a file's text, since only the files that pass are compiled for this. */
  mayApply(project: Project, file: string, text: string): boolean;
  /** The errors are those of one file that no repair before it has taken. */
  mend(project: Project, errors: readonly CompilerError[]): Mended[];
}

export interface Mended {
  errors: readonly CompilerError[];
  observation: Observation;
}

const REPAIRS: readonly Repair[] = [OF_DIRECTIVES, ...OF_OPEN_TYPES, ...OF_JSON, OF_GENERIC_ARGUMENTS];

export const typeRepairs: Migration = {
  id: 'type-check',
  step: 'type-repairs',
  after: ['node-types'],
  role: 'always',
  judgesResult: true,
  messages: MESSAGES,
  run(project, { checksTypes }) {
    if (!checksTypes || changedFilesOf(project).length === 0) return [];
    const repairsFor = (file: string): Repair[] =>
      REPAIRS.filter((repair) => repair.mayApply(project, file, project.texts.get(file)!));
    const files = [...reachedByChanges(project)].filter(
      (file) => isCode(file) && project.packageOf(file).selected && repairsFor(file).length > 0,
    );
    if (files.length === 0) return [];
    const mend = ([file, errors]: [string, CompilerError[]]): Observation[] => {
      const left = new Set(errors);
      return repairsFor(file).flatMap((repair) => {
        const mended = repair.mend(project, [...left]);
        for (const error of mended.flatMap(({ errors: own }) => own)) left.delete(error);
        return mended.map(({ observation }) => observation);
      });
    };
    return Array.from(newErrorsIn(project, new Set(files)), ({ errors = [] }) =>
      [...groupBy(errors, ({ source }) => source.fileName)].flatMap(mend),
    ).flat();
  },
};
