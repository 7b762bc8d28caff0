// A connector is a function that builds and connects a server for the route that calls it. A handler needs only the
// build.
import { isInstanceOf } from '../../../../src/analysis/guards.js';
import { resolverOf } from '../../../../src/analysis/resolve.js';
import { areVisibleAt, freeNamesIn, thisScopeOf } from '../../../../src/analysis/visibility.js';
import { closure } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  bodyOf,
  contains,
  descendants,
  fileOf,
  hasModifier,
  isInvocation,
  isRepeatable,
  isWritten,
  keyOf,
  methodCall,
  ownerOf,
  parametersOf,
  returnedBy,
  squeezed,
  unwrap,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf, usesArguments } from '../../../../src/engine/syntax/scopes.js';
import { calleesOf } from '../../../../src/mcp/call-graph.js';
import { isJump } from '../../../../src/mcp/origins.js';
import { statementOf } from '../../../stdio/facts/start-up.js';
import type { Host } from '../../facts/endpoints.js';
import { declaredBuildOf } from './builds.js';
import { legacyStepsOf } from './legacy-steps.js';
import { isWholeStep, type ConnectSite } from './connect-sites.js';

export interface ConnectorBuild {
  /** The statements that build the server, or guard it. */
  steps: ts.Statement[];
  /** The parameters that those and the server's expression read. */
  parameters: ts.ParameterDeclaration[];
  /** The whole build as one expression, if the route can evaluate that itself. */
  expression: ts.Node | undefined;
  /** The name of a method of the connector's class that already returns the server. */
  getter: string | undefined;
  /** The method, or the statement that declares the function. */
  declaration: ts.Node;
}

const declarationsBehind = (code: ts.Node): ts.Node[] =>
  freeNamesIn(code).flatMap((name) => bindingOf(name)?.declarations ?? []);

export const argumentGivenFor = ({ call, connector }: ConnectSite, parameter: ts.Node): ts.Expression | undefined =>
  call.arguments[parametersOf(connector!).findIndex((own) => own === parameter)];

function declarationOf(connector: ts.FunctionLikeDeclaration): ts.Node | undefined {
  if (ts.isFunctionDeclaration(connector)) return connector;
  if (ts.isMethodDeclaration(connector)) return ts.isClassLike(connector.parent) ? connector : undefined;
  const statement = ts.isVariableDeclaration(connector.parent) ? connector.parent.parent.parent : undefined;
  return statement && ts.isVariableStatement(statement) ? statement : undefined;
}

function isPrivateAt({ program }: Host, self: ts.Node, call: ts.CallExpression): boolean {
  const key = keyOf(accessOn(self) ?? self);
  const members = program.flow
    .lineageOf(self)
    .flatMap(({ node }) => (node && ts.isClassLike(node) ? node.members : []))
    .flatMap((member): readonly ts.Node[] => (ts.isConstructorDeclaration(member) ? member.parameters : [member]));
  const isHidden = (member: ts.Node): boolean =>
    keyOf(member) === key &&
    (key!.startsWith('#') ||
      [ts.SyntaxKind.PrivateKeyword, ts.SyntaxKind.ProtectedKeyword].some((kind) => hasModifier(member, kind)));
  return thisScopeOf(self) !== thisScopeOf(call) && members.some(isHidden);
}

/** The statement that does no more than connect, or that has a branch for stdio besides. */
function connectingStepOf(host: Host, connecting: ts.Node): ts.Statement | undefined {
  const isForStdio = (test: ts.Node): boolean =>
    isInstanceOf(test) && host.program.sdkNameOf(test.right) === 'StdioServerTransport';
  const { parent } = connecting;
  if (ts.isConditionalExpression(parent) && isForStdio(parent.condition)) return connectingStepOf(host, parent);
  const step = isWholeStep(connecting) ? statementOf(connecting) : undefined;
  const { statements, parent: choice } = (step?.parent ?? {}) as Partial<ts.Block>;
  return choice && ts.isIfStatement(choice) && isForStdio(choice.expression) && statements!.length === 1
    ? choice
    : step;
}

function getterFor(connector: ts.Node, server: ts.Node): string | undefined {
  const siblings = ts.isClassLike(connector.parent) ? connector.parent.members.filter(ts.isMethodDeclaration) : [];
  const getter = siblings.find(
    ({ body, parameters, modifiers = [], type }) =>
      parameters.length === 0 &&
      modifiers.every(({ kind }) => kind === ts.SyntaxKind.PublicKeyword) &&
      (!type || ts.isTypeReferenceNode(type)) &&
      body?.statements.length === 1 &&
      returnedBy(body.parent).some((result) => squeezed(result) === squeezed(server)),
  );
  return getter && keyOf(getter);
}

