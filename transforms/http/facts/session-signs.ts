// The parts of a host's code that deal with sessions: ids, stores, hooks, and tests for the handshake.
import type { Value } from '../../../src/analysis/flow/cells.js';
import { acceptedStartsOf, constantTextOf, lastAssignedTo } from '../../../src/analysis/sources.js';
import { getOrCreate, memoize } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  comparedWith,
  contains,
  fileOf,
  isAccess,
  isAssignment,
  isEquality,
  isInlineFunction,
  keyOf,
  methodCall,
  outermost,
  ownerOf,
  returnedBy,
  unwrap,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { callsLeadingTo } from '../../../src/mcp/call-graph.js';
import type { Program } from '../../../src/mcp/program.js';
import { isInExemptingList } from '../host/facts/list-effect.js';
import { membershipTestsAt } from '../host/facts/membership.js';
import { eraTestsOf, type Endpoint, type Host } from './endpoints.js';

/** The options of a transport that mean nothing without a session. */
const SESSION_OPTIONS = [
  'sessionIdGenerator',
  'onsessioninitialized',
  'onsessionclosed',
  'eventStore',
  'retryInterval',
];

export const SESSION_HEADER = /^(mcp-session-id|last-event-id)$/i;

/** `@Headers('name') value`, in NestJS and its kin. */
function decoratedHeaderOf(program: Program, parameter: ts.ParameterDeclaration): string | undefined {
  const [call] = (ts.getDecorators(parameter) ?? []).map(({ expression }) => expression).filter(ts.isCallExpression);
  const isHeader =
    call && program.flow.valuesOf(call.expression).some(({ path }) => /^Header(s|Param)?$/.test(path.at(-1) ?? ''));
  return isHeader ? constantTextOf(program, call.arguments[0])?.toLowerCase() : undefined;
}

/** `name in headers`, `headers.has(name)` and `Object.hasOwn(headers, name)`, as the holder and the name. */
export function headerTestAt(node: ts.Node): [ts.Node, ts.Node] | undefined {
  const isTest = ts.isBinaryExpression(node)
    ? node.operatorToken.kind === ts.SyntaxKind.InKeyword
    : /^(has|hasOwn|hasOwnProperty|call)$/.test(methodCall(node)?.name ?? '');
  const [test] = isTest ? membershipTestsAt(node) : [];
  return test && /headers$/i.test(unwrap(test.names).getText()) ? [test.names, test.subject] : undefined;
}

/** The name of the request header that an expression reads or tests for, in lower case. */
export function headerReadBy(program: Program, node: ts.Node): string | undefined {
  if (ts.isParameter(node)) return decoratedHeaderOf(program, node);
  const method = methodCall(node);
  const isGetter = method && /^(get|header|getHeader)$/.test(method.name) && method.call.arguments.length === 1;
  const test = headerTestAt(node);
  const [holder, name] = test
    ? [test[0], constantTextOf(program, test[1])]
    : isGetter
      ? [method.receiver, constantTextOf(program, method.call.arguments[0])]
      : ts.isElementAccessExpression(node)
        ? [node.expression, constantTextOf(program, node.argumentExpression)]
        : ts.isBindingElement(node)
          ? [node.parent, keyOf(node)]
          : [];
  // What a call made, such as the response to a `fetch`, is not the request.
  const isHandedIn = holder && program.flow.valuesOf(holder).every((value) => value.kind !== 'opaque' || value.node);
  return isHandedIn && !(isAssignment(node.parent) && node.parent.left === node) ? name?.toLowerCase() : undefined;
}

export interface Insertion {
  site: ts.Node;
  key: ts.Node | undefined;
  value: ts.Node;
}

/** `store.set(key, value)`, `store[key] = value` and their kin. */
export function insertionAt(node: ts.Node): (Insertion & { target: ts.Node }) | undefined {
  if (isAssignment(node)) {
    const left = unwrap(node.left);
    return ts.isElementAccessExpression(left) && keyOf(left) === undefined
      ? { site: node, target: left.expression, key: left.argumentExpression, value: node.right }
      : undefined;
  }
  const method = methodCall(node);
  const [first, second] = method?.call.arguments ?? [];
  return method && first && /^(set|add|push)$/.test(method.name)
    ? { site: node, target: method.receiver, key: first, value: second ?? first }
    : undefined;
}

