// The commands that repeat a run, for a reader to paste into a shell.
import { join } from 'shlex';
import type { MigrationOptions } from '../migration.js';
import type { TrialOptions } from '../verify/trial.js';

/** The options that a run was given. */
export interface Invocation {
  migration: MigrationOptions;
  trial?: Pick<TrialOptions, 'start'> | undefined;
}

const COMMANDS = ['pr', 'batch', 'merge', 'verify', 'list', 'explain', 'help'];

/** A path must not pass for a flag or a command. */
const asPath = (path: string): string => (path.startsWith('-') || COMMANDS.includes(path) ? `./${path}` : path);

function flag(name: string, value: string | number | undefined, byDefault?: string): string[] {
  if (value === undefined || value === byDefault) return [];
  return String(value).startsWith('-') ? [`${name}=${value}`] : [name, String(value)];
}

const argumentsOf = (options: MigrationOptions): string[] => [
  ...(options.paths ?? []).map(asPath),
  ...flag('--only', options.only?.join(','), ''),
  ...flag('--skip', options.skip?.join(','), ''),
  ...(options.ignore ?? []).flatMap((glob) => flag('--ignore', glob)),
  ...flag('--ttl-ms', options.ttlMs),
  ...flag('--cache-scope', options.cacheScope),
  ...flag('--tool-order', options.toolOrder, 'name'),
  ...flag('--legacy', options.legacy, 'keep'),
  ...flag('--session-state', options.sessionState, 'refuse'),
  ...(options.codemods ?? []).flatMap((file) => flag('--transform', file)),
  ...(options.typeCheck === false ? ['--no-type-check'] : []),
];

/** `mcp-migrate` with these flags, and with the paths and the flags that shaped the run's plan. */
export const commandFor = (invocation: Invocation | undefined, ...flags: string[]): string =>
  join(['mcp-migrate', ...flags, ...argumentsOf(invocation?.migration ?? {})]);

/** Addresses and headers are left out, since they may hold credentials. */
export const trialCommandFor = (invocation: Invocation | undefined, ...flags: string[]): string =>
  commandFor(invocation, ...flags, '--verify', ...flag('--start', invocation?.trial?.start));
