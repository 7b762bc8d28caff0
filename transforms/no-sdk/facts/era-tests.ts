// How code that keeps sessions can tell, where it stands, that a request is from a new client.
import { derivationOf } from '../../../src/analysis/derivation.js';
import { memoize, unique } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  comparedWith,
  contains,
  descendants,
  isAccess,
  keyOf,
  methodCall,
  unwrap,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf, type Binding } from '../../../src/engine/syntax/scopes.js';
import { isLogical } from '../../http/facts/reachability.js';
import { effectOfList } from '../../http/host/facts/list-effect.js';
import { listsWith, methodTestsOf } from '../../http/host/facts/method-lists.js';
import { nodesReachedFrom } from './branches.js';
import { entriesTo, type HttpEntry, type HttpKind } from './entries.js';
import { aliasesOf } from './requests.js';
import type { RawServer } from './servers.js';
import { sessionCodeOf, type Gate } from './session-code.js';
import { SESSION_ID, sessionValuesOf } from './session-values.js';
import { requestPathsOf } from './request-paths.js';

export interface EraTest {
  helper: 'isNewEra' | 'isNewEraMessage';
  argument: string;
}

export const RAW_REQUEST: Record<HttpKind, string> = {
  node: '',
  express: '',
  web: '',
  hono: '.req.raw',
  fastify: '.raw',
};

interface EntriesToWrap {
  entries: HttpEntry[];
  /** The reads of a header, and the tests for the handshake, that run before any of those. */
  unwrapped: ts.Node[];
  unreached: ts.Node[];
}

/** The tests of a request's body for `initialize` that are outside the handlers. `server/discover` would fail them. */
function handshakeTestsInFront(server: RawServer): ts.Node[] {
  const { program, http } = server;
  const inHandlers = new Set(
    nodesReachedFrom(
      program,
      http.map(({ handler }) => handler),
    ),
  );
  const isOfHttp = (subject: ts.Node): boolean =>
    derivationOf(program, subject).some((node) => keyOf(node) === 'body' || methodCall(node)?.name === 'json');
  const tests = listsWith(server, 'initialize').flatMap((list) =>
    effectOfList(program, list) === 'idle' ? [] : list.tests,
  );
  return methodTestsOf(server)
    .filter(({ node, subject }) => tests.includes(node) && !inHandlers.has(node) && isOfHttp(subject))
    .map(({ node }) => node);
}

/** The handlers that lead to the dispatch, and the middleware before them that reads the protocol's headers or knows its methods. */
export const entriesToWrapOf = memoize((server: RawServer): EntriesToWrap => {
  const reads = server.headers.filter(({ node, written }) => !written && !requestPathsOf(server).isForOtherVerbs(node));
  const entries = [...server.http];
  const unwrapped: ts.Node[] = [];
  for (const { node } of server.http.length > 0 ? reads : []) {
    const { http } = entriesTo(server.program, [node]);
    const usable = http.filter(
      ({ kind, handler }) => /^(express|hono)$/.test(kind) || server.http.some((entry) => entry.handler === handler),
    );
    if (usable.length === 0) unwrapped.push(node);
    entries.push(...usable);
  }
  const unreached = (server.http.length > 0 ? handshakeTestsInFront(server) : []).filter((test) => {
    const middleware = entriesTo(server.program, [test]).http.filter(({ kind }) => /^(express|hono)$/.test(kind));
    entries.push(...middleware);
    return middleware.length === 0;
  });
  return { entries, unwrapped, unreached };
});

export const requestNamesOf = memoize(
  (server: RawServer): Map<Binding, string> =>
    new Map(
      entriesToWrapOf(server).entries.flatMap(({ kind, request }) =>
        [...aliasesOf(server.program, [request])].map((binding) => [binding, RAW_REQUEST[kind]]),
      ),
    ),
);

/** Whether a variable has its value at a place, and no other of its name is near. */
export function isUsableAt({ name, declarations: [declaration] }: Binding, place: ts.Node): boolean {
  const scope = ts.findAncestor(declaration, (outer) => ts.isFunctionLike(outer) || ts.isBlock(outer));
  if (!scope || !contains(scope, place) || declaration!.end > place.pos) return false;
  return descendants(scope).every(
    (node) =>
      !ts.isIdentifier(node) || node.text !== name || (bindingOf(node)?.declarations[0] ?? declaration) === declaration,
  );
}

