// Where tests mock the method that asks, the old call stays for old clients, beside the return for new ones.
import { ts } from '../../../src/engine/syntax/compiler.js';
import { ownerOf } from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { styleAt } from '../../../src/engine/syntax/style.js';
import { constantHolding, indentsOf } from './hoisting.js';
import type { Kind } from './kinds.js';
import type { ReturnedQuestion } from './returnable.js';
import type { Wait } from './waits.js';

const PARAMS_TYPES: Partial<Record<Kind, string>> = {
  form: 'ElicitRequestFormParams',
  elicitation: 'ElicitRequestParams',
  message: 'CreateMessageRequestParamsBase',
  'message-with-tools': 'CreateMessageRequestParamsWithTools',
};

const REQUEST_TYPES: Record<string, string> = {
  'elicitation/create': 'ElicitRequest',
  'sampling/createMessage': 'CreateMessageRequest',
  'roots/list': 'ListRootsRequest',
};

/** The SDK's type for the constant that both branches read. */
export const typeOfParams = ({ methods }: ReturnedQuestion, kind: Kind): string =>
  PARAMS_TYPES[kind] ?? REQUEST_TYPES[methods[0]!]!;

/** The constant that held the answer, if it can become a variable. The compiler infers no type for one that a callback reads. */
export function assignableName(wait: Wait): string | undefined {
  const name = constantHolding(wait);
  const { references = [] } = (name && bindingOf((wait.value.parent as ts.VariableDeclaration).name)) || {};
  return references.every((use) => ownerOf(use) === ownerOf(wait.value)) ? name : undefined;
}

export function oldCallWith({ expression, arguments: given }: ts.CallExpression, params: string | undefined): string {
  const operands = given.map((argument, index) => (index === 0 && params) || argument.getText());
  return `await ${expression.getText()}(${operands.join(', ')})`;
}

/** An `if` with an `else`, laid out among the new statements of a wait. */
export function branches(wait: Wait, condition: string, first: readonly string[], second: readonly string[]): string {
  const { indent, semicolon } = styleAt(wait.statement);
  const { inner } = indentsOf(wait);
  const block = (lines: readonly string[]): string =>
    `{${lines.map((line) => `\n${inner}${indent}${line}${semicolon}`).join('')}\n${inner}}`;
  return `if (${condition}) ${block(first)} else ${block(second)}`;
}
