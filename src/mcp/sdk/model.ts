// What the flow analysis is told about both SDKs, and about the helpers that an earlier run left.
import { invoke } from '../../analysis/flow/calls.js';
import { GLOBAL, ANY_KEY, type Cell, type Value } from '../../analysis/flow/cells.js';
import type { Call, Flow, Model } from '../../analysis/flow/flow.js';
import { read } from '../../analysis/flow/members.js';
import { annotationOf } from '../../analysis/flow/types.js';
import type { Load } from '../../analysis/loads.js';
import { isTestRunner } from '../../analysis/test-files.js';
import type { Project } from '../../engine/project.js';
import { ts } from '../../engine/syntax/compiler.js';
import { fileOf, isInvocation, keyOf, literalText, parametersOf } from '../../engine/syntax/nodes.js';
import { bindingOf } from '../../engine/syntax/scopes.js';
import { HELPERS, hasHelperName, isHelperModule, isWrappingHelper } from '../helper-module.js';
import { moduleGraphOf } from '../module-graph.js';
import { appMethodOf } from './ext-apps.js';
import { isFrameworkOnV1 } from './framework-releases.js';
import { AGENTS_MCP, hostNameOf, isMcpHandler } from './frameworks.js';
import {
  KIND_OF_METHOD,
  TASK_WRAPPERS,
  callFlatHandler,
  callWithContext,
  contextPositions,
  optionOf,
  type HandlerSite,
} from './handlers.js';
import { callInternal, fillInternal, memberOfInternal } from './internals-model.js';
import { isAddedMember } from './member-names.js';
import { methodWrapperAround, methodWrapperAt, type MethodWrapper } from './method-wrappers.js';
import { handlerIn } from './overloads.js';
import { hasRole, isZod, modelled, type Role } from './roles.js';
import { SERVER, V1, isSdk, isV1, routesOf } from './routes.js';
import { isSentryWrapper } from './telemetry.js';

const CLASSES = new Map<string, Role>([
  ['McpServer', 'mcp-server'],
  ['Server', 'server'],
  ['Client', 'client'],
]);

const TYPES = new Map<string, Role>([
  ...CLASSES,
  ['RequestHandlerExtra', 'context'],
  ['ServerContext', 'context'],
  ['ClientContext', 'context'],
  ['BaseContext', 'context'],
  ['FlatContext', 'flat-context'],
  ['FlatCallback', 'flat-callback-type'],
  ['ZodRawShapeCompat', 'zod-shape'],
  ['AnySchema', 'zod-schema'],
  ['AnyObjectSchema', 'zod-schema'],
  ['ToolAnnotations', 'annotations'],
  ['CallToolResult', 'tool-result'],
]);

const CONTEXT_POSITION = new Map([
  ['ToolCallback', 1],
  ['PromptCallback', 1],
  ['ListResourcesCallback', 0],
  ['ReadResourceCallback', 1],
  ['ReadResourceTemplateCallback', 2],
]);

/** A project that release 0.1 migrated may hold `looselyTyped`. */
const isPassedThrough = (name: string): boolean =>
  [
    'completable',
    'unlessModern',
    'logsOf',
    'ifConnected',
    'onListen',
    'afterListen',
    'looselyTyped',
    'throughApps',
    'withTaskResults',
  ].includes(name) || isWrappingHelper(name);

const SCHEMA_ADAPTERS = new Set([
  'adaptGeneric',
  'asPromptSchema',
  'asSchema',
  'fromAnyZod3',
  'fromClosedZod3',
  'fromJsonSchema',
  'fromShape',
  'fromZod3',
  'fromZod3Prompt',
  'fromZod4',
]);

/** Release 0.1 wrote the last two. */
export const CONFIG_ADAPTERS = new Set(['adaptSchemas', 'withZod3Schemas', 'withZod4Schemas']);

const FACTORY_CALLERS = new Set([
  'serveStdio',
  'serveStdioWithSubscriptions',
  'serveStdioWithListens',
  'createCallerHandler',
  'createListenHandler',
  'createMcpHandler',
  'createJsonHandler',
  'createListeningHandler',
  'createHttpHandler',
  'connectHttp',
]);

