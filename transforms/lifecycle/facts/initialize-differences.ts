// Where the SDK's answer to `initialize` would differ from that of a hand-written handler.
import { constantTextOf } from '../../../src/analysis/sources.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { contains, keyOf, methodCall, rootOf, unwrap, valueUnder } from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import type { Program } from '../../../src/mcp/program.js';
import { registrationsOf, soleDefinitionOf } from '../../../src/mcp/sdk/registrations.js';

/** Whether an expression is the version that the client asks for, with or without a default. */
function isAsked(fn: ts.Node, written: ts.Node): boolean {
  const node = unwrap(written);
  if (ts.isBinaryExpression(node)) return /^(\?\?|\|\|)$/.test(node.operatorToken.getText()) && isAsked(fn, node.left);
  const [declaration] = bindingOf(rootOf(node))?.declarations ?? [];
  if (!declaration || !contains(fn, declaration)) return false;
  if (!ts.isIdentifier(node)) return keyOf(node) === 'protocolVersion';
  if (ts.isBindingElement(declaration)) return keyOf(declaration) === 'protocolVersion';
  const given = ts.isVariableDeclaration(declaration) ? declaration.initializer : undefined;
  return given !== undefined && isAsked(fn, given);
}

/** Whether a handler agrees to each version that the SDK does. */
export function negotiatesAsSdk(program: Program, fn: ts.Node, version: ts.Node): boolean {
  const choice = unwrap(soleDefinitionOf(program, version) ?? version);
  if (!ts.isConditionalExpression(choice)) return isAsked(fn, version);
  const isSupported = (test: ts.Node): boolean => {
    const part = unwrap(test);
    if (ts.isBinaryExpression(part))
      return part.operatorToken.getText() === '&&' && isAsked(fn, part.left) && isSupported(part.right);
    const method = methodCall(part);
    return method?.name === 'includes' && program.sdkNameOf(method.receiver) === 'SUPPORTED_PROTOCOL_VERSIONS';
  };
  return isSupported(choice.condition) && isAsked(fn, choice.whenTrue);
}

export const isFixedVersion = (program: Program, version: ts.Node): boolean =>
  program.sdkNameOf(version) === 'LATEST_PROTOCOL_VERSION' ||
  /^202[45]-\d\d-\d\d$/.test(constantTextOf(program, version) ?? '');

/** A capability of the server that the handler's answer leaves out, and that the SDK would tell clients of. */
export function hiddenCapabilityOf(
  program: Program,
  answered: ts.Node,
  declared: ts.Node | undefined,
): string | undefined {
  const literalOf = (node: ts.Node | undefined): ts.ObjectLiteralExpression | undefined => {
    const value = node && soleDefinitionOf(program, node);
    return value && ts.isObjectLiteralExpression(value) ? value : undefined;
  };
  const keysOn = (object: ts.Node | undefined): string[] =>
    (literalOf(object)?.properties ?? [])
      .flatMap((member) => keyOf(member) ?? [])
      .filter((key) => valueUnder(literalOf(object), key)?.getText() !== 'false');
  const namesIn = (capabilities: ts.Node | undefined): string[] =>
    keysOn(capabilities).flatMap((key) => [
      key,
      ...keysOn(valueUnder(literalOf(capabilities), key)).map((flag) => `${key}.${flag}`),
    ]);
  // An `McpServer` declares a capability when something of that kind is registered.
  const registered = ['tool', 'prompt', 'resource'].flatMap((wanted) =>
    registrationsOf(program).some(({ call, kind }) => kind === wanted && program.inGroupOf(answered, call))
      ? `${wanted}s`
      : [],
  );
  const shown = namesIn(answered);
  return [...namesIn(declared), ...registered].find((name) => !shown.includes(name));
}
