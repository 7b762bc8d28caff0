// Uses of members that SDK v2 has dropped, hidden or given other arguments.
import type { Value } from '../../src/analysis/flow/cells.js';
import type { Program } from '../../src/mcp/program.js';
import { literalOf } from '../../src/mcp/sdk/context-reads.js';
import { isPrivateHandle, isRegisteredHandler } from '../../src/mcp/sdk/internals-model.js';
import { configTypeIn, signatureCastOf } from '../../src/mcp/sdk/method-casts.js';
import { prototypePatchesOf } from '../../src/mcp/sdk/patches.js';
import { PRIVATE_METHODS, privateReadsOf } from '../../src/mcp/sdk/private-members.js';
import { differencesOf, isKept } from '../../src/mcp/sdk/private-uses.js';
import { hasRole, isV1Object } from '../../src/mcp/sdk/roles.js';
import { isV1 } from '../../src/mcp/sdk/routes.js';
import { constructionsOf, serversIn } from '../../src/mcp/serving.js';
import { groupBy } from '../../src/engine/collections.js';
import { isIgnoredByComment } from '../../src/engine/ignore-comments.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import {
  excerpt,
  fileOf,
  invocationOf,
  isAccess,
  isWritten,
  keyOf,
  literalText,
  outermost,
} from '../../src/engine/syntax/nodes.js';

export type Found = [node: ts.Node, reason: string, message: string];

const CHANGED_METHODS = /^(tool|prompt|resource|register(Tool|Prompt)|set(Request|Notification)Handler)$/;

const hasMethod = (owner: Value, name: string): boolean =>
  hasRole(owner, 'mcp-server') !== /^set(Request|Notification)Handler$/.test(name);

function handleMembers(program: Program): Found[] {
  return program
    .readsOf('handler', 'callback', 'inputSchema', 'outputSchema', 'argsSchema')
    .flatMap(({ node, key, receiver }): Found[] => {
      const handle = program
        .withRole(receiver, 'registered')
        .find((value) => isV1(value.module) && !isPrivateHandle(value));
      const isSame = key === 'handler' && !isWritten(node);
      return handle && !isSame
        ? [
            [
              node,
              'registered-member',
              `${excerpt(node)} is different in SDK v2, which does not see it being replaced either. Keep your own reference, and change the ${handle.path[0]} with \`update()\`.`,
            ],
          ]
        : [];
    });
}

/** A context that the code makes up has the layout of v1, and the handler that gets it cannot be told. */
function madeUpContexts(program: Program): Found[] {
  const { flow } = program;
  if (program.readsOf('handler').length === 0) return [];
  return program.invocations.flatMap((call): Found[] => {
    const context = call.arguments?.[1];
    const isMadeUp =
      context &&
      !program.inTest(call) &&
      flow.valuesOf(call.expression).some((callee) => isRegisteredHandler(callee) && isV1(callee.module)) &&
      flow.valuesOf(context).some((value) => literalOf(value) && !program.inTest(value.node!));
    const advice =
      'is given a context of your own making, and that of SDK v2 is laid out differently. Call the function that you registered.';
    return isMadeUp ? [[call, 'registered-member', `${excerpt(call.expression)} ${advice}`]] : [];
  });
}

/** One finding for each member and file, at the first place that has not been let through. */
function changedPrivateMembers(program: Program): Found[] {
  const isChecked = (node: ts.Node): boolean => isIgnoredByComment(node.getSourceFile(), node.getStart(), 'v1-only');
  const open = privateReadsOf(program, isV1).filter(({ node }) => !isChecked(node));
  const gone = open
    .filter((read) => !isKept(program, read))
    .map(({ node, key }) => ({
      node,
      member: key,
      message: `\`${key}\` is private to SDK v1, and v2 is different inside. Use the public API, such as the handle that \`registerTool\` returns.`,
    }));
  const misused = (open.length > 0 ? differencesOf(program) : [])
    .filter(({ node }) => !isChecked(node) && open.some((read) => program.inGroupOf(read.node, node)))
    .map(({ node, member, why }) => ({ node, member, message: `${excerpt(node)} ${why}.` }));
  return [...groupBy([...gone, ...misused], ({ node, member }) => `${fileOf(node)} ${member}`).values()].map(
    ([first]) => [first!.node, 'private-member', first!.message],
  );
}

export const privateMembers = (program: Program): Found[] => [
  ...handleMembers(program),
  ...madeUpContexts(program),
  ...changedPrivateMembers(program),
  ...prototypePatchesOf(program)
    .filter(({ module }) => isV1(module))
    .map(({ node }): Found => [
      node,
      'patched-sdk',
      `${excerpt(node)} changes a class of SDK v1, and v2 calls its methods differently or not at all. Wrap your own handlers instead.`,
    ]),
];

