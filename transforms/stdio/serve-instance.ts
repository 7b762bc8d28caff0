// The last resort: a server that no factory can build is served as the one instance that it is.
import { ts } from '../../src/engine/syntax/compiler.js';
import { requestImport } from '../../src/engine/syntax/imports.js';
import { commentsWithin } from '../../src/engine/syntax/rewrite.js';
import { indentOf } from '../../src/engine/syntax/style.js';
import { fixed, type Observation } from '../../src/engine/transform.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import type { Program } from '../../src/mcp/program.js';
import { SERVER_STDIO } from '../../src/mcp/sdk/routes.js';
import { plansOf, type ServerPlan } from '../../src/mcp/server-plan.js';
import { servingEdit } from '../../src/mcp/serving-site.js';
import type { Connection } from '../../src/mcp/serving.js';
import type { Blocker } from './facts/blocker.js';
import { takesOtherTransports } from './facts/transport.js';
import { MESSAGES } from './messages.js';

export function serveInstance(program: Program, connection: Connection, blocker: Blocker): Observation {
  const { call, receiver, transport, servers } = connection;
  const helper = requestHelper(program.project, call, 'serveInstance');
  const served = receiver.kind === ts.SyntaxKind.SuperKeyword ? 'this.server' : receiver.getText();
  const plan: Required<ServerPlan> = {
    entry: { call, name: 'serveInstance', served: receiver, isFactory: false, isHttp: false, servers },
    serving: { callee: helper.local, served, wrappers: [], otherArguments: [transport.getText()], options: [] },
  };
  const stdio = takesOtherTransports(program, connection)
    ? requestImport(call, SERVER_STDIO, 'StdioServerTransport')
    : undefined;
  const kept = [...commentsWithin(receiver), ...commentsWithin(transport)];
  const comments = commentsWithin(call).filter((comment) => !kept.includes(comment));
  const frame = (serving: string): string => {
    if (!stdio) return comments.length > 0 ? `(${[...comments, serving].join(`\n${indentOf(call)}`)})` : serving;
    const choice = `${transport.getText()} instanceof ${stdio.local} ? ${serving} : ${call.getText()}`;
    return ts.isReturnStatement(call.parent) || ts.isExpressionStatement(call.parent) ? choice : `(${choice})`;
  };
  const fix = [helper, ...(stdio ? [stdio] : []), servingEdit(plan, { start: call.getStart(), end: call.end }, frame)];
  return { ...fixed(call, MESSAGES.instance(blocker), fix), onTaken: () => plansOf(program).push(plan) };
}
