// Imports that a tool keeps sorted stay sorted. The order is the one of several common ones that the package's files have.
import { isBuiltin } from 'node:module';
import { groupBy } from '../collections.js';
import type { Edit } from '../edits.js';
import { byCodeUnit } from '../plan.js';
import type { Project } from '../project.js';
import { ts } from '../syntax/compiler.js';
import { literalText } from '../syntax/nodes.js';
import { endWithComments, replace, replaceRange } from '../syntax/rewrite.js';
import { asRead } from '../syntax/style.js';
import { examplesFor, majorityOf } from './habits.js';
import { lintConfigNames, toolsFor } from './linters.js';

type Compare<Item> = (a: Item, b: Item) => number;

const SORTERS = /import(-x)?\/order|import-sort|sort-imports|organize-imports|perfectionist|antfu|airbnb|^xo$|biome/;

/** Biome's: `A`, `a`, `B`, `b`, after punctuation and digits. */
function byLetter(a: string, b: string): number {
  const keyOf = (text: string): string =>
    text.replace(/\d+|[^]/g, (part) => {
      if (/\d/.test(part)) return `1${part.padStart(9, '0')}`;
      return /[a-z]/i.test(part) ? `2${part.toLowerCase()}${part}` : `0${'/_-,;:!?.'.indexOf(part) + 1 || part}`;
    });
  return byCodeUnit(keyOf(a), keyOf(b));
}

const ignoringCase: Compare<string> = (a, b) => byCodeUnit(a.toLowerCase(), b.toLowerCase());

const moduleOf = ({ moduleSpecifier }: ts.ImportDeclaration): string => literalText(moduleSpecifier)!;

const isTypeImport = ({ importClause }: ts.ImportDeclaration): number => Number(importClause?.isTypeOnly);

