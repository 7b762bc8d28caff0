// The edits that turn the variable or the field of the one server into a factory.
import { getOrCreate, groupBy, unique } from '../../../src/engine/collections.js';
import type { Edit } from '../../../src/engine/edits.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { gather } from '../../../src/engine/syntax/gather.js';
import { contains, fileOf, isWritten, rootOf, type Access } from '../../../src/engine/syntax/nodes.js';
import { removeAll, tidied } from '../../../src/engine/syntax/removal.js';
import {
  editedText,
  endWithComments,
  insertAt,
  removeRange,
  removeStatement,
  replace,
  replaceRange,
} from '../../../src/engine/syntax/rewrite.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { indentOf, styleAt } from '../../../src/engine/syntax/style.js';
import type { Fix } from '../../../src/engine/transform.js';
import type { Program } from '../../../src/mcp/program.js';
import { bareCalleeOf, keyPickedBy } from '../../stdio/factory.js';
import { typeOf, type Holder } from '../../stdio/facts/holder.js';
import { statementOf } from '../../stdio/facts/start-up.js';
import { liftField } from '../../stdio/lift-field.js';
import {
  callText,
  importAt,
  liftConstruction,
  liftSetUp,
  serverParameter,
  startUpCheck,
  type Lift,
  type Namer,
  type ServerParameter,
} from '../../stdio/lift.js';
import type { Uses } from './facts/shared-build.js';
import {
  groupsOf,
  isAssignedInOtherFunction,
  isShortCallBuild,
  placesOf,
  sdkClassOf,
} from './facts/shared-liftable.js';
import { requirersOf } from './facts/shared-require.js';
import { requireFactory } from './server-factory-require.js';
import {
  assertionsIn,
  needsStartUpCheck,
  linesBefore,
  prepend,
  type Context,
  type FactoryCode,
} from './server-factory-context.js';

/** An export that nothing imports any more does not keep the variable. */
function isKept(program: Program, uses: Uses, holder: Holder): boolean {
  const replaced = isShortCallBuild(uses, holder) ? undefined : requirersOf(program, holder, placesOf(uses))?.exported;
  return (
    (holder.isPublic && !holder.owner) || uses.remaining.some((node) => !isUnneededExport(node) && node !== replaced)
  );
}

const isUnneededExport = ({ parent }: ts.Node): boolean =>
  ts.isExportSpecifier(parent) || ts.isExportAssignment(parent);

function removeExports({ remaining }: Uses): Edit[] {
  const removed = remaining
    .filter(isUnneededExport)
    .map(({ parent }) =>
      ts.isExportSpecifier(parent) && parent.parent.elements.length === 1 ? parent.parent.parent : parent,
    );
  return tidied(unique(removed.map((node) => node.getSourceFile())), removeAll(removed));
}

/** The planner drops only the named imports that fall out of use. */
function removeWholeImports({ remaining }: Uses, { references }: Holder): Edit[] {
  const imported = unique(references.flatMap((node) => bindingOf(rootOf(node)) ?? []));
  return imported.flatMap(({ declarations: [declaration], references: uses }) => {
    const isUnused = uses.every((use) => references.some((node) => contains(node, use) && !remaining.includes(node)));
    if (!isUnused || !(ts.isImportClause(declaration!) || ts.isNamespaceImport(declaration!))) return [];
    const statement = statementOf(declaration) as ts.ImportDeclaration;
    const { name, namedBindings } = statement.importClause!;
    if (!name || !namedBindings) return [removeStatement(statement)];
    return declaration === namedBindings ? [] : [replaceRange(name, name.getStart(), namedBindings.getStart(), '')];
  });
}

/** The statement or the field that declares a holder apart from its value. */
function removeSeparateDeclaration({ declaration, source }: Holder): Edit[] {
  if (!declaration || declaration === source) return [];
  return tidied(
    [declaration.getSourceFile()],
    removeAll([ts.isPropertyDeclaration(declaration) ? declaration : declaration.parent.parent]),
  );
}

/** A private field that is never read would be reported as unused. */
function dropPrivate({ declaration }: Holder): Edit[] {
  const modifiers = declaration && ts.isPropertyDeclaration(declaration) ? declaration.modifiers : undefined;
  const keyword = modifiers?.find(({ kind }) => kind === ts.SyntaxKind.PrivateKeyword);
  return keyword ? [removeRange(keyword, keyword.getStart(), keyword.end)] : [];
}

