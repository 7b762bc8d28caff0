// Gives a command's flags the defaults of its config file.
import { findConfigFile, readConfig } from '../config/files.js';
import type { Config } from '../config/keys.js';
import { overlay } from '../config/merge.js';
import { unusedConfigFile } from '../config/unused.js';
import { MigrationError } from '../engine/errors.js';
import { unmatchedGlobs } from '../engine/ignore-globs.js';
import { dirname } from '../engine/paths.js';
import type { Migration } from '../migration.js';
import type { PlanFlags, ProposalFlags } from './flags.js';
import { tell } from './output.js';

/** The flags for `labels` and `reviewers` are singular, because they can be repeated. */
export const asFlags = ({ labels, reviewers, ...config }: Config): Config & ProposalFlags => ({
  ...config,
  ...(labels && { label: labels }),
  ...(reviewers && { reviewer: reviewers }),
});

/** The file that `--config` names, or else the one nearest to the paths. */
export function configFor(
  paths: readonly string[],
  { config }: PlanFlags,
): { file: string; values: Config } | undefined {
  const file = config === false ? undefined : (config ?? findConfigFile(process.cwd(), paths));
  if (file === undefined) return undefined;
  const values = readConfig(file);
  tell(`Using the options in ${file}.`);
  return { file, values };
}

export function withConfig<Given extends PlanFlags>(paths: readonly string[], flags: Given): Given {
  const found = configFor(paths, flags);
  return found ? withConfigFile(found, flags) : flags;
}

export function withConfigFile<Given extends PlanFlags>(found: { file: string; values: Config }, flags: Given): Given {
  const isIgnoreOfProject = flags.config === undefined && flags.ignore === undefined;
  const origin = { configFile: found.file, ...(isIgnoreOfProject && { ignoreFrom: dirname(found.file) }) };
  return overlay({ ...asFlags(found.values), ...origin }, flags);
}

/** Refuses a plan that passes over a package's own config, unless the user has chosen one. */
export function assertNoUnusedConfig(migration: Migration, { config, configFile }: PlanFlags, dir?: string): void {
  const unused = config === undefined ? unusedConfigFile(migration, configFile, dir) : undefined;
  if (unused === undefined) return;
  throw new MigrationError(
    `This run would migrate files that belong to the config ${unused}, but it uses ${configFile ?? 'no config'}. Migrate the packages one at a time, or choose with --config or --no-config.`,
  );
}

export function warnOfUnmatchedGlobs({ workspace }: Migration, flags: PlanFlags): void {
  for (const glob of unmatchedGlobs(workspace, flags))
    tell(`The glob ${glob} matches no file that mcp-migrate reads, so it has no effect.`);
}
