// The edits that make a result fit. They change types, and nothing that runs.
import { ts } from '../../src/engine/syntax/compiler.js';
import { requestImport, type ImportRequest } from '../../src/engine/syntax/imports.js';
import { fileOf, hasModifier, inTypeScript, isAccess, isAssignment } from '../../src/engine/syntax/nodes.js';
import { insertAt, replace, wrap } from '../../src/engine/syntax/rewrite.js';
import { freeName } from '../../src/engine/syntax/scopes.js';
import { quoted, styleAt } from '../../src/engine/syntax/style.js';
import type { Fix } from '../../src/engine/transform.js';
import type { TypeName } from './facts/result-sources.js';

/** A type's text, and the imports that it needs. */
export interface WrittenType {
  text: string;
  imports: ImportRequest[];
}

export const plainType = (text: string): WrittenType => ({ text, imports: [] });

export function sdkType(near: ts.Node, module: string, { name, key, isList }: TypeName): WrittenType {
  const suffix = key === undefined ? (isList ? '[]' : '') : `[${quoted(styleAt(near), key)}]`;
  if (!inTypeScript(near)) return plainType(`import(${quoted(styleAt(near), module)}).${name}${suffix}`);
  const request = requestImport(near, module, name, true);
  const isNumbered = request.local !== name && request.local === freeName(near.getSourceFile(), name);
  const local = isNumbered ? freeName(near.getSourceFile(), `Mcp${name}`) : request.local;
  return { text: local + suffix, imports: [{ ...request, file: fileOf(near), local }] };
}

export const promiseOf = ({ text, imports }: WrittenType): WrittenType => ({ text: `Promise<${text}>`, imports });

export const functionType = (parameters: Record<string, WrittenType>, result: WrittenType): WrittenType => ({
  text: `(${Object.entries(parameters)
    .map(([name, { text }]) => `${name}: ${text}`)
    .join(', ')}) => ${result.text}`,
  imports: [...Object.values(parameters), result].flatMap(({ imports }) => imports),
});

/** `as` binds tighter than these. It binds looser than `await`, but reads as if it did not. */
const needsParentheses = (node: ts.Node): boolean =>
  ts.isConditionalExpression(node) ||
  ts.isBinaryExpression(node) ||
  ts.isArrowFunction(node) ||
  ts.isAwaitExpression(node) ||
  ts.isYieldExpression(node);

/** Whether what stands around an expression binds tighter than a cast of it, or reads as if it did. */
const isOperand = (node: ts.Node): boolean =>
  (isAccess(node.parent) && node.parent.expression === node) ||
  ts.isNonNullExpression(node.parent) ||
  ts.isSpreadAssignment(node.parent) ||
  (ts.isBinaryExpression(node.parent) && !isAssignment(node.parent));

/** Casts to each of the types in turn. */
export function cast(node: ts.Node, ...types: WrittenType[]): Fix {
  if (!inTypeScript(node))
    return wrap(
      node,
      types.reduce((inner, { text }) => `/** @type {${text}} */ (${inner}`, ''),
      ')'.repeat(types.length),
    );
  let [open, close] = needsParentheses(node) ? ['(', ')'] : ['', ''];
  for (const [index, { text }] of types.entries()) {
    // What follows a function type would read as part of it.
    const isEnclosed = index < types.length - 1 ? text.startsWith('(') : isOperand(node);
    [open, close] = isEnclosed ? [`(${open}`, `${close} as ${text})`] : [open, `${close} as ${text}`];
  }
  return [...wrap(node, open, close), ...types.flatMap(({ imports }) => imports)];
}

/** Gives a constant its type, or a function its return type. A list that has no name can only be cast. */
export function annotate(node: ts.Node, type: WrittenType, isPromise: boolean): Fix {
  const { text, imports } = isPromise || hasModifier(node, ts.SyntaxKind.AsyncKeyword) ? promiseOf(type) : type;
  if (ts.isVariableDeclaration(node) || ts.isPropertyDeclaration(node))
    return [insertAt(node, ((node as ts.PropertyDeclaration).questionToken ?? node.name).end, `: ${text}`), ...imports];
  if (!ts.isFunctionLike(node)) return cast(node, type);
  if (node.type) return [replace(node.type, text), ...imports];
  const closing = node.getChildren().find(({ kind }) => kind === ts.SyntaxKind.CloseParenToken);
  return [
    ...(closing ? [insertAt(node, closing.end, `: ${text}`)] : wrap(node.parameters[0]!, '(', `): ${text}`)),
    ...imports,
  ];
}
