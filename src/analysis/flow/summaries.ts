// What a function gives back of what it was given. A guard such as `asRecord(x)` or a wrapper such as `retry(fn)` has
// hundreds of callers, and each gets back only its own value.
import { memoize } from '../../engine/collections.js';
import { ts } from '../../engine/syntax/compiler.js';
import { isWritten, parametersOf, returnedBy } from '../../engine/syntax/nodes.js';
import { bindingOf, usesArguments } from '../../engine/syntax/scopes.js';
import { annotationOf } from './types.js';

export interface Summary {
  /** The positions of the parameters that are returned. */
  passed: Set<number>;
  /** The calls of a parameter whose result is returned, each with that parameter's position. */
  called: Map<ts.CallExpression, number>;
  /** The expressions and types that account for the rest of its results. */
  others: ts.Node[];
}

const { BarBarToken, QuestionQuestionToken } = ts.SyntaxKind;

function onlyDeclarationOf(node: ts.Node): ts.Node | undefined {
  const binding = bindingOf(node);
  return binding?.declarations.length === 1 && !binding.references.some(isWritten)
    ? binding.declarations[0]
    : undefined;
}

/** Undefined if every caller gets the same. */
export const summaryOf = memoize((fn: ts.Node): Summary | undefined => {
  const parameters: readonly ts.Node[] = parametersOf(fn);
  if (parameters.length === 0) return undefined;
  const summary: Summary = { passed: new Set(), called: new Map(), others: [] };
  const positionOf = (node: ts.Node): number => {
    const position = parameters.indexOf(onlyDeclarationOf(node)!);
    const parameter = parameters[position] as ts.ParameterDeclaration | undefined;
    return parameter?.dotDotDotToken || parameter?.initializer ? -1 : position;
  };
  const seen = new Set<ts.Node>();
  const add = (node: ts.Node | undefined): void => {
    if (!node || seen.has(node)) return;
    seen.add(node);
    const declaration = onlyDeclarationOf(node);
    if (ts.isParenthesizedExpression(node) && ts.getJSDocType(node)) summary.others.push(node);
    else if (ts.isParenthesizedExpression(node) || ts.isAwaitExpression(node) || ts.isNonNullExpression(node))
      add(node.expression);
    else if (ts.isAssertionExpression(node)) [node.expression, node.type].forEach(add);
    else if (ts.isConditionalExpression(node)) [node.whenTrue, node.whenFalse].forEach(add);
    else if (ts.isBinaryExpression(node) && [BarBarToken, QuestionQuestionToken].includes(node.operatorToken.kind))
      [node.left, node.right].forEach(add);
    else if (positionOf(node) >= 0) {
      summary.passed.add(positionOf(node));
      add(annotationOf(declaration!));
    } else if (ts.isCallExpression(node) && positionOf(node.expression) >= 0)
      summary.called.set(node, positionOf(node.expression));
    else if (declaration && ts.isVariableDeclaration(declaration) && declaration.initializer)
      [declaration.initializer, annotationOf(declaration)].forEach(add);
    else summary.others.push(node);
  };
  returnedBy(fn).forEach(add);
  if (summary.passed.size + summary.called.size === 0 || usesArguments(fn)) return undefined;
  add(annotationOf(fn));
  return summary;
});
