// An observation as the things that are compared, without what the SDK or the era adds to them.
import { isRecord, valueAt } from '../engine/manifest.js';
import { listOf, sortedJson, without, type Json } from './json.js';
import type { CallRecord, Era, Snapshot } from './observe.js';

export interface Subject {
  kind: 'server' | 'tool' | 'prompt' | 'resource' | 'template' | 'call';
  label: string;
  value: Json;
}

/** What `--session-state handle` adds for new clients. */
const HANDLE = 'sessionHandle';

function withoutProtocolMeta({ _meta, ...rest }: Json): Json {
  const own = isRecord(_meta) ? without(_meta, (key) => /^io\.modelcontextprotocol\/|^progressToken$/.test(key)) : {};
  return Object.keys(own).length > 0 ? { ...rest, _meta: own } : rest;
}

function toolOf({ inputSchema, execution, ...rest }: Json, era: Era): Json {
  const properties = valueAt(inputSchema, 'properties');
  const input = isRecord(properties)
    ? { ...(inputSchema as Json), properties: without(properties, (key) => key === HANDLE) }
    : inputSchema;
  // 2026-07-28 has no `execution`, and SDK v2 leaves out the default.
  const isShown = era === 'old' && valueAt(execution, 'taskSupport') !== 'forbidden';
  return {
    ...rest,
    inputSchema: era === 'new' ? input : inputSchema,
    execution: isShown ? execution : undefined,
  };
}

/** The SDKs differ in whether a failure is an error or a result, and in its prefix. */
export function failureOf({ result, error }: CallRecord): string | undefined {
  const texts = listOf(result?.['content']).map((part) => valueAt(part, 'text') ?? '');
  return (error?.message ?? (result?.['isError'] ? texts.join('\n') : undefined))?.replace(/MCP error -?\d+: /g, '');
}

function resultOf(result: Json, era: Era): Json {
  const isHandle = (part: unknown): boolean => era === 'new' && String(valueAt(part, 'text')).startsWith(`${HANDLE}: `);
  const own = without(result, (key) => ['resultType', 'ttlMs', 'cacheScope', 'isError'].includes(key));
  return withoutProtocolMeta({ ...own, content: listOf(result['content']).filter((part) => !isHandle(part)) });
}

function callOf(record: CallRecord, era: Era): Json {
  const asked = record.asked.map((question) =>
    withoutProtocolMeta(
      without(question, (key, value) => key === 'elicitationId' || (key === 'mode' && value === 'form')),
    ),
  );
  const failure = failureOf(record);
  return failure === undefined ? { asked, result: resultOf(record.result ?? {}, era) } : { asked, failure };
}

export const labelOf = ({ kind, name }: Pick<CallRecord, 'kind' | 'name'>): string =>
  `${kind === 'resource' ? 'reading' : kind === 'tool' ? 'calling' : 'getting'} \`${name}\``;

/** The same key on both sides means the same thing. A name that comes again is counted. */
export function keysOf(identities: readonly string[]): string[] {
  const counts = new Map<string, number>();
  return identities.map((identity) => {
    counts.set(identity, (counts.get(identity) ?? 0) + 1);
    return `${identity} ${counts.get(identity)}`;
  });
}

export const identityOf = ({ kind, name, arguments: args, answers }: Omit<CallRecord, 'asked'>): string =>
  sortedJson([kind, name, args, answers]);

/** `era` is that of the client whose view is being judged. */
export function subjectsOf(seen: Snapshot, era: Era): Map<string, Subject> {
  const listed = (kind: Subject['kind'], key: string, items: Json[]): Subject[] =>
    items.map((value) => ({ kind, label: `the ${kind} \`${String(value[key])}\``, value: withoutProtocolMeta(value) }));
  // In 2026-07-28 a server need not give its name.
  const name = era === 'old' ? seen.name : undefined;
  const offered: Subject[] = [
    { kind: 'server', label: 'the server', value: { name, instructions: seen.instructions } },
    ...listed(
      'tool',
      'name',
      seen.tools.map((tool) => toolOf(tool, era)),
    ),
    ...listed('prompt', 'name', seen.prompts),
    ...listed('resource', 'uri', seen.resources),
    ...listed('template', 'uriTemplate', seen.resourceTemplates),
  ];
  const calls = seen.calls.map((record): Subject => {
    const args = Object.keys(record.arguments).length > 0 ? ` with ${JSON.stringify(record.arguments)}` : '';
    return { kind: 'call', label: labelOf(record) + (args.length > 80 ? '' : args), value: callOf(record, era) };
  });
  const keys = keysOf([...offered.map(({ label }) => label), ...seen.calls.map(identityOf)]);
  return new Map([...offered, ...calls].map((subject, index) => [keys[index]!, subject]));
}
