// With `--legacy drop`, a server refuses clients from before 2026-07-28.
import { isHelperModule } from '../../src/mcp/helper-module.js';
import { hostsOf, type Endpoint, type Host } from './facts/endpoints.js';
import { machineryOf } from './facts/machinery.js';
import { gatesAround } from './facts/sse-routes.js';
import { Leftovers } from '../../src/analysis/leftovers.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { MCP_HANDLER } from '../../src/mcp/sdk/frameworks.js';
import { entriesOf, type Entry } from '../../src/mcp/serving.js';
import { hasOption } from '../../src/analysis/sources.js';
import type { Edit } from '../../src/engine/edits.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import type { Invocation } from '../../src/engine/syntax/nodes.js';
import { addOption, replaceRange } from '../../src/engine/syntax/rewrite.js';
import { quoted, styleAt } from '../../src/engine/syntax/style.js';
import { fixed, manual, type Observation } from '../../src/engine/transform.js';
import type { Migration } from '../../src/mcp/settings.js';
import { removeLeftovers } from '../../src/analysis/leftover-edits.js';

function rejecting(program: Program, call: Invocation, position: number): Observation[] {
  if (hasOption(program, call, position, 'legacy')) return [];
  const edits = addOption(call, position, `legacy: ${quoted(styleAt(call), 'reject')}`);
  return [fixed(call, 'rejected', 'Clients from before 2026-07-28 are refused.', edits)];
}

function withoutSse(host: Host, { made, requests }: Endpoint): Observation {
  const gates = [made, ...requests.map(({ call }) => call)].map((node) =>
    gatesAround(host, node).find(({ forwarding }) => !forwarding),
  );
  const leftovers = new Leftovers(host.program, (code) => machineryOf(host).isIdle(code));
  const branches: Edit[] = [];
  for (const { statement, route } of gates.flatMap((gate) => gate ?? [])) {
    const { thenStatement, elseStatement, expression } = statement as ts.IfStatement;
    if (route || (!elseStatement && !ts.isIfStatement(statement.parent))) leftovers.remove(statement);
    else {
      for (const part of [expression, thenStatement]) leftovers.drop(part);
      const start = elseStatement ? statement.getStart() : (statement.parent as ts.IfStatement).thenStatement.end;
      branches.push(replaceRange(statement, start, elseStatement?.getStart() ?? statement.end, ''));
    }
  }
  leftovers.sweep();
  const isLastOfChain = branches.length > 1 && gates.some((gate) => !(gate?.statement as ts.IfStatement).elseStatement);
  return gates.every(Boolean) && leftovers.stuck.length === 0 && !isLastOfChain
    ? fixed(made, 'sse-removed', 'The routes of HTTP+SSE are gone.', removeLeftovers(leftovers, branches, [made]))
    : manual(made, 'sse-left', 'Old clients can still connect over HTTP+SSE. Remove its routes.');
}

/** The helper module is the user's, and its `serveInstance` may have no parameter for options. */
const takesNoOptions = ({ project }: Program): boolean =>
  [...project.sources.values()]
    .filter(isHelperModule)
    .flatMap(({ statements }) => statements.filter(ts.isFunctionDeclaration))
    .some(({ name, parameters }) => name?.text === 'serveInstance' && parameters.length < 4);

function rejectingAt(program: Program, { call, name }: Entry): Observation[] {
  if (name === MCP_HANDLER)
    return [manual(call, 'no-option', '`mcp-handler` has no option to refuse old clients, so they are still served.')];
  if (name !== 'serveInstance') return name === 'connectHttp' ? [] : rejecting(program, call, 1);
  return takesNoOptions(program)
    ? [
        manual(
          call,
          'old-helper',
          'This `serveInstance` cannot refuse old clients. Delete it from the helper module, and run again.',
        ),
      ]
    : rejecting(program, call, 3);
}

export const legacy: Migration = {
  id: 'legacy',
  after: ['advice'],
  run(project, settings) {
    if (settings.legacy === 'keep') return [];
    const program = programOf(project);
    const entries = entriesOf(program);
    const served = hostsOf(program).filter((host) => entries.some(({ call, isHttp }) => isHttp && host.has(call)));
    return [
      ...entries.flatMap((entry) => rejectingAt(program, entry)),
      ...served.flatMap((host) =>
        host.endpoints.flatMap((endpoint) =>
          endpoint.kind === 'sse'
            ? withoutSse(host, endpoint)
            : endpoint.isMigrated
              ? rejecting(program, endpoint.made, 0)
              : [],
        ),
      ),
    ];
  },
};
