// What a plan means for a running server, told from its findings.
import type { Finding, Plan } from '../engine/plan.js';
import { installCommandsOf, type Outcome } from './outcome.js';

/** `text` applies if the plan has one of the causes and none of the exceptions. Each is `transform` or `transform reason`. */
type Consequence = [causes: string[], text: string, exceptions?: string[]];

const MOVES_TO_V2 = ['imports', 'frameworks stateless', 'frameworks upgraded'];
const REFUSES_OLD_CLIENTS = ['legacy rejected', 'no-sdk rejected'];
const SERVES_HTTP = [
  'http-host handler',
  'http-host transport',
  'sse-host added',
  'frameworks stateless',
  'frameworks upgraded',
];

export const FOR_OLD_CLIENTS: Consequence[] = [
  [MOVES_TO_V2, 'Error messages no longer start with `MCP error <code>:`, and the SDK words some of them differently.'],
  [MOVES_TO_V2, 'If a client calls an unknown tool, `McpServer` returns error -32602 instead of an `isError` result.'],
  [
    MOVES_TO_V2,
    '`tools/list` leaves out `execution.taskSupport` by default, and gives schemas from zod 4.2 or later as JSON Schema 2020-12.',
  ],
  [['request-handlers'], 'A low-level handler returns error -32602 for invalid params, instead of -32603.'],
  [['errors resource-not-found'], 'Reading a missing resource returns error -32602 instead of -32002.'],
  [
    ['serve-stdio'],
    'If the client closes stdin during a request, the server aborts that request and does not answer it.',
    ['serve-stdio piped-input'],
  ],
  [
    ['http-sessions removed', 'frameworks stateless'],
    'There is no session. The server sends no `Mcp-Session-Id`, opens no stream on GET, and cannot resume a stream.',
  ],
];

const SORTED_TOOLS: Consequence = [
  ['tool-order sorted', 'tool-order sorted-in-handler'],
  'Check that nothing relies on the order of the tools, because new clients get them sorted by name. To keep your own order, migrate the original code with `--tool-order source`.',
];

export const FOR_DEPLOYING: Consequence[] = [
  [MOVES_TO_V2, 'Run the server on Node 20 or later.'],
  [
    SERVES_HTTP,
    'Make sure that proxies and gateways forward the headers `MCP-Protocol-Version`, `Mcp-Method` and `Mcp-Name`.',
  ],
  [['sse-host added'], 'Route `/mcp` to the server, because new clients connect there.'],
  SORTED_TOOLS,
];

/** The findings that ask for a setting, and for no change of the code. */
export const SETTINGS = [
  'questions state-key',
  'questions same-instance',
  'notifications same-instance',
  'http-sessions kept',
  'session-state handles',
  'tasks moved',
  'http-host origin-check',
  'frameworks binding',
  'dependencies peer-dependency',
];

const isAmong = ({ transform, reason, level }: Finding, causes: readonly string[]): boolean =>
  level !== 'manual' && (causes.includes(transform) || causes.includes(`${transform} ${reason}`));

const has = ({ findings }: Plan, causes: readonly string[]): boolean =>
  findings.some((finding) => isAmong(finding, causes));

const thatApply = (plan: Plan, consequences: readonly Consequence[]): string[] =>
  consequences
    .filter(([causes, , exceptions = []]) => has(plan, causes) && !has(plan, exceptions))
    .map(([, text]) => text);

export const toolOrderNoteOf = (plan: Plan): string[] => thatApply(plan, [SORTED_TOOLS]);

export const isSetting = (finding: Finding): boolean => isAmong(finding, SETTINGS);

export function differencesForOldClients(plan: Plan): string[] {
  if (has(plan, REFUSES_OLD_CLIENTS))
    return ['The server refuses them, because it now serves only 2026-07-28 clients.'];
  const differences = thatApply(plan, FOR_OLD_CLIENTS);
  return differences.length > 0 ? differences : ['`mcp-migrate` knows of no difference.'];
}

export const stepsBeforeDeploying = (plan: Plan, outcome: Outcome): string[] => [
  ...(outcome.installs.length > 0 ? [`Run ${installCommandsOf(outcome)}, and commit the lockfile.`] : []),
  ...thatApply(plan, FOR_DEPLOYING),
  'Check the running server with `mcp-migrate verify`.',
];

export const ROLLING_BACK =
  'Revert this change together with the lockfile, then install and deploy again. The migration converts no stored data, so there is none to restore. Clients that support only 2026-07-28 can then no longer connect, and the others fall back to `initialize`.';
