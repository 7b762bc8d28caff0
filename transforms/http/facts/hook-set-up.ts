// Over HTTP the hooks of the handshake run for each request, on a server that is that request's own.
import { bodyOf } from '../../../src/engine/syntax/nodes.js';
import { hooksOf, type Hook } from '../../../src/mcp/hooks.js';
import { Region } from '../../../src/mcp/region.js';
import type { Endpoint, Host } from './endpoints.js';

const hooksIn = (host: Host): Hook[] => hooksOf(host.program).filter(({ node }) => host.has(node));

/** What runs for each client of a host that has hooks. A transport that is made at start has no set-up of its own. */
export function setUpWithHooks(host: Host, { setUp, connections, entries }: Endpoint): Region | undefined {
  const { program } = host;
  const hooks = hooksIn(host);
  if (hooks.length === 0) return undefined;
  if (setUp) return setUp;
  const factories = entries.flatMap(({ served }) => program.flow.functionsOf(served));
  const bodies = [...hooks.flatMap(({ functions }) => functions), ...factories].flatMap((fn) => bodyOf(fn) ?? []);
  return new Region(program, [...connections.map(({ receiver }) => receiver), ...bodies]);
}
