// The edits that take a helper off a server again, once nothing needs it.
import type { Edit } from '../engine/edits.js';
import { ts } from '../engine/syntax/compiler.js';
import { parametersOf } from '../engine/syntax/nodes.js';
import { replace, replaceRange } from '../engine/syntax/rewrite.js';
import type { Program } from './program.js';

/** The function that `() => helper(build())` can give way to. The SDK passes a factory an argument, so it must take none. */
function factoryCalledBy(program: Program, { parent, arguments: [inner] }: ts.CallExpression): ts.Node | undefined {
  const isBare = ts.isArrowFunction(parent) && parent.parameters.length === 0 && !parent.modifiers && !parent.type;
  if (!isBare || !ts.isCallExpression(inner!) || inner.arguments.length > 0 || !ts.isIdentifier(inner.expression))
    return undefined;
  const factories = program.flow.functionsOf(inner.expression);
  // A `const` that is declared further down does not exist yet where the arrow is made.
  const isPassable = (factory: ts.Node): boolean =>
    parametersOf(factory).length === 0 && ts.isFunctionDeclaration(factory);
  return factories.length > 0 && factories.every(isPassable) ? inner.expression : undefined;
}

/** Leaves the first argument of a helper's call in its place. */
export function removeWrapper(program: Program, call: ts.CallExpression): Edit[] {
  const factory = factoryCalledBy(program, call);
  if (factory) return [replace(call.parent, factory.getText())];
  const inner = call.arguments[0]!;
  return [replaceRange(call, call.getStart(), inner.getStart(), ''), replaceRange(call, inner.end, call.end, '')];
}
