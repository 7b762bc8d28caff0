// A client can only cache a list that comes in the same order each time.
import { isTypeChecked } from '../../src/analysis/compiler/builds.js';
import type { Value } from '../../src/analysis/flow/cells.js';
import { UnusedCode } from '../../src/analysis/unused-code.js';
import { unique } from '../../src/engine/collections.js';
import { defineMessages } from '../../src/engine/messages.js';
import { byCodeUnit } from '../../src/engine/plan.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { contains, literalText, ownerOf } from '../../src/engine/syntax/nodes.js';
import { replace } from '../../src/engine/syntax/rewrite.js';
import { freeName, scopesOf } from '../../src/engine/syntax/scopes.js';
import { fixed, review, type Observation } from '../../src/engine/transform.js';
import { mayBeOnServer } from '../../src/mcp/catalogue.js';
import { ContextPassing } from '../../src/mcp/context-passing/context-passing.js';
import { LocalNames } from '../../src/mcp/context-passing/local-names.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { methodHandlersOf, registrationsOf } from '../../src/mcp/sdk/registrations.js';
import { hasRole } from '../../src/mcp/sdk/roles.js';
import { plansOf, type ServerPlan } from '../../src/mcp/server-plan.js';
import { addWrapper } from '../../src/mcp/serving-site.js';
import { helperCallsFor, pinnedEntriesOf, type Entry } from '../../src/mcp/serving.js';
import type { Migration, Settings } from '../../src/mcp/settings.js';
import { isSorted, ownListsOf, sortingHandlerOf } from './own-lists.js';
import { constructionOf, sortingMiddleware, type Construction } from './sorting-middleware.js';

const MESSAGES = defineMessages({
  sorted: '2026-07-28 clients now get the tools sorted by name, so that they can cache the list.',
  'sorted-in-handler':
    'This handler now sorts the tools by name for 2026-07-28 clients, so that they can cache the list.',
  'pinned-sdk':
    '`agents` pins an SDK release that cannot sort the list, so clients get the tools in the order of registration. Keep that order the same for every request.',
});

/** Whether there are no tools, or one block registers them in order under fixed names. */
function isInOrder(program: Program, { servers }: Entry): boolean {
  const isOwn = (call: Parameters<typeof mayBeOnServer>[1]): boolean =>
    servers.length === 0 || servers.some((server) => mayBeOnServer(program, call, server));
  if (methodHandlersOf(program).some((handler) => handler.method === 'tools/list' && isOwn(handler))) return false;
  if (program.callsOfMethod(['update'], 'registered').some(isOwn)) return false;
  const tools = registrationsOf(program).filter((found) => found.kind === 'tool' && isOwn(found));
  const [calls, names] = [tools.map(({ call }) => call), tools.map(({ inputs }) => literalText(inputs[0]))];
  const isOneBlock = calls.every(
    (call) =>
      ts.isExpressionStatement(call.parent) &&
      call.parent.parent === calls[0]!.parent.parent &&
      ownerOf(call) === ownerOf(calls[0]!),
  );
  // An object lists keys that are whole numbers first.
  return (
    (calls.length === 1 || isOneBlock) &&
    names.every(
      (name, index) =>
        name !== undefined && !/^\d+$/.test(name) && (index === 0 || byCodeUnit(names[index - 1]!, name) < 0),
    )
  );
}

function hasMiddleware(program: Program, server: Value): boolean {
  return program
    .callsOfMethod(['use'], 'server')
    .some((found) => literalText(found.call.arguments[0]) === 'tools/list' && mayBeOnServer(program, found, server));
}

const isSortedAlready = (program: Program, entry: Entry): boolean =>
  helperCallsFor(program, entry, 'sortTools').length > 0 ||
  (entry.servers.length > 0 && entry.servers.every((server) => hasMiddleware(program, server)));

