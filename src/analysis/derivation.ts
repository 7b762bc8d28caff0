// What a value is taken from or put together from, through lists, loops and the calls of other packages.
import { ts } from '../engine/syntax/compiler.js';
import { isAccess, isInvocation, methodCall } from '../engine/syntax/nodes.js';
import type { Analysed } from './analysed.js';
import { ITERATING_METHODS } from './flow/builtins.js';
import type { Cell } from './flow/cells.js';
import { ingredientsOf, textPartsOf } from './ingredients.js';
import { feedersOf } from './sources.js';

/** The lists whose elements a parameter or the variable of a loop takes. */
function iteratedInto({ flow }: Analysed, node: ts.Node): ts.Node[] {
  if (ts.isVariableDeclaration(node)) {
    const loop = node.parent.parent;
    return ts.isForOfStatement(loop) || ts.isForInStatement(loop) ? [loop.expression] : [];
  }
  const callers = ts.isParameter(node) ? [...(flow.callers.get(node.parent) ?? [])] : [];
  return callers.flatMap((call) =>
    ITERATING_METHODS.has(methodCall(call)?.name ?? '') ? methodCall(call)!.receiver : [],
  );
}

function partsOf(program: Analysed, node: ts.Node): readonly ts.Node[] {
  if (ts.isArrayLiteralExpression(node)) return node.elements;
  if (ts.isObjectLiteralExpression(node)) return node.properties.filter(ts.isSpreadAssignment);
  if (ts.isSpreadElement(node) || ts.isSpreadAssignment(node)) return [node.expression];
  // A member of one of the project's objects has sources of its own.
  if (isAccess(node) || ts.isBindingElement(node)) {
    const holder = isAccess(node) ? node.expression : node.parent;
    const values = program.flow.valuesOf(holder);
    const isOwn = values.length > 0 && values.every(({ kind }) => /^(object|module|instance|class)$/.test(kind));
    return isOwn && !(ts.isBindingElement(node) && node.dotDotDotToken) ? [] : [holder];
  }
  if (!isInvocation(node)) return [...iteratedInto(program, node), ...textPartsOf(node)];
  const method = methodCall(node);
  const isOwn = program.flow.callees.has(node) && !ITERATING_METHODS.has(method?.name ?? '');
  return isOwn ? [] : [...(method ? [method.receiver] : []), ...(node.arguments ?? [])];
}

/** The expressions and declarations that a value is derived from. It does not look behind those that pass `isStart`. */
export const derivationOf = (program: Analysed, value: ts.Node, isStart?: (node: ts.Node) => boolean): ts.Node[] =>
  ingredientsOf(program, [value], (node) => (isStart?.(node) ? [] : partsOf(program, node)));

/** A test of whether a value is derived from a source. It remembers its answers, so many values cost little more than one. */
export function derivesFrom(program: Analysed, isSource: (node: ts.Node) => boolean): (value: ts.Node) => boolean {
  const known = new Map<Cell, boolean>();
  return (value) => {
    // Each cell that is reached, with the one that it was reached from. The map grows while it is walked.
    const reached = new Map<Cell, Cell | undefined>([[program.flow.cell(value), undefined]]);
    for (const cell of reached.keys()) {
      if (known.get(cell) === false) continue;
      const { node } = cell;
      if (known.has(cell) || (node && isSource(node))) {
        for (let at: Cell | undefined = cell; at; at = reached.get(at)) known.set(at, true);
        return true;
      }
      const parts = node ? partsOf(program, node).map((part) => program.flow.cell(part)) : [];
      for (const next of [...feedersOf(program, cell), ...parts]) if (!reached.has(next)) reached.set(next, cell);
    }
    for (const cell of reached.keys()) known.set(cell, false);
    return false;
  };
}
