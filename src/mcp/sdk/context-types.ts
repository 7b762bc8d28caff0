// The types that describe a handler context with the members of SDK v1.
import { ts } from '../../engine/syntax/compiler.js';
import { fileOf, hasModifier, inTypeScript, keyOf, literalText } from '../../engine/syntax/nodes.js';
import { commentsWithin } from '../../engine/syntax/rewrite.js';
import { ANY_KEY, type Value } from '../../analysis/flow/cells.js';
import type { Program } from '../program.js';
import { CONTEXT_KEYS, hasMoved, isContextKey } from './context-keys.js';
import { hasRole } from './roles.js';

export type OwnType = ts.InterfaceDeclaration | ts.TypeLiteralNode;

/** A type of the project's own, such as `{ signal: AbortSignal }`. */
export const listsMovedMembers = ({ kind, declared }: Value): boolean =>
  kind === 'shape' && [...declared].some(hasMoved);

/** Whether an object, or a type, has a member under this key. `Record<string, any>` fits either layout. */
export const describes = ({ declared, members }: Value, key: string): boolean =>
  declared.has(key) ||
  [...(members.get(ANY_KEY)?.sources ?? [])].some(({ node }) => node?.kind !== ts.SyntaxKind.AnyKeyword);

/** The users of a library build objects of the types that it exports. */
function isPublished({ project }: Program, type: OwnType): boolean {
  const { manifest } = project.packageOf(fileOf(type));
  const declaration = ts.isTypeAliasDeclaration(type.parent) ? type.parent : type;
  return hasModifier(declaration, ts.SyntaxKind.ExportKeyword) && ('exports' in manifest || 'types' in manifest);
}

/** `http` is missing on stdio, so its members have to be optional. The type of `requestInfo` is replaced. */
const canMove = (member: ts.TypeElement): boolean =>
  (CONTEXT_KEYS.get(keyOf(member)!)!.group === 'mcpReq' || member.questionToken !== undefined) &&
  (keyOf(member) !== 'requestInfo' || commentsWithin(member).length === 0);

/** Whether the members that a type lists can be gathered under `mcpReq` and `http`. */
export function canRegroupType(program: Program, shape: Value): boolean {
  const type = shape.node!;
  if (!listsMovedMembers(shape) || !inTypeScript(type) || program.project.isIgnored(fileOf(type))) return false;
  if (!ts.isTypeLiteralNode(type) && !(ts.isInterfaceDeclaration(type) && !type.heritageClauses)) return false;
  return (
    !isPublished(program, type) &&
    type.members.every((member) => !/^(mcpReq|http|)$/.test(keyOf(member) ?? '')) &&
    type.members.filter((member) => hasMoved(keyOf(member))).every(canMove)
  );
}

/** The keys of `Pick<RequestHandlerExtra, 'signal' | 'requestId'>`, where that can be written for SDK v2. */
export function pickedKeysOf({ flow }: Program, node: ts.Node): string[] | undefined {
  const [whole, picked] =
    (ts.isTypeReferenceNode(node) && node.typeName.getText() === 'Pick' && node.typeArguments) || [];
  if (!whole || !picked || commentsWithin(node).length > 0) return undefined;
  const keys = (ts.isUnionTypeNode(picked) ? picked.types : [picked]).map((key) =>
    ts.isLiteralTypeNode(key) ? literalText(key.literal) : undefined,
  );
  const isOfSdk = ts.isTypeReferenceNode(whole) && flow.valuesOf(whole).every((type) => hasRole(type, 'context'));
  return isOfSdk && keys.every(isContextKey) ? (keys as string[]) : undefined;
}
