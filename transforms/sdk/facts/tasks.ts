// The uses of SDK v1's experimental tasks, and whether a server's are all of the kind that a helper can carry.
import type { Value } from '../../../src/analysis/flow/cells.js';
import { loadsOf, type Load } from '../../../src/analysis/loads.js';
import { startsOf } from '../../../src/analysis/sources.js';
import { groupBy, memoize } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  bodyOf,
  fileOf,
  invocationOf,
  keyOf,
  literalText,
  memberNamed,
  methodCall,
  ownerOf,
  parametersOf,
  unwrap,
  valueOfMember,
  valueUnder,
} from '../../../src/engine/syntax/nodes.js';
import { importedName } from '../../../src/engine/syntax/imports.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import type { Program } from '../../../src/mcp/program.js';
import { methodHandlersOf, soleDefinitionOf, type MethodHandler } from '../../../src/mcp/sdk/registrations.js';
import { hasRole, isV1Object } from '../../../src/mcp/sdk/roles.js';
import { isExperimental, isV1, routesOf } from '../../../src/mcp/sdk/routes.js';

export interface TaskTool {
  call: ts.CallExpression;
  server: ts.Node;
  handlers: ts.ObjectLiteralExpression;
  /** The `execution` of its config. */
  execution: ts.ObjectLiteralElementLike | undefined;
  support: 'required' | 'optional';
  /** Whether a handler may read what SDK v2's context has in another place. */
  needsFlatContext: boolean;
}

export interface TaskSetUp {
  store: ts.ObjectLiteralElementLike;
  queue: ts.ObjectLiteralElementLike | undefined;
  /** Where SDK v1's own store is made. */
  made: ts.NewExpression[];
  /** Whether the store outlasts the server that it is given to. */
  isLasting: boolean;
}

export type TaskHandler = MethodHandler & { method: string };

export interface TaskUse {
  node: ts.Node;
  kind: 'member' | 'options' | 'handler' | 'import';
  /** Undefined where no rewrite fits. An import needs none of its own. */
  move: TaskTool | TaskSetUp | TaskHandler | 'none' | undefined;
}

/** What a task's context has in the same place as on SDK v1. */
const UNMOVED = /^(signal|sessionId|sendRequest|sendNotification|taskStore|taskId|taskRequestedTtl)$/;

/** Whether a handler is written out, and each use of its last parameter is a read of one of those. */
function readsOnlyUnmoved(handler: ts.Node): boolean {
  if (!bodyOf(handler) || /\barguments\b/.test(handler.getText())) return false;
  const parameters = parametersOf(handler);
  if (parameters.some(({ dotDotDotToken }) => dotDotDotToken)) return false;
  const { name, type } = parameters.at(-1) ?? {};
  if (!name) return true;
  const reads = ts.isIdentifier(name)
    ? bindingOf(name)!.references.map(accessOn)
    : [...name.elements].map((element) =>
        ts.isBindingElement(element) && !element.dotDotDotToken ? element : undefined,
      );
  return !type && reads.every((read) => read && UNMOVED.test(keyOf(read) ?? ''));
}

function toolAt(program: Program, experimental: ts.Node): TaskTool | undefined {
  const tasks = accessOn(experimental);
  const access = tasks && accessOn(tasks);
  const call = access && keyOf(access) === 'registerToolTask' ? invocationOf(access) : undefined;
  const [, given, handlers] = call?.arguments ?? [];
  const config = given && soleDefinitionOf(program, given);
  if (!call || !config || !ts.isObjectLiteralExpression(config) || config.properties.some(ts.isSpreadAssignment))
    return undefined;
  const execution = memberNamed(config, 'execution');
  const support = execution ? literalText(valueUnder(valueOfMember(execution), 'taskSupport')) : 'required';
  const isPlain = handlers && ts.isObjectLiteralExpression(handlers) && valueUnder(handlers, 'createTask');
  return isPlain && (support === 'required' || support === 'optional') && ts.isCallExpression(call)
    ? {
        call,
        server: (experimental as ts.PropertyAccessExpression).expression,
        handlers,
        execution,
        support,
        needsFlatContext: !handlers.properties.map(valueOfMember).every(readsOnlyUnmoved),
      }
    : undefined;
}

/** An object or a class of the project, with nothing of SDK v1's store in it. */
function isOwnStore({ flow }: Program, start: ts.Node): boolean {
  const lineage = flow.lineageOf(start);
  return (
    (ts.isNewExpression(start) || ts.isObjectLiteralExpression(start)) &&
    lineage.some(({ kind }) => kind === 'instance' || kind === 'object') &&
    !lineage.some(({ module, path }) => isV1(module) && path.at(-1) !== 'TaskStore')
  );
}

