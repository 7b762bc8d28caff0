// Calls that are not proven to leave no trace, but that by the conventions of libraries only read, check or prepare.
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { descendants, type Invocation } from '../../../../src/engine/syntax/nodes.js';
import { realValuesOf, writtenValueOf } from '../../../../src/mcp/constants.js';
import { isOfClient } from '../../../../src/mcp/libraries.js';
import type { Program } from '../../../../src/mcp/program.js';
import { isServer } from '../../../../src/mcp/sdk/roles.js';
import { TELEMETRY_PACKAGE, calleeNameOf, isOfPackage, readsOrChecks } from '../../host/facts/host-calls.js';

const PREPARES = /^(authenticate|authorize|introspect|load|decrypt|mkdir|ensureDir)([A-Z]|$)/;

/** `findOneAndUpdate` writes, and `verifyOtp` uses something up. */
const DOES_MORE = /[a-z](And|Or)[A-Z]|Otp|OTP|Code|Ticket|Nonce|Lock|Connection|^check(In|Out)/;

/** What holds a connection, a thread or a schedule from the time that it is made or first used. */
const HOLDS_RESOURCE =
  /pool|redis|valkey|mongo|prisma|sql|postgres|sequelize|database|socket|worker|queue|kafka|amqp|mqtt|cron|watch|\b(pg|ws|net|tls|child_process)\b/i;

const selects = (call: Invocation): boolean =>
  descendants(call).some((part) => {
    const text = writtenValueOf(part);
    return (ts.isStringLiteralLike(text) || ts.isTemplateHead(text)) && /^\s*select\s/i.test(text.text);
  });

/** `serveStdio`, or a method of a server. What a server sends goes only to its own client. */
const isOfServing = (program: Program, call: Invocation): boolean =>
  program.sdkNameOf(call.expression) === 'serveStdio' ||
  program.withRole(call.expression, 'member').some(({ owner }) => owner !== undefined && isServer(owner));

export function isHarmlessCall(program: Program, call: Invocation): boolean {
  const name = calleeNameOf(call);
  if (ts.isNewExpression(call)) return !HOLDS_RESOURCE.test(name) && !isOfPackage(program, call, HOLDS_RESOURCE);
  if (isOfServing(program, call)) return true;
  if (name === 'init' && realValuesOf(program, call.expression).some(isOfClient)) return true;
  if (isOfPackage(program, call, TELEMETRY_PACKAGE) || selects(call)) return true;
  return (readsOrChecks(call) || PREPARES.test(name)) && !DOES_MORE.test(name);
}
