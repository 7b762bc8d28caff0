import { fileOf } from '../../../src/engine/syntax/nodes.js';
import type { Program, SdkCall } from '../../../src/mcp/program.js';
import { V1, isV2 } from '../../../src/mcp/sdk/routes.js';

/** Whether this run took the call's server from SDK v1 to SDK v2. */
export const hasMoved = ({ graph, project }: Program, { call, owners }: SdkCall): boolean =>
  owners.every(({ module }) => isV2(module)) &&
  graph.groupOf(fileOf(call)).some((file) => {
    const original = project.original.get(file);
    return original?.includes(`${V1}/`) && original !== project.texts.get(file);
  });
