// How a server has to treat requests: each on its own, and the malformed ones with the right error.
import { valueAt } from '../engine/manifest.js';
import { listOf } from './json.js';
import { failed, orPassed, skipped, warning, type Remark } from './results.js';
import {
  CLIENT_INFO,
  ENVELOPE,
  INITIALIZE,
  META,
  REVISION,
  ask,
  type Reply,
  type Request,
  type Server,
} from './wire.js';

const OVERLAPPING = 8;
const FOREIGN_ORIGIN = 'https://mcp-migrate.invalid';
const UNKNOWN_VERSION = '2099-01-01';

/** `method` is one that the server serves, and that changes nothing. */
export async function checkNoSession(server: Server, method: string): Promise<Remark[]> {
  const problems: Remark[] = [];
  for (let instance = 0; instance < server.instances; instance++) {
    const wire = await server.wire(instance);
    const expectServed = (what: string, replies: Reply[]): void => {
      const refused = replies.find(({ result }) => !result);
      if (refused) problems.push(failed(`\`${method}\` ${what}${server.at(instance)} got ${refused.summary}.`));
    };
    const first = await ask(wire, { method });
    expectServed('as a first request', [first]);
    if (!first.result) continue;
    const together = await Promise.all(Array.from({ length: OVERLAPPING }, () => ask(wire, { method })));
    expectServed('among overlapping requests', together);
    if (!server.isHttp) continue;
    const stale = await ask(wire, { method, headers: { 'mcp-session-id': 'mcp-migrate-no-such-session' } });
    // The specification only recommends it, and only for a server that has no old clients to keep sessions for.
    if (!stale.result)
      problems.push(
        warning(
          `\`${method}\` with a stale \`Mcp-Session-Id\`${server.at(instance)} got ${stale.summary}. New clients do not send that header.`,
        ),
      );
    if ([first, stale, ...together].some(({ sessionId }) => sessionId !== undefined))
      problems.push(
        failed(`An answer${server.at(instance)} carries \`Mcp-Session-Id\`, which ${REVISION} has removed.`),
      );
  }
  return orPassed(problems, 'A request needs none before it, and requests may overlap.');
}

interface Malformed {
  what: string;
  request: Request;
  status: number;
  code: number;
  /** What else is wrong with the error. */
  faultOf?: (reply: Reply) => string | undefined;
}

/** Each goes first on its wire. On stdio, the SDK looks at the envelope of a connection's first request alone. */
async function expectErrors(server: Server, probes: readonly Malformed[], message: string): Promise<Remark[]> {
  const problems: Remark[] = [];
  for (let instance = 0; instance < server.instances; instance++)
    for (const { what, request, status, code, faultOf } of probes) {
      const reply = await ask(await server.wire(instance), request);
      const expected = `${server.isHttp ? `HTTP ${status} with ` : ''}error ${code}`;
      const isRefused = reply.error?.['code'] === code && (reply.status ?? status) === status;
      const fault = isRefused ? faultOf?.(reply) : `got ${reply.summary}, and should get ${expected}`;
      if (fault) problems.push(failed(`A request ${what}${server.at(instance)} ${fault}.`));
    }
  return orPassed(problems, message);
}

export async function checkHeaderErrors(server: Server, method: string): Promise<Remark[]> {
  if (!server.isHttp) return [skipped('There are no headers on stdio.')];
  const mismatch = (what: string, request: Request): Malformed => ({ what, request, status: 400, code: -32020 });
  const probes = [
    mismatch('whose `Mcp-Method` differs from its body', { method, headers: { 'mcp-method': 'completion/complete' } }),
    mismatch('with no `Mcp-Method`', { method, headers: { 'mcp-method': undefined } }),
    mismatch('whose `MCP-Protocol-Version` differs from its body', {
      method,
      headers: { 'mcp-protocol-version': UNKNOWN_VERSION },
    }),
    // Not a tool, as a server that misses the mismatch would run it.
    mismatch('whose `Mcp-Name` differs from its body', {
      method: 'prompts/get',
      params: { name: 'mcp-migrate-no-such-prompt' },
      headers: { 'mcp-name': 'mcp-migrate-another-name' },
    }),
  ];
  return expectErrors(server, probes, 'Headers that disagree with the body get error -32020.');
}

export function checkMetaErrors(server: Server, method: string): Promise<Remark[]> {
  const request = { method, params: { _meta: { [META.version]: REVISION, [META.clientInfo]: CLIENT_INFO } } };
  return expectErrors(
    server,
    [{ what: 'with no capabilities in `_meta`', request, status: 400, code: -32602 }],
    'An incomplete `_meta` gets error -32602.',
  );
}

export function checkVersionErrors(server: Server, method: string): Promise<Remark[]> {
  const request = { method, params: { _meta: { ...ENVELOPE, [META.version]: UNKNOWN_VERSION } } };
  const faultOf = ({ error }: Reply): string | undefined =>
    listOf(valueAt(error, 'data', 'supported')).includes(REVISION)
      ? undefined
      : `is refused, but \`data.supported\` does not offer ${REVISION}`;
  return expectErrors(
    server,
    [{ what: 'of an unknown version', request, status: 400, code: -32022, faultOf }],
    'An unknown version gets error -32022, with the supported ones.',
  );
}

export const checkUnknownMethod = (server: Server): Promise<Remark[]> =>
  expectErrors(
    server,
    [{ what: 'of an unknown method', request: { method: 'mcp-migrate/nothing' }, status: 404, code: -32601 }],
    'An unknown method gets error -32601.',
  );

/** It only warns: a proxy may do the check, or any origin may be meant to have access. */
export async function checkOrigin(server: Server, request: Request): Promise<Remark[]> {
  if (!server.isHttp) return [skipped('There are no origins on stdio.')];
  const problems: Remark[] = [];
  for (let instance = 0; instance < server.instances; instance++) {
    const { status, summary } = await ask(await server.wire(instance), {
      ...request,
      headers: { origin: FOREIGN_ORIGIN },
    });
    if (status !== 403)
      problems.push(
        warning(
          `A request with \`Origin: ${FOREIGN_ORIGIN}\`${server.at(instance)} got ${summary}. The specification requires HTTP 403 for an origin that is not trusted.`,
        ),
      );
  }
  return orPassed(problems, 'A request from a foreign origin gets HTTP 403.');
}

/** A client of both eras probes first, and may then fall back on the same pipe. */
export async function checkFallback(server: Server): Promise<Remark[]> {
  if (server.isHttp) return [];
  const wire = await server.wire();
  await ask(wire, { method: 'server/discover' });
  const { result, summary } = await ask(wire, INITIALIZE);
  return result ? [] : [failed(`\`initialize\` after a \`server/discover\` probe got ${summary}.`)];
}
