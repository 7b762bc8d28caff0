// Casts that keep the types which SDK v1 gave to a tool's result and took for a client's capabilities.
import { ANY_KEY } from '../../src/analysis/flow/cells.js';
import type { Program } from '../../src/mcp/program.js';
import { CLIENT } from '../../src/mcp/sdk/routes.js';
import { closure } from '../../src/engine/collections.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { requestImport } from '../../src/engine/syntax/imports.js';
import {
  accessOn,
  descendants,
  inTypeScript,
  isAccess,
  keyOf,
  memberNamed,
  outermost,
  ownerOf,
  valueOfMember,
} from '../../src/engine/syntax/nodes.js';
import { insertAt, wrap } from '../../src/engine/syntax/rewrite.js';
import { bindingOf } from '../../src/engine/syntax/scopes.js';
import { fixed, type Observation } from '../../src/engine/transform.js';
import { MESSAGES } from './client-messages.js';

/** The type that is written for a name, be it a member of a pattern. */
function writtenTypeOf(name: ts.Node): ts.TypeNode | undefined {
  const declaration = bindingOf(name)?.declarations[0];
  if (!declaration || !ts.isBindingElement(declaration))
    return (declaration as ts.ParameterDeclaration | undefined)?.type;
  const { type } = declaration.parent.parent as ts.ParameterDeclaration;
  const members = type && ts.isTypeLiteralNode(type) ? [...type.members] : [];
  return members.filter(ts.isPropertySignature).find((member) => keyOf(member) === keyOf(declaration))?.type;
}

/** The analysis does not evaluate a conditional type. One that names no result of the SDK is the project's own. */
function hasComputedType(program: Program, result: ts.Node): boolean {
  const type = writtenTypeOf(result);
  if (!type || !ts.isTypeReferenceNode(type)) return false;
  return [...program.flow.cell(type.typeName).values].some(({ kind, node }) => {
    const alias = kind === 'type-name' ? node!.parent : undefined;
    const isSdkResult = (part: ts.Node): boolean => program.withRole(part, 'tool-result').length > 0;
    return (
      alias &&
      ts.isTypeAliasDeclaration(alias) &&
      ts.isConditionalTypeNode(alias.type) &&
      !descendants(alias.type).filter(ts.isTypeReferenceNode).some(isSdkResult)
    );
  });
}

const isNarrow = (type: ts.Node | undefined): boolean =>
  type !== undefined && !/\b(unknown|any)>?$/.test(type.getText().replace(/Record<.*>/s, 'object'));

/** Whether the whole value goes where `unknown` may not do. */
function needsItsType(program: Program, content: ts.Node): boolean {
  const given = outermost(content);
  const { parent } = given;
  if (ts.isSpreadAssignment(parent)) return true;
  if (ts.isPropertyAssignment(parent)) return keyOf(parent) !== 'structuredContent' && !program.inTest(parent);
  if (ts.isReturnStatement(parent)) return isNarrow((ownerOf(parent) as ts.SignatureDeclaration).type);
  if (ts.isVariableDeclaration(parent))
    return parent.type ? isNarrow(parent.type) : (bindingOf(parent.name)?.references.some(accessOn) ?? true);
  if (!ts.isCallExpression(parent)) return false;
  const position = parent.arguments.indexOf(given as ts.Expression);
  return (
    /^Object\.(keys|values|entries)$/.test(parent.expression.getText()) ||
    program.flow.functionsOf(parent.expression).some(({ parameters }) => isNarrow(parameters[position]?.type))
  );
}

export function structuredContent(program: Program): Observation[] {
  return program.readsOf('structuredContent').flatMap(({ node, receiver }) => {
    const next = accessOn(node);
    if (
      !isAccess(node) ||
      ts.isAssertionExpression(node.parent) ||
      !inTypeScript(node) ||
      program.withRole(receiver, 'tool-result').length === 0 ||
      !(next ?? needsItsType(program, node))
    )
      return [];
    const isUntyped = [...closure([receiver], ({ sources }) => sources)].some(
      (cell) => cell.node?.kind === ts.SyntaxKind.AnyKeyword,
    );
    const hasOwnType =
      program.flow.valuesOf(receiver).some(({ kind }) => kind === 'shape') || hasComputedType(program, node.expression);
    if (isUntyped || hasOwnType) return [];
    const type = `Record<string, unknown>${next?.questionDotToken ? ' | undefined' : ''}`;
    const isBare = !next && outermost(node) === node && !ts.isSpreadAssignment(node.parent);
    return fixed(
      node,
      MESSAGES['structured-content'](),
      isBare ? [insertAt(node, node.end, ` as ${type}`)] : wrap(node, '(', ` as ${type})`),
    );
  });
}

/** Capabilities have to be JSON now, which a type with an index signature does not promise. */
export function capabilities(program: Program): Observation[] {
  return program.invocations.flatMap((call) => {
    const options = call.arguments?.[1];
    const isClient = options && ts.isObjectLiteralExpression(options) && program.v1NameOf(call.expression) === 'Client';
    const member = isClient && inTypeScript(call) ? memberNamed(options, 'capabilities') : undefined;
    const given = member && valueOfMember(member);
    const isLoose =
      given &&
      (ts.isIdentifier(given) || isAccess(given) || ts.isCallExpression(given)) &&
      program.flow.lineageOf(given).some(({ kind, members }) => kind === 'shape' && members.get(ANY_KEY)?.sources.size);
    if (!isLoose) return [];
    const type = requestImport(call, CLIENT, 'ClientCapabilities', true);
    const value = ts.isShorthandPropertyAssignment(member) ? `: ${given.getText()}` : '';
    return fixed(given, MESSAGES['loose-capability'](), [
      type,
      insertAt(given, given.end, `${value} as ${type.local}`),
    ]);
  });
}
