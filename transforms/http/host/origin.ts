// The specification requires a server on HTTP to refuse a request whose `Origin` it does not trust.
import { defineMessages } from '../../../src/engine/messages.js';
import { fileOf } from '../../../src/engine/syntax/nodes.js';
import { review } from '../../../src/engine/transform.js';
import { programOf } from '../../../src/mcp/program.js';
import { pinnedEntriesOf } from '../../../src/mcp/serving.js';
import type { Migration } from '../../../src/mcp/settings.js';
import { validatesOrigin } from './facts/origin-checks.js';
import { dispatchesOf, servedHostsOf, type ServedHost } from './facts/served-hosts.js';

const MESSAGES = defineMessages({
  unchecked: (advice: string) =>
    `\`mcp-migrate\` found no check of the \`Origin\` header in front of this endpoint. The specification requires one, so that a web page cannot call the server through DNS rebinding. ${advice}`,
});

function adviceFor(host: ServedHost): string {
  const { graph } = host.program;
  const modules = graph.groupOf(fileOf(host.entries[0]!.call)).flatMap((file) => graph.modulesNamedBy(file));
  if (modules.includes('express'))
    return 'Add the `originValidation(hostnames)` middleware from `@modelcontextprotocol/express` before the route.';
  return dispatchesOf(host).some(({ response }) => response)
    ? 'Create a check with `originValidation(hostnames)` from `@modelcontextprotocol/node`, and call it before the handler.'
    : 'Call `originValidationResponse(request, hostnames)` from `@modelcontextprotocol/server` first, and return its response if it gives one.';
}

export const origin: Migration = {
  id: 'origin',
  after: ['notifications'],
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    return servedHostsOf(program)
      .filter(
        (host) => !host.entries.some((entry) => pinnedEntriesOf(program).includes(entry)) && !validatesOrigin(host),
      )
      .map((host) => review(host.entries[0]!.call, MESSAGES.unchecked(adviceFor(host))));
  },
};
