// A transport with no sessions, which nothing else sees, gives way to `createMcpHandler`.
import { mayBeSet, type Endpoint, type Host } from './facts/endpoints.js';
import { startsIntervals } from './facts/repetition.js';
import { Leftovers } from '../../src/analysis/leftovers.js';
import type { Program } from '../../src/mcp/program.js';
import { soleStatementOf } from '../../src/mcp/lifting.js';
import { onlyBuilds } from '../../src/mcp/set-up.js';
import type { Edit } from '../../src/engine/edits.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import {
  accessOn,
  bodyOf,
  contains,
  fileOf,
  invocationOf,
  keyOf,
  literalText,
  methodCall,
  outermost,
  ownerOf,
  unwrap,
} from '../../src/engine/syntax/nodes.js';
import { removeAll } from '../../src/engine/syntax/removal.js';
import { commentsWithin, editedText, insertAt, removeRange, replace } from '../../src/engine/syntax/rewrite.js';
import { bindingOf, freeName } from '../../src/engine/syntax/scopes.js';
import { indentOf, lineStartAt, styleAt } from '../../src/engine/syntax/style.js';
import { fixed, type Observation } from '../../src/engine/transform.js';
import { hasCompilerFlag } from '../../src/engine/tsconfig.js';
import { coreOf, factoryOf, handlerCode, isConstant, lastingFactoryOf } from './http-serving.js';
import { removeLeftovers } from '../../src/analysis/leftover-edits.js';
import { MESSAGES } from './http-host-messages.js';

/** The statement that a call makes up, with any `await`, `void` or `.catch()` around it. */
function statementOf(call: ts.Node): ts.Node | undefined {
  const { parent } = outermost(call);
  if (ts.isAwaitExpression(parent) || ts.isVoidExpression(parent)) return statementOf(parent);
  if (methodCall(parent.parent)?.name === 'catch' && keyOf((call as ts.CallExpression).expression ?? call) === 'close')
    return statementOf(parent.parent);
  return ts.isExpressionStatement(parent) ? parent : ts.isArrowFunction(parent) ? call : undefined;
}

/** `x.close()` in a listener for the end of the response, with the statement that adds the listener. */
function closingOf(reference: ts.Node): { step: ts.Node; listener: ts.Node; statement: ts.Node } | undefined {
  const access = accessOn(reference);
  const call = access && keyOf(access) === 'close' ? invocationOf(access) : undefined;
  const [step, listener] = [call && statementOf(call), ownerOf(reference)];
  const adding = methodCall(listener.parent ?? listener);
  const isAtEnd =
    adding && /^(on|once)$/.test(adding.name) && /^(close|finish)$/.test(literalText(adding.call.arguments[0]) ?? '');
  return step &&
    isAtEnd &&
    [listener, bodyOf(listener)].includes(step.parent) &&
    ts.isExpressionStatement(adding.call.parent)
    ? { step, listener, statement: adding.call.parent }
    : undefined;
}

interface Shape {
  declaration: ts.VariableStatement;
  connecting: ts.Node;
  served: ts.Node;
  closings: ts.Node[];
}

/** Undefined unless the transport is only connected, asked to handle requests, and closed with the response. */
function shapeOf({ made, connections, requests, setUp }: Endpoint): Shape | undefined {
  const name = ts.isVariableDeclaration(made.parent) ? made.parent.name : undefined;
  const declaration = name && soleStatementOf(name);
  const [connection, ...others] = connections;
  const connecting = connection && statementOf(connection.call);
  if (!declaration || !connecting || others.length > 0 || connecting.parent !== declaration.parent) return undefined;
  const handling = requests.map(({ receiver }) => unwrap(receiver));
  const { references } = bindingOf(name)!;
  const closings = references.filter(
    (reference) => reference !== unwrap(connection.transport) && !handling.includes(reference),
  );
  const isPlain =
    [unwrap(connection.transport), ...handling].every((use) => references.includes(use as ts.Identifier)) &&
    closings.every((closing) => setUp && closingOf(closing));
  return isPlain && (!setUp || requests.length === 1)
    ? { declaration, connecting, served: connection.receiver, closings }
    : undefined;
}

/** The handler closes its transport and its server. */
function withoutClosings(closings: readonly ts.Node[]): Edit[] {
  const found = closings.map((closing) => closingOf(closing)!);
  const isEmptied = ({ listener }: { listener: ts.Node }): boolean => {
    const body = bodyOf(listener)!;
    return !ts.isBlock(body) || body.statements.every((statement) => found.some(({ step }) => step === statement));
  };
  return removeAll(
    new Set(
      found.map((closing) =>
        isEmptied(closing) && commentsWithin(closing.statement).length === 0 ? closing.statement : closing.step,
      ),
    ),
  );
}

/** The variable that holds a request's own server, if it is only connected and closed. */
function ownServerOf(
  program: Program,
  served: ts.Node,
): { statement: ts.VariableStatement; closings: ts.Node[] } | undefined {
  const statement = soleStatementOf(served);
  const closings = bindingOf(served)?.references.filter((reference) => reference !== served) ?? [];
  const closesItself = program.flow.lineageOf(served).some(({ declared }) => declared.has('close'));
  return statement && ownerOf(statement) === ownerOf(served) && !closesItself && closings.every(closingOf)
    ? { statement, closings }
    : undefined;
}

