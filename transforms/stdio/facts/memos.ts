// Code that fills a cache, and so runs only the first time.
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  descendants,
  isAssignment,
  isRepeatable,
  methodCall,
  squeezed,
  unwrap,
} from '../../../src/engine/syntax/nodes.js';
import { isInBlock, siblingsOf } from './start-up.js';

const { SyntaxKind: Kind } = ts;

export interface Memo {
  /** The variable, the member or the collection that remembers. */
  cache: ts.Node;
  /** What runs only while it is empty. */
  filling: ts.Node[];
}

export const isNothing = (node: ts.Node): boolean => /^(null|undefined)$/.test(node.getText());

/** What a condition looks into, and whether it holds when that is filled. */
function presenceTestedBy(condition: ts.Node): { cache: ts.Node; isFilled: boolean } | undefined {
  const test = unwrap(condition);
  if (ts.isPrefixUnaryExpression(test) && test.operator === Kind.ExclamationToken) {
    const inner = presenceTestedBy(test.operand);
    return inner && { ...inner, isFilled: !inner.isFilled };
  }
  if (ts.isBinaryExpression(test) && isNothing(test.right) && /^[=!]==?$/.test(test.operatorToken.getText()))
    return { cache: unwrap(test.left), isFilled: test.operatorToken.getText().startsWith('!') };
  const method = methodCall(test);
  if (method?.name === 'has') return { cache: method.receiver, isFilled: true };
  return isRepeatable(test) ? { cache: test, isFilled: true } : undefined;
}

function fills(code: readonly ts.Node[], cache: ts.Node): boolean {
  return code
    .flatMap((part) => descendants(part, true))
    .some((node) => {
      const method = methodCall(node);
      const target = isAssignment(node) ? node.left : /^(set|add)$/.test(method?.name ?? '') && method?.receiver;
      return target && squeezed(target) === squeezed(cache);
    });
}

export function memoAt(node: ts.Node): Memo | undefined {
  if (isAssignment(node) && /^(\?\?|\|\|)=$/.test(node.operatorToken.getText()))
    return { cache: unwrap(node.left), filling: [node.left, node.right] };
  const tested = ts.isIfStatement(node) && presenceTestedBy(node.expression);
  if (!tested) return undefined;
  const { thenStatement, elseStatement } = node;
  const last = ts.isBlock(thenStatement) ? thenStatement.statements.at(-1) : thenStatement;
  const rest =
    last && ts.isReturnStatement(last) && isInBlock(node) ? siblingsOf(node).filter(({ pos }) => pos >= node.end) : [];
  const filling = !tested.isFilled ? [thenStatement] : elseStatement ? [elseStatement] : rest;
  return fills(filling, tested.cache) ? { cache: tested.cache, filling } : undefined;
}
