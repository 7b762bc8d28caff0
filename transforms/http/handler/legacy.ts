// With `--legacy drop`, a server refuses clients from before 2026-07-28.
import { removeUnusedCode } from '../../../src/analysis/unused-code-edits.js';
import { UnusedCode } from '../../../src/analysis/unused-code.js';
import { hasOption } from '../../../src/analysis/sources.js';
import type { Edit } from '../../../src/engine/edits.js';
import { defineMessages } from '../../../src/engine/messages.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import type { Invocation } from '../../../src/engine/syntax/nodes.js';
import { requestImport } from '../../../src/engine/syntax/imports.js';
import { SERVER } from '../../../src/mcp/sdk/routes.js';
import { addOption, replace, replaceRange } from '../../../src/engine/syntax/rewrite.js';
import { fixed, manual, type Observation } from '../../../src/engine/transform.js';
import { HELPERS, isHelperModule } from '../../../src/mcp/helper-module.js';
import { programOf, type Program } from '../../../src/mcp/program.js';
import { MCP_HANDLER } from '../../../src/mcp/sdk/frameworks.js';
import { plansOf, type ServerPlan } from '../../../src/mcp/server-plan.js';
import { addServingOption, optionsPositionOf } from '../../../src/mcp/serving-site.js';
import { entriesOf } from '../../../src/mcp/serving.js';
import type { Migration } from '../../../src/mcp/settings.js';
import { hostsOf, type Endpoint, type Host } from '../facts/endpoints.js';
import { sessionUpkeepOf } from '../sessions/facts/session-upkeep.js';
import { sseRoutesAround } from './facts/sse-routes.js';
import { strictOption } from './handler-code.js';
import { withoutOldPath } from './old-path.js';

const MESSAGES = defineMessages({
  rejected: 'The server now refuses clients older than 2026-07-28.',
  'path-removed': '`mcp-migrate` removed the transport for old clients, and the code that only it used.',
  'path-left':
    'Old clients can still connect through this transport, because `mcp-migrate` could not remove it safely. Delete it, and send every request to the handler from `createMcpHandler`.',
  'sse-removed': '`mcp-migrate` removed the HTTP+SSE routes.',
  'sse-left':
    'Old clients can still connect over HTTP+SSE, because `mcp-migrate` could not remove its routes safely. Delete them, and keep the route that calls `createMcpHandler`.',
  'plain-handler': '`createMcpHandler` replaces the `createJsonHandler` helper, which only old clients needed.',
  'no-option':
    "`mcp-handler` has no option to refuse old clients, so it still serves them. To refuse them, use `createMcpHandler` from `@modelcontextprotocol/server`, with `legacy: 'reject'`.",
  'old-helper':
    'This copy of the `serveInstance` helper cannot refuse old clients. Delete it from the helper module, then run `mcp-migrate --legacy drop` again to get one that can.',
});

function rejectLegacy(program: Program, call: Invocation): Observation[] {
  return hasOption(program, call, 0, 'legacy')
    ? []
    : [fixed(call, MESSAGES.rejected(), addOption(call, 0, strictOption(call)))];
}

function dropOldPath(host: Host, { made }: Endpoint): Observation {
  const edits = withoutOldPath(host)?.edits;
  return edits ? fixed(made, MESSAGES['path-removed'](), edits) : manual(made, MESSAGES['path-left']());
}

