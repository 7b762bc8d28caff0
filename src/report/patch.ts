import { structuredPatch, type StructuredPatchHunk } from 'diff';
import { memoize } from '../engine/collections.js';
import { join, relative } from '../engine/paths.js';
import type { FileChange, Plan } from '../engine/plan.js';

export const hunksOf = memoize(
  ({ before = '', after }: FileChange): StructuredPatchHunk[] =>
    structuredPatch('', '', before, after, '', '', { context: 3 }).hunks,
);

export function lineCountsOf(file: FileChange): { added: number; removed: number } {
  const signs = hunksOf(file).flatMap(({ lines }) => lines.map((line) => line[0]));
  return { added: signs.filter((sign) => sign === '+').length, removed: signs.filter((sign) => sign === '-').length };
}

/** An empty side starts at the line before it. */
export function hunkHeader({ oldStart, oldLines, newStart, newLines }: StructuredPatchHunk): string {
  return `@@ -${oldLines === 0 ? oldStart - 1 : oldStart},${oldLines} +${newLines === 0 ? newStart - 1 : newStart},${newLines} @@`;
}

/** As git writes a name that has a quote, a backslash or a control character. */
function quotedName(name: string): string {
  const escaped = name.replace(/["\\]|\p{Cc}/gu, (found) =>
    [...Buffer.from(found)].map((byte) => `\\${byte.toString(8).padStart(3, '0')}`).join(''),
  );
  return escaped === name ? name : `"${escaped}"`;
}

/** A patch for `git apply`, which reads paths from `root`: the top of the work tree, if there is one. */
export function formatPatch(plan: Plan, root: string = plan.cwd): string {
  return plan.files
    .flatMap((file) => {
      const path = relative(root, join(plan.cwd, file.path));
      const [from, to] = [quotedName(`a/${path}`), quotedName(`b/${path}`)];
      const end = path.includes(' ') ? '\t' : '';
      const head = file.before === undefined ? ['new file mode 100644', '--- /dev/null'] : [`--- ${from}${end}`];
      return [
        `diff --git ${from} ${to}`,
        ...(file.isDeleted ? ['deleted file mode 100644'] : []),
        ...head,
        file.isDeleted ? '+++ /dev/null' : `+++ ${to}${end}`,
        ...hunksOf(file).flatMap((hunk) => [hunkHeader(hunk), ...hunk.lines]),
      ];
    })
    .map((line) => `${line}\n`)
    .join('');
}