const sdkNameOf = ({ kind, module, path }: Value): string | undefined =>
  kind === 'external' && (isSdk(module) || module === HELPERS) ? path.at(-1) : undefined;

const isOfTestRunner = ({ kind, module, path }: Value): boolean =>
  kind === 'external' && (isTestRunner(module) || (module === GLOBAL && /^(jest|vi|expect)$/.test(path[0] ?? '')));

/** Whether a type of the user's own spells out the members of the context, where the SDK's type would do. */
const describesItself = (types: readonly Value[]): boolean =>
  types.some(
    ({ kind, declared, members }) => kind === 'shape' && (declared.size > 0 || members.get(ANY_KEY)?.sources.size),
  ) && !types.some((type) => hasRole(type, 'context') || type.declared.has('mcpReq') || type.declared.has('http'));

export class SdkModel implements Model {
  readonly handlerSites: (HandlerSite & { cell: Cell })[] = [];
  /** Arguments that put a context in a parameter whose type describes it as SDK v1 had it. */
  readonly structuralArguments = new Set<ts.Node>();
  /** The servers that `mcp-handler` builds. The node of each is the call of its `createMcpHandler`. */
  readonly hostedServers = new Set<Value>();

  constructor(private readonly project: Project) {}

  targetsOf(load: Load): readonly string[] {
    return moduleGraphOf(this.project).targetsOf(load);
  }

  modelledModuleOf(load: Load): string | undefined {
    const targets = this.targetsOf(load).map((file) => this.project.sources.get(file));
    const isHelpers =
      load.module?.startsWith('.') &&
      hasHelperName(load.module) &&
      targets.every((source) => source && isHelperModule(source));
    return isHelpers ? HELPERS : undefined;
  }

  inTest(node: ts.Node): boolean {
    return moduleGraphOf(this.project).isTest(fileOf(node));
  }

  canBeFaked(value: Value): boolean {
    return hasRole(
      value,
      'mcp-server',
      'server',
      'client',
      'transport',
      'registered',
      'context',
      'flat-context',
      'member',
    );
  }

  exports(module: string, name: string): boolean | undefined {
    return isV1(module) ? routesOf(module).has(name) : undefined;
  }

  construct(flow: Flow, external: Value, node: ts.Node): Value | undefined {
    const [name = '', module] = [sdkNameOf(external), external.module!];
    const role = CLASSES.get(name);
    if (role) return modelled(flow, role, { node, module });
    // Its `env` and `props` come from the platform, as they did, and are no helper's doing.
    if (module === HELPERS && name.endsWith('Agent')) return flow.opaque(AGENTS_MCP);
    if (name.endsWith('Transport')) return modelled(flow, 'transport', { node, module, path: [name] });
    if (name !== 'ResourceTemplate') return undefined;
    const options = ts.isNewExpression(node) ? node.arguments?.[1] : undefined;
    if (options) {
      const { handler, cell } = optionOf(flow, options, 'list');
      this.addHandler(flow, { handler, positions: [0], owner: undefined, module }, cell);
    }
    return modelled(flow, 'member', { node, module, path: [name] });
  }

  declared(flow: Flow, external: Value, node: ts.Node): Value | undefined {
    const module = external.module!;
    if (isZod(module)) {
      const name = external.path.at(-1) ?? '';
      return /^\$?(Any)?Zod/.test(name)
        ? modelled(flow, /Shape$/.test(name) ? 'zod-shape' : 'zod-schema', { module })
        : undefined;
    }
    const name = sdkNameOf(external) ?? '';
    const role = TYPES.get(name);
    if (role) return modelled(flow, role, { module });
    if (name === 'ResourceTemplate') return modelled(flow, 'member', { module, path: [name] });
    if (/^Registered(Tool|Prompt|Resource)/.test(name))
      return modelled(flow, 'registered', { module, path: [/Tool|Prompt|Resource/.exec(name)![0].toLowerCase()] });
    if (!CONTEXT_POSITION.has(name)) return undefined;
    const [schema] = (node as ts.NodeWithTypeArguments).typeArguments ?? [];
    const lacksSchema = /^(Tool|Prompt)/.test(name) && (!schema || schema.getText() === 'undefined');
    return modelled(flow, 'callback-type', { module, path: [String(lacksSchema ? 0 : CONTEXT_POSITION.get(name))] });
  }

