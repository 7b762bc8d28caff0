// The edits that move the building of a server out of a constructor, and into a method that assigns the field.
import type { Edit } from '../../src/engine/edits.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { carry, closeGaps, gather, nest } from '../../src/engine/syntax/gather.js';
import { contains, descendants, inTypeScript, ownerOf } from '../../src/engine/syntax/nodes.js';
import { endWithComments, insertAt, removeRange, replace, replaceRange } from '../../src/engine/syntax/rewrite.js';
import { bindingOf, firstFreeName, isUseOfBinding } from '../../src/engine/syntax/scopes.js';
import { indentOf, styleAt } from '../../src/engine/syntax/style.js';
import type { Program } from '../../src/mcp/program.js';
import type { Build } from './facts/build.js';
import { fieldsSetBy, typeOf, type Holder } from './facts/holder.js';
import { awaits } from './facts/movable.js';
import { called, returnTypeOf, type Rebuild } from './lift.js';

export function freeMemberName(program: Program, ...candidates: string[]): string {
  const isTaken = (name: string): boolean =>
    program
      .readsOf(name)
      .some(({ node }) => ts.isPropertyAccessExpression(node) && node.expression.kind === ts.SyntaxKind.ThisKeyword) ||
    program.declaresMethod(name);
  return firstFreeName(candidates, isTaken);
}

/** Declares a field after the holder's. */
export function declareField({ declaration }: Holder, text: string): Edit[] {
  if (!declaration || !inTypeScript(declaration)) return [];
  return [
    insertAt(
      declaration,
      endWithComments(declaration),
      `\n${indentOf(declaration)}private ${text}${styleAt(declaration).semicolon}`,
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

/** The compiler no longer sees the constructor assign these. */
function reassignable(field: ts.PropertyDeclaration, isSetInConstructor: boolean, type: string | undefined): Edit[] {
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

/** `steps` are those of the function that assigns the field, or of the constructor if an initializer does. */
export function liftField(
  program: Program,
  build: Build,
  holder: Holder,
  steps: readonly ts.Statement[],
): Omit<Rebuild, 'rest'> {
  const { prebuilt, hoisted } = build;
  const { source, value, declaration } = holder;
  const { indent, semicolon } = styleAt(source);
  const name = freeMemberName(program, 'createServer', 'buildServer');
  const isAsync = awaits(steps);
  const type = typeOf(holder);
  const first = called(`this.${name}`, isAsync);
  const startUp = prebuilt > 0 ? `${holder.name} = ${first}${semicolon}` : undefined;
  const result = `return ${holder.name}${semicolon}`;
  const last = steps.at(-1);
  const initialized = ts.isPropertyDeclaration(source) ? source : undefined;
  const fields = [
    ...fieldsSetBy(steps)
      .filter((field) => field !== declaration)
      .flatMap((field) => reassignable(field, field.initializer !== undefined, undefined)),
    ...(declaration
      ? reassignable(
          declaration as ts.PropertyDeclaration,
          prebuilt > 0 || (!initialized && declaration.initializer !== undefined),
          type,
        )
      : []),
  ];
  const outer = indentOf(initialized ?? ownerOf(source));
  const inner = outer + indent;
  const construction = (offset: number): Edit[] => {
    if (!initialized) return [replace((source as ts.BinaryExpression).left, holder.name)];
    const range = { start: value.getStart(), end: value.end };
    const equals = initialized.getChildren().find(({ kind }) => kind === ts.SyntaxKind.EqualsToken)!;
    return [
      replaceRange(source, equals.pos, range.start, startUp && !last ? ` = ${first}` : ''),
      { ...insertAt(source, offset, `\n${inner}${holder.name} = `), moves: range },
      ...nest(source, range).map((edit) => (edit.nests ? { ...edit, start: offset, end: offset } : edit)),
      insertAt(source, offset, semicolon),
    ];
  };
  const afterSteps = last ? [...closeGaps(hoisted), ...carry(hoisted, endWithComments(last), '')] : [];

  if (last && usesLocals(steps)) {
    const head = `this.${name} = ${isAsync ? 'async ' : ''}() => {`;
    const edits = gather(steps, { head, last: result, tail: `}${semicolon}${startUp ? `\n${startUp}` : ''}` });
    // An initializer's value goes in right after the head.
    const opening = edits.find(({ text }) => text.endsWith(head))!;
    const others = edits.filter((edit) => edit !== opening);
    const mark = ts.isConstructorDeclaration(ownerOf(last)) ? '' : '!';
    const declared = declareField(
      holder,
      `${mark ? '' : 'readonly '}${name}${mark}: () => ${isAsync ? `Promise<${type}>` : type}`,
    );
    return {
      first,
      isAsync,
      fix: [opening, ...construction(opening.start), ...others, ...afterSteps, ...fields, ...declared],
    };
  }

  const offset = endWithComments(
    last ? ownerOf(last) : (holder.owner!.members.findLast(ts.isPropertyDeclaration) ?? source),
  );
  const modifiers = `${inTypeScript(source) ? 'private ' : ''}${isAsync ? 'async ' : ''}`;
  const isSpacious = steps.some((step) => step.getText().includes('\n'));
  const staysBehind = startUp !== undefined || hoisted.length > 0;
  return {
    first,
    isAsync,
    fix: [
      ...fields,
      ...closeGaps(steps.filter((step) => step !== last || !staysBehind)),
      ...(last && staysBehind ? leaveInPlace(last, startUp) : []),
      ...afterSteps,
      insertAt(source, offset, `\n\n${outer}${modifiers}${name}()${returnTypeOf(type, isAsync)} {`),
      ...construction(offset),
      ...carry(steps, offset, ''),
      insertAt(source, offset, `${isSpacious ? '\n' : ''}\n${inner}${result}\n${outer}}`),
    ],
  };
}

function leaveInPlace(last: ts.Statement, startUp: string | undefined): Edit[] {
  return startUp ? [insertAt(last, endWithComments(last), indentOf(last) + startUp)] : closeGaps([last]);
}
