// What start-up code does with a server on stdio once it is connected, before any client has spoken.
import type { Value } from '../../../src/analysis/flow/cells.js';
import { memoize } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { contains, fileOf, isWritten, keyOf, ownerOf } from '../../../src/engine/syntax/nodes.js';
import { callsLeadingTo, eagerNodesOf, isAwaited } from '../../../src/mcp/call-graph.js';
import { isNamedInTests } from '../../../src/mcp/context-passing/tests.js';
import { sendsNear, type Send } from '../../../src/mcp/notifications/sends.js';
import type { Program } from '../../../src/mcp/program.js';
import { isServer, outerServerOf } from '../../../src/mcp/sdk/roles.js';
import { connectionsOf, constructionsOf, entriesOf, isStdioTransport } from '../../../src/mcp/serving.js';

/** Whether an expression is an object that is written out, with all that it spreads, and passes a test of its members. */
function isWrittenOut(
  program: Program,
  source: ts.Node,
  accepts: (member: ts.ObjectLiteralElementLike) => boolean,
  seen: readonly ts.Node[] = [],
): boolean {
  const values = program.flow.valuesOf(source).filter(({ kind }) => kind !== 'primitive');
  const isAccepted = ({ node }: Value): boolean =>
    node !== undefined &&
    ts.isObjectLiteralExpression(node) &&
    node.properties.every((member) =>
      ts.isSpreadAssignment(member)
        ? !seen.includes(member) && isWrittenOut(program, member.expression, accepts, [...seen, member])
        : keyOf(member) !== undefined && accepts(member),
    );
  return values.length > 0 && values.every(isAccepted);
}

function mayDeclareLogging(program: Program, server: Value): boolean {
  const lacksLogging = (member: ts.ObjectLiteralElementLike): boolean =>
    keyOf(member) !== 'capabilities' ||
    (ts.isPropertyAssignment(member) &&
      ts.isObjectLiteralExpression(member.initializer) &&
      isWrittenOut(program, member.initializer, (capability) => keyOf(capability) !== 'logging'));
  const constructions = constructionsOf(program, server);
  return (
    constructions.length === 0 ||
    constructions.some(({ arguments: given }) => {
      const options = given?.[1];
      return given?.some(ts.isSpreadElement) || (options && !isWrittenOut(program, options, lacksLogging));
    })
  );
}

const changesCapabilities = memoize((program: Program): boolean =>
  program
    .readsOf('registerCapabilities', '_capabilities', 'capabilities', 'logging')
    .some(({ node, key }) => !program.inTest(node) && (/^(register|_)/.test(key) || isWritten(node))),
);

/** Neither SDK sends the logs of a server that does not declare `logging`. */
export function isNeverSent(program: Program, { name, server }: Send): boolean {
  const owners = name === 'sendLoggingMessage' && server ? program.flow.valuesOf(server) : [];
  const servers = owners.filter(({ kind }) => kind !== 'primitive');
  // A parameter's declared type adds a server that nothing constructs.
  const made = servers
    .filter(isServer)
    .map(outerServerOf)
    .filter(({ node }) => node && ts.isNewExpression(node));
  return (
    made.length > 0 &&
    servers.every((value) => isServer(value) && (made.includes(outerServerOf(value)) || !outerServerOf(value).node)) &&
    !changesCapabilities(program) &&
    !made.some((value) => mayDeclareLogging(program, value))
  );
}

/** The logs that start-up sends after `connect`, and that can wait in a queue until a client speaks. */
export function startUpLogsOf(program: Program, connect: ts.Node): Send[] {
  const { project } = program;
  const servings = [...connectionsOf(program), ...entriesOf(program)];
  if (servings.some(({ call }) => call !== connect && program.inGroupOf(connect, call))) return [];
  const starts = [...callsLeadingTo(program, [connect])];
  const isAtStart = (step: ts.Node): boolean =>
    ts.isSourceFile(ownerOf(step)) || starts.some((start) => ownerOf(start) === ownerOf(step));
  const isAfter = (step: ts.Node): boolean =>
    starts.some((start) => ownerOf(start) === ownerOf(step) && step.end > start.end);
  return sendsNear(program, connect).filter((send) => {
    const { call, name, server } = send;
    const steps = name === 'sendLoggingMessage' ? [...callsLeadingTo(program, [call])].filter(isAtStart) : [];
    // Before `connect` such a send would have ended the process, so something keeps it from running then.
    const isResultUnused = ts.isExpressionStatement(call.parent) || ts.isVoidExpression(call.parent);
    return (
      steps.some(isAfter) &&
      (isResultUnused || steps.every((step) => isAfter(step) || starts.includes(step))) &&
      server!.kind !== ts.SyntaxKind.SuperKeyword &&
      !isNeverSent(program, send) &&
      project.packageOf(fileOf(call)) === project.packageOf(fileOf(connect)) &&
      !project.isIgnored(fileOf(call)) &&
      !isNamedInTests(program, call, name)
    );
  });
}

/** Whether code runs straight after `connect` on stdio. No message has been read by then, so no client is known. */
export function runsBeforeAnyClient(program: Program, node: ts.Node): boolean {
  const owner = ownerOf(node);
  const onStdio = [
    ...connectionsOf(program).filter(({ transports }) => transports.length > 0 && transports.every(isStdioTransport)),
    ...entriesOf(program).filter(({ isHttp }) => !isHttp),
  ];
  return onStdio.some(({ call }) => {
    const statement = ts.findAncestor(call, ts.isStatement)!;
    if (ownerOf(call) !== owner || call.end > node.pos || !contains(statement.parent, node)) return false;
    const loop = ts.findAncestor(node, (outer) => ts.isIterationStatement(outer, false));
    const waits = (other: ts.Node): boolean =>
      other.pos >= statement.end &&
      other.pos < (loop ?? node).end &&
      (ts.isAwaitExpression(other) || ts.isYieldExpression(other) || other.kind === ts.SyntaxKind.AwaitKeyword);
    const isWhole = ts.isExpressionStatement(statement) && (isAwaited(call) ? call.parent : call).parent === statement;
    return isWhole && !eagerNodesOf(owner).some(waits);
  });
}
