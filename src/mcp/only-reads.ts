// Calls that can be left out, or made again, with no effect but on their value.
import { writeAt } from '../analysis/writes.js';
import { ts } from '../engine/syntax/compiler.js';
import type { Program } from './program.js';
import { onlyComputes, readsSettings, variesByCall } from './purity.js';

/** A call of the standard library that changes nothing. */
export function onlyReads(program: Program, call: ts.CallExpression | ts.NewExpression): boolean {
  const callees = program.flow.valuesOf(call.expression);
  return (
    callees.length > 0 &&
    !writeAt(program, call) &&
    callees.every(
      (callee) =>
        callee.kind === 'string' ||
        callee.kind === 'builtin' ||
        (callee.kind !== 'modelled' && (onlyComputes(callee) || readsSettings(callee) || variesByCall(callee))),
    )
  );
}
