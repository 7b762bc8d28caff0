// What the results of 2026-07-28 have to hold.
import { groupBy, unique } from '../engine/collections.js';
import { isRecord, valueAt } from '../engine/manifest.js';
import { listOf, type Json } from './json.js';
import { MAX_PAGES, type RawResult } from './observe.js';
import { ServerUnavailable, failed, orPassed, skipped, warning, type Remark } from './results.js';
import { META, REVISION, ask, type Reply, type Server, type Wire } from './wire.js';

const LISTS = [
  ['tools', 'tools/list'],
  ['prompts', 'prompts/list'],
  ['resources', 'resources/list'],
  ['resources', 'resources/templates/list'],
] as const;

const CACHEABLE = ['server/discover', ...LISTS.map(([, method]) => method), 'resources/read'];

export const listsOffered = (capabilities: Json): string[] =>
  LISTS.filter(([capability]) => capability in capabilities).map(([, method]) => method);

/** A list that fails gives no pages. The official client's visit reports that. */
export async function pagesOf(wire: Wire, method: string): Promise<RawResult[]> {
  const pages: RawResult[] = [];
  let cursor: unknown;
  do {
    const { result, isLate, summary } = await ask(wire, { method, params: { cursor } });
    if (isLate) throw new ServerUnavailable(`\`${method}\` got ${summary}.`);
    if (result) pages.push({ method, result });
    cursor = result?.['nextCursor'] === cursor ? undefined : result?.['nextCursor'];
  } while (typeof cursor === 'string' && pages.length < MAX_PAGES);
  return pages;
}

export const servesRevision = ({ result }: Reply): boolean => listOf(result?.['supportedVersions']).includes(REVISION);

export function checkDiscover(server: Server, replies: readonly Reply[]): Remark[] {
  const problems = replies.flatMap((reply, instance) => {
    const { result, summary } = reply;
    const subject = `\`server/discover\`${server.at(instance)}`;
    if (!result) return [failed(`${subject} got ${summary}. The server does not speak ${REVISION}.`)];
    if (!servesRevision(reply)) return [failed(`${subject} does not have ${REVISION} in \`supportedVersions\`.`)];
    if (!isRecord(result['capabilities'])) return [failed(`${subject} has no \`capabilities\`.`)];
    return valueAt(result, '_meta', META.serverInfo, 'name') ? [] : [warning(`${subject} does not name the server.`)];
  });
  return orPassed(problems, `\`server/discover\` offers ${REVISION}.`);
}

/** One remark for all the methods whose results have a fault. */
function about(
  results: readonly RawResult[],
  hasFault: (found: RawResult) => boolean,
  say: (methods: string) => Remark,
): Remark[] {
  const methods = unique(results.filter(hasFault).map(({ method }) => `\`${method}\``));
  return methods.length > 0 ? [say(methods.join(', '))] : [];
}

export function checkResultType(results: readonly RawResult[]): Remark[] {
  const isWrong = ({ method, result: { resultType } }: RawResult): boolean =>
    method.endsWith('/list') || method === 'server/discover'
      ? resultType !== 'complete'
      : typeof resultType !== 'string';
  return orPassed(
    about(results, isWrong, (methods) => failed(`\`resultType\` is missing or wrong in ${methods}.`)),
    'Every result has `resultType`.',
  );
}

/** Whether what a caller gets depends on the headers that the user gave. */
export async function isGuarded(wire: Wire, method: string, names: readonly string[]): Promise<boolean> {
  if (names.length === 0 || names.includes('authorization')) return names.length > 0;
  const known = await ask(wire, { method });
  const stranger = await ask(wire, { method, headers: Object.fromEntries(names.map((name) => [name, undefined])) });
  return JSON.stringify(known.result) !== JSON.stringify(stranger.result);
}

export function checkCacheFields(all: readonly RawResult[], isBehindAuthorization: boolean): Remark[] {
  const results = all.filter(
    ({ method, result }) => CACHEABLE.includes(method) && result['resultType'] !== 'input_required',
  );
  const pages = groupBy(results, ({ method }) => method);
  const problems = [
    ...about(
      results,
      ({ result: { ttlMs } }) => !Number.isInteger(ttlMs) || Number(ttlMs) < 0,
      (methods) => failed(`\`ttlMs\` is missing, or no whole number from 0, in ${methods}.`),
    ),
    ...about(
      results,
      ({ result: { cacheScope } }) => cacheScope !== 'public' && cacheScope !== 'private',
      (methods) => failed(`\`cacheScope\` is neither "public" nor "private" in ${methods}.`),
    ),
    ...about(
      results,
      ({ method, result }) =>
        method !== 'resources/read' && result['cacheScope'] !== pages.get(method)![0]!.result['cacheScope'],
      (methods) => failed(`\`cacheScope\` differs between the pages or requests of ${methods}.`),
    ),
    ...about(
      results,
      ({ method, result }) => method !== 'resources/read' && result['ttlMs'] === 0,
      (methods) =>
        warning(
          `\`ttlMs\` is 0 in ${methods}, so clients keep nothing. Unless that changes at run time, set \`cacheHints\`.`,
        ),
    ),
    ...about(
      results,
      ({ result }) => isBehindAuthorization && result['cacheScope'] === 'public',
      (methods) =>
        warning(
          `\`cacheScope\` is "public" behind authorization in ${methods}. A shared cache may hand that to anyone.`,
        ),
    ),
  ];
  return orPassed(problems, 'Each list says how long, and for whom, it may be kept.');
}

const TOOL_LISTINGS = 3;

/** On stdio a wire is a new process, so an order that is settled at start-up is also seen to vary. */
export async function checkToolOrder(server: Server, earlier: readonly RawResult[]): Promise<Remark[]> {
  const namesIn = (pages: readonly RawResult[]): string[] =>
    pages.flatMap(({ result }) => listOf(result['tools']).map((tool) => JSON.stringify(valueAt(tool, 'name'))));
  const expected = namesIn(earlier);
  if (expected.length === 0) return [skipped('The server lists no tools.')];
  for (let instance = 0; instance < server.instances; instance++) {
    const wire = await server.wire(instance);
    for (let listing = 0; listing < TOOL_LISTINGS; listing++) {
      const names = namesIn(await pagesOf(wire, 'tools/list'));
      // A list that needs an earlier request is a fault for the check of sessions.
      if (names.length === 0 || names.join() === expected.join()) continue;
      const how = names.toSorted().join() === expected.toSorted().join() ? 'the tools in another order' : 'other tools';
      return [failed(`A later \`tools/list\`${server.at(instance)} gave ${how}, which spoils clients' caches.`)];
    }
  }
  return orPassed(
    [],
    `The ${expected.length === 1 ? 'one tool comes' : `${expected.length} tools come`} in the same order each time.`,
  );
}
