// The project's tests have to pass, and compile, once the functions that they call can return `input_required`.
import picomatch from 'picomatch';
import { dependencyNames, parseJsonObject } from '../../../src/engine/manifest.js';
import { basename, dirname, isWithin, relative } from '../../../src/engine/paths.js';
import type { Project } from '../../../src/engine/project.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  fileOf,
  inTypeScript,
  isArgument,
  isInvocation,
  literalText,
  methodCall,
  outermost,
} from '../../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../../src/engine/syntax/parse.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import type { ContextUse } from '../../../src/mcp/context-passing/context-use.js';
import { callsInTestsOf, testsNear } from '../../../src/mcp/context-passing/tests.js';
import type { Program } from '../../../src/mcp/program.js';
import { SERVER } from '../../../src/mcp/sdk/routes.js';

/** A config with no list of its own, or that cannot be read, may take in any file below it. */
function mayInclude(config: string, text: string, file: string): boolean {
  const matches = (patterns: unknown): boolean =>
    Array.isArray(patterns) &&
    patterns
      .map((pattern) => String(pattern).replace(/^\.\/?|\/$/g, '') || '**')
      .some((glob) => picomatch([glob, `${glob}/**`])(relative(dirname(config), file)));
  try {
    const { include, exclude, files } = parseJsonObject(text, config);
    return matches(files) || (((include ?? files) === undefined || matches(include)) && !matches(exclude));
  } catch {
    return true;
  }
}

function mayBeTypeChecked(project: Project, test: ts.Node): boolean {
  const file = fileOf(test);
  const isCheckedByRunner = dependencyNames(project.packageOf(file).manifest).some((name) =>
    /^ts-(jest|node|mocha)$/.test(name),
  );
  return (
    inTypeScript(test) &&
    (isCheckedByRunner ||
      [...project.texts].some(
        ([config, text]) =>
          /^tsconfig.*\.json$/.test(basename(config)) &&
          isWithin(file, dirname(config)) &&
          mayInclude(config, text, file),
      ))
  );
}

/** Whether a result may have any type: it is dropped, cast to `any`, or given whole to an assertion. */
function takesAnyType(value: ts.Node): boolean {
  if (ts.isAsExpression(value.parent)) return /^(any|unknown)$/.test(value.parent.type.getText());
  const { parent } = outermost(value);
  if (ts.isAwaitExpression(parent)) return takesAnyType(parent);
  if (ts.isVariableDeclaration(parent))
    return parent.type
      ? parent.type.getText() === 'any'
      : (bindingOf(parent.name)?.references.every(takesAnyType) ?? false);
  return (
    ts.isExpressionStatement(parent) ||
    (isInvocation(parent) && /^(expect|assert(\.\w+)?)$/.test(parent.expression.getText()))
  );
}

/** `vi.mock(sdk, factory)`, whose module would lack `inputRequired`. */
const replacesSdk = (node: ts.Node): boolean =>
  /^(mock|doMock|unstable_mockModule)$/.test(methodCall(node)?.name ?? '') &&
  literalText((node as ts.CallExpression).arguments[0]) === SERVER;

export function testThatWouldBreak(program: Program, { node, signatures, keepsCall }: ContextUse): ts.Node | undefined {
  // A test gets an inline handler from a fake of its own, and gives it a type of its own.
  const calls = signatures
    .flatMap(({ fn, types }) => [fn, ...types])
    .filter((fn) => !isArgument(fn))
    .flatMap((fn) => callsInTestsOf(program, fn));
  return (
    calls.find((call) => !takesAnyType(call) && mayBeTypeChecked(program.project, call)) ??
    (keepsCall ? testsNear(program, node).flatMap(nodesOf).find(replacesSdk) : undefined)
  );
}
