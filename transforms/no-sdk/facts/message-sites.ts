// Where an HTTP handler gets the parsed message. A helper that is called there does not have to read the body itself.
import type { Cell } from '../../../src/analysis/flow/cells.js';
import { feedersAndWholeOf, startsOf } from '../../../src/analysis/sources.js';
import { closure, memoize, unique } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  contains,
  descendants,
  inTypeScript,
  invocationOf,
  isAccess,
  isInvocation,
  isNothing,
  isWritten,
  keyOf,
  literalText,
  methodCall,
  outermost,
  ownerOf,
  parametersOf,
  rootOf,
  unwrap,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf, type Binding } from '../../../src/engine/syntax/scopes.js';
import { calleesOf, callersOf, isAwaited } from '../../../src/mcp/call-graph.js';
import type { Program } from '../../../src/mcp/program.js';
import { routesOf } from '../../http/facts/routes.js';
import { nodesReachedFrom } from './branches.js';
import { isWeb, type HttpEntry } from './entries.js';
import { codeToBypassOf, entriesToWrapOf, isUsableAt, requestNamesOf } from './era-tests.js';
import { shareHelperModule } from './helper-module.js';
import { aliasesOf } from './requests.js';
import type { RawServer } from './servers.js';
import { requestPathsOf } from './request-paths.js';

export const VERSION_HEADER = 'mcp-protocol-version';

/** With the names that the request and the response have there. */
export type MessageSite = { entry: HttpEntry; request: string; response: string | undefined } & (
  | { /** The expression that parses the body. */ parsed: ts.Node }
  | { /** The code of a handler that finds the message in `request.body`. */ block: ts.Block }
);

/** The packages whose middleware at most parses the body. */
const BODY_BLIND =
  /^(express|body-parser|cors|helmet|express-rate-limit|passport|hono\/(cors|bearer-auth|jwt|logger))$/;

const isExport = ({ flow }: Program, callee: ts.Node, modules: RegExp, names: RegExp): boolean =>
  flow.valuesOf(callee).some(({ module = '', path }) => modules.test(module) && names.test(path.at(-1) ?? ''));