/** Whether the route could call a new function that is declared beside the connector. */
function canCallSibling({ program }: Host, { call, connector }: ConnectSite, declaration: ts.Node): boolean {
  const method = methodCall(call);
  if (
    calleesOf(program, [call]).filter((callee) => !program.inTest(callee)).length > 1 ||
    ts.isOptionalChain(call) ||
    connector!.typeParameters
  )
    return false;
  // An interface would lack the new method.
  if (ts.isMethodDeclaration(declaration))
    return (
      method !== undefined &&
      program.flow
        .valuesOf(method.receiver)
        .every(({ kind, declared }) => kind !== 'shape' || !declared.has(method.name))
    );
  const [named] = bindingOf(call.expression)?.declarations ?? [];
  if (!named || !ts.isImportSpecifier(named)) return named !== undefined && contains(declaration, named);
  const { moduleSpecifier } = named.parent.parent.parent;
  return (
    resolverOf(program.project).resolve(fileOf(call), (moduleSpecifier as ts.StringLiteral).text) ===
    declaration.getSourceFile().fileName
  );
}

/** Undefined if the build cannot be separated from the transport's code. */
export function connectorBuildOf(host: Host, connectSite: ConnectSite): ConnectorBuild | undefined {
  const { call, connection } = connectSite;
  const connector = connectSite.connector!;
  const legacy = legacyStepsOf(host);
  const [body, step, declaration] = [
    bodyOf(connector)!,
    connectingStepOf(host, connection.call),
    declarationOf(connector),
  ];
  if (!ts.isBlock(body) || step?.parent !== body || !declaration) return undefined;
  const before = body.statements.filter(({ end }) => end <= step.pos);
  const isResult = (statement: ts.Statement): boolean =>
    ts.isReturnStatement(statement) && !descendants(statement, true).some(isInvocation);
  const isDone = body.statements.every((later) => later.pos <= step.pos || isResult(later) || legacy.canSkip(later));
  const declaring = (code: ts.Node): ts.Statement[] =>
    before.filter((statement) => declarationsBehind(code).some((declared) => contains(statement, declared)));
  const needed = closure(
    [...before.filter((statement) => !legacy.canSkip(statement)), ...declaring(connection.receiver)],
    declaring,
  );
  const steps = before.filter((statement) => needed.has(statement));
  const code = [...steps, connection.receiver];
  const parameters = parametersOf(connector).filter((parameter) =>
    code.flatMap(declarationsBehind).some((declared) => contains(parameter, declared)),
  );

  const server = bindingOf(unwrap(connection.receiver));
  const isLeftBehind = (name: ts.Node): boolean =>
    steps.some((statement) => bindingOf(name)?.declarations.some((declared) => contains(statement, declared))) &&
    !contains(connection.receiver, name) &&
    (bindingOf(name) !== server || (ownerOf(name) === connector && name.pos < steps.at(-1)!.end));
  const isInseparable =
    body.statements
      .filter((statement) => !needed.has(statement))
      .flatMap(freeNamesIn)
      .some(isLeftBehind) ||
    steps.some((statement) => descendants(statement, true).some(isJump) || usesArguments(statement)) ||
    code.flatMap((part) => descendants(part)).some((node) => ts.isExpression(node) && legacy.isTransport(node)) ||
    parameters.some(({ name, dotDotDotToken }) => dotDotDotToken ?? bindingOf(name)?.references.some(isWritten)) ||
    call.arguments.some(ts.isSpreadElement);
  if (!isDone || isInseparable) return undefined;

  const declared =
    steps.length === 1 && ts.isVariableStatement(steps[0]!)
      ? declaredBuildOf(host.program, connection.receiver)
      : undefined;
  const whole = steps.length === 0 ? connection.receiver : declared?.value;
  const isPassed = (name: ts.Node): boolean => {
    const parameter = parameters.find((own) => bindingOf(name)?.declarations[0] === own);
    const given = parameter && argumentGivenFor(connectSite, parameter);
    return (
      given !== undefined &&
      !parameter!.initializer &&
      isRepeatable(given) &&
      !ts.isShorthandPropertyAssignment(name.parent)
    );
  };
  const isAtHand = (name: ts.Node): boolean =>
    name.kind === ts.SyntaxKind.ThisKeyword && ts.isMethodDeclaration(connector)
      ? methodCall(call) !== undefined &&
        isRepeatable(methodCall(call)!.receiver) &&
        !isPrivateAt(host, name, call) &&
        canCallSibling(host, connectSite, declaration)
      : isPassed(name) || (name.getSourceFile() === call.getSourceFile() && areVisibleAt([name], call));
  const expression = whole && freeNamesIn(whole).every(isAtHand) ? whole : undefined;
  return expression || canCallSibling(host, connectSite, declaration)
    ? {
        steps,
        parameters,
        expression,
        getter: steps.length === 0 ? getterFor(declaration, connection.receiver) : undefined,
        declaration,
      }
    : undefined;
}
