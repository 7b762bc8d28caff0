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
    `\`${GENAI}\` expects an SDK v1 client, so \`forGenai\` now wraps ${excerpt(argument)}.`,
  spread: (argument: ts.Node) =>
    `\`${GENAI}\` expects SDK v1 clients, and \`mcp-migrate\` cannot wrap those in ${excerpt(argument)}. Pass each client to \`mcpToTool\` as its own argument.`,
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
