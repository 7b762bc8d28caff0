// A server that is passed as a member of an options object, which the function takes apart in its parameter.
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { isWritten, keyOf } from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import { calleesOf } from '../../../../src/mcp/call-graph.js';
import { Program } from '../../../../src/mcp/program.js';
import { forwardedParameterAt } from '../../../stdio/facts/forwarded-parameters.js';

export interface Option {
  element: ts.BindingElement;
  /** The member in each call, those of tests too. */
  members: (ts.PropertyAssignment | ts.ShorthandPropertyAssignment)[];
  /** Its declaration in the parameter's type. */
  signature: ts.PropertySignature | undefined;
}

/** The members of a type that only this parameter has. */
function ownMembersOf(program: Program, type: ts.TypeNode): readonly ts.TypeElement[] {
  if (ts.isTypeLiteralNode(type)) return type.members;
  const binding = ts.isTypeReferenceNode(type) ? bindingOf(type.typeName) : undefined;
  const [declaration, ...others] = binding?.declarations ?? [];
  if (!declaration || others.length > 0 || binding!.references.length > 1 || program.readsOf(binding!.name).length > 0)
    return [];
  if (ts.isInterfaceDeclaration(declaration)) return declaration.members;
  return ts.isTypeAliasDeclaration(declaration) && ts.isTypeLiteralNode(declaration.type)
    ? declaration.type.members
    : [];
}

export function optionAt(program: Program, use: ts.Node): Option | undefined {
  const [element] = bindingOf(use)?.declarations ?? [];
  if (!element || !ts.isBindingElement(element) || element.initializer || element.dotDotDotToken) return undefined;
  const parameter = element.parent.parent;
  const forwarded = ts.isParameter(parameter) ? forwardedParameterAt(program, parameter) : undefined;
  if (!forwarded || forwarded.signatures.length > 0 || bindingOf(use)!.references.some(isWritten)) return undefined;

  const key = keyOf(element);
  const members = forwarded.calls.flatMap(({ call, argument }) => {
    const isPlain = ts.isObjectLiteralExpression(argument) && calleesOf(program, [call]).length === 1;
    const last = isPlain
      ? argument.properties.findLast((member) => keyOf(member) === key || ts.isSpreadAssignment(member))
      : undefined;
    return last && (ts.isPropertyAssignment(last) || ts.isShorthandPropertyAssignment(last)) ? last : [];
  });
  const { type } = forwarded.parameter;
  const signature =
    type &&
    ownMembersOf(program, type)
      .filter(ts.isPropertySignature)
      .find((member) => keyOf(member) === key && !member.questionToken);
  return members.length === forwarded.calls.length && (!type || signature)
    ? { element, members, signature }
    : undefined;
}
