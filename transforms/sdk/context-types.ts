// The types that describe the handler context follow it to SDK v2.
import type { Program } from '../../src/mcp/program.js';
import { CONTEXT_KEYS, hasMoved } from '../../src/mcp/sdk/context-keys.js';
import { contextLimitsOf } from '../../src/mcp/sdk/context-limits.js';
import { pickedKeysOf, type OwnType } from '../../src/mcp/sdk/context-types.js';
import { CLIENT, SERVER } from '../../src/mcp/sdk/routes.js';
import { groupBy, memoize } from '../../src/engine/collections.js';
import type { Edit } from '../../src/engine/edits.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { requestImport, type ImportRequest } from '../../src/engine/syntax/imports.js';
import { excerpt, fileOf, keyOf, literalText } from '../../src/engine/syntax/nodes.js';
import {
  endWithComments,
  insertAt,
  removeRange,
  replace,
  replaceRange,
  wrap,
} from '../../src/engine/syntax/rewrite.js';
import { indentOf, quoted, startsLine, styleAt } from '../../src/engine/syntax/style.js';
import { fixed, type Observation } from '../../src/engine/transform.js';
import { requestClassAt } from './context-edits.js';
import { MESSAGES } from './context-messages.js';

/** Every type that names `RequestHandlerExtra` directly. */
export function namedTypes(program: Program): ts.Node[] {
  return program.nodes.filter((node) => {
    if (ts.isImportTypeNode(node)) return node.qualifier?.getText() === 'RequestHandlerExtra';
    const name = ts.isTypeReferenceNode(node)
      ? node.typeName
      : ts.isExpressionWithTypeArguments(node)
        ? node.expression
        : undefined;
    return name !== undefined && program.sdkNameOf(name) === 'RequestHandlerExtra';
  });
}

export function contextType(program: Program, near: ts.Node): ImportRequest {
  const isClient =
    ts.isTypeReferenceNode(near) &&
    near.typeArguments?.[0] &&
    program.sdkNameOf((near.typeArguments[0] as ts.TypeReferenceNode).typeName ?? near) === 'ClientRequest';
  return isClient
    ? requestImport(near, CLIENT, 'ClientContext', true)
    : requestImport(near, SERVER, 'ServerContext', true);
}

function regroupIndexedType(node: ts.IndexedAccessTypeNode): Observation[] {
  const moved = CONTEXT_KEYS.get((ts.isLiteralTypeNode(node.indexType) && literalText(node.indexType.literal)) || '');
  if (!moved) return [];
  const [group, key] = [moved.group, moved.key].map((name) => quoted(styleAt(node), name));
  const fix =
    moved.group === 'http'
      ? wrap(node.objectType, 'NonNullable<', `[${group}]>`)
      : [insertAt(node, node.objectType.end, `[${group}]`)];
  return [fixed(node, MESSAGES['derived-type'](excerpt(node)), [...fix, replace(node.indexType, key!)])];
}

export const picksOf = memoize((program: Program): ts.TypeReferenceNode[] =>
  program.nodes
    .filter(ts.isTypeReferenceNode)
    .filter((node) => pickedKeysOf(program, node)?.some(hasMoved) && contextLimitsOf(program).holds(node)),
);

/** It picks as little as before, so that an object which a test builds still has all that the type asks for. */
function regroupPick(program: Program, node: ts.TypeReferenceNode, isNamed: boolean): Observation {
  const [whole] = node.typeArguments!;
  const imported = isNamed ? [contextType(program, whole!)] : [];
  const type = imported[0]?.local ?? whole!.getText();
  const text = (key: string): string => quoted(styleAt(node), key);
  const groups = groupBy(pickedKeysOf(program, node)!, (key) => CONTEXT_KEYS.get(key)?.group ?? key);
  const members = [...groups].map(([group, keys]) =>
    group === 'mcpReq'
      ? `mcpReq: Pick<${type}[${text(group)}], ${keys.map((key) => text(CONTEXT_KEYS.get(key)!.key)).join(' | ')}>`
      : `${group}?: ${type}[${text(group)}]`,
  );
  return fixed(node, MESSAGES['derived-type'](excerpt(node)), [
    ...imported,
    replace(node, `{ ${members.join('; ')} }`),
  ]);
}

/** Where a member begins, with the comments on the lines above it. */
const startWithComments = (member: ts.Node): number =>
  ts.getLeadingCommentRanges(member.getSourceFile().text, member.pos)?.[0]?.pos ?? member.getStart();

/** The member under its v2 name, with its comments. */
function renamedMember(member: ts.TypeElement): string {
  const { text } = member.getSourceFile();
  const { key } = CONTEXT_KEYS.get(keyOf(member)!)!;
  const { name, type } = member as ts.PropertySignature;
  const rest =
    key === 'req' && type
      ? `?: ${requestClassAt(member)}${text.slice(type.end, endWithComments(member))}`
      : text.slice(name.end, endWithComments(member));
  return text.slice(startWithComments(member), name.getStart()) + key + rest;
}

function regroupOwnType({ members }: OwnType): Edit[] {
  const moved = members.filter((member) => hasMoved(keyOf(member)));
  const separator = /[;,]$/.exec(members[0]!.getText())?.[0] ?? '';
  return [...groupBy(moved, (member) => CONTEXT_KEYS.get(keyOf(member)!)!.group)].flatMap(([group, parts]) => {
    const [first, ...others] = parts as [ts.TypeElement, ...ts.TypeElement[]];
    const [line, { indent }] = [`\n${indentOf(first)}`, styleAt(first)];
    const texts = parts.map(renamedMember);
    const list = startsLine(first)
      ? `{${`${line}${texts.join(line)}`.replaceAll('\n', `\n${indent}`)}${line}}`
      : `{ ${texts.join(' ').replace(/[;,]$/, '')} }`;
    const isLast = members.every((member) => member.pos <= first.pos || parts.includes(member));
    const text = `${group}${group === 'http' ? '?' : ''}: ${list}${isLast && !startsLine(first) ? '' : separator}`;
    return [
      replaceRange(first, startWithComments(first), endWithComments(first), text),
      ...others.map((member) => removeRange(member, startWithComments(member), endWithComments(member))),
    ];
  });
}

export function regroupedTypes(program: Program, applies: (node: ts.Node) => boolean): Observation[] {
  const { uses, holds } = contextLimitsOf(program);
  const named = namedTypes(program).filter(applies);
  const picks = picksOf(program).filter(applies);
  return [
    ...program.nodes
      .filter(ts.isIndexedAccessTypeNode)
      .filter((node) => applies(node) && holds(node.objectType))
      .flatMap(regroupIndexedType),
    ...picks.map((node) => regroupPick(program, node, named.includes(node.typeArguments![0]!))),
    ...uses.ownTypes
      .map(({ node }) => node as OwnType)
      .filter((node) => applies(node) && program.graph.usesV1(fileOf(node)))
      .map((node) => fixed(node, MESSAGES['own-type'](), regroupOwnType(node))),
    ...named
      .filter((node) => !picks.includes(node.parent as ts.TypeReferenceNode))
      .map((node) => {
        const type = contextType(program, node);
        return fixed(node, MESSAGES.type('`RequestHandlerExtra`', type.name), [type, replace(node, type.local)]);
      }),
  ];
}
