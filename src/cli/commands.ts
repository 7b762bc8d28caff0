// The commands, and which options each takes.
import { Command, Option } from 'commander';
import { VERSION } from '../engine/own-package.js';
import type { Actions, BatchFlags, Flags, PullRequestFlags, VerifyFlags } from './flags.js';
import { nonEmpty, oneOf, seconds, shard, wholeNumberFrom } from './option-values.js';
import {
  SERVER_TIMEOUT_SECONDS,
  withPlanOptions,
  withReportOptions,
  withServerOptions,
  withTrialOptions,
} from './options.js';
import { withProposalOptions } from './proposal-options.js';

const REPOSITORY_TIMEOUT_SECONDS = 600;

const EXAMPLES = `
Examples:
  mcp-migrate --dry-run              see what would change
  mcp-migrate --install --add-test   migrate, add a test and install
  mcp-migrate pr                     migrate on a branch and open a pull request`;
const EXIT_STATUS = `
Exit status:
  0  The migration is complete. There may be findings to review.
  1  Manual work remains, or --check found changes, or --verify failed.
  2  mcp-migrate could not run.`;
const FLEET_EXIT_STATUS = `
Exit status:
  0  no repository has manual work or failed
  1  manual work remains in a repository
  2  a repository failed, or the command could not run`;
const ENVIRONMENT = `
Environment:
  GITHUB_TOKEN     a token with write access to contents and pull requests
  GITHUB_API_URL   for GitHub Enterprise, such as https://github.example.com/api/v3
  GITLAB_TOKEN     an access token with the api scope (CI_JOB_TOKEN cannot open merge requests)
  GITLAB_URL       for a self-hosted GitLab, such as https://gitlab.example.com`;

function withMigrationOptions(command: Command): Command {
  command
    .option('--dry-run', 'show the changes without writing them')
    .option('--check', 'write nothing, and exit 1 if a file would change or manual work remains')
    .option('--allow-dirty', 'also change files that have uncommitted changes')
    .addOption(
      new Option('--install', "afterwards, install the dependencies and run the project's formatter").conflicts([
        'dryRun',
        'check',
      ]),
    );
  return withServerOptions(withTrialOptions(withPlanOptions(withReportOptions(command))));
}

function addPullRequestCommand(program: Command): Command {
  const command = program
    .command('pr')
    .description('migrate on a branch and open a pull request or merge request, without changing your checkout')
    .argument('[paths...]', 'migrate the packages that contain these files or folders (default: .)')
    .option('--base <branch>', "the branch to migrate (default: the remote's default branch)", nonEmpty)
    .option('--remote <name>', 'the remote to push to (default: remote.pushDefault, or origin)', nonEmpty)
    .option('--into-fork', 'in a fork, open the request in the fork and not in the repository it was forked from')
    .option('--no-push', 'only commit to a local branch, starting from the branch that is checked out')
    .option('--dry-run', 'show the changes without committing them')
    .addHelpText('after', `${ENVIRONMENT}\n${EXIT_STATUS}`);
  return withServerOptions(withTrialOptions(withPlanOptions(withProposalOptions(withReportOptions(command)))));
}

function addBatchCommand(program: Command): Command {
  const command = program
    .command('batch')
    .description('report what the migration would do in many repositories, and with --pr open their requests')
    .argument('[list]', 'a file, or - for stdin, with one owner/name, git URL or local path on each line')
    .option('--org <name>', 'take the repositories of a GitHub organization instead of a list', nonEmpty)
    .option('--group <path>', 'take the projects of a GitLab group and its subgroups instead of a list', nonEmpty)
    .option('--forks', 'with --org or --group, also take forks')
    .requiredOption('--out <dir>', 'the folder for the results; run again with the same folder to resume', nonEmpty)
    .option('--pr', 'push the branches, and open pull requests and merge requests')
    .addOption(new Option('--dry-run', 'push nothing (the default)').conflicts('pr'))
    .option(
      '--max-prs <count>',
      'open at most this many requests, counting earlier runs into --out',
      wholeNumberFrom(0),
    )
    .option('--base <branch>', "the branch to migrate (default: each repository's default branch)", nonEmpty)
    .option(
      '--concurrency <count>',
      'how many repositories to migrate at once (default: one for each core, up to 8)',
      wholeNumberFrom(1),
    )
    .option('--timeout <seconds>', 'how long one repository may take', seconds, REPOSITORY_TIMEOUT_SECONDS)
    .option('--shard <i/n>', 'take only part i of n, such as 1/4; `merge` joins the parts', shard)
    .addHelpText('after', `${ENVIRONMENT}\n${FLEET_EXIT_STATUS}`);
  return withTrialOptions(withPlanOptions(withProposalOptions(command)));
}

