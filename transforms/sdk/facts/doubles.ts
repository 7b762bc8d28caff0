// The places where tests define, replace or watch a method of a server.
import { closure, memoize } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  fileOf,
  invocationOf,
  isAccess,
  isWritten,
  keyOf,
  literalText,
  methodCall,
  outermost,
  valueOfMember,
} from '../../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../../src/engine/syntax/parse.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import type { Program } from '../../../src/mcp/program.js';
import { soleDefinitionOf } from '../../../src/mcp/sdk/registrations.js';
import { assertionOn } from './assertions.js';

/** The name that `vi.spyOn(server, 'tool')` and its kin are given. */
export function spiedNameOf(node: ts.Node): ts.Node | undefined {
  const spy = methodCall(node);
  if (spy?.name === 'expects') return spy.call.arguments[0];
  const isReplacement =
    spy && /^replace(Property)?$/.test(spy.name) && /^(sinon|sandbox|td|jest)$/.test(spy.receiver.getText());
  return spy && (isReplacement || /^(spyOn|stub|spy|method)$/.test(spy.name)) ? spy.call.arguments[1] : undefined;
}

/** The members of a mock in Jest, Vitest and `node:test`, and those of a sinon stub. */
const OF_MOCK =
  /^(mock([A-Z]|$)|(always|never|not)?[cC]alled|call(Count|sFake|sArg)|(first|second|third|last)Call$|getCalls?$|args$|returns|withArgs$|on(\w*)Call$)/;

/** `verify(server.tool(…))` and `when(server.tool(…))`, in which ts-mockito and testdouble use a call as a pattern. */
export function isCallPattern(access: ts.Node): boolean {
  const { parent } = outermost(invocationOf(access) ?? access);
  return ts.isCallExpression(parent) && /^(\w+\.)?(verify|when|capture|explain)$/.test(parent.expression.getText());
}

const isTreatedAsMock = (node: ts.Node): boolean =>
  OF_MOCK.test(keyOf(accessOn(node) ?? node.getSourceFile()) ?? '') ||
  /[cC]alled|callCount/.test(assertionOn(node)?.name ?? '') ||
  methodCall(outermost(node).parent)?.name === 'mocked' ||
  /\b(Mock|Sinon)/.test(ts.isAsExpression(node.parent) ? node.parent.type.getText() : '');

/** `const tool = server.tool`, followed by `tool.calledOnce`. */
function isNamedMock(node: ts.Node): boolean {
  const { parent } = outermost(node);
  return ts.isVariableDeclaration(parent) && (bindingOf(parent.name)?.references.some(isTreatedAsMock) ?? false);
}

/** The members, accesses and spies by which a file fakes a method of this name. */
export function doublesOf(program: Program, source: ts.SourceFile, name: string): ts.Node[] {
  if (!source.text.includes(name)) return [];
  const isMock = (node: ts.Node): boolean =>
    /^(vi|jest|(t\.)?mock|sinon|sandbox)\./.test(soleDefinitionOf(program, node).getText());
  const isFunction = (node: ts.Node): boolean => program.flow.functionsOf(node).length > 0 || isMock(node);
  const isFake = (receiver: ts.Node): boolean =>
    program.flow
      .valuesOf(receiver)
      .some(({ node, members }) =>
        [...(node && program.inTest(node) ? (members.get(name)?.sources ?? []) : [])].some(
          ({ node: value }) => value && isFunction(value),
        ),
      );
  return nodesOf(source).filter((node) => {
    if (spiedNameOf(node)) return literalText(spiedNameOf(node)) === name;
    if (keyOf(node) !== name) return false;
    if (isAccess(node))
      return (
        isCallPattern(node) ||
        (!invocationOf(node) &&
          (isTreatedAsMock(node) ||
            isNamedMock(node) ||
            isWritten(node) ||
            isFake(node.expression) ||
            program.withRole(node.expression, 'mcp-server', 'server').length > 0))
      );
    if (ts.isPropertyAssignment(node) || ts.isPropertyDeclaration(node))
      return node.initializer !== undefined && isFunction(node.initializer) && !isAccess(node.initializer);
    if (ts.isShorthandPropertyAssignment(node)) return name.length > 'resource'.length || isMock(valueOfMember(node));
    return ts.isMethodDeclaration(node);
  });
}

export const testsOf = memoize(({ graph }: Program): ts.SourceFile[] =>
  graph.sources.filter(({ fileName }) => graph.isTest(fileName)),
);

/** Files of tests that share a test double, as one of them loads the other. */
export interface Suite {
  sources: ts.SourceFile[];
  doubles: ts.Node[];
  /** Whether a test that has these doubles loads the code at `node`. */
  runs(node: ts.Node): boolean;
}

export function suitesOf(program: Program, name: string): Suite[] {
  const { graph } = program;
  const doubles = new Map(testsOf(program).map((source) => [source, doublesOf(program, source, name)]));
  const left = new Set(testsOf(program).filter((source) => doubles.get(source)!.length > 0));
  const loads = (from: ts.SourceFile, to: ts.SourceFile): boolean => graph.reach(from.fileName).has(to.fileName);
  const suites: Suite[] = [];
  for (const first of left) {
    const own = [...closure([first], (one) => [...left].filter((other) => loads(one, other) || loads(other, one)))];
    for (const source of own) left.delete(source);
    const sources = testsOf(program).filter((test) => own.some((source) => loads(test, source)));
    suites.push({
      sources,
      doubles: own.flatMap((source) => doubles.get(source)!),
      runs: (node) => !program.inTest(node) && sources.some(({ fileName }) => graph.reach(fileName).has(fileOf(node))),
    });
  }
  return suites;
}
