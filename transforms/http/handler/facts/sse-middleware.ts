// The code in front of the two routes of HTTP+SSE, and whether it treats a request to the new route as it treats theirs.
import { ingredientsOf } from '../../../../src/analysis/ingredients.js';
import { startsOf } from '../../../../src/analysis/sources.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  contains,
  excerpt,
  isAccess,
  isInvocation,
  keyOf,
  literalText,
  methodCall,
  ownerOf,
  parametersOf,
  rootOf,
  unwrap,
  valueOfMember,
} from '../../../../src/engine/syntax/nodes.js';
import type { Program } from '../../../../src/mcp/program.js';
import type { Endpoint, Host } from '../../facts/endpoints.js';
import { routesOf, type Route } from '../../facts/routes.js';
import { alwaysPassesOn, isInert } from './sse-inert.js';
import { RequestReads, type Read } from './sse-request-reads.js';
import {
  isIrrelevant,
  methodOutcome,
  pathOutcome,
  textsInList,
  textsOf,
  type Outcome,
  type Requests,
} from './sse-requests.js';
import type { SseRoute } from './sse-routes.js';

/** Packages whose middleware checks no caller, whatever its options say. */
const CHECKS_NOBODY =
  /^(morgan|pino-http|express-winston|compression|helmet|body-parser|@fastify\/(compress|helmet|static|swagger.*))$/;
/** The names under which packages take the requests that their middleware is for, or is not for. */
const SELECTS = /^(unless|skip|except|exclude|ignore|only|include|match|public|paths?$|routes?$|methods?$|ext$)/i;
const LATE_HOOK =
  /^(onResponse|onSend|preSerialization|onError|onTimeout|onRequestAbort|onReady|onListen|onClose|preClose)$/;

const isUnder = (path: string, prefix: string): boolean =>
  `${path}/`.toLowerCase().startsWith(prefix.toLowerCase().replace(/\/?\*?$/, '/'));

