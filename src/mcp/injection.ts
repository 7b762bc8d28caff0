// What a call runs, where a container for dependency injection hides that from the flow analysis.
import type { Value } from '../analysis/flow/cells.js';
import { startsOf } from '../analysis/sources.js';
import { closure } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import { bodyOf, methodCall, type Invocation } from '../engine/syntax/nodes.js';
import { libraryOf } from './libraries.js';
import type { Program } from './program.js';

/** A container hands back what the project has put in it. */
export const isInjected = (value: Value): boolean =>
  value.kind === 'opaque' && /^(awilix|inversify|tsyringe|typedi)$/.test(libraryOf(value));

/** The methods behind `container.resolve<Storage>(token).get`. */
function declaredMethodsOf(program: Program, call: Invocation): Value[] {
  const { flow } = program;
  const method = methodCall(call);
  if (!method) return [];
  return startsOf(program, method.receiver)
    .flatMap((start) => (ts.isCallExpression(start) ? (start.typeArguments ?? []) : []))
    .flatMap((type) => flow.lineageOf(type))
    .flatMap(({ members }) => (members.has(method.name) ? flow.valuesOf(members.get(method.name)!) : []));
}

/** The project's functions that are declared with the type of what is called. Empty if other code may be called too. */
export function implementationsOf(program: Program, call: Invocation): ts.Node[] {
  const { flow } = program;
  const callees = flow.valuesOf(call.expression);
  if (!callees.every((callee) => callee.kind === 'function' || isInjected(callee))) return [];
  const types = [...callees, ...(callees.some(isInjected) ? declaredMethodsOf(program, call) : [])];
  return [...closure(types, (type) => flow.conformed.get(type) ?? [])].flatMap(({ kind, node }) =>
    kind === 'function' && bodyOf(node!) && !program.inTest(node!) ? node! : [],
  );
}
