// An instance serves one client. One that all HTTP clients share, and that cannot be built anew, is reported.
import semver from 'semver';
import type { ts } from 'ts-morph';
import { versionOrRangeOf } from '../../../src/analysis/versions.js';
import { defineMessages } from '../../../src/engine/messages.js';
import { basename } from '../../../src/engine/paths.js';
import { excerpt, fileOf } from '../../../src/engine/syntax/nodes.js';
import { manual, type Observation } from '../../../src/engine/transform.js';
import { hold } from '../../../src/mcp/hold.js';
import { programOf, type Program } from '../../../src/mcp/program.js';
import { SERVER, V1 } from '../../../src/mcp/sdk/routes.js';
import type { Migration } from '../../../src/mcp/settings.js';
import { Blocker, type Cause } from '../../stdio/facts/blocker.js';
import { CAUSES } from '../../stdio/messages.js';
import { hopefulHostsOf } from '../facts/barriers.js';
import { hostsOf, type Host } from '../facts/endpoints.js';
import { isJustStored, reconnectionsOf } from './facts/freshness.js';
import { sharingsOf, type Sharing } from './facts/shared-build.js';
import { factoryEditsOf } from './server-factory-edits.js';

const PROBLEMS: typeof CAUSES = {
  ...CAUSES,
  copied: (code) => `${code} needs the one instance`,
  'close-hook': (code) => `${code} would run after every request`,
  'closed-elsewhere': (code) => `${code} would no longer end the clients' streams`,
  'left-alone': (code) => `${code} is built in code that this run leaves alone`,
};

const REMEDIES: Partial<Record<Cause, string>> = {
  'side-effect': 'Move that out of the code that builds the server',
  'own-state': 'Make that once, outside the code that builds the server',
  overwrites: 'Set that once, or pass the value to the handlers that need it',
  'state-changes': 'Read the value into a constant before the build',
  cached: 'Take the server out of the cache',
  copied: 'Pass that code the server of its request, or keep each server in a set until its `onclose`',
  'late-set-up': 'Register everything in one function, before the server is connected',
  'shared-variable': 'Move the code that uses the variable into the build',
  'close-hook': 'Move that work to the code that shuts the process down',
  'closed-elsewhere': 'Close their transports there',
  narrowed: 'Put the checked value in a constant',
  'left-alone': 'Include that code and `server-factory` in the run',
};

function explained({ cause, node }: Blocker): string {
  const problem = PROBLEMS[cause](`${excerpt(node)} in ${basename(fileOf(node))}`);
  const remedy = REMEDIES[cause] ?? 'Build the server in a function, and call that where it is connected';
  return `It cannot be built for each, because ${problem}. ${remedy}, then run \`mcp-migrate\` again.`;
}

const MESSAGES = defineMessages({
  reconnected: (receiver: ts.Node, blocker: Blocker) =>
    `${excerpt(receiver)} is one instance for all clients, and SDK v2 refuses to connect it twice. ${explained(blocker)}`,
  stored: (receiver: ts.Node) =>
    `${excerpt(receiver)} outlives the request that builds it, and another request may replace it. So this endpoint stays on the old protocol. Connect a constant of the request, then run \`mcp-migrate\` again.`,
  'one-instance': (receiver: ts.Node, blocker: Blocker) =>
    `${excerpt(receiver)} is one instance for all clients, so this endpoint stays on the old protocol. ${explained(blocker)}`,
});

/** From 1.26 on, SDK v1 refuses a second `connect` as v2 does, so the move changes nothing for that server. */
function refusesReconnecting({ project }: Program, near: ts.Node): boolean {
  const owner = project.packageOf(fileOf(near));
  const range = versionOrRangeOf(project, owner, V1);
  if (range === undefined) return versionOrRangeOf(project, owner, SERVER) !== undefined;
  return semver.validRange(range) !== null && semver.subset(range, '>=1.26.0');
}

function report(host: Host, { connections, build }: Sharing): Observation[] {
  const { program } = host;
  const again = connections.find((connection) => reconnectionsOf(host).includes(connection));
  const { receiver } = again ?? connections[0]!;
  if (!again && host.endpoints.some(({ setUp }) => isJustStored(program, connections[0]!, setUp)))
    return [manual(receiver, MESSAGES.stored(receiver))];
  const isFound = build instanceof Blocker;
  // A build with nothing to rewrite is new each time as far as it can be followed.
  const blocker = isFound
    ? build
    : new Blocker(factoryEditsOf(program, build).length > 0 ? 'left-alone' : 'untraced', receiver);
  if (again && !refusesReconnecting(program, receiver))
    return [hold(program.project, receiver, MESSAGES.reconnected(receiver, blocker))];
  return isFound || again || hopefulHostsOf(program).includes(host)
    ? [manual(receiver, MESSAGES['one-instance'](receiver, blocker))]
    : [];
}

export const sharedServer: Migration = {
  id: 'shared-server',
  after: ['shared-stdio'],
  messages: MESSAGES,
  run: (project) =>
    hostsOf(programOf(project)).flatMap((host) => sharingsOf(host).flatMap((sharing) => report(host, sharing))),
};
