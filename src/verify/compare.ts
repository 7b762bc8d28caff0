// How what a client sees differs from what was seen before.
import { unique } from '../engine/collections.js';
import { isRecord, valueAt } from '../engine/manifest.js';
import type { Call } from './calls-file.js';
import { ownValue, type Json } from './json.js';
import type { Era, Snapshot } from './observe.js';
import { failed, warning, type Remark } from './results.js';
import { schemaDifferences, type Difference } from './schema-differences.js';
import { identityOf, keysOf, subjectsOf, type Subject } from './subjects.js';

export interface Reference {
  first: Snapshot;
  /**
   * A second visit straight after the first. It shows what the calls themselves change, and what is never the same.
   * Without it, a difference in a result may only mean that the first client's calls changed the data.
   */
  second: Snapshot | undefined;
}

const SHOWN_PER_SUBJECT = 3;
const SHOWN_CHARACTERS = 80;

/** The messages that the SDK writes, which v2 has reworded. */
const SDK_WORDING =
  /^(Input validation error|Output validation error|Invalid (arguments|structured content|params)|Elicitation response|(Tool|Prompt|Resource) .* (not found|disabled)$|\[\s+\{\s+"(code|expected)")/;

const SCHEMA_PATH = /^(inputSchema|outputSchema|asked\[\d+\]\.requestedSchema)$/;

function differences(was: unknown, now: unknown, path = ''): Difference[] {
  if (SCHEMA_PATH.test(path)) return schemaDifferences(was, now, path);
  if (Array.isArray(was) && Array.isArray(now) && was.length === now.length)
    return was.flatMap((item, index) => differences(item, now[index], `${path}[${index}]`));
  if (isRecord(was) && isRecord(now))
    return unique([...Object.keys(was), ...Object.keys(now)]).flatMap((key) =>
      differences(ownValue(was, key), ownValue(now, key), path === '' ? key : `${path}.${key}`),
    );
  return was === now ? [] : [{ path, was, now }];
}

/** Masks each word that has a digit, as times, ids and counters do. */
const shapeOf = (value: unknown): string =>
  String(JSON.stringify(value)).replace(/[\w-]+/g, (word) => (/\d/.test(word) ? '#' : word));

function describe({ path, was, now }: Difference): string {
  const [before = '', after = ''] = [was, now].map((value) => JSON.stringify(value));
  let shared = 0;
  while (shared < before.length && before[shared] === after[shared]) shared++;
  const start = shared < SHOWN_CHARACTERS - 20 ? 0 : shared - 20;
  const quote = (text: string): string =>
    `\`${start > 0 ? '…' : ''}${text.slice(start, start + SHOWN_CHARACTERS)}${text.length > start + SHOWN_CHARACTERS ? '…' : ''}\``;
  if (was === undefined) return `\`${path}\` is new, with ${quote(after)}`;
  if (now === undefined) return `\`${path}\` is gone, and was ${quote(before)}`;
  return `\`${path}\` was ${quote(before)}, and is ${quote(after)}`;
}

function describeAll(found: readonly Difference[]): string {
  const more = found.length > SHOWN_PER_SUBJECT ? [`and ${found.length - SHOWN_PER_SUBJECT} more`] : [];
  return [...found.slice(0, SHOWN_PER_SUBJECT).map(describe), ...more].join('; ');
}

function remarksOn(now: Subject, earlier: readonly Subject[], varies: boolean, isUnseen: boolean): Remark[] {
  const [first, second = first] = earlier as [Subject, Subject?];
  // A call that failed on one side only differs at `result` itself.
  const isContent = ({ path, was, now: is }: Difference): boolean =>
    /^result./.test(path) || (path === 'failure' && was !== undefined && is !== undefined);
  const isWording = ({ path }: Difference): boolean => varies && /^asked\[\d+\]\.(message|url)/.test(path);
  const against = ({ value }: Subject): Difference[] =>
    differences(value, now.value).filter((found) => !(varies && isContent(found)) && !isWording(found));
  const found = against(first);
  if (found.length === 0 || against(second).length === 0) return [];

  const unsteady = new Set(differences(first.value, second.value).map(({ path }) => path));
  const excuseFor = (difference: Difference): string | undefined => {
    const { path, was, now: is } = difference;
    if (unsteady.has(path) && shapeOf(was) === shapeOf(is)) return 'It differs from run to run.';
    if (path === 'failure' && [was, is].every((text) => SDK_WORDING.test(String(text))))
      return 'The SDK words this error.';
    const mayBeData = now.kind === 'call' ? isContent(difference) : now.kind === 'resource';
    return isUnseen && mayBeData ? 'The first call may have changed it.' : undefined;
  };
  const real = found.filter((difference) => excuseFor(difference) === undefined);
  return real.length > 0
    ? [failed(`${now.label}: ${describeAll(real)}.`)]
    : [warning(`${now.label}: ${describeAll(found)}. ${excuseFor(found[0]!)}`)];
}

/** SDK v2 may declare more than v1 did, which harms no client. */
function lostCapabilities(was: Json, now: Json, path: string[] = []): string[] {
  return Object.entries(was).flatMap(([key, value]) => {
    if (value && !valueAt(now, ...path, key)) return [[...path, key].join('.')];
    return isRecord(value) ? lostCapabilities(value, now, [...path, key]) : [];
  });
}

/** `calls` are those that this client made. */
export function compare(reference: Reference, seen: Snapshot, era: Era, calls: readonly Call[]): Remark[] {
  const { first, second = first } = reference;
  const isUnseen = era === 'new' && !reference.second;
  const [firsts, seconds, current] = [subjectsOf(first, era), subjectsOf(second, era), subjectsOf(seen, era)];
  const listed = new Map(keysOf(seen.calls.map(identityOf)).map((key, index) => [key, calls[index]]));
  const byKind = ({ kind }: Subject): typeof failed => (isUnseen && kind === 'resource' ? warning : failed);
  const gone = [...firsts]
    .filter(([key, { kind }]) => kind !== 'call' && !current.has(key) && seconds.has(key))
    .map(([, subject]) => byKind(subject)(`${subject.label} is gone.`));
  const changed = [...current].flatMap(([key, subject]) => {
    const earlier = [firsts.get(key), seconds.get(key)].filter((found) => found !== undefined);
    if (earlier.length > 0) return remarksOn(subject, earlier, listed.get(key)?.varies ?? false, isUnseen);
    if (subject.kind !== 'call') return [byKind(subject)(`${subject.label} is new.`)];
    return listed.get(key)?.only === 'new' ? [] : [warning(`${subject.label} was not recorded.`)];
  });
  const lost = era === 'old' ? lostCapabilities(first.capabilities, seen.capabilities) : [];
  return [...gone, ...changed, ...lost.map((path) => failed(`the capability \`${path}\` is gone.`))];
}
