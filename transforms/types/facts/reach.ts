// The files of a build whose errors a change can alter.
import { closure } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import type { Compilation } from './compilation.js';

const AUGMENTATION = /\bdeclare\s+(global|module)\b|\bexport\s+as\s+namespace\b/;

/** The files whose declarations hold everywhere, with no import. The two compilations share the trees of equal texts. */
const globalSourcesOf = ({ program }: Compilation): Set<ts.SourceFile> =>
  new Set(
    program
      .getSourceFiles()
      .filter((source) =>
        ts.isExternalModule(source) ? AUGMENTATION.test(source.text) : /\.[cm]?tsx?$/.test(source.fileName),
      ),
  );

/** Those that load a changed file, or all if the global declarations are no longer the same. */
export function filesInReach(before: Compilation, after: Compilation, changed: readonly string[]): Set<string> {
  const [old, now] = [globalSourcesOf(before), globalSourcesOf(after)];
  const reached = closure(changed, (file) => after.importers.get(file) ?? []);
  const areSame = old.size === now.size && [...now].every((source) => old.has(source) && !reached.has(source.fileName));
  return areSame ? reached : new Set(after.program.getSourceFiles().map(({ fileName }) => fileName));
}
