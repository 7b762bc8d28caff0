// What a host takes only from the request that opens a session.
import type { ts } from 'ts-morph';
import type { Value } from '../../../src/analysis/flow/cells.js';
import { isOnlyLogged } from '../../../src/mcp/logging.js';
import type { Host } from './endpoints.js';
import { inSessionOutlookOf, sessionlessOutlookOf } from './outlook.js';
import { SESSION_HEADER, headerReadBy, sessionSignsOf } from './session-signs.js';

/** The first read of its headers or its query that a request within a session does not come to. */
export function readOnOpeningOf(host: Host): ts.Node | undefined {
  const { program } = host;
  const { endpoints } = sessionSignsOf(host);
  const isOfRequest = ({ kind, node }: Value): boolean =>
    kind === 'opaque' && endpoints.some(({ takers }) => node !== undefined && takers.has(node));
  const isSessionHeader = (node: ts.Node): boolean =>
    [node, node.parent.parent].some((read) => SESSION_HEADER.test(headerReadBy(program, read) ?? ''));
  return program
    .readsOf('headers', 'header', 'get', 'query')
    .filter(({ receiver }) => program.flow.valuesOf(receiver).some(isOfRequest))
    .map(({ node }) => node)
    .find(
      (node) =>
        host.has(node) &&
        inSessionOutlookOf(host).isDead(node) &&
        !sessionlessOutlookOf(host).isDead(node) &&
        !isSessionHeader(node.parent) &&
        !isOnlyLogged(program, node),
    );
}
