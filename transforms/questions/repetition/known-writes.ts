// The code that is known to leave another trace each time that it runs. No comment is offered for it.
import type { Value } from '../../../src/analysis/flow/cells.js';
import { writeAt } from '../../../src/analysis/writes.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  isAssignment,
  isInvocation,
  isWritten,
  literalText,
  methodCall,
  outermost,
  unwrap,
  valueUnder,
} from '../../../src/engine/syntax/nodes.js';
import { realValuesOf, writtenValueOf } from '../../../src/mcp/constants.js';
import { changesSomething, isOfClient } from '../../../src/mcp/libraries.js';
import type { Program } from '../../../src/mcp/program.js';

const WRITING_TEXT =
  /^(POST|PUT|PATCH|DELETE)$|^\s*(insert\s+(or\s+\w+\s+)?into|update\s+\S+\s+set|delete\s+from|(drop|alter|truncate)\s+table)\b/i;
const CLIENT_WRITES = /^(create|insert|update|delete|remove|save|post|publish|charge|capture|refund)([A-Z]|$)/;

/** `'POST'`, `{ method: 'POST' }`, or the text of an `INSERT`. */
function namesWrite(argument: ts.Node): boolean {
  const value = writtenValueOf(argument);
  const named = unwrap(valueUnder(value, 'method') ?? value);
  const text = ts.isTemplateExpression(named) ? named.getText().slice(1) : (literalText(named) ?? '');
  return WRITING_TEXT.test(text) && (named !== value || /\s|^[A-Z]+$/.test(text));
}

/** `count++`, `total += n` or `list.push(item)`. A cache, which is set to the same again, is none of these. */
function accumulates(program: Program, node: ts.Node): boolean {
  if (!isWritten(node))
    return (
      /^(push|pop|shift|unshift|splice)$/.test(methodCall(node)?.name ?? '') && writeAt(program, node) !== undefined
    );
  const { parent } = outermost(node);
  return isAssignment(parent)
    ? /^[-+*/]=$/.test(parent.operatorToken.getText())
    : ts.isPrefixUnaryExpression(parent) || ts.isPostfixUnaryExpression(parent);
}

/** `pending.delete(key)`, which the second run would find gone. A cache is filled again by the same code. */
function consumes(program: Program, node: ts.Node, effects: readonly ts.Node[]): boolean {
  const changedBy = (call: ts.Node, names: RegExp): readonly Value[] => {
    const method = methodCall(call);
    return method && names.test(method.name) && writeAt(program, call) ? realValuesOf(program, method.receiver) : [];
  };
  return changedBy(node, /^delete$/).some(
    (collection) => !effects.some((other) => changedBy(other, /^(set|add)$/).includes(collection)),
  );
}

/** Whether a node is known to write. `effects` are all the nodes that are not proven safe to repeat. */
export function isKnownWrite(program: Program, node: ts.Node, effects: readonly ts.Node[]): boolean {
  if (accumulates(program, node) || consumes(program, node, effects)) return true;
  if (!isInvocation(node)) return false;
  const callees = realValuesOf(program, node.expression).filter(({ kind }) => kind === 'external' || kind === 'opaque');
  const isNamedAsWrite =
    CLIENT_WRITES.test(methodCall(node)?.name ?? '') ||
    /^(Put|Delete|Create|Update|Send|Publish)\w*Command$/.test(node.expression.getText());
  return (
    (node.arguments ?? []).some(namesWrite) ||
    callees.some((callee) => changesSomething(callee, node) || (isNamedAsWrite && isOfClient(callee)))
  );
}
