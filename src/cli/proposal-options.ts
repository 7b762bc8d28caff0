// The options that name the branch, the commits and the pull request, for `pr` and `batch`.
import type { Command } from 'commander';
import { checkBranch, checkCommitMessage, checkReviewers, checkTitle } from '../config/conventions.js';
import { namesIn, reviewersIn, type Check } from '../config/conventions.js';
import { unique } from '../engine/collections.js';
import { MigrationError } from '../engine/errors.js';
import { DEFAULT_BRANCH, type Conventions } from '../report/proposal.js';
import type { ProposalFlags } from './flags.js';
import { collect } from './option-values.js';

export const withProposalOptions = (command: Command): Command =>
  command
    .optionsGroup('The pull request or merge request:')
    .option('--branch <name>', `the branch to commit to (default: ${DEFAULT_BRANCH})`)
    .option(
      '--commit-message <text>',
      'make one commit with this message; with {step} in it, make one commit for each step',
    )
    .option('--title <text>', 'the title (default: Migrate to MCP 2026-07-28)')
    .option('--label <names>', 'labels to add (comma-separated, repeatable)', collect)
    .option(
      '--reviewer <names>',
      'users, or org/team on GitHub, to ask for a review (comma-separated, repeatable)',
      collect,
    );

function assertValid(flag: string, value: string | undefined, check: Check): void {
  const problem = value === undefined ? undefined : check(value);
  if (problem !== undefined) throw new MigrationError(`${flag} ${problem}.`);
}

/** A config file's values were checked when it was read, so a bad one comes from a flag. */
export function conventionsOf(flags: ProposalFlags): Conventions {
  const { branch = DEFAULT_BRANCH, title, commitMessage, label = [], reviewer = [] } = flags;
  assertValid('--branch', branch, checkBranch);
  assertValid('--title', title, checkTitle);
  assertValid('--commit-message', commitMessage, checkCommitMessage);
  assertValid('--reviewer', reviewer.join(), checkReviewers);
  return {
    branch,
    commitMessage: commitMessage?.replaceAll('\r\n', '\n').trim(),
    title: title?.trim(),
    labels: unique(label.flatMap(namesIn)),
    reviewers: unique(reviewer.flatMap(reviewersIn)),
  };
}
