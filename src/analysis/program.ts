// The analysed project: its flow of values, and the lookups that every other fact starts from.
import { groupBy, memoize, unique } from '../engine/collections.js';
import type { Project } from '../engine/project.js';
import { ts } from '../engine/syntax/compiler.js';
import {
  fileOf,
  isAccess,
  isAssignment,
  isInvocation,
  keyOf,
  methodCall,
  unwrap,
  type Access,
} from '../engine/syntax/nodes.js';
import { nodesOfAll } from '../engine/syntax/parse.js';
import type { Value } from './flow/cells.js';
import type { Flow, Read } from './flow/flow.js';
import { solve } from './flow/solve.js';
import { HELPERS } from './helper-module.js';
import { moduleGraphOf, type ModuleGraph } from './module-graph.js';
import { SdkModel } from './sdk/model.js';
import { hasRole, modelled, type Role } from './sdk/roles.js';
import { SERVER, V1, isSdk, isV1 } from './sdk/routes.js';

/** A call of a method of one of the SDK's objects. */
export interface SdkCall {
  call: ts.CallExpression;
  access: Access;
  receiver: ts.Expression;
  name: string;
  owners: Value[];
}

export class Program {
  readonly graph: ModuleGraph;
  readonly model: SdkModel;
  readonly flow: Flow;
  readonly nodes: readonly ts.Node[];
  readonly invocations: readonly (ts.CallExpression | ts.NewExpression)[];
  private methodNames: Set<string | undefined> | undefined;
  private readonly readsByKey: Map<string, Read[]>;

  constructor(
    readonly project: Project,
    sources = moduleGraphOf(project).sdkSources,
  ) {
    this.graph = moduleGraphOf(project);
    this.model = new SdkModel(project);
    this.nodes = nodesOfAll(sources);
    this.invocations = this.nodes.filter(isInvocation);
    this.flow = solve(project, sources, this.model);
    this.assumeServers();
    this.followFallbackHandlers();
    this.readsByKey = groupBy(this.flow.reads, ({ key }) => key);
  }

  inTest(node: ts.Node): boolean {
    return this.graph.isTest(fileOf(node));
  }

  /** Whether SDK objects can pass between the file of `near` and that of `node`. */
  inGroupOf(near: ts.Node, node: ts.Node): boolean {
    return this.graph.groupOf(fileOf(near)).includes(fileOf(node));
  }

  /** The values of an expression that have one of the roles, a subclass's included. */
  withRole(node: ts.Node | Read['receiver'], ...roles: Role[]): Value[] {
    return this.flow.lineageOf(node).filter((value) => hasRole(value, ...roles));
  }

  readsOf(...keys: string[]): Read[] {
    return keys.flatMap((key) => this.readsByKey.get(key) ?? []);
  }

  /** The name of the SDK export, or of the helper, that an expression stands for. */
  sdkNameOf(node: ts.Node): string | undefined {
    return this.flow
      .valuesOf(node)
      .find(({ kind, module }) => kind === 'external' && (isSdk(module) || module === HELPERS))
      ?.path.join('.');
  }

  /** The same, for an export of SDK v1 alone. */
  v1NameOf(node: ts.Node): string | undefined {
    return this.flow
      .valuesOf(node)
      .find(({ kind, module }) => kind === 'external' && isV1(module))
      ?.path.join('.');
  }

  callsOfFunction(name: string): ts.CallExpression[] {
    return this.invocations.filter(ts.isCallExpression).filter(({ expression }) => this.sdkNameOf(expression) === name);
  }

  callsOfMethod(names: Iterable<string>, ...roles: Role[]): SdkCall[] {
    return this.readsOf(...names)
      .flatMap(({ node }) => {
        const found = methodCall(ts.findAncestor(node.parent, ts.isCallExpression) ?? node);
        const owners = unique(
          this.flow
            .valuesOf(node)
            .flatMap((value) =>
              hasRole(value, 'member') && value.owner && hasRole(value.owner, ...roles) ? value.owner : [],
            ),
        );
        return found?.access === node && owners.length > 0 ? [{ ...found, owners }] : [];
      })
      .sort((a, b) => a.call.pos - b.call.pos);
  }

  /** Whether any class or object of the project, outside tests, has a method of this name. */
  declaresMethod(name: string): boolean {
    this.methodNames ??= new Set(
      this.nodes
        .filter(
          (node) =>
            ts.isMethodDeclaration(node) ||
            ((ts.isPropertyAssignment(node) || ts.isPropertyDeclaration(node)) &&
              node.initializer &&
              this.flow.functionsOf(node.initializer).length > 0),
        )
        .filter((node) => !this.inTest(node))
        .map(keyOf),
    );
    return this.methodNames.has(name);
  }

  /** Nothing that the analysis can see is called here. */
  isUnresolved(callee: ts.Node): boolean {
    return this.flow
      .valuesOf(callee)
      .every(
        ({ kind, node }) => kind === 'primitive' || (kind === 'function' && !(node as ts.FunctionLikeDeclaration).body),
      );
  }

  /** A registration on a value whose origin is lost, as in an exported JavaScript function, is still one. */
  private assumeServers(): void {
    for (const { call, receiver, access, name } of this.invocations.flatMap((node) => methodCall(node) ?? [])) {
      const role = /^set(Request|Notification)Handler$/.test(name)
        ? 'server'
        : /^(tool|prompt|resource|register(Tool|Prompt|Resource))$/.test(name)
          ? 'mcp-server'
          : undefined;
      if (
        !role ||
        this.declaresMethod(name) ||
        call.arguments.length < 2 ||
        this.inTest(call) ||
        !this.isUnresolved(access)
      )
        continue;
      if (this.flow.functionsOf(call.arguments.at(-1)!).length === 0 && role !== 'server') continue;
      const modules = this.graph.groupOf(fileOf(call)).flatMap((file) => this.graph.modulesNamedBy(file));
      if (modules.some(isSdk))
        this.flow.add(
          this.flow.cell(receiver),
          modelled(this.flow, role, { module: this.graph.usesV1(fileOf(call)) ? V1 : SERVER }),
        );
    }
    this.flow.settle();
  }

  private followFallbackHandlers(): void {
    for (const { left, right } of this.nodes.filter(isAssignment)) {
      const target = unwrap(left);
      if (!isAccess(target) || keyOf(target) !== 'fallbackRequestHandler') continue;
      for (const owner of this.withRole(target.expression, 'server', 'client'))
        this.model.addHandler(this.flow, { handler: right, positions: [1], owner, module: owner.module! });
    }
    this.flow.settle();
  }
}

export const programOf = memoize((project: Project) => new Program(project));
