// What a project has of release 0.1, and the shapes in which that release's helpers go wrong.
import type { Project } from '../../../src/engine/project.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { descendants, fileOf, isAccess, keyOf, literalText, ownerOf } from '../../../src/engine/syntax/nodes.js';
import { credentialsNear } from '../../../src/mcp/credentials.js';
import { copiesIn, type Copy } from '../../../src/mcp/helper-copies.js';
import { HELPERS, isHelperModule } from '../../../src/mcp/helper-module.js';
import { isInLogCall } from '../../../src/mcp/logging.js';
import type { Program } from '../../../src/mcp/program.js';
import { hostsOf, type Host } from '../../http/facts/endpoints.js';
import type { ServedHost } from '../../http/host/facts/served-hosts.js';
import { sessionStateOf } from '../../http/sessions/facts/session-needs.js';

export const outdatedCopiesIn = (project: Project, file: string): Copy[] => {
  const source = project.sources.get(file);
  return source && isHelperModule(source)
    ? [...copiesIn(source).values()].filter(({ state }) => state === 'outdated')
    : [];
};

/** Of the modules in the group of files of `near`. */
export const outdatedCopiesNear = ({ project, graph }: Program, near: ts.Node): Copy[] =>
  graph.groupOf(fileOf(near)).flatMap((file) => outdatedCopiesIn(project, file));

/** The headers that its `principalOf` reads. */
const READ_HEADERS = /(authorization|api-?key|token|user|tenant)(-?id)?$/;

/** Where a host tells callers apart by something that `principalOf` does not see, unless that was edited. */
export function unseenCredentialOf({ program, nodes, entries }: ServedHost): ts.Node | undefined {
  const near = entries[0]!.call;
  if (!outdatedCopiesNear(program, near).some(({ name }) => name === 'principalOf')) return undefined;
  const { sign, unknown, headers } = credentialsNear(program, near);
  const unread = [...headers.filter((name) => !READ_HEADERS.test(name)), 'cookie', 'cookies', 'signedcookies'];
  const nameAt = (node: ts.Node): string | undefined =>
    ts.isCallExpression(node)
      ? literalText(node.arguments[0])
      : isAccess(node) || ts.isBindingElement(node)
        ? keyOf(node)
        : undefined;
  const read = nodes.find((node) => unread.includes(nameAt(node)?.toLowerCase() ?? '') && !isInLogCall(node));
  return sign && (read ?? unknown ?? (/session|cookie|query|params/i.test(sign.getText()) ? sign : undefined));
}

const hostAt = ({ program, entries }: ServedHost): Host | undefined =>
  hostsOf(program).find((host) => host.has(entries[0]!.call));

/** What lasted for a session, where the transport has lost its `sessionIdGenerator`. One that had none says `undefined`. */
export function stateOfDeletedSessions(served: ServedHost): ts.Node[] {
  const host = hostAt(served);
  const endpoints = (host?.endpoints ?? []).filter(
    ({ transport, made, hasSessions }) =>
      transport.module === HELPERS && !hasSessions && !made.getText().includes('sessionIdGenerator'),
  );
  if (!host || endpoints.length === 0) return [];
  const asBefore = { ...host, endpoints: endpoints.map((endpoint) => ({ ...endpoint, hasSessions: true })) };
  return sessionStateOf(asBefore).map(({ node }) => node);
}

/** Beside HTTP+SSE, a check of credentials that depends on the method being GET, or on the stream's id. */
export function partialCheckOf(served: ServedHost): ts.Node | undefined {
  const endpoints = hostAt(served)?.endpoints ?? [];
  if (endpoints.length === 0 || !endpoints.every(({ kind }) => kind === 'sse')) return undefined;
  const { sign } = credentialsNear(served.program, served.entries[0]!.call);
  const singlesOut = (node: ts.Node): boolean =>
    literalText(node) === 'GET' || (ts.isIdentifier(node) ? node.text : literalText(node)) === 'sessionId';
  return (sign ? descendants(ownerOf(sign)) : [])
    .filter(ts.isIfStatement)
    .find(({ expression }) => descendants(expression).some(singlesOut))?.expression;
}
