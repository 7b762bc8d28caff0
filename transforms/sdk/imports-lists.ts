// Imports and re-exports that list their names.
import { namespaceOf } from '../../src/analysis/flow/modules.js';
import type { Load } from '../../src/analysis/loads.js';
import { programOf } from '../../src/mcp/program.js';
import type { Message } from '../../src/engine/messages.js';
import { destinationOf, destinationOfUnknownType, mainDestinationOf, type Destination } from './facts/destinations.js';
import { isV1, routesOf } from '../../src/mcp/sdk/routes.js';
import { groupBy, unique } from '../../src/engine/collections.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import {
  importedName,
  namedImportsOf,
  type ImportedMember,
  type NamedImports,
} from '../../src/engine/syntax/imports.js';
import { fileOf, inTypeScript } from '../../src/engine/syntax/nodes.js';
import {
  commentsWithin,
  endWithComments,
  insertAt,
  removeMembers,
  removeStatement,
  renameReference,
  replace,
  replaceRange,
  replaceString,
} from '../../src/engine/syntax/rewrite.js';
import { bindingOf, scopesOf } from '../../src/engine/syntax/scopes.js';
import { indentOf, quoted, styleAt } from '../../src/engine/syntax/style.js';
import { fixed, review, type Fix, type Observation } from '../../src/engine/transform.js';
import { removedExport } from './imports-removed.js';
import { MESSAGES } from './imports-messages.js';

const aliased = (name: string, alias: string, separator = ' as '): string =>
  name === alias ? name : name + separator + alias;

function hasComments(statement: ts.Statement): boolean {
  const hasLeading =
    statement.pos > 0 && ts.getLeadingCommentRanges(statement.getSourceFile().text, statement.pos) !== undefined;
  return hasLeading || endWithComments(statement) > statement.end || commentsWithin(statement).length > 0;
}

function destinationOfMember(project: Project, member: ImportedMember, module: string): Destination | undefined {
  const name = importedName(member) ?? '';
  return destinationOf(project, member, module, name) ?? destinationOfUnknownType(project, member, module, name);
}

/** The module that each statement keeps. Its other names join the first statement that has theirs. */
function keptModuleOf(project: Project, named: NamedImports): string | undefined {
  const all = namedImportsOf(named.statement.getSourceFile());
  const taken = new Set(all.map(({ typeOnly, module }) => `${typeOnly} ${module}`));
  for (const { statement, module, braces, typeOnly } of all.filter((found) => isV1(found.module))) {
    const members: readonly ImportedMember[] = braces.elements;
    const homes = members.map((member) => destinationOfMember(project, member, module)?.module);
    const kept = homes.includes(undefined)
      ? module
      : (homes.find((home) => !taken.has(`${typeOnly} ${home}`)) ?? (hasComments(statement) ? homes[0] : undefined));
    if (statement === named.statement) return kept;
    taken.add(`${typeOnly} ${kept}`);
  }
  return undefined;
}

/** A later stage may take a name from another package, as `auth` does, or leave it unused. */
const finalMessageOf =
  (file: string, module: string, locals: readonly string[]) =>
  ({ sources }: Project): Message => {
    const lists = namedImportsOf(sources.get(file)!).filter((list) => !isV1(list.module));
    const listOf = (local: string): NamedImports | undefined =>
      lists.find(({ braces }) => braces.elements.some(({ name }) => name.getText() === local));
    const holding = unique(locals.flatMap((local) => listOf(local)?.module ?? []));
    return holding.length > 0 ? MESSAGES.import(module, holding) : MESSAGES.unused(module);
  };

export function moveNamedImports(project: Project, { specifier }: Load, named: NamedImports): Observation[] {
  const { statement, module, braces } = named;
  const members: readonly ImportedMember[] = braces.elements;
  const kept = keptModuleOf(project, named);
  const [fix, leaving, removed, homes]: [Fix, ImportedMember[], Observation[], string[]] = [[], [], [], []];
  const locals: string[] = [];
  for (const member of members) {
    const [name, old] = [importedName(member)!, member.name.getText()];
    const to = destinationOfMember(project, member, module);
    if (!to) {
      removed.push(removedExport(member, module, name));
      continue;
    }
    homes.push(to.module);
    const local = old === name && !scopesOf(member.getSourceFile()).names.has(to.name) ? to.name : old;
    locals.push(local);
    if (local !== old)
      fix.push(...bindingOf(member.name)!.references.map((reference) => renameReference(reference, local)));
    if (to.module !== kept) {
      leaving.push(member);
      fix.push({
        file: fileOf(member),
        module: to.module,
        name: to.name,
        local,
        typeOnly: ts.isTypeOnlyImportDeclaration(member) || to.isType,
      });
    } else if (to.name !== name)
      fix.push(
        replaceRange(
          member,
          (member.propertyName ?? member.name).getStart(),
          member.end,
          aliased(to.name, local, ts.isBindingElement(member) ? ': ' : ' as '),
        ),
      );
  }
  if (homes.length === 0) return removed;
  if (kept === undefined) fix.push(removeStatement(statement));
  else fix.push(replaceString(specifier, kept), ...(leaving.length > 0 ? removeMembers(members, leaving) : []));
  const finalMessage = finalMessageOf(fileOf(statement), module, locals);
  return [...removed, { ...fixed(specifier, MESSAGES.import(module, unique(homes)), fix), finalMessage }];
}

