// v1's flat handler context became `mcpReq` and `http`.
import { ts } from 'ts-morph';
import { functionsIn } from '../../src/analysis/call-graph.js';
import { parametersOf } from '../../src/analysis/flow/calls.js';
import { requestHelper } from '../../src/analysis/helper-imports.js';
import { programOf, type Program } from '../../src/analysis/program.js';
import { CONTEXT_KEYS } from '../../src/analysis/sdk/context-keys.js';
import { contextLimitsOf, holdsV1Context, isCertain } from '../../src/analysis/sdk/context-limits.js';
import { contextReadsOf, literalOf } from '../../src/analysis/sdk/context-reads.js';
import { hasRole } from '../../src/analysis/sdk/roles.js';
import { CLIENT, SERVER, isV1 } from '../../src/analysis/sdk/routes.js';
import { groupBy, unique } from '../../src/engine/collections.js';
import type { Project } from '../../src/engine/project.js';
import { requestImport } from '../../src/engine/syntax/imports.js';
import {
  descendants,
  excerpt,
  fileOf,
  inTypeScript,
  isAccess,
  isWritten,
  literalText,
  outermost,
} from '../../src/engine/syntax/nodes.js';
import { insertAt, replace, wrap } from '../../src/engine/syntax/rewrite.js';
import { quoted, styleAt } from '../../src/engine/syntax/style.js';
import { fixed, review, type Fix, type Observation } from '../../src/engine/transform.js';
import { hold } from '../hold.js';
import type { Migration } from '../settings.js';
import { regroup, regroupAccess } from './context-edits.js';

function contextType(program: Program, near: ts.Node): ReturnType<typeof requestImport> {
  const isClient =
    ts.isTypeReferenceNode(near) &&
    near.typeArguments?.[0] &&
    program.sdkNameOf((near.typeArguments[0] as ts.TypeReferenceNode).typeName ?? near) === 'ClientRequest';
  return isClient
    ? requestImport(near, CLIENT, 'ClientContext', true)
    : requestImport(near, SERVER, 'ServerContext', true);
}

/** Every type that names `RequestHandlerExtra` directly. */
function namedTypes(program: Program): ts.Node[] {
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

function callHelper(project: Project, node: ts.Node, name: string): Fix {
  const helper = requestHelper(project, node, name);
  const key = ts.isShorthandPropertyAssignment(node.parent) ? `${node.getText()}: ` : '';
  return [helper, ...wrap(node, `${key}${helper.local}(`, ')')];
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

function takesContext(program: Program, { cell, positions }: Program['model']['handlerSites'][0]): boolean {
  const values = program.flow.valuesOf(cell);
  if (
    positions.length === 0 ||
    values.some((value) => hasRole(value, 'flat-handler')) ||
    (values.length > 0 && values.every(({ kind }) => kind === 'primitive'))
  )
    return false;
  const functions = functionsIn(program, cell);
  const reaches = (fn: ts.Node): boolean =>
    parametersOf(fn).some(({ dotDotDotToken }, index) => dotDotDotToken || index >= Math.min(...positions)) ||
    descendants(fn).some((node) => node.getText() === 'arguments' && ts.isIdentifier(node) && !isAccess(node.parent));
  return functions.length < values.length || functions.length === 0 || functions.some(reaches);
}

function keptFlat(project: Project, program: Program, applies: (node: ts.Node) => boolean): Observation[] {
  const sites = program.model.handlerSites.filter(
    (site) => isV1(site.module) && applies(site.handler) && takesContext(program, site),
  );
  const handlers = unique(
    sites.filter(({ handler }) => !ts.isObjectLiteralExpression(handler)).map(({ handler }) => handler),
  );
  const isInOptions = (handler: ts.Node): boolean =>
    program.flow.valuesOf(handler).some(({ kind }) => kind === 'object');
  const callbackTypes = program.nodes
    .filter(ts.isTypeReferenceNode)
    .filter(
      (node) =>
        applies(node) &&
        /Callback$/.test(program.sdkNameOf(node.typeName) ?? '') &&
        program.withRole(node, 'callback-type').length > 0,
    );
  const isWrapped = (node: ts.Node): boolean =>
    ts.isTypeReferenceNode(node.parent) && program.sdkNameOf(node.parent.typeName) === 'FlatCallback';
  const firstTroubles = [
    ...groupBy(contextLimitsOf(program).troubles, ({ node }) => program.graph.groupOf(fileOf(node))).values(),
  ].map(([first]) => first!);
  return [
    ...handlers.map((handler) =>
      ts.isExpression(handler) && !isInOptions(handler)
        ? fixed(
            handler,
            'flat-handler',
            'This handler keeps getting the context of SDK v1.',
            callHelper(project, outermost(handler), 'withFlatContext'),
          )
        : hold(
            project,
            handler,
            'hidden-handler',
            'This handler has to keep the context of SDK v1, and cannot be wrapped where it stands. Write it as `key: function`.',
          ),
    ),
    ...namedTypes(program)
      .filter(applies)
      .map((node) => {
        const type = requestHelper(project, node, 'FlatContext', true);
        return fixed(node, 'type', '`RequestHandlerExtra` is now `FlatContext`.', [type, replace(node, type.local)]);
      }),
    ...callbackTypes
      .filter((node) => !isWrapped(node))
      .map((node) => {
        const type = requestHelper(project, node, 'FlatCallback', true);
        return fixed(node, 'type', `${excerpt(node)} keeps the context of SDK v1.`, [
          type,
          ...wrap(node, `${type.local}<`, '>'),
        ]);
      }),
    ...(handlers.length === 0 ? [] : firstTroubles).map(({ node, why }) =>
      review(
        node,
        'kept-flat',
        `The handler context ${why}. So handlers keep the layout of SDK v1, through \`withFlatContext\`, and their code is unchanged.`,
      ),
    ),
  ];
}

export const context: Migration = {
  id: 'context',
  role: 'needed',
  run(project) {
    const program = programOf(project);
    const isFlat = (node: ts.Node): boolean => contextLimitsOf(program).flatFiles.has(fileOf(node));
    return [...regrouped(project, program, (node) => !isFlat(node)), ...keptFlat(project, program, isFlat)];
  },
};
