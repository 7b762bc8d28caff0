// The places where a test calls a tool by its name, through a client or with a raw request, and what it reads of the answer.
import { closure, groupBy, memoize } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  contains,
  descendants,
  fileOf,
  isArgument,
  isAssignment,
  keyOf,
  literalText,
  methodCall,
  outermost,
  ownerOf,
} from '../../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../../src/engine/syntax/parse.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { writtenValueOf } from '../../../src/mcp/constants.js';
import type { Program } from '../../../src/mcp/program.js';
import { localFunction } from './test-value-uses.js';

export interface ToolRequest {
  name: string;
  /** The call that has the name among its arguments. */
  call: ts.CallExpression;
  /** Whether an error of the protocol makes that call reject. */
  rejects: boolean;
  /** The statement of the call, and the declarations that take the answer apart. */
  steps: ts.Statement[];
  /** The other statements that use the answer. */
  uses: ts.Statement[];
}

const statementOf = (node: ts.Node): ts.Statement =>
  ts.findAncestor(node, (at): at is ts.Statement => ts.isStatement(at) && !ts.isBlock(at))!;

const clientCallsOf = memoize(
  (program: Program) =>
    new Set<ts.Node>(program.callsOfMethod(['callTool', 'request'], 'client').map(({ call }) => call)),
);

const namesToolCall = (node: ts.Node): boolean =>
  literalText(node) === 'tools/call' || /^(callTool|callListedTool)$/.test(ts.isIdentifier(node) ? node.text : '');

const functionsByName = memoize((source: ts.SourceFile) =>
  groupBy(nodesOf(source).filter(ts.isFunctionLike), (node) => keyOf(node) ?? keyOf(node.parent)),
);

/** The functions of the tests that a call runs. */
function helpersOf(program: Program, call: ts.CallExpression): ts.Node[] {
  const local = localFunction(call.expression);
  if (local) return [local];
  const name = methodCall(call)?.name ?? call.expression.getText();
  return [...program.graph.reach(fileOf(call))]
    .flatMap((file) => (program.graph.isTest(file) ? (program.project.sources.get(file) ?? []) : []))
    .flatMap((source) => functionsByName(source).get(name) ?? []);
}

function stepsAndUses(call: ts.Node): Pick<ToolRequest, 'steps' | 'uses'> {
  const namesOf = (statement: ts.Statement): ts.Node[] =>
    ts.isVariableStatement(statement)
      ? descendants(statement, true).flatMap((node) =>
          ts.isVariableDeclaration(node) || ts.isBindingElement(node) ? node.name : [],
        )
      : ts.isExpressionStatement(statement) && isAssignment(statement.expression)
        ? [statement.expression.left]
        : [];
  const owner = ownerOf(call);
  const statements = [
    ...closure([statementOf(call)], (statement) =>
      namesOf(statement)
        .flatMap((name) => bindingOf(name)?.references ?? [])
        .filter((use) => use.pos >= statement.end && contains(owner, use))
        .map(statementOf),
    ),
  ];
  const steps = statements.filter((statement, index) => index === 0 || ts.isVariableStatement(statement));
  return { steps, uses: statements.filter((statement) => !steps.includes(statement)) };
}

/** The string under `name`, or else the first one that a helper is given. */
function nameIn(call: ts.CallExpression, isHelper: boolean): string | undefined {
  const nodes = call.arguments.flatMap((argument) => descendants(writtenValueOf(argument), true));
  const member = nodes.find(
    (node) =>
      ts.isObjectLiteralElement(node) &&
      keyOf(node) === 'name' &&
      (keyOf(node.parent.parent) === 'params' ||
        isArgument(node.parent) ||
        ts.isVariableDeclaration(node.parent.parent)),
  );
  const given = isHelper ? call.arguments.map(writtenValueOf).map(literalText) : [];
  const value =
    member && (ts.isPropertyAssignment(member) ? member.initializer : (member as ts.NamedDeclaration).name!);
  return given.find((text) => text && !text.includes('/')) ?? literalText(value && writtenValueOf(value));
}

export function toolRequestsIn(program: Program, source: ts.SourceFile): ToolRequest[] {
  const requests = nodesOf(source)
    .filter(ts.isCallExpression)
    .filter((call) => !call.arguments.some(ts.isFunctionLike) && !/^(expect|assert)\b/.test(call.getText()))
    .flatMap((call): ToolRequest[] => {
      if (nameIn(call, true) === undefined) return [];
      const inHelpers = helpersOf(program, call).flatMap((helper) => descendants(helper));
      const own = [call.expression, ...call.arguments.map(writtenValueOf)].flatMap((node) => descendants(node, true));
      const name = nameIn(call, inHelpers.some(namesToolCall) || methodCall(call)?.name === 'callTool');
      if (name === undefined || ![...own, ...inHelpers].some(namesToolCall)) return [];
      const rejects =
        [call, ...inHelpers].some((node) => clientCallsOf(program).has(node)) &&
        !inHelpers.some((node) => ts.isCatchClause(node) || keyOf(node) === 'catch');
      return [{ name, call, rejects, ...stepsAndUses(call) }];
    });
  // `fetch(url, { body: JSON.stringify(request) })` is one request.
  return requests.filter(
    ({ call }) => !requests.some((other) => other.call !== call && contains(other.call, outermost(call))),
  );
}
