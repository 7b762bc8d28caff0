// `mcpToTool` of `@google/genai` is written for a client of SDK v1. A helper makes one of v2 fit.
import { GENAI, isMcpToTool } from './facts/genai.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import { programOf } from '../../src/mcp/program.js';
import { isV1Object } from '../../src/mcp/sdk/roles.js';
import { defineMessages } from '../../src/engine/messages.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { excerpt, fileOf } from '../../src/engine/syntax/nodes.js';
import { wrapInCall } from '../../src/engine/syntax/rewrite.js';
import { fixed } from '../../src/engine/transform.js';
import { hold } from '../../src/mcp/hold.js';
import type { Migration } from '../../src/mcp/settings.js';

const MESSAGES = defineMessages({
  adapted: (argument: ts.Node) =>
    `\`${GENAI}\` calls ${excerpt(argument)} as on SDK v1, so it goes through \`forGenai\`.`,
  spread: (argument: ts.Node) =>
    `${excerpt(argument)} gives \`${GENAI}\` clients that it calls as on SDK v1. Pass each one by itself.`,
});

export const genai: Migration = {
  id: 'genai',
  after: ['client'],
  role: 'needed',
  messages: MESSAGES,
  run(project) {
    const { flow, graph, invocations } = programOf(project);
    return invocations
      .filter((call) => flow.valuesOf(call.expression).some(isMcpToTool) && graph.usesV1(fileOf(call)))
      .flatMap((call) => [...(call.arguments ?? [])])
      .flatMap((argument) => {
        if (ts.isSpreadElement(argument)) return hold(project, argument, MESSAGES.spread(argument));
        if (!flow.lineageOf(argument).some(isV1Object)) return [];
        const helper = requestHelper(project, argument, 'forGenai');
        return fixed(argument, MESSAGES.adapted(argument), [helper, ...wrapInCall(argument, helper.local)]);
      });
  },
};
