// The files that the run has changed so far.
import { withImporters } from '../../../src/analysis/importers.js';
import { withCurrentManifests, specifierIn } from '../../../src/analysis/versions.js';
import { memoize } from '../../../src/engine/collections.js';
import type { Project } from '../../../src/engine/project.js';

export const isChanged = ({ texts, original }: Project, file: string): boolean =>
  texts.get(file) !== original.get(file);

export const changedFilesOf = memoize((project: Project): readonly string[] =>
  [...project.texts.keys()].filter((file) => isChanged(project, file)),
);

/** With those that may load one, as far as that shows without the compiler. */
export const reachedByChanges = memoize((project: Project) => withImporters(project, changedFilesOf(project)));

/** Whether the run has raised the TypeScript of a file's package. No error there is then excused as an old one. */
export const hasNewCompiler = (project: Project, file: string): boolean =>
  specifierIn(project.packageOf(file), 'typescript') !==
  specifierIn(withCurrentManifests(project).packageOf(file), 'typescript');