  member(flow: Flow, owner: Value, key: string): Value | undefined {
    const module = owner.module!;
    if (hasRole(owner, 'payload')) return owner;
    if (hasRole(owner, 'mcp-server') && key === 'server') return modelled(flow, 'server', { owner, module });
    if (hasRole(owner, 'zod-schema'))
      return key === 'shape' ? modelled(flow, 'zod-shape', { module }) : flow.opaque(isZod(module) ? module : 'zod');
    const hasMembers =
      hasRole(owner, 'mcp-server', 'server', 'client', 'transport', 'registered', 'context', 'flat-context') ||
      owner.path[0] === 'mcpReq';
    return hasMembers
      ? fillInternal(flow, modelled(flow, 'member', { owner, module, path: [key] }))
      : memberOfInternal(flow, owner, key);
  }

  keepsWritten(owner: Value, key: string): boolean {
    return isAddedMember(owner, key);
  }

  describesWrite(target: ts.Node): boolean {
    return methodWrapperAt(target) !== undefined;
  }

  call(flow: Flow, callee: Value, call: Call): boolean {
    if (callInternal(flow, callee, call)) return true;
    if (hasRole(callee, 'flat-handler')) callFlatHandler(flow, callee.node as ts.CallExpression, call);
    else if (hasRole(callee, 'member') && callee.owner) this.callMethod(flow, callee.owner, callee.path[0]!, call);
    else if (hasRole(callee, 'callback-type', 'flat-callback-type'))
      flow.add(call.result, modelled(flow, 'tool-result'));
    else if (!isOfTestRunner(callee)) return this.callFunction(flow, callee, call);
    // A mock stands for nothing but the function or the value that it is made from.
    else if (/^(fn|mocked)$/.test(callee.path.at(-1) ?? '')) flow.link(call.argument(0), call.result);
    return true;
  }

  conform(flow: Flow, fn: Value, type: Value): void {
    if (hasRole(type, 'callback-type'))
      callWithContext(
        flow,
        { handler: fn.node!, positions: [Number(type.path[0])], owner: undefined, module: type.module! },
        flow.holding(fn),
      );
  }

  admits(flow: Flow, argument: Value, parameter: ts.ParameterDeclaration, call: Call): boolean {
    if (
      !hasRole(argument, 'context') ||
      !describesItself(flow.valuesOf(annotationOf(parameter)!)) ||
      !isInvocation(call.node)
    )
      return true;
    const written = call.node.arguments?.[parametersOf(parameter.parent).indexOf(parameter)];
    if (!written || !(bindingOf(written) || keyOf(written)) || !flow.cell(written).values.has(argument)) return true;
    this.structuralArguments.add(written);
    flow.add(flow.cell(parameter), modelled(flow, 'flat-context'));
    return false;
  }

  addHandler(flow: Flow, site: HandlerSite, cell: Cell = flow.cell(site.handler)): void {
    this.handlerSites.push({ ...site, cell });
    callWithContext(flow, site, cell);
  }

  private callFunction(flow: Flow, callee: Value, call: Call): boolean {
    const [name = '', path] = [sdkNameOf(callee), callee.path.join('.')];
    if (isPassedThrough(name) || isSentryWrapper(callee)) flow.link(call.argument(0), call.result);
    else if (/^(whole(Request|Notification)|legacyTaskRequest)$/.test(name)) flow.link(call.argument(2), call.result);
    else if (name === 'callListedTool' || /CallToolResultSchema\.parse$/.test(path))
      flow.add(call.result, modelled(flow, 'tool-result'));
    else if (name === 'lateBound' && isInvocation(call.node))
      read(flow, call.argument(0), literalText(call.node.arguments?.[1]), call.result);
    else if (name === 'flatContext') flow.add(call.result, modelled(flow, 'flat-context'));
    else if (name === 'withFlatContext' || TASK_WRAPPERS.includes(name))
      flow.add(call.result, modelled(flow, 'flat-handler', { node: call.node }));
    else if (SCHEMA_ADAPTERS.has(name)) flow.add(call.result, modelled(flow, 'adapted-schema'));
    else if (CONFIG_ADAPTERS.has(name)) flow.link(call.argument(0), call.result);
    else if (FACTORY_CALLERS.has(name)) invoke(flow, call.argument(0), flow.callOf(call.node, []));
    else if (isMcpHandler(callee.module) && hostNameOf(callee) === 'createMcpHandler') this.host(flow, callee, call);
    else if (appMethodOf(callee)) this.registerApp(flow, appMethodOf(callee)!, call);
    else return name === 'serveInstance';
    return true;
  }