/** The variables whose `method` the server looks at. */
const messageNamesOf = memoize(({ branches }: RawServer): Binding[] =>
  unique(
    branches.flatMap(({ method, label }) => {
      const subject = /^(initialize|tools\/list)$/.test(method) ? comparedWith(label) : undefined;
      const declaration = subject && bindingOf(subject)?.declarations[0];
      const holder =
        subject && isAccess(subject) && keyOf(subject) === 'method'
          ? subject.expression
          : declaration && ts.isBindingElement(declaration) && keyOf(declaration) === 'method'
            ? declaration.parent.parent.initializer
            : undefined;
      return (holder && bindingOf(unwrap(holder))) ?? [];
    }),
  ),
);

export function eraTestAt(server: RawServer, place: ts.Node): EraTest | undefined {
  for (const [request, path] of requestNamesOf(server))
    if (isUsableAt(request, place)) return { helper: 'isNewEra', argument: request.name + path };
  const message = messageNamesOf(server).find((binding) => isUsableAt(binding, place));
  return message && { helper: 'isNewEraMessage', argument: message.name };
}

/** Whether a test that stays as it is keeps a request with no session from some code. */
export function isKeptFrom(server: RawServer, node: ts.Node): boolean {
  const { sessionless } = requestPathsOf(server);
  const code = sessionCodeOf(server);
  const isCutOff = (child: ts.Node): boolean | 'quit' => {
    const { parent } = child;
    if (!parent || ts.isFunctionLike(child)) return 'quit';
    if (ts.isBlock(parent))
      return parent.statements.some(
        (other) => other.end <= child.pos && code.isEmptyLookupGuard(other) && sessionless.exits(other),
      );
    if (isLogical(parent)) return child === parent.right && sessionless.stopsAtLeft(parent) === true;
    const [test, yes] = ts.isIfStatement(parent)
      ? [parent.expression, parent.thenStatement]
      : ts.isConditionalExpression(parent)
        ? [parent.condition, parent.whenTrue]
        : [];
    const isOpened = code.gates.some(({ whole }) => whole === parent);
    return test !== undefined && child !== test && !isOpened && sessionless.truthOf(test) === (child !== yes);
  };
  return ts.findAncestor(node, isCutOff) !== undefined;
}

/** A read of a member of the session, or of its id, that would throw. */
export const failsWithoutSession = (server: RawServer, node: ts.Node): boolean =>
  isAccess(node) &&
  !ts.isOptionalChain(node) &&
  sessionValuesOf(server).missing.has(node.expression) &&
  !isKeptFrom(server, node);

/** Whether a run of upkeep code does nothing at all for a request with no session. */
export function isSkippedAnyway(server: RawServer, run: readonly ts.Statement[]): boolean {
  const isVoid = (statement: ts.Statement): boolean =>
    ts.isVariableStatement(statement) ||
    (ts.isIfStatement(statement) &&
      !statement.elseStatement &&
      requestPathsOf(server).sessionless.truthOf(statement.expression) === false);
  return run.every(
    (statement) =>
      isKeptFrom(server, statement) ||
      (isVoid(statement) && !descendants(statement).some((node) => failsWithoutSession(server, node))),
  );
}

/** The session code that a new client's request has to be led past. */
export function codeToBypassOf(server: RawServer): { runs: ts.Statement[][]; gates: Gate[] } {
  const { upkeepCode, gates } = sessionCodeOf(server);
  return {
    runs: upkeepCode.filter((run) => !isSkippedAnyway(server, run) && eraTestAt(server, run[0]!)),
    gates: gates.filter(({ test, passes }) => requestPathsOf(server).sessionless.truthOf(test) !== passes),
  };
}

/** Whether a new client's request may still meet code that reads or sends the session's header. */
export function meetsSessionHeader(server: RawServer): boolean {
  const paths = requestPathsOf(server);
  const bypassed = paths.withOwnCallees(codeToBypassOf(server).runs.flat());
  return server.headers.some(
    ({ name, node }) => name === SESSION_ID && !bypassed.has(node) && !paths.isForOtherVerbs(node),
  );
}

/** Whether the handshake has its own way through a gate, which `server/discover` has to take too. */
export function hasWayForHandshake(server: RawServer, { kept, skipped }: Gate): boolean {
  const code = sessionCodeOf(server);
  const testsAgain = [...requestPathsOf(server).handshakeTests].some((test) => kept && contains(kept, test));
  return code.describes(skipped) || (testsAgain && !code.describes([kept!]));
}

/** The expression that holds the request's method at such a gate. */
export function methodAt(server: RawServer, { whole, skipped }: Gate): ts.Node | undefined {
  return server.branches
    .flatMap(({ method, label }) =>
      method === 'initialize' && [whole, ...skipped].some((code) => contains(code, label))
        ? (comparedWith(label) ?? [])
        : [],
    )
    .find((subject) =>
      descendants(subject).every((node) => {
        const binding = bindingOf(node);
        return !ts.isCallExpression(node) && (!binding || isUsableAt(binding, whole));
      }),
    );
}
