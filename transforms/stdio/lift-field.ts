// The edits that move the building of a server out of a constructor, and into a method.
import type { Edit, Range } from '../../src/engine/edits.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { carry, closeGaps, followsBlankLine, gather, nest, topOf } from '../../src/engine/syntax/gather.js';
import { contains, descendants, inTypeScript, ownerOf } from '../../src/engine/syntax/nodes.js';
import { removeAll, tidied } from '../../src/engine/syntax/removal.js';
import {
  endWithComments,
  insertAt,
  matchAt,
  removeRange,
  replace,
  replaceRange,
} from '../../src/engine/syntax/rewrite.js';
import { bindingOf, firstFreeName, isUseOfBinding } from '../../src/engine/syntax/scopes.js';
import { indentOf, styleAt } from '../../src/engine/syntax/style.js';
import type { Program } from '../../src/mcp/program.js';
import { fieldsSetBy, typeOf, type Holder } from './facts/holder.js';
import { awaits } from './facts/movable.js';
import { callText, returnTypeOf, startUpCheck, type Lift, type Rebuild } from './lift.js';

export function freeMemberName(program: Program, ...candidates: string[]): string {
  const isTaken = (name: string): boolean =>
    program
      .readsOf(name)
      .some(({ node }) => ts.isPropertyAccessExpression(node) && node.expression.kind === ts.SyntaxKind.ThisKeyword) ||
    program.declaresMethod(name);
  return firstFreeName(candidates, isTaken);
}

/** Declares a field after the holder's. */
export function declareField({ declaration }: Holder, text: string, visibility = 'private '): Edit[] {
  if (!declaration || !inTypeScript(declaration)) return [];
  return [
    insertAt(
      declaration,
      endWithComments(declaration),
      `\n${indentOf(declaration)}${visibility}${text}${styleAt(declaration).semicolon}`,
    ),
  ];
}

export function dropReadonly(field: ts.Node | undefined): Edit[] {
  const keyword =
    field && ts.isPropertyDeclaration(field)
      ? field.modifiers?.find(({ kind }) => kind === ts.SyntaxKind.ReadonlyKeyword)
      : undefined;
  return keyword ? [removeRange(keyword, keyword.getStart(), keyword.end)] : [];
}

/** Drops `readonly` and adds `!`, because a method now assigns the field in place of the constructor. */
function makeReassignable(
  field: ts.PropertyDeclaration,
  isSetInConstructor: boolean,
  type: string | undefined,
): Edit[] {
  const needsMark = inTypeScript(field) && !isSetInConstructor && !field.questionToken && !field.exclamationToken;
  const annotation = inTypeScript(field) && !field.type && type ? `: ${type}` : '';
  return [
    ...dropReadonly(field),
    insertAt(
      field,
      (field.questionToken ?? field.exclamationToken ?? field.name).end,
      `${needsMark ? '!' : ''}${annotation}`,
    ),
  ];
}

function usesLocals(steps: readonly ts.Statement[]): boolean {
  const isLocal = (declared: ts.Node): boolean =>
    contains(ownerOf(steps[0]!), declared) && !steps.some((step) => contains(step, declared));
  return steps
    .flatMap((step) => descendants(step))
    .some((node) => isUseOfBinding(node) && bindingOf(node)!.declarations.some(isLocal));
}

const commentsAround = (field: ts.Node): string[] =>
  [
    ...(ts.getLeadingCommentRanges(field.getSourceFile().text, field.pos) ?? []),
    ...(ts.getTrailingCommentRanges(field.getSourceFile().text, field.end) ?? []),
  ].map(({ pos, end }) => field.getSourceFile().text.slice(pos, end));

const isSetApart = (field: ts.PropertyDeclaration): boolean =>
  followsBlankLine(field) || field.parent.members[0] === field;

/** Removes a field but for its value, which moves. */
function removeAround(field: ts.PropertyDeclaration, value: Range, keepsLine: boolean): Edit[] {
  const { text } = field.getSourceFile();
  const end = endWithComments(field);

  const below = keepsLine ? '' : (matchAt(isSetApart(field) ? /\s*\n/ : /[ \t]*\r?\n/, text, end) ?? '');
  return [replaceRange(field, topOf(field), value.start, ''), replaceRange(field, value.end, end + below.length, '')];
}

/** Removes a constructor that has nothing but the steps. */
function emptiedConstructor(steps: readonly ts.Statement[]): Edit[] | undefined {
  const last = steps.at(-1)!;
  const owner = ownerOf(last);
  if (!ts.isConstructorDeclaration(owner) || owner.modifiers || owner.parameters.length > 0) return undefined;
  const end = endWithComments(last);
  const isAlone =
    owner.body!.statements.length === steps.length && last.getSourceFile().text.slice(end, owner.end).trim() === '}';
  return isAlone
    ? [replaceRange(owner, owner.getStart(), owner.body!.getStart() + 1, ''), replaceRange(owner, end, owner.end, '')]
    : undefined;
}

