// Which uses of the SDK's private members work on v2 as they did on v1.
import { packageNameOf } from '../../engine/manifest.js';
import { memoize } from '../../engine/collections.js';
import type { Project } from '../../engine/project.js';
import { ts } from '../../engine/syntax/compiler.js';
import {
  accessOn,
  fileOf,
  invocationOf,
  outermost,
  isAccess,
  isWritten,
  keyOf,
  ownerOf,
  squeezed,
  valueUnder,
} from '../../engine/syntax/nodes.js';
import { bindingOf } from '../../engine/syntax/scopes.js';
import type { Package } from '../../engine/workspace.js';
import type { Cell, Value } from '../../analysis/flow/cells.js';
import type { Read } from '../../analysis/flow/flow.js';
import { moduleGraphOf } from '../module-graph.js';
import { programOf, type Program } from '../program.js';
import { contextLimitsOf, holdsV1Context } from './context-limits.js';
import { literalOf } from './context-reads.js';
import { REGISTRIES, isPrivateHandle, isStoredHandler, memberNameOf, runsTool } from './internals-model.js';
import { privateReadsOf } from './private-members.js';
import { hasRole, type Role } from './roles.js';
import { SCOPE, SERVER, isV2 } from './routes.js';
import {
  fakesGivenTo,
  methodOfStored,
  onlyForwardsContext,
  storedCallsOf,
  toolRunsOf,
  type StoredCall,
} from './stored-handlers.js';

interface Kept {
  /** The roles that have it, or the class of transport. */
  on: readonly string[];
  isReplaceable?: boolean;
  /** What may be read from it, where that is not everything. */
  keys?: RegExp;
}

const PEERS: Role[] = ['server', 'client'];

/** The members that both SDKs have, with the same meaning in both eras. */
const KEPT: ReadonlyMap<string, Kept> = new Map([
  ['_requestHandlers', { on: PEERS, keys: /^(get|has|keys|size)$/ }],
  // A stored handler of notifications takes a codec too.
  ['_notificationHandlers', { on: PEERS, keys: /^(has|keys|size)$/ }],
  ...[...REGISTRIES.keys()].map((name): [string, Kept] => [name, { on: ['mcp-server'] }]),
  ['validateToolInput', { on: ['mcp-server'], isReplaceable: true }],
  ['_oninitialize', { on: ['server'] }],
  ['createToolError', { on: ['mcp-server'], isReplaceable: true }],
  ['setToolRequestHandlers', { on: ['mcp-server'], isReplaceable: true }],
  ['executeToolHandler', { on: ['mcp-server'] }],
  ['validateToolOutput', { on: ['mcp-server'] }],
  ['_capabilities', { on: ['server'] }],
  ['_serverInfo', { on: ['server'] }],
  ['_instructions', { on: ['server'] }],
  ['_process', { on: ['StdioClientTransport'] }],
  ['_serverParams', { on: ['StdioClientTransport'] }],
  [
    '_webStandardTransport',
    {
      on: ['StreamableHTTPServerTransport', 'NodeStreamableHTTPServerTransport'],
      keys: /^(_initialized|sessionId)$/,
    },
  ],
]);

/** What a handle has in both SDKs. The schemas are there too, behind an adapter. */
const HANDLE_KEYS =
  /^(name|title|description|annotations|_meta|metadata|resourceTemplate|enabled|enable|disable|remove|update)$/;

export const SCHEMA_KEYS = ['inputSchema', 'outputSchema', 'argsSchema'];

/** SDK v2 has no such handlers, or a new client does not pass through them. */
const CHANGED_REQUESTS = /^(tasks\/|initialize$|logging\/setLevel$)/;

export interface Difference {
  node: ts.Node;
  /** The private member that the value came from. */
  member: string;
  /** Follows the code in a message, and says what to do. */
  why: string;
}

function keptAs(value: Value): Kept | undefined {
  const kept = KEPT.get(memberNameOf(value) ?? '');
  const { owner } = value;
  return kept?.on.includes(hasRole(owner!, 'transport') ? owner!.path[0]! : owner!.role!) ? kept : undefined;
}

const isWrittenWithin = (node: ts.Node | undefined): boolean =>
  node !== undefined && (isWritten(node) || isWrittenWithin(accessOn(node)));

const hasNoTasks = (program: Program): boolean => program.readsOf('registerToolTask').length === 0;

