// Tests that stand in for a server, and so see how the code calls it.
import { programOf, type Program } from '../../src/analysis/program.js';
import { methodHandlersOf, registrationsOf, soleDefinitionOf } from '../../src/analysis/sdk/registrations.js';
import { METHOD_OF_SCHEMA, V1 } from '../../src/analysis/sdk/routes.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { accessOn, invocationOf, isAccess, keyOf, literalText, methodCall } from '../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../src/engine/syntax/parse.js';
import { replace } from '../../src/engine/syntax/rewrite.js';
import { bindingOf, isUseOfBinding } from '../../src/engine/syntax/scopes.js';
import { quoted, styleAt } from '../../src/engine/syntax/style.js';
import { fixed, manual, type Observation } from '../../src/engine/transform.js';
import type { Migration } from '../settings.js';

/** The first place where a test defines, replaces or spies on a method of this name. */
function doubleOf(program: Program, source: ts.SourceFile, name: string): ts.Node | undefined {
  const isFunction = (node: ts.Node): boolean =>
    program.flow.functionsOf(node).length > 0 ||
    /^(vi|jest|mock|sinon)\./.test(soleDefinitionOf(program, node).getText());
  return nodesOf(source).find((node) => {
    const spy = methodCall(node);
    if (spy && /^(spyOn|stub|spy|method)$/.test(spy.name)) return literalText(spy.call.arguments[1]) === name;
    if (keyOf(node) !== name) return false;
    if (isAccess(node))
      return (
        !invocationOf(node) &&
        (keyOf(accessOn(node) ?? source) === 'mock' ||
          (ts.isBinaryExpression(node.parent) && node.parent.left === node) ||
          program.withRole(node.expression, 'mcp-server', 'server').length > 0)
      );
    if (ts.isPropertyAssignment(node) || ts.isPropertyDeclaration(node))
      return node.initializer !== undefined && isFunction(node.initializer) && !isAccess(node.initializer);
    return ts.isMethodDeclaration(node) || (ts.isShorthandPropertyAssignment(node) && name.length > 'resource'.length);
  });
}

function schemaKeys(program: Program, source: ts.SourceFile): Observation[] {
  const keys = new Set<ts.Node>(methodHandlersOf(program).map(({ key }) => key));
  return nodesOf(source).flatMap((node): Observation[] => {
    if (isAccess(node) && /\bshape\??\.method$/.test(node.getText()))
      return [
        manual(
          node,
          'schema-key',
          'A handler is now registered by the name of its method, so this stand-in gets a string where it got a schema.',
        ),
      ];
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
    return method
      ? [
          fixed(node, 'schema-key', `The handler is now registered as \`${method}\`.`, [
            replace(node, quoted(styleAt(node), method)),
          ]),
        ]
      : [];
  });
}

function inTest(program: Program, source: ts.SourceFile): Observation[] {
  if (source.fileName.includes(`/__mocks__/${V1}`))
    return [
      manual(
        source,
        'mock-folder',
        'This file mocks a module of SDK v1, and no longer has an effect. Move it to the path of the SDK v2 module.',
      ),
    ];
  const reach = program.graph.reach(source.fileName);
  const registered = registrationsOf(program).filter(
    ({ call }) => !program.inTest(call) && reach.has(call.getSourceFile().fileName),
  );
  const names = new Set(registered.map(({ name }) => name));
  const variadic = ['tool', 'prompt', 'resource']
    .filter((name) => names.has(name))
    .map((name) => doubleOf(program, source, name))
    .find(Boolean);
  const capturesConfig = ['registerTool', 'registerPrompt'].some(
    (name) => names.has(name) && doubleOf(program, source, name),
  );
  const schema = capturesConfig
    ? nodesOf(source).find(
        (node) =>
          /^(input|output|args)Schema$/.test(keyOf(node) ?? '') &&
          (isAccess(node)
            ? !/^expect$/.test(
                ts.isCallExpression(node.parent) && /toBeDefined|toBeTruthy/.test(node.parent.parent.getText())
                  ? node.parent.expression.getText()
                  : '',
              )
            : ts.isPropertyAssignment(node) && !/^expect\.any/.test(node.initializer.getText())),
      )
    : undefined;
  return [
    ...(variadic
      ? [
          manual(
            variadic,
            'variadic-double',
            'This test stands in for `.tool()`, `.prompt()` or `.resource()`. The code now calls `registerTool(name, config, handler)` and its kin: have the test follow.',
          ),
        ]
      : []),
    ...(schema
      ? [
          manual(
            schema,
            'captured-schema',
            'This test looks into a registered schema, which may now be a Standard Schema. The fields of its zod object are under `.shape`.',
          ),
        ]
      : []),
    ...(doubleOf(program, source, 'setRequestHandler') ? schemaKeys(program, source) : []),
  ];
}

export const testDoubles: Migration = {
  id: 'test-doubles',
  role: 'needed',
  run(project) {
    const program = programOf(project);
    const { graph } = program;
    return graph.sources
      .filter(({ fileName }) => graph.isTest(fileName) && (graph.usesV1(fileName) || fileName.includes(V1)))
      .flatMap((source) => inTest(program, source));
  },
};
