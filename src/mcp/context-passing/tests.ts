// How the project's tests use a function: they call it with the arguments that it has today, or put a mock in its place.
import { groupBy, memoize, unique } from '../../engine/collections.js';
import { ts } from '../../engine/syntax/compiler.js';
import { fileOf, invocationOf, keyOf, methodCall } from '../../engine/syntax/nodes.js';
import { nodesOf } from '../../engine/syntax/parse.js';
import { bindingOf } from '../../engine/syntax/scopes.js';
import type { Program } from '../program.js';
import { declarationOf } from './declared-types.js';

/** A name in code, or the name that a spy is put on. */
const isName = (node: ts.Node): node is ts.Identifier | ts.StringLiteral =>
  ts.isIdentifier(node) ||
  (ts.isStringLiteral(node) &&
    (ts.isElementAccessExpression(node.parent) ||
      /^(spyOn|spy|stub|method|replace\w*)$/.test(methodCall(node.parent)?.name ?? '')));

export const testsNear = (program: Program, near: ts.Node): ts.SourceFile[] =>
  program.graph
    .groupOf(fileOf(near))
    .filter((file) => program.graph.isTest(file))
    .flatMap((file) => program.project.sources.get(file) ?? []);

const namesIn = memoize((source: ts.SourceFile) => groupBy(nodesOf(source).filter(isName), ({ text }) => text));

const mentionsInTests = (program: Program, near: ts.Node, name: string | undefined): ts.Node[] =>
  name === undefined ? [] : testsNear(program, near).flatMap((source) => namesIn(source).get(name) ?? []);

export const isNamedInTests = (program: Program, near: ts.Node, name: string): boolean =>
  mentionsInTests(program, near, name).length > 0;

/** Tests reach private members through `any`, so a name counts. A variable of the test's own does not. */
function usesInTests(program: Program, fn: ts.Node): ts.Node[] {
  const isDeclared = (name: ts.Node): boolean =>
    ts.isImportSpecifier(name.parent) || ts.isImportClause(name.parent) || ts.isBindingElement(name.parent);
  const isOwnVariable = (name: ts.Node): boolean =>
    !ts.isShorthandPropertyAssignment(name.parent) &&
    (bindingOf(name)?.declarations.some(
      (declaration) =>
        ts.isVariableDeclaration(declaration) ||
        ts.isParameter(declaration) ||
        ts.isFunctionDeclaration(declaration) ||
        ts.isArrayBindingPattern(declaration.parent),
    ) ??
      false);
  return mentionsInTests(program, fn, keyOf(declarationOf(fn)))
    .filter((name) => !isDeclared(name) && !isOwnVariable(name))
    .map((name) =>
      keyOf(name.parent) !== undefined &&
      ts.isExpression(name.parent) &&
      (name.parent as ts.PropertyAccessExpression).expression !== name
        ? name.parent
        : name,
    );
}

export const callsInTestsOf = (program: Program, fn: ts.Node): ts.Node[] =>
  unique([
    ...[...(program.flow.callers.get(fn) ?? [])].filter((call) => program.inTest(call)),
    ...usesInTests(program, fn).flatMap((use) => invocationOf(use) ?? []),
  ]);

export const isCalledInTests = (program: Program, fn: ts.Node): boolean => callsInTestsOf(program, fn).length > 0;

/** A mock may be asked which arguments it got. */
export const mayBeMocked = (program: Program, fn: ts.Node): boolean =>
  usesInTests(program, fn).some((use) => !invocationOf(use));
