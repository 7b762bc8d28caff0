// What takes the place of `connect`, whose promise the code may await, chain to or return.
import type { Edit } from '../../src/engine/edits.js';
import { basename } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import {
  contains,
  descendants,
  hasModifier,
  isInlineFunction,
  methodCall,
  ownerOf,
  type MethodCall,
} from '../../src/engine/syntax/nodes.js';
import { commentsWithin, rangeOf } from '../../src/engine/syntax/rewrite.js';
import { bindingOf } from '../../src/engine/syntax/scopes.js';
import { indentOf, styleAt } from '../../src/engine/syntax/style.js';
import { eagerNodesOf } from '../../src/mcp/call-graph.js';
import { commentTextsAbove } from '../../src/mcp/helper-digests.js';
import { isLogCall } from '../../src/mcp/logging.js';
import type { ServerPlan } from '../../src/mcp/server-plan.js';
import { servingEdit } from '../../src/mcp/serving-site.js';
import { isInBlock, siblingsOf } from './facts/start-up.js';

/** The statement that only waits for the connection, and the log lines that it then writes. */
interface PlainSite {
  statement: ts.Statement;
  logs: ts.Node[];
}

function logsIn({ call }: MethodCall): ts.Node[] | undefined {
  const [callback] = call.arguments;
  if (!callback || !isInlineFunction(callback) || callback.parameters.length > 0) return undefined;
  const { body } = callback;
  const calls = ts.isBlock(body)
    ? body.statements.map((line) => (ts.isExpressionStatement(line) ? line.expression : line))
    : [body];
  return calls.every((found) => isLogCall(found) && !found.getText().includes('\n')) ? calls : undefined;
}

/** The line comments above a log, which go along with it. */
const commentsOf = ({ parent }: ts.Node): string[] =>
  ts.isExpressionStatement(parent) ? commentTextsAbove(parent).filter((comment) => comment.startsWith('//')) : [];

/** Whether a variable or a function would be unused without this code. */
const isOnlyUser = (code: readonly ts.Node[]): boolean => {
  const isInside = (node: ts.Node): boolean => code.some((part) => contains(part, node));
  return code
    .flatMap((part) => descendants(part))
    .flatMap((node) => bindingOf(node) ?? [])
    .some(
      ({ declarations: [declared], references }) =>
        !isInside(declared!) && !ts.findAncestor(declared, ts.isImportDeclaration) && references.every(isInside),
    );
};

export function plainSiteOf(project: Project, call: ts.CallExpression): PlainSite | undefined {
  let whole: ts.Node = call;
  const logs: ts.Node[] = [];
  for (
    let next;
    (next = whole.parent.parent && methodCall(whole.parent.parent)) && next.receiver === whole;
    whole = next.call
  ) {
    // Nothing is left that could fail, so a `catch` has nothing to do.
    const written =
      next.name === 'catch' && !isOnlyUser(next.call.arguments) ? [] : next.name === 'then' ? logsIn(next) : undefined;
    if (!written) return undefined;
    logs.push(...written);
  }
  const isAwaited = ts.isAwaitExpression(whole.parent);
  const { parent: statement } = isAwaited || ts.isVoidExpression(whole.parent) ? whole.parent : whole;
  const isLast = (): boolean => isInBlock(statement) && siblingsOf(statement as ts.Statement).at(-1) === statement;
  const endsAsyncFunction =
    ts.isReturnStatement(statement) &&
    isLast() &&
    statement.parent.parent === ownerOf(call) &&
    hasModifier(ownerOf(call), ts.SyntaxKind.AsyncKeyword);
  const isPlain =
    (ts.isExpressionStatement(statement) || endsAsyncFunction) &&
    (logs.length === 0 || (isInBlock(statement) && (isAwaited || isLast())));
  return isPlain &&
    commentsWithin(statement).length === logs.flatMap(commentsOf).length &&
    !needsAnAwait(project, statement)
    ? { statement: statement as ts.Statement, logs }
    : undefined;
}

/** Whether the project's linter would report an async function with no `await`, once this statement is gone. */
export function needsAnAwait({ texts }: Project, statement: ts.Node): boolean {
  const owner = ownerOf(statement);
  const own = descendants(statement, true);
  return (
    hasModifier(owner, ts.SyntaxKind.AsyncKeyword) &&
    !eagerNodesOf(owner).some((node) => ts.isAwaitExpression(node) && !own.includes(node)) &&
    [...texts].some(
      ([file, text]) =>
        basename(file).includes('eslint') && /require-await|TypeChecked|type-check(ed|ing)|configs\.all\b/.test(text),
    )
  );
}

export interface Surroundings {
  /** The assignment that stores the handle which `serveStdio` returns. */
  assignment: string;
  /** The test for stdio, where the call also connects other transports. */
  condition: string | undefined;
  /** The lines that go before the call, if it has a branch of its own. */
  prelude: readonly string[];
}

export function replaceConnect(
  project: Project,
  plan: Required<ServerPlan>,
  { assignment, condition, prelude }: Surroundings,
): Edit {
  const { call } = plan.entry;
  const { semicolon, indent } = styleAt(call);
  const site = plainSiteOf(project, call);
  if (!site) {
    const { parent } = call;
    const isIgnored = ts.isAwaitExpression(parent) && ts.isExpressionStatement(parent.parent);
    const comments = condition
      ? []
      : commentsWithin(call).map((comment) =>
          comment.startsWith('//') ? `${comment}\n${indentOf(call)}` : `${comment} `,
        );
    if (isIgnored && assignment && !condition && comments.length === 0 && commentsWithin(parent).length === 0)
      return servingEdit(plan, rangeOf(parent), (served) => `${assignment}await Promise.resolve(${served})`);
    return servingEdit(plan, rangeOf(call), (served) => {
      const value = assignment ? `(${assignment}${served})` : served;
      const promise = `Promise.resolve(${comments.join('')}${isIgnored ? value : `void ${value}`})`;
      return condition ? `(${condition} ? ${promise} : ${call.getText()})` : promise;
    });
  }
  const { statement, logs } = site;
  const outer = indentOf(statement);
  const linesOf = (served: string): string[] => [
    `${assignment}${served}${semicolon}`,
    ...logs.flatMap((log) => [...commentsOf(log), log.getText() + semicolon]),
  ];
  if (!condition) return servingEdit(plan, rangeOf(statement), (served) => linesOf(served).join(`\n${outer}`));
  const branch = (lines: readonly string[]): string =>
    `{${lines.map((line) => `\n${outer}${indent}${line}`).join('')}\n${outer}}`;
  return servingEdit(
    plan,
    rangeOf(statement),
    (served) =>
      `if (${condition}) ${branch([...prelude.flatMap((lines) => lines.split('\n')), ...linesOf(served)])} else ${branch([statement.getText()])}`,
    outer + indent,
  );
}
