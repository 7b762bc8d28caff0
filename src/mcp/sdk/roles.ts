// The kinds of value that the SDK makes or hands to a handler.
import { Value } from '../../analysis/flow/cells.js';
import type { Flow } from '../../analysis/flow/flow.js';
import { isV1 } from './routes.js';

export type Role =
  | 'mcp-server'
  /** The low-level `Server`. The one inside an `McpServer` has that as its `owner`. */
  | 'server'
  | 'client'
  /** `path` holds the name of its class. */
  | 'transport'
  /** A member of a modelled value: `owner`, and the name in `path`. */
  | 'member'
  /** What `registerTool` and its kin return. `owner` is the server, and `path` holds the kind. */
  | 'registered'
  | 'context'
  /** What `flatContext` returns. */
  | 'flat-context'
  /** What `withFlatContext` returns. */
  | 'flat-handler'
  /** The arguments, request or URI that a handler gets from the client. */
  | 'payload'
  /** The `get` of a server's private `_requestHandlers`. */
  | 'handler-lookup'
  /** One of the SDK's handler types, or a handler that its `owner` stored. `path` holds the position of the context. */
  | 'callback-type'
  /** Such a type, once it takes the flat context. */
  | 'flat-callback-type'
  | 'zod-shape'
  | 'zod-schema'
  /** What `fromZod3` and its kin return. */
  | 'adapted-schema'
  | 'annotations'
  | 'tool-result';

export const hasRole = (value: Value, ...roles: Role[]): boolean => roles.includes(value.role as Role);

export const isServer = (value: Value): boolean => hasRole(value, 'mcp-server', 'server');

export const isV1Object = (value: Value): boolean =>
  isV1(value.module) && (isServer(value) || hasRole(value, 'client'));

/** `McpServer.prototype` or `Server.prototype`. */
export const isV1Prototype = ({ kind, module, path }: Value): boolean =>
  kind === 'external' && isV1(module) && /^(Mcp)?Server\.prototype$/.test(path.join('.'));

/** One value for each role, module, path and anchor. */
export function modelled(
  flow: Flow,
  role: Role,
  details: Partial<Pick<Value, 'node' | 'module' | 'path' | 'owner'>> = {},
): Value {
  const { node, module, path, owner } = details;
  return flow.intern(
    node ?? owner ?? role,
    `${role} ${module} ${path?.join()}`,
    () => new Value('modelled', { role, ...details }),
  );
}

/** The instance that the user made: the `McpServer` around a low-level server, if there is one. */
export const outerServerOf = (server: Value): Value => server.owner ?? server;

export const isZod = (module: string | undefined): boolean => module !== undefined && /^zod($|\/)/.test(module);
