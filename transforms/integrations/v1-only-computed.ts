// Members of the SDK's objects that are named by a computed key, which no transform can see.
import { ts } from '../../src/engine/syntax/compiler.js';
import { isInvocation, keyOf, literalText, squeezed, unwrap } from '../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../src/engine/syntax/scopes.js';
import { writtenValueOf } from '../../src/mcp/constants.js';
import type { Program } from '../../src/mcp/program.js';
import { isPrivateMember } from '../../src/mcp/sdk/member-names.js';
import { isServer } from '../../src/mcp/sdk/roles.js';
import { isV1 } from '../../src/mcp/sdk/routes.js';
import type { Found } from './v1-only-members.js';
import { MESSAGES } from './v1-only-messages.js';

/** The public members of a server that some transform has to see. */
const SERVER_MEMBERS =
  /^(tool|prompt|resource|server|connect|request|notification|elicitInput|createMessage|listRoots|oninitialized|(register|send|getClient|fallback)\w+|set\w+Handler)$/;

/** The names that a key can be. Undefined if they are not known, and none for a symbol. */
function namesOf(key: ts.Node, depth = 0): string[] | undefined {
  const value = writtenValueOf(key);
  const all = (parts: readonly ts.Node[]): string[] | undefined => {
    const names = parts.map((part) => (depth < 8 ? namesOf(part, depth + 1) : undefined));
    return names.every((found) => found !== undefined) ? names.flat() : undefined;
  };
  if (ts.isStringLiteralLike(value)) return [value.text];
  if (/^Symbol[.(]/.test(value.getText())) return [];
  if (value !== unwrap(key)) return all([value]);
  if (ts.isConditionalExpression(value)) return all([value.whenTrue, value.whenFalse]);
  const loop = bindingOf(value)?.declarations[0]?.parent.parent;
  const list = loop && ts.isForOfStatement(loop) ? writtenValueOf(loop.expression) : undefined;
  return list && ts.isArrayLiteralExpression(list) ? all(list.elements) : undefined;
}

/** The trap of a `Proxy` passes on a key that is written out somewhere else. */
function isTrapped(key: ts.Node): boolean {
  const parameter = bindingOf(unwrap(key))?.declarations[0];
  if (!parameter || !ts.isParameter(parameter) || parameter.parent.parameters[1] !== parameter) return false;
  return /^(get|set|has)$/.test(keyOf(parameter.parent) ?? keyOf(parameter.parent.parent) ?? '');
}

/** With no key, every member is read. */
function computedAccessAt(node: ts.Node): { holder: ts.Node; key: ts.Node | undefined } | undefined {
  if (ts.isElementAccessExpression(node)) return { holder: node.expression, key: node.argumentExpression };
  if (ts.isBindingElement(node) && node.propertyName && ts.isComputedPropertyName(node.propertyName)) {
    const declaration = node.parent.parent;
    return declaration.initializer && { holder: declaration.initializer, key: node.propertyName.expression };
  }
  const [holder, key] = isInvocation(node) ? (node.arguments ?? []) : [];
  if (!holder || !ts.isPropertyAccessExpression((node as ts.CallExpression).expression)) return undefined;
  const callee = (node as ts.CallExpression).expression;
  const name = ts.isIdentifier((callee as ts.PropertyAccessExpression).expression) ? squeezed(callee) : '';
  if (/^Object\.(entries|values)$/.test(name)) return { holder, key: undefined };
  return key && /^(Reflect\.[gs]et|Object\.(defineProperty|getOwnPropertyDescriptor))$/.test(name)
    ? { holder, key }
    : undefined;
}

export function computedMembers(program: Program): Found[] {
  return program.nodes.flatMap((node): Found[] => {
    const { holder, key } = computedAccessAt(node) ?? {};
    if (!holder || literalText(key) !== undefined || (key && ts.isNumericLiteral(key))) return [];
    const owners = program
      .withRole(holder, 'mcp-server', 'server', 'client', 'transport')
      .filter(({ module }) => isV1(module));
    if (owners.length === 0 || (key && isTrapped(key))) return [];
    const names = key && namesOf(key);
    // A helper that takes objects of any kind, and a call of a client's method by its name, are ordinary code.
    const isOnlyServers = program.flow
      .valuesOf(holder)
      .every(
        (value) =>
          ['primitive', 'shape'].includes(value.kind) ||
          program.flow.lineageOf(program.flow.holding(value)).some(isServer),
      );
    const isHidden = names
      ? names.some((name) =>
          owners.some((owner) => isPrivateMember(owner, name) || (SERVER_MEMBERS.test(name) && isServer(owner))),
        )
      : isOnlyServers || (key !== undefined && /^[`'"]_/.test(writtenValueOf(key).getText()));
    return isHidden ? [[node, MESSAGES['computed-member'](node)]] : [];
  });
}
