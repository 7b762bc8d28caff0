// Code that cannot work on SDK v2 as it stands, and that no rewrite mends.
import { builtinModules } from 'node:module';
import { ts } from 'ts-morph';
import type { Value } from '../../src/analysis/flow/cells.js';
import { GLOBAL, type Read } from '../../src/analysis/flow/flow.js';
import { HELPERS } from '../../src/analysis/helper-module.js';
import { loadsOf } from '../../src/analysis/loads.js';
import { programOf, type Program } from '../../src/analysis/program.js';
import { isFramework } from '../../src/analysis/sdk/frameworks.js';
import { hasRole, isServer } from '../../src/analysis/sdk/roles.js';
import { isSdk, isV1, packageNameOf, v1ModuleOf } from '../../src/analysis/sdk/routes.js';
import { constructionsOf, serversIn } from '../../src/analysis/sdk/serving.js';
import { basename } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import {
  excerpt,
  fileOf,
  invocationOf,
  isAccess,
  isWritten,
  keyOf,
  literalText,
  methodCall,
} from '../../src/engine/syntax/nodes.js';
import type { Observation } from '../../src/engine/transform.js';
import { hold } from '../hold.js';
import type { Migration } from '../settings.js';

type Found = [node: ts.Node, reason: string, message: string];

const CHANGED_METHODS = /^(tool|prompt|resource|register(Tool|Prompt)|set(Request|Notification)Handler)$/;
const TASK_OPTIONS = new Set(['taskStore', 'taskMessageQueue']);
const TASKS =
  'SDK v2 has no built-in tasks. Remove them, or move them to the `io.modelcontextprotocol/tasks` extension.';

const isV1Object = (value: Value): boolean => isV1(value.module) && (isServer(value) || hasRole(value, 'client'));

const hasMethod = (owner: Value, name: string): boolean =>
  hasRole(owner, 'mcp-server') !== /^set(Request|Notification)Handler$/.test(name);

