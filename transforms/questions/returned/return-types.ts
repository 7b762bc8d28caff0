// The edits that let a function return `input_required`.
import { unique } from '../../../src/engine/collections.js';
import type { Edit } from '../../../src/engine/edits.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { requestImport } from '../../../src/engine/syntax/imports.js';
import { bodyOf, descendants, returnedBy } from '../../../src/engine/syntax/nodes.js';
import { endWithComments, insertAt, replace } from '../../../src/engine/syntax/rewrite.js';
import { indentOf, styleAt } from '../../../src/engine/syntax/style.js';
import type { Fix } from '../../../src/engine/transform.js';
import type { Signature } from '../../../src/mcp/context-passing/signatures.js';
import { alwaysLeaves } from '../../../src/mcp/origins.js';
import { SERVER } from '../../../src/mcp/sdk/routes.js';
import type { Wait } from './waits.js';

const isPromise = (type: ts.TypeNode): type is ts.TypeReferenceNode =>
  ts.isTypeReferenceNode(type) && type.typeName.getText() === 'Promise';

/** What a function's declared type says that it resolves to, also in `Result | Promise<Result>`. */
function promisedBy({ type }: ts.SignatureDeclaration): ts.TypeNode | undefined {
  return (type && ts.isUnionTypeNode(type) ? [...type.types] : type ? [type] : []).find(isPromise)?.typeArguments?.[0];
}

export function canWiden(fn: ts.SignatureDeclaration, waits: readonly Wait[]): boolean {
  const promised = promisedBy(fn);
  if (!promised) return !fn.type || /^(any|unknown)$/.test(fn.type.getText());
  if (promised.kind === ts.SyntaxKind.VoidKeyword)
    return (
      bodyOf(fn) !== undefined && returnedBy(fn).every((result) => waits.slice(1).some(({ value }) => value === result))
    );
  return !ts.isFunctionTypeNode(promised) && !ts.isConditionalTypeNode(promised);
}

/** A function that returned nothing now says so on each path, as `noImplicitReturns` asks. */
function returnUndefined(body: ts.Block): Edit[] {
  const last = body.statements.at(-1)!;
  const bare = descendants(body, true).filter((node) => ts.isReturnStatement(node) && !node.expression);
  return [
    ...bare.map((statement) => replace(statement.getFirstToken()!, 'return undefined')),
    ...(alwaysLeaves(last)
      ? []
      : [insertAt(last, endWithComments(last), `\n${indentOf(last)}return undefined${styleAt(last).semicolon}`)]),
  ];
}

export function widenReturnType(fn: ts.SignatureDeclaration): Fix {
  const body = bodyOf(fn);
  const promised = promisedBy(fn);
  const isVoid = promised ? promised.kind === ts.SyntaxKind.VoidKeyword : returnedBy(fn).length === 0;
  const returns = isVoid && body && ts.isBlock(body) && body.statements.length > 0 ? returnUndefined(body) : [];
  const result = requestImport(fn, SERVER, 'InputRequiredResult', true);
  if (!promised || new RegExp(`(^|\\| *)(any|unknown|${result.local})$`).test(promised.getText())) return returns;
  return [
    result,
    ...returns,
    isVoid ? replace(promised, `${result.local} | undefined`) : insertAt(promised, promised.end, ` | ${result.local}`),
  ];
}

/** Lets functions, and the types that describe them, return `input_required`. */
export const widenReturnTypes = (signatures: readonly Signature[]): Fix =>
  unique(signatures.flatMap(({ fn, types }) => [fn, ...types])).flatMap(widenReturnType);
