// SDK v2 has no built-in tasks. A helper serves those of a store to both eras, and a project's own handlers keep serving old clients.
import { removeUnusedCode } from '../../src/analysis/unused-code-edits.js';
import { UnusedCode } from '../../src/analysis/unused-code.js';
import { groupBy, unique } from '../../src/engine/collections.js';
import { defineMessages } from '../../src/engine/messages.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import {
  contains,
  descendants,
  excerpt,
  fileOf,
  inTypeScript,
  isInvocation,
  keyOf,
  literalText,
  ownerOf,
  unwrap,
  valueOfMember,
} from '../../src/engine/syntax/nodes.js';
import { removeTypeArguments, replace, replaceRange, wrap, wrapInCall } from '../../src/engine/syntax/rewrite.js';
import { quoted, styleAt } from '../../src/engine/syntax/style.js';
import { manual, review, type Fix, type Observation } from '../../src/engine/transform.js';
import { isUnused } from '../../src/mcp/call-graph.js';
import { headersArgumentAt } from '../../src/mcp/credentials.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import { hold } from '../../src/mcp/hold.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import type { Migration } from '../../src/mcp/settings.js';
import {
  callHandlersBeside,
  taskUsesOf,
  type TaskHandler,
  type TaskSetUp,
  type TaskTool,
  type TaskUse,
} from './facts/tasks.js';

const UNSUPPORTED: Readonly<Record<TaskUse['kind'], (node: ts.Node) => string>> = {
  member: (node) =>
    `\`mcp-migrate\` cannot move this use of ${excerpt(node)}. It can move a \`registerToolTask\` whose handlers are written in the call, on an \`McpServer\` that has a \`taskStore\`.`,
  options: () =>
    '`mcp-migrate` cannot move the task store in these options. It can move an `InMemoryTaskStore` or a `TaskStore` of your own, if you write it in the options of an `McpServer` that calls `registerToolTask`. On a low-level `Server`, remove `taskStore` and answer `tasks/*` with `setRequestHandler`.',
  handler: (node) =>
    `\`mcp-migrate\` cannot move this handler of ${excerpt(node)}. It can move your own \`tasks/*\` handlers on a low-level \`Server\` that also handles \`tools/call\` and has no \`taskStore\` option.`,
  import: () => '`mcp-migrate` cannot move this import. Remove it, or copy what you need into your project.',
};

const MESSAGES = defineMessages({
  moved:
    "New clients get these tools' tasks through the `io.modelcontextprotocol/tasks` extension, and old clients get them as before. If the store is in memory and you run several instances, route a client's polls to the one that runs its task.",
  'own-handlers':
    'Your `tasks/*` handlers still serve old clients. New clients never ask for such a task, so they wait for the result of their call. To give them tasks too, use `TasksExtension` from `@modelcontextprotocol/server/ext/tasks`.',
  'task-only':
    "This tool runs only as a task of the old protocol, so new clients cannot call it. Set `taskSupport` to `'optional'`, and return the result directly when the request has no `params.task`.",
  asks: (request: ts.Node) =>
    `This task calls \`${keyOf(request)}\`, which cannot reach a new client, and now reaches an old client directly instead of through \`tasks/result\`. Take the answer as an argument of the tool, or move the task to the SDK's \`TasksExtension\` and use \`requireInput\`.`,
  'in-test': (isBlocked: boolean) =>
    'This test uses or mocks `experimental.tasks`, which SDK v2 does not have. Have a fake server provide `registerTool`, and have a client send `tasks/get` and the other task requests with `request()`.' +
    (isBlocked ? ' Do that once the server has moved to SDK v2.' : ''),
  'not-mechanical': ({ node, kind }: TaskUse) =>
    `SDK v2 has no built-in tasks, and ${UNSUPPORTED[kind](node)} To serve tasks only to new clients, remove this code, migrate, and use \`TasksExtension\` from \`@modelcontextprotocol/server/ext/tasks\`.`,
});

