// The low-level handlers whose results the compiler may now refuse. SDK v1 took any object, and v2 checks the type.
import { isTypeChecked } from '../../../src/analysis/compiler/builds.js';
import type { Project } from '../../../src/engine/project.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  fileOf,
  isInlineFunction,
  literalText,
  returnedBy,
  squeezed,
  valueUnder,
} from '../../../src/engine/syntax/nodes.js';
import type { Program } from '../../../src/mcp/program.js';
import { methodHandlersOf, type MethodHandler } from '../../../src/mcp/sdk/registrations.js';
import { hasRole } from '../../../src/mcp/sdk/roles.js';
import { CLIENT, SERVER } from '../../../src/mcp/sdk/routes.js';

/** The names of the SDK's types for a method. The first of `results` is the usual one. */
export interface MethodTypes {
  request: string;
  results: [string, ...string[]];
}

const named = (stem: string, ...others: string[]): MethodTypes => ({
  request: `${stem}Request`,
  results: [`${stem}Result`, ...others],
});

const withEmptyResult = (stem: string): MethodTypes => ({ request: `${stem}Request`, results: ['EmptyResult'] });

const TYPES_OF_METHOD = new Map<string | undefined, MethodTypes>([
  ['tools/call', named('CallTool', 'InputRequiredResult')],
  ['tools/list', named('ListTools')],
  ['prompts/get', named('GetPrompt', 'InputRequiredResult')],
  ['prompts/list', named('ListPrompts')],
  ['resources/read', named('ReadResource', 'InputRequiredResult')],
  ['resources/list', named('ListResources')],
  ['resources/templates/list', named('ListResourceTemplates')],
  ['completion/complete', named('Complete')],
  ['initialize', named('Initialize')],
  ['roots/list', named('ListRoots')],
  ['elicitation/create', named('Elicit')],
  ['sampling/createMessage', named('CreateMessage', 'CreateMessageResultWithTools')],
  ['ping', withEmptyResult('Ping')],
  ['logging/setLevel', withEmptyResult('SetLevel')],
  ['resources/subscribe', withEmptyResult('Subscribe')],
  ['resources/unsubscribe', withEmptyResult('Unsubscribe')],
]);

export interface TypedHandler extends MethodHandler, MethodTypes {
  handler: ts.Expression;
  /** The SDK package whose types it has. */
  module: string;
  /** It compiled on SDK v2 before this run, so its unresolved parts are known to fit. */
  wasOnV2: boolean;
}

function isPlainString(node: ts.Node | undefined): boolean {
  if (node && ts.isCallExpression(node)) return /^(String|JSON\.stringify)$/.test(node.expression.getText());
  return node !== undefined && (ts.isStringLiteralLike(node) || ts.isTemplateExpression(node));
}

const hasMembers = (node: ts.Node, count: number): boolean =>
  ts.isObjectLiteralExpression(node) && node.properties.length === count;

const isTextBlock = (node: ts.Node): boolean =>
  hasMembers(node, 2) &&
  literalText(valueUnder(node, 'type')) === 'text' &&
  [valueUnder(node, 'type'), valueUnder(node, 'text')].every(isPlainString);

/** `{}`, or a tool's text. */
function isPlainResult(node: ts.Node, type: string): boolean {
  if (ts.isParenthesizedExpression(node)) return isPlainResult(node.expression, type);
  if (type !== 'CallToolResult') return type === 'EmptyResult' && hasMembers(node, 0);
  const content = valueUnder(node, 'content');
  const hasFlag = /^(true|false)$/.test(valueUnder(node, 'isError')?.getText() ?? '');
  return (
    hasMembers(node, hasFlag ? 2 : 1) &&
    content !== undefined &&
    ts.isArrayLiteralExpression(content) &&
    content.elements.every(isTextBlock)
  );
}

/** The checker takes a second to start, and these need none. */
function plainlyFits(program: Program, { handler, results: [result] }: TypedHandler): boolean {
  if (!isInlineFunction(handler) || handler.parameters.some(({ type }) => type)) return false;
  if (!handler.type) return returnedBy(handler).every((returned) => isPlainResult(returned, result));
  const isPromise = ts.isTypeReferenceNode(handler.type) && handler.type.typeName.getText() === 'Promise';
  const type = (isPromise && handler.type.typeArguments?.[0]) || handler.type;
  return ts.isTypeReferenceNode(type) && program.sdkNameOf(type.typeName) === result;
}

/** Whether the file held this code when it was read, blanks aside. */
const wasThere = (project: Project, near: ts.Node, code: string): boolean =>
  project.original.get(fileOf(near))?.replace(/\s+/g, '').includes(code) ?? false;

/** Those that this run moved to SDK v2 or changed, unless they plainly fit. */
export function handlersToCheck(program: Program): TypedHandler[] {
  const { project, flow } = program;
  const isUnchanged = (node: ts.Node): boolean => wasThere(project, node, squeezed(node));
  return methodHandlersOf(program).flatMap((found) => {
    const { call, key, name, method, owners } = found;
    const [types, handler] = [TYPES_OF_METHOD.get(method), call.arguments[1]];
    if (name !== 'setRequestHandler' || !types || !handler || ts.isSpreadElement(handler) || call.arguments[2])
      return [];
    if (!flow.valuesOf(key).every(({ kind }) => kind === 'string')) return [];
    const wasOnV2 = wasThere(project, call, `${name}(${squeezed(key)},`);
    if (wasOnV2 && [handler, ...flow.functionsOf(handler)].every(isUnchanged)) return [];
    const module = owners.every((owner) => hasRole(owner, 'client')) ? CLIENT : SERVER;
    const typed = { ...found, ...types, handler, module, wasOnV2 };
    return isTypeChecked(project, call.getSourceFile()) && !plainlyFits(program, typed) ? [typed] : [];
  });
}
