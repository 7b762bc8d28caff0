// Whether some code of a host runs only for other routes than MCP's, or in another app.
import { guardedBy } from '../../../../src/analysis/guards.js';
import { searchForIngredient } from '../../../../src/analysis/ingredients.js';
import { constantTextOf, startsOf } from '../../../../src/analysis/sources.js';
import { memoize, recurse, unique } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  contains,
  descendants,
  isEquality,
  isInvocation,
  methodCall,
  ownerOf,
} from '../../../../src/engine/syntax/nodes.js';
import { callersOf } from '../../../../src/mcp/call-graph.js';
import { alwaysLeaves, conditionsOf } from '../../../../src/mcp/origins.js';
import type { Program } from '../../../../src/mcp/program.js';
import { routesOf } from '../../facts/routes.js';
import { dispatchesOf, type ServedHost } from './served-hosts.js';

/** The requests that some code runs for. */
interface Address {
  /** Where the app is made. Undefined for any app. */
  app: ts.Node | undefined;
  /** Empty for any path. */
  path: string;
  isPrefix: boolean;
  /** A prefix that need not end at a slash, as with `startsWith`. */
  isPartial?: boolean;
}

const ANYWHERE: Address = { app: undefined, path: '', isPrefix: true };

const normalized = (path: string): string => path.toLowerCase().replace(/\/+$/, '');

