// A listener that looks for the handshake among a transport's messages gets one for a new client too.
import { ts } from '../../src/engine/syntax/compiler.js';
import { contains } from '../../src/engine/syntax/nodes.js';
import { removeMembers, removeStatement, replaceRange, wrapInCall } from '../../src/engine/syntax/rewrite.js';
import { bindingOf, freeName } from '../../src/engine/syntax/scopes.js';
import { indentOf, styleAt } from '../../src/engine/syntax/style.js';
import { fixed, type Fix, type Observation } from '../../src/engine/transform.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import type { ChainedListener } from '../../src/mcp/message-listeners.js';
import type { Program } from '../../src/mcp/program.js';
import { statementOf } from './facts/start-up.js';
import type { Listener } from './facts/message-listeners.js';
import { MESSAGES } from './messages.js';

const HELPER = 'withHandshakeMessages';

/**
 * The SDK must not get the synthetic handshake, so the part of the listener that watches becomes a separate function.
 */
function splitListener(program: Program, { listener, forwarding }: ChainedListener): Fix {
  const helper = requestHelper(program.project, listener, HELPER);
  const statement = statementOf(listener);
  const name = freeName(listener.getSourceFile(), 'watchMessage');
  const { semicolon, indent } = styleAt(listener);
  const isWatched = ({ name: declared }: ts.ParameterDeclaration): boolean =>
    bindingOf(declared)?.references.some((use) => !contains(forwarding, use)) ?? true;
  const { parameters } = listener;
  const kept = parameters.slice(0, Math.max(1, parameters.findLastIndex(isWatched) + 1));
  const { text } = listener.getSourceFile();
  const lines = [
    `${text.slice(statement.getStart(), listener.body.getStart())}{`,
    `${indent}${name}(${kept.map((parameter) => parameter.name.getText()).join(', ')})${semicolon}`,
    `${indent}${forwarding.getText()}`,
    text.slice(listener.end - 1, statement.end),
  ];
  return [
    helper,
    replaceRange(listener, statement.getStart(), listener.getStart(), `const ${name} = ${helper.local}(`),
    ...(kept.length < parameters.length ? removeMembers(parameters, parameters.slice(kept.length)) : []),
    removeStatement(forwarding),
    replaceRange(listener, listener.end, statement.end, [`)${semicolon}`, ...lines].join(`\n${indentOf(statement)}`)),
  ];
}

export function passHandshakeTo(program: Program, listener: Listener): Observation[] {
  if ('saved' in listener) return [fixed(listener.listener, MESSAGES.listener(), splitListener(program, listener))];
  if (ts.isCallExpression(listener) && program.sdkNameOf(listener.expression) === HELPER) return [];
  const helper = requestHelper(program.project, listener, HELPER);
  return [fixed(listener, MESSAGES.listener(), [helper, ...wrapInCall(listener, helper.local)])];
}