function isOtherPackage({ kind, module = GLOBAL }: Value): boolean {
  const isOurs =
    [GLOBAL, HELPERS].includes(module) ||
    isSdk(module) ||
    /^(node:|\.|\()/.test(module) ||
    builtinModules.includes(module);
  return (kind === 'external' || kind === 'opaque') && !isOurs;
}

const PRIVATE_METHODS =
  /^(validateTool(In|Out)put|executeToolHandler|createToolError|handle\w+(Completion|Polling)|set(Tool|Resource|Prompt|Completion)RequestHandlers?|isMessageIgnored|assertTask\w+)$/;
const PRIVATE_FIELDS =
  /^_(registered\w+|\w+Handlers?|\w+Initialized|transport|serverInfo|(client|server)?[cC]apabilities|clientVersion|instructions|on[a-z]+|create\w+)$/;

function privateMembers(program: Program): Found[] {
  const { flow } = program;
  return flow.reads.flatMap(({ node, key, receiver }): Found[] => {
    const isHandleMember = /^(handler|callback|(input|output|args)Schema)$/.test(key);
    if (!isHandleMember && !key.startsWith('_') && !PRIVATE_METHODS.test(key)) return [];
    const owners = flow.lineageOf(receiver);
    if (isHandleMember) {
      const handle = owners.find((owner) => hasRole(owner, 'registered') && isV1(owner.module));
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
    }
    if (!owners.some((owner) => isV1Object(owner) || (isV1(owner.module) && hasRole(owner, 'transport')))) return [];
    const isSubclassField = owners.some(
      ({ kind, declared, members }) => kind === 'instance' && (declared.has(key) || members.get(key)?.sources.size),
    );
    if (isSubclassField && !PRIVATE_FIELDS.test(key) && !PRIVATE_METHODS.test(key)) return [];
    return [
      [
        node,
        'private-member',
        `${excerpt(node)} is private to SDK v1, and v2 is different inside. Use the public API, such as the handle that \`registerTool\` returns.`,
      ],
    ];
  });
}

function taskMembers(program: Program): Found[] {
  const isOfTasks = ({ key, receiver, node }: Read): boolean =>
    key === 'experimental'
      ? program.flow.lineageOf(receiver).some(isV1Object) && !program.inTest(node)
      : program.withRole(receiver, 'context').length > 0;
  return program
    .readsOf('experimental', 'taskStore', 'taskId', 'taskRequestedTtl')
    .filter(isOfTasks)
    .map(({ node }) => [node, 'tasks', `${excerpt(node)} belongs to tasks. ${TASKS}`]);
}

function changedMethods(program: Program): Found[] {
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
function fallbacks(program: Program): Found[] {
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

function inDeclarations(program: Program): Found[] {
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

function inCalls(program: Program): Found[] {
  const { flow } = program;
  return program.invocations.flatMap((call): Found[] => {
    const given = call.arguments ?? [];
    const isConstruction =
      call.expression.kind === ts.SyntaxKind.SuperKeyword ||
      (ts.isNewExpression(call) && flow.lineageOf(call).some(isV1Object));
    if (
      isConstruction &&
      given[1] &&
      flow.lineageOf(given[1]).some(({ declared }) => [...TASK_OPTIONS].some((key) => declared.has(key)))
    )
      return [[given[1], 'tasks', `These options set up tasks. ${TASKS}`]];
    const other = flow.valuesOf(call.expression).find(isOtherPackage);
    // What a dependency-injection container gives back is the project's own.
    const isOwnMethod = other?.kind === 'opaque' && program.declaresMethod(methodCall(call)?.name ?? '');
    if (!other || isOwnMethod || program.inTest(call) || flow.callees.has(call)) return [];
    const name = packageNameOf(other.module!);
    if (
      /^(register(Tool|Prompt|Resource)|setRequestHandler)$/.test(methodCall(call)?.name ?? '') &&
      given.length > 1 &&
      !program.withRole(call.expression, 'member').length
    )
      return [
        [
          call.expression,
          'foreign-server',
          `The server in ${excerpt(call.expression)} comes from \`${name}\`, so it is not known which SDK it is from. Give it the SDK's type, or move that package to SDK v2.`,
        ],
      ];
    const isInOptions = (argument: ts.Node): boolean =>
      /mcp|modelcontext/i.test(name) &&
      flow.valuesOf(argument).some(({ contents }) => flow.lineageOf(contents).some(isV1Object));
    const handed = given.find((argument) => flow.lineageOf(argument).some(isV1Object) || isInOptions(argument));
    const message = `is handed to \`${name}\`, which may need an object of SDK v1. If it accepts one of v2, put \`// mcp-migrate-ignore v1-only\` on this call.`;
    return handed ? [[handed, 'handed-to-package', `${excerpt(handed)} ${message}`]] : [];
  });
}

function inLoads(program: Program): Found[] {
  return program.graph.sources.flatMap(loadsOf).flatMap(({ node, module = '', kind }): Found[] => {
    if (kind === 'mock') return [];
    if (isFramework(module))
      return [
        [
          node,
          'framework',
          `\`${module}\` builds or hosts servers with SDK v1, whose objects do not mix with v2's. Move to a release of it for SDK v2.`,
        ],
      ];
    return isV1(module) && module.includes('/experimental') && v1ModuleOf(module) === 'types'
      ? [[node, 'tasks', `This import belongs to tasks. ${TASKS}`]]
      : [];
  });
}

function inPatches(project: Project, program: Program): Observation[] {
  return [...project.texts.keys()]
    .filter((file) => /^@modelcontextprotocol(\+|__|-)sdk\b.*\.patch$/.test(basename(file)))
    .flatMap((patch) => {
      const { installRoot } = project.packageOf(patch);
      const users = program.graph.sources
        .filter(({ fileName }) => project.packageOf(fileName).installRoot === installRoot)
        .flatMap(loadsOf)
        .filter(({ module, node }) => isV1(module) && !program.inTest(node));
      const message = `The project patches SDK v1 (${basename(patch)}), and the patch would be lost. Delete it if SDK v2 does not need it.`;
      const firstOfGroup = new Map(users.reverse().map(({ node }) => [program.graph.groupOf(fileOf(node)), node]));
      return [...firstOfGroup.values()].map((node) => hold(project, node, 'patched-sdk', message));
    });
}

export const v1Only: Migration = {
  id: 'v1-only',
  role: 'always',
  run(project) {
    const program = programOf(project);
    const found = [privateMembers, taskMembers, changedMethods, fallbacks, inDeclarations, inCalls, inLoads]
      .flatMap((find) => find(program))
      .filter(([node]) => program.graph.usesV1(fileOf(node)));
    return [
      ...found.map(([node, reason, message]) => hold(project, node, reason, message)),
      ...inPatches(project, program),
    ];
  },
};