/** The collections that an expression can be, leaving out those that only a type accounts for. */
const collectionsIn = ({ flow }: Program, node: ts.Node): Value[] =>
  flow
    .valuesOf(node)
    .filter((value) => ['map', 'list', 'object'].includes(value.kind) && value.node && !ts.isTypeNode(value.node));

export interface Store {
  insertions: Insertion[];
  holdsTransports: boolean;
  /** False when HTTP+SSE, or anything else, puts entries there too. */
  isForSessionsOnly: boolean;
}

/** The functions that take only the messages of HTTP+SSE. An id that they read names a stream, whatever its header. */
function sseMessageCodeOf({ program, endpoints }: Host): Set<ts.Node> {
  const leadingTo = (some: readonly Endpoint[]): ts.Node[] =>
    [
      ...callsLeadingTo(
        program,
        some.flatMap(({ requests }) => requests.map(({ call }) => call)),
      ),
    ].map(ownerOf);
  const streamable = leadingTo(endpoints.filter(({ kind }) => kind !== 'sse'));
  return new Set(leadingTo(endpoints.filter(({ kind }) => kind === 'sse')).filter((fn) => !streamable.includes(fn)));
}

export class SessionSigns {
  readonly program: Program;
  /** The Streamable HTTP endpoints that have sessions. */
  readonly endpoints: Endpoint[];
  /** The members of their options that belong to sessions. */
  readonly options: ts.ObjectLiteralElementLike[];
  readonly headerReads: Set<ts.Node>;
  /** `isInitializeRequest(body)`, `body.method === 'initialize'`, and `some` of a batch with either. */
  readonly handshakeTests: Set<ts.Node>;
  readonly stores = new Map<Value, Store>();
  /** The files that have any of these. */
  readonly files: Set<string>;
  private readonly ids: Set<ts.Node>;

  constructor(readonly host: Host) {
    const { program, nodes } = host;
    const { flow } = program;
    this.program = program;
    this.endpoints = host.endpoints.filter(({ kind, hasSessions }) => kind !== 'sse' && hasSessions);
    this.options = this.endpoints
      .flatMap(({ options }) => options)
      .flatMap(({ node }) => (node && ts.isObjectLiteralExpression(node) ? node.properties : []))
      .filter((member) => SESSION_OPTIONS.includes(keyOf(member) ?? ''));
    const relevant = this.endpoints.length > 0 ? nodes : [];
    const ofSse = sseMessageCodeOf(host);
    this.headerReads = new Set(
      relevant.filter((node) => SESSION_HEADER.test(headerReadBy(program, node) ?? '') && !ofSse.has(ownerOf(node))),
    );
    const tests = relevant.filter((node) => this.testsForHandshake(node) && !isInExemptingList(host, node));
    this.handshakeTests = new Set(
      tests.filter((test) => !tests.some((outer) => outer !== test && contains(outer, test))),
    );
    this.ids = new Set([
      ...this.headerReads,
      ...program
        .readsOf('sessionId')
        .flatMap(({ node, receiver }) =>
          this.isOwnTransport(flow.valuesOf(receiver)) || (isAccess(node) && this.namesOwnTransport(node.expression))
            ? node
            : [],
        ),
      ...[...this.hooks('onsessioninitialized'), ...this.hooks('onsessionclosed')].flatMap(({ parameters }) =>
        parameters.slice(0, 1),
      ),
      ...this.hooks('sessionIdGenerator')
        .flatMap(returnedBy)
        .flatMap((id) => bindingOf(id)?.declarations ?? []),
    ]);
    this.findStores(relevant);
    const uses = relevant.filter((node) => this.storesIn(node).length > 0);
    const receivers = this.endpoints.flatMap((endpoint) => [endpoint.made, ...endpoint.receivers]);
    this.files = new Set(
      [
        ...this.ids,
        ...this.handshakeTests,
        ...eraTestsOf(program).filter(host.has),
        ...this.options,
        ...uses,
        ...receivers,
      ].map(fileOf),
    );
  }

  hooks(key: string): ts.FunctionLikeDeclaration[] {
    return this.endpoints.flatMap(({ options }) =>
      options.flatMap(({ members }) => (members.has(key) ? this.program.flow.functionsOf(members.get(key)!) : [])),
    );
  }

  /** Whether there are transports among the values, and all of them are these endpoints'. */
  isOwnTransport(values: readonly Value[]): boolean {
    const transports = values.filter(({ role }) => role === 'transport');
    return (
      transports.length > 0 && transports.every((value) => this.endpoints.some(({ transport }) => transport === value))
    );
  }