type Listed = ts.ImportSpecifier | ts.ExportSpecifier;

const nameOf = (member: Listed): string => (member.propertyName ?? member.name).text;

/** `{ a, b as c } from 'module'`, for each module that the names went to. */
function lists(near: ts.Node, moved: readonly { to: Destination; alias: string; isType: boolean }[]): string[] {
  return [...groupBy(moved, ({ to }) => to.module)].map(
    ([module, members]) =>
      `{ ${members.map(({ to, alias, isType }) => (isType ? 'type ' : '') + aliased(to.name, alias)).join(', ')} } from ${quoted(styleAt(near), module)}`,
  );
}

export function moveDocumentedImport(
  project: Project,
  { node, specifier, module = '' }: Load,
  braces: ts.NamedImports,
): Observation[] {
  const moved = braces.elements.map((member) => ({
    member,
    to: destinationOf(project, node, module, nameOf(member))!,
    alias: member.name.text,
    isType: false,
  }));
  const lost = moved.filter(({ to }) => !to).map(({ member }) => removedExport(member, module, nameOf(member)));
  if (lost.length > 0 || moved.length === 0) return lost;
  const text = lists(node, moved).join(`\n${indentOf(node.parent)} * @import `);
  return [
    fixed(specifier, MESSAGES.import(module, unique(moved.map(({ to }) => to.module))), [
      replaceRange(node, braces.getStart(), specifier.end, text),
    ]),
  ];
}

export function moveNamedExports(
  project: Project,
  { node, specifier, module = '' }: Load,
  braces: ts.NamedExports,
): Observation[] {
  const all = braces.elements.map((member) => ({
    member,
    to: destinationOf(project, node, module, nameOf(member))!,
    alias: member.name.text,
    isType: member.isTypeOnly,
  }));
  const lost = all.filter(({ to }) => !to).map(({ member }) => removedExport(member, module, nameOf(member)));
  const moved = all.filter(({ to }) => to);
  if (moved.length === 0) return lost;
  const kept = lost.length > 0 ? module : moved[0]!.to.module;
  const leaving = moved.filter(({ to }) => to.module !== kept);
  const keyword = braces.parent.isTypeOnly ? 'export type' : 'export';
  const fix: Fix = [
    replaceString(specifier, kept),
    ...moved
      .filter(({ to, member }) => to.module === kept && to.name !== nameOf(member))
      .map(({ member, to, alias }) =>
        replaceRange(member, (member.propertyName ?? member.name).getStart(), member.end, aliased(to.name, alias)),
      ),
    ...(leaving.length > 0
      ? removeMembers(
          braces.elements,
          leaving.map(({ member }) => member),
        )
      : []),
    ...lists(node, leaving).map((list) =>
      insertAt(node, endWithComments(node), `\n${keyword} ${list}${styleAt(node).semicolon}`),
    ),
  ];
  return [...lost, fixed(specifier, MESSAGES['re-export'](module, unique(moved.map(({ to }) => to.module))), fix)];
}

/** A v2 module exports far more than a v1 module did, under other names too. So the names in use are listed. */
export function moveStarExport(project: Project, load: Load): Observation[] {
  const { node, specifier, module = '' } = load;
  const { flow } = programOf(project);
  const namespace = namespaceOf(flow, load);
  const isThroughIt = ({ key, receiver }: (typeof flow.reads)[0]): boolean => {
    const sources = flow.lineageOf(receiver);
    return sources.includes(namespace) && !sources.some(({ declared }) => declared.has(key));
  };
  const used = unique(
    programOf(project)
      .readsOf(...routesOf(module).keys())
      .filter(isThroughIt)
      .map(({ key }) => key),
  );
  const isTypeOnly = (node as ts.ExportDeclaration).isTypeOnly;
  const moved = used.map((alias) => ({ alias, to: destinationOf(project, node, module, alias)! }));
  const lost = moved.find(({ to }) => !to);
  const main = mainDestinationOf(project, node, module);
  if (lost || !main) return [removedExport(node, module, lost?.alias)];
  if (used.length === 0)
    return [review(specifier, MESSAGES['star-export'](module, main), [replaceString(specifier, main)])];
  const statements = lists(
    node,
    moved.map((member) => ({ ...member, isType: member.to.isType && inTypeScript(node) && !isTypeOnly })),
  ).map((list) => `export ${isTypeOnly ? 'type ' : ''}${list}${styleAt(node).semicolon}`);
  return [
    review(specifier, MESSAGES['star-export-listed'](), [
      replace(node, [...commentsWithin(node), ...statements].join('\n')),
    ]),
  ];
}
