// Which code of a server with no SDK runs for which request.
import { closure, memoize } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  descendants,
  isAccess,
  isAssignment,
  isEquality,
  keyOf,
  methodCall,
  ownerOf,
  unwrap,
  valueOfMember,
} from '../../../src/engine/syntax/nodes.js';
import { calleesOf, callersOf } from '../../../src/mcp/call-graph.js';
import { Reachability, type Signs } from '../../http/facts/reachability.js';
import type { Store } from '../../http/facts/session-signs.js';
import { listsWith } from '../../http/host/facts/method-lists.js';
import { isHandshake, nodesReachedFrom } from './branches.js';
import { isEraTest } from './requests.js';
import type { RawServer } from './servers.js';
import { sessionValuesOf, varies, type SessionValues } from './session-values.js';

export class RequestPaths {
  /** For a POST after the handshake, with the id of an open session. */
  readonly inSession: Reachability<Signs>;
  /** For any request with no session, and for an `initialize` with none. */
  readonly sessionless: Reachability<Signs>;
  readonly opening: Reachability<Signs>;
  /** The code that only the handshake runs. */
  readonly handshake: ReadonlySet<ts.Node>;
  /** The code of the other methods. */
  readonly handlers: ReadonlySet<ts.Node>;
  readonly handshakeTests: Set<ts.Node>;
  private readonly posted: Reachability<Signs>;
  private readonly values: SessionValues;

