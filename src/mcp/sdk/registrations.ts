// The tools, prompts, resources and request handlers that the project registers.
import { memoize } from '../../engine/collections.js';
import { ts } from '../../engine/syntax/compiler.js';
import { descendants, keyOf, literalText, unwrap, valueOfMember } from '../../engine/syntax/nodes.js';
import type { Program, SdkCall } from '../program.js';
import { APPS_SERVER, appMethodOf } from './ext-apps.js';
import { KIND_OF_METHOD } from './handlers.js';
import { methodWrapperAround } from './method-wrappers.js';
import type { Kind } from './overloads.js';
import { METHOD_OF_SCHEMA } from './routes.js';

export interface Registration extends SdkCall {
  kind: Kind;
  /** `.tool()`, `.prompt()` or `.resource()`, which v2 does not have. */
  isVariadic: boolean;
  /** The arguments of the method, from the name on. */
  inputs: readonly ts.Expression[];
}

/** The calls of `registerAppTool` and `registerAppResource`, as those of the methods that they call. */
export const appRegistrationsOf = memoize((program: Program): Registration[] => {
  if (!program.graph.sdkSources.some(({ text }) => text.includes(APPS_SERVER))) return [];
  return program.invocations.filter(ts.isCallExpression).flatMap((call): Registration[] => {
    const [receiver, ...inputs] = call.arguments;
    const name = receiver && inputs[2] && program.flow.valuesOf(call.expression).map(appMethodOf).find(Boolean);
    if (!name) return [];
    const [kind, owners] = [KIND_OF_METHOD.get(name)!, program.withRole(receiver, 'mcp-server')];
    return [{ call, access: call.expression, receiver, name, owners, kind, isVariadic: false, inputs }];
  });
});

/** An override's call of `super` only passes on what its callers register. */
const isOutsideWrapper = ({ call }: SdkCall): boolean => !methodWrapperAround(call);

export const registrationsOf = memoize((program: Program): Registration[] =>
  [
    ...program
      .callsOfMethod(KIND_OF_METHOD.keys(), 'mcp-server')
      .filter(isOutsideWrapper)
      .map((found) => {
        const kind = KIND_OF_METHOD.get(found.name)!;
        return { ...found, kind, isVariadic: kind === found.name, inputs: found.call.arguments };
      }),
    ...appRegistrationsOf(program).filter(({ owners }) => owners.length > 0),
  ].sort((a, b) => a.call.pos - b.call.pos),
);

const registrationsByCallOf = memoize(
  (program: Program) => new Map(registrationsOf(program).map((found): [ts.Node, Registration] => [found.call, found])),
);

export const registrationAt = (program: Program, call: ts.Node): Registration | undefined =>
  registrationsByCallOf(program).get(call);

export interface MethodHandler extends SdkCall {
  /** The first argument: a schema on v1, and the method's name on v2. */
  key: ts.Expression;
  /** Undefined when the code does not tell. */
  method: string | undefined;
  /** The `z.object()` literal of a method of the project's own. */
  customSchema?: ts.ObjectLiteralExpression;
}

/** Follows imports too, for a name that is assigned in one place only. */
export function soleDefinitionOf({ flow }: Program, node: ts.Node): ts.Node {
  let cell = flow.cell(node);
  for (
    let steps = 0;
    steps < 20 && (!cell.node || ts.isVariableDeclaration(cell.node)) && cell.sources.size === 1;
    steps++
  )
    cell = [...cell.sources][0]!;
  return unwrap(cell.node ?? node);
}

function customMethodOf(program: Program, key: ts.Node): Pick<MethodHandler, 'method' | 'customSchema'> {
  const definition = soleDefinitionOf(program, key);
  const shape =
    ts.isCallExpression(definition) && /^(object|extend)$/.test(keyOf(definition.expression) ?? '')
      ? definition.arguments[0]
      : undefined;
  if (!shape || !ts.isObjectLiteralExpression(shape)) return { method: undefined };
  const member = shape.properties.find((candidate) => keyOf(candidate) === 'method');
  const literal = member && descendants(valueOfMember(member)).find(ts.isCallExpression);
  return {
    method:
      literal && keyOf(literal.expression) === 'literal' && literal.arguments[0]
        ? literalText(soleDefinitionOf(program, literal.arguments[0]))
        : undefined,
    customSchema: shape,
  };
}

export const methodHandlersOf = memoize((program: Program): MethodHandler[] =>
  program
    .callsOfMethod(['setRequestHandler', 'setNotificationHandler'], 'server', 'client')
    .filter(isOutsideWrapper)
    .flatMap((found) => {
      const [key] = found.call.arguments;
      if (!key) return [];
      const isSingle = program.flow.valuesOf(key).length === 1;
      const method =
        literalText(soleDefinitionOf(program, key)) ??
        (isSingle ? METHOD_OF_SCHEMA.get(program.sdkNameOf(key) ?? '') : undefined);
      return [{ ...found, key, ...(method === undefined ? customMethodOf(program, key) : { method }) }];
    }),
);