/** Whether SDK v2 has the member that is read here, and lets it be replaced if it is. */
export function isKeptInV2(program: Program, { node, key }: Read): boolean {
  // With no task, a call of it was never reached, or failed.
  if (key === 'handleAutomaticTaskPolling') return hasNoTasks(program) && invocationOf(node) !== undefined;
  if (key === '_capabilities' && isWrittenWithin(node)) return false;
  if (key === 'executeToolHandler' && !invocationOf(node)) return false;
  const members = program.flow.valuesOf(node).filter((value) => memberNameOf(value) === key);
  const isReplaced = isAccess(node) && isWritten(node);
  return members.length > 0 && members.map(keptAs).every((kept) => kept && (!isReplaced || kept.isReplaceable));
}

const registryOf = ({ path: [kind] }: Value): string => [...REGISTRIES].find(([, held]) => held === kind)![0];

/** The private member behind a value that holds more of the SDK's internals. */
function originOf(value: Value): string | undefined {
  if (isStoredHandler(value)) return '_requestHandlers';
  if (isPrivateHandle(value)) return registryOf(value);
  const name = memberNameOf(value) ?? '';
  return keptAs(value)?.keys || REGISTRIES.has(name) ? name : undefined;
}

/** Whether a function that reads the handler of a tool also gives one a new handler, as it does to wrap it. */
const isRewrapped = (program: Program, read: ts.Node): boolean =>
  program
    .callsOfMethod(['update'], 'registered')
    .some(({ call }) => ownerOf(call) === ownerOf(read) && valueUnder(call.arguments[0], 'callback'));

/** `tool.execution?.taskSupport` and `'createTask' in tool.handler`. SDK v2 has no `execution` where v1 had `forbidden`. */
function asksForTask(node: ts.Node, key: string | undefined): boolean {
  const { parent } = outermost(node);
  if (key === 'handler') return ts.isBinaryExpression(parent) && parent.operatorToken.kind === ts.SyntaxKind.InKeyword;
  return (
    key === 'execution' &&
    accessOn(node)?.questionDotToken !== undefined &&
    !ownerOf(node).getText().includes('forbidden')
  );
}

function problemWithKey(program: Program, value: Value, node: ts.Node, key: string | undefined): string | undefined {
  const isChanged = isAccess(node) && isWritten(node);
  if (isStoredHandler(value))
    return key === 'bind'
      ? undefined
      : 'uses a stored handler in a way that `mcp-migrate` cannot follow. Call the handler directly';
  if (isPrivateHandle(value)) {
    const isAdapted = SCHEMA_KEYS.includes(key ?? '') && isAccess(node);
    const isCallback = key === 'readCallback' || (key === 'handler' && value.path[0] === 'tool');
    return HANDLE_KEYS.test(key ?? '') ||
      (asksForTask(node, key) && hasNoTasks(program)) ||
      (!isChanged && (isAdapted || (isCallback && (program.inTest(node) || isRewrapped(program, node)))))
      ? undefined
      : `is different in SDK v2, where replacing it has no effect. Keep your own reference to it, and change the ${value.path[0]} with \`update()\``;
  }
  const { keys } = keptAs(value) ?? {};
  if (!keys)
    return isChanged
      ? "changes the SDK's private registry, and SDK v2 would keep using what it has cached. Call `remove()` or `update()` on the entry instead"
      : undefined;
  if (keys.test(key ?? '')) return undefined;
  return memberNameOf(value) === '_requestHandlers'
    ? 'bypasses the validation and the cache fields that SDK v2 adds to a handler. Use `setRequestHandler` or `removeRequestHandler` instead'
    : 'is private, and works differently in SDK v2. Use the public API instead';
}

/** These only move what a list or an object contains into another. */
const REGROUPS = /^(Object\.(keys|values|entries|fromEntries)|Array\.(from|isArray)|Map|Set)$/;

const containedBy = ({ flow }: Program, node: ts.Node): Cell[] =>
  flow.valuesOf(node).flatMap(({ kind, contents }) => (kind === 'list' || kind === 'object' ? contents : []));

/** Whether a call does no more with an argument than the analysis sees. */
function isFollowed({ flow }: Program, call: ts.CallExpression | ts.NewExpression, given: Value): boolean {
  const callees = flow.valuesOf(call.expression);
  if (
    flow.callees.has(call) ||
    callees.some((callee) => callee.kind === 'builtin' || keptAs(callee) || runsTool(callee))
  )
    return true;
  const lists = /^Object\.(keys|values|entries|hasOwn|prototype\.hasOwnProperty\.call)$/;
  return (
    squeezed(call.expression) === 'Boolean' ||
    (REGISTRIES.has(memberNameOf(given) ?? '') && lists.test(squeezed(call.expression)))
  );
}

