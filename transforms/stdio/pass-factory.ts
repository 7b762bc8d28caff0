// Passes the factory down to the function that connects, the way that the server was passed.
import type { Edit } from '../../src/engine/edits.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { isRepeatable, outermost, parametersOf } from '../../src/engine/syntax/nodes.js';
import { appendMembers, replace } from '../../src/engine/syntax/rewrite.js';
import { bindingOf, freeName } from '../../src/engine/syntax/scopes.js';
import { indentOf, styleAt } from '../../src/engine/syntax/style.js';
import type { Program } from '../../src/mcp/program.js';
import type { Factory } from '../../src/mcp/server-plan.js';
import { factoryText } from '../../src/mcp/serving-site.js';
import type { ForwardedParameter, ParameterPath } from './facts/forwarded-parameters.js';
import { callText } from './lift.js';

const factoryNameIn = (node: ts.Node): string => freeName(node.getSourceFile(), 'createServer', 'serverFactory');

export const factoryTypeOf = ({ type }: { type?: ts.TypeNode | undefined }, isAsync: boolean): string | undefined =>
  type && `() => ${type.getText()}${isAsync ? ` | Promise<${type.getText()}>` : ''}`;

/** A test passes a server that it made itself. */
export const factoryReturning = (server: ts.Expression): string =>
  `() => ${isRepeatable(server) || /^[\w$]/.test(server.getText()) ? server.getText() : `(${server.getText()})`}`;

function replaceParameter({ parameter }: ForwardedParameter, isInnermost: boolean, isAsync: boolean): Edit[] {
  const type = factoryTypeOf(parameter, isAsync);
  const [use] = bindingOf(parameter.name)!.references;
  return [
    replace(parameter.name, factoryNameIn(parameter)),
    ...(type ? [replace(parameter.type!, type)] : []),
    ...(isInnermost ? [] : [replace(outermost(use!), factoryNameIn(parameter))]),
  ];
}

function appendParameter({ parameter, signatures }: ForwardedParameter, isAsync: boolean): Edit[] {
  const position = parametersOf(parameter.parent).indexOf(parameter);
  return [parameter.parent, ...signatures].flatMap((fn) => {
    const type = factoryTypeOf(parametersOf(fn)[position]!, isAsync);
    return appendMembers(fn, fn.parameters, [factoryNameIn(fn) + (type ? `: ${type}` : '')]);
  });
}

/** Returns the factory as the function that connects sees it. */
export function passFactory(
  program: Program,
  parameterPath: ParameterPath,
  factory: Factory,
): { factory: Factory; fix: Edit[] } {
  const { forwardedParameters, server, replacesServer } = parameterPath;
  const { isAsync } = factory;
  const text = factoryText(factory, [], styleAt(server));
  const fix = forwardedParameters.flatMap((forwarded, index) => [
    ...(replacesServer ? replaceParameter(forwarded, index === 0, isAsync) : appendParameter(forwarded, isAsync)),
    ...forwarded.calls.flatMap(({ call, argument }) => {
      const passed =
        argument === server ? text : program.inTest(call) ? factoryReturning(argument) : factoryNameIn(call);
      if (!replacesServer) return appendMembers(call, call.arguments!, [passed]);
      const indented = factory.steps.length > 0 ? passed.replaceAll('\n', `\n${indentOf(argument)}`) : passed;
      return argument === server || program.inTest(call) ? [replace(argument, indented)] : [];
    }),
  ]);
  const name = factoryNameIn(forwardedParameters[0]!.parameter);
  return { factory: { steps: [], result: callText(name, isAsync), isAsync, name }, fix };
}
