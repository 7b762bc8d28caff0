// Which files may load which, for the whole project and with no parser.
import { closure, groupBy, memoize, unique } from '../engine/collections.js';
import { isCode } from '../engine/paths.js';
import type { Project } from '../engine/project.js';
import { possibleSpecifiersIn } from './named-modules.js';
import { resolverOf } from './resolve.js';

const importsByTarget = memoize((project: Project) => {
  const { resolve } = resolverOf(project);
  const imports = [...project.texts]
    .filter(([file]) => isCode(file))
    .flatMap(([from, text]) => unique(possibleSpecifiersIn(text)).map((name) => ({ from, to: resolve(from, name) })));
  return groupBy(imports, ({ to }) => to);
});

/** The files, and all that may load them, directly or not. */
export const withImporters = (project: Project, files: Iterable<string>): Set<string> =>
  closure(files, (file) => (importsByTarget(project).get(file) ?? []).map(({ from }) => from));
