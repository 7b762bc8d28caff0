// The last step of a plan: new code takes on the style of its project.
import type { Draft } from '../draft.js';
import type { Edit } from '../edits.js';
import { isCode } from '../paths.js';
import type { Project } from '../project.js';
import type { ts } from '../syntax/compiler.js';
import { commentWrapEdits } from './comments.js';
import { conform } from './conform.js';
import { formattedText } from './format.js';
import { formatterFor, lineLimitFor } from './formatters.js';
import { memberOrderEdits, statementOrderEdits } from './import-order.js';
import { typeImportEdits, typeMarkEdits } from './type-imports.js';

async function finishFile(draft: Draft, file: string): Promise<void> {
  const edit = (find: (project: Project, source: ts.SourceFile) => Edit[]): void =>
    draft.apply(new Map([[file, find(draft.project, draft.project.sources.get(file)!)]]));
  edit(typeMarkEdits);
  edit(typeImportEdits);
  conform(draft, file);
  edit(memberOrderEdits);
  edit(statementOrderEdits);

  const formatter = formatterFor(draft.project, file);
  const limit = lineLimitFor(draft.project, file);
  const width = limit ?? formatter?.options.printWidth;
  if (width) edit(({ original }, source) => commentWrapEdits(source, original.get(file) ?? '', width));
  const layout = formatter ?? (limit ? { options: { printWidth: limit }, isComplete: false } : undefined);
  const text = layout && (await formattedText(draft.project, file, layout));
  if (text === undefined) return;
  draft.rewrite(new Map([[file, text]]));
  // Prettier has only broken the lines, and has habits of its own.
  if (!formatter) conform(draft, file);
}

export async function finish(draft: Draft, files: readonly string[]): Promise<void> {
  for (const file of files) if (isCode(file) && !draft.deleted.has(file)) await finishFile(draft, file);
}