function repeatValue(context: Context, uses: Uses, holder: Holder, keepsHolder: boolean): FactoryCode {
  const { value, source, declaration } = holder;
  const written = editedText(value, assertionsIn(context, [value]));
  const pattern = declaration?.name as ts.Node | undefined;
  const picked = pattern && ts.isObjectBindingPattern(pattern) ? keyPickedBy(pattern, holder.name) : undefined;
  const code = picked ? `${ts.isAwaitExpression(value) ? `(${written})` : written}.${picked}` : written;
  const name = picked ? undefined : bareCalleeOf(context.program, value);

  const statement = ts.isPropertyDeclaration(source) ? source : statementOf(source);
  const check = startUpCheck(value.getText() + styleAt(source).semicolon).replaceAll('\n', `\n${indentOf(statement)}`);
  const removal = needsStartUpCheck(context, uses.serverReference)
    ? [replace(statement, check)]
    : removeWithGap(statement);
  return {
    call: () => code,
    name: () => name,
    fix: keepsHolder ? [] : [...removal, ...removeSeparateDeclaration(holder)],
  };
}

const removeWithGap = (statement: ts.Node): Edit[] =>
  tidied(
    [statement.getSourceFile()],
    ts.isPropertyDeclaration(statement) ? removeAll([statement]) : [removeStatement(statement)],
  );

/** The names of the server inside the factory, and in the functions that it is passed to. */
class Locals {
  private readonly byFile = new Map<string, string>();

  constructor(
    private readonly context: Context,
    private readonly holder: Holder,
  ) {}

  nameAt(near: ts.Node): string {
    const { context, holder } = this;
    return getOrCreate(this.byFile, fileOf(near), () => {
      const named = holder.references.find((node) => ts.isIdentifier(node) && fileOf(node) === fileOf(near));
      if (!holder.owner && fileOf(near) === fileOf(holder.source)) return holder.name;
      return named?.getText() ?? context.nameIn([near], 'server', 'mcpServer');
    });
  }

  parameterAt(near: ts.Node): ServerParameter {
    const { context, holder } = this;
    const name = this.nameAt(near);
    const type = fileOf(near) === fileOf(holder.source) ? typeOf(holder) : undefined;
    const ofSdk = sdkClassOf(context.build.servers);
    return type && !(ofSdk && type.includes('ReturnType<'))
      ? { name, text: `${name}: ${type}`, fix: [] }
      : serverParameter(near, name, ofSdk ?? '');
  }
}

/** The functions that read the holder take the server as their first parameter. */
function passToReaders({ readers }: Uses, locals: Locals): Fix {
  return [
    ...[...readers.functions].flatMap(([fn, calls]) => {
      const { text, fix } = locals.parameterAt(fn);
      return [
        prepend(fn, (fn as ts.SignatureDeclaration).parameters, text),
        ...fix,
        ...calls.map((call) => prepend(call, call.arguments!, locals.nameAt(call))),
      ];
    }),
    ...readers.references
      .filter((node) => node.getText() !== locals.nameAt(node))
      .map((node) => replace(node, locals.nameAt(node))),
  ];
}

/** One function for the construction and the later blocks of steps, where the server is served. */
function combine(context: Context, uses: Uses, holder: Holder, first: string, lift: Lift, locals: Locals): FactoryCode {
  const { program } = context;
  const { steps, isAsync, serverReference } = uses;
  const places = placesOf(uses);
  const [place] = places as [ts.Node];
  const { later } = groupsOf(steps, holder);
  const local = locals.nameAt(place);
  const { indent, semicolon } = styleAt(place);
  const nameFor: Namer = (...candidates) => context.nameIn([place, ...later.flat()], ...candidates);
  const name = nameFor('buildServer', 'createFullServer');

  const last = later.at(-1)!;
  const inPlace = !lift.keepsHolder && places.every((node) => contains(last[0]!.parent, node)) ? last : undefined;
  const setUps = later
    .filter((group) => group !== inPlace)
    .map((group) =>
      liftSetUp(program, { ...lift, call: place, local }, holder, group, nameFor, locals.parameterAt(group[0]!)),
    );
  const lines = [`const ${local} = ${first}`, ...setUps.flatMap(({ rest }) => rest)];
  const check =
    !lift.keepsHolder && needsStartUpCheck(context, serverReference)
      ? `\n\n${startUpCheck(callText(name, isAsync))}${semicolon}`
      : '';
  const head = `const ${name} = ${isAsync ? 'async ' : ''}() => {${lines.map((line) => `\n${indent}${line}${semicolon}`).join('')}`;
  const [result, tail] = [`return ${local}${semicolon}`, `}${semicolon}${check}`];

  const own = steps.groups.flat().findLast((step) => fileOf(step) === fileOf(place));
  const { statements } = (own?.parent ?? place.getSourceFile()) as ts.Block;
  const next =
    statements.find((statement) => statement.pos >= (own?.end ?? 0) && !ts.isImportDeclaration(statement)) ??
    statements.at(-1)!;
  const declared = inPlace
    ? gather(inPlace, { head, last: result, tail })
    : [linesBefore(next, `${head}\n${indent}${result}\n${tail}\n`)];
  return {
    call: () => callText(name, isAsync),
    name: () => name,
    fix: [...setUps.flatMap(({ fix }) => fix), ...declared],
  };
}

