// Whether statements keep their meaning and their types inside a function.
import { isConstOrImport, narrowedIn } from '../../../src/analysis/narrowing.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  contains,
  descendants,
  hasModifier,
  inTypeScript,
  invocationOf,
  isArgument,
  isInvocation,
  isRepeatable,
  isWritten,
  outermost,
  ownerOf,
} from '../../../src/engine/syntax/nodes.js';
import { commentsWithin, endWithComments } from '../../../src/engine/syntax/rewrite.js';
import { bindingOf, isUseOfBinding, usesArguments } from '../../../src/engine/syntax/scopes.js';
import { startsLine } from '../../../src/engine/syntax/style.js';
import { Blocker, blockerAt } from './blocker.js';

/** Whether a node acts outside its statement: a `return`, a `yield`, a `break`, a `continue` or a hoisted `var`. */
function escapesStatement(statement: ts.Node, node: ts.Node): boolean {
  if (ts.isReturnStatement(node) || ts.isYieldExpression(node)) return true;
  if (ts.isVariableDeclarationList(node)) return !(node.flags & ts.NodeFlags.BlockScoped) && node.parent !== statement;
  if (!ts.isBreakOrContinueStatement(node)) return false;
  const target = ts.findAncestor(node, (outer) => ts.isIterationStatement(outer, false) || ts.isSwitchStatement(outer));
  return node.label !== undefined || !target || !contains(statement, target);
}

/** `exported` is the one statement that may say `export`. */
export function immovableIn(statements: readonly ts.Statement[], exported: ts.Node | undefined): Blocker | undefined {
  const found = statements.find(
    (statement) =>
      (statement !== exported && hasModifier(statement, ts.SyntaxKind.ExportKeyword)) ||
      !startsLine(statement) ||
      usesArguments(statement) ||
      descendants(statement, true).some(
        (node) => escapesStatement(statement, node) || node.kind === ts.SyntaxKind.SuperKeyword,
      ),
  );
  return blockerAt('immovable', found);
}

const keepsNarrowing = (node: ts.Node): boolean => {
  const binding = bindingOf(node);
  const isParameter = binding?.declarations.every((declared) =>
    ts.findAncestor(declared, (outer) => (ts.isStatement(outer) ? 'quit' : ts.isParameter(outer))),
  );
  return isConstOrImport(node) || (isParameter === true && !binding!.references.some(isWritten));
};

/** Whether the code around a node compiles whatever the node's type is. */
function takesAnyType(node: ts.Node): boolean {
  const { parent } = outermost(node);
  return (
    outermost(node) !== node ||
    invocationOf(node) !== undefined ||
    ts.isIfStatement(parent) ||
    ts.isTemplateSpan(parent) ||
    ts.isPrefixUnaryExpression(parent) ||
    (ts.isConditionalExpression(parent) && parent.condition === node) ||
    (ts.isBinaryExpression(parent) &&
      parent.left === node &&
      /^([=!]==?|\?\?|\|\||&&|=)$/.test(parent.operatorToken.getText()))
  );
}

export const isEnvironmentRead = (node: ts.Node): boolean => /^process\.env(\.\w+|\[[^\]]+\])$/.test(node.getText());

/** A `let` whose type, where it is read, comes from what was last assigned. */
function isNarrowedByAssignment(node: ts.Node, code: readonly ts.Node[]): boolean {
  const binding = isUseOfBinding(node) && !isWritten(node) ? bindingOf(node)! : undefined;
  const [declaration] = binding?.declarations ?? [];
  if (!declaration || !ts.isVariableDeclaration(declaration) || ownerOf(declaration) !== ownerOf(node)) return false;
  const isInside = (other: ts.Node): boolean => code.some((part) => contains(part, other));
  if (
    isConstOrImport(node) ||
    isInside(declaration) ||
    binding!.references.some((other) => isWritten(other) && isInside(other))
  )
    return false;
  const { type, initializer } = declaration;
  const isSometimes = (write: ts.Node): boolean =>
    ts.findAncestor(
      write,
      (outer) =>
        ts.isIfStatement(outer) &&
        !outer.elseStatement &&
        !contains(outer, node) &&
        !outer.expression.getText().includes(binding!.name),
    ) !== undefined;
  const staysWide = !initializer && binding!.references.filter(isWritten).every(isSometimes);
  return type
    ? ts.isUnionTypeNode(type) && !staysWide
    : !initializer || /^(null|undefined|\[\])$/.test(initializer.getText());
}

