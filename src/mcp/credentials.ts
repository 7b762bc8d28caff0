// What an HTTP host reads of a request to tell its callers apart.
import type { Cell } from '../analysis/flow/cells.js';
import { constantTextOf, feedersOf, literalsOf, startsOf } from '../analysis/sources.js';
import { memoize, searchFor, unique } from '../engine/collections.js';
import { byCodeUnit } from '../engine/plan.js';
import { ts } from '../engine/syntax/compiler.js';
import {
  descendants,
  fileOf,
  invocationOf,
  isAccess,
  isInvocation,
  isWritten,
  keyOf,
  methodCall,
  squeezed,
  unwrap,
} from '../engine/syntax/nodes.js';
import { quoted, styleAt } from '../engine/syntax/style.js';
import { callersOf } from './call-graph.js';
import { isOnlyLogged } from './logging.js';
import type { Program } from './program.js';

export interface Credentials {
  /** The headers that `callerOf` has to be given, in lower case. It reads `Authorization` and `Cookie` anyway. */
  headers: string[];
  /** A place that shows that the host tells callers apart. Undefined if there is none. */
  sign: ts.Node | undefined;
  /** A place where it may do so by something that `callerOf` cannot be given. */
  unknown: ts.Node | undefined;
  /** Every place of that kind. `unknown` is the first. */
  unnamed: ts.Node[];
}

const ALWAYS_READ = /^(authorization|cookie)$/;

/** These describe a message or its route, and may differ between two requests of one caller. */
const PER_REQUEST = new RegExp(
  [
    '^(mcp|content|accept|sec|if|access-control|x-b3|x-datadog|x-envoy)(-|$)',
    '^(host|origin|referer|user-agent|connection|upgrade|date|range|expect|via|forwarded|baggage|last-event-id)$',
    '^(cache-control|transfer-encoding|retry-after|location|etag|link|set-cookie|www-authenticate|cf-ray|x-vercel-id)$',
    '^x-forwarded-(for|host|port|proto|prefix)$|-ip$',
    'trace|span|(request|req|correlation)-?(id|start)|idempotency|nonce|timestamp|signature|rate-?limit',
  ].join('|'),
);

/** What middleware leaves on a request, and what only code that tells callers apart reads of one. */
const IDENTITY = /^(auth|authInfo|user|session|cookies|signedCookies|query|params|searchParams)$/;
const AUTH_PACKAGE = /auth|passport|jwt|jose|clerk|oidc|session|cookie/i;

const isHeadersName = (node: ts.Node): boolean =>
  (isAccess(node) || ts.isBindingElement(node)) && /^headers(Distinct)?$/.test(keyOf(node) ?? '');

/** These pass their callbacks the requests that the project itself makes, and the responses to them. */
const HTTP_CLIENT = /^(axios|got|ky|undici|node-fetch|superagent|openapi-fetch|ofetch|playwright|puppeteer|@octokit)/;

/** Whether an expression may be the request that a client sent, as opposed to something that the project made or fetched. */
function isIncoming(program: Program, node: ts.Node): boolean {
  const isGiven = (start: ts.Node): boolean => {
    if (isAccess(start) || ts.isBindingElement(start))
      return /^(req|raw|request|requestInfo|event)$/.test(keyOf(start) ?? '');
    if (!ts.isParameter(start) || callersOf(program, start.parent).length > 0) return false;
    const { call, callee } = program.flow.handedOut.get(start.parent) ?? {};
    return !HTTP_CLIENT.test(callee?.module ?? '') && !(call && methodCall(call)?.name === 'then');
  };
  return startsOf(program, node, isGiven).some(isGiven);
}

const isFromNext = ({ flow }: Program, node: ts.Node): boolean =>
  isInvocation(node) && flow.valuesOf(node.expression).some(({ module }) => module === 'next/headers');

/** What an expression makes a copy of, if that is headers. */
function copiedBy(node: ts.Node): readonly ts.Node[] {
  if (ts.isObjectLiteralExpression(node))
    return node.properties.filter(ts.isSpreadAssignment).map(({ expression }) => expression);
  if (!isInvocation(node)) return [];
  if (methodCall(node)?.name === 'entries' && !node.arguments?.length) return [methodCall(node)!.receiver];
  return /^(Headers|Object\.fromEntries)$/.test(node.expression.getText()) ? (node.arguments?.slice(0, 1) ?? []) : [];
}

/** Nearly every member access of a program is tested, so they share one search. */
const headersSearchOf = memoize((program: Program) =>
  searchFor<Cell>(
    ({ node }) =>
      node !== undefined &&
      (isHeadersName(node)
        ? isIncoming(program, isAccess(node) ? node.expression : node.parent)
        : isFromNext(program, node)),
    (cell) => {
      if (cell.node && isHeadersName(cell.node)) return [];
      const feeders = feedersOf(program, cell);
      return feeders.length > 0 || !cell.node ? feeders : copiedBy(cell.node).map((node) => program.flow.cell(node));
    },
  ),
);

/** Whether an expression is a request's headers themselves, or a copy of them. */
const isHeaders = (program: Program, expression: ts.Node): boolean =>
  headersSearchOf(program)([program.flow.cell(expression)]);

