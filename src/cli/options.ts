// The options that several commands share.
import type { Command } from 'commander';
import type { Format } from '../report/formats.js';
import { collect, collectIds, oneOf, seconds, wholeNumberFrom } from './option-values.js';

const FORMATS: readonly Format[] = ['text', 'diff', 'json', 'sarif', 'github', 'markdown', 'html'];
const STEP_TIMEOUT_SECONDS = 600;

export const SERVER_TIMEOUT_SECONDS = 15;

export const withReportOptions = (command: Command): Command =>
  command
    .addOption(oneOf('--format <format>', 'the report (default: text, or what the name of --output says)', FORMATS))
    .option('--output <file>', 'write the report there, and print a summary');

export const withPlanOptions = (command: Command): Command =>
  command
    .option('--only <ids>', 'run only these transforms (comma-separated)', collectIds)
    .option('--skip <ids>', 'leave these transforms out (comma-separated)', collectIds)
    .option('--ignore <glob>', 'leave these files alone (repeatable)', collect)
    .option('--transform <file>', 'run your own jscodeshift codemod as a last stage (repeatable)', collect)
    .option(
      '--ttl-ms <ms>',
      'how long clients may keep a list that does not change (default: one hour)',
      wholeNumberFrom(0, 'a whole number of milliseconds'),
    )
    .addOption(
      oneOf('--cache-scope <scope>', 'who may share a cached list (default: worked out for each list)', [
        'public',
        'private',
      ]),
    )
    .addOption(
      oneOf('--tool-order <order>', 'the order of tools/list for new clients', ['name', 'source']).default('name'),
    )
    .addOption(
      oneOf('--legacy <mode>', '"drop" stops serving clients from before 2026-07-28', ['keep', 'drop']).default('keep'),
    )
    .addOption(
      oneOf('--session-state <mode>', '"handle" gives tools that need a session a sessionHandle argument', [
        'refuse',
        'handle',
      ]).default('refuse'),
    )
    .option('--no-type-check', 'do not check that the migrated code compiles');

/** It opens a group of the help, which the options after it join. */
export const withTrialOptions = (command: Command): Command =>
  command
    .option(
      '--verify',
      'first install, build, test, lint and ask the server in a copy; go on only if nothing got worse',
    )
    .optionsGroup('With --verify:')
    .option('--start <command>', 'the shell command that starts the server (default: each that is found)')
    .option(
      '--server-timeout <seconds>',
      'how long to wait for the start, and for each answer',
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
    .option('--url <url>', 'the HTTP endpoint (repeat it for several instances)', collect)
    .option('--sse-url <url>', 'where old clients connect, if that is a separate HTTP+SSE endpoint')
    .option('--header <header>', '"Name: value" for each request; never shown or saved (repeatable)', collect)
    .option('--calls <file>', 'the tools that may be called, with arguments and answers');
