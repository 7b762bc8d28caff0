// The library: plan a migration, then show it or write it.
import { STAGES } from '../transforms/index.js';
import { DEFAULT_SETTINGS } from '../transforms/settings.js';
import { usesMcp } from './analysis/sdk/uses-mcp.js';
import { MigrationError } from './engine/errors.js';
import { isCode } from './engine/paths.js';
import type { Plan } from './engine/plan.js';
import { createPlan } from './engine/planner.js';
import { readWorkspace, type Workspace } from './engine/workspace.js';

export { MigrationError } from './engine/errors.js';
export type { FileChange, Finding, Level, Lines, Plan, Position, Verdict } from './engine/plan.js';
export { writePlan } from './engine/write.js';
export { formatReport, type Format } from './report/formats.js';
export type { Outcome } from './report/outcome.js';
export { formatPatch } from './report/patch.js';

export interface MigrationOptions {
  /** Files or folders, relative to `cwd`. The default is `cwd` itself. */
  paths?: readonly string[] | undefined;
  cwd?: string | undefined;
  /** Transform ids. */
  only?: readonly string[] | undefined;
  skip?: readonly string[] | undefined;
  /** Globs of files to leave alone. */
  ignore?: readonly string[] | undefined;
  /** How long a client may keep a list that does not change. The default is one hour. */
  ttlMs?: number | undefined;
  /** The default is `public` for a list that is provably the same for everyone, and `private` for any other. */
  cacheScope?: 'public' | 'private' | undefined;
  toolOrder?: 'name' | 'source' | undefined;
  /** `drop` serves only clients of 2026-07-28. The default is `keep`. */
  legacy?: 'keep' | 'drop' | undefined;
  /** `handle` gives tools that keep state in a session a `sessionHandle` argument. By default they refuse new clients. */
  sessionState?: 'refuse' | 'handle' | undefined;
  /** Files of jscodeshift codemods, relative to `cwd`. They are run, in turn, as the last stages. */
  codemods?: readonly string[] | undefined;
  onProgress?: ((step: string) => void) | undefined;
}

export const DEFAULT_TTL_MS = DEFAULT_SETTINGS.ttlMs;

/** In the order in which they run. */
export const transformIds: readonly string[] = STAGES.flat().map(({ id }) => id);

function hasSdkCode({ texts, unreadable, packageOf }: Workspace): boolean {
  const files = [...texts, ...[...unreadable].map(([file, { text }]) => [file, text] as const)];
  return files.some(([file, text]) => isCode(file) && packageOf(file).selected && usesMcp(text));
}

/** Works out the migration. It writes nothing, and runs nothing of the project but the given codemods. */
export async function planMigration(options: MigrationOptions = {}): Promise<Plan> {
  const {
    paths = [],
    cwd = process.cwd(),
    ttlMs = DEFAULT_TTL_MS,
    cacheScope,
    toolOrder = DEFAULT_SETTINGS.toolOrder,
    legacy = DEFAULT_SETTINGS.legacy,
    sessionState = DEFAULT_SETTINGS.sessionState,
    codemods = [],
    onProgress,
  } = options;
  if (!Number.isSafeInteger(ttlMs) || ttlMs < 0)
    throw new MigrationError('`ttlMs` must be a whole number of milliseconds, 0 or more.');
  if (cacheScope !== undefined && !['public', 'private'].includes(cacheScope))
    throw new MigrationError('`cacheScope` must be "public" or "private".');
  if (!['name', 'source'].includes(toolOrder)) throw new MigrationError('`toolOrder` must be "name" or "source".');
  if (!['keep', 'drop'].includes(legacy)) throw new MigrationError('`legacy` must be "keep" or "drop".');
  if (!['refuse', 'handle'].includes(sessionState))
    throw new MigrationError('`sessionState` must be "refuse" or "handle".');
  onProgress?.('Reading the project');
  const workspace = readWorkspace(cwd, paths.length > 0 ? paths : ['.'], usesMcp);
  const ownStages = codemods.length > 0 ? await (await import('./codemods/stages.js')).stagesOf(cwd, codemods) : [];
  const plan = await createPlan(
    workspace,
    [...STAGES, ...ownStages],
    { ttlMs, cacheScope, toolOrder, legacy, sessionState },
    options,
    onProgress,
  );
  return plan.verdict === 'up-to-date' && !hasSdkCode(workspace) ? { ...plan, verdict: 'no-server' } : plan;
}