/** Whether a parameter has the platform's own type, which is the one that the helpers take. */
function hasPlatformType({ declarations: [declaration], references }: Binding): boolean {
  if (references.some(isWritten)) return false;
  const { type } = ts.findAncestor(
    declaration,
    (outer) => ts.isParameter(outer) || ts.isVariableDeclaration(outer),
  ) as ts.ParameterDeclaration;
  if (!type || !inTypeScript(type) || type.kind === ts.SyntaxKind.AnyKeyword) return true;
  if (
    !ts.isTypeReferenceNode(type) ||
    !/(Request|Response|Reply|Context|IncomingMessage)$/.test(type.typeName.getText())
  )
    return false;
  const origin = bindingOf(type.typeName.getFirstToken() ?? type.typeName)?.declarations[0];
  return !origin || /^[^.~#]/.test(literalText(ts.findAncestor(origin, ts.isImportDeclaration)?.moduleSpecifier) ?? '');
}

/** What the executor of a `new Promise` resolves it with. */
function resolutionsOf(node: ts.Node | undefined): ts.Node[] {
  const [executor] =
    node && ts.isNewExpression(node) && node.expression.getText() === 'Promise' ? (node.arguments ?? []) : [];
  const resolve = executor && bodyOf(executor) && parametersOf(executor)[0];
  return ((resolve && bindingOf(resolve.name)?.references) || []).map(
    (use) => invocationOf(use)?.arguments?.[0] ?? use,
  );
}

class EntryMessages {
  private readonly program: Program;
  private readonly requests: Set<Binding>;
  private readonly responses: Set<Binding>;
  private readonly code: Set<ts.Node>;

  constructor(
    private readonly server: RawServer,
    private readonly entry: HttpEntry,
  ) {
    const program = (this.program = server.program);
    this.requests = aliasesOf(program, [entry.request]);
    this.responses = aliasesOf(program, [parametersOf(entry.handler)[1]?.name]);
    this.code = new Set(nodesReachedFrom(program, [entry.handler]));
  }

  site(): MessageSite | undefined {
    if (this.isBodySeenEarlier()) return undefined;
    const way = this.wayOfMessage();
    const sources = way.filter((node) => this.isSource(node));
    // Some other package reads the request.
    if (way.some((node) => this.requests.has(bindingOf(node)!) && isInvocation(outermost(node).parent)))
      return undefined;
    if (sources.every((node) => keyOf(node) === 'body')) return this.bodySite(sources.length > 0);
    return sources.length === 1 ? this.parseSite(sources[0]!, way) : undefined;
  }

  /** Whether other middleware of the route, such as a validator, may look at the body before the handler does. */
  private isBodySeenEarlier(): boolean {
    const { program, entry, code } = this;
    if (entry.kind !== 'express' && entry.kind !== 'hono') return false;
    const handlers = (entry.site.parent as ts.CallExpression).arguments.filter(({ pos }) => pos >= entry.site.pos);
    const functions = handlers.flatMap((handler) => program.flow.functionsOf(handler));
    const isUnknown = (handler: ts.Node): boolean =>
      program.flow.valuesOf(handler).some(({ kind, module = '' }) => kind !== 'function' && !BODY_BLIND.test(module));
    return (
      handlers.some(isUnknown) ||
      nodesReachedFrom(program, functions).some(
        (node) =>
          !code.has(node) &&
          (keyOf(node) === 'body' || (methodCall(node)?.name === 'json' && !(node as ts.CallExpression).arguments[0])),
      )
    );
  }

  private isSource(node: ts.Node): boolean {
    const isOnRequest = this.requests.has(
      bindingOf(rootOf(ts.isBindingElement(node) ? (node.parent.parent.initializer ?? node) : node))!,
    );
    if (!ts.isCallExpression(node)) return keyOf(node) === 'body' && isOnRequest && !isWeb(this.entry);
    return (
      node.expression.getText() === 'JSON.parse' ||
      isExport(this.program, node.expression, /^(node:)?stream\/consumers$/, /^json$/) ||
      (isOnRequest && methodCall(node)?.name === 'json' && node.arguments.length === 0)
    );
  }

  /** All that the `method` which the dispatch reads comes from, back to where the message is parsed. */
  private wayOfMessage(): ts.Node[] {
    const { program, code } = this;
    const paths = requestPathsOf(this.server);
    const reads = [...code].filter(
      (node) =>
        (isAccess(node) || ts.isBindingElement(node)) &&
        keyOf(node) === 'method' &&
        !paths.handlers.has(node) &&
        !paths.isForOtherVerbs(node),
    );
    const behind = (cell: Cell): Cell[] => {
      const { node } = cell;
      if (node && (this.isSource(node) || this.requests.has(bindingOf(node)!))) return [];
      const isForeign = node && ts.isCallExpression(node) && calleesOf(program, [node]).length === 0;
      const inputs = isForeign ? [node.expression, ...node.arguments] : resolutionsOf(node);
      return [...feedersAndWholeOf(program, cell), ...inputs.map((input) => program.flow.cell(input))];
    };
    const cells = closure(
      reads.map((read) => program.flow.cell(read)),
      behind,
    );
    return unique(
      [...cells].flatMap(({ node }) => (node && code.has(node) && !paths.isForOtherVerbs(node) ? node : [])),
    );
  }

  /** The reply to a web request is found by that very object. */
  private mayBeCopy({ declarations: [parameter] }: Binding): boolean {
    if (!isWeb(this.entry) || !ts.isParameter(parameter!) || parameter.parent === this.entry.handler) return false;
    const position = parametersOf(parameter.parent).indexOf(parameter);
    return callersOf(this.program, parameter.parent).some((call) => {
      const given = (call as ts.CallExpression).arguments?.[position];
      const alias = given && bindingOf(unwrap(given));
      return !alias || !requestNamesOf(this.server).has(alias);
    });
  }

  private namesAt(place: ts.Node): Pick<MessageSite, 'entry' | 'request' | 'response'> | undefined {
    const [request, response] = [this.requests, this.responses].map(
      (aliases) =>
        [...aliases].find((alias) => isUsableAt(alias, place) && hasPlatformType(alias) && !this.mayBeCopy(alias))
          ?.name,
    );
    return request && (response || isWeb(this.entry)) ? { entry: this.entry, request, response } : undefined;
  }

  /** Whether the framework has parsed the body as JSON when the handler runs. */
  private isBodyParsed(isRead: boolean): boolean {
    const { program, entry } = this;
    const calls = this.server.nodes.filter(ts.isCallExpression);
    const parsers = (names: RegExp): ts.Node[] =>
      calls.filter(({ expression }) => isExport(program, expression, /^(express|body-parser)$/, names));
    if (entry.kind === 'fastify')
      return isRead && !calls.some((call) => methodCall(call)?.name === 'addContentTypeParser');
    if (entry.kind !== 'express') return isRead && ![...this.code].some((node) => methodCall(node)?.name === 'parse');
    const isEarlier = (parser: ts.Node): boolean =>
      routesOf(program).some(
        ({ call, method }) =>
          method === 'use' &&
          call.arguments[0] === parser &&
          call.getSourceFile() === entry.site.getSourceFile() &&
          call.end <= entry.site.pos,
      );
    const isMiddleware = !this.server.http.some(({ handler }) => handler === entry.handler);
    return (
      parsers(/^(text|raw)$/).length === 0 &&
      parsers(/^json$/).some((parser) => isRead || (isMiddleware && isEarlier(parser)))
    );
  }

  private bodySite(isRead: boolean): MessageSite | undefined {
    const block = bodyOf(this.entry.handler)!;
    const names = ts.isBlock(block) && block.statements[0] && this.namesAt(block.statements[0]);
    return names && !isWeb(this.entry) && this.isBodyParsed(isRead)
      ? { ...names, block: block as ts.Block }
      : undefined;
  }

  /** The call that parses, or one further on that gives what it gave. */
  private parseSite(source: ts.Node, way: readonly ts.Node[]): MessageSite | undefined {
    const isEmpty = (node: ts.Node): boolean => isNothing(node) || node.getText() === '{}';
    const givesMessage = (node: ts.Node): boolean => {
      const startsAt = (value: ts.Node): ts.Node[] => startsOf(this.program, value, (start) => start === source);
      const starts = startsAt(node).flatMap((start) =>
        resolutionsOf(start).length > 0 ? resolutionsOf(start).flatMap(startsAt) : start,
      );
      return starts.includes(source) && starts.every((start) => start === source || isEmpty(start));
    };
    const isSync = source.getText().startsWith('JSON.parse');
    const recovered = methodCall(source.parent.parent)?.name === 'catch' ? source.parent.parent : source;
    const own = isSync ? [source] : isAwaited(recovered) ? [outermost(recovered).parent] : [];
    const later = way
      .filter((node) => isInvocation(node) && node !== source && isAwaited(node) && givesMessage(node))
      .map((call) => outermost(call).parent)
      .filter((awaited) => this.namesAt(awaited));
    for (const parsed of [...own, ...(later.length === 1 ? later : [])]) {
      const names = this.namesAt(parsed);
      if (names && this.comesFirst(parsed)) return { ...names, parsed: outermost(parsed) };
    }
    return undefined;
  }

  /** Whether all the code that has to know of the translation runs after this. */
  private comesFirst(parsed: ts.Node): boolean {
    const { server } = this;
    const paths = requestPathsOf(server);
    const { runs, gates } = codeToBypassOf(server);
    const versionReads = server.headers.flatMap(({ name, node, written }) =>
      name === VERSION_HEADER && !written ? node : [],
    );
    // The headers of a web request cannot be changed.
    if (isWeb(this.entry) && versionReads.length > 0) return false;
    const rest = descendants(bodyOf(ownerOf(parsed))!, true).filter(
      (node) => node.pos >= parsed.end && !ts.isFunctionDeclaration(node),
    );
    const later = paths.withOwnCallees(rest);
    return [...versionReads, ...runs.flat(), ...gates.map(({ test }) => test)].every(
      (node) => !this.code.has(node) || paths.isForOtherVerbs(node) || (later.has(node) && !contains(node, parsed)),
    );
  }
}

/** A site for each handler, and for the middleware before it. Undefined unless all have one. */
export const messageSitesOf = memoize((server: RawServer): MessageSite[] | undefined => {
  const { entries } = entriesToWrapOf(server);
  const sites = entries.flatMap((entry) => new EntryMessages(server, entry).site() ?? []);
  const readsVersionElsewhere =
    !server.headers.some(({ name }) => name === VERSION_HEADER) &&
    server.nodes.some(
      (node) => literalText(node)?.toLowerCase() === VERSION_HEADER && !ts.isArrayLiteralExpression(node.parent),
    );
  // Middleware and a handler that each parse the body may or may not get the same object.
  const hasMiddleware = entries.some(({ handler }) => !server.http.some((entry) => entry.handler === handler));
  const isParsedTwice = hasMiddleware && sites.some((site) => 'parsed' in site);
  const isSplit = sites.some(
    (site) => !shareHelperModule(server, [site.entry.site, 'parsed' in site ? site.parsed : site.block]),
  );
  return sites.length === entries.length && !isParsedTwice && !isSplit && !readsVersionElsewhere ? sites : undefined;
});
