// The places where a file names another module.
import { memoize } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import { literalText, methodCall, unwrap } from '../engine/syntax/nodes.js';
import { nodesOf } from '../engine/syntax/parse.js';
import { bindingOf } from '../engine/syntax/scopes.js';

export interface Load {
  /** The declaration, call or import type. */
  node: ts.Node;
  specifier: ts.Node;
  /** Undefined when the specifier is computed. */
  module: string | undefined;
  /** A `mock` names a module to a test runner, and loads nothing. */
  kind: 'load' | 'mock';
}

const RUNNER_LOADS = new Set(['importActual', 'importMock', 'requireActual', 'requireMock', 'createMockFromModule']);
const RUNNER_MOCKS = new Set(['mock', 'doMock', 'unstable_mockModule', 'unmock', 'doUnmock', 'dontMock', 'module']);

/** `require`, or what `createRequire()` returned, under any name. */
function isRequire(callee: ts.Node): boolean {
  if (!ts.isIdentifier(callee)) return false;
  const declaration = bindingOf(callee)?.declarations[0];
  const initializer = declaration && ts.isVariableDeclaration(declaration) ? declaration.initializer : undefined;
  return (
    callee.text === 'require' ||
    (initializer !== undefined &&
      ts.isCallExpression(initializer) &&
      /\bcreateRequire$/.test(initializer.expression.getText()))
  );
}

export const isDynamicImport = (node: ts.Node): node is ts.ImportCall =>
  ts.isCallExpression(node) && node.expression.kind === ts.SyntaxKind.ImportKeyword;

/** `esmock('./tools.js', mocks)` and its kin, which load a module with some of its imports replaced. */
const isMockingLoader = (callee: ts.Node): boolean =>
  /^((esmock|proxyquire|rewire)(\.\w+(\(\))?)*|t\.mock(Import|Require))$/.test(callee.getText());

function mockedSpecifier(node: ts.Node): ts.Node | undefined {
  const found = methodCall(node);
  const [first] = found?.call.arguments ?? [];
  if (!first || !RUNNER_MOCKS.has(found!.name)) return undefined;
  const specifier = isDynamicImport(first) ? first.arguments[0] : first;
  return literalText(specifier) === undefined ? undefined : specifier;
}

function loadedSpecifier(node: ts.Node): ts.Node | undefined {
  if (ts.isImportDeclaration(node) || ts.isExportDeclaration(node) || ts.isJSDocImportTag(node))
    return node.moduleSpecifier;
  if (ts.isExternalModuleReference(node)) return node.expression;
  if (ts.isImportTypeNode(node)) return ts.isLiteralTypeNode(node.argument) ? node.argument.literal : undefined;
  if (!ts.isCallExpression(node)) return undefined;
  if (isDynamicImport(node)) return mockedSpecifier(node.parent) === node.arguments[0] ? undefined : node.arguments[0];
  if (literalText(node.arguments[0])?.startsWith('.') && isMockingLoader(node.expression)) return node.arguments[0];
  return isRequire(node.expression) || RUNNER_LOADS.has(methodCall(node)?.name ?? '') ? node.arguments[0] : undefined;
}

export const loadsOf = memoize((source: ts.SourceFile): Load[] =>
  nodesOf(source).flatMap((node): Load[] => {
    const loaded = loadedSpecifier(node);
    const specifier = loaded ?? mockedSpecifier(node);
    return specifier
      ? [{ node, specifier: unwrap(specifier), module: literalText(specifier), kind: loaded ? 'load' : 'mock' }]
      : [];
  }),
);
