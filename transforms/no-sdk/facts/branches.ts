// JSON-RPC dispatch that is written by hand: the code that runs for each method.
import type { Value } from '../../../src/analysis/flow/cells.js';
import { guardedBy } from '../../../src/analysis/guards.js';
import { constantTextOf } from '../../../src/analysis/sources.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  comparedWith,
  descendants,
  isAccess,
  isAssignment,
  isEquality,
  keyOf,
  outermost,
  valueOfMember,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { deepReachOf, eagerNodesOf } from '../../../src/mcp/call-graph.js';
import { alwaysLeaves } from '../../../src/mcp/origins.js';
import type { Program } from '../../../src/mcp/program.js';

export interface Branch {
  method: string;
  /** The expression or the member that names the method. */
  label: ts.Node;
  /** Statements, expressions or functions. */
  code: ts.Node[];
}

export const isHandshake = ({ method }: Branch): boolean => /^(initialize|(notifications\/)?initialized)$/.test(method);

/** The code that runs when a test holds, also where it is one of several or is kept in a variable. */
function codeUnder(test: ts.Node): ts.Node[] {
  const { parent } = outermost(test);
  if (ts.isVariableDeclaration(parent)) return bindingOf(parent.name)?.references.flatMap(guardedBy) ?? [];
  const isAlternative = ts.isBinaryExpression(parent) && parent.operatorToken.kind === ts.SyntaxKind.BarBarToken;
  return isAlternative ? codeUnder(parent) : guardedBy(test);
}

function codeAfterLabel(label: ts.Node): ts.Node[] {
  const { parent } = outermost(label);
  if (!ts.isCaseClause(parent))
    return (parent as ts.BinaryExpression).operatorToken.getText().startsWith('!') ? [] : codeUnder(parent);
  const later = parent.parent.clauses.slice(parent.parent.clauses.indexOf(parent));
  const last = later.findIndex(({ statements }) => alwaysLeaves(statements.at(-1)));
  return later.slice(0, last < 0 ? undefined : last + 1).flatMap(({ statements }) => statements);
}

/** The key and the handler of a table's entry: a member, an assignment, a pair or two arguments. */
function entryAt(program: Program, node: ts.Node): [string | undefined, ts.Node | undefined] | undefined {
  const { parent } = node;
  const computed = (key: ts.Node | undefined): string | undefined =>
    key && ts.isComputedPropertyName(key) ? constantTextOf(program, key.expression) : undefined;
  if (ts.isObjectLiteralExpression(parent)) {
    const nameOf = (member: ts.ObjectLiteralElementLike): string | undefined => keyOf(member) ?? computed(member.name);
    const member = node as ts.ObjectLiteralElementLike;
    const isTable = parent.properties.some((other) => nameOf(other)?.includes('/'));
    return isTable ? [nameOf(member), valueOfMember(member)] : undefined;
  }
  if (isAssignment(parent) && parent.left === node && isAccess(node)) return [keyOf(node), parent.right];
  const list = ts.isCallExpression(parent) ? parent.arguments : ts.isArrayLiteralExpression(parent) && parent.elements;
  return list && list.length === 2 && list[0] === node ? [constantTextOf(program, node), list[1]] : undefined;
}

export function branchAt(program: Program, node: ts.Node): Branch | undefined {
  if (!node.parent) return undefined;
  const isOperand = ts.isExpression(node) && (isEquality(node.parent) || ts.isCaseClause(node.parent));
  if (isOperand && comparedWith(node)) {
    const method = constantTextOf(program, node);
    return method === undefined ? undefined : { method, label: node, code: codeAfterLabel(node) };
  }
  const [method, handler] = entryAt(program, node) ?? [];
  const code = method !== undefined && handler ? program.flow.functionsOf(handler) : [];
  return code.length > 0 ? { method: method!, label: node, code } : undefined;
}

/** The code, and all that it calls or makes callbacks of. */
export function nodesReachedFrom(program: Program, code: readonly ts.Node[]): ts.Node[] {
  return [...deepReachOf(program, code)].flatMap((part) =>
    bodyOf(part) ? eagerNodesOf(part) : descendants(part, true),
  );
}

export function runsAnyOf(program: Program, code: readonly ts.Node[], branches: readonly Branch[]): boolean {
  const reached = new Set(nodesReachedFrom(program, code));
  return branches.some((branch) => branch.code.some((part) => reached.has(bodyOf(part) ?? part)));
}

/** The objects that the code writes out or names, other than through a parameter, which any caller may fill. */
export function objectsIn(program: Program, code: readonly ts.Node[]): Value[] {
  return nodesReachedFrom(program, code)
    .filter((node) => ts.isObjectLiteralExpression(node) || isAccess(node) || bindingOf(node))
    .filter((node) => !bindingOf(node)?.declarations.some(ts.isParameter))
    .flatMap((node) => program.flow.valuesOf(node))
    .filter(({ kind, node }) => kind === 'object' && node && ts.isObjectLiteralExpression(node));
}

/** A client or a proxy also names `initialize`. Only a server answers it with its name and capabilities. */
export const describesServer = (program: Program, { method, code }: Branch): boolean =>
  method === 'initialize' &&
  objectsIn(program, code).some(
    ({ declared }) =>
      !declared.has('clientInfo') &&
      ['protocolVersion', 'capabilities', 'serverInfo'].filter((key) => declared.has(key)).length > 1,
  );
