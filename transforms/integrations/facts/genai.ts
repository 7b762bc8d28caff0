// Google's `mcpToTool`, which from 1.0 to 3.6 calls only `listTools` and `callTool` of a client, as SDK v1 has them.
import { packageNameOf } from '../../../src/engine/manifest.js';
import type { Value } from '../../../src/analysis/flow/cells.js';

export const GENAI = '@google/genai';

export const isMcpToTool = ({ kind, module, path }: Value): boolean =>
  kind === 'external' && packageNameOf(module!) === GENAI && path.at(-1) === 'mcpToTool';