const isPattern = (path: string): boolean => /[:*{(?+[]/.test(path.replace(/\/\*$/, ''));

const pathsIn = (program: Program, node: ts.Node): string[] | undefined =>
  textsOf(program, node) ?? textsInList(program, node);

/** The first argument of a route, unless it is middleware. */
function pathArgumentOf(program: Program, { call, method }: Route): ts.Node | undefined {
  const [first, second] = call.arguments;
  if (method !== 'use') return first;
  const isCode = (node: ts.Node): boolean =>
    ts.isArrayLiteralExpression(node)
      ? node.elements.some(isCode)
      : ts.isSpreadElement(node) ||
        program.flow.functionsOf(node).length > 0 ||
        startsOf(program, node).some(
          (start) => isInvocation(start) && !/RegExp|join$/.test(start.expression.getText()),
        ) ||
        program.flow.valuesOf(node).some(({ kind, path }) => kind === 'external' && path[0] !== 'process');
  return second && !isCode(unwrap(first!)) ? first : undefined;
}

/** The path in `app.route(path).get(…).post(…)`. */
function chainedPathOf(app: ts.Node): ts.Node | undefined {
  const method = methodCall(app);
  return method && (method.name === 'route' ? method.call.arguments[0] : chainedPathOf(method.receiver));
}

/** The calls of `use` that mount middleware on the old paths, and not on the new one. */
export function mountsOn({ program }: Host, sseRoutes: readonly SseRoute[], path: string): Route[] {
  return routesOf(program).filter((route) => {
    const isOwn = route.method === 'use' && route.app.getText() === sseRoutes[0]!.route?.app.getText();
    const given = isOwn ? pathArgumentOf(program, route) : undefined;
    const prefixes = (given && pathsIn(program, given)) ?? [];
    return (
      !prefixes.some((prefix) => isUnder(path, prefix)) &&
      prefixes.some((prefix) => sseRoutes.some((sseRoute) => isUnder(sseRoute.path, prefix)))
    );
  });
}

export class MiddlewareChain {
  /** The middleware that was looked at, and the functions that it is made of. */
  readonly examined = new Set<ts.Node>();
  private readonly program: Program;
  private readonly reads: RequestReads;
  /** Routes and options that choose their requests in a way that may tell the three apart. */
  private readonly selections: ts.Node[] = [];

  constructor(
    host: Host,
    endpoint: Endpoint,
    private readonly sseRoutes: readonly SseRoute[],
    private readonly requests: Requests,
    mounts: readonly Route[],
  ) {
    const { program } = host;
    this.program = program;
    this.reads = new RequestReads(program, requests);
    for (const fn of endpoint.receivers) this.reads.enter(fn, false);
    if (sseRoutes[0]!.route) {
      for (const route of routesOf(program)) {
        const isSseRoute = sseRoutes.some((sseRoute) => sseRoute.route === route);
        if (isSseRoute || mounts.includes(route)) {
          this.examined.add(route.call.arguments[0]!);
          for (const given of route.call.arguments.slice(1, isSseRoute ? -1 : undefined)) this.examine(given);
        } else if (host.has(route.call) && !this.isBehind(route)) this.examineRoute(route);
      }
      for (const call of host.nodes.filter(ts.isCallExpression)) this.examineHook(call);
    }
    for (const callee of this.reads.foreign) this.examine(callee);
  }

  /**
   * Whether a node affects none of the three requests: the stream's GET, a message's POST and a POST to the new route.
   */
  isIrrelevant(node: ts.Node): boolean {
    return isIrrelevant(node, this.reads.constantTests);
  }

  /** Says what may let a request to the new route through where it stopped an old one, or the other way round. */
  difference(messages: SseRoute): string | undefined {
    const [selection] = this.selections;
    if (selection) return `${excerpt(selection)} may apply to the old routes and not to a new one`;
    const read = this.reads.distinguishing.find((found) => !this.isHarmlessRead(found, messages));
    if (!read) return undefined;
    const { node, part } = read;
    const code = excerpt(ts.isIdentifier(node) ? node.parent : node);
    if (part === 'request') return `${code} passes the request to code whose checks it cannot follow`;
    const what = { method: 'the method', path: 'the path' }[part as string] ?? "the path or the stream's id";
    return `${code} may use ${what} to decide which checks a request has to pass`;
  }

  private isHarmlessRead({ node, part }: Read, messages: SseRoute): boolean {
    const { program, sseRoutes } = this;
    const branches = sseRoutes.flatMap(({ route, statement }) => (route ? [] : (statement as ts.IfStatement)));
    const isPastBranches =
      branches.length > 0 &&
      contains(ownerOf(branches[0]!), node) &&
      branches.every(({ thenStatement }) => thenStatement.end <= node.pos);
    const choice = ts.findAncestor(node, (outer) => ts.isStatement(outer) || ts.isFunctionLike(outer));
    // The copy of the stream's route leaves out what has the id, or is not made.
    const isOwnId = part === 'id' && contains(sseRoutes[0]!.body, node) && /(^|\.)session_?id$/i.test(node.getText());
    return (
      contains(messages.body, node) ||
      branches.some(({ expression }) => contains(expression, node)) ||
      isPastBranches ||
      isOwnId ||
      this.isIrrelevant(node) ||
      (choice !== undefined && ts.isIfStatement(choice) && isInert(program, choice)) ||
      alwaysPassesOn(program, ownerOf(node))
    );
  }

  /** Whether the same function adds it to their app after both routes, so that their requests never come to it. */
  private isBehind({ call, app }: Route): boolean {
    return (
      this.isOwnApp(app) &&
      this.sseRoutes.every(({ statement }) => ownerOf(statement) === ownerOf(call) && statement.end <= call.pos)
    );
  }

  private isOwnApp(node: ts.Node): boolean {
    const { app } = this.sseRoutes[0]!.route!;
    const starts = startsOf(this.program, app);
    return node.getText() === app.getText() || startsOf(this.program, node).some((start) => starts.includes(start));
  }

  /** Which of the three requests come to a route. */
  private reachOf(route: Route, given: ts.Node): Outcome {
    const texts = pathsIn(this.program, given);
    const isOwn = this.isOwnApp(route.app) || this.isOwnApp(rootOf(route.app));
    // A computed path around the whole app holds all of its routes, and one on it must be the prefix of its own.
    if (!texts) {
      const isPrefix = route.method === 'use' && this.sseRoutes.every((sseRoute) => sseRoute.isPrefixed);
      return isPrefix || route.call.arguments.slice(1).some((mounted) => this.isOwnApp(mounted)) ? 'alike' : 'differs';
    }
    if (texts.some((text) => /^\/?(\*\w*|\{\/?\*\w+\}|\(\.\*\))$/.test(text))) return true;
    if (isOwn && route.method === 'use' && texts.some((text) => isUnder(this.requests.newPath, text))) return true;
    const paths = this.requests.paths.filter(
      (path) => path !== '/' || this.sseRoutes.some((sseRoute) => sseRoute.path === path),
    );
    const requests = { ...this.requests, paths, isRelative: !isOwn, isOpen: false };
    if (texts.some(isPattern)) {
      const starts = texts.map((text) => text.replace(/[^/]*[:*{(?+[].*/, ''));
      return pathOutcome(requests, 'startsWith', starts) === false ? false : 'differs';
    }
    const isPrefix = route.method === 'use' || texts.some((text) => text.endsWith('*'));
    const prefixes = texts.map((text) => text.replace(/\/?\*?$/, '/'));
    return pathOutcome(requests, isPrefix ? 'startsWith' : 'equals', prefixes);
  }

  private examineRoute(route: Route): void {
    const { call, app, method, handlers } = route;
    const isForOthers = /^(options|delete)$/.test(method) || /\binterceptors\b/.test(app.getText());
    const mayPassOn =
      method === 'use' ||
      (handlers.length > 0 ? handlers.some((fn) => parametersOf(fn).length > 2) : this.isOwnApp(app));
    if (isForOthers || !mayPassOn) return;
    const chained = chainedPathOf(app);
    const given = chained ?? pathArgumentOf(this.program, route);
    const reach = given ? this.reachOf(route, given) : true;
    if (reach === false) return;
    const middleware = call.arguments.slice(given && !chained ? 1 : 0);
    const isSelective = reach === 'differs' || (method !== 'use' && method !== 'all');
    if (isSelective && !middleware.every((node) => this.checksNobody(node))) this.selections.push(call);
    else for (const node of middleware) this.examine(node);
  }

  /** Fastify's hooks and plugins, Express's `param`, and a listener that hands requests to the app. */
  private examineHook(call: ts.CallExpression): void {
    const { name, receiver } = methodCall(call) ?? {};
    const [first, ...rest] = call.arguments;
    if (!first || rest.length === 0 || this.program.flow.callees.has(call)) return;
    if (name === 'addHook' ? !LATE_HOOK.test(literalText(first) ?? '') : name === 'param') this.examine(rest[0]!);
    else if (name === 'register' && this.program.flow.functionsOf(first).length === 0) this.examine(call);
    else if (
      this.isOwnApp(/^(handle|routing)$/.test(name ?? '') ? receiver! : call.expression) &&
      ts.isFunctionLike(ownerOf(call))
    )
      this.reads.enter(ownerOf(call), false);
  }

  private modulesOf(node: ts.Node): string[] {
    const maker = isInvocation(node) && methodCall(node)?.name === 'register' ? node.arguments![0]! : node;
    return this.program.flow.valuesOf(maker).map(({ module }) => module ?? '');
  }

  private checksNobody(node: ts.Node): boolean {
    const functions = this.program.flow.functionsOf(node);
    if (functions.length > 0) return functions.every((fn) => alwaysPassesOn(this.program, fn));
    const modules = this.modulesOf(node);
    const isOfExpress = /^express\.(static|json|urlencoded)\(/.test(node.getText());
    return isOfExpress || (modules.length > 0 && modules.every((module) => CHECKS_NOBODY.test(module)));
  }

  private partsOf(node: ts.Node): readonly ts.Node[] {
    if (ts.isArrayLiteralExpression(node)) return node.elements;
    if (ts.isSpreadElement(node) || ts.isSpreadAssignment(node)) return [node.expression];
    if (ts.isObjectLiteralExpression(node)) return node.properties.map(valueOfMember);
    if (!isInvocation(node) || this.checksNobody(node)) return [];
    const isChained = isAccess(node.expression) && !this.program.flow.callees.has(node);
    return [
      ...(isChained ? [(node.expression as ts.PropertyAccessExpression).expression] : []),
      ...(node.arguments ?? []),
    ];
  }

  /** Enters the project's functions that some middleware is or is given, and reads the options of a package's. */
  private examine(middleware: ts.Node): void {
    const { program, examined, reads } = this;
    examined.add(middleware);
    const handlers = program.flow.functionsOf(middleware);
    for (const part of ingredientsOf(program, [middleware], (node) => this.partsOf(node))) {
      for (const fn of program.flow.functionsOf(part)) {
        examined.add(fn);
        reads.enter(fn, handlers.includes(fn));
      }
      if (isInvocation(part) && !program.flow.callees.has(part) && !this.checksNobody(part)) this.examineOptions(part);
    }
  }

  private examineOptions(call: ts.CallExpression | ts.NewExpression): void {
    // CORS lists the methods that a browser may use, and refuses none.
    if (this.modulesOf(call).some((module) => /^(@fastify\/)?cors$/.test(module))) return;
    const given = call.arguments ?? [];
    const isSelector = SELECTS.test(keyOf(call.expression) ?? call.expression.getText());
    const parts = ingredientsOf(this.program, given, (node) => (isInvocation(node) ? [] : this.partsOf(node)));
    const members = parts.filter(ts.isObjectLiteralExpression).flatMap(({ properties }) => [...properties]);
    const selectors = [
      ...members.filter((member) => SELECTS.test(keyOf(member) ?? '')).map(valueOfMember),
      ...given.filter((node) => isSelector && !this.program.flow.valuesOf(node).some(({ kind }) => kind === 'object')),
    ];
    const distinguishes = (text: string): boolean =>
      text.startsWith('/')
        ? isPattern(text) || pathOutcome({ ...this.requests, isOpen: false }, 'startsWith', [text]) === 'differs'
        : methodOutcome([text]) === 'differs' || this.requests.isId(text);
    const isUnknown = (node: ts.Node): boolean =>
      !pathsIn(this.program, node) &&
      this.program.flow.functionsOf(node).length === 0 &&
      !/^(true|false)$/.test(node.getText());
    const texts = parts.flatMap((node) => literalText(node) ?? []).filter((text) => !/^\/\/|^\/$/.test(text));
    if (selectors.some(isUnknown) || texts.some(distinguishes)) this.selections.push(call);
  }
}
