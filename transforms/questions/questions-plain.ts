// The edits that turn an awaited question into `return inputRequired(...)`.
import { requestHelper } from '../../src/mcp/helper-imports.js';
import { Leftovers } from '../../src/analysis/leftovers.js';
import type { Program } from '../../src/mcp/program.js';
import type { PlainQuestion } from './facts/plain.js';
import { SERVER } from '../../src/mcp/sdk/routes.js';
import { groupBy } from '../../src/engine/collections.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { requestImport } from '../../src/engine/syntax/imports.js';
import { descendants, inTypeScript, isInvocation, outermost, valueUnder } from '../../src/engine/syntax/nodes.js';
import { appendMembers, insertAt, replace, replaceRange, wrap } from '../../src/engine/syntax/rewrite.js';
import { freeName } from '../../src/engine/syntax/scopes.js';
import { indentOf, styleAt } from '../../src/engine/syntax/style.js';
import type { Fix } from '../../src/engine/transform.js';
import { removeLeftovers } from '../../src/analysis/leftover-edits.js';

const BUILDERS = new Map([
  ['elicitation/create', { builder: 'elicit', result: undefined }],
  ['sampling/createMessage', { builder: 'createMessage', result: 'CreateMessageResult' }],
  ['roots/list', { builder: 'listRoots', result: 'ListRootsResult' }],
]);

/** The handler takes its context, and may return `input_required`. */
function signatureOf({ handler, position, isInline }: PlainQuestion): { context: string; fix: Fix } {
  const { parameters, type } = handler;
  const source = handler.getSourceFile();
  const fix: Fix = [];
  const [promised] = (type as ts.TypeReferenceNode | undefined)?.typeArguments ?? [];
  if (promised) {
    const result = requestImport(handler, SERVER, 'InputRequiredResult', true);
    fix.push(result, insertAt(promised, promised.end, ` | ${result.local}`));
  }
  if (parameters[position]) return { context: parameters[position].name.getText(), fix };

  const isTaken = descendants(handler).some((node) => ts.isIdentifier(node) && node.text === 'ctx');
  const context = isTaken ? freeName(source, 'context') : 'ctx';
  const contextType = !isInline && inTypeScript(handler) && requestImport(handler, SERVER, 'ServerContext', true);
  const added = [
    ...['_args', '_variables'].slice(parameters.length, position).map((name) => freeName(source, name)),
    contextType ? `${context}: ${contextType.local}` : context,
  ];
  const [first] = parameters;
  if (contextType) fix.push(contextType);
  if (!first) fix.push(insertAt(handler, parameters.pos, added.join(', ')));
  else if (source.text[parameters.pos - 1] !== '(') fix.push(...wrap(first, '(', `, ${added.join(', ')})`));
  else fix.push(...appendMembers(handler, parameters, added));
  return { context, fix };
}

function returning(program: Program, plain: PlainQuestion, context: string, suffix: string): Fix {
  const { node, awaited, statement, methods, given } = plain;
  const source = node.getSourceFile();
  const { semicolon } = styleAt(node);
  const line = `${semicolon}\n${indentOf(statement)}`;
  const inputRequired = requestImport(node, SERVER, 'inputRequired');
  const { builder, result } = BUILDERS.get(methods[0]!)!;
  const isWhole = valueUnder(given!.params, 'method') !== undefined;
  const type = isWhole && inTypeScript(node) ? requestImport(node, SERVER, 'InputRequest', true) : undefined;
  const schemas = !isWhole && result ? requestImport(node, SERVER, 'specTypeSchemas') : undefined;
  const schema = schemas ? `${schemas.local}.${result}` : node.arguments[1]?.getText();
  const helper = requestHelper(program.project, node, schema ? 'answerTo' : 'userAnswerTo');

  const declaration = awaited.parent;
  const isNamed =
    ts.isVariableDeclaration(declaration) &&
    ts.isIdentifier(declaration.name) &&
    !declaration.type &&
    (declaration.parent.flags & ts.NodeFlags.Const) !== 0;
  const question = freeName(source, `question${suffix}`);
  const answer = isNamed ? declaration.name.getText() : freeName(source, `answer${suffix}`, `reply${suffix}`);
  const written = source.text.slice(node.arguments.pos, isWhole ? given!.params!.end : node.end - 1);
  const lines = [
    isWhole
      ? `const ${question}${type ? `: ${type.local}` : ''} = ${reindented(given!.params!, statement)}`
      : `const ${question} = ${inputRequired.local}.${builder}(${written})`,
    `const ${answer} = await ${helper.local}(${[question, schema, context].filter(Boolean).join(', ')})`,
    `if (!${answer}) return ${inputRequired.local}({ inputRequests: { answer: ${question} } })`,
  ].join(line);
  const isParenthesized = ts.isParenthesizedExpression(awaited.parent) && outermost(awaited) === awaited.parent;
  return [
    ...[inputRequired, helper, type, schemas].flatMap((request) => request ?? []),
    ...(isNamed || statement === awaited.parent
      ? [replaceRange(node, statement.getStart(), statement.end, lines + semicolon)]
      : [
          insertAt(node, statement.getStart(), lines + line),
          replace(isParenthesized ? awaited.parent : awaited, answer),
        ]),
  ];
}

/** The text of an argument, for a line that starts where the statement does. */
function reindented(argument: ts.Node, statement: ts.Node): string {
  const hasTemplate = descendants(argument).some((part) => ts.isTemplateLiteral(part) && part.getText().includes('\n'));
  const text = argument.getText();
  return hasTemplate ? text : text.replaceAll(`\n${indentOf(argument)}`, `\n${indentOf(statement)}`);
}

/** One fix for all the questions of a file, as they can share a handler, and the name by which they knew the server. */
export function plainFix(program: Program, questions: readonly PlainQuestion[]): Fix {
  const leftovers = new Leftovers(program, (code) => !descendants(code, true).some(isInvocation));
  const fix = [...groupBy(questions, ({ handler }) => handler).values()].flatMap((own) => {
    const { context, fix: signature } = signatureOf(own[0]!);
    return [
      ...signature,
      ...own.flatMap((plain, index) => returning(program, plain, context, index > 0 ? `${index + 1}` : '')),
    ];
  });
  const isOnContext = ({ node, handler, position }: PlainQuestion): boolean =>
    node.expression.getText().startsWith(`${handler.parameters[position]?.name.getText()}.`);
  for (const plain of questions) if (!isOnContext(plain)) leftovers.drop(plain.node.expression);
  leftovers.sweep();
  return [...fix, ...removeLeftovers(leftovers)];
}
