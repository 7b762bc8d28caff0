// The questions that a handler can return as its result, as the SDK's own examples do.
import { groupBy, memoize } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  fileOf,
  hasModifier,
  isAccess,
  keyOf,
  literalText,
  outermost,
  ownerOf,
  unwrap,
  valueUnder,
} from '../../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../../src/engine/syntax/parse.js';
import { bindingOf, usesArguments } from '../../../src/engine/syntax/scopes.js';
import { callersOf } from '../../../src/mcp/call-graph.js';
import type { Program } from '../../../src/mcp/program.js';
import { isQuestion, requestsOf, returnedQuestionsOf, type Request } from '../../../src/mcp/question-sites.js';
import { ancestorsInFunction, canReplay, precursorsOf } from './replay.js';
import { sitesByHandlerOf, waysOf } from './ways.js';

export interface PlainQuestion extends Request {
  node: ts.CallExpression;
  awaited: ts.AwaitExpression;
  /** The statement that begins by waiting for the answer. */
  statement: ts.Statement;
  handler: ts.FunctionLikeDeclaration;
  /** Where the context is among the handler's parameters. */
  position: number;
  /** The registration gives the parameters their types. */
  isInline: boolean;
}

/** The statement in a list of them that evaluates this expression first. */
function statementOpenedBy(node: ts.Node): ts.Statement | undefined {
  const outer = outermost(node);
  const { parent } = outer;
  if (ts.isStatement(outer))
    return ts.isBlock(parent) || ts.isCaseClause(parent) || ts.isDefaultClause(parent) ? outer : undefined;
  const isFirst =
    ((isAccess(parent) || ts.isIfStatement(parent) || ts.isSwitchStatement(parent)) && parent.expression === outer) ||
    (ts.isBinaryExpression(parent) && parent.left === outer) ||
    (ts.isVariableDeclarationList(parent) && parent.declarations.length === 1) ||
    ts.isVariableDeclaration(parent) ||
    ts.isVariableStatement(parent) ||
    ts.isPrefixUnaryExpression(parent);
  return isFirst ? statementOpenedBy(parent) : undefined;
}

/** A form, or a message with no tools, whose params are written out. */
function hasPlainParams({ name, methods, given }: Request): boolean {
  if (!given || given.options || methods.length !== 1) return false;
  if (!given.params) return name === 'listRoots';
  const isWhole = valueUnder(given.params, 'method') !== undefined;
  const params = isWhole ? valueUnder(given.params, 'params') : given.params;
  if (methods[0] === 'roots/list') return isWhole && !params;
  return (
    params !== undefined &&
    ts.isObjectLiteralExpression(params) &&
    !params.properties.some((member) => /^(|tools|toolChoice|task)$/.test(keyOf(member) ?? '')) &&
    (!valueUnder(params, 'mode') || literalText(valueUnder(params, 'mode')) === 'form')
  );
}

/** The one registration that the handler's result goes to, with no other code in between. */
function placeOf(
  program: Program,
  handler: ts.FunctionLikeDeclaration,
): Pick<PlainQuestion, 'position' | 'isInline'> | undefined {
  const [site, ...others] = sitesByHandlerOf(program).get(handler) ?? [];
  if (!site || others.length > 0 || site.positions.length !== 1 || callersOf(program, handler).length > 0)
    return undefined;
  const passed = unwrap(site.handler);
  const [position, { parameters, type }] = [site.positions[0]!, handler];
  const declaration = ts.isFunctionDeclaration(handler) ? handler : handler.parent;
  const isNamed =
    bindingOf(passed)?.declarations[0] === declaration &&
    bindingOf(passed)!.references.length === 1 &&
    !(ts.isVariableDeclaration(declaration) && declaration.type) &&
    !hasModifier(ts.findAncestor(declaration, ts.isStatement)!, ts.SyntaxKind.ExportKeyword) &&
    parameters.length >= position;
  const context = parameters[position];
  const takesContext =
    !context ||
    (ts.isIdentifier(context.name) &&
      !context.questionToken &&
      /^(ServerContext|)$/.test(context.type?.getText() ?? ''));
  const isChangeable =
    takesContext &&
    !parameters.some(({ dotDotDotToken }) => dotDotDotToken) &&
    !usesArguments(handler) &&
    (!type || type.getText().startsWith('Promise<'));
  return (passed === handler || isNamed) && isChangeable ? { position, isInline: passed === handler } : undefined;
}

/** The names that the code of a group mentions, in its tests and outside them. */
const namesIn = memoize((program: Program) =>
  memoize((group: readonly string[]) => {
    const namesOfFiles = (inTests: boolean): Set<string> =>
      new Set(
        group
          .filter((file) => program.graph.isTest(file) === inTests)
          .flatMap((file) => program.project.sources.get(file) ?? [])
          .flatMap((source) =>
            nodesOf(source)
              .filter(ts.isIdentifier)
              .map(({ text }) => text),
          ),
      );
    return { tests: namesOfFiles(true), code: namesOfFiles(false) };
  }),
);

/** Whether the code that asks can change, as far as the rest of the project goes. */
function mayRewrite(program: Program, { node, name }: Request): boolean {
  const { tests, code } = namesIn(program)(program.graph.groupOf(fileOf(node)));
  return !(
    // A test stands in for the call.
    tests.has(name) ||
    // Other code can call a handler through its registration.
    program
      .readsOf('handler', 'callback')
      .some(({ receiver }) => program.withRole(receiver, 'registered').length > 0) ||
    // Behind a stand-in, the server itself speaks the old protocol.
    code.has('standInFor') ||
    // The helper asks an old client within its request, and a plain JSON response has no room for that.
    (name !== 'elicitInput' && name !== 'send' && code.has('enableJsonResponse'))
  );
}

/** For each handler, the places in it that lead to a question. */
const askingStepsOf = memoize((program: Program) =>
  groupBy(
    [
      ...requestsOf(program).flatMap(({ node }) => [...waysOf(program)(node).firstSteps]),
      ...returnedQuestionsOf(program),
    ],
    ownerOf,
  ),
);

function plainQuestion(program: Program, request: Request): PlainQuestion | undefined {
  const { node } = request;
  const [awaited, handler] = [outermost(node).parent, ownerOf(node) as ts.FunctionLikeDeclaration];
  if (!isQuestion(request) || !hasPlainParams(request) || !ts.isCallExpression(node)) return undefined;
  if (!ts.isAwaitExpression(awaited) || awaited.expression !== node || ts.isOptionalChain(node)) return undefined;
  const [statement, place] = [statementOpenedBy(awaited), placeOf(program, handler)];
  if (!statement || !place || !waysOf(program)(node).firstSteps.has(node)) return undefined;
  if (ancestorsInFunction(node).some((outer) => ts.isTryStatement(outer) || ts.isIterationStatement(outer, false)))
    return undefined;
  // A retry brings the answers of the last round only.
  const others = askingStepsOf(program)
    .get(handler)!
    .filter((step) => step !== node);
  const earlier = precursorsOf(node);
  const isAlone = others.every(
    (step) =>
      !earlier.includes(step) && !precursorsOf(step).includes(node) && !ancestorsInFunction(step).includes(node),
  );
  return isAlone && mayRewrite(program, request) && canReplay(program)(node)
    ? { ...request, node, awaited, statement, handler, ...place }
    : undefined;
}

export const plainQuestionsOf = memoize((program: Program): PlainQuestion[] =>
  requestsOf(program).flatMap((request) => plainQuestion(program, request) ?? []),
);
