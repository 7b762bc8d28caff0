// The options that a framework's function is given.
import { ts } from '../../../src/engine/syntax/compiler.js';
import { keyOf, unwrap, valueOfMember } from '../../../src/engine/syntax/nodes.js';
import type { Program } from '../../../src/mcp/program.js';
import { writesTo } from '../../../src/analysis/writes.js';

export const WEB_TRANSPORT = 'WebStandardStreamableHTTPServerTransport';
export const STRICT_ACCEPT = 'strictAcceptHeader';

export const isUndefined = (node: ts.Node | undefined): boolean => !node || unwrap(node).getText() === 'undefined';

/** Each option with its value, if they are one object that is written out somewhere and never changed. */
export function optionsIn(program: Program, given: ts.Node | undefined): Map<string, ts.Node> | undefined {
  if (isUndefined(given)) return new Map();
  const [object, ...others] = program.flow.valuesOf(given!).filter(({ kind }) => kind !== 'shape');
  const literal = object?.node;
  if (!literal || !ts.isObjectLiteralExpression(literal) || others.length > 0 || writesTo(program, given!).length > 0)
    return undefined;
  if (!literal.properties.every(keyOf)) return undefined;
  return new Map(literal.properties.map((member) => [keyOf(member)!, valueOfMember(member)]));
}
