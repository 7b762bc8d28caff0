// Gives a command's flags the defaults of its config file.
import { findConfigFile, readConfig } from '../config/files.js';
import type { Config } from '../config/keys.js';
import { overlay } from '../config/merge.js';
import { dirname } from '../engine/paths.js';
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
  return overlay({ ...asFlags(found.values), ...(isIgnoreOfProject && { ignoreFrom: dirname(found.file) }) }, flags);
}
