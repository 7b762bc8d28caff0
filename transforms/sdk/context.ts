// v1's flat handler context became `mcpReq` and `http`.
import { programOf, type Program } from '../../src/mcp/program.js';
import { CONTEXT_KEYS } from '../../src/mcp/sdk/context-keys.js';
import { contextLimitsOf, holdsV1Context, isCertain } from '../../src/mcp/sdk/context-limits.js';
import { contextReadsOf, literalOf } from '../../src/mcp/sdk/context-reads.js';
import { CLIENT, SERVER } from '../../src/mcp/sdk/routes.js';
import { unique } from '../../src/engine/collections.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { requestImport } from '../../src/engine/syntax/imports.js';
import { excerpt, fileOf, inTypeScript, isAccess, isWritten, literalText } from '../../src/engine/syntax/nodes.js';
import { insertAt, replace, wrap } from '../../src/engine/syntax/rewrite.js';
import { quoted, styleAt } from '../../src/engine/syntax/style.js';
import { fixed, type Fix, type Observation } from '../../src/engine/transform.js';
import type { Migration } from '../../src/mcp/settings.js';
import { regroup, regroupAccess } from './context-edits.js';
import { callHelper, keptFlat, namedTypes } from './context-flat.js';

function contextType(program: Program, near: ts.Node): ReturnType<typeof requestImport> {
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
  return [
    fixed(node, 'type', `${excerpt(node)} follows the member into \`${moved.group}\`.`, [
      ...fix,
      replace(node.indexType, key!),
    ]),
  ];
}

function regroupFake(program: Program, fake: ts.ObjectLiteralExpression): Observation[] {
  const fix: Fix = regroup(fake);
  if (fix.length === 0) return [];
  // With all that v1 required, it may have passed the compiler. v2 requires more.
  const isComplete = ['signal', 'requestId', 'sendRequest', 'sendNotification'].every((key) =>
    program.flow.madeBy(fake, 'object').declared.has(key),
  );
  if (isComplete && inTypeScript(fake) && !ts.isAssertionExpression(fake.parent)) {
    const type = contextType(program, fake);
    fix.push(type, insertAt(fake, fake.end, ` as unknown as ${type.local}`));
  }
  return [fixed(fake, 'fake', 'This stand-in for the handler context is regrouped like the real one.', fix)];
}

function regrouped(project: Project, program: Program, applies: (node: ts.Node) => boolean): Observation[] {
  const { reads, fakes } = contextReadsOf(program);
  const wasV1 = (node: ts.Node): boolean => applies(node) && program.graph.usesV1(fileOf(node));
  // On a server that is on v2 already, a read of a v1 member is one that an earlier migration missed.
  const moved = reads
    .filter(
      (read) =>
        wasV1(read.node) ||
        (applies(read.node) &&
          isCertain(program, read) &&
          program.withRole(read.receiver, 'context').length > 0 &&
          !isWritten(read.node)),
    )
    .map(({ node }) => node);
  const patterns = unique(moved.filter(ts.isBindingElement).map(({ parent }) => parent as ts.ObjectBindingPattern));
  return [
    ...moved
      .filter(isAccess)
      .map((access) =>
        fixed(
          access,
          'member',
          `${excerpt(access)} has moved within the handler context.`,
          regroupAccess(project, access),
        ),
      ),
    ...patterns.map((pattern) =>
      fixed(
        pattern,
        'member',
        `${excerpt(pattern)} takes members that have moved within the handler context.`,
        regroup(pattern),
      ),
    ),
    ...fakes
      .map((fake) => literalOf(fake)!)
      .filter(wasV1)
      .flatMap((fake) => regroupFake(program, fake)),
    ...contextLimitsOf(program)
      .boundaries.filter(applies)
      .map((node) =>
        fixed(
          node,
          'boundary',
          `${excerpt(node)} goes to code that expects the context of SDK v1, and is flattened for it.`,
          callHelper(project, node, 'flatContext'),
        ),
      ),
    ...program.nodes
      .filter(ts.isIndexedAccessTypeNode)
      .filter((node) => applies(node) && holdsV1Context(program, node.objectType))
      .flatMap(regroupIndexedType),
    ...namedTypes(program)
      .filter(applies)
      .map((node) => {
        const type = contextType(program, node);
        return fixed(node, 'type', `\`RequestHandlerExtra\` is now \`${type.name}\`.`, [
          type,
          replace(node, type.local),
        ]);
      }),
  ];
}

export const context: Migration = {
  id: 'context',
  after: ['tasks'],
  role: 'needed',
  run(project) {
    const program = programOf(project);
    const isFlat = (node: ts.Node): boolean => contextLimitsOf(program).flatFiles.has(fileOf(node));
    return [...regrouped(project, program, (node) => !isFlat(node)), ...keptFlat(project, program, isFlat)];
  },
};
