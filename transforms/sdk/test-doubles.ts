// Tests that fake a server, and so see how the code calls it.
import { doublesOf } from './facts/doubles.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { methodHandlersOf } from '../../src/mcp/sdk/registrations.js';
import { METHOD_OF_SCHEMA, V1 } from '../../src/mcp/sdk/routes.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { accessOn, inTypeScript, isAccess, memberNamed, valueUnder } from '../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../src/engine/syntax/parse.js';
import { appendMembers, replace } from '../../src/engine/syntax/rewrite.js';
import { bindingOf, isUseOfBinding } from '../../src/engine/syntax/scopes.js';
import { quoted, styleAt } from '../../src/engine/syntax/style.js';
import { fixed, manual, type Observation } from '../../src/engine/transform.js';
import type { Migration } from '../../src/mcp/settings.js';
import { variadicDoubles } from './test-doubles-variadic.js';
import { MESSAGES } from './test-doubles-messages.js';

function schemaKeys(program: Program, source: ts.SourceFile): Observation[] {
  const keys = new Set<ts.Node>(methodHandlersOf(program).map(({ key }) => key));
  return nodesOf(source).flatMap((node): Observation[] => {
    if (isAccess(node) && /\bshape\??\.method$/.test(node.getText())) return [manual(node, MESSAGES['schema-shape']())];
    const isUse =
      (isUseOfBinding(node) || isAccess(node)) &&
      !accessOn(node) &&
      !ts.isTypeQueryNode(node.parent) &&
      !ts.isShorthandPropertyAssignment(node.parent) &&
      !ts.isQualifiedName(node.parent);
    const isImported =
      isAccess(node) ||
      ts.isImportSpecifier(bindingOf(node)?.declarations[0] ?? node) ||
      ts.isBindingElement(bindingOf(node)?.declarations[0] ?? node);
    const method =
      isUse && isImported && !keys.has(node) && program.flow.valuesOf(node).length === 1
        ? METHOD_OF_SCHEMA.get(program.sdkNameOf(node) ?? '')
        : undefined;
    return method ? [fixed(node, MESSAGES['schema-key'](method), [replace(node, quoted(styleAt(node), method))])] : [];
  });
}

/** The type of a tool's handle has gained `executor`, which a fake that lists every member then lacks. */
const fakeHandles = (source: ts.SourceFile): Observation[] =>
  (inTypeScript(source) && source.text.includes('disable') ? nodesOf(source) : [])
    .filter(ts.isObjectLiteralExpression)
    .flatMap((fake) => {
      const stub = valueUnder(fake, 'handler')?.getText() ?? '';
      const isWhole = ['enabled', 'enable', 'disable', 'update', 'remove'].every((key) => memberNamed(fake, key));
      const isOfSdk =
        ts.isVariableDeclaration(fake.parent) && (fake.parent.type?.getText() ?? 'RegisteredTool') === 'RegisteredTool';
      return isWhole && isOfSdk && /^\w+\.(fn|stub)\(\)$/.test(stub) && !memberNamed(fake, 'executor')
        ? fixed(fake, MESSAGES['fake-handle'](), appendMembers(fake, fake.properties, [`executor: ${stub}`]))
        : [];
    });

function inTest(program: Program, source: ts.SourceFile): Observation[] {
  if (source.fileName.includes(`/__mocks__/${V1}`)) return [manual(source, MESSAGES['mock-folder']())];
  const keys = doublesOf(program, source, 'setRequestHandler').length > 0 ? schemaKeys(program, source) : [];
  return [...keys, ...fakeHandles(source)];
}

export const testDoubles: Migration = {
  id: 'test-doubles',
  after: ['tasks'],
  role: 'needed',
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    const { graph } = program;
    const inTests = graph.sources
      .filter(({ fileName }) => graph.isTest(fileName) && (graph.usesV1(fileName) || fileName.includes(V1)))
      .flatMap((source) => inTest(program, source));
    return [...inTests, ...variadicDoubles(program)];
  },
};
