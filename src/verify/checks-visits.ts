// What the two clients' visits show.
import { groupBy } from '../engine/collections.js';
import type { Baseline } from './baseline.js';
import type { CallsFile } from './calls-file.js';
import { compare } from './compare.js';
import { callsFor, type CallRecord, type Era, type Snapshot, type Visit } from './observe.js';
import { failed, orPassed, skipped, warning, type Remark } from './results.js';
import { failureOf, identityOf, keysOf, labelOf } from './subjects.js';
import type { Server } from './wire.js';

export type Visits = Partial<Record<Era, Visit>>;

export function describeOffer({ tools, prompts, resources, resourceTemplates }: Snapshot): string {
  const counts = { tool: tools, prompt: prompts, resource: [...resources, ...resourceTemplates] };
  return Object.entries(counts)
    .map(([noun, { length }]) => `${length} ${noun}${length === 1 ? '' : 's'}`)
    .join(', ');
}

const erasOf = (visits: Visits): [Era, Visit][] => Object.entries(visits) as [Era, Visit][];

/** What both clients find is said once. */
function forEachEra(visits: Visits, remarksOf: (era: Era, visit: Visit) => Remark[]): Remark[] {
  const found = erasOf(visits).flatMap(([era, visit]) => remarksOf(era, visit).map((remark) => ({ ...remark, era })));
  return [...groupBy(found, ({ message }) => message).values()].map((same) => {
    const { status, message, era } = same[0]!;
    return { status, message: `For ${same.some((other) => other.era !== era) ? 'all' : era} clients, ${message}` };
  });
}

const recordsByKey = (seen: Snapshot | undefined): Map<string, CallRecord> =>
  new Map(keysOf(seen?.calls.map(identityOf) ?? []).map((key, index) => [key, seen!.calls[index]!]));

export function checkCalls(visits: Visits, baseline: Baseline | undefined): Remark[] {
  if (erasOf(visits).every(([, { seen }]) => seen.calls.length === 0))
    return [skipped('No call is listed with --calls, so no tool was called.')];
  const recorded = recordsByKey(baseline?.first);
  const problems = forEachEra(visits, (_era, { seen }) =>
    [...recordsByKey(seen)].flatMap(([key, record]) => {
      const failure = failureOf(record);
      if (record.error && record.error.code === undefined)
        return [failed(`${labelOf(record)} broke down: ${failure}.`)];
      // Whether a failure was there before is for the comparison to say.
      return failure === undefined || recorded.has(key) ? [] : [warning(`${labelOf(record)} fails: ${failure}`)];
    }),
  );
  return orPassed(problems, 'Each listed call is answered.');
}

export function checkRetry(server: Server, visits: Visits, baseline: Baseline | undefined): Remark[] {
  const retried = [...recordsByKey(visits.new?.seen)].filter((_, index) => visits.new!.retries[index]! > 0);
  if (retried.length === 0) return [skipped('No listed call asks a question.')];
  const references = [baseline?.first, baseline?.second, visits.old?.seen].map(recordsByKey);
  const isSpread = server.instances > 1;
  const problems = retried.flatMap(([key, record]) => {
    const earlier = references.flatMap((records) => records.get(key) ?? []);
    const failure = failureOf(record);
    const isExpected = earlier.length > 0 ? earlier.some((other) => failureOf(other) !== undefined) : !record.error;
    if (failure === undefined || isExpected) return [];
    const advice = isSpread
      ? ' The retry went to another instance. Give all one MCP_REQUEST_STATE_KEY, or route each caller to one instance.'
      : '';
    return [failed(`The retry of ${labelOf(record)} with its answers failed: \`${failure}\`.${advice}`)];
  });
  return orPassed(problems, `A retry with the answers is accepted${isSpread ? ' by another instance' : ''}.`);
}

export function checkBothEras({ old, new: current }: Visits, script: CallsFile, hasBaseline: boolean): Remark[] {
  if (hasBaseline) return [skipped('Each client is compared with the baseline.')];
  if (!old || !current) return [skipped('It takes a client of each era.')];
  const problems = compare({ first: old.seen, second: undefined }, current.seen, 'new', callsFor(script, 'new'));
  return orPassed(
    problems.map(({ status, message }) => ({ status, message: `From an old client to a new one, ${message}` })),
    'Old and new clients see the same.',
  );
}

export function checkBaseline(visits: Visits, script: CallsFile, baseline: Baseline | undefined): Remark[] {
  if (!baseline) return [skipped('None is given with --baseline.')];
  if (erasOf(visits).length === 0) return [failed('No client could list what the server offers.')];
  const made = new Set(erasOf(visits).flatMap(([, { seen }]) => [...recordsByKey(seen).keys()]));
  const left = [...recordsByKey(baseline.first)].filter(([key]) => !made.has(key));
  const problems = [
    ...forEachEra(visits, (era, { seen }) => compare(baseline, seen, era, callsFor(script, era))),
    ...left.map(([, record]) =>
      warning(`The baseline has ${labelOf(record)}, which --calls does not list. It was not repeated.`),
    ),
  ];
  const clients = erasOf(visits).length > 1 ? 'Both clients see' : `The ${erasOf(visits)[0]![0]} client sees`;
  return orPassed(problems, `${clients} what was recorded.`);
}
