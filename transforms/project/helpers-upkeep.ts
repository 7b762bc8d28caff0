// Updates the helpers that an earlier run wrote, and removes those that nothing needs. An edited one is left, and named.
import { DataFiles } from '../../src/engine/data-edits.js';
import type { Edit, Range } from '../../src/engine/edits.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { namedImportsOf, type ImportedMember } from '../../src/engine/syntax/imports.js';
import { contains, keyOf } from '../../src/engine/syntax/nodes.js';
import { isPasted, pastedRangeOf } from '../../src/engine/syntax/parse.js';
import { removeAll, removeFile, tidied } from '../../src/engine/syntax/removal.js';
import { restyle } from '../../src/engine/syntax/restyle.js';
import { removeRange, removeStatement, replace, replaceRange } from '../../src/engine/syntax/rewrite.js';
import { bindingOf, freeName } from '../../src/engine/syntax/scopes.js';
import { styleOf } from '../../src/engine/syntax/style.js';
import { fixed, review, type Fix, type Observation } from '../../src/engine/transform.js';
import { copiesIn, type Copy } from '../../src/mcp/helper-copies.js';
import { commentsAbove } from '../../src/mcp/helper-digests.js';
import { faultyModulesOf } from '../../src/mcp/helper-earlier.js';
import { isHelperModule } from '../../src/mcp/helper-module.js';
import type { Migration } from '../../src/mcp/settings.js';
import { moduleImportsFor } from './helpers-imports.js';
import { writtenInto, type Written } from './helpers-scoping.js';
import { unmapForJest } from './helpers-jest.js';
import { unlistInManifest } from './helpers-manifest.js';
import { MESSAGES } from './helpers-messages.js';
import {
  exportListsOf,
  isBare,
  isNamedByTooling,
  loadsOfModule,
  namesUsedFrom,
  ownStatementsOf,
  removeBare,
} from './helpers-needs.js';
import { declarationsFor, destinationIn, textOf, typedefsIn } from './helpers-text.js';
import { upkeepOf, type Upkeep } from './helpers-updates.js';

const startOf = ({ statements: [first] }: Copy): number => commentsAbove(first!)[0]?.pos ?? first!.getStart();

const namesOf = (copies: Iterable<Copy>): string[] => [...copies].map(({ local }) => local);

/** Undefined if today's helpers do not fit in the user's file. */
function updateEdits(project: Project, source: ts.SourceFile, { updates }: Upkeep): Fix | undefined {
  const { fileName } = source;
  const style = styleOf(source);
  const destination = destinationIn(project, source);
  const helpers = declarationsFor(destination, [...updates.values()].flat());
  const written: Written | undefined = isHelperModule(source)
    ? {
        declarations: helpers.map((helper) => textOf(destination, helper)),
        imports: moduleImportsFor(project, fileName, helpers),
      }
    : writtenInto(project, source, helpers, (name) => copiesIn(source).get(name)?.local ?? freeName(source, name));
  if (!written) return undefined;
  const typedefs = helpers.filter((helper) => ![...updates.values()].flat().includes(helper));
  const edits = [...updates].map(([copy, own], index) => {
    const code = [...(index === 0 ? typedefs : []), ...own]
      .map((helper) => written.declarations[helpers.indexOf(helper)]!)
      .join('\n\n');
    return replaceRange(source, startOf(copy), copy.statements.at(-1)!.end, restyle(code, style));
  });
  return [...edits, ...written.imports];
}

/** In CommonJS, a module lists what it declares. */
function exportEdits(source: ts.SourceFile, { updates }: Upkeep, removed: readonly Copy[]): Edit[] {
  const added = [...updates.values()].flatMap((helpers) => helpers.slice(0, -1).map(({ name }) => name));
  return (isHelperModule(source) ? exportListsOf(source) : []).flatMap((list, index) => {
    const before = list.properties.map((member) => keyOf(member)!);
    const after = [...before.filter((name) => !namesOf(removed).includes(name)), ...(index === 0 ? added : [])];
    if (after.join() === before.join()) return [];
    return after.length > 0
      ? replace(list, `{ ${after.join(', ')} }`)
      : removeAll([ts.findAncestor(list, ts.isStatement)!]);
  });
}

/** The planner removes unused imports too, but would leave a gap where all of a module's go. */
function importCuts(source: ts.SourceFile, { updates }: Upkeep, removed: readonly Copy[]): Edit[] {
  const gone = [...removed, ...updates.keys()].flatMap(({ statements }) => statements);
  const wanted = [...updates.values()].flat().flatMap(({ imports }) => imports.map(({ local }) => local));
  const isOrphaned = ({ name }: ImportedMember): boolean => {
    const references = bindingOf(name)?.references ?? [];
    const isGone = (use: ts.Node): boolean => gone.some((statement) => contains(statement, use));
    return references.length > 0 && references.every(isGone) && !wanted.includes(name.getText());
  };
  return (isHelperModule(source) ? namedImportsOf(source) : [])
    .filter(({ braces }) => (braces.elements as readonly ImportedMember[]).every(isOrphaned))
    .map(({ statement }) => removeStatement(statement));
}

