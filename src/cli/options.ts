// The options that several commands share.
import type { Command } from 'commander';
import type { Format } from '../report/formats.js';
import { collect, collectIds, nonEmpty, oneOf, seconds, wholeNumberFrom } from './option-values.js';

const FORMATS: readonly Format[] = ['text', 'diff', 'json', 'sarif', 'github', 'markdown', 'html', 'brief'];
const STEP_TIMEOUT_SECONDS = 600;

export const SERVER_TIMEOUT_SECONDS = 15;

export const withReportOptions = (command: Command): Command =>
  command
    .addOption(
      oneOf(
        '--format <format>',
        'the format of the report; the default is text, or follows the extension of --output',
        FORMATS,
      ),
    )
    .option('--output <file>', 'write the report to this file, and print a summary');

/** They have no defaults here, so that a config file can fill in those that are not given. */
export const withPlanOptions = (command: Command): Command =>
  command
    .optionsGroup('What to migrate:')
    .option('--only <ids>', 'run only these transforms (comma-separated; see `list`)', collectIds)
    .option('--skip <ids>', 'do not run these transforms (comma-separated)', collectIds)
    .option('--ignore <glob>', 'do not change files that match (repeatable)', collect)
    .option('--transform <file>', 'run your own jscodeshift codemod afterwards (repeatable)', collect)
    .option('--add-test', 'add a test that connects an old client and a new client')
    .option('--no-add-test', 'add no test, even if the config file asks for one')
    .option('--type-check', 'check that the migrated code compiles (the default)')
    .option('--no-type-check', 'skip that check')
    .optionsGroup('How the migrated server behaves:')
    .addOption(
      oneOf('--legacy <mode>', 'whether it still serves old clients, from before 2026-07-28; the default is "keep"', [
        'keep',
        'drop',
      ]),
    )
    .addOption(
      oneOf(
        '--session-state <mode>',
        'whether a tool that needs a session refuses new clients (the default) or takes a sessionHandle argument',
        ['refuse', 'handle'],
      ),
    )
    .addOption(
      oneOf('--tool-order <order>', 'how it sorts tools/list for new clients; the default is "name"', [
        'name',
        'source',
      ]),
    )
    .option(
      '--ttl-ms <ms>',
      'how long a client may cache a list that does not change (default: one hour)',
      wholeNumberFrom(0, 'a whole number of milliseconds'),
    )
    .addOption(
      oneOf('--cache-scope <scope>', 'whether callers may share a cached list; by default, decided for each list', [
        'public',
        'private',
      ]),
    )
    .optionsGroup('Config file:')
    .option('--config <file>', 'read defaults from this file (default: the nearest mcp-migrate.config.json)', nonEmpty)
    .option('--no-config', 'read no config file');

/** It opens a group of the help, which the options after it join. */
export const withTrialOptions = (command: Command): Command =>
  command
    .optionsGroup('Testing the migration in a copy first:')
    .option(
      '--verify',
      'install, build, test, lint and start the server in a copy, before and after; stop if anything got worse',
    )
    .option('--start <command>', 'the shell command that starts the server (default: found in package.json)')
    .option(
      '--server-timeout <seconds>',
      'how long to wait for the server to start, and for each response',
      seconds,
      SERVER_TIMEOUT_SECONDS,
    )
    .option(
      '--step-timeout <seconds>',
      'how long an install, a build or the tests may take',
      seconds,
      STEP_TIMEOUT_SECONDS,
    );

/** Their values are checked later, as commander would repeat a bad one, credentials and all. */
export const withServerOptions = (command: Command): Command =>
  command
    .option('--url <url>', "the server's HTTP endpoint (repeat it for several instances)", collect)
    .option('--sse-url <url>', 'the HTTP+SSE endpoint, if old clients use a separate one')
    .option(
      '--header <header>',
      'send "Name: value" with each request; it is never printed or saved (repeatable)',
      collect,
    )
    .option('--calls <file>', 'a file that lists the tool calls to make, with their arguments');