function problemWithCall(program: Program, { call, handlers, readsRequestState }: StoredCall): string | undefined {
  const [, context] = call.arguments;
  const methods = handlers.map((handler) => methodOfStored(program, handler));
  if (program.inTest(call)) {
    if (methods.some((method) => method?.startsWith('tasks/')))
      return 'calls a handler that SDK v2 does not have. Send the request through a `Client` instead';
    return readsRequestState && context && !fakesGivenTo(program, call) && !holdsV1Context(program, context)
      ? 'gets a context that `mcp-migrate` cannot follow, and SDK v2 calls `mcpReq.requestState()` on it. Add that function to the context'
      : undefined;
  }
  if (methods.some((method) => method === undefined || CHANGED_REQUESTS.test(method)))
    return 'may call a handler that SDK v2 does not have, or that new clients never use. Wrap your own handlers instead';
  return problemWithContext(program, call, context);
}

function problemWithContext(program: Program, call: ts.Node, context: ts.Expression | undefined): string | undefined {
  const { flatFiles, boundaries } = contextLimitsOf(program);
  const isOwnContext =
    context &&
    holdsV1Context(program, context) &&
    !program.flow.valuesOf(context).some((value) => literalOf(value) && !program.inTest(value.node!));
  const receiver = context && bindingOf(context)?.declarations[0]?.parent;
  const isFlat = flatFiles.has(fileOf(call)) && !(receiver && onlyForwardsContext(program, receiver));
  return !isOwnContext || isFlat || boundaries.includes(context)
    ? 'would not get the SDK v2 context that a stored handler needs. Pass on the context that your own handler gets, and do not read it in that handler'
    : undefined;
}

/** The places that use the contents of a kept member in a way that would not work on SDK v2. */
export const differencesOf = memoize((program: Program): Difference[] => {
  const { flow } = program;
  if (program.readsOf(...KEPT.keys()).length === 0) return [];
  const about = (
    node: ts.Node,
    holder: Cell | ts.Node,
    problemWith: (value: Value) => string | undefined,
  ): Difference[] =>
    flow.valuesOfKind('modelled', holder).flatMap((value) => {
      const member = originOf(value);
      const why = member && problemWith(value);
      return why ? [{ node, member, why }] : [];
    });
  const lost =
    "passes the SDK's private data to code that `mcp-migrate` cannot follow, and that data is different in SDK v2. Keep your own list of what `registerTool` returns instead";
  return [
    ...flow.reads.flatMap(({ node, key, receiver }) =>
      about(node, receiver, (value) => problemWithKey(program, value, node, key)),
    ),
    ...program.nodes.flatMap((node) => {
      if (ts.isElementAccessExpression(node) && keyOf(node) === undefined)
        return about(node, node.expression, (value) => problemWithKey(program, value, node, undefined));
      const isTakenWhole = ts.isSpreadAssignment(node) || ts.isSpreadElement(node) || ts.isForOfStatement(node);
      return isTakenWhole ? about(node.expression, node.expression, () => lost) : [];
    }),
    ...program.invocations
      .filter((call) => !program.inTest(call))
      .flatMap((call) =>
        (call.arguments ?? []).flatMap((given) =>
          [given, ...(REGROUPS.test(call.expression.getText()) ? [] : containedBy(program, given))].flatMap((holder) =>
            about(call, holder, (value) => (isFollowed(program, call, value) ? undefined : lost)),
          ),
        ),
      ),
    ...toolRunsOf(program).flatMap((call) => {
      const why = problemWithContext(program, call, call.arguments[2]);
      return why ? [{ node: call, member: 'executeToolHandler', why }] : [];
    }),
    ...storedCallsOf(program).flatMap((stored) => {
      const why = problemWithCall(program, stored);
      return why ? [{ node: stored.call, member: '_requestHandlers', why }] : [];
    }),
  ];
});

const NAMES_KEPT_MEMBER = new RegExp([...KEPT.keys()].join('|'));

/** Whether code that is installed with this package, outside tests, relies on the internals of a package of SDK v2. */
export function usesInternalsOf(project: Project, home: Package, name: string): boolean {
  return keptReadsOf(project).some(
    ({ file, modules }) =>
      project.packageOf(file).installRoot === home.installRoot &&
      // The transport for Node wraps one from the server's package.
      modules.some((module) => packageNameOf(module) === name || (module === `${SCOPE}/node` && name === SERVER)),
  );
}

const keptReadsOf = memoize((project: Project): { file: string; modules: string[] }[] => {
  const graph = moduleGraphOf(project);
  // Most projects name no such member, and are spared an analysis.
  if (!graph.sources.some(({ fileName, text }) => !graph.isTest(fileName) && NAMES_KEPT_MEMBER.test(text))) return [];
  const program = programOf(project);
  return privateReadsOf(program, isV2)
    .filter((read) => !program.inTest(read.node) && isKeptInV2(program, read))
    .map(({ node }) => ({
      file: fileOf(node),
      modules: program.flow.valuesOf(node).flatMap(({ module }) => module ?? []),
    }));
});
