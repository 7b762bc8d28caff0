// Repairs the new errors whose kinds recur. Each repair changes only types or comments, and none depends on what is installed.
import { isCode } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import type { Migration } from '../../src/mcp/settings.js';
import { changedFilesOf, reachedByChanges } from './facts/changes.js';
import { checkFiles } from './facts/checked-builds.js';
import type { CompilerError } from './facts/errors.js';
import type { Response } from './facts/new-errors.js';
import { MESSAGES } from './messages.js';
import { GENERIC_ARGUMENT_REPAIR } from './repairs-context.js';
import { DIRECTIVE_REPAIR } from './repairs-directives.js';
import { JSON_REPAIRS } from './repairs-json.js';
import { OPEN_TYPE_REPAIRS } from './repairs-open-types.js';

export interface Repair {
  /** Told from a file's text, since only the files that pass are compiled for this. */
  mayApply(project: Project, file: string, text: string): boolean;
  /** The errors are those of one file that no repair before it has taken. */
  apply(project: Project, errors: readonly CompilerError[]): Response[];
}

const REPAIRS: readonly Repair[] = [DIRECTIVE_REPAIR, ...OPEN_TYPE_REPAIRS, ...JSON_REPAIRS, GENERIC_ARGUMENT_REPAIR];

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
    return checkFiles(project, new Set(files), (errors) => {
      const left = new Set(errors);
      return repairsFor(errors[0]!.source.fileName).flatMap((repair) => {
        const responses = repair.apply(project, [...left]);
        for (const error of responses.flatMap((response) => response.errors)) left.delete(error);
        return responses;
      });
    }).observations;
  },
};