/** The types in JSDoc that only the code which goes has named. */
function typedefCuts(source: ts.SourceFile, cuts: readonly Range[]): Edit[] {
  const isCut = ({ end }: ts.Node): boolean => cuts.some((cut) => cut.start < end && end <= cut.end);
  const orphaned = typedefsIn(source).filter((tag) => {
    const uses = bindingOf(tag.name!)!.references.filter((use) => !contains(tag.parent, use));
    return !isCut(tag) && uses.length > 0 && uses.every(isCut);
  });
  const more = orphaned.map(({ parent }) => removeRange(source, parent.pos, parent.end));
  return more.length > 0 ? [...more, ...typedefCuts(source, [...cuts, ...more])] : [];
}

/** Undefined if a script, a config or a mock would miss the file. */
function moduleRemoval(project: Project, module: ts.SourceFile): Edit[] | undefined {
  const { fileName } = module;
  if (!loadsOfModule(project, module).every(isBare) || isNamedByTooling(project, fileName)) return undefined;
  const files = new DataFiles(project.texts);
  unlistInManifest(project, files, fileName);
  return [removeFile(module), ...unmapForJest(project, files, fileName), ...files.edits()];
}

/** A helper module does nothing when it is loaded. */
function bareImportEdits(project: Project, module: ts.SourceFile): Edit[] {
  const loads = ownStatementsOf(module).length === 0 ? loadsOfModule(project, module) : [];
  return loads.filter(isBare).map(removeBare);
}

/** A region goes with the last of its helpers. */
function cutsFor(source: ts.SourceFile, removed: readonly Copy[]): Edit[] {
  const region = pastedRangeOf(source);
  const gone = removed.flatMap(({ statements }) => statements);
  const isEmptied =
    region !== undefined && source.statements.filter(isPasted).every((statement) => gone.includes(statement));
  const cuts = [
    ...(isEmptied ? [removeRange(source, region.start, region.end)] : []),
    ...removed
      .filter(({ statements }) => !(isEmptied && isPasted(statements[0]!)))
      .map((copy) => removeRange(source, startOf(copy), copy.statements.at(-1)!.end)),
  ];
  return [...cuts, ...typedefCuts(source, cuts)];
}

function maintain(project: Project, source: ts.SourceFile, mayUpdate: boolean): Observation[] {
  const copies = [...copiesIn(source).values()];
  if (copies.length === 0) return [];
  const isModule = isHelperModule(source);
  const upkeep = upkeepOf(source, namesUsedFrom(project, source), mayUpdate);
  const updates = upkeep.updates.size > 0 ? updateEdits(project, source, upkeep) : [];
  if (!updates) return maintain(project, source, false);

  const top = { file: source.fileName, offset: 0 };
  const removed = upkeep.unneeded.filter(({ state }) => state !== 'edited');
  const bare = isModule && removed.length > 0 ? bareImportEdits(project, source) : [];
  const isEmpty = isModule && removed.length === copies.length && ownStatementsOf(source).length === 0;
  const removal = isEmpty ? moduleRemoval(project, source) : undefined;
  if (removal) return [fixed(top, MESSAGES['module-removed'](), [...removal, ...bare])];

  const cuts = cutsFor(source, removed);
  const fix = [
    ...tidied([source], [...cuts, ...importCuts(source, upkeep, removed), ...exportEdits(source, upkeep, removed)]),
    ...updates,
    ...bare,
  ];
  const [updated] = upkeep.updates.keys();
  return [
    // One fix, as an update is what frees the helpers that its old copy used.
    ...(updated ? [fixed(updated.statements[0]!, MESSAGES.updated(namesOf(upkeep.updates.keys())), fix)] : []),
    ...(removed[0] ? [fixed(removed[0].statements[0]!, MESSAGES.removed(namesOf(removed)), updated ? [] : fix)] : []),
    ...copies
      .filter(
        (copy) =>
          copy.state === 'edited' && (isModule || isPasted(copy.statements[0]!) || upkeep.unneeded.includes(copy)),
      )
      .map((copy) => review(copy.statements[0]!, MESSAGES['kept-edited'](copy.local, !upkeep.unneeded.includes(copy)))),
  ];
}

export const helperUpkeep: Migration = {
  id: 'helpers',
  step: 'helper-upkeep',
  after: ['helpers'],
  messages: MESSAGES,
  // A newer helper may be longer, and `--legacy drop` only removes.
  run: (project, { legacy }) =>
    [...project.sources.values()]
      .filter(({ fileName }) => project.original.has(fileName))
      .flatMap((source) =>
        maintain(project, source, legacy === 'keep' && !faultyModulesOf(project).has(source.fileName)),
      ),
};
