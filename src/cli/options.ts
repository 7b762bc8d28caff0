import { Command, InvalidArgumentError, Option } from 'commander';
import { VERSION } from '../engine/own-package.js';
import type { Format } from '../report/formats.js';

/** How to reach a server, and what to ask it. */
export interface ServerFlags {
  url?: string[];
  sseUrl?: string;
  header?: string[];
  calls?: string;
  legacy: 'keep' | 'drop';
}

export interface Flags extends ServerFlags {
  dryRun?: boolean;
  check?: boolean;
  format?: Format;
  output?: string;
  only?: string[];
  skip?: string[];
  ignore?: string[];
  transform?: string[];
  ttlMs?: number;
  cacheScope?: 'public' | 'private';
  toolOrder: 'name' | 'source';
  sessionState: 'refuse' | 'handle';
  allowDirty?: boolean;
  install?: boolean;
  verify?: boolean;
  start?: string;
  serverTimeout: number;
  stepTimeout: number;
}

export interface VerifyFlags extends ServerFlags {
  record?: string;
  baseline?: string;
  timeout: number;
  format?: 'text' | 'json';
  output?: string;
}

/** Each resolves to the exit status. */
export interface Actions {
  migrate(paths: string[], flags: Flags): Promise<number>;
  verify(command: string[], flags: VerifyFlags): Promise<number>;
  list(format: 'text' | 'json'): Promise<number>;
  explain(id: string): Promise<number>;
}

const FORMATS: readonly Format[] = ['text', 'diff', 'json', 'sarif', 'github', 'markdown', 'html'];
const SERVER_TIMEOUT_SECONDS = 15;
const STEP_TIMEOUT_SECONDS = 600;

const collectIds = (given: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...given.split(',').map((id) => id.trim().toLowerCase()),
];

const collect = (given: string, earlier: string[] = []): string[] => [...earlier, given];

function milliseconds(given: string): number {
  if (!/^\d{1,15}$/.test(given)) throw new InvalidArgumentError('Give a whole number of milliseconds, 0 or more.');
  return Number(given);
}

function seconds(given: string): number {
  if (!(Number(given) > 0 && Number(given) <= 86_400))
    throw new InvalidArgumentError('Give a number of seconds above 0, and up to 86400.');
  return Number(given);
}

function oneOf(flags: string, description: string, choices: readonly string[]): Option {
  const option = new Option(flags, description).choices(choices);
  const check = option.parseArg!;
  return option.argParser((given, earlier) => check(given.toLowerCase(), earlier));
}

/** Their values are checked later, as commander would repeat a bad one, credentials and all. */
const withServerOptions = (command: Command): Command =>
  command
    .option('--url <url>', 'the HTTP endpoint (repeat it for several instances)', collect)
    .option('--sse-url <url>', 'where old clients connect, if that is a separate HTTP+SSE endpoint')
    .option('--header <header>', '"Name: value" for each request; never shown or saved (repeatable)', collect)
    .option('--calls <file>', 'the tools that may be called, with arguments and answers');

function withMigrationOptions(command: Command): Command {
  command
    .option('--dry-run', 'show the changes, and write nothing')
    .option('--check', 'write nothing, and exit 1 if anything would change or manual work remains')
    .addOption(oneOf('--format <format>', 'the report (default: text, or what the name of --output says)', FORMATS))
    .option('--output <file>', 'write the report there, and print a summary')
    .option('--only <ids>', 'run only these transforms (comma-separated)', collectIds)
    .option('--skip <ids>', 'leave these transforms out (comma-separated)', collectIds)
    .option('--ignore <glob>', 'leave these files alone (repeatable)', collect)
    .option('--transform <file>', 'run your own jscodeshift codemod as a last stage (repeatable)', collect)
    .option('--ttl-ms <ms>', 'how long clients may keep a list that does not change (default: one hour)', milliseconds)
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
    .option('--allow-dirty', 'rewrite files that have uncommitted changes')
    .addOption(new Option('--install', "run the project's package manager afterwards").conflicts(['dryRun', 'check']))
    .option('--verify', 'first install, build, test and ask the server in a copy; write only if nothing got worse')
    .optionsGroup('With --verify:')
    .option('--start <command>', 'the shell command that starts the server (default: from bin or main)');
  return withServerOptions(command)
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
}

export function createCommand(actions: Actions, onStatus: (status: number) => void): Command {
  const program = new Command('mcp-migrate')
    .description('Moves an MCP server from SDK v1 to SDK v2, to serve 2026-07-28 clients beside its old ones.')
    .version(VERSION)
    .helpOption('-h, --help', 'display help for command')
    .argument('[paths...]', 'files or folders; the packages that own them are migrated (default: .)')
    .enablePositionalOptions()
    .exitOverride()
    .addHelpText(
      'after',
      '\nExit status: 0 done, perhaps with things to review; 1 manual work remains; 2 could not run.',
    )
    .action((paths: string[], flags: Flags) => actions.migrate(paths, flags).then(onStatus));

  withServerOptions(program.command('verify'))
    .description('ask a running server whether it serves clients of both eras')
    .usage('[options] [-- command...]')
    .argument('[command...]', 'starts the server; with no --url, it is asked on stdio')
    .addOption(
      new Option('--record <file>', 'save what the server offers, and check nothing').conflicts([
        'baseline',
        'format',
        'output',
      ]),
    )
    .option('--baseline <file>', 'compare with what --record saved')
    .addOption(oneOf('--legacy <mode>', '"drop" does not ask for old clients', ['keep', 'drop']).default('keep'))
    .option(
      '--timeout <seconds>',
      'how long to wait for the start, and for each answer',
      seconds,
      SERVER_TIMEOUT_SECONDS,
    )
    .addOption(oneOf('--format <format>', 'the report (default: text)', ['text', 'json']))
    .option('--output <file>', 'write the report there as well')
    .addHelpText('after', '\nExit status: 0 passed; 1 a check failed; 2 the server did not start or answer in time.')
    .action((command: string[], flags: VerifyFlags) => actions.verify(command, flags).then(onStatus));

  program
    .command('list')
    .description('list the transforms, in the order in which they run')
    .addOption(oneOf('--format <format>', 'the list', ['text', 'json']).default('text'))
    .action(({ format }: { format: 'text' | 'json' }) => actions.list(format).then(onStatus));

  program
    .command('explain')
    .description('say what a transform does, and what to do about each of its findings')
    .argument('<id>', 'as a finding or `list` gives it')
    .action((id: string) => actions.explain(id).then(onStatus));

  // `mcp-migrate --dry-run verify` would lose the flag.
  program.hook('preSubcommand', (_program, subcommand) => {
    const given = program.options.find((option) => program.getOptionValueSource(option.attributeName()) === 'cli');
    const name = subcommand.name();
    if (given) program.error(`error: options go after "${name}". For a folder of that name, write ./${name}.`);
  });
  return withMigrationOptions(program);
}
