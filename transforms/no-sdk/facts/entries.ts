// Where messages come in: the HTTP handlers and the uses of stdin that lead to some code.
import { GLOBAL } from '../../../src/analysis/flow/cells.js';
import { closure, unique } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  bodyOf,
  descendants,
  fileOf,
  hasModifier,
  invocationOf,
  isAccess,
  isArgument,
  isAssignment,
  isInlineFunction,
  isWritten,
  keyOf,
  literalText,
  methodCall,
  outermost,
  ownerOf,
  parametersOf,
  unwrap,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf, isUseOfBinding } from '../../../src/engine/syntax/scopes.js';
import { calleesOf, callersOf, mentionsOf } from '../../../src/mcp/call-graph.js';
import type { Program } from '../../../src/mcp/program.js';
import { routesOf, type Route } from '../../http/facts/routes.js';
import { accessesOn, aliasesOf } from './requests.js';

export type HttpKind = 'node' | 'web' | 'express' | 'hono' | 'fastify';

export interface HttpEntry {
  kind: HttpKind;
  /** What is wrapped: an expression or a function's declaration. For Express and Hono, the route's first handler. */
  site: ts.Node;
  handler: ts.Node;
  /** The name that the handler gives the request. */
  request: ts.Node | undefined;
}

/** Whether a handler gets a web `Request`, and not Node's. */
export const isWeb = ({ kind }: Pick<HttpEntry, 'kind'>): boolean => kind === 'web' || kind === 'hono';

export interface Entries {
  http: HttpEntry[];
  /** Handlers for a server or a framework that is not known. */
  unknownEntries: ts.Node[];
  /** The functions and files on the way, short of the HTTP handlers. */
  way: Set<ts.Node>;
}

const FRAMEWORKS = ['express', 'hono', 'fastify'] as const;
const SOCKETS = /^(node:)?(net|tls|http2|dgram)$|^(ws|socket\.io)$/;

function frameworkOf(program: Program, { app }: Route): HttpKind | undefined {
  const own = program.flow.valuesOf(app).flatMap(({ module }) => module ?? []);
  const { manifest } = program.project.packageOf(fileOf(app));
  const modules = own.length > 0 ? own : Object.keys(manifest['dependencies'] ?? {});
  const found = FRAMEWORKS.filter((name) => modules.some((module) => new RegExp(`^@?${name}($|/)`).test(module)));
  return found.length === 1 ? found[0] : undefined;
}

/** The first parameter, or the `request` that is taken out of it. */
function requestOf(fn: ts.Node): ts.Node | undefined {
  const [first] = parametersOf(fn);
  const isTaken = (element: ts.BindingElement): boolean => {
    const holder = element.parent.parent;
    const source = holder.initializer && bindingOf(unwrap(holder.initializer));
    return keyOf(element) === 'request' && (holder === first || source?.declarations[0] === first);
  };
  return first && (descendants(fn).filter(ts.isBindingElement).find(isTaken) ?? first).name;
}

/** For a function that a platform calls, by what it does with its parameters. */
function kindByUse(program: Program, fn: ts.Node): HttpKind | undefined {
  const calls = (name: ts.Node | undefined, methods: RegExp): ts.CallExpression[] =>
    accessesOn(aliasesOf(program, [name])).flatMap((access) =>
      methods.test(keyOf(access) ?? '') ? ((invocationOf(access) as ts.CallExpression | undefined) ?? []) : [],
    );
  if (calls(requestOf(fn), /^(json|text|arrayBuffer|clone)$/).some((call) => call.arguments.length === 0)) return 'web';
  const readsRequest = accessesOn(aliasesOf(program, [requestOf(fn)])).some((access) =>
    /^(body|headers|on|url)$/.test(keyOf(access) ?? ''),
  );
  const responds = calls(parametersOf(fn)[1]?.name, /^(end|writeHead|setHeader|status|json)$/).length > 0;
  return readsRequest && responds ? 'node' : undefined;
}

/** What can be wrapped so that a platform gets the function wrapped. None for a class's method. */
function sitesOf(fn: ts.Node): ts.Node[] {
  if (isInlineFunction(fn)) return [fn];
  if (ts.isMethodDeclaration(fn)) {
    const usesThis = descendants(fn).some(({ kind }) => kind === ts.SyntaxKind.ThisKeyword);
    const isLoose = ts.isObjectLiteralExpression(fn.parent) && !(usesThis && /ts$/.test(fileOf(fn)));
    return isLoose ? [fn] : [];
  }
  const { references = [], declarations = [] } = bindingOf((fn as ts.FunctionDeclaration).name ?? fn) ?? {};
  const uses = references.filter((reference) => !ts.isExportSpecifier(reference.parent));
  const handed = uses.filter((use) => !invocationOf(use) && !accessOn(use) && !ts.isTypeQueryNode(use.parent));
  const isExported = hasModifier(fn, ts.SyntaxKind.ExportKeyword) || uses.length < references.length;
  if (!isExported) return handed;
  // As a constant it is no longer hoisted, and as a default export it has no name.
  const isNeededEarly = (use: ts.Node): boolean =>
    hasModifier(fn, ts.SyntaxKind.DefaultKeyword) || (use.pos < fn.pos && ts.isSourceFile(ownerOf(use)));
  return declarations.length > 1 || uses.some(isNeededEarly) ? [] : [fn];
}

class EntrySearch {
  readonly http: HttpEntry[] = [];
  readonly unknownEntries: ts.Node[] = [];
  readonly ends = new Set<ts.Node>();

  constructor(private readonly program: Program) {}

