// JSON from the user's files and from the server, within limits.
import { MigrationError } from '../engine/errors.js';
import { isRecord, parseJson } from '../engine/manifest.js';
import { byCodeUnit } from '../engine/plan.js';
import { readText, withoutByteOrderMark } from '../engine/read.js';

const MAX_DEPTH = 200;
const MAX_FILE_BYTES = 64 * 1024 * 1024;

export type Json = Record<string, unknown>;

export function assertShallow(value: unknown, label: string): void {
  let level = [value];
  for (let depth = 0; level.length > 0; depth++) {
    if (depth > MAX_DEPTH) throw new MigrationError(`${label} is nested more than ${MAX_DEPTH} levels deep.`);
    level = level.flatMap((inner) => (typeof inner === 'object' && inner !== null ? Object.values(inner) : []));
  }
}

export function readJsonFile(file: string): unknown {
  const text = readText(file, MAX_FILE_BYTES);
  if (typeof text !== 'string') throw new MigrationError(`${file} ${text.detail}.`);
  const value = parseJson(withoutByteOrderMark(text), file);
  assertShallow(value, file);
  return value;
}

export const without = (value: Json, isDropped: (key: string, inner: unknown) => boolean): Json =>
  Object.fromEntries(Object.entries(value).filter(([key, inner]) => !isDropped(key, inner)));

export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

export const sortedJson = (value: unknown): string =>
  JSON.stringify(value, (_key, inner: unknown) =>
    isRecord(inner) ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => byCodeUnit(a, b))) : inner,
  );

export const ownValue = (holder: Json, key: string): unknown => (Object.hasOwn(holder, key) ? holder[key] : undefined);