/** Where one handler can be declared for all requests: the server's code names nothing of the request. */
function hoistingPlaceOf(program: Program, { setUp, connections }: Endpoint, build: ts.Node): ts.Statement | undefined {
  const { core, isStoodIn } = coreOf(program, build);
  const name = isStoodIn
    ? core
    : ts.isCallExpression(core) && core.arguments.length === 0
      ? core.expression
      : undefined;
  const route = ts.findAncestor(
    build,
    (outer) =>
      ts.isStatement(outer) && !setUp!.nodes.has(outer) && (ts.isSourceFile(outer.parent) || ts.isBlock(outer.parent)),
  );
  const isOutside =
    name &&
    route &&
    isConstant(name) &&
    bindingOf(name)!.declarations.every((declaration) => !contains(route, declaration));
  return isOutside && (isStoodIn || onlyBuilds(program, [core], connections[0]!.servers))
    ? (route as ts.Statement)
    : undefined;
}

/** The comments above a step are about the route, and stay. Those inside it are about the transport's options. */
const removeSteps = (statements: readonly ts.Node[]): Edit[] =>
  statements.map((statement) => removeRange(statement, statement.getStart(), statement.end));

function declareAbove(statement: ts.Statement, code: string): Edit[] {
  const { text } = statement.getSourceFile();
  const top = lineStartAt(text, ts.getLeadingCommentRanges(text, statement.pos)?.[0]?.pos ?? statement.getStart());
  return [insertAt(statement, top, `${indentOf(statement)}${code}${styleAt(statement).semicolon}\n\n`)];
}

export function withHandler(
  project: Project,
  { program }: Host,
  endpoint: Endpoint,
  index: number,
): Observation | undefined {
  const { made, kind, options, requests, setUp } = endpoint;
  const isNode = kind === 'node';
  // With this flag, Node's request does not fit the type that `toNodeHandler` declares.
  const isTooStrict =
    isNode && hasCompilerFlag(project.texts, project.packageOf(fileOf(made)).dir, 'exactOptionalPropertyTypes');
  const shape =
    endpoint.hasSessions || isTooStrict || startsIntervals(setUp) || mayBeSet(program, options, 'maxRequestBodySize')
      ? undefined
      : shapeOf(endpoint);
  if (!shape) return undefined;
  const { declaration, connecting, served } = shape;
  const [given] = made.arguments ?? [];
  const idle =
    given && ts.isObjectLiteralExpression(given)
      ? given.properties.filter((member) => keyOf(member) === 'sessionIdGenerator')
      : [];
  const hasOptions =
    given !== undefined && !(ts.isObjectLiteralExpression(given) && given.properties.length === idle.length);
  const { open, close, imports } = handlerCode(project, made, isNode, hasOptions);
  const name = freeName(made.getSourceFile(), index === 0 ? 'mcpHandler' : `mcpHandler${index + 1}`);
  const own = setUp && ownServerOf(program, served);
  const build = own?.statement.declarationList.declarations[0]!.initializer ?? served;
  const place = setUp && !hasOptions ? hoistingPlaceOf(program, endpoint, build) : undefined;

  const leftovers = new Leftovers(program, () => false);
  leftovers.drop(made.expression);
  for (const type of declaration.declarationList.declarations.flatMap((declared) => declared.type ?? []))
    leftovers.drop(type);
  leftovers.sweep();
  const callWith = (handler: string): Edit[] =>
    requests.map(({ access }) => replace(access, isNode ? handler : `${handler}.fetch`));
  const done = (edits: readonly Edit[]): Observation =>
    fixed(made, MESSAGES.handler(), [
      ...imports,
      ...removeLeftovers(
        leftovers,
        [...withoutClosings([...shape.closings, ...(own?.closings ?? [])]), ...edits],
        [made],
      ),
    ]);

  if (place)
    return done([
      ...declareAbove(place, `const ${name} = ${open}${factoryOf(program, build)}${close}`),
      ...removeSteps([declaration, connecting, ...(own ? [own.statement] : [])]),
      ...callWith(name),
    ]);

  // A request's server is still built in the route, so a failure goes where it went.
  const server =
    !setUp || isConstant(coreOf(program, served).core)
      ? undefined
      : freeName(made.getSourceFile(), 'server', 'mcpServer', 'requestServer');
  const factory = setUp
    ? { text: `() => ${server ?? served.getText()}`, edits: [] }
    : lastingFactoryOf(program, served);
  const { semicolon } = styleAt(made);
  const built = server ? [`const ${server} = ${served.getText()}${semicolon}`] : [];
  const settings = hasOptions
    ? `, ${editedText(given, removeAll(idle))}`.replaceAll(`\n${indentOf(given)}`, `\n${indentOf(connecting)}`)
    : '';
  const handler = `${open}${factory.text}${settings}${close}`;
  const isInline = setUp && !hasOptions;
  const lines = [...built, ...(isInline ? [] : [`const ${name} = ${handler}${semicolon}`])];
  return done([
    ...factory.edits,
    ...removeSteps([declaration, ...(lines.length > 0 ? [] : [connecting])]),
    ...(lines.length > 0 ? [replace(connecting, lines.join(`\n${indentOf(connecting)}`))] : []),
    ...callWith(isInline ? handler : name),
  ]);
}
