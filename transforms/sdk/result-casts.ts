// The last repair of a result: a cast, where it is returned or on the handler as a whole.
import { ts } from '../../src/engine/syntax/compiler.js';
import { isInlineFunction } from '../../src/engine/syntax/nodes.js';
import type { Fix } from '../../src/engine/transform.js';
import { CLIENT } from '../../src/mcp/sdk/routes.js';
import type { TypeCheck } from './facts/type-check.js';
import { alternativesOf, isPromise } from './facts/assignability.js';
import type { TypedHandler } from './facts/typed-results.js';
import { cast, functionType, plainType, promiseOf, sdkType, type WrittenType } from './result-edits.js';

const UNKNOWN = plainType('unknown');

/** Whether a function's parameters get their types from where the expression stands. */
function infersParameters(check: TypeCheck, expression: ts.Node): boolean {
  const infers = (value: ts.Node): boolean => infersParameters(check, value);
  if (ts.isParenthesizedExpression(expression)) return infers(expression.expression);
  if (isInlineFunction(expression)) return expression.parameters.some(({ type }) => !type);
  if (!ts.isCallExpression(expression)) return alternativesOf(expression)?.some(infers) ?? false;
  const callee = check.checker.getResolvedSignature(expression)?.getDeclaration();
  return (!callee || callee.typeParameters !== undefined) && expression.arguments.some(infers);
}

function castHandler(check: TypeCheck, { handler, module, request, results }: TypedHandler, isUnchecked: boolean): Fix {
  const named = (name: string): WrittenType => sdkType(handler, module, { name });
  const [signature] = check.typeOf(handler).getCallSignatures();
  const isInferred = infersParameters(check, handler);
  // Inside a wrapper, a function may take more than the wrapper's signature shows.
  const count = isInferred && !isInlineFunction(handler) ? 2 : (signature?.parameters.length ?? 1);
  const parameters = {
    ...(count > 0 && { request: named(request) }),
    ...(count > 1 && { ctx: named(module === CLIENT ? 'ClientContext' : 'ServerContext') }),
  };
  const isSynchronous = !isUnchecked && signature !== undefined && !isPromise(signature.getReturnType());
  const wanted = functionType(parameters, isSynchronous ? named(results[0]) : promiseOf(named(results[0])));
  if (!isUnchecked) return cast(handler, wanted);
  // A cast to `unknown` would take the types of its parameters away.
  return cast(handler, isInferred ? functionType(parameters, UNKNOWN) : UNKNOWN, wanted);
}

/** An unchecked cast compiles whatever the type of the value is. */
export function castResult(check: TypeCheck, handler: TypedHandler, value: ts.Node, isUnchecked: boolean): Fix {
  if (value === handler.handler) return castHandler(check, handler, isUnchecked);
  const result = sdkType(value, handler.module, { name: handler.results[0] });
  return cast(value, ...(isUnchecked ? [UNKNOWN] : []), isPromise(check.typeOf(value)) ? promiseOf(result) : result);
}
