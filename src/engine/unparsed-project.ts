// A project before anything is parsed. Making one does not load the compiler.
import { closure, groupBy } from './collections.js';
import { dependencyNames } from './manifest.js';
import { isCode } from './paths.js';
import type { Project } from './project.js';
import type { Workspace } from './workspace.js';

function codeOf(workspace: Workspace): Map<string, string> {
  const byName = groupBy(workspace.packages, ({ manifest }) => manifest.name);
  const needed = closure(
    workspace.packages.filter(({ selected }) => selected),
    ({ manifest }) => dependencyNames(manifest).flatMap((name) => byName.get(name) ?? []),
  );
  return new Map([...workspace.texts].filter(([file]) => isCode(file) && needed.has(workspace.packageOf(file))));
}

export const unparsedProject = (workspace: Workspace, isIgnored: Project['isIgnored']): Project => ({
  ...workspace,
  sources: new Map(),
  unparsed: codeOf(workspace),
  original: workspace.texts,
  isIgnored,
});
