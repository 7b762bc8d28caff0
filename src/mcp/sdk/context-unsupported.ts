// The uses of a handler context that cannot be rewritten member by member.
import type { Value } from '../../analysis/flow/cells.js';
import type { Read } from '../../analysis/flow/flow.js';
import { ts } from '../../engine/syntax/compiler.js';
import {
  descendants,
  inTypeScript,
  isAccess,
  isInlineFunction,
  isWritten,
  keyOf,
  literalText,
  valueOfMember,
  valueUnder,
} from '../../engine/syntax/nodes.js';
import { bindingOf } from '../../engine/syntax/scopes.js';
import type { Program } from '../program.js';
import type { UnsupportedUse } from './context-escapes.js';
import { headerReadsOf } from './context-headers.js';
import { CONTEXT_KEYS, hasMoved, isContextKey } from './context-keys.js';
import { copiedContextOf, literalOf, type ContextReads } from './context-reads.js';
import { pickedKeysOf } from './context-types.js';

const SHARED = 'shares this place with other values, or with a type that lists its members';

function problemWithRead(uses: ContextReads, { node, key, receiver }: Read): string | undefined {
  if (!uses.isCertain(receiver, key)) return SHARED;
  if (isAccess(node)) return isWritten(node) ? 'is written to' : undefined;
  if (ts.isQualifiedName(node))
    return CONTEXT_KEYS.get(key)!.group === 'http' ? 'has a type derived from it' : undefined;
  return ts.isBindingElement(node) && (key !== 'requestInfo' || headerReadsOf(node))
    ? undefined
    : 'is destructured here';
}

/** The parameters within a fake that have no type but the one that SDK v1 gave them. */
export const untypedParametersOf = (fake: ts.ObjectLiteralExpression): ts.ParameterDeclaration[] =>
  (inTypeScript(fake) ? fake.properties.filter((member) => hasMoved(keyOf(member))) : [])
    .flatMap((member) => descendants(member))
    .filter(ts.isParameter)
    .filter(({ type, parent }) => !type && !ts.isCallExpression(parent.parent));

/** The type to write for such a parameter: `unknown`, or the name of a type of the SDK. */
export function typeOfFakeParameter({ name, parent, dotDotDotToken }: ts.ParameterDeclaration): string | undefined {
  if (dotDotDotToken) return undefined;
  if (bindingOf(name)?.references.length === 0) return 'unknown';
  const member = isInlineFunction(parent) ? parent.parent : parent;
  if (parent.parameters[0]!.name !== name) return undefined;
  return { sendNotification: 'ServerNotification', sendRequest: 'ServerRequest' }[keyOf(member) ?? ''];
}

/** The headers of `requestInfo: { headers: { … } }`, if a `Request` would give them back as they are. */
function headersOfFake(member: ts.ObjectLiteralElementLike): ts.ObjectLiteralExpression | undefined {
  const info = valueOfMember(member);
  const headers = ts.isObjectLiteralExpression(info) && info.properties.length === 1 && valueUnder(info, 'headers');
  const isPlain = (header: ts.ObjectLiteralElementLike): boolean =>
    /^[a-z\d-]+$/.test(keyOf(header) ?? '') && /^[!-~]([ -~]*[!-~])?$/.test(literalText(valueOfMember(header)) ?? '');
  return headers && ts.isObjectLiteralExpression(headers) && headers.properties.every(isPlain) ? headers : undefined;
}

function problemWithFake(program: Program, uses: ContextReads, fake: Value): string | undefined {
  const literal = literalOf(fake)!;
  const { properties } = literal;
  const isHidden = (member: ts.ObjectLiteralElementLike): boolean =>
    keyOf(member) === undefined || ts.isAccessor(member) || (keyOf(member) === 'requestInfo' && !headersOfFake(member));
  if (properties.some(isHidden)) return 'is faked here by an object that cannot be converted';
  if (untypedParametersOf(literal).some((parameter) => !typeOfFakeParameter(parameter)))
    return 'is faked here by functions that take their types from it';
  // Where a type of the project's own takes both, such an object holds options, and imitates nothing.
  const isImitation = properties
    .map(keyOf)
    .every((key) => key === 'mcpReq' || key === 'http' || (isContextKey(key) && uses.ownTypes.length === 0));
  return program.inTest(literal) || isImitation ? undefined : 'reaches the same code as this object';
}

