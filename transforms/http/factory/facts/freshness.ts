// Whether each connection gets a server of its own, or can get one that another has too.
import { possibleMemoAt } from '../../../../src/analysis/memoization.js';
import { memoize, unique } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  descendants,
  isAccess,
  isAssignment,
  isInvocation,
  ownerOf,
  squeezed,
  unwrap,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import { startsLine } from '../../../../src/engine/syntax/style.js';
import type { Program } from '../../../../src/mcp/program.js';
import { Region } from '../../../../src/mcp/region.js';
import { isV1 } from '../../../../src/mcp/sdk/routes.js';
import { isHttpTransport, isStandIn, type Connection } from '../../../../src/mcp/serving.js';
import { isFresh } from '../../../stdio/facts/fresh-value.js';
import { awaits } from '../../../stdio/facts/movable.js';
import { Blocker } from '../../../stdio/facts/blocker.js';
import { Rerun } from '../../../stdio/facts/rerun.js';
import { codeAfter, siblingsOf, statementOf, statementsAround } from '../../../stdio/facts/start-up.js';
import { endpointsToMigrateOf, serversAt, type Endpoint, type Host } from '../../facts/endpoints.js';
import { repeatedBuildOf } from './repeatable-build.js';

/** What an expression of start-up does to build a server, if it could as well be evaluated for each request. */
const repeatableBuildOf = memoize((program: Program) =>
  memoize(({ receiver, call, servers }: Connection): Rerun | undefined => {
    if (!isInvocation(rootCallOf(receiver)) || !isFresh(program, receiver, new Region(program, [receiver])))
      return undefined;
    const later = codeAfter(program, call);
    const code = { steps: [], values: [receiver], holders: [], sources: [], skipped: [], later, connects: [call] };
    const run = repeatedBuildOf(program, code, servers);
    return run instanceof Blocker ? undefined : run;
  }),
);

/** The receivers of a transport that is made once, whose build may fail, and which no other call of start-up repeats. */
export function uncheckedBuildsOf({ program, endpoints }: Host): ts.Node[] {
  return unique(endpoints.flatMap(({ setUp, connections }) => (setUp ? [] : connections))).flatMap((connection) => {
    const { receiver, transports } = connection;
    const isRepeated = (statement: ts.Statement): boolean =>
      descendants(statement, true).some(
        (node) => node.end <= receiver.pos && squeezed(node) === squeezed(unwrap(receiver)),
      );
    const effect = transports.every(isHttpTransport) ? repeatableBuildOf(program)(connection)?.effect : undefined;
    const isChecked = statementsAround(receiver).flatMap(siblingsOf).some(isRepeated);
    return effect && effect !== 'timeless' && !isChecked && startsLine(statementOf(receiver)) ? receiver : [];
  });
}

/** Whether a connection can give the same instance to two clients. */
export function isShared({ program, endpoints }: Host, connection: Connection): boolean {
  const { receiver } = connection;
  const isOwn = ({ setUp }: Endpoint): boolean =>
    setUp
      ? isFresh(program, unwrap(receiver), setUp)
      : isStandIn(program, unwrap(receiver)) || repeatableBuildOf(program)(connection) !== undefined;
  return !endpoints.filter(({ connections }) => connections.includes(connection)).every(isOwn);
}

function rootCallOf(receiver: ts.Node): ts.Node {
  const node = unwrap(receiver);
  return isAccess(node) || ts.isAwaitExpression(node) ? rootCallOf(node.expression) : node;
}

/** The connections of shared instances that are about to get more than one client at a time. */
export function sharedConnectionsOf(host: Host): Connection[] {
  const served = endpointsToMigrateOf(host).flatMap(serversAt);
  return unique(host.endpoints.flatMap(({ connections }) => connections)).filter(
    (connection) =>
      (connection.servers.length === 0 || connection.servers.some((server) => served.includes(server))) &&
      isShared(host, connection),
  );
}

/** Whether a transport is made for the first request, and kept for all the others. */
const isMadeOnce = ({ flow }: Program, { made, transport }: Endpoint): boolean =>
  ts.findAncestor(made, (outer) => {
    const cache = possibleMemoAt(outer)?.cache;
    return (
      cache !== undefined &&
      flow.valuesOf(cache).includes(transport) &&
      !bindingOf(cache)?.declarations.some((declared) => ownerOf(declared) === ownerOf(outer))
    );
  }) !== undefined;

/** Whether the request stores a new server, and connects that before another request can replace it. */
export function isJustStored(program: Program, { receiver, call }: Connection, setUp: Region | undefined): boolean {
  const statement = statementOf(call);
  const earlier = siblingsOf(statement).filter(({ end }) => end <= statement.pos);
  const stored = earlier
    .flatMap((found) => (ts.isExpressionStatement(found) && isAssignment(found.expression) ? found.expression : []))
    .findLast(
      ({ left, operatorToken }) =>
        operatorToken.getText() === '=' && `${squeezed(unwrap(receiver))}.`.startsWith(`${squeezed(left)}.`),
    );
  return (
    stored !== undefined &&
    !awaits(earlier.filter(({ pos }) => pos >= stored.end)) &&
    isFresh(program, stored.right, setUp)
  );
}

/** The connections that one instance gets again for each client. SDK v2 refuses the second, in either era. */
export const reconnectionsOf = (host: Host): Connection[] =>
  unique(
    host.endpoints
      .filter((endpoint) => endpoint.setUp && !isV1(endpoint.transport.module) && !isMadeOnce(host.program, endpoint))
      .flatMap(({ connections, setUp }) =>
        connections.filter((connection) => !isJustStored(host.program, connection, setUp)),
      ),
  ).filter((connection) => isShared(host, connection));