export function changedMethods(program: Program): Found[] {
  return program.flow.reads.flatMap(({ node, key, receiver }): Found[] => {
    const owners = CHANGED_METHODS.test(key) && !program.inTest(node) ? program.flow.lineageOf(receiver) : [];
    if (!owners.some((owner) => isV1Object(owner) && hasMethod(owner, key))) return [];
    const isRenamed = !key.startsWith('register');
    if (
      isRenamed &&
      owners.some(({ kind, declared, node: type }) => kind === 'shape' && declared.has(key) && !program.inTest(type!))
    )
      return [
        [
          node,
          'own-server-type',
          `${excerpt(node)} is declared by a type of your own, as SDK v1 had it. Use the SDK's type there.`,
        ],
      ];
    const cast = signatureCastOf(outermost(node));
    const isSpelledOut = cast?.type.parameters.some(
      ({ type }) => type && !/^(any|unknown|string)(\[\])?$/.test(type.getText()),
    );
    if (cast && isSpelledOut && (isRenamed || !configTypeIn(cast)))
      return [[node, 'own-server-type', `${excerpt(node)} is cast to the signature that SDK v1 had. Remove the cast.`]];
    const isCalled = isAccess(node) && invocationOf(node) !== undefined;
    return isCalled || (!isRenamed && ts.isTypeOfExpression(node.parent))
      ? []
      : [
          [
            node,
            'indirect-method',
            `${excerpt(node)} is replaced or passed around, and its arguments are different in SDK v2. Call it directly.`,
          ],
        ];
  });
}

/** An `McpServer` of SDK v2 answers the lists of every capability that it declares, before any fallback is asked. */
export function fallbacks(program: Program): Found[] {
  const declaresLists = (server: Value): boolean =>
    constructionsOf(program, server).some(
      ({ arguments: given }) =>
        given?.[1] && program.flow.lineageOf(given[1]).some(({ declared }) => declared.has('capabilities')),
    );
  return program
    .readsOf('fallbackRequestHandler')
    .filter(({ receiver }) =>
      serversIn(program, receiver).some(
        (server) => hasRole(server, 'mcp-server') && isV1(server.module) && declaresLists(server),
      ),
    )
    .map(({ node }) => [
      node,
      'shadowed-fallback',
      'In SDK v2 an `McpServer` answers for the tools, prompts and resources that it declares, so this fallback would not get those requests. Use the low-level `Server`.',
    ]);
}

/** `registerTool` and `registerPrompt` return a handle in both SDKs. */
const isReturnTypeOfKept = ({ parent }: ts.Node, method: string): boolean =>
  method.startsWith('register') && ts.isTypeReferenceNode(parent) && parent.typeName.getText() === 'ReturnType';

export function inDeclarations(program: Program): Found[] {
  const { flow } = program;
  return program.nodes.flatMap((node): Found[] => {
    const isMember =
      (ts.isMethodDeclaration(node) || ts.isPropertyDeclaration(node)) &&
      ts.isClassLike(node.parent) &&
      (CHANGED_METHODS.test(keyOf(node) ?? '') || PRIVATE_METHODS.test(keyOf(node) ?? ''));
    if (
      isMember &&
      flow.lineageOf(flow.slot('this', node.parent)).some((base) => isV1Object(base) && hasMethod(base, keyOf(node)!))
    )
      return [
        [
          node,
          'indirect-method',
          `This class overrides \`${keyOf(node)}\`, whose arguments are different in SDK v2. Move what it adds into a wrapper around the handlers.`,
        ],
      ];
    const key =
      ts.isIndexedAccessTypeNode(node) && ts.isLiteralTypeNode(node.indexType)
        ? literalText(node.indexType.literal)
        : undefined;
    if (
      key &&
      CHANGED_METHODS.test(key) &&
      !isReturnTypeOfKept(node, key) &&
      flow.lineageOf((node as ts.IndexedAccessTypeNode).objectType).some(isV1Object)
    )
      return [
        [
          node,
          'own-server-type',
          `${excerpt(node)} takes its type from a method that is different in SDK v2. Write the type out.`,
        ],
      ];
    const isProtocol =
      ts.isExpressionWithTypeArguments(node) &&
      flow.valuesOf(node.expression).some(({ module, path }) => isV1(module) && path.at(-1) === 'Protocol');
    return isProtocol
      ? [
          [
            node,
            'indirect-method',
            '`Protocol` has other type parameters and abstract members in SDK v2. Extend `Server` or `Client`.',
          ],
        ]
      : [];
  });
}
