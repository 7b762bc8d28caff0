// The mocks of modules that are in force while a test runs, and the code that it can run in spite of them.
import { loadsOf, type Load } from '../analysis/loads.js';
import { closure, memoize } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import { inTypeScript, isInlineFunction, methodCall, returnedBy, unwrap } from '../engine/syntax/nodes.js';
import { quoted, styleAt } from '../engine/syntax/style.js';
import type { Program } from './program.js';

export interface ModuleMock extends Load {
  call: ts.CallExpression;
  /** `vi` or `jest`, and the method. */
  runner: string;
  method: string;
  factory: ts.ArrowFunction | ts.FunctionExpression | undefined;
  /** The object that the factory returns, if it is written out. */
  exported: ts.ObjectLiteralExpression | undefined;
}

export function moduleMockOf(load: Load): ModuleMock {
  const { call, receiver, name } = methodCall(load.node)!;
  const second = call.arguments[1];
  const factory = second && isInlineFunction(second) ? second : undefined;
  const [returned, ...others] = factory ? returnedBy(factory).map(unwrap) : [];
  const exported = returned && others.length === 0 && ts.isObjectLiteralExpression(returned) ? returned : undefined;
  return { ...load, call, runner: unwrap(receiver).getText(), method: name, factory, exported };
}

export const mocksIn = memoize((source: ts.SourceFile): ModuleMock[] =>
  loadsOf(source)
    .filter(({ kind }) => kind === 'mock')
    .map(moduleMockOf)
    .filter(({ method }) => !/unmock|dontMock/i.test(method)),
);

/** The code by which a factory gets the real module. */
export function actualModuleIn(near: ts.Node, runner: string, module: string, type = 'object'): string {
  const argument = `${inTypeScript(near) ? `<${type}>` : ''}(${quoted(styleAt(near), module)})`;
  return runner === 'jest' ? `jest.requireActual${argument}` : `await ${runner}.importActual${argument}`;
}

export const hasTestCases = ({ text }: ts.SourceFile): boolean => /\b(it|test|describe)(\.\w+)*\s*[(`]/.test(text);

/** The files that a runner's config loads before each test: they have mocks and no cases, and no code loads them. */
const setUpFilesOf = memoize(({ graph }: Program): ts.SourceFile[] =>
  graph.sources
    .filter((source) => graph.isTest(source.fileName) && mocksIn(source).length > 0 && !hasTestCases(source))
    .filter(
      ({ fileName }) =>
        !graph.sources.some((other) => other.fileName !== fileName && graph.reach(other.fileName).has(fileName)),
    ),
);

/** The test, then its helpers, then the set-up files of its package. */
export function withSupportFiles(program: Program, test: ts.SourceFile): ts.SourceFile[] {
  const { graph, project } = program;
  return [
    ...[...graph.reach(test.fileName)].flatMap((file) => (graph.isTest(file) ? (project.sources.get(file) ?? []) : [])),
    ...setUpFilesOf(program).filter(({ fileName }) => project.packageOf(fileName) === project.packageOf(test.fileName)),
  ];
}

/** The files whose own code a test loads: it does not go through a module that a factory replaces. */
export function filesRunBy(program: Program, test: ts.SourceFile): Set<string> {
  const { graph, project } = program;
  const replaced = new Set(
    mocksIn(test)
      .filter(
        ({ method, factory }) =>
          method === 'mock' && factory?.parameters.length === 0 && !/Actual/.test(factory.getText()),
      )
      .flatMap((mock) => graph.targetsOf(mock)),
  );
  return closure([test.fileName], (file) =>
    (project.sources.has(file) ? loadsOf(project.sources.get(file)!) : [])
      .flatMap((load) => graph.targetsOf(load))
      .filter((target) => !replaced.has(target)),
  );
}
