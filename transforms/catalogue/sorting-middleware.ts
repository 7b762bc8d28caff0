// The middleware that sorts a server's tools, written right below the statement that makes the server.
import { isTypeChecked } from '../../src/analysis/compiler/builds.js';
import type { Value } from '../../src/analysis/flow/cells.js';
import { loadsOf } from '../../src/analysis/loads.js';
import { memoize } from '../../src/engine/collections.js';
import { basename } from '../../src/engine/paths.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { requestImport } from '../../src/engine/syntax/imports.js';
import { contains, inTypeScript, isAssignment, keyOf, methodCall } from '../../src/engine/syntax/nodes.js';
import { allNodesOf } from '../../src/engine/syntax/parse.js';
import { insertAt, matchAt, replace, replaceRange } from '../../src/engine/syntax/rewrite.js';
import { bindingOf } from '../../src/engine/syntax/scopes.js';
import { indentOf, quoted, startsLine, styleAt } from '../../src/engine/syntax/style.js';
import type { Fix } from '../../src/engine/transform.js';
import { LocalNames } from '../../src/mcp/context-passing/local-names.js';
import type { Program } from '../../src/mcp/program.js';
import { hasRole } from '../../src/mcp/sdk/roles.js';
import { SERVER } from '../../src/mcp/sdk/routes.js';
import { pinnedEntriesOf } from '../../src/mcp/serving.js';

/** A statement that makes a server, and keeps it in `holder` or else returns it. */
export interface Construction {
  server: Value;
  statement: ts.Statement;
  holder?: ts.Node;
}

/** Whether a test, or its runner's config, may put a fake with no `use()` in the place of the SDK's classes. */
const mayFakeSdk = memoize(({ graph, project }: Program): boolean => {
  const isPlainLoad = ({ parent }: ts.Node): boolean =>
    ts.isImportDeclaration(parent) ||
    ts.isLiteralTypeNode(parent) ||
    (ts.isCallExpression(parent) && !methodCall(parent) && /^(import|require)$/.test(parent.expression.getText()));
  const replacesSdk = (source: ts.SourceFile): boolean =>
    allNodesOf(source).some((node) => ts.isStringLiteralLike(node) && node.text === SERVER && !isPlainLoad(node));
  const mapsSdk = ([file, text]: [string, string]): boolean =>
    file.includes('/__mocks__/@modelcontextprotocol') ||
    (/^(jest|vite(st)?)\.|^package\.json$/.test(basename(file)) &&
      /\b(moduleNameMapper|alias)\b[^}]*modelcontextprotocol/.test(text));
  return (
    graph.sources.some(
      (source) => graph.isTest(source.fileName) && source.text.includes(SERVER) && replacesSdk(source),
    ) || [...project.texts].some(mapsSdk)
  );
});

/** Whether `new` is on a name that the file itself imports from the SDK, or on a member of that module. */
function isSdkClass(name: ts.Node): boolean {
  const [declaration] = bindingOf(ts.isPropertyAccessExpression(name) ? name.expression : name)?.declarations ?? [];
  const statement = ts.findAncestor(declaration, ts.isStatement);
  return loadsOf(name.getSourceFile()).some(
    ({ node, module }) => module === SERVER && statement !== undefined && contains(statement, node),
  );
}

/** Whether a variable or a field has the type of the SDK's class, and so all its methods. */
function keepsType(holder: ts.Node, className: string): boolean {
  const owner = ts.findAncestor(holder, ts.isClassLike);
  const isOwnField =
    ts.isPropertyAccessExpression(holder) && ['this', owner?.name?.text].includes(holder.expression.getText());
  if (!inTypeScript(holder)) return isOwnField || ts.isIdentifier(holder);
  const declaration = isOwnField
    ? owner?.members.find((member) => keyOf(member) === keyOf(holder))
    : bindingOf(holder)?.declarations[0];
  if (!declaration || !(ts.isVariableDeclaration(declaration) || ts.isPropertyDeclaration(declaration))) return false;
  const { type } = declaration;
  return !type || type.getText().replace(/\s*\|\s*(null|undefined)/g, '') === className;
}

