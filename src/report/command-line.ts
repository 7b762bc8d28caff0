// The commands that repeat a run, for a reader to paste into a shell.
import { join } from 'shlex';
import type { MigrationOptions } from '../migration.js';
import type { TrialOptions } from '../verify/trial.js';

/** The options that a run was given. */
export interface Invocation {
  migration: MigrationOptions;
  trial?: Pick<TrialOptions, 'start'> | undefined;
  /** The run read another config file than the project's own, or none. `migration` has the values that it found. */
  skipsOwnConfig?: boolean;
}

const COMMANDS = ['pr', 'batch', 'merge', 'verify', 'list', 'explain', 'help'];

/** A path must not pass for a flag or a command. */
const asPath = (path: string): string => (path.startsWith('-') || COMMANDS.includes(path) ? `./${path}` : path);

function flag(name: string, value: string | number | undefined): string[] {
  if (value === undefined || value === '') return [];
  return String(value).startsWith('-') ? [`${name}=${value}`] : [name, String(value)];
}

const toggle = (name: string, isOn: boolean | undefined): string[] =>
  isOn === undefined ? [] : [isOn ? `--${name}` : `--no-${name}`];

const argumentsOf = ({ migration: options, skipsOwnConfig }: Invocation): string[] => [
  ...(options.paths ?? []).map(asPath),
  ...flag('--only', options.only?.join(',')),
  ...flag('--skip', options.skip?.join(',')),
  // The globs of the project's own config file start from its folder, and the next run reads them there.
  ...(options.ignoreFrom === undefined ? (options.ignore ?? []) : []).flatMap((glob) => flag('--ignore', glob)),
  ...flag('--ttl-ms', options.ttlMs),
  ...flag('--cache-scope', options.cacheScope),
  ...flag('--tool-order', options.toolOrder),
  ...flag('--legacy', options.legacy),
  ...flag('--session-state', options.sessionState),
  ...(options.codemods ?? []).flatMap((file) => flag('--transform', file)),
  ...toggle('type-check', options.typeCheck),
  ...toggle('add-test', options.addTest),
  ...(skipsOwnConfig ? ['--no-config'] : []),
];

/** `mcp-migrate` with these flags, and with the paths and the flags that shaped the run's plan. */
export const commandFor = (invocation: Invocation | undefined, ...flags: string[]): string =>
  join(['mcp-migrate', ...flags, ...argumentsOf(invocation ?? { migration: {} })]);

/** Addresses and headers are left out, since they may hold credentials. */
export const trialCommandFor = (invocation: Invocation | undefined, ...flags: string[]): string =>
  commandFor(invocation, ...flags, '--verify', ...flag('--start', invocation?.trial?.start));
