// Whether the compiler will accept what a low-level handler returns. SDK v1 took any object, and v2 checks the type.
import { ts } from '../../../src/engine/syntax/compiler.js';
import { descendants, keyOf, returnedBy, unwrap, valueOfMember } from '../../../src/engine/syntax/nodes.js';
import type { Program } from '../../../src/mcp/program.js';
import { soleDefinitionOf } from '../../../src/mcp/sdk/registrations.js';

/** `text` is a string. A list holds members of that form, or anything that has the SDK type of that name. */
type Form = 'text' | 'flag' | { list: Form; type: string } | { fields: Record<string, Form>; required: string[] };

const record = (required: string, optional = '', others: Record<string, Form> = {}): Form => ({
  fields: {
    ...Object.fromEntries(
      `${required} ${optional}`
        .split(' ')
        .filter(Boolean)
        .map((key) => [key, 'text']),
    ),
    ...others,
  },
  required: required.split(' ').filter(Boolean),
});

const TEXT_BLOCK = record('type text');
const listOf = (key: string, type: string, member: Form, others: Record<string, Form> = {}): Form =>
  record(key, '', { [key]: { list: member, type }, ...others });

const RESULTS = new Map<string, { type: string; form: Form }>([
  ['tools/call', { type: 'CallToolResult', form: listOf('content', 'TextContent', TEXT_BLOCK, { isError: 'flag' }) }],
  ['tools/list', { type: 'ListToolsResult', form: listOf('tools', 'Tool', record('name inputSchema')) }],
  [
    'prompts/list',
    { type: 'ListPromptsResult', form: listOf('prompts', 'Prompt', record('name', 'title description')) },
  ],
  [
    'prompts/get',
    {
      type: 'GetPromptResult',
      form: listOf('messages', 'PromptMessage', record('role content', '', { content: TEXT_BLOCK }), {
        description: 'text',
      }),
    },
  ],
  [
    'resources/list',
    {
      type: 'ListResourcesResult',
      form: listOf('resources', 'Resource', record('uri name', 'title description mimeType')),
    },
  ],
  [
    'resources/templates/list',
    {
      type: 'ListResourceTemplatesResult',
      form: listOf('resourceTemplates', 'ResourceTemplate', record('uriTemplate name', 'title description mimeType')),
    },
  ],
  [
    'resources/read',
    { type: 'ReadResourceResult', form: listOf('contents', 'TextResourceContents', record('uri text', 'mimeType')) },
  ],
  ['roots/list', { type: 'ListRootsResult', form: listOf('roots', 'Root', record('uri', 'name')) }],
  ...['ping', 'logging/setLevel', 'resources/subscribe', 'resources/unsubscribe'].map(
    (method): [string, { type: string; form: Form }] => [method, { type: 'EmptyResult', form: record('') }],
  ),
]);

function isText(node: ts.Node, key: string): boolean {
  const literals = { type: /^.text.$/, role: /^.(user|assistant).$/ }[key];
  if (literals) return literals.test(node.getText());
  if (ts.isBinaryExpression(node))
    return (
      node.operatorToken.kind === ts.SyntaxKind.PlusToken && [node.left, node.right].some((side) => isText(side, key))
    );
  const isConversion = ts.isCallExpression(node) && /^(String|JSON\.stringify)$/.test(node.expression.getText());
  return (
    ts.isStringLiteralLike(node) ||
    ts.isTemplateExpression(node) ||
    isConversion ||
    /^(\w+\.)?params\.uri$/.test(node.getText())
  );
}

class Checker {
  constructor(private readonly program: Program) {}

  /** Whether a type is the SDK's, perhaps in a promise or a list, and nothing else. */
  names(type: ts.Node | undefined, name: string): boolean {
    if (!type) return false;
    const references = descendants(type)
      .filter(ts.isTypeReferenceNode)
      .filter(({ typeName }) => !/^(Promise|Array)$/.test(typeName.getText()));
    return (
      references.length === 1 &&
      this.program.sdkNameOf(references[0]!.typeName) === name &&
      !/[|&{'"]|readonly/.test(type.getText())
    );
  }

  hasType(node: ts.Node, name: string): boolean {
    if (ts.isAwaitExpression(node) || ts.isParenthesizedExpression(node)) return this.hasType(node.expression, name);
    if (ts.isAsExpression(node)) return this.names(node.type, name);
    if (ts.isCallExpression(node)) {
      const callees = [...(this.program.flow.callees.get(node) ?? [])];
      return (
        callees.length > 0 && callees.every((callee) => this.names((callee as ts.SignatureDeclaration).type, name))
      );
    }
    let cell = this.program.flow.cell(node);
    while (!cell.node && cell.sources.size === 1) cell = [...cell.sources][0]!;
    return (
      ts.isIdentifier(node) &&
      cell.node !== undefined &&
      ts.isVariableDeclaration(cell.node) &&
      this.names(cell.node.type, name)
    );
  }

  fits(written: ts.Node, form: Form, key: string): boolean {
    const node =
      ts.isParenthesizedExpression(written) || /\bas const$/.test(written.getText()) ? unwrap(written) : written;
    if (form === 'text')
      return (
        isText(node, key) ||
        (ts.isIdentifier(node) && key !== 'type' && key !== 'role' && isText(soleDefinitionOf(this.program, node), key))
      );
    if (form === 'flag') return /^(true|false)$/.test(node.getText());
    if ('list' in form) {
      const fitsMember = (member: ts.Node): boolean =>
        this.hasType(ts.isSpreadElement(member) ? member.expression : member, form.type) ||
        this.fits(member, form.list, key);
      return ts.isArrayLiteralExpression(node) && node === written
        ? node.elements.every(fitsMember)
        : this.hasType(written, form.type);
    }
    if (
      !ts.isObjectLiteralExpression(node) ||
      !form.required.every((name) => node.properties.some((member) => keyOf(member) === name))
    )
      return false;
    return node.properties.every((member) => {
      const name = keyOf(member) ?? '';
      return Object.hasOwn(form.fields, name) && this.fits(valueOfMember(member), form.fields[name]!, name);
    });
  }
}

export function returnsTypedResult(program: Program, handler: ts.Node, method: string): boolean {
  const checker = new Checker(program);
  const result = RESULTS.get(method);
  const functions = program.flow.functionsOf(handler);
  if (!result || functions.length !== 1) return false;
  const [fn] = functions as [ts.FunctionLikeDeclaration];
  if (fn.type) return checker.names(fn.type, result.type);
  // Only a function that is written in place takes its literals' types from the SDK.
  return returnedBy(fn).every(
    (returned) =>
      checker.hasType(returned, result.type) || (fn === unwrap(handler) && checker.fits(returned, result.form, '')),
  );
}
