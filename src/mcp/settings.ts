import type { Transform } from '../engine/transform.js';

export interface Settings {
  /** How long a client may keep a list that does not change while the server runs. */
  ttlMs: number;
  /** Undefined to work it out for each list. */
  cacheScope: 'public' | 'private' | undefined;
  toolOrder: 'name' | 'source';
  /** Whether clients from before 2026-07-28 are still served. */
  legacy: 'keep' | 'drop';
  /** What a tool that keeps state in a session does for a client that has none. */
  sessionState: 'refuse' | 'handle';
  checksTypes: boolean;
  addsTest: boolean;
}

export const DEFAULT_SETTINGS: Settings = {
  ttlMs: 3_600_000,
  cacheScope: undefined,
  toolOrder: 'name',
  legacy: 'keep',
  sessionState: 'refuse',
  checksTypes: true,
  addsTest: false,
};

export type Migration = Transform<Settings>;