/** Undefined where the middleware cannot follow the statement that makes the server. */
export function constructionOf(program: Program, server: Value): Construction | undefined {
  const { node } = server;
  if (!node || !ts.isNewExpression(node) || !isSdkClass(node.expression)) return undefined;
  // The release of the SDK that `agents` pins has no `use()`.
  if (pinnedEntriesOf(program).length > 0 || mayFakeSdk(program)) return undefined;
  // The middleware needs a cast, so it would fail the type check in JavaScript.
  if (!inTypeScript(node) && isTypeChecked(program.project, node.getSourceFile())) return undefined;
  const { parent } = node;
  const statement = ts.findAncestor(node, ts.isStatement)!;
  const isInList = ts.isBlock(statement.parent) || ts.isSourceFile(statement.parent);
  const endsLine = matchAt(/[ \t]*\r?\n/, node.getSourceFile().text, statement.end) !== undefined;
  if (!isInList || !startsLine(statement) || !endsLine) return undefined;
  if (ts.isReturnStatement(parent)) return { server, statement };
  const isSoleVariable =
    ts.isVariableDeclaration(parent) &&
    ts.isVariableStatement(statement) &&
    statement.declarationList.declarations.length === 1;
  const isAssigned =
    isAssignment(parent) &&
    parent.operatorToken.kind === ts.SyntaxKind.EqualsToken &&
    ts.isExpressionStatement(parent.parent);
  const holder = isSoleVariable ? parent.name : isAssigned ? parent.left : undefined;
  return holder && keepsType(holder, node.expression.getText()) ? { server, statement, holder } : undefined;
}

/** `mayBeShared`: the list may be an array that the project keeps, whose order old clients see. */
export function sortingMiddleware({ server, statement, holder }: Construction, mayBeShared: boolean): Fix {
  const style = styleAt(statement);
  const { indent, semicolon } = style;
  const names = new LocalNames();
  const name = (...candidates: string[]): string => names.add(statement, ...candidates);
  const variable = holder?.getText() ?? name('server', 'mcpServer');
  const [request, context, next] = [name('request', 'listRequest'), name('ctx', 'context'), name('next', 'listTools')];
  const [result, tools, a, b] = [
    name('result', 'list'),
    name('tools', 'sorted'),
    name('a', 'left'),
    name('b', 'right'),
  ];
  const type = inTypeScript(statement) ? requestImport(statement, SERVER, 'ListToolsResult', true) : undefined;
  const listed = `await ${next}(${request}, ${context})`;
  const sort = `sort((${a}, ${b}) => (${a}.name < ${b}.name ? -1 : 1))`;
  const body = [
    `const ${result} = ${type ? `(${listed}) as ${type.local}` : listed}`,
    ...(mayBeShared
      ? [
          `if (!${context}.mcpReq.envelope) return ${result}`,
          `const ${tools} = [...${result}.tools]`,
          `${tools}.${sort}`,
          `return { ...${result}, ${tools === 'tools' ? tools : `tools: ${tools}`} }`,
        ]
      : [`if (${context}.mcpReq.envelope) ${result}.tools.${sort}`, `return ${result}`]),
  ];
  const protocol = hasRole(server, 'mcp-server') ? `${variable}.server` : variable;
  const lines = [
    '// Clients of MCP 2026-07-28 cache the list of tools, so they get it sorted by name.',
    `${protocol}.use(${quoted(style, 'tools/list')}, async (${request}, ${context}, ${next}) => {`,
    ...body.map((line) => indent + line + semicolon),
    `})${semicolon}`,
    ...(holder ? [] : [`return ${variable}${semicolon}`]),
  ];
  const start = statement.getStart();
  return [
    ...(type ? [type] : []),
    // A fix that renames or drops the holder then overlaps this one, which waits for the next pass.
    holder ? replace(holder, variable) : replaceRange(statement, start, start + 'return'.length, `const ${variable} =`),
    // `wraps` ties the insertion to the statement, so it moves along when the statement moves into a factory.
    {
      ...insertAt(statement, statement.end, lines.map((line) => `\n${indentOf(statement)}${line}`).join('')),
      wraps: start - statement.end,
    },
  ];
}
