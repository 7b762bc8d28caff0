// The library: plan a migration, then show it or write it.
import { STAGES } from '../transforms/index.js';
import { DEFAULT_SETTINGS } from './mcp/settings.js';
import type { Plan } from './engine/plan.js';
import { openMigration, type MigrationOptions } from './migration.js';

export { MigrationError } from './engine/errors.js';
export type { FileChange, Finding, Level, Lines, Plan, Position, Verdict } from './engine/plan.js';
export { writePlan } from './engine/write.js';
export type { MigrationOptions } from './migration.js';
export { formatReport, type Format } from './report/formats.js';
export type { Outcome } from './report/outcome.js';
export { formatPatch } from './report/patch.js';

export const DEFAULT_TTL_MS = DEFAULT_SETTINGS.ttlMs;

/** In the order in which they run. */
export const transformIds: readonly string[] = [...new Set(STAGES.flat().flatMap(({ id, step }) => (step ? [] : id)))];

/** Works out the migration. It writes nothing, and runs nothing of the project but the given codemods. */
export const planMigration = async (options: MigrationOptions = {}): Promise<Plan> =>
  (await openMigration(options)).plan;
