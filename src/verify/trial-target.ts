// Starts a command once, to find out whether it serves on stdio, and where it serves over HTTP.
import { setTimeout as sleep } from 'node:timers/promises';
import { EventSourceParserStream } from 'eventsource-parser/stream';
import { unique } from '../engine/collections.js';
import { within, type Command } from '../engine/processes.js';
import type { TransportName } from '../migration.js';
import { concealerFor } from './endpoint.js';
import { HttpServer } from './http-server.js';
import { originsOf } from './ports.js';
import { ServerUnavailable } from './results.js';
import { StdioServer } from './stdio-server.js';
import type { Target } from './verify.js';
import { INITIALIZE, ask, isResponse } from './wire.js';

/** A server may be on stdio and on a port, and be ready on one a moment before the other. */
const GRACE_MS = 1000;
const POLL_MS = 100;
const USUAL_ROUTES = ['/mcp', '/sse'];

export interface Located {
  transport: TransportName;
  /** The path at which old clients reach it over HTTP. */
  route: string | undefined;
  target: Target;
}

type Given = Target & { command: Command };

/** A stream of HTTP+SSE starts by saying where messages go. One of Streamable HTTP may say nothing. */
async function opensStream(url: URL, { headers, timeoutMs }: Given): Promise<boolean> {
  const init: RequestInit = { headers: { ...headers, accept: 'text/event-stream' }, redirect: 'manual' };
  const response = await fetch(url, { ...init, signal: AbortSignal.timeout(timeoutMs) }).catch(() => undefined);
  const events = response?.body
    ?.pipeThrough(new TextDecoderStream())
    .pipeThrough(new EventSourceParserStream())
    .getReader();
  const first =
    events &&
    (await within(
      GRACE_MS,
      events.read().catch(() => undefined),
    ));
  await events?.cancel().catch(() => {});
  return first?.value?.event === 'endpoint';
}

async function endpointsAt(origin: URL, routes: readonly string[], given: Given): Promise<Located[]> {
  const at = (route: string, sseUrl?: URL): Target => ({
    ...given,
    urls: [new URL(route, origin)],
    sseUrl,
    isPortOwned: true,
  });
  const [served, refused, streams]: [string[], string[], string[]] = [[], [], []];
  for (const route of unique([...routes, ...USUAL_ROUTES])) {
    if (await opensStream(new URL(route, origin), given)) streams.push(route);
    // Some servers answer at every path.
    if (served.length > 0 && (!routes.includes(route) || streams.includes(route))) continue;
    const http = new HttpServer(at(route), given.timeoutMs);
    const { result, status } = await ask(await http.wire(), INITIALIZE).finally(() => http.stop());
    if (result) served.push(route);
    else if (status === 401 || status === 403) refused.push(route);
  }
  // A guard in front of every path refuses those that do not exist too.
  const open = served.length + streams.length > 0 ? served : refused.slice(0, 1);
  return [
    ...open.map((route): Located => ({ transport: 'http', route, target: at(route) })),
    ...streams.map((route): Located => {
      // A server with only HTTP+SSE gets `/mcp` from the migration.
      const target = at(served[0] ?? '/mcp', new URL(route, origin));
      return { transport: 'sse', route, target };
    }),
  ];
}

/** `routes` is undefined if only stdio is wanted. No port is then touched. */
export async function locate(given: Given, routes: readonly string[] | undefined): Promise<Located[]> {
  const { command, timeoutMs } = given;
  const stdio = new StdioServer(command, timeoutMs);
  try {
    const exchange = (await stdio.wire()).open(INITIALIZE);
    const running = stdio.process!;
    const isOnStdio = (): boolean => exchange.messages.some(isResponse);
    let [deadline, origins]: [number, URL[]] = [Date.now() + timeoutMs, []];
    while (running.ending === undefined && Date.now() < deadline && !(isOnStdio() && !routes)) {
      await sleep(POLL_MS);
      origins = await originsOf(running);
      if (isOnStdio() || origins.length > 0) deadline = Math.min(deadline, Date.now() + GRACE_MS);
    }
    const found: Located[] = isOnStdio() ? [{ transport: 'stdio', route: undefined, target: given }] : [];
    const paths = unique([...(routes ?? []), ...USUAL_ROUTES]);
    const { ending } = running;
    if (routes && ending === undefined)
      for (const origin of origins) found.push(...(await endpointsAt(origin, routes, given)));
    if (found.length > 0) return found;
    const problem =
      ending ??
      (origins.length === 0
        ? `neither answered on stdio nor opened a port within ${timeoutMs / 1000} s`
        : routes
          ? `opened a port, and has no MCP endpoint at ${paths.join(', ')}`
          : 'opened a port, and did not answer on stdio');
    throw new ServerUnavailable(`It ${problem}.`, concealerFor(given)(stdio.stderr()));
  } finally {
    await stdio.stop();
  }
}
