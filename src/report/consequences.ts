// What a plan means for a running server, told from its findings.
import type { Finding, Plan } from '../engine/plan.js';
import { installCommandsOf, type Outcome } from './outcome.js';

/** A sentence that holds if the plan has one of these findings, each a transform and perhaps its reason, and no exception. */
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
  [MOVES_TO_V2, 'Error texts lose the prefix `MCP error <code>:`, and some that the SDK writes are reworded.'],
  [MOVES_TO_V2, 'An `McpServer` answers a call of an unknown tool with error -32602, in place of an `isError` result.'],
  [
    MOVES_TO_V2,
    'Listed tools have no `execution.taskSupport` by default. Schemas of zod 4.2 and later are JSON Schema 2020-12.',
  ],
  [['request-handlers'], 'Bad params to a low-level handler give error -32602, in place of -32603.'],
  [['errors resource-not-found'], 'A missing resource gives error -32602, in place of -32002.'],
  [
    ['serve-stdio'],
    'A request that is running when the client closes stdin is aborted, with no answer.',
    ['serve-stdio piped-input'],
  ],
  [['tool-order sorted-in-handler'], 'Tools are listed in the order of their names.'],
  [
    ['http-sessions removed', 'frameworks stateless'],
    'There is no session: no `Mcp-Session-Id`, no stream on GET and no resumption.',
  ],
];

export const FOR_DEPLOYING: Consequence[] = [
  [MOVES_TO_V2, 'Run it on Node 20 or later.'],
  [SERVES_HTTP, 'Have proxies and gateways pass on `MCP-Protocol-Version`, `Mcp-Method` and `Mcp-Name`.'],
  [['sse-host added'], 'Route `/mcp` to the server, for new clients.'],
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

export const isSetting = (finding: Finding): boolean => isAmong(finding, SETTINGS);

export function differencesForOldClients(plan: Plan): string[] {
  if (has(plan, REFUSES_OLD_CLIENTS)) return ['They are refused: the server now speaks only 2026-07-28.'];
  const differences = thatApply(plan, FOR_OLD_CLIENTS);
  return differences.length > 0 ? differences : ['Nothing that mcp-migrate knows of.'];
}

export const stepsBeforeDeploying = (plan: Plan, outcome: Outcome): string[] => [
  ...(outcome.installs.length > 0 ? [`Run ${installCommandsOf(outcome)}, and commit the lockfile.`] : []),
  ...thatApply(plan, FOR_DEPLOYING),
  'Check the running server with `mcp-migrate verify`.',
];

export const ROLLING_BACK =
  'Revert this change together with the lockfile, install, and deploy again. It converts no stored data. Clients that speak only 2026-07-28 then lose the server, and others fall back to the handshake.';
