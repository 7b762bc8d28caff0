// Whether a type is proven to fit. What our checker cannot resolve is `any` to it, but not to the user's.
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  descendants,
  isAccess,
  methodCall,
  returnedBy,
  valueOfMember,
} from '../../../src/engine/syntax/nodes.js';
import { isShipped } from '../../../src/mcp/types/shipped.js';
import type { TypeCheck } from './type-check.js';

const { Any, Unknown } = ts.TypeFlags;

/** Deeper than this, no result of the SDK asks more than JSON. */
const MAX_DEPTH = 8;

/** These give back the elements of their receiver and of their list arguments. */
export const KEEPS_ELEMENTS = /^(concat|filter|reverse|slice|sort|toReversed|toSorted)$/;

export const isAny = (type: ts.Type): boolean => (type.flags & Any) !== 0;

const isTop = (type: ts.Type): boolean => (type.flags & (Any | Unknown)) !== 0;

export const isPromise = (type: ts.Type): boolean => type.getProperty('then') !== undefined;

export const membersOf = (type: ts.Type): readonly ts.Type[] => (type.isUnion() ? type.types : [type]);

/** The operands of `?:`, `||` and `??` that can be the value. */
export function alternativesOf(node: ts.Node): ts.Expression[] | undefined {
  if (ts.isConditionalExpression(node)) return [node.whenTrue, node.whenFalse];
  return ts.isBinaryExpression(node) && /^(\|\||\?\?)$/.test(node.operatorToken.getText())
    ? [node.left, node.right]
    : undefined;
}

/** What the types hold under a key. An index signature counts only where no type names the key. */
export function typesUnder({ checker }: TypeCheck, types: readonly ts.Type[], key: string): ts.Type[] {
  const members = types.flatMap(membersOf);
  const named = members.flatMap((type) => type.getProperty(key) ?? []).map((found) => checker.getTypeOfSymbol(found));
  return named.length > 0 ? named : members.flatMap((type) => type.getStringIndexType() ?? []);
}

export const elementTypesOf = ({ checker }: TypeCheck, types: readonly ts.Type[]): ts.Type[] =>
  types.flatMap(membersOf).flatMap((type) => (checker.isArrayLikeType(type) && type.getNumberIndexType()) || []);

/** Whether the `any` or `unknown` in the type of an expression or a declaration is one that the code spells out. */
export function isDeclaredTop(check: TypeCheck, node: ts.Node | undefined, seen = new Set<ts.Node>()): boolean {
  if (!node || seen.has(node)) return false;
  seen.add(node);
  const follow = (next: ts.Node | undefined): boolean => isDeclaredTop(check, next, seen);
  const isTopThere = (next: ts.Node): boolean => isTop(awaited(check, check.typeOf(next))) && follow(next);
  const { type: annotation, initializer } = node as ts.Node & { type?: ts.TypeNode; initializer?: ts.Expression };
  if (annotation)
    return (
      descendants(annotation).some(
        (part) =>
          part.kind === ts.SyntaxKind.AnyKeyword ||
          part.kind === ts.SyntaxKind.UnknownKeyword ||
          (ts.isTypeReferenceNode(part) && follow(aliasNamedBy(check, part))),
      ) && !hasUnresolvedName(check, annotation)
    );
  if (ts.isBindingElement(node)) return !initializer && follow(node.parent.parent);
  if (initializer) return follow(initializer);
  if (ts.isShorthandPropertyAssignment(node)) return follow(valueOfMember(node));
  if (ts.isParenthesizedExpression(node) || ts.isAwaitExpression(node) || ts.isNonNullExpression(node))
    return follow(node.expression);
  if (bodyOf(node)) return returnedBy(node).some(isTopThere);
  if (ts.isSpreadElement(node)) return follow(node.expression);
  // A spread has the type of the elements.
  if (ts.isArrayLiteralExpression(node)) return node.elements.some(isTopThere);
  const method = methodCall(node);
  if (method && KEEPS_ELEMENTS.test(method.name) && check.checker.isArrayType(check.typeOf(method.receiver)))
    return follow(method.receiver);
  if (isAccess(node) || ts.isCallExpression(node)) {
    if (isAny(check.typeOf(node.expression))) return follow(node.expression);
    if (ts.isCallExpression(node)) return follow(check.checker.getResolvedSignature(node)?.getDeclaration());
    return follow(check.declarationOf(node) ?? node.expression);
  }
  return ts.isIdentifier(node) ? follow(check.declarationOf(node)) : (alternativesOf(node)?.some(isTopThere) ?? false);
}

