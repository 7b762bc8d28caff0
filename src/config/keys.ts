// The keys of mcp-migrate.config.json, and the values that each takes. schemas/config.schema.json says the same to editors.
import { listTransforms } from '../report/manual.js';
import { checkBranch, checkCommitMessage, checkReviewers, checkTitle, type Check } from './conventions.js';

export interface Config {
  only?: string[];
  skip?: string[];
  ignore?: string[];
  ttlMs?: number;
  cacheScope?: 'public' | 'private';
  toolOrder?: 'name' | 'source';
  legacy?: 'keep' | 'drop';
  sessionState?: 'refuse' | 'handle';
  typeCheck?: boolean;
  addTest?: boolean;
  branch?: string;
  commitMessage?: string;
  title?: string;
  labels?: string[];
  reviewers?: string[];
}

export type ValueType =
  | { kind: 'boolean' | 'count' | 'version' }
  | { kind: 'text'; check?: Check }
  | { kind: 'choice'; choices: () => readonly string[]; noun?: string }
  | { kind: 'list'; item: ValueType };

/** Of the file's format. A file that names none has this one. */
export const CONFIG_VERSION = 1;

const TEXT: ValueType = { kind: 'text' };
const TEXTS: ValueType = { kind: 'list', item: TEXT };
const oneOf = (...choices: string[]): ValueType => ({ kind: 'choice', choices: () => choices });

const TRANSFORM_IDS: ValueType = {
  kind: 'list',
  item: { kind: 'choice', choices: () => listTransforms().map(({ id }) => id), noun: 'the id of a transform' },
};

export const KEYS: Readonly<Record<keyof Config | '$schema' | 'version', ValueType>> = {
  $schema: TEXT,
  version: { kind: 'version' },
  only: TRANSFORM_IDS,
  skip: TRANSFORM_IDS,
  ignore: TEXTS,
  ttlMs: { kind: 'count' },
  cacheScope: oneOf('public', 'private'),
  toolOrder: oneOf('name', 'source'),
  legacy: oneOf('keep', 'drop'),
  sessionState: oneOf('refuse', 'handle'),
  typeCheck: { kind: 'boolean' },
  addTest: { kind: 'boolean' },
  branch: { kind: 'text', check: checkBranch },
  commitMessage: { kind: 'text', check: checkCommitMessage },
  title: { kind: 'text', check: checkTitle },
  labels: TEXTS,
  reviewers: { kind: 'list', item: { kind: 'text', check: checkReviewers } },
};

/** Anyone who can commit to a repository can write its file, so these stay with the person who runs the command. */
export const FLAGS_ONLY: readonly [why: string, flags: readonly string[]][] = [
  ['runs code', ['install', 'verify', 'start', 'transform', 'calls']],
  [
    'says where requests and pushes go',
    ['url', 'sse-url', 'header', 'remote', 'into-fork', 'base', 'org', 'group', 'forks', 'pr'],
  ],
  ['says what is written, and where', ['output', 'out', 'format', 'allow-dirty', 'dry-run', 'check']],
];