function setUpAt(program: Program, construction: ts.Node, options: ts.Node): TaskSetUp | undefined {
  const literal = unwrap(options);
  if (!ts.isObjectLiteralExpression(literal) || program.withRole(construction, 'mcp-server').length === 0)
    return undefined;
  const [store, queue] = [memberNamed(literal, 'taskStore'), memberNamed(literal, 'taskMessageQueue')];
  const madeFor = (member: ts.ObjectLiteralElementLike, name: string): ts.NewExpression[] | undefined => {
    const starts = startsOf(program, valueOfMember(member));
    const isInMemory = (start: ts.Node): start is ts.NewExpression =>
      ts.isNewExpression(start) && program.v1NameOf(start.expression) === name;
    return starts.length > 0 && starts.every(isInMemory) ? starts : undefined;
  };
  const starts = store ? startsOf(program, valueOfMember(store)) : [];
  const isOwn = (start: ts.Node): boolean => isOwnStore(program, start);
  const made = starts.length > 0 && starts.every(isOwn) ? [] : store && madeFor(store, 'InMemoryTaskStore');
  const isLasting = made?.length !== 0 || starts.every((start) => ts.isSourceFile(ownerOf(start)));
  const needsMore = (node: ts.Node): boolean => {
    const method = methodCall(node);
    return (
      method !== undefined &&
      /^(createTask|listTasks|getAllTasks)$/.test(method.name) &&
      startsOf(program, method.receiver).some((start) => made!.includes(start as ts.NewExpression))
    );
  };
  const isQueuePlain = !queue || madeFor(queue, 'InMemoryTaskMessageQueue');
  return store && made && isQueuePlain && !program.invocations.some(needsMore)
    ? { store, queue, made, isLasting }
    : undefined;
}

const METHOD_OF_TASK_SCHEMA = new Map([
  ['GetTaskRequestSchema', 'tasks/get'],
  ['GetTaskPayloadRequestSchema', 'tasks/result'],
  ['ListTasksRequestSchema', 'tasks/list'],
  ['CancelTaskRequestSchema', 'tasks/cancel'],
]);

/** The project's own handler of one of the methods of 2025-11-25, on a low-level server. */
function handlerAt(program: Program, found: MethodHandler): TaskHandler | undefined {
  const method = METHOD_OF_TASK_SCHEMA.get(program.v1NameOf(found.key) ?? '');
  const isLowLevel = found.owners.every((server) => hasRole(server, 'server') && !server.owner);
  return method && isLowLevel && found.call.arguments.length === 2 ? { ...found, method } : undefined;
}

/** The handlers of `tools/call` on the servers that have these. */
export const callHandlersBeside = (program: Program, handlers: readonly TaskHandler[]): ts.Node[] =>
  methodHandlersOf(program)
    .filter(({ method, call }) => method === 'tools/call' && !program.inTest(call))
    .filter(({ owners }) => handlers.some((handler) => handler.owners.some((server) => owners.includes(server))))
    .map(({ call }) => call.arguments.at(-1)!);

export const handlesTasks = (program: Program, { key, method }: MethodHandler): boolean =>
  method === undefined &&
  !program.inTest(key) &&
  /Task\w*(Request|Notification)Schema$/.test(program.v1NameOf(key) ?? '');

/** Whether each name of an import has a place after the move, as the protocol's types do. */
function isRouted({ node, module }: Load): boolean {
  const named = ts.isImportDeclaration(node) ? node.importClause?.namedBindings : undefined;
  return (
    named !== undefined &&
    ts.isNamedImports(named) &&
    named.elements.every((member) => (routesOf(module!).get(importedName(member)!)?.home ?? 'none') !== 'none')
  );
}

/** What each group of files does with tasks. */
export const taskUsesOf = memoize((program: Program): TaskUse[][] => {
  const { flow } = program;
  const members = program
    .readsOf('experimental', 'taskStore', 'taskId', 'taskRequestedTtl')
    .filter(({ key, receiver }) =>
      key === 'experimental'
        ? flow.lineageOf(receiver).some(isV1Object)
        : program.withRole(receiver, 'context').length > 0,
    )
    .map(({ node, key }): TaskUse => ({
      node,
      kind: 'member',
      move: key === 'experimental' ? toolAt(program, node) : undefined,
    }));
  const options = program.invocations.flatMap((call): TaskUse[] => {
    const node = call.arguments?.[1];
    const isConstruction =
      call.expression.kind === ts.SyntaxKind.SuperKeyword ||
      (ts.isNewExpression(call) && flow.lineageOf(call).some(isV1Object));
    const hasTasks = ({ declared }: Value): boolean => declared.has('taskStore') || declared.has('taskMessageQueue');
    return isConstruction && node && flow.lineageOf(node).some(hasTasks)
      ? [{ node, kind: 'options', move: setUpAt(program, call, node) }]
      : [];
  });
  const imports = program.graph.sources
    .flatMap(loadsOf)
    .filter((load) => load.kind !== 'mock' && isExperimental(load.module ?? '') && !isRouted(load))
    .map(({ node }): TaskUse => ({ node, kind: 'import', move: 'none' }));
  const handlers = methodHandlersOf(program)
    .filter((found) => handlesTasks(program, found))
    .map((found): TaskUse => ({ node: found.key, kind: 'handler', move: handlerAt(program, found) }));
  const uses = [...members, ...options, ...handlers, ...imports].filter(({ node }) =>
    program.graph.usesV1(fileOf(node)),
  );
  return [...groupBy(uses, ({ node }) => program.graph.groupOf(fileOf(node))).values()];
});