/** The type that another one is made from by its keys. */
function operandOf(node: ts.Node): ts.Node | undefined {
  if (ts.isTypeOperatorNode(node)) return node.operator === ts.SyntaxKind.KeyOfKeyword ? node.type : undefined;
  if (ts.isIndexedAccessTypeNode(node))
    return /requestInfo|\|/.test(node.indexType.getText()) ? node.objectType : undefined;
  const name = ts.isTypeReferenceNode(node) ? node.typeName : ts.isExpressionWithTypeArguments(node) && node.expression;
  return name && /^(Pick|Omit|Partial|Required)$/.test(name.getText())
    ? (node as ts.NodeWithTypeArguments).typeArguments?.[0]
    : undefined;
}

/** For syntax that depends on the layout of an object: that object, and what the syntax does with it. */
function layoutUseAt(program: Program, node: ts.Node): [subject: ts.Node, why: string] | undefined {
  if (ts.isElementAccessExpression(node))
    return keyOf(node) === undefined ? [node.expression, 'is read by a computed key'] : undefined;
  if (ts.isObjectBindingPattern(node)) {
    const keys = node.elements.filter((element) => !element.dotDotDotToken).map(keyOf);
    const splitsGroup = keys.length < node.elements.length && keys.some(hasMoved);
    return splitsGroup || keys.includes(undefined) ? [node, 'is destructured here'] : undefined;
  }
  if (ts.isForInStatement(node)) return [node.expression, 'has its members listed'];
  if (ts.isBinaryExpression(node) && node.operatorToken.kind === ts.SyntaxKind.InKeyword) {
    const key = literalText(node.left);
    return key === undefined || hasMoved(key) ? [node.right, 'is tested with `in`'] : undefined;
  }
  if (ts.isObjectLiteralExpression(node)) {
    if (!node.properties.some(ts.isSpreadAssignment)) return undefined;
    if (node.properties.some((member) => /^(mcpReq|http)$/.test(keyOf(member) ?? '') && !isRegrouped(member)))
      return [node, 'is copied into an object with a member that SDK v2 needs for itself'];
    return node.properties.some((member) => hasMoved(keyOf(member))) && !copiedContextOf(node)
      ? [node, 'is copied with a member replaced']
      : undefined;
  }
  const operand = operandOf(node);
  return operand && !pickedKeysOf(program, node) ? [operand, 'has a type derived from it'] : undefined;
}

/** `mcpReq: { ...extra.mcpReq, signal }`, as an earlier pass wrote it. */
const isRegrouped = (member: ts.ObjectLiteralElementLike): boolean =>
  descendants(valueOfMember(member)).some((part) => isAccess(part) && keyOf(part) === keyOf(member));

/** `holds` tells whether an expression or a type stands for a context that is to be rewritten. */
export function unsupportedSyntaxOf(program: Program, holds: (node: ts.Node) => boolean): UnsupportedUse[] {
  return program.nodes.flatMap((node) => {
    const [subject, why] = layoutUseAt(program, node) ?? [];
    return subject && holds(subject) ? [{ node, why: why!, holders: [program.flow.cell(subject)] }] : [];
  });
}

export function unsupportedUsesOf(program: Program, uses: ContextReads): UnsupportedUse[] {
  const { flow } = program;
  const isShared = (node: ts.Node & { type: ts.Node }): boolean =>
    flow
      .lineageOf(node.type)
      .some(({ declared }) => [...declared].some((key) => hasMoved(key) && !uses.isCertain(node, key)));
  const isExtended = (node: ts.Node): boolean =>
    ts.isExpressionWithTypeArguments(node) &&
    flow.cell(node.expression).values.size > 0 &&
    [...flow.cell(node.expression).values].some(({ bases }) =>
      flow.valuesOf(bases).some((base) => uses.includes(base)),
    );
  return [
    ...uses.reads.map((read) => ({ node: read.node, why: problemWithRead(uses, read), holders: [read.receiver] })),
    ...uses.fakes.map((fake) => ({ node: fake.node!, why: problemWithFake(program, uses, fake) })),
    ...uses.declarations.filter(isShared).map((node) => ({ node, why: SHARED, holders: [flow.cell(node)] })),
    ...(uses.ownTypes.length > 0 ? program.nodes : [])
      .filter(isExtended)
      .map((node) => ({ node, why: 'has a type derived from it' })),
  ].filter((found): found is UnsupportedUse => found.why !== undefined);
}
