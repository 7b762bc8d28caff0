// The GitHub Action's modes `check` and `pull-request`. action.yml hands over its inputs as variables.
import fs from 'node:fs';
import { split } from 'shlex';
import { MigrationError, explanationOf, messageOf } from '../engine/errors.js';
import { takeTokens } from '../git/token.js';
import { errorCommand } from '../report/annotations.js';
import { inline } from '../report/markdown-text.js';
import { formatMarkdown } from '../report/markdown.js';
import { linkOf } from '../report/outcome.js';
import { main, type Observer } from './main.js';

const input = (name: string): string => process.env[`MCP_MIGRATE_${name}`]?.trim() ?? '';

function append(variable: 'GITHUB_STEP_SUMMARY' | 'GITHUB_OUTPUT', text: string): void {
  const file = process.env[variable];
  if (file) fs.appendFileSync(file, text);
}

/** Quotes group words, as in a shell. Nothing is expanded. */
function wordsOf(args: string): string[] {
  try {
    return split(args);
  } catch (error) {
    throw new MigrationError(`The input \`args\` cannot be split into words (${messageOf(error)}).`);
  }
}

const FLAGS_BY_INPUT = {
  BASE: '--base',
  BRANCH: '--branch',
  COMMIT_MESSAGE: '--commit-message',
  TITLE: '--title',
  LABELS: '--label',
  REVIEWERS: '--reviewer',
};

/** An empty input gives no flag, so that the config file's value applies. */
const pullRequestFlags = (): string[] =>
  Object.entries(FLAGS_BY_INPUT).flatMap(([name, flag]) => (input(name) ? `${flag}=${input(name)}` : []));

function commandLine(): string[] {
  const mode = input('MODE').toLowerCase();
  const paths = input('PATHS')
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean)
    // Without `./`, a folder could be taken for a flag or a command.
    .map((name) => (/^([./]|[a-z]:)/i.test(name) ? name : `./${name}`));
  const shared = ['--format=github', ...paths, ...wordsOf(input('ARGS'))];
  if (mode === 'pull-request') return ['pr', ...pullRequestFlags(), ...shared];
  if (mode !== 'check') throw new MigrationError(`The input \`mode\` is "${mode}". Use check, pull-request or setup.`);
  // The workflow may have set a token for every step, and `--verify` runs the project's code.
  takeTokens();
  return ['--check', ...shared];
}

const OBSERVER: Observer = {
  onReport(plan, outcome) {
    const { proposal } = outcome;
    const url = linkOf(proposal);
    const proposalLine = proposal ? `${inline(proposal.message)}${url ? ` <${url}>` : ''}\n\n` : '';
    append('GITHUB_STEP_SUMMARY', proposalLine + formatMarkdown(plan, outcome));
    const outputs = { verdict: plan.verdict, 'pull-request-state': proposal?.state, 'pull-request-url': url };
    for (const [name, value] of Object.entries(outputs)) append('GITHUB_OUTPUT', `${name}=${value ?? ''}\n`);
  },
  onFailure(message) {
    process.stdout.write(`${errorCommand(message)}\n`);
    append('GITHUB_STEP_SUMMARY', `**mcp-migrate could not run.** ${inline(message)}\n`);
  },
};

/** Returns the exit status. */
export async function runAction(): Promise<number> {
  try {
    return await main(commandLine(), OBSERVER);
  } catch (error) {
    OBSERVER.onFailure(explanationOf(error));
    return 2;
  }
}
