// The edits that let a function return `input_required`.
import type { Edit } from '../../../src/engine/edits.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { requestImport } from '../../../src/engine/syntax/imports.js';
import { descendants, returnedBy } from '../../../src/engine/syntax/nodes.js';
import { endWithComments, insertAt, replace } from '../../../src/engine/syntax/rewrite.js';
import { indentOf, styleAt } from '../../../src/engine/syntax/style.js';
import type { Fix } from '../../../src/engine/transform.js';
import { alwaysLeaves } from '../../../src/mcp/origins.js';
import { SERVER } from '../../../src/mcp/sdk/routes.js';
import { promisedBy } from './returnable.js';

/** A function that returned nothing now says so on each path, as `noImplicitReturns` asks. */
function returnUndefined(body: ts.Block): Edit[] {
  const last = body.statements.at(-1)!;
  const bare = descendants(body, true).filter((node) => ts.isReturnStatement(node) && !node.expression);
  return [
    ...bare.map((statement) => insertAt(statement, statement.getStart() + 'return'.length, ' undefined')),
    ...(alwaysLeaves(last)
      ? []
      : [insertAt(last, endWithComments(last), `\n${indentOf(last)}return undefined${styleAt(last).semicolon}`)]),
  ];
}

/** Lets a function return `input_required`. */
export function widen(fn: ts.FunctionLikeDeclaration): Fix {
  const promised = promisedBy(fn);
  const isVoid = promised ? promised.kind === ts.SyntaxKind.VoidKeyword : returnedBy(fn).length === 0;
  const returns = isVoid && ts.isBlock(fn.body!) ? returnUndefined(fn.body) : [];
  const result = requestImport(fn, SERVER, 'InputRequiredResult', true);
  if (!promised || new RegExp(`(^|\\| *)(any|unknown|${result.local})$`).test(promised.getText())) return returns;
  return [
    result,
    ...returns,
    isVoid ? replace(promised, `${result.local} | undefined`) : insertAt(promised, promised.end, ` | ${result.local}`),
  ];
}
