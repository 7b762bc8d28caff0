// `server.close()` closes a connection only once a client has spoken. The handle of `serveStdio` always does.
import { ts } from '../../src/engine/syntax/compiler.js';
import { requestImport } from '../../src/engine/syntax/imports.js';
import { contains, descendants, fileOf, inTypeScript } from '../../src/engine/syntax/nodes.js';
import { insertAt, replace, replaceRange } from '../../src/engine/syntax/rewrite.js';
import { indentOf, styleAt } from '../../src/engine/syntax/style.js';
import type { Fix } from '../../src/engine/transform.js';
import type { Program } from '../../src/mcp/program.js';
import { SERVER_STDIO } from '../../src/mcp/sdk/routes.js';
import type { Build } from './facts/build.js';
import { siblingsOf, statementOf } from './facts/start-up.js';
import { declareField, freeMemberName } from './lift-field.js';

export interface Handle {
  /** What goes before the call of `serveStdio`. */
  assignment: string;
  fix: Fix;
}

/** Whether the handle can be a `const`: no call of `close` can run before the statement that serves. */
function fitsConstant({ closings, call }: Build): boolean {
  const statement = statementOf(call);
  const first = siblingsOf(statement).find((sibling) => closings.some((closing) => contains(sibling, closing)));
  const between = siblingsOf(statement).filter(({ pos, end }) => first && pos >= first.pos && end <= statement.pos);
  return (
    closings.every((closing) => contains(statement.parent, closing) && !contains(statement, closing)) &&
    !between
      .flatMap((sibling) => descendants(sibling, true))
      .some((node) => ts.isAwaitExpression(node) || ts.isReturnStatement(node))
  );
}

/** `isStatement` says that the call of `serveStdio` is a statement of the block where `connect` was. */
export function handleFor(
  program: Program,
  build: Build,
  isStatement: boolean,
  nameFor: (...candidates: string[]) => string,
): Handle {
  const { closings, holder, call, isServedElsewhere } = build;
  if (closings.length === 0) return { assignment: '', fix: [] };
  const { owner, declaration } = holder!;
  const name = owner ? freeMemberName(program, 'stdio', 'stdioHandle') : nameFor('stdio', 'stdioHandle');
  const handle = owner ? `this.${name}` : name;
  const isConstant = !owner && !isServedElsewhere && isStatement && fitsConstant(build);
  const edits = closings.map((closing) =>
    isServedElsewhere
      ? replace(closing.expression, `(${handle} ?? ${closing.expression.getText()})`)
      : replaceRange(closing, closing.getStart(), closing.end, `${handle}${isConstant ? '' : '?'}.close`),
  );
  if (isConstant) return { assignment: `const ${name} = `, fix: edits };

  const type = inTypeScript(call) ? requestImport(call, SERVER_STDIO, 'StdioServerHandle', true) : undefined;
  const fix = [...edits, ...(type ? [type] : [])];
  if (owner) return { assignment: `${handle} = `, fix: [...fix, ...declareField(holder!, `${name}?: ${type?.local}`)] };
  const own = fileOf(declaration!) === fileOf(call) ? statementOf(declaration!) : undefined;
  const users = [call, ...closings];
  const block = own?.parent ?? call.getSourceFile();
  const place = (block as ts.Block).statements.find(
    (statement) => statement === own || users.some((node) => contains(statement, node)),
  )!;
  // Without an initial value, a linter would ask for `const`.
  const initial = statementOf(call).parent === block ? ' = undefined' : '';
  const text = `let ${name}${type ? `: ${type.local} | undefined` : ''}${initial}${styleAt(call).semicolon}`;
  return {
    assignment: `${name} = `,
    fix: [insertAt(place, endOfLineBefore(place), `\n\n${indentOf(place)}${text}`), ...fix],
  };
}

const endOfLineBefore = (statement: ts.Node): number =>
  ts.getTrailingCommentRanges(statement.getSourceFile().text, statement.pos)?.at(-1)?.end ?? statement.pos;
