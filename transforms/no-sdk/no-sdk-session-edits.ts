// The edits that take a new client past the session code, or that take that code out.
import { removeUnusedCode } from '../../src/analysis/unused-code-edits.js';
import type { Edit } from '../../src/engine/edits.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { accessOn, contains, descendants, inTypeScript, isWritten } from '../../src/engine/syntax/nodes.js';
import {
  endWithComments,
  indentLines,
  insertAt,
  renameKey,
  replace,
  replaceRange,
  replaceString,
  wrap,
} from '../../src/engine/syntax/rewrite.js';
import { bindingOf, isUseOfBinding } from '../../src/engine/syntax/scopes.js';
import { indentOf, quoted, startsLine, styleAt } from '../../src/engine/syntax/style.js';
import type { Fix } from '../../src/engine/transform.js';
import { isInLogCall } from '../../src/mcp/logging.js';
import { isLogical } from '../http/facts/reachability.js';
import { foldEdits } from '../http/sessions/http-sessions-edits.js';
import { codeToBypassOf, eraTestAt, hasWayForHandshake, isKeptFrom, methodAt } from './facts/era-tests.js';
import { requestServerHelper } from './facts/helper-module.js';
import type { LegacyCode } from './facts/legacy-code.js';
import type { RawServer } from './facts/servers.js';
import { sessionCodeOf, type Gate } from './facts/session-code.js';
import type { SessionRemoval } from './facts/session-removal.js';
import { sessionValuesOf } from './facts/session-values.js';

/** Puts another operand before a test. */
function prefix(test: ts.Expression, operand: string, operator: '&&' | '||'): Edit[] {
  const isLooser = ts.isBinaryExpression(test)
    ? !/^(&&|[=!<>]=?=?|in|instanceof)$/.test(test.operatorToken.getText()) && test.operatorToken.getText() !== operator
    : ts.isConditionalExpression(test);
  const isMixed = isLogical(test) && test.operatorToken.getText() !== operator;
  return isLooser || isMixed
    ? wrap(test, `${operand} ${operator} (`, ')')
    : [insertAt(test, test.getStart(), `${operand} ${operator} `)];
}

function skipRun(run: readonly ts.Statement[], isNew: string): Edit[] {
  const [first, last] = [run[0]!, run.at(-1)!];
  if (run.length === 1 && ts.isIfStatement(first) && !first.elseStatement)
    return prefix(first.expression, `!${isNew}`, '&&');
  const isListed = ts.isBlock(first.parent) || ts.isCaseOrDefaultClause(first.parent);
  if (!isListed) return wrap(first, `{ if (!${isNew}) `, ' }');
  if (run.length === 1 && ts.isExpressionStatement(first))
    return [insertAt(first, first.getStart(), `if (!${isNew}) `)];
  if (!startsLine(first)) return wrap(first, `if (!${isNew}) { `, ' }', last);
  const [indent, end] = [indentOf(first), endWithComments(last)];
  return [
    insertAt(first, first.getStart(), `if (!${isNew}) {\n${indent}${styleAt(first).indent}`),
    ...indentLines(first, first.getStart(), end),
    insertAt(last, end, `\n${indent}}`),
  ];
}

function openGate(server: RawServer, gate: Gate, isNew: string): Edit[] {
  const method = hasWayForHandshake(server, gate) ? methodAt(server, gate) : undefined;
  const forced = method ? `(${isNew} && ${method.getText()} !== ${quoted(styleAt(method), 'initialize')})` : isNew;
  return gate.passes ? prefix(gate.test, forced, '||') : prefix(gate.test, `!${forced}`, '&&');
}

/** The code in `changed` no longer narrows a variable's type, so each use that relied on that gets `!` or `as string`. */
function typeAssertionEdits(
  server: RawServer,
  changed: readonly (readonly ts.Node[])[],
  isGone: (node: ts.Node) => boolean,
): Edit[] {
  const { missing } = sessionValuesOf(server);
  return [...missing].flatMap((use): Edit[] => {
    const binding = isUseOfBinding(use) && inTypeScript(use) && !isGone(use) ? bindingOf(use) : undefined;
    const earlier = changed.filter((run) => run.at(-1)!.end <= use.pos).flat();
    const narrowing = binding?.references.filter((other) => earlier.some((code) => contains(code, other))) ?? [];
    const { parent } = use;
    const isTested =
      ts.isIfStatement(parent) ||
      ts.isPrefixUnaryExpression(parent) ||
      ts.isTypeOfExpression(parent) ||
      ts.isTemplateSpan(parent) ||
      ts.isConditionalExpression(parent) ||
      (ts.isBinaryExpression(parent) && parent.left === use);
    const isAsserted = ts.isNonNullExpression(parent) || ts.isAssertionExpression(parent);
    const isAssigned = narrowing.some(isWritten) && !(binding!.declarations[0] as ts.VariableDeclaration).initializer;
    const access = accessOn(use);
    const isLenient = isTested || isKeptFrom(server, use) || isInLogCall(use) || (access && ts.isOptionalChain(access));
    if (narrowing.length === 0 || isAsserted || (isLenient && !isAssigned)) return [];
    const isText = narrowing.some((other) => descendants(other.parent).some(ts.isTypeOfExpression)) && !access;
    const asserted = `${use.getText()}${isText ? ' as string' : '!'}`;
    return [replace(use, ts.isShorthandPropertyAssignment(parent) ? `${use.getText()}: ${asserted}` : asserted)];
  });
}

export function bypassEdits(server: RawServer): Fix {
  const { runs, gates } = codeToBypassOf(server);
  const withTest = (place: ts.Node, edit: (isNew: string) => Edit[]): Fix => {
    const { helper, argument } = eraTestAt(server, place)!;
    const wanted = requestServerHelper(server, place, helper);
    return [wanted, ...edit(`${wanted.local}(${argument})`)];
  };
  return [
    ...runs.flatMap((run) => withTest(run[0]!, (isNew) => skipRun(run, isNew))),
    ...gates.flatMap((gate) => withTest(gate.whole, (isNew) => openGate(server, gate, isNew))),
    ...typeAssertionEdits(server, [...runs, ...gates.map(({ test }) => [test])], () => false),
  ];
}

function relabel(label: ts.Node): Edit {
  const method = quoted(styleAt(label), 'server/discover');
  if (ts.isStringLiteralLike(label)) return replaceString(label, 'server/discover');
  return ts.isPropertyAccessExpression(label)
    ? replaceRange(label, label.expression.end, label.end, `[${method}]`)
    : renameKey(label, method);
}

export function removalEdits(server: RawServer, { unusedCode, folds }: SessionRemoval): Edit[] {
  const { upkeepCode, gates } = sessionCodeOf(server);
  const live = folds.filter(({ whole }) => !unusedCode.isGone(whole));
  return [
    ...removeUnusedCode(
      unusedCode,
      live.flatMap((fold) => foldEdits(fold, unusedCode)),
      live.map(({ whole }) => whole),
    ),
    ...typeAssertionEdits(server, [...upkeepCode, ...gates.map(({ test }) => [test])], (node) =>
      unusedCode.isGone(node),
    ),
  ];
}

export const legacyEdits = (server: RawServer, legacy: LegacyCode): Edit[] => [
  ...removalEdits(server, legacy),
  ...legacy.labels.filter((label) => !legacy.unusedCode.isGone(label)).map(relabel),
];