/** The name of the header that a node reads: as text, or as the expression that gives it. */
function headerNameAt(program: Program, node: ts.Node): string | ts.Node | undefined {
  if (ts.isDecorator(node) && ts.isCallExpression(node.expression))
    return node.expression.expression.getText() === 'Headers' ? node.expression.arguments[0] : undefined;
  // A package is told which header holds the key.
  if (ts.isPropertyAssignment(node))
    return /^header(Name)?$/.test(keyOf(node) ?? '') &&
      /^[\w]+-[\w-]+$/.test(constantTextOf(program, node.initializer) ?? '')
      ? node.initializer
      : undefined;
  if (ts.isBindingElement(node))
    return !node.dotDotDotToken && ts.isObjectBindingPattern(node.parent) && isHeaders(program, node.parent)
      ? keyOf(node)
      : undefined;
  if (isAccess(node)) {
    if (invocationOf(node) || isWritten(node) || !isHeaders(program, node.expression)) return undefined;
    return ts.isElementAccessExpression(node) ? node.argumentExpression : keyOf(node);
  }
  const method = methodCall(node);
  const [name, value] = method?.call.arguments ?? [];
  if (!method || !name || value || program.flow.callees.has(node)) return undefined;
  if (method.name === 'header') return isIncoming(program, method.receiver) ? name : undefined;
  if (method.name !== 'get') return undefined;
  const isOfExpress = /^[a-z]+(-[a-z\d]+)+$|^(authorization|cookie)$/i.test(constantTextOf(program, name) ?? '');
  return isHeaders(program, method.receiver) || (isOfExpress && isIncoming(program, method.receiver))
    ? name
    : undefined;
}

/** A walk over all the headers that picks some by their names, or a look at the client's certificate. */
function readsUnnamed(program: Program, node: ts.Node): boolean {
  const method = methodCall(node);
  if (method?.name === 'getPeerCertificate') return true;
  const [walked] = method?.call.arguments ?? [];
  if (!walked || !/^Object\.(keys|entries)$/.test(method!.access.getText()) || !isHeaders(program, walked))
    return false;
  const parts = descendants(ts.findAncestor(node, ts.isStatement)!);
  const entries = parts.filter(
    (part) => ts.isElementAccessExpression(part) && squeezed(part.expression) === squeezed(walked),
  );
  // To blank some of them out is not to read them.
  const onlyRedacts = method!.name === 'keys' && entries.length > 0 && entries.every(isWritten);
  return !onlyRedacts && parts.some((part) => /^(startsWith|endsWith|match|test)$/.test(methodCall(part)?.name ?? ''));
}

function showsIdentity(program: Program, node: ts.Node): boolean {
  if (ts.isCallExpression(node))
    return program.flow
      .valuesOf(node.expression)
      .some(({ kind, module = '', path }) => kind === 'external' && AUTH_PACKAGE.test([module, ...path].join('.')));
  if (!(isAccess(node) || ts.isBindingElement(node)) || !IDENTITY.test(keyOf(node) ?? '')) return false;
  if (/^(authInfo|searchParams)$/.test(keyOf(node)!)) return true;
  // Of the host's request, and not of a JSON-RPC request or a tool's arguments.
  return program.flow
    .valuesOf(isAccess(node) ? unwrap(node.expression) : node.parent)
    .some(({ kind, node: fn, module = '' }) => kind === 'opaque' && fn && !module.startsWith('@modelcontextprotocol/'));
}

const credentialsIn = memoize((program: Program) =>
  memoize((group: readonly string[]): Credentials => {
    const files = new Set(group.filter((file) => !program.graph.isTest(file)));
    const nodes = program.nodes.filter((node) => files.has(fileOf(node)));
    const reads = nodes.flatMap((node) => {
      const name = headerNameAt(program, node);
      if (name === undefined || isOnlyLogged(program, node)) return [];
      const names = typeof name === 'string' ? [name] : literalsOf(program, name)?.map(({ text }) => text);
      return [{ node, names: names?.map((text) => text.toLowerCase()).filter((text) => !PER_REQUEST.test(text)) }];
    });
    const unnamed = [
      ...reads.flatMap(({ node, names }) => (names ? [] : node)),
      ...nodes.filter((node) => readsUnnamed(program, node)),
    ];
    const [unknown] = unnamed;
    const names = unique(reads.flatMap((read) => read.names ?? []));
    return {
      // `Headers` throws on a name that no header can have.
      headers: names.filter((name) => !ALWAYS_READ.test(name) && /^[\w-]+$/.test(name)).sort(byCodeUnit),
      sign:
        reads.find((read) => read.names?.length)?.node ?? unknown ?? nodes.find((node) => showsIdentity(program, node)),
      unknown,
      unnamed,
    };
  }),
);

/** For the host that `near` belongs to. */
export const credentialsNear = (program: Program, near: ts.Node): Credentials =>
  credentialsIn(program)(program.graph.groupOf(fileOf(near)));

/** The further headers as a last argument, with its leading comma. Empty if there are none. */
export function headersArgumentAt(program: Program, near: ts.Node): string {
  const { headers } = credentialsNear(program, near);
  return headers.length > 0 ? `, [${headers.map((name) => quoted(styleAt(near), name)).join(', ')}]` : '';
}
