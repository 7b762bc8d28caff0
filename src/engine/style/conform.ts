// Gives the code that a run wrote the habits of its file. The user's own code stays as it is.
import type { Draft } from '../draft.js';
import { EditSet, type Edit } from '../edits.js';
import { ts } from '../syntax/compiler.js';
import { descendants } from '../syntax/nodes.js';
import { allNodesOf } from '../syntax/parse.js';
import { renameReference, replace } from '../syntax/rewrite.js';
import { scopesOf } from '../syntax/scopes.js';
import { choicesAt } from './conventions.js';
import { habitsOf, usesUnicorn } from './habits.js';

const MAX_PASSES = 6;

/** The SDK's short names, which unicorn forbids. */
const FULL_NAMES = new Map([
  ['ctx', ['context', 'callContext']],
  ['req', ['request', 'incoming']],
  ['res', ['response', 'outgoing']],
  ['params', ['parameters']],
  ['args', ['inputs']],
]);

function fullNameEdits(source: ts.SourceFile, isOurs: (offset: number) => boolean): Edit[] {
  return scopesOf(source).bindings.flatMap(({ name, declarations: [declaration], references }) => {
    if (!FULL_NAMES.has(name) || !ts.isParameter(declaration!) || !isOurs(declaration.name.end - 1)) return [];
    const taken = descendants(declaration.parent).flatMap((node) => (ts.isIdentifier(node) ? node.text : []));
    const full = FULL_NAMES.get(name)!.find((candidate) => !taken.includes(candidate));
    return full ? [replace(declaration.name, full), ...references.map((use) => renameReference(use, full))] : [];
  });
}

export function conform(draft: Draft, file: string): void {
  const habitOf = habitsOf(draft.project, file);
  const isOurs = (offset: number): boolean => draft.isWritten(file, offset);
  const source = (): ts.SourceFile => draft.project.sources.get(file)!;
  if (usesUnicorn(draft.project, file)) draft.apply(new Map([[file, fullNameEdits(source(), isOurs)]]));
  // An edit inside another waits for the next pass.
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const edits = new EditSet();
    for (const { topic, isYes, offsets, reverse } of allNodesOf(source()).flatMap(choicesAt))
      if (offsets.some(isOurs) && habitOf(topic) === !isYes) edits.add(reverse());
    if (edits.byFile.size === 0) return;
    draft.apply(edits.byFile);
  }
}
