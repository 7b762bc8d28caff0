// SDK v2 has no built-in tasks. Tools on v1's in-memory store move to a helper, which serves the tasks of both eras.
import { removeLeftovers } from '../../src/analysis/leftover-edits.js';
import { Leftovers } from '../../src/analysis/leftovers.js';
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
  valueOfMember,
} from '../../src/engine/syntax/nodes.js';
import { replace, replaceRange, wrap, wrapInCall } from '../../src/engine/syntax/rewrite.js';
import { quoted, styleAt } from '../../src/engine/syntax/style.js';
import { manual, review, type Fix, type Observation } from '../../src/engine/transform.js';
import { headersArgumentAt } from '../../src/mcp/credentials.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import { hold } from '../../src/mcp/hold.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import type { Migration } from '../../src/mcp/settings.js';
import { taskUsesOf, type TaskSetUp, type TaskTool, type TaskUse } from './facts/tasks.js';

const WHAT: Readonly<Record<TaskUse['kind'], (node: ts.Node) => string>> = {
  member: (node) => `${excerpt(node)} belongs to tasks`,
  options: () => 'These options set up tasks',
  handler: (node) => `${excerpt(node)} is a method of tasks`,
  import: () => 'This import belongs to tasks',
};

const MESSAGES = defineMessages({
  moved:
    "New clients get these tools' tasks through the `io.modelcontextprotocol/tasks` extension, and old clients as before. A task is known only to the process that runs it.",
  asks: (request: ts.Node) =>
    `A task's \`${keyOf(request)}\` now goes straight to an old client, and not through \`tasks/result\`. It cannot reach a new client. Ask before the task starts, or use the extension's \`requireInput\`.`,
  'in-test':
    'This test uses or mocks the tasks of SDK v1, which v2 does not have. The tools now go through `registerTool`, and a client sends `tasks/get` with `request()`.',
  'not-mechanical': ({ node, kind }: TaskUse, otherFiles: number) => {
    const extent =
      otherFiles > 0 ? ` Tasks are also used in ${otherFiles} other ${otherFiles > 1 ? 'files' : 'file'}.` : '';
    return `${WHAT[kind](node)}, which SDK v2 does not have. \`mcp-migrate\` can move only \`registerToolTask\` on an \`InMemoryTaskStore\`. Remove the rest, or move it to the \`io.modelcontextprotocol/tasks\` extension.${extent}`;
  },
});

function toolFix({ project }: Program, { call, server, handlers, support, needsFlatContext }: TaskTool): Fix {
  const [asTask, listAsTask] = [requestHelper(project, call, 'asTask'), requestHelper(project, call, 'listAsTask')];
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
  const leftovers = new Leftovers(program, (code) =>
    descendants(code)
      .filter(isInvocation)
      .every(({ expression }) => program.v1NameOf(expression)),
  );
  for (const member of [...tools.map(({ execution }) => execution), ...setUps.map(({ queue }) => queue)])
    if (member) leftovers.remove(member);
  leftovers.sweep();
  return [
    ...tools.flatMap((tool) => toolFix(program, tool)),
    ...setUps.flatMap(({ store }): Fix => {
      const value = valueOfMember(store);
      return [
        replaceRange(store, store.getStart(), value.getStart(), 'extensions: ['),
        replaceRange(store, value.end, value.end, ']'),
      ];
    }),
    ...unique(setUps.flatMap(({ made }) => made)).flatMap((made): Fix => {
      const helper = requestHelper(program.project, made, 'LocalTaskStore');
      const headers = headersArgumentAt(program, made).replace(', ', '');
      return [
        helper,
        headers ? replace(made, `new ${helper.local}(${headers})`) : replace(made.expression, helper.local),
      ];
    }),
    ...removeLeftovers(leftovers),
  ];
}

/** Imports only follow from the code that uses them, so one speaks for all, and none where that code is reported. */
function notMechanical({ project }: Program, unsupported: readonly TaskUse[], all: readonly TaskUse[]): Observation[] {
  const inCode = unsupported.filter(({ kind }) => kind !== 'import');
  const reported = inCode.length > 0 ? inCode : unsupported.slice(0, 1);
  const others = unique(all.map(({ node }) => fileOf(node))).filter(
    (file) => !reported.some(({ node }) => fileOf(node) === file),
  );
  return reported.map((use, index) =>
    hold(project, use.node, MESSAGES['not-mechanical'](use, index === 0 ? others.length : 0)),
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

function migrate(program: Program, uses: readonly TaskUse[]): Observation[] {
  const [own, inTests] = [false, true].map((isTest) => uses.filter(({ node }) => program.inTest(node) === isTest)) as [
    TaskUse[],
    TaskUse[],
  ];
  const moves = own.flatMap(({ move }) => (move && move !== 'none' ? move : []));
  const tools = moves.filter((move) => 'call' in move);
  const setUps = moves.filter((move) => 'store' in move);
  const unclear = own.filter(({ move }) => !move);
  if (unclear.length > 0 || tools.length === 0 || setUps.length === 0)
    return notMechanical(
      program,
      [unclear, own, inTests.filter(({ kind }) => kind === 'import')].find((found) => found[0]) ?? [],
      uses,
    );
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
    ...[...groupBy(testing, fileOf).values()].map(([node]) => manual(node!, MESSAGES['in-test']())),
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
