// Helpers that go in the file that uses them, in place of its import of the helper module.
import type { Load } from '../../src/analysis/loads.js';
import type { Edit } from '../../src/engine/edits.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { importedName, namedImportsOf, type ImportedMember } from '../../src/engine/syntax/imports.js';
import { contains } from '../../src/engine/syntax/nodes.js';
import { isPasted, pastedRangeOf } from '../../src/engine/syntax/parse.js';
import { restyle } from '../../src/engine/syntax/restyle.js';
import {
  endWithComments,
  insertAt,
  matchAt,
  removeMembers,
  removeStatement,
  renameReference,
  replace,
  replaceRange,
} from '../../src/engine/syntax/rewrite.js';
import { bindingOf, freeName } from '../../src/engine/syntax/scopes.js';
import { styleOf } from '../../src/engine/syntax/style.js';
import { fixed, manual, type Fix, type Observation } from '../../src/engine/transform.js';
import { copiesIn, suitsCopiesIn } from '../../src/mcp/helper-copies.js';
import { commentsAbove } from '../../src/mcp/helper-digests.js';
import { inlinedHelpersOf } from '../../src/mcp/helper-inlined.js';
import { helpersFor } from '../../src/mcp/helper-library.js';
import { REGION_END, REGION_START } from '../../src/mcp/helper-module.js';
import { writtenInto } from './helpers-scoping.js';
import { MESSAGES } from './helpers-messages.js';
import { optionsPassedTo, selectHelpers } from './helpers-selection.js';
import { declarationsFor, destinationIn } from './helpers-text.js';

/** What these need in turn comes with them. */
const MAX_SHORT_HELPERS = 2;

/** A file's import of helpers by their names. */
export interface Request {
  statement: ts.Statement;
  members: readonly ImportedMember[];
  names: string[];
}

export function requestOf({ node }: Load): Request | undefined {
  const imported = namedImportsOf(node.getSourceFile()).find(({ statement }) => contains(statement, node));
  const members: readonly ImportedMember[] = imported?.braces.elements ?? [];
  return imported && { statement: imported.statement, members, names: members.map((member) => importedName(member)!) };
}

export const areShort = (names: readonly string[]): boolean =>
  names.length <= MAX_SHORT_HELPERS &&
  helpersFor(names).every(({ name, isShort, isType }) => isShort || (isType && !names.includes(name)));

/** The last import, or earlier copy of a helper, before any use of the new ones: none is used before it is defined. */
function placeAfter({ statement, members }: Request, isHoisted: boolean): ts.Statement {
  const source = statement.getSourceFile();
  const copies: ts.Node[] = [...inlinedHelpersOf(source).values()].map(({ parent }) => parent);
  const isOpening = (found: ts.Statement): boolean => ts.isImportDeclaration(found) || copies.includes(found);
  const later = source.statements.filter(({ pos }) => pos > statement.pos);
  const firstUse = Math.min(
    ...members.flatMap(({ name }) => bindingOf(name)!.references.map(({ pos }) => pos)),
    // Any code may call a function that reads a helper's constant.
    ...(isHoisted ? [] : later.filter((found) => !isOpening(found)).map(({ pos }) => pos)),
  );
  return later.findLast((found) => isOpening(found) && found.end <= firstUse) ?? statement;
}

/** The references to a helper that the file already holds go to that copy. */
function toOwnCopies(members: readonly ImportedMember[]): Fix {
  return members.flatMap((member) => {
    const copy = inlinedHelpersOf(member.getSourceFile()).get(importedName(member)!);
    return copy ? bindingOf(member.name)!.references.map((reference) => renameReference(reference, copy.text)) : [];
  });
}

/** Undefined if the file holds none of the helpers that it asks for. The next pass finds a place for the others. */
export function useOwnCopies({ statement, members, names }: Request): Observation | undefined {
  const source = statement.getSourceFile();
  const isHeld = (name: string): boolean => inlinedHelpersOf(source).has(name) && suitsCopiesIn(source, name);
  const held = members.filter((_, index) => isHeld(names[index]!));
  if (held.length === 0) return undefined;
  const removal = held.length < members.length ? removeMembers(members, held) : [removeStatement(statement)];
  return fixed(statement, MESSAGES.inlined(names.filter(isHeld)), [...removal, ...toOwnCopies(held)]);
}

function insertion(request: Request, declarations: readonly string[]): Edit[] {
  const { statement, names } = request;
  const source = statement.getSourceFile();
  const code = restyle(`${declarations.join('\n\n')}\n`, styleOf(source)).trimEnd();
  if (pastedRangeOf(source)) return [removeStatement(statement), appendToRegion(source, code)];
  const last = placeAfter(request, areShort(names));
  const isSetApart = matchAt(/[ \t]*\r?\n[ \t]*\r?\n/, source.text, endWithComments(last)) !== undefined;
  const text = `${areShort(names) ? code : [REGION_START, code, REGION_END].join('\n\n')}${isSetApart ? '' : '\n'}`;
  if (last !== statement) return [removeStatement(statement), insertAt(last, endWithComments(last), `\n\n${text}`)];
  const followsBlank = /(^|\n[ \t]*\r?\n)\s*$/.test(source.text.slice(0, statement.getStart()));
  return [replace(statement, followsBlank ? text : `\n${text}`)];
}

const appendToRegion = (source: ts.SourceFile, code: string): Edit =>
  insertAt(source, source.text.lastIndexOf('\n', pastedRangeOf(source)!.end - 1) + 1, `${code}\n\n`);

/**
 * Writes what a file asks for, and the branches for the options that it has come to pass.
 * Undefined if the helpers do not go with the file's names or its older copies.
 */
export function inline(project: Project, source: ts.SourceFile, request?: Request): Observation[] | undefined {
  const { members = [], names = [] } = request ?? {};
  if (!names.every((name) => suitsCopiesIn(source, name))) return undefined;
  const held = inlinedHelpersOf(source);
  const isUsed = (name: ts.Node): boolean => bindingOf(name)!.references.some((use) => !isPasted(use));
  const used = [...held].filter(([, name]) => isPasted(name) && isUsed(name));
  const { missing, outdated, edited } = selectHelpers(
    [...names, ...used.map(([name]) => name)],
    optionsPassedTo([...members.map(({ name }) => name), ...used.map(([, name]) => name)]),
    source,
  );
  const conflicts = edited.map(({ name, copy, options }) => manual(copy, MESSAGES.edited(name, options)));
  if (!request && outdated.length === 0) return conflicts;

  const replacements = outdated.map(({ helper }) => helper);
  const helpers = declarationsFor(destinationIn(project, source), [...missing, ...replacements]);
  const localOf = (name: string): string =>
    copiesIn(source).get(name)?.local ?? members[names.indexOf(name)]?.name.getText() ?? freeName(source, name);
  const written = writtenInto(project, source, helpers, localOf);
  if (!written) return undefined;
  const added = written.declarations.filter((_, index) => !replacements.includes(helpers[index]!));
  const updates = outdated.map(({ copy, helper }) => {
    const code = restyle(written.declarations[helpers.indexOf(helper)]!, styleOf(source));
    return replaceRange(copy, commentsAbove(copy)[0]?.pos ?? copy.getStart(), copy.end, code);
  });
  const additions = request
    ? insertion(request, added)
    : added.map((code) => appendToRegion(source, restyle(code, styleOf(source))));
  const message = MESSAGES.inlined([...names, ...replacements.map(({ name }) => name)]);
  return [
    fixed(request?.statement ?? outdated[0]!.copy, message, [...additions, ...updates, ...written.imports]),
    ...conflicts,
  ];
}