function declareFactory({ isAsync }: Uses, holder: Holder, name: string, keepsHolder: boolean): Edit {
  const statement = statementOf(holder.declaration!);
  const type = typeOf(holder);
  const text = `let ${name}${type ? `: () => ${isAsync ? `Promise<${type}>` : type}` : ''}${styleAt(statement).semicolon}`;
  return keepsHolder
    ? insertAt(statement, endWithComments(statement), `\n${indentOf(statement)}${text}`)
    : replace(statement, text);
}

function liftSteps(context: Context, uses: Uses, holder: Holder, keepsHolder: boolean): FactoryCode {
  const { program } = context;
  const { steps, serverReference } = uses;
  const { source, owner } = holder;
  const { own, later } = groupsOf(steps, holder);
  const places = placesOf(uses);
  const locals = new Locals(context, holder);
  const isOutside = (place: ts.Node): boolean => !contains(owner ?? source.getSourceFile(), place);
  const lift: Lift = {
    call: places.find(isOutside) ?? places[0]!,
    isAssigned: false,
    keepsHolder,
    prebuilt: keepsHolder ? 1 : 0,
    isChecked: !keepsHolder && later.length === 0 && needsStartUpCheck(context, serverReference),
    isVariable: isAssignedInOtherFunction(program, uses, holder),
    hoisted: steps.hoisted,
  };
  const { first, name, fix } = owner
    ? liftField(program, { ...lift, local: locals.nameAt(source) }, holder, own)
    : liftConstruction(program, lift, holder, own, context.nameIn([source, ...places], 'createServer', 'buildServer'));
  const requirers = requirersOf(program, holder, places);
  const others = owner || requirers ? [] : [...groupBy(places.filter(isOutside), fileOf).values()].slice(1);
  const common = [
    ...fix,
    ...(requirers ? requireFactory(requirers, name!, keepsHolder) : []),
    ...others.flatMap(([place]) => importAt(program, place!, holder, source.getSourceFile(), name!)),
    ...(lift.isVariable
      ? [declareFactory(uses, holder, name!, keepsHolder)]
      : keepsHolder || owner
        ? []
        : removeSeparateDeclaration(holder)),
    ...passToReaders(uses, locals),
    ...assertionsIn(context, steps.groups.flat()),
  ];
  if (later.length > 0) {
    const whole = combine(context, uses, holder, first, lift, locals);
    return { ...whole, fix: [...common, ...whole.fix] };
  }
  const call = (reference: ts.Node): string =>
    owner ? first.replace('this', () => (reference as Access).expression.getText()) : first;
  return { call, name: () => name, fix: common };
}

export function liftHolder(context: Context, uses: Uses, holder: Holder): FactoryCode {
  const { program } = context;
  const { serverReference, steps, remaining } = uses;
  const hasNoPlaceToCheck =
    ts.isPropertyDeclaration(holder.source) && steps.groups.length === 0 && needsStartUpCheck(context, serverReference);
  const keepsHolder = isKept(program, uses, holder) || hasNoPlaceToCheck;
  const factoryCode = (isShortCallBuild(uses, holder) ? repeatValue : liftSteps)(context, uses, holder, keepsHolder);
  const isRead = remaining.some((node) => !program.inTest(node) && !isWritten(node));
  return {
    ...factoryCode,
    fix: [
      ...factoryCode.fix,
      ...removeWholeImports(uses, holder),
      ...(keepsHolder ? (isRead ? [] : dropPrivate(holder)) : removeExports(uses)),
    ],
  };
}
