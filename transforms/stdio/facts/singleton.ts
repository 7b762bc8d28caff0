// A function that builds a server on its first call and caches it, but has only one caller.
import { memoAt } from '../../../src/analysis/memoization.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  contains,
  hasModifier,
  isAssignment,
  keyOf,
  squeezed,
  unwrap,
} from '../../../src/engine/syntax/nodes.js';
import { commentsWithin } from '../../../src/engine/syntax/rewrite.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { calleesOf, mentionsOf } from '../../../src/mcp/call-graph.js';
import type { Program } from '../../../src/mcp/program.js';
import { serversIn } from '../../../src/mcp/serving.js';

export interface Singleton {
  guard: ts.IfStatement;
  construction: ts.NewExpression;
  result: ts.ReturnStatement;
  /** The variable's statement, or the static field. */
  store: ts.Node;
}

function storeOf(program: Program, cache: ts.Node, body: ts.Node): ts.Node | undefined {
  const binding = bindingOf(cache);
  if (binding) {
    const statement = binding.declarations[0]!.parent.parent;
    const isOwn =
      ts.isVariableStatement(statement) && statement.declarationList.declarations.length === 1 && !statement.modifiers;
    return isOwn && binding.references.every((node) => contains(body, node)) ? statement : undefined;
  }
  const owner = ts.findAncestor(body, ts.isClassLike);
  const field = owner?.members.find(
    (member) => keyOf(member) === keyOf(cache) && hasModifier(member, ts.SyntaxKind.StaticKeyword),
  );
  const readers = program
    .readsOf(keyOf(cache) ?? '')
    .filter(({ receiver }) => program.flow.valuesOf(receiver).some(({ node }) => node === owner));
  return readers.every(({ node }) => contains(body, node)) ? field : undefined;
}

export function singletonIn(program: Program, value: ts.Node): Singleton | undefined {
  const call = unwrap(value);
  const [fn, ...others] = calleesOf(program, [call]);
  const body = fn && bodyOf(fn);
  if (!body || !ts.isBlock(body) || others.length > 0 || body.statements.length !== 2) return undefined;
  if (mentionsOf(program).get(fn)?.length !== 1 || program.flow.callers.get(fn)!.size !== 1) return undefined;
  const [guard, result] = body.statements as unknown as [ts.Statement, ts.Statement];
  const memo = memoAt(program, guard);
  if (!memo || !ts.isIfStatement(guard) || guard.elseStatement || !ts.isReturnStatement(result)) return undefined;
  const [only, ...more] = ts.isBlock(guard.thenStatement) ? guard.thenStatement.statements : [guard.thenStatement];
  const assigned =
    only && ts.isExpressionStatement(only) && isAssignment(only.expression) ? only.expression.right : undefined;
  const store = storeOf(program, memo.cache, body);
  const isPlain =
    assigned &&
    more.length === 0 &&
    commentsWithin(body).length === commentsWithin(assigned).length &&
    result.expression &&
    squeezed(result.expression) === squeezed(memo.cache);
  return isPlain && store && ts.isNewExpression(assigned) && serversIn(program, assigned).length > 0
    ? { guard, construction: assigned, result, store }
    : undefined;
}