  private host(flow: Flow, { module }: Value, { node, result, argument, isCallback }: Call): void {
    flow.add(result, flow.opaque(module!));
    if (isCallback) return;
    const sdk = isFrameworkOnV1(this.project, fileOf(node), module) ? V1 : SERVER;
    const server = modelled(flow, 'mcp-server', { node, module: sdk });
    this.hostedServers.add(server);
    invoke(flow, argument(0), flow.callOf(node, [flow.holding(server)]));
  }

  /** The callers' handlers have sites of their own, so here they are only functions that take the context. */
  private addWrapper(flow: Flow, { method, handlerReads, replacements }: MethodWrapper, owner: Value): void {
    const [module, positions] = [owner.module!, method === 'setRequestHandler' ? [1] : [0, 1]];
    const given = modelled(flow, 'callback-type', { module, path: ['1', 'wrapped'] });
    for (const handler of handlerReads) flow.add(flow.cell(handler), given);
    for (const handler of replacements) this.addHandler(flow, { handler, positions, owner, module });
  }

  private registerApp(flow: Flow, method: string, call: Call): void {
    flow.on(call.argument(0), (given) => {
      for (const server of flow.lineageOf(flow.holding(given)))
        if (hasRole(server, 'mcp-server')) this.callMethod(flow, server, method, call, 1);
    });
  }

  /** The method's own arguments start at `first`. */
  private callMethod(flow: Flow, owner: Value, name: string, call: Call, first = 0): void {
    const { node, result, isCallback, argument } = call;
    const module = owner.module!;
    const handler = !isCallback && ts.isCallExpression(node) ? node.arguments.at(-1) : undefined;
    if (!handler) return;
    const kind = hasRole(owner, 'mcp-server') ? KIND_OF_METHOD.get(name) : undefined;
    const wrapper = kind || name === 'setRequestHandler' ? methodWrapperAround(node) : undefined;
    if (kind) flow.add(result, modelled(flow, 'registered', { owner, module, path: [kind] }));
    if (wrapper) {
      if (node === wrapper.calls[0]) this.addWrapper(flow, wrapper, owner);
    } else if (kind) {
      flow.later(() =>
        this.addHandler(flow, {
          handler: handlerIn(flow, node as ts.CallExpression),
          positions: contextPositions(
            flow,
            name,
            node as ts.CallExpression,
            (node as ts.CallExpression).arguments[first + 1],
          ),
          owner,
          module,
        }),
      );
    } else if (name === 'setRequestHandler') this.addHandler(flow, { handler, positions: [1], owner, module });
    else if (name === 'setNotificationHandler') this.addHandler(flow, { handler, positions: [], owner, module });
    else if (name === 'callTool') flow.add(result, modelled(flow, 'tool-result'));
    else if (name === 'request')
      flow.on(argument(1), (schema) => {
        if (sdkNameOf(schema)?.endsWith('CallToolResultSchema')) flow.add(result, modelled(flow, 'tool-result'));
      });
    else if (name === 'update' && hasRole(owner, 'registered')) {
      const callback = optionOf(flow, handler, 'callback');
      this.addHandler(
        flow,
        { handler: callback.handler, positions: owner.path[0] === 'resource' ? [1, 2] : [0, 1], owner, module },
        callback.cell,
      );
    }
  }
}
