// Code that moves into a constant of its own loses the type that its place expected of it.
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  descendants,
  fileOf,
  inTypeScript,
  isInlineFunction,
  isInvocation,
  methodCall,
  parametersOf,
  returnedBy,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { calleesOf } from '../../../src/mcp/call-graph.js';
import type { Program } from '../../../src/mcp/program.js';

const isChoice = (node: ts.Node): node is ts.BinaryExpression =>
  ts.isBinaryExpression(node) && /^(&&|\|\||\?\?)$/.test(node.operatorToken.getText());

/** The parts of an expression that get their contextual type from its own. */
function partsOf(node: ts.Node): readonly ts.Node[] {
  if (ts.isConditionalExpression(node)) return [node.whenTrue, node.whenFalse];
  if (isChoice(node)) return [node.left, node.right];
  if (ts.isArrayLiteralExpression(node)) return node.elements;
  if (ts.isObjectLiteralExpression(node)) return node.properties;
  if (ts.isPropertyAssignment(node)) return [node.initializer];
  const passesOn = [
    ts.isParenthesizedExpression,
    ts.isAwaitExpression,
    ts.isNonNullExpression,
    ts.isSpreadElement,
    ts.isSpreadAssignment,
  ];
  return passesOn.some((is) => is(node)) ? [(node as ts.AwaitExpression).expression] : [];
}

const isLiteral = (node: ts.Node): boolean =>
  ts.isLiteralExpression(node) || node.kind === ts.SyntaxKind.TrueKeyword || node.kind === ts.SyntaxKind.FalseKeyword;

/** Whether a call infers a type argument from its place, as no argument settles it. */
function infersFromPlace(program: Program, call: ts.CallExpression): boolean {
  if (call.typeArguments) return false;
  if (/^(all|map)$/.test(methodCall(call)?.name ?? ''))
    return call.arguments.some((given) => dependsOnPlace(program, given, false));
  return calleesOf(program, [call]).some((callee) =>
    (callee as ts.SignatureDeclaration).typeParameters?.some(({ name, constraint }) => {
      const given = parametersOf(callee).flatMap(({ type }, index) =>
        type && descendants(type).some((part) => ts.isIdentifier(part) && part.text === name.text)
          ? (call.arguments[index] ?? [])
          : [],
      );
      const keepsLiterals = /^(string|number)$/.test(constraint?.getText() ?? '');
      return given.length === 0 || given.some((argument) => dependsOnPlace(program, argument, !keepsLiterals));
    }),
  );
}

/** `widens` says that a literal here would lose its literal type. */
function dependsOnPlace(program: Program, node: ts.Node, widens: boolean): boolean {
  if (isLiteral(node)) return widens;
  if (ts.isCallExpression(node)) return infersFromPlace(program, node);
  if (ts.isNewExpression(node)) return !node.typeArguments && !node.arguments?.length;
  if (isInlineFunction(node)) return returnedBy(node).some((result) => dependsOnPlace(program, result, widens));
  const isInObject = ts.isPropertyAssignment(node) || ts.isArrayLiteralExpression(node);
  return partsOf(node).some((part) => dependsOnPlace(program, part, widens || isInObject));
}

/** The declared type of the parameter that takes an argument, if its text means the same at the call. */
function parameterTypeOf(program: Program, call: ts.Node, argument: ts.Node): ts.TypeNode | undefined {
  const [callee, ...others] = calleesOf(program, [call]);
  const isGeneric = (node: ts.Node): boolean => (node as ts.SignatureDeclaration).typeParameters !== undefined;
  if (!callee || others.length > 0 || fileOf(callee) !== fileOf(call) || ts.findAncestor(callee, isGeneric))
    return undefined;
  const parameter = parametersOf(callee)[(call as ts.CallExpression).arguments.indexOf(argument as ts.Expression)];
  return parameter && !(parameter.dotDotDotToken ?? parameter.questionToken ?? parameter.initializer)
    ? parameter.type
    : undefined;
}

/** The type that a place expects: none, one that is written, or one that is not written anywhere. */
type Expected = 'none' | ts.TypeNode | 'unwritten';

function expectedAt(program: Program, node: ts.Node): Expected {
  const { parent } = node;
  if (ts.isParenthesizedExpression(parent)) return expectedAt(program, parent);
  if (partsOf(parent).includes(node)) return expectedAt(program, parent) === 'none' ? 'none' : 'unwritten';
  if (ts.isVariableDeclaration(parent) || ts.isSatisfiesExpression(parent)) return parent.type ?? 'none';
  if (ts.isBinaryExpression(parent) && /^(&&|\|\||\?\?)?=$/.test(parent.operatorToken.getText())) {
    const [declaration] = bindingOf(parent.left)?.declarations ?? [];
    return (declaration && ts.isVariableDeclaration(declaration) ? declaration.type : undefined) ?? 'unwritten';
  }
  if (isInvocation(parent) && parent.expression !== node) return parameterTypeOf(program, parent, node) ?? 'unwritten';
  return ts.isReturnStatement(parent) || bodyOf(parent) === node ? 'unwritten' : 'none';
}

/** The annotation that a constant needs, for this code to have the type there that it has here. */
export function annotationFor(program: Program, value: ts.Node): Expected {
  if (!inTypeScript(value) || !dependsOnPlace(program, value, false)) return 'none';
  const expected = expectedAt(program, value);
  if (typeof expected === 'string') return expected;
  if (/^(any|unknown)$/.test(expected.getText())) return 'none';
  return ts.isFunctionTypeNode(expected) || ts.isConditionalTypeNode(expected) ? 'unwritten' : expected;
}