function withoutSse(host: Host, { made, requests }: Endpoint): Observation {
  const sseRoutes = [made, ...requests.map(({ call }) => call)].map((node) =>
    sseRoutesAround(host, node).find(({ forwarding }) => !forwarding),
  );
  const unusedCode = new UnusedCode(host.program, (code) => sessionUpkeepOf(host).isIdle(code));
  const branches: Edit[] = [];
  for (const { statement, route } of sseRoutes.flatMap((sseRoute) => sseRoute ?? [])) {
    const { thenStatement, elseStatement, expression } = statement as ts.IfStatement;
    if (route || (!elseStatement && !ts.isIfStatement(statement.parent))) unusedCode.remove(statement);
    else {
      for (const part of [expression, thenStatement]) unusedCode.drop(part);
      const start = elseStatement ? statement.getStart() : (statement.parent as ts.IfStatement).thenStatement.end;
      branches.push(replaceRange(statement, start, elseStatement?.getStart() ?? statement.end, ''));
    }
  }
  unusedCode.sweep();
  const isLastOfChain =
    branches.length > 1 && sseRoutes.some((sseRoute) => !(sseRoute?.statement as ts.IfStatement).elseStatement);
  return sseRoutes.every(Boolean) && unusedCode.unremovable.length === 0 && !isLastOfChain
    ? fixed(made, MESSAGES['sse-removed'](), removeUnusedCode(unusedCode, branches, [made]))
    : manual(made, MESSAGES['sse-left']());
}

/** The helper module is the user's, and its `serveInstance` may have no parameter for options. */
const takesNoOptions = ({ project }: Program): boolean =>
  [...project.sources.values()]
    .filter(isHelperModule)
    .flatMap(({ statements }) => statements.filter(ts.isFunctionDeclaration))
    .some(({ name, parameters }) => name?.text === 'serveInstance' && parameters.length < 4);

function rejectLegacyAt(program: Program, plan: ServerPlan): Observation[] {
  const { call, name } = plan.entry;
  if (name === MCP_HANDLER) return [manual(call, MESSAGES['no-option']())];
  if (name === 'serveInstance' && takesNoOptions(program)) return [manual(call, MESSAGES['old-helper']())];
  if (plan.serving?.options.includes(strictOption(call))) return [];
  if (name === 'connectHttp' || hasOption(program, call, optionsPositionOf(plan), 'legacy')) return [];
  return [{ ...fixed(call, MESSAGES.rejected(), []), ...addServingOption(plan, strictOption(call)) }];
}

/** `createJsonHandler` differs from the SDK's own only for old clients. */
const plainHandlers = (program: Program): Observation[] =>
  program
    .callsOfFunction('createJsonHandler')
    .filter((call) => hasOption(program, call, 1, 'legacy'))
    .map((call) => {
      const handler = requestImport(call, SERVER, 'createMcpHandler');
      return fixed(call, MESSAGES['plain-handler'](), [handler, replace(call.expression, handler.local)]);
    });

/** The option of each call that serves both eras. */
export const legacyOption: Migration = {
  id: 'legacy',
  step: 'legacy-option',
  after: ['http-sessions'],
  messages: MESSAGES,
  run(project, settings) {
    if (settings.legacy === 'keep') return [];
    const program = programOf(project);
    return plansOf(program).flatMap((plan) => rejectLegacyAt(program, plan));
  },
};

/** The routes and the transports that old clients came in by. */
export const legacy: Migration = {
  id: 'legacy',
  after: ['advice'],
  messages: MESSAGES,
  run(project, settings) {
    if (settings.legacy === 'keep') return [];
    const program = programOf(project);
    const served = hostsOf(program).filter((host) =>
      entriesOf(program).some(({ call, isHttp }) => isHttp && host.has(call)),
    );
    const transports = served.flatMap((host) => {
      const migrated = host.endpoints.filter(({ isMigrated }) => isMigrated);
      const branched = migrated.find(({ transport }) => transport.module !== HELPERS);
      return [
        ...host.endpoints.filter(({ kind }) => kind === 'sse').map((endpoint) => withoutSse(host, endpoint)),
        // The transports that release 0.1 wrote take the option themselves.
        ...(branched ? [dropOldPath(host, branched)] : migrated.flatMap(({ made }) => rejectLegacy(program, made))),
      ];
    });
    return [...transports, ...plainHandlers(program)];
  },
};
