// The order of the checks. Those on raw requests come before any listed call, which could change a list.
import { isRecord } from '../engine/manifest.js';
import type { Baseline } from './baseline.js';
import { NO_CALLS, type CallsFile } from './calls-file.js';
import {
  checkFallback,
  checkHeaderErrors,
  checkMetaErrors,
  checkNoSession,
  checkOrigin,
  checkUnknownMethod,
  checkVersionErrors,
} from './checks-requests.js';
import {
  checkCacheFields,
  checkDiscover,
  checkResultType,
  checkToolOrder,
  isGuarded,
  listsOffered,
  pagesOf,
  servesRevision,
} from './checks-results.js';
import { checkCancellation, checkSubscription } from './checks-streams.js';
import { checkBaseline, checkBothEras, checkCalls, checkRetry, describeOffer, type Visits } from './checks-visits.js';
import type { Conceal } from './endpoint.js';
import type { Json } from './json.js';
import { isFailedVisit, observe, type RawResult, type Era, type FailedVisit, type Visit } from './observe.js';
import {
  ServerUnavailable,
  checkOf,
  failed,
  orPassed,
  passed,
  skipped,
  warning,
  type Check,
  type Remark,
} from './results.js';
import { INITIALIZE, REVISION, ask, type Reply, type Server } from './wire.js';

export interface Expectations {
  script: CallsFile;
  baseline: Baseline | undefined;
  legacy: 'keep' | 'drop';
}

/** In the order of the report. */
export const CHECK_IDS = [
  'discover',
  'new-client',
  'result-type',
  'cache-fields',
  'tool-order',
  'no-session',
  'header-errors',
  'meta-errors',
  'version-errors',
  'unknown-method',
  'origin',
  'subscription',
  'old-client',
  'stdout',
  'calls',
  'retry',
  'cancellation',
  'both-eras',
  'baseline',
] as const;

type Found = Partial<Record<(typeof CHECK_IDS)[number], Remark[]>>;

interface Probed {
  found: Found;
  results: RawResult[];
  /** A method that the server serves, and that changes nothing. */
  method: string;
  isBehindAuthorization: boolean;
}

export function unavailable(
  server: Server,
  instance: number,
  { problem }: FailedVisit,
  { status }: Reply,
): ServerUnavailable {
  const advice = status === 401 || status === 403 ? ' Give credentials with --header.' : '';
  return new ServerUnavailable(`No client could connect${server.at(instance)}: ${problem}.${advice}`);
}

async function probe(server: Server, discovered: Json, headerNames: readonly string[]): Promise<Probed> {
  const capabilities = isRecord(discovered['capabilities']) ? discovered['capabilities'] : {};
  const wire = await server.wire();
  await ask(wire, { method: 'server/discover' });
  const results: RawResult[] = [{ method: 'server/discover', result: discovered }];
  for (const list of listsOffered(capabilities)) results.push(...(await pagesOf(wire, list)));
  const method = results[1]?.method ?? 'server/discover';
  const isBehindAuthorization = await isGuarded(wire, method, headerNames);
  const found: Found = {
    'tool-order': await checkToolOrder(server, results),
    'no-session': await checkNoSession(server, method),
    'header-errors': await checkHeaderErrors(server, method),
    'meta-errors': await checkMetaErrors(server, method),
    'version-errors': await checkVersionErrors(server, method),
    'unknown-method': await checkUnknownMethod(server),
    origin: await checkOrigin(server, { method }),
    subscription: await checkSubscription(server, method, capabilities),
  };
  return { found, results, method, isBehindAuthorization };
}

function checkClient(server: Server, era: Era, visits: readonly (Visit | FailedVisit)[]): Remark[] {
  const client = era === 'old' ? 'An old client' : 'A new client';
  return visits.map((visit, instance) =>
    isFailedVisit(visit)
      ? failed(`${client} fails${server.at(instance)}: ${visit.problem}.`)
      : passed(`${client} connects${server.at(instance)}, and lists ${describeOffer(visit.seen)}.`),
  );
}

function checkStdout(server: Server): Remark[] {
  if (server.isHttp) return [skipped('It matters only on stdio.')];
  const noise = server.noise();
  return orPassed(
    noise === undefined ? [] : [warning(`A line that is no message can break a client. Log to stderr: \`${noise}\``)],
    'Only messages are written to stdout.',
  );
}

export async function runChecks(
  server: Server,
  { script, baseline, legacy }: Expectations,
  headerNames: readonly string[],
  conceal: Conceal,
): Promise<Check[]> {
  const discoveries: Reply[] = [];
  for (let instance = 0; instance < server.instances; instance++)
    discoveries.push(await ask(await server.wire(instance), { method: 'server/discover' }));
  const probed = discoveries.every(servesRevision)
    ? await probe(server, discoveries[0]!.result!, headerNames)
    : undefined;
  const found: Found = { discover: checkDiscover(server, discoveries), ...probed?.found };
  const visits: Visits = {};
  const keep = (era: Era, visit: Visit | FailedVisit): void => {
    if (!isFailedVisit(visit)) visits[era] = { ...visit, seen: conceal(visit.seen) };
  };

  if (legacy === 'drop' && probed) found['old-client'] = [skipped('With --legacy drop, they need not be served.')];
  else {
    const old: (Visit | FailedVisit)[] = [];
    for (const [instance, discovery] of discoveries.entries()) {
      const visit = await observe(server, 'old', instance === 0 ? script : NO_CALLS, instance);
      if (isFailedVisit(visit) && !visit.isConnected && !discovery.result)
        throw unavailable(server, instance, visit, discovery);
      old.push(visit);
    }
    keep('old', old[0]!);
    found['old-client'] = [
      ...checkClient(server, 'old', old),
      ...(probed && visits.old ? await checkFallback(server) : []),
    ];
  }

  if (probed) {
    const visit = await observe(server, 'new', script);
    keep('new', visit);
    const results = [...probed.results, ...(visits.new?.results ?? [])];
    found['new-client'] = checkClient(server, 'new', [visit]);
    found['result-type'] = checkResultType(results);
    found['cache-fields'] = checkCacheFields(results, probed.isBehindAuthorization);
    found.retry = checkRetry(server, visits, baseline);
    found.cancellation = await checkCancellation(server, probed.method, script.calls);
    found['both-eras'] = checkBothEras(visits, script, baseline !== undefined);
  }
  // This may open a session, so it comes after the visits.
  found.origin ??= await checkOrigin(server, INITIALIZE);
  found.stdout = checkStdout(server);
  found.calls = checkCalls(visits, baseline);
  found.baseline = checkBaseline(visits, script, baseline && conceal(baseline));
  return CHECK_IDS.map((id) => checkOf(id, found[id] ?? [skipped(`It needs a server that speaks ${REVISION}.`)]));
}