/** The reads that would lose their narrowed type inside a function. For `process.env`, a `!` restores it. */
export function widenedIn(code: readonly ts.Node[]): ts.Node[] {
  if (!inTypeScript(code[0]!)) return [];
  const isOwn = (node: ts.Node): boolean =>
    bindingOf(node)?.declarations.every((declared) => code.some((part) => contains(part, declared))) ?? false;
  return [
    ...narrowedIn(code, true).filter(
      (node) => !keepsNarrowing(node) && !isOwn(node) && node.getText() !== 'process.env',
    ),
    ...code.flatMap((part) => descendants(part, true)).filter((node) => isNarrowedByAssignment(node, code)),
  ].filter((node) => !takesAnyType(node));
}

/** A member that is read whenever `value` runs, and before it calls anything. A constant can hold it, with its narrowed type. */
export function canBeReadFirst(node: ts.Node, value: ts.Node): boolean {
  const isPassed = (part: ts.Node): boolean =>
    part === value ||
    (((isArgument(part) && !ts.isOptionalChain(part.parent)) ||
      ts.isPropertyAssignment(part.parent) ||
      ts.isObjectLiteralExpression(part.parent) ||
      ts.isAwaitExpression(part.parent)) &&
      isPassed(part.parent));
  return (
    ts.isPropertyAccessExpression(node) &&
    isRepeatable(node) &&
    isPassed(node) &&
    !descendants(value, true).some((part) => isInvocation(part) && part.end <= node.pos)
  );
}

/** Whether the code needs an arrow function. A function declaration loses narrowed types, and has its own `this`. */
export const needsArrow = (code: readonly ts.Node[]): boolean =>
  narrowedIn(code, false).some(keepsNarrowing) ||
  code.flatMap((part) => descendants(part)).some(({ kind }) => kind === ts.SyntaxKind.ThisKeyword);

export const awaits = (code: readonly ts.Node[]): boolean =>
  code
    .flatMap((part) => descendants(part, true))
    .some((node) => ts.isAwaitExpression(node) || (ts.isForOfStatement(node) && node.awaitModifier !== undefined));

/** Whether each name in an expression would mean the same at another place of its file. */
export function meansTheSameAt(expression: ts.Node, place: ts.Node): boolean {
  const scopeOf = (declaration: ts.Node): ts.Node =>
    ts.findAncestor(
      declaration.parent,
      (outer) => ts.isBlock(outer) || ts.isFunctionLike(outer) || ts.isSourceFile(outer) || ts.isCaseBlock(outer),
    )!;
  const thisOf = (node: ts.Node): ts.Node | undefined => ts.findAncestor(node, ts.isClassLike);
  const names = descendants(expression).filter(
    (node) =>
      ts.isIdentifier(node) && !bindingOf(node)?.declarations.every((declared) => contains(expression, declared)),
  );
  const others = descendants(place.getSourceFile()).filter(
    (node) => ts.isIdentifier(node) && bindingOf(node) && !isUseOfBinding(node),
  );
  const isHidden = (name: ts.Node): boolean =>
    others.some(
      (other) =>
        other.getText() === name.getText() &&
        contains(scopeOf(other.parent), place) &&
        !contains(scopeOf(other.parent), expression),
    );
  return (
    expression.getSourceFile() === place.getSourceFile() &&
    thisOf(expression) === thisOf(place) &&
    !usesArguments(expression) &&
    names
      .filter(isUseOfBinding)
      .every((name) => contains(scopeOf(bindingOf(name)!.declarations[0]!), place) && !isHidden(name))
  );
}

/** A statement that can be written out again somewhere else. */
export const isShortCall = (step: ts.Statement): step is ts.ExpressionStatement =>
  ts.isExpressionStatement(step) &&
  !step.getFullText().trim().includes('\n') &&
  commentsWithin(step).length === 0 &&
  endWithComments(step) === step.end &&
  !descendants(step).some(ts.isFunctionLike);
