// Packages that build or host an MCP server for the user.
import { packageNameOf } from '../../engine/manifest.js';
import type { Value } from '../../analysis/flow/cells.js';
import { SCOPE } from './routes.js';

export const AGENTS = 'agents';
export const AGENTS_MCP = 'agents/mcp';
export const FIRST_AGENTS_ON_V2 = '0.20.0';
export const MCP_HANDLER = 'mcp-handler';
/** The earlier name of `mcp-handler`. */
export const MCP_ADAPTER = '@vercel/mcp-adapter';
export const HONO_MCP = '@hono/mcp';
export const EXT_APPS = `${SCOPE}/ext-apps`;

/** The first release for SDK v2, or else the latest one that was checked, and is on v1. */
export type Framework = { firstOnV2: string } | { latestOnV1: string };

export const FRAMEWORKS: ReadonlyMap<string, Framework> = new Map([
  [AGENTS, { firstOnV2: FIRST_AGENTS_ON_V2 }],
  [MCP_HANDLER, { firstOnV2: '2.0.0' }],
  [EXT_APPS, { firstOnV2: '2.0.0' }],
  ['@mastra/mcp', { firstOnV2: '2.0.0' }],
  ['@rekog/mcp-nest', { firstOnV2: '2.0.0' }],
  ['mcp-proxy', { firstOnV2: '6.7.0' }],
  ['xmcp', { firstOnV2: '1.1.2' }],
  [MCP_ADAPTER, { latestOnV1: '1.0.0' }],
  [HONO_MCP, { latestOnV1: '0.3.5' }],
  ['@smithery/sdk', { latestOnV1: '4.3.0' }],
  ['fastmcp', { latestOnV1: '4.20.16' }],
  ['litemcp', { latestOnV1: '0.9.0' }],
  ['mcp-framework', { latestOnV1: '0.2.22' }],
  ['workers-mcp', { latestOnV1: '0.0.13' }],
]);

/** Of these packages, only some entry points have to do with servers. */
const SERVING_MODULES = new Map([
  [AGENTS, [AGENTS_MCP, `${AGENTS_MCP}/server`]],
  [EXT_APPS, [`${EXT_APPS}/server`]],
]);

export const isFramework = (module: string | undefined): boolean =>
  module !== undefined &&
  FRAMEWORKS.has(packageNameOf(module)) &&
  (SERVING_MODULES.get(packageNameOf(module))?.includes(module) ?? true);

export const isMcpHandler = (module: string | undefined): boolean =>
  module !== undefined && [MCP_HANDLER, MCP_ADAPTER].includes(packageNameOf(module));

/** The frameworks whose servers are followed, and moved. */
export const isHost = (module: string | undefined): boolean =>
  isMcpHandler(module) || (isFramework(module) && packageNameOf(module!) === AGENTS);

/** The name of the export of such a framework that a value is. */
export const hostNameOf = ({ kind, module, path }: Value): string | undefined =>
  kind === 'external' && isHost(module) ? path.join('.') : undefined;