/** Each server is sorted where it is made. If one of a plan's cannot be, the plan goes through a helper. */
function sortThroughMiddleware(program: Program, plans: readonly ServerPlan[]): Observation[] {
  const constructions = new Map<Value, Construction>();
  const wrapped = plans.flatMap((plan) => {
    const { call, servers } = plan.entry;
    const unsorted = servers.filter((server) => !hasMiddleware(program, server));
    const own = unsorted.flatMap((server) => constructionOf(program, server) ?? []);
    if (own.length > 0 && own.length === unsorted.length) {
      for (const construction of own) constructions.set(construction.server, construction);
      return [];
    }
    const helper = requestHelper(program.project, call, 'sortTools');
    return [{ ...fixed(call, MESSAGES.sorted(), []), ...addWrapper(program, plan, helper) }];
  });
  // Only the handler of `McpServer` itself is known to make a new array for each request.
  const mayShareList = (server: Value): boolean =>
    !hasRole(server, 'mcp-server') ||
    methodHandlersOf(program).some(
      (handler) => handler.method === 'tools/list' && mayBeOnServer(program, handler, server),
    );
  return [
    ...wrapped,
    ...[...constructions].map(([server, construction]) =>
      fixed(server.node!, MESSAGES.sorted(), sortingMiddleware(construction, mayShareList(server))),
    ),
  ];
}

function sortInHandler(program: Program, list: ts.Expression, { legacy }: Settings): Observation {
  const source = list.getSourceFile();
  const wouldShadow = scopesOf(source).bindings.some(
    ({ name, declarations }) => /^[ab]$/.test(name) && contains(ownerOf(declarations[0]!), list),
  );
  const [a, b] = wouldShadow ? [freeName(source, 'left'), freeName(source, 'right')] : ['a', 'b'];
  const comparison = `(${a}, ${b}) => (${a}.name < ${b}.name ? -1 : 1)`;
  const key = ts.isShorthandPropertyAssignment(list.parent) ? 'tools: ' : '';
  const text = list.getText();
  const operand = ts.isLeftHandSideExpression(list) ? text : `(${text})`;
  // Linters ask for `toSorted`, which Node 20 has and a compiler's library may lack.
  const sorted = isTypeChecked(program.project, source)
    ? `[...${operand}].sort(${comparison})`
    : `${operand}.toSorted(${comparison})`;
  if (legacy === 'drop') return fixed(list, MESSAGES['sorted-in-handler'](), [replace(list, key + sorted)]);
  const use = { node: list, signatures: [sortingHandlerOf(program, list)!] };
  const passing = new ContextPassing([use], new UnusedCode(program, () => false), new LocalNames());
  return fixed(list, MESSAGES['sorted-in-handler'](), [
    ...passing.fix,
    replace(list, `${key}${passing.nameAt(list)}.mcpReq.envelope ? ${sorted} : ${text}`),
  ]);
}

export const toolOrder: Migration = {
  id: 'tool-order',
  after: ['http-sessions'],
  messages: MESSAGES,
  run(project, settings) {
    if (settings.toolOrder === 'source') return [];
    const program = programOf(project);
    const entries = [...plansOf(program).map(({ entry }) => entry), ...pinnedEntriesOf(program)];
    const unsorted = entries.filter((entry) => !isSortedAlready(program, entry));
    const needsMiddleware = (entry: Entry): boolean =>
      unsorted.includes(entry) && !isInOrder(program, entry) && !ownListsOf(program, entry);
    return [
      ...unique(unsorted.flatMap((entry) => ownListsOf(program, entry) ?? []))
        .filter((list) => !isSorted(program, list))
        .map((list) => sortInHandler(program, list, settings)),
      ...sortThroughMiddleware(
        program,
        plansOf(program).filter(({ entry }) => needsMiddleware(entry)),
      ),
      ...pinnedEntriesOf(program)
        .filter((entry) => !isInOrder(program, entry) && !ownListsOf(program, entry))
        .map(({ call }) => review(call, MESSAGES['pinned-sdk']())),
    ];
  },
};