  /** An expression that gives the id as it is: a header, `transport.sessionId`, or a hook's parameter. */
  isIdSource(node: ts.Node): boolean {
    return this.ids.has(node);
  }

  /** Whether an expression is a session's id, wherever it came from. */
  isId(node: ts.Node): boolean {
    const isId = (start: ts.Node): boolean => this.ids.has(start);
    const isFiller = (start: ts.Node): boolean =>
      ts.isStringLiteralLike(start) || start.kind === ts.SyntaxKind.NullKeyword;
    return acceptedStartsOf(this.program, node, (start) => isId(start) || isFiller(start), isId)?.some(isId) ?? false;
  }

  /** Empty unless everything that the expression can be is a store. */
  storesIn(node: ts.Node): Store[] {
    if (!ts.isIdentifier(node) && !ts.isExpression(node)) return [];
    const found = collectionsIn(this.program, node).map((value) => this.stores.get(value));
    return found.every(Boolean) ? (found as Store[]) : [];
  }

  isInOptions(node: ts.Node): boolean {
    return this.options.some((member) => contains(member, node));
  }

  /** A variable that was just given the new transport. It may hold one of HTTP+SSE at other times. */
  private namesOwnTransport(name: ts.Node): boolean {
    const assigned = lastAssignedTo(unwrap(name));
    return this.endpoints.some(({ made }) => made === assigned);
  }

  private testsForHandshake(node: ts.Node): boolean {
    const isPredicate = (fn: ts.Node): boolean => this.program.sdkNameOf(fn) === 'isInitializeRequest';
    const method = methodCall(node);
    const [callback] = method?.name === 'some' ? method.call.arguments : [];
    if (callback && !isInlineFunction(callback)) return isPredicate(callback);
    if (callback) return returnedBy(callback).length === 1 && this.testsForHandshake(unwrap(returnedBy(callback)[0]!));
    if (ts.isCallExpression(node)) return isPredicate(node.expression);
    return isEquality(node) && testedMethodIn(this.program, node as ts.BinaryExpression) !== undefined;
  }

  private findStores(nodes: readonly ts.Node[]): void {
    const { flow } = this.program;
    const insertions = new Map<Value, Insertion[]>();
    for (const insertion of nodes.flatMap((node) => insertionAt(node) ?? []))
      for (const value of collectionsIn(this.program, insertion.target))
        getOrCreate(insertions, value, () => []).push(insertion);
    const held = ({ value }: Insertion): Value[] =>
      flow.valuesOf(value).flatMap((entry) => [entry, ...entry.contents.values]);
    const isForSession = (insertion: Insertion): boolean =>
      this.isOwnTransport(held(insertion)) || (insertion.key !== undefined && this.isId(insertion.key));
    for (const [collection, all] of insertions) {
      if (!all.some(isForSession)) continue;
      const holdsTransports = all.some((insertion) => held(insertion).some(({ role }) => role === 'transport'));
      const startsEmpty =
        collection.declared.size === 0 &&
        !(collection.node as ts.NewExpression).arguments?.some(ts.isArrayLiteralExpression);
      this.stores.set(collection, {
        insertions: all,
        holdsTransports,
        isForSessionsOnly: startsEmpty && all.every(isForSession),
      });
    }
  }
}

/** The side of a comparison that is compared with `'initialize'`. */
function testedMethodIn(program: Program, { left, right }: ts.BinaryExpression): ts.Node | undefined {
  const literal = [left, right].find((side) => constantTextOf(program, side) === 'initialize');
  return literal && comparedWith(outermost(literal));
}

/** The message or the batch that a test for the handshake looks at, as code. */
export function messageTestedBy(program: Program, test: ts.Node): string | undefined {
  if (ts.isCallExpression(test))
    return (methodCall(test)?.name === 'some' ? methodCall(test)!.receiver : test.arguments[0])?.getText();
  const method = testedMethodIn(program, test as ts.BinaryExpression)!;
  const [declaration] = bindingOf(method)?.declarations ?? [];
  const read = declaration && ts.isVariableDeclaration(declaration) ? declaration.initializer : (declaration ?? method);
  const source = read && unwrap(read);
  if (!source || keyOf(source) !== 'method') return undefined;
  if (isAccess(source)) return unwrap(source.expression).getText();
  return ts.isBindingElement(source) ? source.parent.parent.initializer?.getText() : undefined;
}

export const sessionSignsOf = memoize((host: Host) => new SessionSigns(host));
