// What a server offered before its migration, as a file.
import { isDeepStrictEqual } from 'node:util';
import { MigrationError } from '../engine/errors.js';
import { isRecord, valueAt } from '../engine/manifest.js';
import type { Reference } from './compare.js';
import { readJsonFile } from './json.js';
import type { Snapshot } from './observe.js';

const FORMAT_VERSION = 1;

/** Stands for a second visit that saw what the first did. */
const SAME = 'same';

export type Baseline = Reference;

const isListOf = (value: unknown, accepts: (item: unknown) => boolean): boolean =>
  Array.isArray(value) && value.every(accepts);

const isCall = (call: unknown): boolean =>
  typeof valueAt(call, 'name') === 'string' &&
  isRecord(valueAt(call, 'arguments')) &&
  isListOf(valueAt(call, 'asked'), isRecord) &&
  (isRecord(valueAt(call, 'result')) || typeof valueAt(call, 'error', 'message') === 'string');

const isObservation = (value: unknown): value is Snapshot =>
  ['tools', 'prompts', 'resources', 'resourceTemplates'].every((key) => isListOf(valueAt(value, key), isRecord)) &&
  isRecord(valueAt(value, 'capabilities')) &&
  isListOf(valueAt(value, 'calls'), isCall);

/** It holds what the client saw, as it saw it, so that a later release can compare in a better way. */
export function formatBaseline({ first, second }: Baseline): string {
  const stored = { version: FORMAT_VERSION, first, second: isDeepStrictEqual(first, second) ? SAME : second };
  return `${JSON.stringify(stored, undefined, 2)}\n`;
}

export function readBaseline(file: string): Baseline {
  const given = readJsonFile(file);
  const [version, first, again] = ['version', 'first', 'second'].map((key) => valueAt(given, key));
  const second = again === SAME ? first : again;
  if (typeof version === 'number' && version > FORMAT_VERSION)
    throw new MigrationError(
      `${file} has format ${version}, from a later mcp-migrate. Use that release, or record again.`,
    );
  if (version !== FORMAT_VERSION || !isObservation(first) || !(second === undefined || isObservation(second)))
    throw new MigrationError(`${file} is not a baseline that \`mcp-migrate verify --record\` wrote.`);
  return { first, second };
}
