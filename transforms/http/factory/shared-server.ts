// An instance serves one client. One that all HTTP clients share, and that cannot be built anew, is reported.
import semver from 'semver';
import type { ts } from 'ts-morph';
import { versionOrRangeOf } from '../../../src/analysis/versions.js';
import { defineMessages } from '../../../src/engine/messages.js';
import { basename } from '../../../src/engine/paths.js';
import { excerpt, fileOf } from '../../../src/engine/syntax/nodes.js';
import type { Observation } from '../../../src/engine/transform.js';
import { hold, protocolBlocker } from '../../../src/mcp/hold.js';
import { programOf, type Program } from '../../../src/mcp/program.js';
import { SERVER, V1 } from '../../../src/mcp/sdk/routes.js';
import type { Migration } from '../../../src/mcp/settings.js';
import { Blocker, type Cause } from '../../stdio/facts/blocker.js';
import { CAUSES } from '../../stdio/messages.js';
import { hostsWithoutCodeBlockersOf } from '../facts/blockers.js';
import { hostsOf, type Host } from '../facts/endpoints.js';
import { isJustStored, reconnectionsOf } from './facts/freshness.js';
import { sharedServersOf, type SharedServer } from './facts/shared-build.js';
import { factoryEditsOf } from './server-factory-edits.js';

const PROBLEMS: typeof CAUSES = {
  ...CAUSES,
  copied: (code) => `${code} needs the single shared server`,
  'close-hook': (code) => `${code} would run after every request`,
  'closed-elsewhere': (code) => `${code} would no longer close the clients' streams`,
  'left-alone': (code) => `${code} is built in code that this run may not change`,
};

const REMEDIES: Partial<Record<Cause, string>> = {
  'side-effect': 'Move that call out of the code that builds the server',
  'own-state': 'Create that state once, outside the code that builds the server',
  overwrites: 'Set that value once, or pass it to the handlers that need it',
  'state-changes': 'Read the value into a constant before the server is built',
  cached: 'Take the server out of the cache',
  copied: 'Pass that code the server of its request, or keep each server in a set until its `onclose`',
  'late-set-up': 'Register everything in one function, before the server is connected',
  'shared-variable': 'Move the code that uses that variable into the function that builds the server',
  'close-hook': 'Move that work to the code that shuts the process down',
  'closed-elsewhere': "Close the clients' transports there",
  narrowed: 'Put the checked value in a constant',
  'left-alone': 'Include that code and `server-factory` in the run',
};

function explained({ cause, node }: Blocker): string {
  const problem = PROBLEMS[cause](`${excerpt(node)} in ${basename(fileOf(node))}`);
  const remedy = REMEDIES[cause] ?? 'Build the server in a function, and call that where it is connected';
  return `\`createMcpHandler\` needs a new server for each request, but ${problem}. ${remedy}, then run \`mcp-migrate\` again.`;
}

const MESSAGES = defineMessages({
  reconnected: (receiver: ts.Node, blocker: Blocker) =>
    `All HTTP clients share ${excerpt(receiver)}, and SDK v2 throws when a server is connected twice. ${explained(blocker)}`,
  stored: (receiver: ts.Node) =>
    `${excerpt(receiver)} outlives the request that builds it, so another request may replace it, and this endpoint stays on the old protocol. Keep the server in a local \`const\`, then run \`mcp-migrate\` again to add \`createMcpHandler\`.`,
  'one-instance': (receiver: ts.Node, blocker: Blocker) =>
    `All HTTP clients share ${excerpt(receiver)}, so this endpoint stays on the old protocol. ${explained(blocker)}`,
});

/** From 1.26 on, SDK v1 refuses a second `connect` as v2 does, so the move changes nothing for that server. */
function refusesReconnecting({ project }: Program, near: ts.Node): boolean {
  const owner = project.packageOf(fileOf(near));
  const range = versionOrRangeOf(project, owner, V1);
  if (range === undefined) return versionOrRangeOf(project, owner, SERVER) !== undefined;
  return semver.validRange(range) !== null && semver.subset(range, '>=1.26.0');
}

function report(host: Host, { connections, build }: SharedServer): Observation[] {
  const { program } = host;
  const again = connections.find((connection) => reconnectionsOf(host).includes(connection));
  const { receiver } = again ?? connections[0]!;
  if (!again && host.endpoints.some(({ setUp }) => isJustStored(program, connections[0]!, setUp)))
    return [protocolBlocker(receiver, MESSAGES.stored(receiver))];
  const isFound = build instanceof Blocker;
  // A build with nothing to rewrite is new each time as far as it can be followed.
  const blocker = isFound
    ? build
    : new Blocker(factoryEditsOf(program, build).length > 0 ? 'left-alone' : 'untraced', receiver);
  if (again && !refusesReconnecting(program, receiver))
    return [hold(program.project, receiver, MESSAGES.reconnected(receiver, blocker))];
  return isFound || again || hostsWithoutCodeBlockersOf(program).includes(host)
    ? [protocolBlocker(receiver, MESSAGES['one-instance'](receiver, blocker))]
    : [];
}

export const sharedServer: Migration = {
  id: 'shared-server',
  after: ['shared-stdio'],
  messages: MESSAGES,
  run: (project) =>
    hostsOf(programOf(project)).flatMap((host) => sharedServersOf(host).flatMap((shared) => report(host, shared))),
};
