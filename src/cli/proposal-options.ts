// The options that name the branch, the commits and the pull request, for `pr` and `batch`.
import type { Command } from 'commander';
import { unique } from '../engine/collections.js';
import { MigrationError } from '../engine/errors.js';
import { DEFAULT_BRANCH, type Conventions } from '../report/proposal.js';
import type { ProposalFlags } from './flags.js';
import { collect } from './option-values.js';

/** Both hosts allow 255, and a draft's title is longer. */
const MAX_TITLE_LENGTH = 230;

/** The rules of `git check-ref-format --branch`. */
const BAD_BRANCH = /^$|^[-/]|^(@|HEAD)$|^refs\/|[\p{Cc} ~^:?*[\\]|\.\.|@\{|\/\/|(^|\/)\.|\.lock(\/|$)|[./]$/u;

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

const namesIn = (lists: readonly string[] = []): string[] =>
  lists.flatMap((list) => list.split(/[,\r\n]/).map((name) => name.trim())).filter(Boolean);

/** The values are checked here, as they may also come from the config file. */
export function conventionsOf(flags: ProposalFlags): Conventions {
  const { branch = DEFAULT_BRANCH } = flags;
  const [title, commitMessage] = [flags.title?.trim(), flags.commitMessage?.replaceAll('\r\n', '\n').trim()];
  const reviewers = unique(namesIn(flags.reviewer).map((name) => name.replace(/^@/, '')));
  if (BAD_BRANCH.test(branch))
    throw new MigrationError(`git does not allow "${branch}" as the name of a branch. Pass another to --branch.`);
  if (title !== undefined && (title === '' || title.length > MAX_TITLE_LENGTH || /\p{Cc}/u.test(title)))
    throw new MigrationError(`--title must be one line of 1 to ${MAX_TITLE_LENGTH} characters.`);
  if (commitMessage === '' || commitMessage?.includes('\0'))
    throw new MigrationError('--commit-message must be text, and cannot be empty.');
  const badName = reviewers.find((name) => !/^\w[\w.-]*(\[bot\]|\/[\w.-]+)?$/.test(name));
  if (badName !== undefined)
    throw new MigrationError(`"${badName}" is not a user name or an org/team, so it cannot be a --reviewer.`);
  return { branch, commitMessage, title, labels: unique(namesIn(flags.label)), reviewers };
}
