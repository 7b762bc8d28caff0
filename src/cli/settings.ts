// From flags to the options of a migration and of its trial.
import { MigrationError } from '../engine/errors.js';
import type { MigrationOptions } from '../migration.js';
import type { TrialOptions } from '../verify/trial.js';
import type { PlanFlags, TrialFlags } from './flags.js';
import { showLongStep } from './output.js';

export const inMilliseconds = (seconds: number): number => Math.ceil(seconds * 1000);

/** The files that the flags have the run read. */
export const inputsOf = ({ configFile, calls, transform = [] }: PlanFlags & TrialFlags): (string | undefined)[] => [
  configFile,
  calls,
  ...transform,
];

export function migrationOptionsOf(flags: PlanFlags): Omit<MigrationOptions, 'cwd' | 'paths' | 'onProgress'> {
  const { only, skip, ignore, ignoreFrom, typeCheck, addTest, transform: codemods } = flags;
  const { ttlMs, cacheScope, toolOrder, legacy, sessionState } = flags;
  const behaviour = { ttlMs, cacheScope, toolOrder, legacy, sessionState };
  return { only, skip, ignore, ignoreFrom, ...behaviour, typeCheck, addTest, codemods };
}

export async function trialOptionsOf(paths: readonly string[], flags: TrialFlags): Promise<TrialOptions | undefined> {
  const { start, url, sseUrl, header, calls, legacy = 'keep' } = flags;
  if (!flags.verify) {
    if ([start, url, sseUrl, header, calls].every((value) => value === undefined)) return undefined;
    throw new MigrationError('--start, --url, --sse-url, --header and --calls go with --verify.');
  }
  const { readServerFlags } = await import('./verify.js');
  const [timeoutMs, stepTimeoutMs] = [inMilliseconds(flags.serverTimeout), inMilliseconds(flags.stepTimeout)];
  return { ...readServerFlags(flags), paths, start, legacy, timeoutMs, stepTimeoutMs, onProgress: showLongStep };
}