/** A pattern stands for all that begins like it. */
function addressAt(app: ts.Node | undefined, path: string, isPrefix: boolean): Address {
  const fixed = /^[^:*{(?]*/.exec(path)![0];
  const start = fixed === path ? path : fixed.slice(0, fixed.lastIndexOf('/') + 1);
  return { app, path: normalized(start), isPrefix: isPrefix || fixed !== path };
}

function overlap(a: Address, b: Address): boolean {
  const covers = (outer: Address, inner: Address): boolean =>
    outer.path === inner.path || (outer.isPrefix && inner.path.startsWith(outer.path + (outer.isPartial ? '' : '/')));
  return (!a.app || !b.app || a.app === b.app) && (covers(a, b) || covers(b, a));
}

/** The path that a request must have to come to a node, where a function tells the paths apart by hand. */
function pathRequiredAt(program: Program, node: ts.Node): Address | undefined {
  for (const test of conditionsOf(node).flatMap((condition) => descendants(condition, true))) {
    const isPrefix = methodCall(test)?.name === 'startsWith';
    const sides = isEquality(test) || isPrefix ? descendants(test).filter(({ parent }) => parent === test) : [];
    const path = sides.map((side) => constantTextOf(program, side)).find((text) => text?.startsWith('/'));
    if (path === undefined) continue;
    const exit = ts.findAncestor(
      test.parent,
      (outer) => !ts.isBinaryExpression(outer) || outer.operatorToken.getText() !== '||',
    )!;
    const isRequired =
      ts.isBinaryExpression(test) && test.operatorToken.getText().startsWith('!')
        ? ts.isIfStatement(exit) && exit.end <= node.pos && alwaysLeaves(exit.thenStatement)
        : guardedBy(test).some((code) => contains(code, node));
    if (isRequired) return { app: undefined, path: normalized(path), isPrefix, isPartial: isPrefix };
  }
  return undefined;
}

/** A call that gives an app, a router or a server of Node some code to run. */
interface Mount {
  call: ts.CallExpression;
  /** Undefined for `createServer`, which is its own app. */
  app: ts.Node | undefined;
  isPrefix: boolean;
}

/** More than this comes only of mounts that the analysis cannot tell apart. */
const MAX_ADDRESSES = 64;

class RouteScope {
  private readonly addressesByMount = new Map<Mount, Address[]>();
  private readonly mounts: Mount[];
  private readonly endpoints: Address[];
  /** The mounts that are given code with this node in it. */
  private readonly mountsOf = memoize((node: ts.Node): Mount[] => {
    const calls = new Set<ts.Node>(this.mounts.map((mount) => mount.call));
    const childrenOf = (parent: ts.Node): ts.Node[] => {
      const children: ts.Node[] = [];
      if (!calls.has(parent) && !ts.isTypeNode(parent) && !ts.isClassLike(parent))
        ts.forEachChild(parent, (child) => void (ts.isParameter(child) || children.push(child)));
      return children;
    };
    const hasNode = searchForIngredient(this.host.program, (found) => found === node, childrenOf);
    return this.mounts.filter(({ call }) => hasNode(call.arguments));
  });

  constructor(private readonly host: ServedHost) {
    const { program, nodes, entries } = host;
    const others = nodes.filter(ts.isCallExpression).flatMap((call): Mount[] => {
      if (/(^|\.)createServer$/.test(call.expression.getText()) && !program.flow.callees.has(call))
        return call.arguments.some((given) => program.flow.functionsOf(given).length > 0)
          ? [{ call, app: undefined, isPrefix: true }]
          : [];
      const method = methodCall(call);
      return method?.name === 'route' && call.arguments.length === 2
        ? [{ call, app: method.receiver, isPrefix: true }]
        : [];
    });
    const routes = routesOf(program).filter(({ call }) => host.has(call));
    this.mounts = [...routes.map(({ call, app, method }) => ({ call, app, isPrefix: method === 'use' })), ...others];
    const dispatches = dispatchesOf(host).map(({ call }) => call);
    this.endpoints = (dispatches.length > 0 ? dispatches : entries.map(({ call }) => call)).flatMap((call) =>
      this.addressesOf(call),
    );
  }

  isElsewhere(node: ts.Node): boolean {
    return this.addressesOf(node).every((address) => !this.endpoints.some((endpoint) => overlap(address, endpoint)));
  }

  private addressesOf(node: ts.Node): Address[] {
    const mounted = this.mountsOf(node).flatMap((mount) => this.addressesOfMount(mount));
    const paths = this.pathsTestedFor(node);
    // Within a mount that has a path, a tested path may be relative to it.
    return (mounted.length > 0 ? mounted : [ANYWHERE]).flatMap((address) =>
      address.path === '' && paths ? paths.map((tested) => ({ ...tested, app: address.app })) : address,
    );
  }

  private pathsTestedFor(start: ts.Node): Address[] | undefined {
    const { program } = this.host;
    return recurse<ts.Node, Address[] | undefined>(start, undefined, (node, pathsOf) => {
      const own = pathRequiredAt(program, node);
      if (own) return [own];
      const owner = ownerOf(node);
      const found = (program.flow.handedOut.has(owner) ? [] : callersOf(program, owner)).map(pathsOf);
      return found.length > 0 && !found.includes(undefined) ? unique(found.flatMap((paths) => paths!)) : undefined;
    });
  }

  /** Each mount is worked out once: a mount that is met again within its own parents may be anywhere. */
  private addressesOfMount(mount: Mount): Address[] {
    const known = this.addressesByMount.get(mount);
    if (known) return known;
    this.addressesByMount.set(mount, [ANYWHERE]);
    const found = this.traceMount(mount);
    const distinct = found.filter(
      (address, index) =>
        index ===
        found.findIndex(
          ({ app, path, isPrefix }) => app === address.app && path === address.path && isPrefix === address.isPrefix,
        ),
    );
    const addresses = distinct.length > MAX_ADDRESSES ? [ANYWHERE] : distinct;
    this.addressesByMount.set(mount, addresses);
    return addresses;
  }

  private traceMount(mount: Mount): Address[] {
    const { program } = this.host;
    const { call, app, isPrefix } = mount;
    if (!app) return [{ ...ANYWHERE, app: call }];
    const first = call.arguments[0]!;
    const isMiddleware = isPrefix && (call.arguments.length === 1 || program.flow.functionsOf(first).length > 0);
    const path = isMiddleware ? '' : (constantTextOf(program, first) ?? '*');
    const starts = startsOf(program, app);
    if (starts.length === 0) return [ANYWHERE];
    return starts.flatMap((made) => {
      const name = isInvocation(made) ? made.expression.getText() : '';
      const parents = this.mountsOf(made).filter((other) => other !== mount);
      const isApp = /^(express|createMcp\w+App|[fF]astify|Hono)$/.test(name);
      if (parents.length === 0) return isApp ? addressAt(made, path, isPrefix) : ANYWHERE;
      return parents
        .flatMap((parent) => this.addressesOfMount(parent).map((outer) => ({ parent, outer })))
        .map(({ parent, outer }) => {
          const isRouter = isApp || /\bRouter$/.test(name);
          const isExact =
            isRouter &&
            parent.isPrefix &&
            /^[^:*{(?]*$/.test(
              constantTextOf(program, parent.call.arguments[0]) ?? (parent.call.arguments.length === 1 ? '' : '*'),
            );
          return isExact ? addressAt(outer.app, outer.path + path, isPrefix) : { ...outer, isPrefix: true };
        });
    });
  }
}

const routeScopeOf = memoize((host: ServedHost) => new RouteScope(host));

/** True only where the code shows that no request to an MCP endpoint meets the node. */
export const isOffMcpRoutes = (host: ServedHost, node: ts.Node): boolean => routeScopeOf(host).isElsewhere(node);