/** `steps` are those of the function that assigns the field, or of the constructor if an initializer does. */
export function liftField(
  program: Program,
  lift: Lift,
  holder: Holder,
  steps: readonly ts.Statement[],
): Omit<Rebuild, 'rest'> {
  const { prebuilt, hoisted, keepsHolder, isChecked, local, call } = lift;
  const { source, value, declaration } = holder;
  const { indent, semicolon } = styleAt(source);
  const name = freeMemberName(program, 'createServer', 'buildServer');
  const isAsync = awaits(steps);
  const type = typeOf(holder);
  const first = callText(`this.${name}`, isAsync);
  const kept = prebuilt > 0 ? `${holder.name} = ${first}${semicolon}` : undefined;
  const startUp = isChecked ? startUpCheck(first + semicolon) : kept;
  const returnsAtOnce = local !== undefined && steps.length === 0 && !descendants(value).some(ts.isFunctionLike);
  const target = local ? `const ${local}` : holder.name;
  const result = `return ${local ?? holder.name}${semicolon}`;
  const visibility = inTypeScript(source) && contains(holder.owner!, call) ? 'private ' : '';
  const last = steps.at(-1);
  const initialized = ts.isPropertyDeclaration(source) ? source : undefined;
  const isArrow = last !== undefined && usesLocals(steps);
  const lastField = holder.owner!.members.findLast(ts.isPropertyDeclaration) ?? source;
  const replacesField = !keepsHolder && !last && lastField === source;
  const fields = [
    ...fieldsSetBy(steps)
      .filter((field) => field !== declaration)
      .flatMap((field) => makeReassignable(field, field.initializer !== undefined, undefined)),
    ...(declaration && (!local || (keepsHolder && initialized && last))
      ? makeReassignable(
          declaration as ts.PropertyDeclaration,
          prebuilt > 0 || (!initialized && declaration.initializer !== undefined),
          type,
        )
      : []),
    ...(declaration && !initialized && !keepsHolder && !isArrow
      ? tidied([source.getSourceFile()], removeAll([declaration]))
      : []),
  ];
  const outer = indentOf(initialized ?? ownerOf(source));
  const inner = outer + indent;
  const construction = (offset: number): Edit[] => {
    if (!initialized) return [replace((source as ts.BinaryExpression).left, target)];
    const range = { start: value.getStart(), end: value.end };
    const equals = initialized.getChildren().find(({ kind }) => kind === ts.SyntaxKind.EqualsToken)!;
    const comments = keepsHolder ? [] : commentsAround(initialized);
    return [
      ...(keepsHolder
        ? [replaceRange(source, equals.pos, range.start, kept && !last ? ` = ${first}` : '')]
        : removeAround(initialized, range, replacesField)),
      {
        ...insertAt(
          source,
          offset,
          [...comments, returnsAtOnce ? 'return ' : `${target} = `].map((line) => `\n${inner}${line}`).join(''),
        ),
        moves: range,
      },
      ...nest(source, range).map((edit) => (edit.nests ? { ...edit, start: offset, end: offset } : edit)),
      insertAt(source, offset, semicolon),
    ];
  };
  const afterSteps = last ? [...closeGaps(hoisted), ...carry(hoisted, endWithComments(last), '')] : [];

  if (isArrow) {
    const head = `this.${name} = ${isAsync ? 'async ' : ''}() => {`;
    const edits = gather(steps, { head, last: result, tail: `}${semicolon}${startUp ? `\n${startUp}` : ''}` });
    // An initializer's value goes in right after the head.
    const opening = edits.find(({ text }) => text.endsWith(head))!;
    const others = edits.filter((edit) => edit !== opening);
    const mark = ts.isConstructorDeclaration(ownerOf(last)) ? '' : '!';
    const text = `${mark ? '' : 'readonly '}${name}${mark}: () => ${isAsync ? `Promise<${type}>` : type}`;
    const takesPlace = declaration && !keepsHolder && !initialized && inTypeScript(source);
    const declared = takesPlace
      ? [replace(declaration, `${visibility}${text}${semicolon}`)]
      : keepsHolder
        ? declareField(holder, text, visibility)
        : initialized && inTypeScript(source)
          ? [insertAt(source, topOf(source), `${outer}${visibility}${text}${semicolon}\n`)]
          : [];
    return {
      first,
      isAsync,
      fix: [opening, ...construction(opening.start), ...others, ...afterSteps, ...fields, ...declared],
    };
  }

  const offset = endWithComments(last ? ownerOf(last) : lastField);
  const modifiers = `${visibility}${isAsync ? 'async ' : ''}`;
  const isSpacious = steps.some((step) => step.getText().includes('\n'));
  const staysBehind = startUp !== undefined || hoisted.length > 0;
  const gap = !replacesField ? '\n\n' : isSetApart(initialized!) ? '' : '\n';
  const emptied = last && !staysBehind ? emptiedConstructor(steps) : undefined;
  return {
    first,
    isAsync,
    fix: [
      ...fields,
      ...(emptied ?? []),
      ...closeGaps(steps.filter((step) => step !== last || !staysBehind)),
      ...(last && staysBehind ? leaveInPlace(last, startUp) : []),
      ...afterSteps,
      insertAt(source, offset, `${emptied ? '' : gap + outer}${modifiers}${name}()${returnTypeOf(type, isAsync)} {`),
      ...construction(offset),
      ...carry(steps, offset, ''),
      insertAt(source, offset, `${isSpacious ? '\n' : ''}${returnsAtOnce ? '' : `\n${inner}${result}`}\n${outer}}`),
    ],
  };
}

function leaveInPlace(last: ts.Statement, startUp: string | undefined): Edit[] {
  return startUp ? [insertAt(last, endWithComments(last), startUp.replace(/^/gm, indentOf(last)))] : closeGaps([last]);
}