/** A runtime's modules, packages, aliases, parents and siblings. */
function groupOf(statement: ts.ImportDeclaration, needsPrefix = true): number {
  const module = moduleOf(statement);
  if (module.startsWith('.')) return module.startsWith('..') ? 3 : 4;
  if (needsPrefix ? /^[a-z]+:/.test(module) : module.startsWith('node:') || isBuiltin(module)) return 0;
  return /^([#~$%]|@\/)/.test(module) ? 2 : 1;
}

const depthOf = (statement: ts.ImportDeclaration): number => /^(\.\.\/)*/.exec(moduleOf(statement))![0].length;

/** The likeliest first. The last ones sort only by group. */
const STATEMENT_ORDERS = [byLetter, ignoringCase, undefined].flatMap((byName) =>
  [0, -1, 1].flatMap((typesGo) =>
    [true, false].map(
      (needsPrefix): Compare<ts.ImportDeclaration> =>
        (a, b) =>
          typesGo * (isTypeImport(a) - isTypeImport(b)) ||
          groupOf(a, needsPrefix) - groupOf(b, needsPrefix) ||
          (byName ? depthOf(b) - depthOf(a) || byName(moduleOf(a), moduleOf(b)) : 0) ||
          (byName === byLetter ? isTypeImport(b) - isTypeImport(a) : 0),
    ),
  ),
);

type Member = ts.ImportSpecifier | ts.ExportSpecifier;

const firstNameOf = ({ propertyName, name }: Member): string => (propertyName ?? name).text;

const localNameOf = (member: Member): string => (ts.isImportSpecifier(member) ? member.name.text : firstNameOf(member));

/** `biome` is the range that the project declares. Biome sorts `a as b` in an import by `b`, and most tools by `a`. */
const memberOrders = (biome: string | undefined): Compare<Member>[] =>
  (biome === undefined ? [firstNameOf, localNameOf] : [localNameOf, firstNameOf]).flatMap((nameOf) =>
    [0, -1, 1].flatMap((typesGo) =>
      [...(/^\D*1\./.test(biome ?? '') ? [byCodeUnit] : []), byLetter, ignoringCase, byCodeUnit].map(
        (byName): Compare<Member> =>
          (a, b) =>
            typesGo * (Number(a.isTypeOnly) - Number(b.isTypeOnly)) || byName(nameOf(a), nameOf(b)),
      ),
    ),
  );

/** The imports that may change places: nothing but blanks is between them, and none is there for its effects. */
function runsOf({ statements, text }: ts.SourceFile): ts.ImportDeclaration[][] {
  const runs: ts.ImportDeclaration[][] = [];
  for (const statement of statements.filter(ts.isImportDeclaration).filter(({ importClause }) => importClause)) {
    const last = runs.at(-1)?.at(-1);
    if (last && text.slice(endWithComments(last), statement.getStart()).trim() === '') runs.at(-1)!.push(statement);
    else runs.push([statement]);
  }
  return runs;
}

const followsBlank = (node: ts.Node): boolean =>
  /\n\s*\n/.test(node.getFullText().slice(0, node.getLeadingTriviaWidth()));

const paragraphsOf = (source: ts.SourceFile): ts.ImportDeclaration[][] =>
  runsOf(source).flatMap((run) => [
    ...groupBy(
      run,
      (statement) => run.filter((other) => other.pos <= statement.pos && followsBlank(other)).length,
    ).values(),
  ]);

const memberListsOf = ({ statements }: ts.SourceFile): (readonly Member[])[] =>
  statements.flatMap((statement) => {
    const braces = ts.isImportDeclaration(statement)
      ? statement.importClause?.namedBindings
      : ts.isExportDeclaration(statement) && statement.exportClause;
    return braces && (ts.isNamedImports(braces) || ts.isNamedExports(braces)) ? [braces.elements] : [];
  });

const orderOf = <Item>(
  orders: readonly Compare<Item>[],
  lists: readonly (readonly Item[])[],
): Compare<Item> | undefined =>
  orders.find((compare) =>
    lists.every((list) => list.every((item, at) => at === 0 || compare(list[at - 1]!, item) <= 0)),
  );

const hasSorter = (project: Project, file: string): boolean =>
  lintConfigNames(project, file, SORTERS) || toolsFor(project, file).some((name) => SORTERS.test(name));

export function memberOrderEdits(project: Project, source: ts.SourceFile): Edit[] {
  const { fileName } = source;
  if (!hasSorter(project, fileName)) return [];
  const [biome] = project.packages.flatMap(({ manifest }) => manifest.devDependencies?.['@biomejs/biome'] ?? []);
  const compare = orderOf(memberOrders(biome), examplesFor(project, fileName).flatMap(memberListsOf));
  return memberListsOf(source).flatMap((list) => {
    if (!compare || /\/[/*]/.test(list[0]?.parent.getText() ?? '')) return [];
    return list
      .toSorted(compare)
      .flatMap((member, at) => (member === list[at] ? [] : replace(list[at]!, member.getText())));
  });
}

/** Whether the package leaves a line free between two groups. */
function spacingIn(examples: readonly ts.SourceFile[]): Compare<ts.ImportDeclaration> {
  const steps = examples
    .flatMap(runsOf)
    .flatMap((run) =>
      run.slice(1).map((next, at) => ({ from: groupOf(run[at]!), to: groupOf(next), isSpaced: followsBlank(next) })),
    );
  const voteOf = (some: typeof steps): boolean | undefined => majorityOf(some.map(({ isSpaced }) => isSpaced));
  return (a, b) => {
    const same = steps.filter(({ from, to }) => from === groupOf(a) && to === groupOf(b));
    return Number(voteOf(same.length > 0 ? same : steps.filter(({ from, to }) => from !== to)) ?? false);
  };
}

export function statementOrderEdits(project: Project, source: ts.SourceFile): Edit[] {
  const { fileName, text } = source;
  if (!hasSorter(project, fileName)) return [];
  const examples = examplesFor(project, fileName);
  const own = project.original.has(fileName) ? [asRead(source)] : examples.slice(0, 1);
  // Some tools sort each paragraph by itself.
  const [listsOf, compare] =
    [examples, own]
      .flatMap((files) =>
        [runsOf, paragraphsOf].map((split) => [split, orderOf(STATEMENT_ORDERS, files.flatMap(split))] as const),
      )
      .find(([, found]) => found) ?? [];
  const isSpaced = spacingIn(examples);
  return (listsOf?.(source) ?? []).flatMap((list) => {
    const lines = list.toSorted(compare).map((statement, at, sorted) => {
      const previous = sorted[at - 1];
      const isApart =
        previous &&
        (groupOf(previous) === groupOf(statement)
          ? previous.end === statement.pos && followsBlank(statement)
          : listsOf === runsOf && isSpaced(previous, statement));
      return (isApart ? '\n' : '') + text.slice(statement.getStart(), endWithComments(statement));
    });
    return replaceRange(source, list[0]!.getStart(), endWithComments(list.at(-1)!), lines.join('\n'));
  });
}