  /** The functions and files from which this one is run. */
  next(fn: ts.Node): ts.Node[] {
    const { program } = this;
    if (!bodyOf(fn)) return [];
    const callers = callersOf(program, fn);
    const mentions = unique([fn, ...(mentionsOf(program).get(fn) ?? [])]).map(outermost);
    const callbackArguments = mentions.flatMap((mention) => this.callbackArgumentOf(mention) ?? []);
    const before = this.http.length + this.unknownEntries.length;
    for (const argument of callbackArguments) this.addCallback(fn, argument);
    if (this.http.length + this.unknownEntries.length === before)
      this.addPlatformHandler(fn, mentions, callers, callbackArguments);
    if (this.http.length + this.unknownEntries.length > before) {
      this.ends.add(fn);
      return [];
    }
    return [...callers, ...callbackArguments, ...(callers.length === 0 ? [fn] : [])].map(ownerOf);
  }

  /** The argument of another package's function that a mention is. On a route it may be inside the project's wrappers. */
  private callbackArgumentOf(mention: ts.Node, isWrapped = false): ts.Node | undefined {
    const { program } = this;
    if (!mention.parent || !isArgument(mention)) return undefined;
    if (calleesOf(program, [mention.parent]).length > 0)
      return this.callbackArgumentOf(outermost(mention.parent), true);
    return !isWrapped || routesOf(program).some(({ call }) => call === mention.parent) ? mention : undefined;
  }

  private add(kind: HttpKind | undefined, sites: readonly ts.Node[], handler: ts.Node): void {
    if (!kind || sites.length === 0) return void this.unknownEntries.push(handler);
    const request = kind === 'web' ? requestOf(handler) : parametersOf(handler)[0]?.name;
    for (const site of sites) this.http.push({ kind, site, handler, request });
  }

  private addCallback(fn: ts.Node, argument: ts.Node): void {
    const call = argument.parent as ts.CallExpression;
    const callees = this.program.flow.valuesOf(call.expression);
    const route = routesOf(this.program).find((found) => found.call === call);
    if (route && /^(get|delete|options)$/.test(route.method)) return;
    if (route) {
      const kind = frameworkOf(this.program, route);
      const isHandler = (node: ts.Node): boolean =>
        node !== call.arguments[0] || this.program.flow.functionsOf(node).length > 0;
      return this.add(kind, [kind === 'fastify' ? argument : call.arguments.find(isHandler)!], fn);
    }
    const isListener =
      /^(createServer|Server)$/.test(callees[0]?.path.at(-1) ?? '') ||
      (methodCall(call) !== undefined && literalText(call.arguments[0]) === 'request');
    if (callees.some(({ module = '' }) => SOCKETS.test(module))) this.add(undefined, [], fn);
    else if (isListener && callees.some(({ module = '' }) => /^(node:)?https?$/.test(module)))
      this.add('node', [argument], fn);
  }

  private addPlatformHandler(fn: ts.Node, mentions: ts.Node[], callers: ts.Node[], callbackArguments: ts.Node[]): void {
    const { program } = this;
    const holders = mentions
      .flatMap((node) => [node, isAssignment(node.parent) ? node.parent.left : node.parent])
      .filter((node) => !isAccess(node) || isWritten(node));
    const members = holders.filter(({ parent }) => parent && ts.isObjectLiteralExpression(parent));
    const isCalled = (name: RegExp): boolean => holders.some((node) => name.test(keyOf(node) ?? ''));
    const isNamed = isCalled(/^(fetch|POST)$/);
    if (callers.length > 0 && (!isNamed || sitesOf(fn).length === 0)) return;
    const kind = kindByUse(program, fn);
    // Such as the export that AWS Lambda calls.
    if (!kind && (callers.length > 0 || callbackArguments.length > 0 || !(isNamed || isCalled(/^handler$/)))) return;
    // In a framework's options, the parameters could be anything. `module.exports = { handler }` is no such object.
    const isForeign = !isNamed && members.some(({ parent }) => !ts.isBinaryExpression(parent.parent));
    const isByPlatform = (node: ts.Node): boolean =>
      program.flow.valuesOf((node.parent as ts.CallExpression).expression).some(({ module }) => module === GLOBAL);
    const given = callbackArguments.filter(isByPlatform);
    this.add(isForeign ? undefined : kind, given.length > 0 ? given : sitesOf(fn), fn);
  }
}

export function entriesTo(program: Program, code: readonly ts.Node[]): Entries {
  const search = new EntrySearch(program);
  const starts = code.map((node) => (bodyOf(node) ? node : ownerOf(node)));
  const reached = closure(starts, (fn) => search.next(fn));
  return {
    http: search.http,
    unknownEntries: search.unknownEntries,
    way: new Set([...reached].filter((fn) => !search.ends.has(fn))),
  };
}

/** Whether an expression is `process.stdin` or `process.stdout`, under any name. */
export const isStandardStream = ({ flow }: Program, node: ts.Node, name: string): boolean =>
  (isAccess(node) || isUseOfBinding(node)) &&
  flow
    .valuesOf(node)
    .some(
      ({ kind, module = '', path }) =>
        kind === 'external' && [module.replace(/^node:/, ''), ...path].join('.').replace(`${GLOBAL}.`, '') === name,
    );

/** Whether data is taken from a stream here, as opposed to setting it up or waiting for its end. */
export function isConsumed(stream: ts.Node): boolean {
  const access = accessOn(stream);
  if (!access) return !ts.isExportSpecifier(stream.parent) && !ts.isTypeQueryNode(stream.parent);
  const call = invocationOf(access);
  if (!call) return false;
  const event = literalText(call.arguments?.[0]) ?? '';
  return /^(data|readable)$/.test(event) || keyOf(access) === 'pipe' || (!!accessOn(call) && isConsumed(call));
}