function toolFix({ project }: Program, { call, server, handlers, support, needsFlatContext }: TaskTool): Fix {
  const [asTask, listAsTask] = [requestHelper(project, call, 'runAsTask'), requestHelper(project, call, 'listAsTask')];
  const given = `, ${quoted(styleAt(call), support)}`;
  const flatten = needsFlatContext ? requestHelper(project, call, 'flatContext') : undefined;
  return [
    ...(flatten ? [flatten] : []),
    asTask,
    listAsTask,
    ...wrapInCall(call, listAsTask.local, given),
    replaceRange(call, server.end, call.expression.end, '.registerTool'),
    ...wrapInCall(handlers, asTask.local, flatten ? `${given}, ${flatten.local}` : given),
  ];
}

function moveFix(program: Program, tools: readonly TaskTool[], setUps: readonly TaskSetUp[]): Fix {
  const unusedCode = new UnusedCode(program, (code) =>
    descendants(code)
      .filter(isInvocation)
      .every(({ expression }) => program.v1NameOf(expression)),
  );
  for (const member of [...tools.map(({ execution }) => execution), ...setUps.map(({ queue }) => queue)])
    if (member) unusedCode.remove(member);
  unusedCode.sweep();
  return [
    ...tools.flatMap((tool) => toolFix(program, tool)),
    ...setUps.flatMap(({ store, isLasting }): Fix => {
      const [value, helper] = [valueOfMember(store), requestHelper(program.project, store, 'tasksExtension')];
      const headers = headersArgumentAt(program, store);
      return [
        helper,
        replaceRange(store, store.getStart(), value.getStart(), `extensions: [${helper.local}(`),
        replaceRange(store, value.end, value.end, `${isLasting ? headers : `${headers || ', []'}, false`})]`),
      ];
    }),
    ...unique(setUps.flatMap(({ made }) => made)).flatMap((made): Fix => {
      const helper = requestHelper(program.project, made, 'SharedTaskStore');
      return [helper, replace(made.expression, helper.local)];
    }),
    ...removeUnusedCode(unusedCode),
  ];
}

function keepHandlers(
  program: Program,
  handlers: readonly TaskHandler[],
  callHandlers: readonly ts.Node[],
): Observation[] {
  const { project } = program;
  const near = handlers[0]!.key;
  const fix: Fix = [
    ...handlers.flatMap(({ call, key, method }): Fix => {
      const [params, request] = [
        requestHelper(project, call, 'anyParameters'),
        requestHelper(project, call, 'legacyTaskRequest'),
      ];
      const name = quoted(styleAt(key), method);
      const opening = `${name}, ${params.local}(), ${request.local}(${name}, `;
      return [params, request, ...removeTypeArguments(call), ...wrap(key, opening, ')', call.arguments[1])];
    }),
    ...callHandlers.flatMap((handler): Fix => {
      const helper = requestHelper(project, handler, 'withTaskResults');
      return [helper, ...wrapInCall(handler, helper.local)];
    }),
  ];
  const required = program.nodes
    .filter(ts.isPropertyAssignment)
    .filter((member) => keyOf(member) === 'taskSupport' && literalText(unwrap(member.initializer)) === 'required')
    .filter((member) => !program.inTest(member) && program.inGroupOf(near, member));
  return [
    review(near, MESSAGES['own-handlers'](), fix),
    ...required.map((member) => manual(member, MESSAGES['task-only']())),
  ];
}

/** Names each file that needs work. Imports only follow from the code that uses them, so one speaks for its file. */
function reportUnsupported(
  { project }: Program,
  unsupported: readonly TaskUse[],
  all: readonly TaskUse[],
): Observation[] {
  const inCode = unsupported.filter(({ kind }) => kind !== 'import');
  const movableStores = all.flatMap(({ move }) => (typeof move === 'object' && 'store' in move ? move.made : []));
  const covered = new Set([...inCode.map(({ node }) => node), ...movableStores].map(fileOf));
  const imports = all.filter(({ kind, node }) => kind === 'import' && !covered.has(fileOf(node)));
  return [...inCode, ...[...groupBy(imports, ({ node }) => fileOf(node)).values()].map(([first]) => first!)].map(
    (use) => hold(project, use.node, MESSAGES['not-mechanical'](use)),
  );
}