function aliasNamedBy({ checker }: TypeCheck, reference: ts.TypeReferenceNode): ts.Declaration | undefined {
  const declaration = checker.getTypeFromTypeNode(reference).aliasSymbol?.declarations?.[0];
  return declaration && !isShipped(declaration.getSourceFile()) ? declaration : undefined;
}

/** The checker has an `any` of its own for what it could not resolve. */
export const isUnresolved = ({ checker }: { checker: ts.TypeChecker }, type: ts.Type): boolean =>
  isAny(type) && type !== checker.getAnyType();

const hasUnresolvedName = (check: TypeCheck, annotation: ts.TypeNode): boolean =>
  descendants(annotation).some(
    (part) => ts.isTypeReferenceNode(part) && isUnresolved(check, check.checker.getTypeFromTypeNode(part)),
  );

export const awaited = ({ checker }: TypeCheck, type: ts.Type): ts.Type => checker.getAwaitedType(type) ?? type;

/** An interface or a class whose base is unresolved has members that we do not see. */
const hasUnresolvedBase = (check: TypeCheck, type: ts.Type): boolean =>
  (type.getSymbol()?.declarations ?? [])
    .flatMap((node) => ((ts.isInterfaceDeclaration(node) || ts.isClassLike(node)) && node.heritageClauses) || [])
    .some(({ types }) => types.some((base) => isAny(check.checker.getTypeAtLocation(base))));

/** Whether the user's compiler may see another type than ours, in a part that the targets constrain. */
export function isUncertain(
  check: TypeCheck,
  type: ts.Type,
  targets: readonly ts.Type[],
  origin: ts.Node | undefined,
  depth = 0,
): boolean {
  const { checker } = check;
  if (depth > MAX_DEPTH || targets.length === 0 || targets.some(isTop)) return false;
  if (isTop(type)) return isUnresolved(check, type) || !isDeclaredTop(check, origin);
  if (type.isUnion()) return type.types.some((member) => isUncertain(check, member, targets, origin, depth));
  if (!(type.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection))) return false;
  if (type.aliasSymbol?.declarations?.some((node) => isShipped(node.getSourceFile())) && !type.aliasTypeArguments)
    return false;
  const deeper = (part: ts.Type, wanted: readonly ts.Type[], from: ts.Node | undefined): boolean =>
    isUncertain(check, part, wanted, from, depth + 1);
  if (checker.isArrayLikeType(type))
    return elementTypesOf(check, [type]).some((element) => deeper(element, elementTypesOf(check, targets), origin));
  const accepting = targets.flatMap(membersOf).filter((target) => checker.isTypeAssignableTo(type, target));
  const wanted = accepting.length > 0 ? accepting : targets.flatMap(membersOf);
  const indexed = type.getStringIndexType();
  const wantedOfAnyKey = wanted.flatMap((target) => target.getStringIndexType() ?? []);
  return (
    hasUnresolvedBase(check, type) ||
    (indexed !== undefined && deeper(indexed, wantedOfAnyKey, origin)) ||
    type
      .getProperties()
      .some((member) =>
        deeper(checker.getTypeOfSymbol(member), typesUnder(check, wanted, member.name), member.valueDeclaration),
      )
  );
}

export const isAssignable = ({ checker }: TypeCheck, type: ts.Type, targets: readonly ts.Type[]): boolean =>
  membersOf(type).every((member) => targets.some((target) => checker.isTypeAssignableTo(member, target)));
