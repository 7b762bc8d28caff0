// The module of helpers that the migration leaves in a user's project, and how to know it.
import type { ts } from 'ts-morph';
import { basename } from '../engine/paths.js';
import { namesOfHelpers } from './helper-library.js';

export const HELPER_FILE = 'mcp-compat';
export const HELPER_HEADER =
  '// Helpers for MCP 2026-07-28, written by mcp-migrate. This file is yours: edit it, and delete what you stop using.';

/** Around the helpers in a file of the user's, unless they are few and short. */
export const REGION_START = '// #region Helpers for MCP 2026-07-28, written by mcp-migrate';
export const REGION_END = '// #endregion';

/** The name under which analysis knows the helper module, wherever it lies. */
export const HELPERS = 'mcp-migrate:helpers';

/** The helpers of earlier releases that give back their first argument, or what stands for it. */
const RELEASED_WRAPPERS = [
  'sortTools',
  'standInFor',
  'keepConnected',
  'requireSession',
  'withSessionHandles',
  'withQuestions',
  'relayQuestions',
  'withHandshake',
  'withRoots',
  'withLogs',
  'withChanges',
  'alsoOnNewRoots',
  'alsoOnListen',
  'alsoAfterListen',
  'untilClosed',
  'listAsTask',
];

let wrappers: ReadonlySet<string> | undefined;

export const isWrappingHelper = (name: string): boolean =>
  (wrappers ??= new Set([...RELEASED_WRAPPERS, ...namesOfHelpers(({ isWrapper }) => isWrapper)])).has(name);

export const hasHelperName = (path: string): boolean =>
  new RegExp(`^${HELPER_FILE}(-\\d+)?(\\.[cm]?[jt]s)?$`).test(basename(path));

export const isHelperModule = (source: ts.SourceFile): boolean =>
  hasHelperName(source.fileName) && source.text.includes('written by mcp-migrate');