/** A build may compile the tests too, and the type of a server no longer has what `expect` is given here. */
function compilingFix(read: ts.Node): Fix {
  const isExpected = ts.isCallExpression(read.parent) && read.parent.expression.getText() === 'expect';
  const tasks = ts.isPropertyAccessExpression(read) ? read.expression : undefined;
  const experimental = tasks && ts.isPropertyAccessExpression(tasks) ? tasks.expression : undefined;
  if (!isExpected || !inTypeScript(read) || !experimental || !ts.isPropertyAccessExpression(experimental)) return [];
  return keyOf(experimental) === 'experimental' && keyOf(read) === 'registerToolTask'
    ? wrap(experimental.expression, '(', ' as unknown as { experimental: { tasks: { registerToolTask: unknown } } })')
    : [];
}

const inTestFindings = (uses: readonly ts.Node[], isBlocked = false): Observation[] =>
  [...groupBy(uses, fileOf).values()].map(([node]) => manual(node!, MESSAGES['in-test'](isBlocked)));

const isNeverCalled = (program: Program, call: ts.Node): boolean =>
  !ts.isSourceFile(ownerOf(call)) && isUnused(program, ownerOf(call));

function migrate(program: Program, uses: readonly TaskUse[]): Observation[] {
  const [own, inTests] = [false, true].map((isTest) => uses.filter(({ node }) => program.inTest(node) === isTest)) as [
    TaskUse[],
    TaskUse[],
  ];
  const moves = own.flatMap(({ move }) => (move && move !== 'none' ? move : []));
  const tools = moves.filter((move) => 'support' in move);
  const handlers = moves.filter((move) => 'method' in move);
  const setUps = moves.filter((move) => 'store' in move);
  const unclear = own.filter(({ move }) => !move);
  const callHandlers = callHandlersBeside(program, handlers);
  if (unclear.length === 0 && handlers.length === moves.length && callHandlers.length > 0)
    return [
      ...keepHandlers(program, handlers, callHandlers),
      ...inTestFindings(inTests.flatMap(({ node, kind }) => (kind === 'import' ? [] : node))),
    ];
  // A tool that nothing registers has no server, and so no store.
  const lacksStore = setUps.length === 0 && !tools.every(({ call }) => isNeverCalled(program, call));
  if (unclear.length > 0 || handlers.length > 0 || tools.length === 0 || lacksStore)
    return own.length === 0
      ? reportUnsupported(program, [], inTests)
      : [
          ...reportUnsupported(program, unclear.length > 0 ? unclear : own, own),
          ...inTestFindings(
            inTests.map(({ node }) => node),
            true,
          ),
        ];
  const testing = [
    ...inTests.flatMap(({ node, kind }) => (kind === 'import' ? [] : node)),
    ...program.nodes.filter(
      (node) => keyOf(node) === 'registerToolTask' && program.inTest(node) && program.inGroupOf(tools[0]!.call, node),
    ),
  ];
  const questions = program
    .readsOf('sendRequest', 'elicitInput', 'createMessage')
    .filter(({ node }) => tools.some(({ handlers }) => contains(handlers, node)));
  return [
    review(tools[0]!.call, MESSAGES.moved(), [
      ...moveFix(program, tools, setUps),
      ...unique(testing).flatMap(compilingFix),
    ]),
    ...questions.map(({ node }) => manual(node, MESSAGES.asks(node))),
    ...inTestFindings(testing),
  ];
}

export const tasks: Migration = {
  id: 'tasks',
  role: 'always',
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    return taskUsesOf(program).flatMap((uses) => migrate(program, uses));
  },
};
