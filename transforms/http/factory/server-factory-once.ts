// The edits that take state and side effects out of the functions that build the one server, so that they still happen once.
import { isAsync } from '../../../src/analysis/downlevel.js';
import { Value } from '../../../src/analysis/flow/cells.js';
import type { Edit } from '../../../src/engine/edits.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { followsBlankLine, topOf } from '../../../src/engine/syntax/gather.js';
import { requestImport } from '../../../src/engine/syntax/imports.js';
import { contains, fileOf, hasModifier } from '../../../src/engine/syntax/nodes.js';
import {
  editedText,
  endWithComments,
  insertAt,
  matchAt,
  replace,
  replaceRange,
  wrap,
} from '../../../src/engine/syntax/rewrite.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { indentOf, styleAt } from '../../../src/engine/syntax/style.js';
import type { Fix } from '../../../src/engine/transform.js';
import { Program } from '../../../src/mcp/program.js';
import { isPackageEntry } from '../../stdio/facts/holder.js';
import { meansTheSameAt } from '../../stdio/facts/movable.js';
import { siblingsOf, statementOf } from '../../stdio/facts/start-up.js';
import { callText, liftConstruction, namerFor, serverParameter, specifierOf } from '../../stdio/lift.js';
import { sdkClassOf } from './facts/shared-liftable.js';
import type { Builder } from './facts/shared-once.js';
import type { Importer } from './facts/shared-readers.js';
import { linesBefore, prepend } from './server-factory-context.js';

/** Moves a statement, with its comments, to just above its function. */
export function hoist(statement: ts.VariableStatement): Edit[] {
  const source = statement.getSourceFile();
  const top = source.statements.find((found) => contains(found, statement))!;
  const [start, end] = [topOf(statement), endWithComments(statement)];
  const text = source.text.slice(start, end).replace(new RegExp(`^${indentOf(statement)}`, 'gm'), '');
  const gap = matchAt(/[ \t]*\r?\n/, source.text, end) ?? '';
  const blank =
    siblingsOf(statement)[0] === statement || followsBlankLine(statement)
      ? matchAt(/[ \t]*\r?\n/, source.text, end + gap.length)
      : '';
  return [linesBefore(top, `${text}\n`), replaceRange(statement, start, end + gap.length + (blank ?? '').length, '')];
}

/** Adds a function with the old name and signature, for the other callers. */
function wrapperOf(fn: ts.FunctionDeclaration, outer: string): Edit {
  const { indent, semicolon } = styleAt(fn);
  const given = fn.parameters.map(({ name, dotDotDotToken }) => (dotDotDotToken ? '...' : '') + name.getText());
  const factory = callText(outer, isAsync(fn), given.join(', '));
  const head = fn.getSourceFile().text.slice(fn.getStart(), fn.body!.getStart() + 1);
  const body = `\n${indent}return ${isAsync(fn) ? `(${factory})` : factory}()${semicolon}\n}`;
  return insertAt(fn, endWithComments(fn), `\n\n${indentOf(fn)}${head}${body.replaceAll('\n', `\n${indentOf(fn)}`)}`);
}

/** The function does the rest of its work once, and returns a factory. */
export function splitBuilder(program: Program, { fn, call, holder, steps }: Builder): Fix {
  const nameFor = namerFor([fn, call]);
  const outer = nameFor(`${fn.name!.text}Factory`);
  const name = nameFor('createServer', 'buildServer', 'newServer');
  const lift = { call: holder.use, isAssigned: false, keepsHolder: false, prebuilt: 0 as const, hoisted: [] };
  const { first, isAsync: waits, fix } = liftConstruction(program, lift, holder, steps.groups.flat(), name);

  const type = fn.type && (isAsync(fn) ? (fn.type as ts.TypeReferenceNode).typeArguments![0]! : fn.type);
  const imported = bindingOf(call.expression)!.declarations.find(ts.isImportSpecifier);
  const module = imported && (imported.parent.parent.parent.moduleSpecifier as ts.StringLiteral).text;
  const mentions = [
    ...bindingOf(fn.name!)!.references,
    ...program.flow.callers.get(fn)!,
    ...program.readsOf(fn.name!.text).map(({ node }) => node),
  ];
  const isPublic = hasModifier(fn, ts.SyntaxKind.ExportKeyword) && isPackageEntry(program, fileOf(fn));
  const hasOtherUsers = isPublic || mentions.some((node) => !contains(call, node) && node !== imported);

  const whole = ts.isAwaitExpression(call.parent) ? call.parent : call;
  const statement = statementOf(call);
  const made = editedText(whole, [replace(call.expression, outer)]);
  return [
    ...fix,
    replace(fn.name!, outer),
    replace(holder.use, name),
    ...(type ? wrap(type, waits ? '() => Promise<' : '() => ', waits ? '>' : '') : []),
    ...(hasOtherUsers ? [wrapperOf(fn, outer)] : []),
    ...(module ? [requestImport(call, module, outer)] : []),
    insertAt(
      statement,
      statement.getStart(),
      `const ${name} = ${made}${styleAt(call).semicolon}\n${indentOf(statement)}`,
    ),
    replace(whole, first),
  ];
}

/** The function takes the server as a parameter, from the module that sets it up. */
export function passServer(program: Program, { fn, name, calls, holder }: Importer, servers: readonly Value[]): Fix {
  const parameter = serverParameter(fn, name, sdkClassOf(servers)!);
  return [
    prepend(fn, fn.parameters, parameter.text),
    ...parameter.fix,
    ...calls.flatMap((call) => {
      const imported = holder.references.find(
        (node) => ts.isIdentifier(node) && fileOf(node) === fileOf(call) && meansTheSameAt(node, call),
      );
      const request = requestImport(
        call,
        specifierOf(program, call, holder, holder.source.getSourceFile()),
        holder.name,
      );
      return [prepend(call, call.arguments, imported?.getText() ?? request.local), ...(imported ? [] : [request])];
    }),
  ];
}
