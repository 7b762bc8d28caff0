// The statements that build a server: its construction, and all that uses it before it is connected.
import { groupBy, unique } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  contains,
  descendants,
  fileOf,
  hasModifier,
  isAssignment,
  isInlineFunction,
  ownerOf,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { callersOf, callsLeadingTo, mentionsOf } from '../../../src/mcp/call-graph.js';
import { bindingsDeclaredBy } from '../../../src/mcp/lifting.js';
import type { Program } from '../../../src/mcp/program.js';
import type { Holder } from './holder.js';
import { codeBetween, modulesBefore, pathTo, siblingsOf, statementOf, statementsAround } from './start-up.js';

export interface Steps {
  /** All that runs from the construction to the connection, in order. */
  timeline: ts.Statement[];
  /** The steps among it, for each block that has any. The first block has the construction, unless a field's initializer does. */
  groups: ts.Statement[][];
  /** `process.on(…)` in a method that is a step. It can go to the caller, and so run once. */
  hoisted: ts.Statement[];
}

const statementsBefore = (statement: ts.Statement): ts.Statement[] =>
  siblingsOf(statement).filter(({ end }) => end <= statement.pos);

export function timelineOf(program: Program, { source, owner }: Holder, call: ts.Node): ts.Statement[] {
  const path = pathTo(program, call);
  const file = call.getSourceFile();
  const onTheWay = [
    ...(fileOf(source) === fileOf(call) ? [] : modulesBefore(program, file).flatMap(({ statements }) => statements)),
    ...(owner || path[0]?.parent === file ? [] : file.statements),
    ...path.flatMap(statementsBefore),
  ];
  const start = statementsAround(source).find((statement) => onTheWay.includes(statement));
  if (start && !ts.isPropertyDeclaration(source)) return onTheWay.slice(onTheWay.indexOf(start));
  // It is built in one function, and connected in another.
  const constructor = owner?.members.findLast(ts.isConstructorDeclaration);
  const own = ts.isPropertyDeclaration(source)
    ? (constructor?.body?.statements ?? [])
    : siblingsOf(statementOf(source)).filter(({ end }) => end >= source.end);
  const inner = onTheWay.filter((statement) => ownerOf(statement) === ownerOf(call));
  return unique([...own, ...codeBetween(program, own[0] ?? source, call), ...inner]);
}

export function endsFunction(statement: ts.Node | undefined): boolean {
  if (!statement || ts.isReturnStatement(statement) || ts.isThrowStatement(statement)) return statement !== undefined;
  return ts.isExpressionStatement(statement) && /^process\.exit\(/.test(statement.getText());
}

/** Whether the node is in a branch of the statement from which start-up does not go on. */
const isInDeadEnd = (node: ts.Node, statement: ts.Statement): boolean =>
  statementsAround(node).some(
    (inner) =>
      inner !== statement &&
      contains(statement, inner) &&
      ts.isIfStatement(inner.parent.parent) &&
      endsFunction(siblingsOf(inner).at(-1)),
  );

export const onlyExports = (statement: ts.Statement): boolean =>
  ts.isExportDeclaration(statement) ||
  ts.isExportAssignment(statement) ||
  (ts.isExpressionStatement(statement) &&
    isAssignment(statement.expression) &&
    /^(module\.)?exports\b/.test(statement.expression.left.getText()));

function isFunctionStatement(statement: ts.Statement): boolean {
  if (!ts.isVariableStatement(statement)) return ts.isFunctionDeclaration(statement);
  return statement.declarationList.declarations.every(
    ({ initializer }) => initializer && isInlineFunction(initializer),
  );
}

const referencesTo = (statement: ts.Statement): ts.Node[] =>
  bindingsDeclaredBy(statement).flatMap(({ references }) => references);

/** The functions between the steps that use the server, and that only the steps call. They move with the steps. */
function privateFunctionsOf(steps: readonly ts.Statement[], references: readonly ts.Node[]): ts.Statement[] {
  const used = [...references, ...steps.flatMap(referencesTo)];
  let found = siblingsOf(steps[0]!).filter(
    (statement) =>
      statement.pos >= steps[0]!.end &&
      statement.end <= steps.at(-1)!.pos &&
      isFunctionStatement(statement) &&
      !hasModifier(statement, ts.SyntaxKind.ExportKeyword) &&
      used.some((reference) => contains(statement, reference)),
  );
  for (let count = Infinity; found.length < count;) {
    count = found.length;
    const inside = [...steps, ...found];
    found = found.filter((fn) =>
      referencesTo(fn).every((reference) => inside.some((step) => contains(step, reference))),
    );
  }
  return found;
}

function signalHandlersIn(
  program: Program,
  { owner }: Pick<Holder, 'owner'>,
  steps: readonly ts.Statement[],
): ts.Statement[] {
  return (owner?.members ?? []).flatMap((method) => {
    const [call] = callersOf(program, method);
    const body = bodyOf(method);
    const isStep = call && steps.includes(call.parent as ts.Statement) && mentionsOf(program).get(method)?.length === 1;
    if (!isStep || !body || !ts.isBlock(body) || descendants(body, true).some(ts.isReturnStatement)) return [];
    const usesLocals = (statement: ts.Statement): boolean =>
      descendants(statement).some((node) =>
        bindingOf(node)?.declarations.some((declared) => contains(method, declared) && !contains(statement, declared)),
      );
    return body.statements.filter(
      (statement) => /^process\.(stdin\.)?(on|once)\(/.test(statement.getText()) && !usesLocals(statement),
    );
  });
}

/** `setUp` are the places, anywhere, that set up such a server. */
export function stepsIn(
  program: Program,
  holder: Pick<Holder, 'name' | 'source' | 'references' | 'owner'>,
  timeline: ts.Statement[],
  setUp: readonly ts.Node[] = [],
): Steps {
  const touching = new Set<ts.Statement>();
  const touch = (uses: readonly ts.Node[]): void => {
    const running = uses.filter((node) => !program.inTest(node) && !ts.findAncestor(node, ts.isTypeNode));
    for (const node of callsLeadingTo(program, running))
      if (!ts.findAncestor(node, (outer) => (ts.isFunctionLike(outer) ? 'quit' : ts.isClassLike(outer))))
        for (const statement of statementsAround(node)) if (!isInDeadEnd(node, statement)) touching.add(statement);
  };
  touch([holder.source, ...holder.references, ...setUp]);
  const isInReach = (statement: ts.Statement): boolean => !holder.owner || contains(holder.owner, statement);
  const steps = timeline.filter((statement) => {
    if (!touching.has(statement) || onlyExports(statement) || !isInReach(statement)) return false;
    if (ts.isVariableStatement(statement))
      touch(
        referencesTo(statement).filter(
          (node) => bindingOf(node)!.name !== holder.name || !contains(statement, holder.source),
        ),
      );
    return true;
  });
  const groups = [...groupBy(steps, ({ parent }) => parent).values()].map((group) =>
    unique([...group, ...privateFunctionsOf(group, holder.references)]).sort((a, b) => a.pos - b.pos),
  );
  return { timeline, groups, hoisted: signalHandlersIn(program, holder, groups[0] ?? []) };
}
