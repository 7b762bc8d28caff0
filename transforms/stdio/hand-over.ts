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
import type { Handover, Route } from './facts/handover.js';
import { called } from './lift.js';

const nameIn = (node: ts.Node): string => freeName(node.getSourceFile(), 'createServer', 'serverFactory');

export const factoryTypeOf = ({ type }: { type?: ts.TypeNode | undefined }, isAsync: boolean): string | undefined =>
  type && `() => ${type.getText()}${isAsync ? ` | Promise<${type.getText()}>` : ''}`;

/** A test passes a server that it made itself. */
export const giving = (server: ts.Expression): string =>
  `() => ${isRepeatable(server) || /^[\w$]/.test(server.getText()) ? server.getText() : `(${server.getText()})`}`;

function replacing({ parameter }: Handover, isInnermost: boolean, isAsync: boolean): Edit[] {
  const type = factoryTypeOf(parameter, isAsync);
  const [use] = bindingOf(parameter.name)!.references;
  return [
    replace(parameter.name, nameIn(parameter)),
    ...(type ? [replace(parameter.type!, type)] : []),
    ...(isInnermost ? [] : [replace(outermost(use!), nameIn(parameter))]),
  ];
}

function appending({ parameter, signatures }: Handover, isAsync: boolean): Edit[] {
  const position = parametersOf(parameter.parent).indexOf(parameter);
  return [parameter.parent, ...signatures].flatMap((fn) => {
    const type = factoryTypeOf(parametersOf(fn)[position]!, isAsync);
    return appendMembers(fn, fn.parameters, [nameIn(fn) + (type ? `: ${type}` : '')]);
  });
}

/** Returns the factory as the function that connects sees it. */
export function handOver(program: Program, route: Route, factory: Factory): { factory: Factory; fix: Edit[] } {
  const { handovers, server, replacesServer } = route;
  const { isAsync } = factory;
  const text = factoryText(factory, [], styleAt(server));
  const fix = handovers.flatMap((handover, index) => [
    ...(replacesServer ? replacing(handover, index === 0, isAsync) : appending(handover, isAsync)),
    ...handover.calls.flatMap(({ call, argument }) => {
      const passed = argument === server ? text : program.inTest(call) ? giving(argument) : nameIn(call);
      if (!replacesServer) return appendMembers(call, call.arguments!, [passed]);
      const indented = factory.steps.length > 0 ? passed.replaceAll('\n', `\n${indentOf(argument)}`) : passed;
      return argument === server || program.inTest(call) ? [replace(argument, indented)] : [];
    }),
  ]);
  const name = nameIn(handovers[0]!.parameter);
  return { factory: { steps: [], result: called(name, isAsync), isAsync, name }, fix };
}
