// A question that shows the time or a random value differs in each round, and would be asked for ever.
import { closure } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { isInvocation, keyOf, outermost, parametersOf, returnedBy } from '../../../src/engine/syntax/nodes.js';
import { bindingOf, isUseOfBinding } from '../../../src/engine/syntax/scopes.js';
import { calleesOf, callersOf } from '../../../src/mcp/call-graph.js';
import { isGivenDate, realValuesOf } from '../../../src/mcp/constants.js';
import type { Program } from '../../../src/mcp/program.js';
import { variesByCall } from '../../../src/mcp/purity.js';

const varies = (program: Program, node: ts.Node): boolean =>
  isInvocation(node) && !isGivenDate(node.expression) && realValuesOf(program, node.expression).some(variesByCall);

/** A random value that, before the question, goes only to its `elicitationId`. That means nothing to a new client. */
export function isOnlyElicitationId(
  program: Program,
  random: ts.Node,
  params: ts.Node,
  repeated: ReadonlySet<ts.Node>,
): boolean {
  const endsInId = (value: ts.Node, isInId: boolean): boolean => {
    const { parent } = outermost(value);
    if (outermost(value) === outermost(params)) return isInId;
    if (ts.isVariableDeclaration(parent)) {
      const uses = bindingOf(parent.name)?.references.filter((use) => repeated.has(use)) ?? [];
      return uses.length > 0 && uses.every((use) => endsInId(use, isInId));
    }
    if (ts.isObjectLiteralElement(parent))
      return keyOf(parent) === (isInId ? 'params' : 'elicitationId') && endsInId(parent.parent, true);
    if (ts.isTemplateSpan(parent)) return !isInId && endsInId(parent.parent, false);
    const isFallback = ts.isBinaryExpression(parent) && /^(\?\?|\|\|)$/.test(parent.operatorToken.getText());
    return isFallback && parent.right === outermost(value) && endsInId(parent, isInId);
  };
  return varies(program, random) && endsInId(random, false);
}

/** The call that visibly puts such a value in `params`. `repeated` is the code that runs in each round. */
export function varyingPartOf(program: Program, params: ts.Node, repeated: ReadonlySet<ts.Node>): ts.Node | undefined {
  const definitionsOf = (declaration: ts.Node): ts.Node[] => {
    if (ts.isVariableDeclaration(declaration)) return declaration.initializer ? [declaration.initializer] : [];
    if (!ts.isParameter(declaration)) return [];
    const position = parametersOf(declaration.parent).indexOf(declaration);
    return callersOf(program, declaration.parent)
      .filter(isInvocation)
      .flatMap((call) => call.arguments?.[position] ?? []);
  };
  const sourcesOf = (node: ts.Node): ts.Node[] => {
    // What is read from outside seldom shows what it was asked with.
    if (ts.isAwaitExpression(node)) return [];
    if (isUseOfBinding(node)) return bindingOf(node)!.declarations.flatMap(definitionsOf);
    const parts = calleesOf(program, [node]).flatMap(returnedBy) as ts.Node[];
    ts.forEachChild(node, (child) => void parts.push(child));
    return parts;
  };
  const parts = closure([params], (node) => sourcesOf(node).filter((source) => repeated.has(source)));
  return [...parts].find((node) => varies(program, node) && !isOnlyElicitationId(program, node, params, repeated));
}