  constructor(private readonly server: RawServer) {
    const { program, files, nodes, branches } = server;
    const values = (this.values = sessionValuesOf(server));
    const labels = branches.filter(isHandshake);
    this.handshakeTests = new Set(labels.map(({ label }) => label.parent).filter(isEquality));
    // A list of the methods that need no session, such as `initialize` and `ping`, has no other method that is served.
    const openLists = listsWith(server, 'initialize')
      .filter(
        ({ form, has }) =>
          form === 'array' &&
          !branches.some(({ method }) => /^(tools|prompts|resources|completion)\//.test(method) && has(method)),
      )
      .flatMap(({ tests }) => tests.filter((test) => /^(has|includes)$/.test(methodCall(test)?.name ?? '')));
    const none: Signs = {
      program,
      files,
      options: [],
      handshakeTests: new Set(),
      isIdSource: () => false,
      isId: () => false,
      storesIn: () => [],
    };
    this.posted = new Reachability(none, true);
    const afterwards = new Reachability({ ...none, handshakeTests: this.handshakeTests }, true);
    const others = branches.filter((branch) => branch.method.includes('/') && !isHandshake(branch));
    const otherCode = others.filter(({ method }) => /^\w+\/(list|call|read|get|complete|templates)/.test(method));
    this.handlers = new Set(
      nodesReachedFrom(
        program,
        otherCode.flatMap(({ code }) => code),
      ),
    );
    // `Reachability` knows tests. A `case` or a table's entry is the handshake's own unless another method has it too.
    const listed = branches.filter(({ label }) => !isEquality(label.parent));
    const shared = new Set(listed.filter((branch) => !isHandshake(branch)).flatMap(({ code }) => code));
    this.handshake = this.withOwnCallees([
      ...listed.filter(isHandshake).flatMap(({ code }) => code.filter((part) => !shared.has(part))),
      ...nodes.filter((node) => afterwards.isDead(node) && !this.isForOtherVerbs(node)),
    ]);
    const sessions: Signs = {
      ...none,
      isIdSource: (node) => values.reads.has(node),

      storesIn: (node) => values.collectionsIn(node).flatMap((value) => this.storeOf(values.stores.get(value))),
    };
    // Like a test for the handshake, one for expiry or for a new client fails within a session.
    const failing = nodes.filter(
      (node) => isEraTest(program, node) || (values.missing.has(node) && this.isExpiry(node)),
    );
    this.inSession = new Reachability(
      {
        ...sessions,
        handshakeTests: new Set([...this.handshakeTests, ...openLists, ...failing]),
        isIdSource: (node) => values.reads.has(node) || this.isIdAsText(node) || this.isReadyFlag(node),
      },
      true,
    );
    this.sessionless = new Reachability(sessions, false);
    this.opening = new Reachability(
      { ...sessions, handshakeTests: new Set([...this.handshakeTests, ...openLists]) },
      false,
    );
  }

  /** Whether code runs only for GET or DELETE, which new clients do not send. */
  isForOtherVerbs(node: ts.Node, seen: readonly ts.Node[] = []): boolean {
    if (this.posted.isDead(node)) return true;
    const isExport = (outer: ts.Node): boolean => !isAccess(outer) && /^(GET|DELETE)$/.test(keyOf(outer) ?? '');
    const fn = ownerOf(node);
    const calls = seen.includes(fn) ? [] : callersOf(this.server.program, fn);
    return (
      ts.findAncestor(node, isExport) !== undefined ||
      (calls.length > 0 && calls.every((call) => this.isForOtherVerbs(call, [...seen, fn])))
    );
  }

  /** All that is in some code, and in the functions that nothing else calls. */
  withOwnCallees(code: readonly ts.Node[]): Set<ts.Node> {
    const { program } = this.server;
    const found = new Set<ts.Node>();
    const add = (root: ts.Node): ts.Node[] => {
      const added = found.has(root) ? [] : descendants(root);
      for (const node of added) found.add(node);
      return calleesOf(program, added).filter(
        (fn) => bodyOf(fn) && callersOf(program, fn).every((call) => found.has(call)),
      );
    };
    closure(code, add);
    return found;
  }

  private storeOf(insertions: Store['insertions'] | undefined): Store[] {
    const isPresent = ({ value, key }: Store['insertions'][number]): boolean =>
      value === key ||
      unwrap(value).kind === ts.SyntaxKind.TrueKeyword ||
      varies(this.server.program, value) ||
      this.server.program.flow.valuesOf(value).some(({ kind }) => /^(object|instance|map|list)$/.test(kind));
    return insertions ? [{ insertions, holdsTransports: insertions.every(isPresent), isForSessionsOnly: true }] : [];
  }

  /** `String(id)`, `id.trim()` and `id.toString()`. */
  private isIdAsText(node: ts.Node): boolean {
    if (!ts.isCallExpression(node) || !this.values.missing.has(node)) return false;
    const method = methodCall(node);
    const id =
      node.expression.getText() === 'String'
        ? node.arguments[0]
        : /^(trim|toString)$/.test(method?.name ?? '') && method!.receiver;
    return !!id && typeof this.inSession.valueOf(id)?.value === 'string';
  }

  /** What is ever put under a key, in any object. */
  private givenTo(key: string | undefined): ts.Node[] {
    return this.server.nodes.flatMap((node) => {
      if (isAssignment(node)) return isAccess(node.left) && keyOf(node.left) === key ? [node.right] : [];
      const isMember = ts.isPropertyAssignment(node) || ts.isShorthandPropertyAssignment(node);
      return isMember && keyOf(node) === key ? [valueOfMember(node)] : [];
    });
  }

  /** A member of a session that says no more than that its handshake is over. */
  private isReadyFlag(node: ts.Node): boolean {
    if (!isAccess(node) || !this.values.missing.has(node.expression)) return false;
    const given = this.givenTo(keyOf(node));
    return (
      given.some(({ kind }) => kind === ts.SyntaxKind.TrueKeyword) &&
      given.every((value) => /^(true|false)$/.test(value.getText()) && this.handshake.has(value))
    );
  }

  /** `Date.now() - session.seenAt > limit`, and the like. */
  private isExpiry(node: ts.Node): boolean {
    const { program } = this.server;
    if (!ts.isBinaryExpression(node) || !/^[<>]=?$/.test(node.operatorToken.getText())) return false;
    const greater = unwrap(node.operatorToken.getText().startsWith('>') ? node.left : node.right);
    const isDifference = ts.isBinaryExpression(greater) && greater.operatorToken.kind === ts.SyntaxKind.MinusToken;
    return varies(program, isDifference ? greater.left : greater);
  }
}

export const requestPathsOf = memoize((server: RawServer) => new RequestPaths(server));
