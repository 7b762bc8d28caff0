// Where each v1 export lives in v2.
import { packageNameOf } from '../../engine/manifest.js';
import { V1_EXPORTS } from './v1-exports.js';

export const SCOPE = '@modelcontextprotocol';
export const V1 = `${SCOPE}/sdk`;
export const SERVER = `${SCOPE}/server`;
export const SERVER_STDIO = `${SCOPE}/server/stdio`;
export const CLIENT = `${SCOPE}/client`;

/** The v2 packages, each at the version that the migration is tested against. */
export const V2_VERSIONS: Readonly<Record<string, string>> = {
  [CLIENT]: '2.6.0',
  [`${SCOPE}/core`]: '2.6.0',
  [`${SCOPE}/express`]: '2.0.2',
  [`${SCOPE}/node`]: '2.1.2',
  [SERVER]: '2.6.0',
  [`${SCOPE}/server-legacy`]: '2.5.0',
};

export const isV1 = (module: string | undefined): boolean => module !== undefined && packageNameOf(module) === V1;

export const isV2 = (module: string | undefined): boolean =>
  module !== undefined && Object.hasOwn(V2_VERSIONS, packageNameOf(module));

export const isSdk = (module: string | undefined): boolean =>
  module?.startsWith(SCOPE) === true && (isV1(module) || isV2(module));

const MODULE_ALIASES = new Map([
  ['server', 'server/index'],
  ['client', 'client/index'],
  ['validation', 'validation/index'],
  ['validation/ajv', 'validation/ajv-provider'],
  ['validation/cfworker', 'validation/cfworker-provider'],
  ['spec.types', 'types'],
]);

/** `server/mcp`, however the specifier spells it. */
export function v1ModuleOf(specifier: string): string {
  const module = specifier
    .slice(V1.length + 1)
    .replace(/^dist\/((esm|cjs)\/)?/, '')
    .replace(/\.(js|d\.ts)$/, '');
  if (module.startsWith('experimental')) return 'types';
  return MODULE_ALIASES.get(module) ?? module;
}

const RENAMES = new Map([
  ['types McpError', 'ProtocolError'],
  ['types ErrorCode', 'ProtocolErrorCode'],
  ['types JSONRPCError', 'JSONRPCErrorResponse'],
  ['types JSONRPCErrorSchema', 'JSONRPCErrorResponseSchema'],
  ['types isJSONRPCError', 'isJSONRPCErrorResponse'],
  // v2 reuses this name for a guard that accepts errors too.
  ['types isJSONRPCResponse', 'isJSONRPCResultResponse'],
  ['types ResourceReference', 'ResourceTemplateReference'],
  ['types ResourceReferenceSchema', 'ResourceTemplateReferenceSchema'],
  ['types ResourceTemplate', 'ResourceTemplateType'],
  ['client/streamableHttp StreamableHTTPError', 'SdkHttpError'],
  ['server/streamableHttp StreamableHTTPServerTransport', 'NodeStreamableHTTPServerTransport'],
  ['shared/protocol RequestHandlerExtra', 'ServerContext'],
]);

/** Exports that v2 removed or gave another meaning, and that the helper module provides under the same name. */
const KEPT_BY_HELPERS = new Set([
  'AnySchema',
  'AnyObjectSchema',
  'ZodRawShapeCompat',
  'SchemaInput',
  'SchemaOutput',
  'ShapeOutput',
  'IsomorphicHeaders',
  'RequestInfo',
  'RequestTaskStore',
  'BaseToolCallback',
  'ToolCallback',
  'PromptCallback',
]);

export interface Route {
  /** An entry point under the npm scope, `either`, `helpers` or `none`. */
  home: string;
  name: string;
  isType: boolean;
}

const ROUTES = new Map<string, Map<string, Route>>();
for (const { module, home, values = '', types = '' } of V1_EXPORTS) {
  const routes = ROUTES.get(module) ?? new Map<string, Route>();
  ROUTES.set(module, routes);
  for (const [names, isType] of [
    [values, false],
    [types, true],
  ] as const)
    for (const name of names.match(/\S+/g) ?? [])
      routes.set(name, {
        home: KEPT_BY_HELPERS.has(name) ? 'helpers' : home,
        name: RENAMES.get(`${module} ${name}`) ?? name,
        isType,
      });
}

export const isExperimental = (specifier: string): boolean => isV1(specifier) && specifier.includes('/experimental');

/** The modules under `experimental/` export the protocol's types again, beside their own. */
const EXPERIMENTAL_ROUTES = new Map([
  ...ROUTES.get('types')!,
  ...'BaseToolCallback TaskStore CreateTaskOptions CreateTaskRequestHandlerExtra TaskRequestHandlerExtra isTerminal'
    .split(' ')
    .map((name): [string, Route] => [name, { home: 'helpers', name, isType: name !== 'isTerminal' }]),
]);

/** The exports of a v1 module, by their v1 names. */
export const routesOf = (specifier: string): ReadonlyMap<string, Route> =>
  isExperimental(specifier) ? EXPERIMENTAL_ROUTES : (ROUTES.get(v1ModuleOf(specifier)) ?? new Map());

/** The method that each of v1's request and notification schemas stood for. */
export const METHOD_OF_SCHEMA: ReadonlyMap<string, string> = new Map([
  ['CallToolRequestSchema', 'tools/call'],
  ['CompleteRequestSchema', 'completion/complete'],
  ['CreateMessageRequestSchema', 'sampling/createMessage'],
  ['ElicitRequestSchema', 'elicitation/create'],
  ['GetPromptRequestSchema', 'prompts/get'],
  ['InitializeRequestSchema', 'initialize'],
  ['ListPromptsRequestSchema', 'prompts/list'],
  ['ListResourcesRequestSchema', 'resources/list'],
  ['ListResourceTemplatesRequestSchema', 'resources/templates/list'],
  ['ListRootsRequestSchema', 'roots/list'],
  ['ListToolsRequestSchema', 'tools/list'],
  ['PingRequestSchema', 'ping'],
  ['ReadResourceRequestSchema', 'resources/read'],
  ['SetLevelRequestSchema', 'logging/setLevel'],
  ['SubscribeRequestSchema', 'resources/subscribe'],
  ['UnsubscribeRequestSchema', 'resources/unsubscribe'],
  ['CancelledNotificationSchema', 'notifications/cancelled'],
  ['ElicitationCompleteNotificationSchema', 'notifications/elicitation/complete'],
  ['InitializedNotificationSchema', 'notifications/initialized'],
  ['LoggingMessageNotificationSchema', 'notifications/message'],
  ['ProgressNotificationSchema', 'notifications/progress'],
  ['PromptListChangedNotificationSchema', 'notifications/prompts/list_changed'],
  ['ResourceListChangedNotificationSchema', 'notifications/resources/list_changed'],
  ['ResourceUpdatedNotificationSchema', 'notifications/resources/updated'],
  ['RootsListChangedNotificationSchema', 'notifications/roots/list_changed'],
  ['ToolListChangedNotificationSchema', 'notifications/tools/list_changed'],
]);
