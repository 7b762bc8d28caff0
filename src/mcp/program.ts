// The analysed project: its flow of values, and the lookups that every other fact starts from.
import { getOrCreate, groupBy, memoize, unique } from '../engine/collections.js';
import type { Project } from '../engine/project.js';
import { ts } from '../engine/syntax/compiler.js';
import {
  fileOf,
  invocationOf,
  isAssignment,
  isInvocation,
  keyOf,
  methodCall,
  outermost,
  unwrap,
  type Access,
  type Invocation,
} from '../engine/syntax/nodes.js';
import { nodesOf, nodesOfAll } from '../engine/syntax/parse.js';
import type { Analysed } from '../analysis/analysed.js';
import type { Value } from '../analysis/flow/cells.js';
import type { Flow, Read } from '../analysis/flow/flow.js';
import { solve, solveNextStage } from '../analysis/flow/solve.js';
import { inlinedHelpersOf } from './helper-inlined.js';
import { HELPERS } from './helper-module.js';
import { moduleGraphOf, type ModuleGraph } from './module-graph.js';
import { KIND_OF_METHOD } from './sdk/handlers.js';
import { SdkModel } from './sdk/model.js';
import { hasRole, modelled, type Role } from './sdk/roles.js';
import { SERVER, V1, isSdk, isV1 } from './sdk/routes.js';

/** A call of a method of one of the SDK's objects. */
export interface SdkCall {
  call: ts.CallExpression;
  /** What is called. */
  access: ts.Expression;
  receiver: ts.Expression;
  name: string;
  owners: Value[];
}

const invocationsIn = memoize((source: ts.SourceFile) => nodesOf(source).filter(isInvocation));

const membersIn = memoize((source: ts.SourceFile) =>
  groupBy(
    nodesOf(source).filter(
      (node) => ts.isMethodDeclaration(node) || ts.isPropertyAssignment(node) || ts.isPropertyDeclaration(node),
    ),
    keyOf,
  ),
);

const LOW_LEVEL_REGISTRATIONS = ['setRequestHandler', 'setNotificationHandler'];

export class Program implements Analysed {
  readonly graph: ModuleGraph;
  readonly model: SdkModel;
  readonly invocations: readonly Invocation[];
  private readonly sources: readonly ts.SourceFile[];
  private readonly solved: Flow;
  private allNodes: readonly ts.Node[] | undefined;
  private callsBySdkName: Map<string | undefined, ts.CallExpression[]> | undefined;
  private readonly declaredMethods = new Map<string, boolean>();

  /** Without `sources`, it analyses the code around the SDK, and builds on the previous stage. */
  constructor(
    readonly project: Project,
    sources?: readonly ts.SourceFile[],
  ) {
    this.graph = moduleGraphOf(project);
    this.model = new SdkModel(project);
    this.sources = sources ?? this.graph.sdkSources;
    this.invocations = this.sources.flatMap(invocationsIn);
    const loading = (isLoaded: boolean): ts.SourceFile[] =>
      this.sources.filter(({ fileName }) => this.graph.loadsSdk(fileName) === isLoaded);
    this.solved = sources
      ? solve(project, sources, this.model)
      : solveNextStage(project, loading(false), loading(true), this.model);
    this.nameInlinedHelpers();
    this.assumeServers();
    this.followFallbackHandlers();
  }

  get flow(): Flow {
    if (this.solved.model !== this.model) throw new Error('a fact was asked of an earlier stage');
    return this.solved;
  }

  get nodes(): readonly ts.Node[] {
    return (this.allNodes ??= nodesOfAll(this.sources));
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
    return keys.flatMap((key) => this.flow.readsOf(key));
  }

  /** The name of the SDK export, or of the helper, that an expression stands for. */
  sdkNameOf(node: ts.Node): string | undefined {
    return this.flow
      .valuesOfKind('external', node)
      .find(({ module }) => isSdk(module) || module === HELPERS)
      ?.path.join('.');
  }

  /** The same, for an export of SDK v1 alone. */
  v1NameOf(node: ts.Node): string | undefined {
    return this.flow
      .valuesOfKind('external', node)
      .find(({ module }) => isV1(module))
      ?.path.join('.');
  }

  callsOfFunction(name: string): ts.CallExpression[] {
    this.callsBySdkName ??= groupBy(this.invocations.filter(ts.isCallExpression), ({ expression }) =>
      this.sdkNameOf(expression),
    );
    return [...(this.callsBySdkName.get(name) ?? [])];
  }

  callsOfMethod(names: Iterable<string>, ...roles: Role[]): (SdkCall & { access: Access })[] {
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
    return getOrCreate(this.declaredMethods, name, () =>
      this.sources
        .flatMap((source) => (this.inTest(source) ? [] : (membersIn(source).get(name) ?? [])))
        .some(
          (member) =>
            ts.isMethodDeclaration(member) ||
            (member.initializer !== undefined && this.flow.functionsOf(member.initializer).length > 0),
        ),
    );
  }

  /** Nothing that the analysis can see is called here. */
  isUnresolved(callee: ts.Node): boolean {
    return this.flow
      .valuesOf(callee)
      .every(
        ({ kind, node }) => kind === 'primitive' || (kind === 'function' && !(node as ts.FunctionLikeDeclaration).body),
      );
  }

  /** A helper that an earlier run wrote into a file is known as if it came from the helper module. */
  private nameInlinedHelpers(): void {
    for (const [name, copy] of this.sources.flatMap((source) => [...inlinedHelpersOf(source)]))
      this.flow.add(this.flow.cell(copy), this.flow.external(HELPERS, [name]));
    this.flow.settle();
  }

  /** A registration on a value whose origin is lost, as in an exported JavaScript function, is still one. */
  private assumeServers(): void {
    const calls = this.readsOf(...LOW_LEVEL_REGISTRATIONS, ...KIND_OF_METHOD.keys()).flatMap(
      ({ node }) => methodCall(invocationOf(node) ?? node) ?? [],
    );
    for (const { call, receiver, access, name } of calls) {
      const role = KIND_OF_METHOD.has(name) ? 'mcp-server' : 'server';
      if (call.arguments.length < 2 || !this.isUnresolved(access) || this.declaresMethod(name) || this.inTest(call))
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
    for (const { node, receiver } of this.readsOf('fallbackRequestHandler')) {
      const { parent } = outermost(node);
      if (!isAssignment(parent) || unwrap(parent.left) !== node) continue;
      for (const owner of this.withRole(receiver, 'server', 'client'))
        this.model.addHandler(this.flow, { handler: parent.right, positions: [1], owner, module: owner.module! });
    }
    this.flow.settle();
  }
}

export const programOf = memoize((project: Project) => new Program(project));