export function createCommand(actions: Actions, onStatus: (status: number) => void): Command {
  const program = new Command('mcp-migrate')
    .description(
      'Migrates an MCP server from SDK v1 to SDK v2, so that it serves both new and old clients. A new client speaks MCP 2026-07-28. An old client, which the SDK and some findings call a legacy client, speaks an earlier revision.',
    )
    .version(VERSION, '-V, --version', 'print the version')
    .helpOption('-h, --help', 'print this help')
    .argument('[paths...]', 'migrate the packages that contain these files or folders (default: .)')
    .helpCommand('help [command]', 'print the help of a command')
    .enablePositionalOptions()
    .exitOverride()
    .addHelpText('after', `${EXAMPLES}\n${EXIT_STATUS}`)
    .action((paths: string[], flags: Flags) => actions.migrate(paths, flags).then(onStatus));

  addPullRequestCommand(program).action((paths: string[], flags: PullRequestFlags) =>
    actions.pullRequest(paths, flags).then(onStatus),
  );

  addBatchCommand(program).action((list: string | undefined, flags: BatchFlags) =>
    actions.batch(list, flags).then(onStatus),
  );

  program
    .command('merge')
    .description('join the results of several batches, such as the shards of one list')
    .argument('<dirs...>', 'their --out folders')
    .requiredOption('--out <dir>', 'the folder for the joined results')
    .addHelpText('after', FLEET_EXIT_STATUS)
    .action((dirs: string[], { out }: { out: string }) => actions.merge(dirs, out).then(onStatus));

  withServerOptions(program.command('verify'))
    .description('check that a server works with both new (2026-07-28) clients and old (legacy) clients')
    .usage('[options] [-- command...]')
    .argument('[command...]', 'the command that starts the server; without --url, clients connect over stdio')
    .addOption(
      new Option('--record <file>', 'save what the server offers, and check nothing').conflicts([
        'baseline',
        'format',
        'output',
      ]),
    )
    .option('--baseline <file>', 'compare with what --record saved')
    .addOption(oneOf('--legacy <mode>', '"drop" skips the checks with an old client', ['keep', 'drop']).default('keep'))
    .option(
      '--timeout <seconds>',
      'how long to wait for the server to start, and for each response',
      seconds,
      SERVER_TIMEOUT_SECONDS,
    )
    .addOption(oneOf('--format <format>', 'the format of the report (default: text)', ['text', 'json']))
    .option('--output <file>', 'write the report there as well')
    .addHelpText('after', '\nExit status: 0 passed; 1 a check failed; 2 the server did not start or answer in time.')
    .action((command: string[], flags: VerifyFlags) => actions.verify(command, flags).then(onStatus));

  program
    .command('list')
    .description('list the transforms, in the order in which they run')
    .addOption(oneOf('--format <format>', 'the format of the list', ['text', 'json']).default('text'))
    .action(({ format }: { format: 'text' | 'json' }) => actions.list(format).then(onStatus));

  program
    .command('explain')
    .description('describe a transform, or one reason for a finding with its before and after')
    .argument('<id>', '<transform> as `list` gives it, or <transform>/<reason> as a finding gives it')
    .action((id: string) => actions.explain(id).then(onStatus));

  // `mcp-migrate --dry-run verify` would lose the flag.
  program.hook('preSubcommand', (_program, subcommand) => {
    const given = program.options.find((option) => program.getOptionValueSource(option.attributeName()) === 'cli');
    const name = subcommand.name();
    if (given) program.error(`error: options go after "${name}". For a folder of that name, write ./${name}.`);
  });
  return withMigrationOptions(program);
}
